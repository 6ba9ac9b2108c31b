"""What a customer's message is about, and whether a person must take it. Neither needs memory or the model."""

import re
from typing import Literal, NamedTuple

from anyascii import anyascii

from payecho_pipeline.advice.checks import words
from payecho_pipeline.advice.escalation import escalation_cause

Intent = Literal["PAYMENT", "LOGIN", "ACCOUNT", "SUBSCRIPTION", "TECHNICAL", "OTHER"]

# Each intent's telling words and weak hints. Money is mentioned in passing by all of them, so it wins no tie.
_SIGNS: dict[Intent, tuple[re.Pattern[str], re.Pattern[str]]] = {
    "LOGIN": (
        words(
            r"""log(?:ged|ging|s)?[ -]?(?:me |us )?(?:in|on|out)s?|log(?:ged|ging)? into|sign(?:ed|ing)?[ -]?(?:in|on|into)s?|pas+w\w+|
            pwd|passcode|passkey|2fa|mfa|otp|two[ -](?:factor|step)|authenticat\w+|user ?name|sso|saml|lock(?:ed|s|out)|unlock|
            (?:reset|magic|activation|invite|invitation|verification) (?:link|e?mail)|credentials|captcha|too many attempts|
            (?:verification|security|backup|recovery|one-time|digit|access|sms) codes?|security questions?|
            (?:not|n't|cannot|could|to|want|can) (?:get in(?:to)?(?! touch)|enter|access (?:my|our|the) (?:account|portal))"""
        ),
        words(r"codes?|reset|session|expired|access|enter|blocked"),
    ),
    "SUBSCRIPTION": (
        words(
            r"""subscri\w+|(?<!payment )(?<!instalment )(?<!we )(?<!i )plans?|seats?|licen[cs]es?|(?:auto-?)?renew\w*|(?:up|down)grad\w+|tiers?|
            trial|an+ual(?! (?:\w+ ){0,2}(?:survey|report|leave|accounts|audit))|yearly|membership|add-?ons?|cancel\w*(?! (?:the |this |that |my |our )?(?:invoice|payment|card|cheque|charge|order))|
            notice period|pause|premium|enterprise|package|terminat\w+"""
        ),
        words(r"monthly|contract|term|pro|basic|starter|notice|features?|switch|module|quarterly"),
    ),
    "TECHNICAL": (
        words(
            r"""(?<!human )(?<!in )errors?|bugs?|crash\w*|api|webhooks?|integrations?|connector|plugin|sync\w*|outage|time[ds]?[ -]?out|
            (?:up|down)load\w*|export\w*|import\w*|(?:not|n't|never|forever to|slow to) (?:load|open|display|render)\w*|blank|freez\w+|
            browsers?|chrome|firefox|safari|button|glitch\w*|spinn\w+|(?:site|portal|server|system|app) (?:is |was |been )?(?:\w+ )?down|
            40[34]|50[0234](?= error| bad| when| on| gateway)|ssl|corrupt\w*|garbled|scroll\w*|endpoint|dashboard"""
        ),
        words(
            r"""pages?|site|website|portal|app|screen|links?|pdf|csv|file|broken|slow|stuck|tablet|mobile|loading|menu|search|
            (?:not|n't|stopped) work\w*|does nothing|click\w*|fix|server|print\w*|reports?|attachment|data|software"""
        ),
    ),
    "ACCOUNT": (
        words(
            r"""(?:new|change\w*|updat\w+|correct\w*|old|wrong|registered|postal|billing|delivery) (?:\w+ ){0,2}(?:address|contact|name|
            details|(?:phone|vat|tax|registration) (?:number|id)|e-?mail)(?<!bank details)(?<!card details)|(?:legal|company|trading) name|
            (?:clos|delet|deactivat|merg|open|reopen|transfer|split|remov)\w* (?:\w+ ){0,3}accounts?|account (?:owner|holder|setup|settings|details)|
            (?:add|remove|invite|delete|deactivate)\w* (?:\w+ ){0,7}(?:users?|admins?|access|contacts?|colleague)|user list|permissions?|profile|
            ownership|the owner|(?:our|your) records|(?:have|'ve|we) (?:\w+ )?moved|relocat\w+|rebrand\w*|renamed|unsubscribe|opt[ -]?out|mailing list|
            (?:stop|quit|don't|do not|no more) (?:\w+ )?(?:text|e-?mail|call|phon|ring|messag|sms|whatsapp|letter|paper|contact)\w*|
            from now on|in future|going forward|(?:has|have) left|no longer (?:works?|with)|personal data|gdpr|mailbox|contact (?:me|us|person|preferences?)"""
        ),
        words(
            r"(?<!bank )account|address|users?|admins?|contact|details|vat (?:number|id)|language|left|instead|cc|entit\w+"
        ),
    ),
    "PAYMENT": (
        words(
            r"""payments?|paid|unpaid|paying|refund\w*|remittance|cheques?|direct debit|iban|swift|ach|bacs|sepa|wired?|owe[ds]?|owing|overdue|
            outstanding|balance|credit note|charge-?back|over-?charged|late fee|instal+ments?|bank transfer|amex|visa|mastercard|declined"""
        ),
        words(
            r"""pay|invoices?|inv|bill\w*|charg\w+|bank(?! holiday)|bookkeeper|accountant|approvals?|card|transfer\w*|money|amount(?! to)|total|due|statement|receipt|vat|tax|price|fees?|
            settl\w+|funds|cash|deposit|debt|po|quid|eur|usd|gbp|discount|quot\w+|disput\w+|afford|wages|interest|\d+[,.]\d\d\d?"""
        ),
    ),
}
_TELLING = 3
_APOSTROPHES = re.compile(r"\b(do|does|did|is|was|were|are|have|has|had|ca|wo|could|would|should|ai)nt\b")
_QUOTED_LINE = re.compile(r"^\s*>.*$", re.MULTILINE)


class Route(NamedTuple):
    intent: Intent
    escalation: str | None  # Why a person must take it, as in "a dispute".


def normalized(message: str) -> str:
    """Lower-case ASCII on one line, with left-out apostrophes back, and without lines quoted from our own mail."""
    own_words = _QUOTED_LINE.sub("", message).strip() or message
    return _APOSTROPHES.sub(r"\1n't", " ".join(anyascii(own_words).lower().split()))


def route(message: str) -> Route:
    text = normalized(message)
    cause = escalation_cause(text)
    scores = {
        intent: _TELLING * len(set(telling.findall(text))) + min(len(set(hints.findall(text))), _TELLING - 1)
        for intent, (telling, hints) in _SIGNS.items()
    }
    scores["PAYMENT"] = min(scores["PAYMENT"] + (cause == "a dispute"), _TELLING + 1)
    best = max(scores, key=scores.__getitem__)
    if scores[best] < _TELLING and scores["PAYMENT"] == scores[best] > 0:
        best = "PAYMENT"
    return Route(best if scores[best] > (best != "PAYMENT") else "OTHER", cause)
