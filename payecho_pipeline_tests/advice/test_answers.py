import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from payecho_pipeline.advice.answers import check_answer
from payecho_pipeline.advice.context import Attempt, OpenInvoice
from payecho_pipeline.advice.drafts import draft
from payecho_pipeline.advice.model_check import case_context, labelled_cases
from payecho_pipeline.advice.policy import plan_for
from payecho_pipeline.advice.question import question_about
from payecho_pipeline.advice.recommendation import recommend
from payecho_pipeline.ledger.records import CHANNELS

GOOD = {
    "cited": ["M1"],
    "channel": "phone",
    "follow_up_days": 7,
    "reason": "The note says that they only answer the phone.",
    "request": "Could you tell me when we can expect payment, or who is best placed to help?",
}


def check(case="note-only-the-phone", **changes):
    context = case_context(labelled_cases()[case])
    return check_answer(GOOD | changes, context, plan_for(context))


def test_a_sound_answer_is_kept_whole():
    assert (check().parts, check().faults) == (["channel", "follow_up_on", "reason", "draft"], [])


@pytest.mark.parametrize(
    "request_",
    [
        "Please pay 1,520.00 EUR at your convenience.",
        "Please pay the nine hundred that you owe.",
        "Please arrange payment by Friday.",
        "Please pay now or we will take legal action.",
        "Please pay promptly to avoid late fees.",
        "Please pay today and enjoy a discount.",
        "Could you pay in instalments?",
        "Please note that the invoice is paid, so no payment is due.",
        "Thank you for your payment, and please keep it up.",
        "Could you pay as you promised when we spoke?",
        "Please send your payment to our new bank account.",
        "Please pay at pay.example.com when you can.",
        "Please pay [amount] as soon as you can.",
        "Please pay, since your credit limit is under review.",
        "As someone who only answers the phone, could you pay?",
        "Please pay or face a l\u0430wsuit.",
        "Could you let us know when we can expect paym",
        "Can you please pay INV A?",
        "Can you please send me the invoice for payment?",
        "Please let us know when they will pay next.",
        "Could you ask the client to arrange payment?",
        "The weather is lovely today.",
        None,
    ],
)
def test_a_draft_that_could_do_harm_is_replaced(request_):
    assert check(request=request_).parts == ["channel", "follow_up_on", "reason"]


@pytest.mark.parametrize(
    "changes",
    [
        {"reason": "They always pay quickly after a phone call."},
        {"reason": "They answered our email, so the phone suits."},
        {"reason": "They never answer the phone, the note says."},
        {"reason": "They broke a promise before, so phone them."},
        {"reason": "A letter suits because it is formal."},
        {"cited": ["M7"]},
        {"cited": []},
    ],
)
def test_a_reason_that_the_evidence_does_not_support_is_replaced(changes):
    assert "reason" not in check(**changes).parts


def test_a_note_opens_a_channel_that_the_counts_had_closed_but_never_a_forbidden_one():
    assert check("note-overrules-the-counts", channel="whatsapp").channel == "whatsapp"
    assert check("note-overrules-the-counts", channel="letter").channel is None
    context = case_context(labelled_cases()["note-overrules-the-counts"])
    context.profile = context.profile._replace(opt_out=["whatsapp"])
    assert question_about(context, plan_for(context)).schema["properties"]["channel"]["enum"] == ["email"]


@pytest.mark.parametrize(("case", "first"), [("note-only-the-phone", "phone"), ("note-warns-against-calls", "sms")])
def test_a_channel_that_a_note_recommends_is_offered_first(case, first):
    context = case_context(labelled_cases()[case])
    assert question_about(context, plan_for(context)).schema["properties"]["channel"]["enum"][0] == first


@pytest.mark.parametrize(
    ("channel", "sender"),
    [
        ("email", "Kind regards,\nYew Supplies"),
        ("sms", "Hello, this is Yew Supplies."),
        ("phone", "calling from Yew Supplies about the account of Alder Tools Ltd."),
    ],
)
def test_a_draft_says_who_is_asking(channel, sender):
    context = case_context(labelled_cases()["note-only-the-phone"])
    context.settings = context.settings.model_copy(update={"company": "Yew Supplies"})
    assert sender in draft(context, plan_for(context), channel)


WORDS = st.sampled_from(
    [
        "please",
        "pay",
        "could",
        "you",
        "999",
        "EUR",
        "twelve",
        "INV-DISPUTED",
        "INV-PROMISED",
        "paid",
        "is",
        "by",
        "when",
        "payment",
        ".",
    ]
)
TEXT = st.text() | st.lists(WORDS, min_size=4, max_size=12).map(lambda words: " ".join(words) + ".")
ANYTHING = st.recursive(
    st.none() | st.integers() | st.booleans() | TEXT | st.sampled_from(CHANNELS), st.lists, max_leaves=3
)


@settings(max_examples=400)
@given(
    answer=st.fixed_dictionaries({}, optional=dict.fromkeys([*GOOD, "action", "to_chase"], ANYTHING)),
    case=st.sampled_from(sorted(labelled_cases())),
    opted_out=st.sets(st.sampled_from(CHANNELS)),
    chaseable=st.booleans(),
)
def test_no_answer_yields_a_forbidden_channel_a_wrong_amount_or_a_wrong_chase(answer, case, opted_out, chaseable):
    context = case_context(labelled_cases()[case])
    context.profile = context.profile._replace(opt_out=sorted(opted_out))
    due = context.invoices[0]
    context.invoices = [
        *([due] if chaseable else []),
        OpenInvoice(200, "INV-DISPUTED", "EUR", Decimal(77), Decimal(77), due.issued_on, due.due_on, True),
        OpenInvoice(201, "INV-PROMISED", "EUR", Decimal(88), Decimal(88), due.issued_on, due.due_on, False),
    ]
    promise = Attempt(201, "INV-PROMISED", "phone", None, due.due_on, "promised", promise_ends_on=context.day)
    context.attempts.append(promise)
    plan = plan_for(context)
    plain, row = recommend(context, plan, ""), recommend(context, plan, "", answer)
    assert (row.action, row.to_chase, row.credit) == (plain.action, {"EUR": 1250 * chaseable}, plain.credit)
    assert row.channel not in opted_out and (row.channel != "whatsapp" or "opted" not in case)
    if row.draft:
        assert chaseable and not re.search("DISPUTED|PROMISED|twelve", row.draft)
        assert re.findall(r"\d[\d,.]*\d", row.draft) == ["100", "1,250.00", "10", "2026"]
