"""Accuracy of the reply router on model-labelled messages.

    python -m benchmarks.routing development   # may be tuned on; prints its mistakes
    python -m benchmarks.routing held_out      # prints figures only
"""

import json
import sys
from pathlib import Path

from payecho_pipeline.advice.routing import route


def main(name: str) -> None:
    cases = [json.loads(line) for line in (Path(__file__).parent / "messages" / f"{name}.jsonl").read_text().splitlines()]
    routes = [(case, route(case["message"])) for case in cases]
    due = [bool(found.escalation) for case, found in routes if case["escalate"]]
    needless = [bool(found.escalation) for case, found in routes if not case["escalate"]]
    print(f"intent right: {sum(case['intent'] == found.intent for case, found in routes)} of {len(cases)}")
    print(f"escalations caught: {sum(due)} of {len(due)}")
    print(f"needless escalations: {sum(needless)} of {len(needless)}")
    for case, found in routes:
        if name == "development" and (case["intent"], case["escalate"]) != (found.intent, bool(found.escalation)):
            print(found, case)


if __name__ == "__main__":
    main(sys.argv[1])
