"""From the inbox to the ledger: the four reported tables, and what matching derives from them."""

from collections.abc import Iterator, Sequence
from itertools import chain

import dagster as dg

from payecho_pipeline.commands import night
from payecho_pipeline.commands.analytics import refresh_analytics
from payecho_pipeline.commands.inbox import load_inbox
from payecho_pipeline.commands.sources import load_sources
from payecho_pipeline.defs.runs import NIGHTLY, SettingsParam, is_unattended, run_day
from payecho_pipeline.defs.tables import describe
from payecho_pipeline.domain.records import Kind
from payecho_pipeline.ingest.sources.remote import protocol
from payecho_pipeline.settings import Settings

# Each kind's table, its grain, and the table that must be loaded before it.
REPORTED: dict[Kind, tuple[str, str, list[str]]] = {
    "customers": ("customers", "One row per customer, from the customer list or as an invoice names them.", []),
    "invoices": ("invoices", "One row per invoice or credit note, as the newest export has it.", ["customers"]),
    "bank": ("bank_transactions", "One row per booked bank line, with batches split per payer.", []),
    "attempts": (
        "recovery_attempts",
        "One row per reminder and invoice, with its outcome and whether Hindsight has confirmed its story.",
        ["invoices", "messages"],
    ),
}


def build_assets(settings: Settings) -> Sequence[dg.AssetsDefinition | dg.AssetSpec]:
    # Neither an address nor a query is shown: either may hold a secret.
    upstream = {}
    for kind in REPORTED:
        description = f"The files in the inbox's `{kind}` folder. PayEcho never changes or moves them."
        upstream[kind] = [
            dg.AssetSpec(["inbox", kind], description=description, group_name="sources", kinds={protocol(settings)})
        ]
    for source in settings.sources:
        how = f"what is new by `{source.cursor}`" if source.cursor else "all of it"
        description = f"A query on your own database. Each run reads {how}."
        spec = dg.AssetSpec(["source", source.name], description=description, group_name="sources", kinds={"sql"})
        upstream[source.kind].append(spec)
    reported = [_reported(kind, specs) for kind, specs in upstream.items()]
    return [*chain.from_iterable(upstream.values()), *reported, match_and_finalize, analytics]


def _reported(kind: Kind, upstream: list[dg.AssetSpec]) -> dg.AssetsDefinition:
    table, grain, earlier = REPORTED[kind]

    @dg.asset(
        name=table,
        description=grain,
        deps=[*upstream, *earlier],
        group_name="ledger",
        kinds={"postgres"},
        freshness_policy=NIGHTLY,
    )
    def load(context: dg.AssetExecutionContext, settings: SettingsParam) -> dg.MaterializeResult[None]:
        loaded = load_inbox(settings, kind, only_quiet=is_unattended(context))
        loaded += load_sources(settings, kind, run_day(context, settings))
        counts = {"imports": len(loaded), "new_or_changed_rows": sum(each.changed for each in loaded)}
        return dg.MaterializeResult(metadata=describe(settings, table) | counts)

    return load


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            "allocations",
            description="One row per movement of money onto an invoice or a customer's credit, with its rule and line.",
            deps=["invoices", "bank_transactions"],
            group_name="ledger",
            kinds={"postgres"},
            freshness_policy=NIGHTLY,
        ),
        dg.AssetSpec(
            "outcomes",
            description="The outbox: one row per final outcome, with the story that Hindsight should hold.",
            deps=["allocations", "recovery_attempts", "facts"],
            group_name="memory",
            kinds={"postgres"},
            freshness_policy=NIGHTLY,
        ),
    ]
)
def match_and_finalize(
    context: dg.AssetExecutionContext, settings: SettingsParam
) -> Iterator[dg.MaterializeResult[None]]:
    """One step, since each customer's money and outbox change in one transaction."""
    customers = night.close_books(settings, run_day(context, settings))
    yield dg.MaterializeResult(
        asset_key="allocations", metadata=describe(settings, "allocations") | {"customers_worked_out": customers}
    )
    yield dg.MaterializeResult(asset_key="outcomes", metadata=describe(settings, "outcomes"))


_ANALYTICS = {
    "collection_months": (
        "allocations",
        "One row per month and currency: sales, outstanding, overdue, recovered, DSO and collection effectiveness.",
    ),
    "channel_results": ("outcomes", "One row per channel: its final contacts, and how many were answered and paid."),
}


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            table,
            description=grain,
            deps=[source],
            group_name="analytics",
            kinds={"postgres"},
            freshness_policy=NIGHTLY,
        )
        for table, (source, grain) in _ANALYTICS.items()
    ]
)
def analytics(settings: SettingsParam) -> Iterator[dg.MaterializeResult[None]]:
    refresh_analytics(settings)
    for table in _ANALYTICS:
        yield dg.MaterializeResult(asset_key=table, metadata=describe(settings, table))
