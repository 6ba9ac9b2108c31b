"""The only code that imports Dagster. Assets are thin, and pass their data through Postgres."""

from datetime import date

import dagster as dg

from payecho_pipeline.defs import advice, checks, facts, jobs, ledger, mail, memory, sensors
from payecho_pipeline.defs.console import keep_logs_printable
from payecho_pipeline.defs.runs import FIRST_DAY, workers
from payecho_pipeline.settings import Settings, load_settings


def build_definitions(settings: Settings, first_day: date = FIRST_DAY) -> dg.Definitions:
    """The settings given here shape the graph. Each run and tick reads its own."""
    keep_logs_printable()
    return dg.Definitions(
        assets=[
            *ledger.build_assets(settings),
            *mail.build_assets(settings),
            facts.facts,
            memory.build_asset(settings),
            *advice.build_assets(settings, first_day),
        ],
        asset_checks=checks.CHECKS,
        jobs=[jobs.nightly, jobs.retain_pending, jobs.sync_mail, memory.audit_memory],
        schedules=jobs.build_schedules(settings),
        sensors=[sensors.inbox_sensor, sensors.mail_sensor, sensors.memory_sensor, sensors.alert_sensor],
        resources={
            "settings": dg.ResourceDefinition(lambda _: load_settings(), description="PayEcho's settings."),
            "workers": workers,
        },
        executor=dg.in_process_executor,
    )
