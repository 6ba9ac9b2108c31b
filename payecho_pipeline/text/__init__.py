"""Wording, by code and language. Rules hand over a Phrase, and the words are made here, last."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple

import jinja2
from jinja2.meta import find_undeclared_variables

from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.text import formats
from payecho_pipeline.text.catalogue import ENGLISH, entries

_WORDY = frozenset((Phrase, list))
_BY_LANGUAGE = ("channel_name", "counted", "listed", "long_date", "money", "number", "sums")


class _Wording(NamedTuple):
    macro: Callable[..., str]
    undefined: dict[str, jinja2.Undefined]  # Its arguments in order, each with what stands in for it.


def say(phrase: Phrase, language: str = ENGLISH) -> str:
    """A value may be a Phrase, or a list of them. Only the catalogue's own text is ever read as a template."""
    macro, undefined = _wording(phrase.code, language)
    values = map(phrase.values.get, undefined, undefined.values())
    return macro(*[worded(value, language) if type(value) in _WORDY else value for value in values])


def say_each(phrases: Iterable[Phrase | None]) -> list[str]:
    return [say(phrase) for phrase in phrases if phrase]


def worded(value: Any, language: str) -> Any:
    """A Phrase, or those in a list, as words. Anything else stays."""
    if isinstance(value, Phrase):
        return say(value, language)
    return [worded(item, language) for item in value] if isinstance(value, list) else value


@cache
def _wording(code: str, language: str) -> _Wording:
    """As a macro, which needs no new context for each call. A first night words millions of phrases."""
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined)
    for name in _BY_LANGUAGE:
        in_english = getattr(formats, name)
        environment.filters[name] = in_english if language == ENGLISH else partial(in_english, language=language)
    environment.filters |= {"one_line": formats.one_line, "quoted": formats.quoted}
    environment.globals = {"say": lambda code, **values: say(Phrase(code, values), language)}
    source = entries(language)[code].removesuffix("\n")
    names = sorted(find_undeclared_variables(environment.parse(source)))
    template = environment.from_string(f"{{% macro wording({', '.join(names)}) %}}{source}{{% endmacro %}}")
    return _Wording(vars(template.module)["wording"], {name: jinja2.StrictUndefined(name=name) for name in names})
