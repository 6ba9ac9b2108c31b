"""The message for a customer. Code writes every amount, date and invoice number; the model may write the request."""

from payecho_pipeline.advice.context import Context
from payecho_pipeline.advice.credit import totals
from payecho_pipeline.advice.policy import Plan
from payecho_pipeline.wording import counted, listed, long_date, money, one_line, sums

_REQUESTS = {
    "first": "Could you let us know when we can expect payment?",
    "repeat": "Following our earlier reminder, could you arrange payment, or tell us what is holding it up?",
    "firm": "We have been in touch about this more than once. Please pay now, or tell us what is in the way.",
}
_CROSSED = "If you have paid in the last few days, thank you: please send us the details so that we can find it."
_MOST_LISTED = {"email": 25, "letter": 25, "phone": 5, "whatsapp": 3, "sms": 2}


def draft(context: Context, plan: Plan, channel: str, request: str | None = None) -> str:
    request = request or _REQUESTS[plan.stage]
    name = context.profile.name and one_line(context.profile.name, 80)
    company = context.settings.company
    shown = plan.invoices[: _MOST_LISTED[channel]]
    items = [f"{i.invoice_number} ({money(i.open_amount, i.currency)}, due {long_date(i.due_on)})" for i in shown]
    if rest := plan.invoices[len(shown) :]:
        items.append(f"{counted(len(rest), 'more invoice')} ({sums(totals(rest))})")

    one = len(plan.invoices) == 1
    netted = {code: amount - plan.to_chase[code] for code, amount in totals(plan.invoices).items()}
    total = "" if one else f"The total to pay is {sums(plan.to_chase)}."
    if any(netted.values()):
        total = f"After {sums(netted)} in credit or payments not yet allocated, {sums(plan.to_chase)} is left to pay."

    if channel in ("email", "letter"):
        lead = f"Our records show {'this invoice' if one else 'these invoices'} as overdue:"
        body = "\n".join((lead, *(f"- {item}" for item in items)))
        signature = f"Kind regards,\n{company or 'Accounts receivable'}"
        return "\n\n".join(
            filter(None, (f"Dear {name}," if name else "Hello,", body, total, request, _CROSSED, signature))
        )
    facts = f"{'Invoice' if one else 'Invoices'} {listed(items)} {'is' if one else 'are'} overdue."
    if channel == "phone":
        account = f"the account of {name}" if name else "your account"
        opening = f"Hello, I am calling from {company or 'accounts receivable'} about {account}."
        return " ".join(filter(None, (opening, facts, total, request)))
    opening = f"Hello, this is {company}." if company else "Hello."
    return " ".join(filter(None, (opening, facts, total, request, "If you have already paid, please tell us.")))
