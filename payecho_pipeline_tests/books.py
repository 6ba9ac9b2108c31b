"""A tiny ledger that a test can write as CSV and read as reports, through the functions that the nightly job calls."""

from datetime import date
from itertools import count
from textwrap import dedent

from payecho_pipeline import night, reports
from payecho_pipeline.advice.nightly import advise
from payecho_pipeline.advice.worklist import publish
from payecho_pipeline.intake import events
from payecho_pipeline.intake.inbox import load_inbox
from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.ledger.integrity import money_faults
from payecho_pipeline.ledger.records import KINDS
from payecho_pipeline.memory.retain import drain
from payecho_pipeline.spreadsheet import plain
from payecho_pipeline_tests.rows import day as in_march
from payecho_pipeline_tests.rows import files

KEYS = {
    "invoices": "invoice_number",
    "worklist": "customer_id",
    "attempts": "attempt_id",
    "review": "transaction_id",
    "ageing": "customer_id",
}


class Books:
    def __init__(self, settings):
        self.settings = settings
        self._numbers = count(1)

    def configure(self, **changes):
        self.settings = self.settings.model_copy(update=changes)

    def drop(self, kind, text, name=None):
        path = self.settings.home / "inbox" / kind / (name or f"{next(self._numbers):03}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), "utf-8")
        return path

    def run(self, day=None, **files):
        day = self._day(day) or self.settings.today()
        for kind, text in files.items():
            self.drop(kind, text)
        for kind in KINDS:
            load_inbox(self.settings, kind)
        night.close_books(self.settings, day)
        drain(self.settings, overdue_on=day, ignore_backoff=True)
        advised = advise(self.settings, day)
        publish(self.settings, day)
        with reading(self.settings) as connection:
            assert money_faults(connection) == []
        return advised

    def night(self, day, *rows, **more):
        """Run a day on rows made with `rows.invoice`, `line` and `attempt`."""
        return self.run(day, **files(*rows, **more))

    def post(self, kind, *rows):
        with events.changing(self.settings) as connection:
            return [receipt.status for receipt in events.record(connection, self.settings, kind, rows)]

    def report(self, name, day=None):
        found = reports.report(self.settings, name, self._day(day) or reports.default_day(self.settings))
        return [plain({column: row[column] for column in found.columns}) for row in found.rows]

    def column(self, name, field, day=None):
        """One field of a report, by each row's key."""
        return {row[KEYS[name]]: row[field] for row in self.report(name, day)}

    def open_amounts(self, day=None):
        return self.column("invoices", "open_amount", day)

    def outcomes(self, day=None):
        return self.column("attempts", "outcome", day)

    def advice(self, customer_id="OAK", day=None):
        return next(row for row in self.report("worklist", day) if row["customer_id"] == customer_id)

    def narratives(self):
        return [row["narrative"] for row in self.report("outcomes")]

    def query(self, statement, **parameters):
        with reading(self.settings) as connection:
            return sql(connection, statement, **parameters).all()

    @staticmethod
    def _day(day):
        return date.fromisoformat(in_march(day)) if isinstance(day, str | int) else day
