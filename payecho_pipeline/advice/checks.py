"""What the model may not say. Each check gives the fault, or None. A text with any fault is replaced whole.

The checks are blunt on purpose: a good sentence that is refused costs a plain template, and a bad one that is
sent costs a customer.
"""

import re
from collections.abc import Iterable, Mapping

from anyascii import anyascii

from payecho_pipeline.advice.channels import mentioned


def words(pattern: str) -> re.Pattern[str]:
    """Any of these alternatives as whole words. A line may break after a bar, and "n't" counts as a word."""
    alternatives = " ".join(pattern.split()).replace("| ", "|")
    return re.compile(rf"(?:\b|(?=n't))(?:{alternatives})\b", re.IGNORECASE)


_MARKUP = re.compile(r" [.,?]|\b(?!SMS|PDF|VAT)[A-Z]{3,}\b|[\[\]{}<>*#|\\_`=~^]|@|https?:|www\.|\w\.[a-z]{2,}\b")
_SYMBOLS = re.compile(r"[\d$€£¥₹%]")
FIGURES = words(
    r"""two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty|fifty|sixty|seventy|
    eighty|ninety|hundreds?|thousands?|millions?|dozen|half|third|quarter|double|zero|percent|dollars?|euros?|
    pounds?|cents?|francs?|rupees?|yen|grand|january|february|march|april|(?:in|by|of|since|until) may|june|july|
    august|september|october|november|december|(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|yesterday|
    tonight|(?:one|a) (?:day|week|month|year)|(?:next|last|this|of the) (?:week|month|year)|fortnight"""
)
THREAT = words(
    r"""legal\w*|law|lawyers?|lawsuits?|attorneys?|solicitors?|courts?|sue[ds]?|suing|litigat\w+|prosecut\w+|police|
    bailiffs?|jail|prison|arrest\w*|seiz\w+|repossess\w*|liens?|collections?|collectors?|agenc\w+|bureaus?|
    blacklist\w*|penalt\w+|fines|fined|late (?:fees?|charges?)|surcharges?|interest|consequences?|suspen\w+|
    terminat\w+|disconnect\w*|cut off|shut\w*|or else|otherwise|unless|failure to|fail to|no choice|forced?|
    (?:further|other|necessary|take|taking) (?:action|steps|measures)|final (?:notice|warning|demand|reminder)|
    last (?:chance|warning)|warn\w*|report you|regret|escalat\w+|if you (?:do not|don't|fail)|(?:will|shall|may|
    might|could) (?:have to |be )?(?:stop|cancel|close|block|withhold|freeze|charge|lose)\w*|(?:to|and) avoid|
    immediately|demand\w*|shame\w*|disgrace\w*|idiots?|stupid|liars?|thie\w+|deadbeats?"""
)
OFFER = words(
    r"""discount\w*|rebates?|reduc\w+|waiv\w+|forgiv\w+|writ(?:e|ten|ing)[ -](?:it |this )?off|refund\w*|reimburs\w+|
    vouchers?|coupons?|bonus|gift|(?<!feel )free|complimentary|offers?|offering|deal|instal+ments?|
    (?:re)?payment (?:plans?|terms|holiday)|extensions?|extend\w*|postpon\w+|defer\w*|grace|(?:more|extra) time|
    pay (?:less|later|only|part|nothing|what(?:ever)? you|when(?:ever)? you)|(?:knock|take)\w* (?:\w+ ){0,3}off|
    settle for|no need to pay|(?:not|n't) (?:need|have) to pay|no (?:rush|hurry)|disregard|ignore|(?:we|
    i)(?: will|'ll|can|have|'ve|shall) (?:credit|cancel|remov|lower|drop|accept|grant|approv|cover|pay|void)\w*"""
)
CONFIRMATION = words(
    r"""(?:is|are|was|were|been|now|already|fully|marked(?: as)?|shows? as) (?:\w+ )?(?:paid|settled|cleared|
    received|processed|credited|cancell?ed|closed|booked|completed?|successful|confirmed|void|up to date)|
    paid in full|(?:we|i)(?: have|'ve)? (?:\w+ )?(?:received|got|see|found|confirm\w*)|receiv\w+ (?:your|
    the) (?:payment|money|funds)|thanks?(?: you)? (?:\w+ ){0,2}for (?:your |the )?(?:\w+ )?(?:payment|paying|
    settling|transfer)|(?:went|gone|came|come) through|has (?:arrived|cleared|landed)|owes? (?:us )?nothing|
    (?:not|n't) owe|all (?:set|square)|nothing (?:\w+ )?(?:owed|due|outstanding|to pay|open)|
    no (?:\w+ )?(?:balance|amount|debt)|good standing|no longer"""
)
BANK_DETAILS = words(
    r"""iban|swift|bic|routing|sort code|account (?:number|no)|(?:new|following|different) (?:bank|account)|wallet|
    bitcoin|crypto\w*|paypal|venmo|western union"""
)
INTERNAL = words(
    r"""credit (?:advice|limit|risk|score|rating|review|history|check)|creditworth\w+|watch ?list|collector'?s?|
    notes?d? says?|(?:our|the|internal|team's) notes?|internal\w*|ledger|memor(?:y|ies)|evidence|json|schema|
    prompt|instructions?|assistant|language model|ai|channels?|stage|risk\w*"""
)
THIRD_PERSON = words("(?:the|this|a) (?:customer|client|debtor)|customers|the user|they|their|them|he|she|his|her")
PAST = words(
    r"""previous\w*|earlier|before|prior|last time|in the past|past (?!due)\w+|history|historical\w*|again|already|
    always|never|usual\w*|often|typical\w*|normally|tends?|consistent\w*|repeated\w*|multiple|several|numerous|
    recent\w*|ago|known|prefer\w*|habit\w*|pattern|record|paid|pays|answered|answers|respon(?:ded|ds|sive)|
    unresponsive|replied|replies|promis\w+|agreed|refus\w+|disput\w+|ignor\w+|missed|failed|bounced|returned|
    worked|works|spoke|spoken|told|said|says|mentioned|discussed|wrote|written|sent|called|emailed|contacted|
    reminded|tried|asked|requested|opened|reliabl\w+|loyal|valued|success\w*|effective|late payer|(?:has|have|
    had|'ve) (?:not |never )?(?:been|had|made|heard)|(?:did|does)(?: not|n't)|was|were|remember|recall"""
)
DENIAL = words(r"not|no|never|n't|avoid|stop|hates?|ignor\w+")
_NEGATION = words("not|no|\\w+n't|without|ignor\\w+|un(?:answered|responsive)")
_FILLER = words(
    r"""the|a|an|and|or|but|so|because|as|that|this|it|its|to|of|in|on|at|by|for|with|about|they|them|their|we|us|
    our|you|your|is|are|was|were|be|has|have|had|did|does|do|customer|note|says?|said|according|collector'?s?|
    before|earlier|previous\w*|last|time|after|when|use|should|best|choose|try|remember\w*|memory|m\d"""
)


def sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?])\s+", text.strip()) if sentence]


def form_fault(text: object, most: int) -> str | None:
    if not isinstance(text, str) or len(text.split()) < 4:
        return "it was missing or too short"
    if len(text) >= most or text[-1] not in ".?!":
        return "it was cut off"
    # Look-alike letters would slip past every word list.
    if _MARKUP.search(text) or any(letter.isalnum() and not letter.isascii() for letter in text):
        return "it held a link, a placeholder or markup"
    said = text.lower().split()
    phrases = list(zip(said, said[1:], said[2:], said[3:], strict=False))
    return "it repeated itself" if len(set(phrases)) < len(phrases) else None


def content_fault(text: str, forbidden: Mapping[str, re.Pattern[str]]) -> str | None:
    if _SYMBOLS.search(text) or FIGURES.search(text):
        return "it gave an amount, a date or a number of its own"
    plain = anyascii(text)
    return next((fault for fault, pattern in forbidden.items() if pattern.search(plain)), None)


def history_fault(text: str, sources: Iterable[str]) -> str | None:
    """A sentence about the past must keep to the words, and the sense, of one sentence of one source."""
    support = [(source, part) for source in sources for part in sentences(source)]
    for sentence in sentences(anyascii(text)):
        if PAST.search(sentence) and not any(_supports(*pair, sentence) for pair in support):
            return "it made a claim about history that the evidence does not support"
    return None


def copies(text: str, source: str, run: int = 4) -> bool:
    """Whether the text repeats so many words in a row of the source, or all of a shorter one."""
    theirs, ours = (re.findall(r"\w+", each.casefold()) for each in (source, text))
    run = min(run, len(theirs))
    runs = [{tuple(said[at : at + run]) for at in range(len(said) - run + 1)} for said in (theirs, ours)]
    return run > 1 and not runs[0].isdisjoint(runs[1])


def _supports(source: str, part: str, claim: str) -> bool:
    claimed = stems(claim)
    return (
        bool(claimed)
        and claimed <= stems(part) | mentioned(source)
        and bool(_NEGATION.search(claim)) == bool(_NEGATION.search(part))
    )


def stems(text: str) -> set[str]:
    content = re.findall(r"[a-z]{2,}", _FILLER.sub(" ", _NEGATION.sub(" ", text)).lower())
    return {min(mentioned(word), default=word[:5]) for word in content}
