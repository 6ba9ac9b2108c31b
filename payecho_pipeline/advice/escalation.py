"""When a customer's message must go to a person. A missed escalation costs more than a needless one.

Each cause has *topics*, which a denial cancels ("no dispute on our side"), and *statements*, which stand as they are
("we never ordered this"). The patterns read the output of `routing.normalized`.
"""

import re
from typing import NamedTuple

from payecho_pipeline.advice.checks import words

_GAP = r"(?: [\w'-]+){0,4}"
_FAR = r"[^.?!]{0,70}?"
_SOMEONE = r"(?:some ?(?:one|body)|any ?(?:one|body)|a (?:man|woman|stranger|caller|third party)|whoever)"
_STAFF = rf"""(?:{_SOMEONE}|person|people|human|manager|supervisor|boss|director|agent|operator|advis[oe]r|rep|
    representative|engineer|technician|specialist|staff|team|colleague|employee|controller|support|sales|owner|head of)"""
_CHARGE = r"(?:invoices?|bills?|charges?|fees?|amount|total|price|pricing|rates?|figures?|balance|surcharge|debt|sum|renewal|increase|hours|quantit\w+)"


class Cause(NamedTuple):
    name: str
    topics: re.Pattern[str]
    statements: re.Pattern[str]


_CAUSES = (
    Cause(
        "a legal threat",
        words(r"legal (?:action|threat|steps)|su(?:e|es|ed|ing)|law ?suits?|litigat\w+"),
        words(
            rf"""lawyers?|layw?ers?|attorneys?|sol+icitors?|barristers?|counsel|advocates?|law firm|
            legal (?:proceedings?|advi\w+|options?|remed\w+|rights|recourse|route|means|measures|claim|representat\w+|
            position|notice|avenues?|channels|way|consequences|process)|(?:go|going|get|gets|getting|turn) legal|legally|
            (?:to|with|involve|involving|consult\w*|from|instruct\w*|ask|asked) (?:our |my |the )?legal(?! (?:name|entity|address))|
            (?:to|in|a|the|before|of|at|by|county|high|commercial) courts?(?! (?:road|street|lane|avenue|house))|
            court (?:action|case|claim|order|proceedings?|papers)|small claims|tribunal|arbitrat\w+|mediation|a judge|
            ombudsman|regulators?|trading standards|consumer protection|data protection (?:authority|office)|
            information commissioner|ico|ftc|cfpb|better business bureau|(?:report\w*|complain\w*){_FAR} authorit\w+|
            report(?:ing)? (?:you|your company)|cease and desist|harass\w+|letter (?:before|of) (?:action|claim)|pre-action|
            formal (?:notice|complaint|demand|claim|steps|action)|breach\w*(?: of| the| our| your)|in breach|unlawful\w*|
            (?:is|are|was|it's|that's) illegal|against the law|unenforceable|defam\w+|libel|injunction|proceedings|
            damages|(?:hold\w*|held) (?:you|your company) (?:\w+ )?(?:liable|responsible)|without prejudice|
            reserv\w+ (?:all )?(?:of )?(?:our|my|its|the) (?:\w+ )?rights?|rights (?:are )?reserved(?<!all rights reserved)|
            (?:take|taking|pursue|pursuing) (?:this|it|matters?|the matter|things) further|remedies|statutory demand|
            (?:file|filing|lodge|lodging|bring|issue|start) a (?:claim|suit|case|complaint)|enforce (?:our|my) rights"""
        ),
    ),
    Cause(
        "suspected fraud",
        words(
            r"""fraud\w*|scam\w*|phish\w*|hack(?:ed|er|ers|ing)?|compromised|suspicious|dodgy|fishy|stolen|theft|
            (?:data|security) breach|fake|forg(?:ed|ery)|spoof\w*"""
        ),
        words(
            rf"""un-?authori[sz]ed|impersonat\w+|impost[eo]r|cloned|skimmed|hijack\w+|embezzl\w+|stole|stealing|tamper\w+|
            (?:pretend\w*|claim\w*|posing|purport\w*) (?:to be|as)|(?:said|says|saying) (?:he|she|they) (?:was|were|is|are) from|
            (?:wasn't|was not|isn't|not) (?:me|us)(?= ?[.,!?]|$| who| that| and)|(?:was|is) (?:that|this|it) (?:really )?(?:from )?you|
            (?:not|n't|never|none of us|nobody|no one){_GAP} (?:recogni[sz]es?|authori[sz]ed?)(?! (?:my|our) (?:password|email|login))|
            without (?:my|our|any|their) (?:\w+ )?(?:permission|knowledge|consent|authori\w+|approval)|
            {_SOMEONE}(?: else)?{_GAP} (?:changed|accessed|logged|logging|signed in|signing|using|used|opened|added|created|
            trying|tried|got in\w*|broken? in\w*|took over|taken over|reset|placed|ordered|inside|is in|been in|has (?:my|our))|
            (?:did not|didn't|never|haven't|have not) (?:ask for|asked for|request\w*|make|made|initiate\w*)|
            (?:nobody|no one|none of us)(?: here| of us)? (?:made|placed|did|knows|added|created|requested|asked)|
            (?:unknown|unfamiliar|strange|unrecogni[sz]ed|unusual|foreign) (?:\w+ )?(?:devices?|users?|log-?ins?|sign-?ins?|
            locations?|ip|activity|transactions?|charges?|persons?|admins?|account|address|country|orders?)|
            (?:log-?ins?|sign-?ins?|logged in|signed in|sessions?){_FAR} (?:another country|abroad|overseas|never been|no staff|nobody)|
            (?:your|new|different|other|another) (?:bank (?:details|account)|iban){_FAR} (?:changed|different|genuine|real|correct)|
            (?:different|another|new) (?:bank account|iban){_FAR} (?:than|from the|last|usual|before)|
            (?:iban|bank details|account number){_FAR} (?:is|are|looks?) (?:different|not the same)|gift ?cards?|
            (?:is|was|are) (?:this|that|it|these|they){_GAP} (?:genuine|legit\w*|real|authentic)|really (?:from|come from|sent by) you|
            (?:look-?alike|copycat|cloned?) (?:site|domain|website)|ask\w* (?:me |us )?for (?:my|our|the) (?:\w+ )?(?:password|pin)|
            (?:keys?|credentials|passwords?|tokens?|details|data){_GAP} (?:leaked|exposed)|identity|in (?:my|our) (?:company's )?name"""
        ),
    ),
    Cause(
        "insolvency or hardship",
        words(
            r"""insolv\w+|bankr\w+|hardship|(?:financial|money|cash ?-?flow|cash|liquidity) (?:trouble|difficult|problem|
            issue|crisis|distress|crunch|strain|pressure)\w*|struggl\w+(?! (?:to|with) (?:log|sign|find|open|download|get|use|the (?:site|portal|app)))"""
        ),
        words(
            rf"""liquidat\w+|receivership|receivers? (?:has|have|was|were|appointed)|chapter (?:7|11|13)|creditors?'?s? (?:meeting|protection|voluntary)|
            (?:other|all|our|its|with) creditors|cva|iva|moratorium|trustee|(?:in|into|entered|entering|under) (?:voluntary )?administration|
            (?:joint|appointed|appointing) (?:an )?administrators?|administrators? (?:has|have|was|were) (?:been )?appointed|
            (?:wind\w*|wound)(?: \w+){{0,2}}[ -](?:up|down)|ceas\w+ (?:trading|to trade|operat\w+|business)|stopped trading|no longer trading|
            out of (?:business|money|cash|funds|runway|work)|(?:go|going|gone|went) (?:under|bust|broke)|(?:are|am|we're|i'm) (?:\w+ )?(?:broke|skint)|
            (?:clos\w+|shut\w*) (?:down )?(?:the|our|my) (?:business|company|shop|doors|restaurant|firm)|shutting down|closing down|dissolved|
            (?:business|company|shop|firm|startup)(?: \w+){{0,2}} (?:failed|folded|collapsed|closed|failing|closing)|debt (?:relief|advi\w+|charity|management|restructur\w+)|
            (?:not|n't|cannot|unable to|no longer|barely|hardly)(?: \w+)? (?:afford|make payroll|meet payroll|make rent|cover|survive|keep the lights)|
            (?:unable|not able|impossible|not in a position|no way|no means) (?:for us )?to (?:pay|settle)(?! (?:online|by|with|via|through|on|using))|
            (?:cannot|can't|can not) (?:\w+ )?pay(?! (?:\w+ )?(?:online|by|with|via|through|on|using|because the|until|without))|
            (?:no|little|zero|any|enough|without) (?:money|income|revenue|cash|funds|savings|work|sales)|(?:not|n't) have the (?:money|funds|cash)|
            (?:nothing|money|cash) (?:left(?! our| my| the)|in the bank|coming in|(?:is|are) (?:\w+ )?(?:tight|gone))|(?:things|times) (?:are|have been) (?:\w+ )?(?:tight|hard|tough)|
            laid off|lay(?:ing)? off|layoffs?|redundan\w+|let (?:\w+ ){{0,3}}go|wages|payroll(?! (?:software|system|team|module|integration|export))|salaries|
            lost (?:my|our) (?:\w+ )?(?:job|client|customer|contract|funding|business|home|house|income|licen[cs]e)s?|(?:funding|investors?|round){_GAP} (?:fell through|pulled out|collapsed|cut)|
            (?:accounts?|assets)(?: \w+){{0,2}} (?:frozen|seized)|froze|overdraft|called in (?:our|the) loan|evict\w+|
            passed away|died|death|bereave\w+|funeral|cancer|chemo\w*|stroke|heart attack|surgery|in (?:the )?hospital|hospitali[sz]ed|seriously ill|illness|
            flood\w*|(?:a|the) fire|burn(?:ed|t) down|earthquake|hurricane|drought|the war|afloat|back on (?:our|my) feet|breathing (?:space|room)|
            (?:sales|revenue|income|trade|orders|bookings|turnover|business){_GAP} (?:collapsed|dried up|halved|dropped|fallen|plummeted|down|dead)|
            (?:payment|instal+ment|repayment) plan|(?:in|by) instal+ments|spread (?:it|this|the \w+) over|desperate|drowning"""
        ),
    ),
    Cause(
        "a dispute",
        words(
            r"di[sz]?put\w+|contest\w*|disagree\w*|object(?:ing|ion)?(?= to)|challeng(?:e|ing)(?= th| your| it)|charge-? ?backs?|over-?(?:charg|bill)\w+"
        ),
        words(
            rf"""(?:not|n't|never) owe|owe (?:you )?nothing|not (?:liable|owed|due to you|our (?:invoice|debt|order|bill))|refus\w+ to pay|
            (?:won't|will not|not going to|shall not|ain't|no intention of|no way (?:we're|i'm|we are|am i|are we)) (?:be )?(?:pay|approv|settl|accept|honou?r|sign)\w*|
            (?:not|n't) paying|(?:we|i) (?:do not|don't|not) pay|why (?:should|would|must) (?:we|i) pay|
            (?:not|n't|cannot) (?:agree|accept)(?! (?:my|our) (?:\w+ )?(?:password|card|code|email))|(?:we|i) (?:\w+ )?reject|withh[eo]ld\w*|
            (?:hold\w*|held|keep\w*) back|(?:hold\w*|suspend\w*|stopp\w+) (?:the |all )?payments? until|short[ -]?pa\w+|deduct\w+{_FAR} (?:damage|missing|late|fault|because|until)\w*|
            never (?:\w+ )?(?:ordered|agreed|signed|approved|delivered|supplied|provided|done|performed|happened|used|bought|purchased|
            showed|turned up|subscribed|completed|finished|installed|wanted|consented|took place)|
            (?:did not|didn't|haven't|have not) (?:\w+ )?(?:order|agree|sign up|buy|purchase|subscribe)\w*|
            (?:goods|order|delivery|shipment|items?|parts?|products?|units?|work|job|service|pallets?|stock|boxes){_FAR} (?:never|not|n't) (?:\w+ )?(?:arriv|deliver|receiv|came|come|complet|finish|done)\w*|
            (?:never|not|n't) (?:receiv\w+|got|get) (?:the |any |our |these |those )?(?:goods|order|delivery|shipment|items?|parts?|products?|service)|
            damaged|defective|faulty|substandard|not as described|(?:arrived|came|were) (?:\w+ )?(?:broken|cracked|spoiled|rotten|short)|
            (?:returned|sent back) (?:the|these|those|all|them)|sent (?:\w+ ){{1,2}}back|only (?:received|got|ordered|delivered|used|had)|
            {_CHARGE}{_GAP} (?:is|are|was|were|looks?|seems?) (?:\w+ )?(?:wrong|incorrect|not (?:right|correct|what|valid|ours|justified|the)|too high|higher than|invalid|unjustified|unfair|inflated|excessive|a mistake|an error)|
            (?:wrong|incorrect|bogus|unjustified|unfair|duplicate|hidden) (?:\w+ )?(?:{_CHARGE}|vat|tax)|(?:charg|bill|invoic)ed{_GAP} (?:twice|double|two times|again|wrongly|incorrectly|in error|too much|by mistake)|
            double[ -](?:charg|bill|invoic)\w+|(?:you|you've|you have|you're|you are|being|been|were|was|got|still) (?:\w+ )?(?:charg|bill|invoic|renew)(?:ed|ing)[^?!]{{0,90}}?
            (?:but|yet|although|though|despite|even|only|never|instead|anyway|after (?:we|i)|cancell?ed|not|n't)|
            (?:quot\w+|agreed|contract|agreement|promised|signed for|offer|estimate|purchase order){_FAR} (?:but|yet|instead|not|however){_FAR} (?:invoic|bill|charg)\w+|
            (?:invoic|bill|charg)\w+{_FAR} (?:but|yet|whereas){_FAR} (?:quot\w+|agreed|contract|ordered|promised|received|delivered)|
            (?:your|the) (?:quote|quotation|estimate|contract|agreement) (?:was|says|said|states)|(?:we|i) were quoted|what (?:we|was) (?:\w+ )?(?:agreed|quoted|ordered)|
            (?:doesn't|does not|don't|do not) match (?:the|our|your|what) (?:\w+ )?(?:quote|order|contract|po|agree\w+|deliver\w+)|discrepanc\w+|
            cancell?ed{_FAR} (?:still|anyway|yet|but){_FAR} (?:charg|bill|invoic|renew)\w+|corrected (?:bill|invoice)|
            (?:remove|reverse|withdraw|cancel|drop|waive|strike) (?:the|this|that|these|those|your) (?:\w+ ){{0,2}}(?:charges?|fees?|invoice|interest|surcharge)|
            take (?:it|that|this|them) off|(?:issue|want|expect|make|need|send)(?: us| me)? (?:a )?(?:full )?credit note|money back|rip-? ?off"""
        ),
    ),
    Cause(
        "a request for a person",
        words(
            rf"""(?:speak|talk|chat|discuss\w*|spk)(?:ing)?{_GAP} (?:to|with){_GAP} {_STAFF}|(?:call|ring|phone|telephone) (?:me|us)|
            give (?:me|us) a (?:\w+ )?(?:call|ring|bell)|call-? ?back|(?:get|find|give|need|want|like|prefer)(?: me| us)? an? (?:\w+ )?(?:person|human|manager|supervisor|agent|operator|call)"""
        ),
        words(
            rf"""(?:real|actual|live|living|proper|breathing) (?:person|people|human|agent|employee|being)s?|humans?(?! (?:resource|error|readable))|
            (?:put|patch) (?:me|us) (?:through|in touch|on to)|(?:transfer|connect|pass|hand) (?:me|us|this)(?: over| on)? (?:to|with)|escalat\w+|
            your (?:manager|supervisor|boss|superior|director|ceo|management)|{_SOMEONE} (?:senior|higher|in charge|with authority|who can|real|there)|
            (?:who|who's|whoever) (?:is )?in charge|(?:not|n't|no|no more|stop|enough|with|to|of|this) (?:\w+ ){{0,2}}(?:chat ?)?(?:ro)?bots?|
            (?:not|n't|no|no more|stop|enough|of) (?:\w+ ){{0,2}}(?:automat\w+|canned) (?:repl|answer|respons|messag)\w+|(?:to|at|with) a machine|
            {_STAFF}{_GAP} (?:to )?(?:call|ring|phone|contact|get in touch with|get back to) (?:me|us)|(?:over|on|by) (?:the )?(?:tele)?phone{_GAP} (?:please|instead|easier|better)|
            (?:schedule|book|arrange|set up|organi[sz]e|request\w*|have|jump on|hop on) an? (?:\w+ ){{0,2}}(?:call|meeting|conversation)|face to face|in person|
            number (?:i|we) can (?:call|ring|phone|reach)|(?:who|whom) (?:can|do|should) (?:i|we) (?:call|ring|speak|talk)|direct (?:line|number)|
            (?:reach|call|ring) me (?:on|at)|(?<![\w ,'])(?:(?:please|pls|just) )?(?:agent|operator|representative|person|manager|supervisor|customer service)(?=\W*(?:please|pls|now|agent|operator)?\W*$)"""
        ),
    ),
)

_DENIAL = re.compile(
    r"(?:\b(?:no|not|never|nobody|no one|nothing|without|neither|nor|stop)|n't)"
    r"(?: (?:a|an|any|in|the|is|was|it's|it|this|that|to|of|for|be|been|being|has|have|having|got|really|real|actual|at|all|"
    r"formal|need|reason|intention|intend|plans?|planning|going|trying|looking|wish|want|raising|raise|saying|think|suspect|"
    r"suggesting|we|we're|i|i'm|are|am|you|taking|threatening|facing|sign|case|or|issues?|problems?))* $"
)
# The cause's word in another sense: a check that was passed, or a matter that is over.
_HARMLESS = words(
    r"""(?:anti-?)?fraud (?:check|filter|screen|prevention|protection|detection|training|polic)\w*|
    (?:dispute|disagreement) (?:is|was|has been) (?:now |all )?(?:resolved|settled|closed|withdrawn|over)|
    (?:resolv|settl|withdr[ae]w|dropp?)\w* (?:the|our|my) dispute|sue(?= (?:from|in|here|has|is|was|will|said|at))|(?:thanks|regards|hi|dear|hello),? sue|
    confirm\w* (?:my|our) identity|identity provider"""
)


def escalation_cause(text: str) -> str | None:
    text = _HARMLESS.sub("", text)
    for cause in _CAUSES:
        if cause.statements.search(text):
            return cause.name
        if any(not _DENIAL.search(text[max(0, hit.start() - 80) : hit.start()]) for hit in cause.topics.finditer(text)):
            return cause.name
    return None
