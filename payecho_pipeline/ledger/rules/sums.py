"""Finding the one way in which some amounts add up to a receipt."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from payecho_pipeline.ledger.rules.account import ZERO


def only_choice(options: Sequence[Sequence[Decimal]], total: Decimal, most_sums: int) -> list[Decimal] | None:
    """One amount from each list of options. None if no choice gives the total, several do, or the sums run out."""
    if 0 < len(options) == sum(map(len, options)) <= most_sums:  # As for most invoices, there is nothing to choose.
        only = [amount for (amount,) in options]
        return only if sum(only) == total else None
    order = sorted(range(len(options)), key=lambda place: max(map(abs, options[place])), reverse=True)
    least, most = sum(map(min, options), ZERO), sum(map(max, options), ZERO)
    ways: dict[Decimal, _Choice | None] = {ZERO: _Choice(None, ZERO)}  # None where several choices give the sum.
    for place in order:
        least, most = least - min(options[place]), most - max(options[place])
        grown: dict[Decimal, _Choice | None] = {}
        for reached, before in ways.items():
            for amount in options[place]:
                if total - most <= (larger := reached + amount) <= total - least:
                    grown[larger] = None if before is None or larger in grown else _Choice(before, amount)
        ways, most_sums = grown, most_sums - len(grown)
        if most_sums < 0:
            return None
    chosen, step = [ZERO] * len(options), ways.get(total)
    for place in reversed(order):
        if step is None:
            return None
        chosen[place], step = step.amount, step.before
    return chosen if step else None


class _Choice(NamedTuple):
    before: Any
    amount: Decimal
