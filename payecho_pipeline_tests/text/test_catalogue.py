"""The source and the English catalogue name the same codes."""

import re
from typing import get_args

import pytest

from payecho_pipeline import text
from payecho_pipeline.advice.llm import checks
from payecho_pipeline.advice.llm.phrasebook import phrasebook
from payecho_pipeline.advice.policy import Stage
from payecho_pipeline.conversations.routing import Intent
from payecho_pipeline.conversations.routing.escalation import CAUSES
from payecho_pipeline.domain.acts import ActKind
from payecho_pipeline.domain.facts import FactKind, Gravity, NextStep
from payecho_pipeline.domain.records import CHANNELS
from payecho_pipeline.text.catalogue import ENGLISH, FOLDER, entries
from payecho_pipeline.text.templates import NAMES

CODES = set(entries(ENGLISH))


def found(pattern, *globs):
    paths = [path for glob in globs or ("**/*.py", "**/*.html", "**/*.toml") for path in FOLDER.parent.glob(glob)]
    matches = {match for path in paths for match in re.findall(pattern, path.read_text("utf-8"))}
    assert matches, pattern
    return matches


NAMING = r"""(?:Phrase\(\s*|say\(|_recurring\(|entries\(language\)\[)"""
WRITTEN_OUT = found(NAMING + r'"([\w.]+\w)"')
PREFIXES = found(NAMING + r'f?"([\w.]+\.)[{"]')
# What can follow a prefix, where the source has a list of it.
ENDINGS = {
    "activity.": get_args(ActKind),
    "cause.": {*CAUSES, *get_args(Gravity)},
    "fact.": get_args(FactKind),
    "prompt.purpose.": get_args(NextStep),
    "explanation.": found(r'told\("([\w.]+)"\)', "queries/explanation.py"),
    "evidence.barred.": found(r'(?:reasons\[channel\] = |reasons \|?= dict.fromkeys.*, )"(\w+)"', "advice/channels.py")
    | {"away"},
    "fault.": {checks._CALLED.get(fault, fault) for fault in phrasebook(ENGLISH).faults}
    | found(r'(?:return|else|yield) "(\w+)"', "advice/llm/answers.py", "*/llm/checks.py"),
    "format.channel.": CHANNELS,
    "prompt.tone.": get_args(Stage),
    "reply.noted.": found(r'"kind": "(\w+)"', "facts/offers.py"),
    "reply.plain.": get_args(Intent),
    "rule.": found(r'Decision\(\s*"\w+",\s*"(\w+)"', "advice/policy.py"),
    "template.": {*NAMES, *get_args(Stage), *get_args(NextStep)} - {"remind"},
    "story.topic.": set(get_args(Intent)) - {"OTHER"},
}
USED = WRITTEN_OUT | {prefix + ending for prefix, endings in ENDINGS.items() for ending in endings}


def test_every_code_that_is_used_has_a_template():
    assert set() == USED - CODES
    assert {prefix for prefix in PREFIXES if not any(code.startswith(prefix) for code in CODES)} == set()


def test_every_template_is_used():
    """After any other prefix, a code counts as used if the source holds its ending as a string."""
    strings = found(r"""["'](\w+)["']""", "**/*.py")
    likely = {prefix + ending for prefix in PREFIXES - ENDINGS.keys() for ending in strings}
    assert set() == CODES - USED - likely


@pytest.mark.parametrize("language", sorted({path.parent.name for path in FOLDER.glob("*/*.toml")}))
def test_every_template_of_a_language_compiles_and_has_an_english_code(language):
    assert {code for code in entries(language) if text._wording(code, language)} == CODES
