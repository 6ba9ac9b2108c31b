"""Placing a receipt: by a person's word, by what its text names, or by its payer and amount."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from decimal import Decimal
from functools import partial
from typing import Any

from payecho_pipeline.ledger.rules.account import ZERO, BankLine, Bill, ExchangeRates, Unplaced, worth
from payecho_pipeline.ledger.rules.cashbook import Cashbook, Held, Place, place_on
from payecho_pipeline.ledger.rules.debt import Debt
from payecho_pipeline.ledger.rules.sums import only_choice
from payecho_pipeline.ledger.rules.terms import DEDUCTIONS, agrees_by_rate, exact_amounts, exact_split, split

# Among more invoices than this, some set adds up to almost any amount, so one that does proves nothing.
_MOST_IN_A_POOL = 100


def _due(debt: Debt) -> Decimal:
    return debt.open or debt.uncovered


class Receipts:
    def __init__(self, book: Cashbook, rates: Sequence[ExchangeRates]) -> None:
        self.book, self.rules, self.rates = book, book.rules, rates
        self.members = book.accounts.keys()
        self._links: dict[int, dict[str, bool]] = defaultdict(dict)  # Whom each line concerns, and if they likely paid.
        for account in book.accounts.values():
            for line in account.lines:
                self._links[line.id][account.customer_id] = line.likely

    def place(self, line: BankLine) -> None:
        book = self.book
        strong, weak = book.own(line.strong), book.own(line.weak)
        if self._is_plain(line, named := strong + weak):
            book.pay(line, {named[0]: line.amount}, "reference" if strong else "weak_reference")
            return
        ours, strangers = line.payer_id in self.members, sum(each not in self.members for each in line.claimants)
        if line.decision == "match" and line.exact:
            for key, amount in line.parts or ():
                if debt := book.by_key.get(key):
                    self._pay(line, [debt], Decimal(amount), "person")
            return
        if line.remitted and not (line.decision or line.ignored) and self._pay_remitted(line, line.remitted):
            return
        if ours and line.taken_elsewhere and len(line.claimants) == strangers and not strong:
            return
        named = [] if line.decision else self._names_that_count(line, strong, weak)
        if strangers and len(line.claimants) > 1 and line.exact and not line.decision:
            for debt in strong:
                self._pay(line, [debt], debt.bill.amount, "reference")
            for note in self._notes(line.strong):
                book.net_note(line, note)
        elif named:
            self._pay_named(line, named, "reference" if strong else "weak_reference")
        elif ours and not line.decision and not line.ignored:
            self._pay_by_amount(line)
        if not book.placed[line.id] and line.id not in book.unplaced:
            self._hold_back(line, strong or named or (weak if ours else []))

    def _is_plain(self, line: BankLine, named: Sequence[Debt]) -> bool:
        """Most receipts name one invoice of their payer's and pay all of it. The rules below come to the same."""
        if len(named) != 1 or line.decision or line.remitted or line.ignored or line.implied:
            return False
        if self.book.note_left and self._notes([*line.strong, *line.weak]):
            return False
        bill, is_untouched = named[0].bill, named[0].open == named[0].uncovered == line.amount
        is_theirs = line.claimants == [bill.customer_id] and line.payer_id in (bill.customer_id, None)
        return is_untouched and is_theirs and (bill.amount, bill.currency) == (line.amount, line.currency)

    def _pay_remitted(self, line: BankLine, remitted: Sequence[Sequence[Any]]) -> bool:
        """As the advice splits it or, where it gives no such amounts, as if the bank's text had named them all."""
        stated = {invoice_id: amount and Decimal(amount) for invoice_id, amount in remitted}
        debts, notes = self.book.own(stated), self._notes(stated)
        if len({debt.bill.currency for debt in debts}) != 1 or not (amount := worth(line, debts[0].bill.currency)):
            return False
        shares = {debt: share for debt in debts if (share := stated[debt.bill.id]) and share > 0}
        if sum(shares.values()) == amount and not notes:
            for debt, share in shares.items():
                self._pay(line, [debt], share, "remittance")
        else:
            self._pay(line, debts, amount, "remittance", [n for n in notes if n.currency == debts[0].bill.currency])
        return True

    def _notes(self, invoice_ids: Iterable[int]) -> list[Bill]:
        return [self.book.notes[each] for each in invoice_ids if each in self.book.note_left]

    def _open_notes(self) -> list[Bill]:
        return self._notes(sorted(self.book.open_notes))

    def _fits(self, line: BankLine, debts: Sequence[Debt]) -> bool:
        amount = worth(line, debts[0].bill.currency)
        if amount is None or amount in (sum(debt.open for debt in debts), sum(debt.uncovered for debt in debts)):
            return amount is not None
        netted = sum(map(self.book.usable, self._notes([*line.strong, *line.weak])), ZERO)
        return any(exact_split(total, debts, line.booked_on, self.rules) for total in {amount, amount + netted})

    def _names_that_count(self, line: BankLine, strong: list[Debt], weak: list[Debt]) -> list[Debt]:
        ours, shared = line.payer_id in self.members, any(each not in self.members for each in line.claimants)
        if not ours and (shared or not line.claimants):
            return []
        if not strong and (not weak or line.ignored or (line.remitted and not ours)):  # Its advice's sender takes it.
            return []
        if line.implied and self._fits(
            line, spelt_out := list(dict.fromkeys(strong + self.book.own(line.implied))) or weak
        ):
            return spelt_out if strong or ours or line.payer_id is None else []
        if line.payer_id and not ours:
            return strong if strong and self._fits(line, strong) else []
        amount = worth(line, (strong or weak)[0].bill.currency)
        if shared and len(line.claimants) > 1 and (amount or 0) > sum(map(_due, strong)):
            return []  # The rest is probably for the other customer, and not this one's credit.
        if strong:  # A stray number beside a clear reference takes only money that is left over.
            is_enough = amount is None or amount <= sum(map(_due, strong))
            return strong if is_enough and not (weak and self._fits(line, strong + weak)) else strong + weak
        if ours:  # Digits alone name another member's invoice only with its amount.
            theirs = [debt for debt in weak if debt.bill.customer_id == line.payer_id or self._is_parent(line)]
            return weak if self._fits(line, weak) else theirs
        fitting = weak if self._fits(line, weak) else [debt for debt in weak if self._fits(line, [debt])]
        return fitting if fitting is weak or len(fitting) == 1 else []

    def _is_parent(self, line: BankLine) -> bool:
        return line.payer_id in self.members and self.book.accounts[line.payer_id].is_parent

    def _pay_named(self, line: BankLine, named: list[Debt], rule: str) -> None:
        for currency in filter(None, (line.currency, line.original_currency)):
            debts = [debt for debt in named if debt.bill.currency == currency]
            if debts and (amount := worth(line, currency)):
                notes = [note for note in self._notes([*line.strong, *line.weak]) if note.currency == currency]
                self._pay(line, debts, amount, rule, notes or self._unnamed_note(line, debts, amount))
                return
        currency, owed = named[0].bill.currency, sum(map(_due, named), ZERO)
        is_clear = all(
            d.bill.currency == currency and (line.strong or d.bill.customer_id == line.payer_id) for d in named
        )
        if is_clear and agrees_by_rate(line, owed, currency, self.rates, self.rules):
            self._pay(line, named, owed, "exchange")

    def _unnamed_note(self, line: BankLine, debts: list[Debt], amount: Decimal) -> list[Bill]:
        """The credit note of theirs by which the receipt is exactly short."""
        bill, fits = debts[0].bill, partial(exact_split, debts=debts, day=line.booked_on, rules=self.rules)
        if not self.book.open_notes or fits(amount):
            return []
        by_left: dict[Decimal, list[Bill]] = defaultdict(list)
        for note in self.book.open_notes.values():
            if (note.customer_id, note.currency) == (bill.customer_id, bill.currency):
                by_left[self.book.usable(note)].append(note)
        found = [note for left, notes in by_left.items() if left and fits(amount + left) for note in notes]
        return found if len(found) == 1 else []

    def _pay(self, line: BankLine, debts: list[Debt], amount: Decimal, rule: str, notes: Sequence[Bill] = ()) -> None:
        book, day = self.book, line.booked_on
        if 0 < amount - sum(debt.uncovered for debt in debts) <= sum(d.deducted[k] for d in debts for k in DEDUCTIONS):
            for debt in debts:  # What looked like a fee or a discount is paid after all.
                for earlier in list(book.paid_by[debt].values()):
                    if any(place_on(debt, kind) in book.placed[earlier.id] for kind in DEDUCTIONS):
                        book.release(earlier, debt, ZERO, day, rule)
        netted = sum(map(book.usable, notes), ZERO)
        if netted and not exact_split(amount + netted, debts, day, self.rules):
            netted = max(min(netted, sum(map(_due, debts), ZERO) - amount), ZERO)
        shares = split(amount + netted, debts, day, self.rules)
        may_ask = amount + netted > sum(shares.values()) and rule not in ("person", "remittance") and not line.ignored
        beside_others = self._shares_beside_others(line, shares, amount + netted) if may_ask else None
        self._settle(line, shares := beside_others or shares, notes, netted, rule, fees=True)
        if excess := amount + netted - sum(shares.values()):
            self._keep_excess(line, debts[0].bill, excess, in_review=bool(beside_others))

    def _shares_beside_others(
        self, line: BankLine, shares: dict[Debt, Decimal], total: Decimal
    ) -> dict[Debt, Decimal] | None:
        """The named invoices' shares, if the rest is exactly others of theirs: the text may have been cut short."""
        bill, exact = next(iter(shares)).bill, partial(exact_amounts, day=line.booked_on, rules=self.rules, gross=False)
        others = [
            [ZERO, *exact(debt)]
            for debt in self.book.unsettled.within_reach(line, {bill.customer_id})
            if debt.open and debt.bill.currency == bill.currency and debt not in shares
        ]
        if any(total - sum(shares.values()) in amounts for amounts in others):
            return shares
        named = [
            [*dict.fromkeys([share, *(exact(debt) if debt.bill.withholding_percent else ())])]
            for debt, share in shares.items()
        ]
        found = only_choice([*named, *others], total, self.rules.set_search_sums)
        return dict(zip(shares, found, strict=False)) if found else None

    def _settle(
        self,
        line: BankLine,
        shares: dict[Debt, Decimal],
        notes: Sequence[Bill],
        netted: Decimal,
        rule: str,
        *,
        fees: bool,
    ) -> None:
        """So much of the shares is credit notes, and the rest is the receipt."""
        shares = dict(shares)
        for note in notes:
            for debt in shares:
                if used := min(netted, self.book.usable(note), shares[debt]):
                    self.book.use_note(note, debt, used, line.booked_on, "netted")
                    shares[debt] -= used
                    netted -= used
        self.book.pay(line, shares, rule, fees=fees)

    def _keep_excess(self, line: BankLine, bill: Bill, excess: Decimal, *, in_review: bool) -> None:
        place = Place(bill.customer_id, None, "unplaced" if in_review else "receipt", bill.currency)
        if not in_review or self.book.placed[line.id]:
            self.book.book(line, place, "excess", excess)
        if in_review:
            waiting = Unplaced(bill.customer_id, line.id, [], excess, bill.currency, True, known_payer=True)
            self.book.unplaced[line.id], self.book.held[line.id] = [waiting], Held(line, place, excess, is_excess=True)

    def hold_invoices_for_excesses(self) -> None:
        """Where one invoice still has exactly that much open, a reminder leaves it out."""
        free = self.book.unsettled.still_open()
        for line, place, amount, is_excess in self.book.held.values():
            wanted = place.customer_id, place.currency, amount
            alike = [d for d in free if (d.bill.customer_id, d.bill.currency, d.open) == wanted] if is_excess else []
            if len(alike) == 1:
                free.remove(alike[0])
                (waiting,) = self.book.unplaced[line.id]
                self.book.unplaced[line.id] = [waiting._replace(held_invoices=[alike[0].bill.id], held_amount=ZERO)]

    def _pay_by_amount(self, line: BankLine) -> None:
        book, day = self.book, line.booked_on
        fitting = book.unsettled.fitting(line, self._paid_for(line))
        # One that is open after the export's day was reopened by a return.
        settled = [d for d in fitting if (shown := d.shown_settled_on) and (shown >= day or not d.open)]
        if unclaimed := [debt for debt in settled if debt not in book.accounted_for]:
            if len(settled) > 1:
                book.accounted_for[unclaimed[0]], book.counted[line.id] = line.id, settled
                place = Place(unclaimed[0].bill.customer_id, None, "counted", line.currency)
                book.book(line, place, "export_counted_it", line.amount)
                return
            fitting = unclaimed
        else:
            fitting = [debt for debt in fitting if debt not in settled]
        if len(fitting) == 1:
            book.pay(line, {fitting[0]: worth(line, fitting[0].bill.currency) or ZERO}, "payer_and_amount")
        elif not fitting:
            for currency in filter(None, (line.currency, line.original_currency)):
                if self._pay_set(line, currency):
                    return

    def _pool(self, line: BankLine, currency: str, total: Decimal) -> dict[Debt, list[Decimal]]:
        """The invoices that a set may hold, each with the amounts that pay it. Empty if there are far too many."""
        pool, smaller, their_sum = {}, 0, ZERO
        for debt in self.book.unsettled.within_reach(line, self._paid_for(line)):
            if debt.bill.currency == currency and debt not in self.book.accounted_for:
                pool[debt] = amounts = exact_amounts(debt, line.booked_on, self.rules, gross=False)
                if amounts and amounts[0] < total:
                    smaller, their_sum = smaller + 1, their_sum + amounts[0]
                    if smaller > _MOST_IN_A_POOL and their_sum > 2 * total:
                        return {}
        return pool

    def _pay_set(self, line: BankLine, currency: str) -> bool:
        total, customers = worth(line, currency) or ZERO, self._paid_for(line)
        if not (pool := self._pool(line, currency, total)):
            return False
        options = [[ZERO, *amounts] for amounts in pool.values()]
        theirs = (n for n in self._open_notes() if n.currency == currency and n.customer_id in customers)
        for notes in dict.fromkeys([(), tuple(note.id for note in theirs if self.book.usable(note))]):
            credits = [[ZERO, -self.book.usable(note)] for note in self._notes(notes)]
            if found := only_choice([*options, *credits], total, self.rules.set_search_sums):
                used = [note for note, amount in zip(self._notes(notes), found[len(pool) :], strict=True) if amount]
                shares, netted = dict(zip(pool, found, strict=False)), -sum(found[len(pool) :], ZERO)
                if netted <= sum(self.book.credit[each, currency] for each in customers) or not netted:
                    self._settle(line, shares, used, netted, "payer_and_set", fees=False)
                    return True
        return False

    def _paid_for(self, line: BankLine) -> Set[str]:
        return self.members if self._is_parent(line) else self.members & {line.payer_id}

    def _hold_back(self, line: BankLine, named: list[Debt]) -> None:
        book, paid_for = self.book, self._paid_for(line)
        amount, currency = line.amount, line.currency
        if line.original_currency and all(debt.bill.currency != currency for debt in book.unsettled.within_reach(line)):
            amount, currency = worth(line, line.original_currency) or ZERO, line.original_currency
        book.unplaced[line.id] = []
        for customer_id in sorted({*self._links[line.id], *paid_for, *(debt.bill.customer_id for debt in named)}):
            known = customer_id in paid_for
            probable = known or self._links[line.id].get(customer_id, False)
            invoices = sorted(debt.bill.id for debt in named if debt.bill.customer_id == customer_id)
            held = amount if probable and not named and not line.strong else ZERO
            waiting = Unplaced(customer_id, line.id, invoices, held, currency, probable or bool(invoices))
            book.unplaced[line.id].append(waiting._replace(known_payer=known))
        if line.payer_id and paid_for and not (line.decision or line.ignored or line.strong):
            book.held[line.id] = Held(line, Place(line.payer_id, None, "unplaced", currency), amount)
