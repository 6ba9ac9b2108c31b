import shutil
from datetime import date
from decimal import Decimal

import jinja2
import pytest

from payecho_pipeline import text
from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.text import catalogue, formats, say


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Adds a file to a copy of the catalogue."""
    shutil.copytree(catalogue.FOLDER / "en", tmp_path / "en")
    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)

    def forget():
        for cached in (catalogue.entries, text._wording, formats.long_date, formats._marks):
            cached.cache_clear()

    def add(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content, "utf-8")
        forget()

    yield add
    forget()


def test_a_phrase_is_worded_with_the_phrases_inside_it(write):
    write("en/trial.toml", 'all = "{{ parts | listed }}."\n[part]\nowed = "{{ amount | money(currency) }}"')
    parts = [Phrase("trial.part.owed", {"amount": Decimal(n), "currency": "EUR"}) for n in (5, 1200)]
    assert say(Phrase("trial.all", {"parts": parts})) == "5.00 EUR and 1,200.00 EUR."


def test_what_people_wrote_is_never_read_as_a_template(write):
    write("en/trial.toml", 'inner = "{{ note }}"\nouter = "{{ inner }}"')
    note = "{{ 6 * 7 }} {% raw <b>"
    assert say(Phrase("trial.outer", {"inner": Phrase("trial.inner", {"note": note})})) == note


def test_a_missing_value_is_an_error_and_not_a_gap(write):
    write("en/trial.toml", 'gap = "Dear {{ name }},"')
    with pytest.raises(jinja2.UndefinedError):
        say(Phrase("trial.gap"))


def test_a_second_language_needs_only_a_folder_and_what_it_lacks_is_said_in_english(write):
    write("de/format.toml", 'date = "d. MMMM y"\nthousands = "."\ndecimals = ","\nand = "und"')
    write(
        "en/trial.toml",
        'owed = "{{ amount | money(currency) }}, due {{ day | long_date }}"\nall = "{{ parts | listed }}"',
    )
    write("de/trial.toml", 'owed = "{{ amount | money(currency) }}, fällig am {{ day | long_date }}"')
    owed = Phrase("trial.owed", {"amount": Decimal(1250), "currency": "EUR", "day": date(2026, 3, 10)})
    assert say(Phrase("trial.all", {"parts": [owed, owed]}), "de") == (
        "1.250,00 EUR, fällig am 10. März 2026 und 1.250,00 EUR, fällig am 10. März 2026"
    )
