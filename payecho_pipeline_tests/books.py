"""A tiny ledger that a test can write as CSV and read as reports, through the functions that the nightly job calls."""

from datetime import date
from itertools import count
from textwrap import dedent

from payecho_pipeline.advice.nightly import advise
from payecho_pipeline.commands import events, night
from payecho_pipeline.commands.facts import read_facts
from payecho_pipeline.commands.inbox import load_inbox
from payecho_pipeline.db.connection import reading, sql, writing
from payecho_pipeline.domain.acts import Signature
from payecho_pipeline.domain.records import FILE_KINDS
from payecho_pipeline.ledger.run.integrity import money_faults
from payecho_pipeline.memory.retain import drain
from payecho_pipeline.queries import reports
from payecho_pipeline.queries.worklist import publish
from payecho_pipeline.text.spreadsheet import plain
from payecho_pipeline_tests.rows import day as in_march
from payecho_pipeline_tests.rows import files

KEYS = {
    "invoices": "invoice_number",
    "worklist": "customer_id",
    "attempts": "attempt_id",
    "review": "transaction_id",
    "ageing": "customer_id",
    "messages": "message_id",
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

    def run(self, day=None, mail=(), **files):
        day = self._day(day) or self.settings.today()
        for message in mail:
            self.configure(mail=self.settings.mail.model_copy(update={"addresses": ("@fern.example",)}))
            self.drop("mail", message, f"{next(self._numbers):03}.eml")
        for kind, text in files.items():
            self.drop(kind, text)
        for kind in filter(self._may_have_files, FILE_KINDS):
            load_inbox(self.settings, kind)
        read_facts(self.settings, day)
        night.close_books(self.settings, day)
        drain(self.settings, overdue_on=day, ignore_backoff=True)
        advised = advise(self.settings, day)
        publish(self.settings, day)
        with reading(self.settings) as connection:
            assert money_faults(connection) == []
        return advised

    def _may_have_files(self, kind):
        """Looking into empty folders would take a fifth of a small night. One look tidies the loose files."""
        here = (path.name == kind or path.is_file() for path in self.settings.home.glob("inbox/*"))
        return kind == "invoices" or self.settings.inbox_url or any(here)

    def night(self, day, *rows, **more):
        """Run a day on rows made with `rows.invoice`, `line`, `attempt` and `email`."""
        mail = [row for row in rows if isinstance(row, str)]
        return self.run(day, mail, **files(*(row for row in rows if row not in mail), **more))

    def post(self, kind, *rows):
        return [delivered.status for delivered in events.post_events(self.settings, kind, rows)]

    def do(self, command, *arguments, note=None, **options):
        """A person's command. Returns its activity id."""
        return command(self.settings, Signature("tester", note), *arguments, **options)

    def forget_derived(self):
        """Make the next run work everything out from what was reported alone."""
        with writing(self.settings) as connection:
            derived = ("invoice_names", "transaction_clues", "payer_names", "compared_names", "payers", "reversals")
            for table in (*derived, "text_payers", "transaction_links"):
                sql(connection, f"delete from {table}")
            sql(connection, "update ledger set rules_digest = 'other'")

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
