"""The work behind one customer's advice on a day: the facts, the rule, the memories and the model."""

from datetime import date

from payecho_pipeline.advice.context import Context, OpenInvoice, customer_context
from payecho_pipeline.advice.policy import plan_for
from payecho_pipeline.advice.worklist import read_worklist
from payecho_pipeline.settings import Settings
from payecho_pipeline.wording import CHANNEL_NAMES, listed, money, sums


def explanation(settings: Settings, customer_id: str, day: date) -> dict[str, list[str]]:
    context = customer_context(settings, customer_id, day, query=None)
    plan = plan_for(context)
    facts = [
        *(_invoice(context, invoice) for invoice in context.invoices),
        *([f"Credit: {sums(context.credit)}."] if context.credit else []),
        *(f"A receipt of {hold.booked_on} is in review." for hold in context.holds),
        *(
            f"{a.sent_on}: {CHANNEL_NAMES[a.channel]} about {a.invoice_number}, {a.outcome or 'in flight'}."
            for a in context.attempts[-5:]
        ),
        f"Payments are known up to {context.outlook.money_day}.",
    ]
    title = f"{context.profile.name or context.profile.customer_id} on {day}"
    rows = read_worklist(settings, day, customer_id=context.profile.customer_id).rows
    if not rows:
        return {title: ["Nothing was overdue, so there is no advice."], "Facts": [*facts, *plan.evidence]}
    row = rows[0]
    chances = ", ".join(f"{CHANNEL_NAMES[channel]} {chance:.0%}" for channel, chance in plan.chances.items())
    by = f" by {CHANNEL_NAMES[row['channel']]}" if row["channel"] else ""
    model = (
        f"{row['model']}, prompt version {row['prompt_version']}."
        if row["model"]
        else "The model gave no answer to this row."
    )
    return {
        title: [
            f"{row['action'].capitalize()}{by}; follow up on {row['follow_up_on']}.",
            f"Overdue: {sums(row['overdue'])}. To chase: {sums(row['to_chase'])}.",
            f"Credit: {row['credit']}. {row['credit_reason']}",
            *([f"Check first: {listed(row['warnings'])}."] if row["warnings"] else []),
        ],
        f"Rule: {row['rule']}": [row["reason"]],
        "Facts": facts,
        "Evidence": [
            *row["evidence"],
            f"Chance of payment: {chances or 'no channel is permitted'}.",
        ],
        f"Memory: {row['memory']}": [f"{'(cited) ' * memory['cited']}{memory['text']}" for memory in row["memories"]],
        "Model": [model, f"The model's parts: {listed(row['model_parts']) or 'none'}.", *row["notes"]],
        **({"Draft": row["draft"].splitlines()} if row["draft"] else {}),
    }


def _invoice(context: Context, invoice: OpenInvoice) -> str:
    marks = ", disputed" * invoice.disputed + ", under a promise" * (invoice.invoice_id in context.promises)
    return (
        f"{invoice.invoice_number}: {money(invoice.open_amount, invoice.currency)} open, due {invoice.due_on}, "
        f"expected {context.expected_on(invoice)}{marks}."
    )
