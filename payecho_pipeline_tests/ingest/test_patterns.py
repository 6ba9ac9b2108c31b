"""Before Python 3.11.5, a possessive group that fails midway keeps what it had consumed. An atomic one does not."""

import re
from pathlib import Path

import payecho_pipeline

POSSESSIVE = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")


def openings_of_possessive_groups(source):
    for line in source.splitlines():
        opened = []
        for bracket in re.finditer(r"\\.|\[\^?(?:\\.|[^]\\])*\]|[()]", line):
            if bracket[0] == "(":
                opened.append(line[bracket.start() :][:3])
            elif bracket[0] == ")":
                opening = opened.pop() if opened else None
                if POSSESSIVE.match(line, bracket.start()):
                    yield opening


def test_every_possessive_group_is_atomic():
    folder = Path(payecho_pipeline.__file__).parent
    sources = (path.read_text("utf-8") for glob in ("*.py", "*.toml") for path in folder.rglob(glob))
    assert {opening for source in sources for opening in openings_of_possessive_groups(source)} == {"(?>"}
