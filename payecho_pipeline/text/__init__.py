"""Wording, by code and language. Rules hand over a Phrase, and the words are made here, last."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Any

import jinja2

from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.text import formats
from payecho_pipeline.text.catalogue import ENGLISH, entries

_WORDY = (Phrase, list)
_BY_LANGUAGE = ("channel_name", "counted", "listed", "long_date", "money", "number", "sums")


def say(phrase: Phrase, language: str = ENGLISH) -> str:
    """A value may be a Phrase, or a list of them. Only the catalogue's own text is ever read as a template."""
    values = {name: worded(v, language) if isinstance(v, _WORDY) else v for name, v in phrase.values.items()}
    return _template(phrase.code, language).render(values)


def say_each(phrases: Iterable[Phrase | None]) -> list[str]:
    return [say(phrase) for phrase in phrases if phrase]


def worded(value: Any, language: str) -> Any:
    """A Phrase, or those in a list, as words. Anything else stays."""
    if isinstance(value, Phrase):
        return say(value, language)
    return [worded(item, language) for item in value] if isinstance(value, list) else value


@cache
def _template(code: str, language: str) -> jinja2.Template:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined)
    environment.filters |= {name: partial(getattr(formats, name), language=language) for name in _BY_LANGUAGE}
    environment.filters |= {"one_line": formats.one_line, "quoted": formats.quoted}
    template = environment.from_string(entries(language)[code])
    template.globals = {"say": lambda code, **values: say(Phrase(code, values), language)}
    return template
