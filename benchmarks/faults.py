"""Injects faults between the outbox and a real Hindsight, then reads the server itself.

python -m benchmarks.faults [--faults 240] [--seed 1]
"""

import argparse
import sys

from benchmarks.ledgers import new_home
from payecho_pipeline_tests.books import Books
from payecho_pipeline_tests.memory.server import EXACT, wanted
from payecho_pipeline_tests.memory.soak import naive_worker, outbox_worker, soak

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=240)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    exact = []
    # The plain loop gets one worker: several would send the same rows, and double them with no fault at all.
    for name, work, workers in (("the outbox", outbox_worker, 3), ("retain, then set the flag", naive_worker, 1)):
        with new_home(hindsight=True) as settings:
            books = Books(settings)
            injected, found = soak(books, given.faults, given.seed, work, workers)
            print(
                f"{name}: {injected.total()} faults {dict(injected)}\n  of {wanted(books).total()} memories: {found}",
                flush=True,
            )
            exact.append(found == EXACT)
    sys.exit(exact != [True, False])
