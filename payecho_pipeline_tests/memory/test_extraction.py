"""A real Hindsight that extracts facts. Its model is scripted, so that every story yields three."""

import json
from itertools import count

import pytest

from payecho_pipeline import stack
from payecho_pipeline.memory.audit import audit
from payecho_pipeline.settings import Settings
from payecho_pipeline_tests.fakes import serving
from payecho_pipeline_tests.memory.server import held
from payecho_pipeline_tests.memory.test_recall import recall
from payecho_pipeline_tests.rows import attempt, invoice, line


@pytest.mark.services
def test_corrections_recall_and_the_audit_hold_when_one_story_becomes_several_facts(books, tmp_path):
    numbers = count()

    def extract(_):
        blank = dict.fromkeys(("when", "where", "who", "why"), "N/A") | {"fact_type": "world"}
        facts = [blank | {"what": f"An invoice was paid, says fact {next(numbers)}."} for _ in range(3)]
        return 200, {"message": {"role": "assistant", "content": json.dumps({"facts": facts})}, "done": True}

    with (
        serving(extract) as url,
        stack.services(Settings(home=tmp_path, ollama_url=url, fact_extraction=True), hindsight=True) as running,
    ):
        books.configure(**running.model_dump(include={"hindsight_url", "hindsight_api_key", "fact_extraction"}))
        books.night(10, invoice("F-1", "9.00"), attempt("A1", "F-1", 3), line("T1", 5, "9.00", "F-1"))
        assert (held(books).total(), audit(books.settings)) == (6, [])
        assert sorted(memory.text for memory in recall(books.settings).memories) == sorted(books.narratives())
        books.night(12, line("T2", 11, "-9.00", "F-1"))
        assert (held(books).total(), audit(books.settings)) == (3, [])
        assert [memory.text for memory in recall(books.settings).memories] == books.narratives()
