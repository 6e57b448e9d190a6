"""Which statements are worth keeping, as what, and how surely.

Confidence follows the form of the sentence: a stock way to state a liking or a role is PLAIN, a
recognised kind of statement is LIKELY, and one that is merely about the speaker is POSSIBLE.
"""

import re

from memspace_core.memory.extractors.contract import CandidateType
from memspace_core.memory.extractors.rules.voice import ADVERB, PAST

PLAIN, LIKELY, POSSIBLE = 0.95, 0.8, 0.6

_ADVERBS = rf"(?:{ADVERB} ){{0,3}}"
_I = rf"(?:I|we|my \w+ and I|me and my \w+) {_ADVERBS}"
_DO = rf"{_I}(?:(?:do|do not|don't) {_ADVERBS})?"
_AM = rf"{_I}(?:am|are) (?:not )?{_ADVERBS}"
_MY = r"(?:my|our) (?:\S+ ){0,5}?"
_DATE = r"\b(?:\d{4}-\d\d|(?:in|by) 2\d{3})\b"
_PEOPLE = (
    r"(?:wife|husband|partner|spouse|(?:boy|girl|best )?friends?|fianc[eé]e?|(?:grand)?(?:sons?"
    r"|daughters?|kids?|child(?:ren)?|parents?|mother|father|ma|pa)|mom|mum|dad|brothers?|sisters?"
    r"|family|dogs?|cats?|manager|boss|team|company|employer|lead|colleague|job)"
)
_TROUBLE = (
    r"(?:fail\w*|broken?|crash\w*|errors?|down|stuck|hang(?:s|ing)|tim(?:ing|ed|es) out|throw\w*"
    r"|(?:not|n't|stopped) (?:work|respond|load|start|connect)\w*|slow|expired|returns?|returning)"
)
_SOFTENERS = r"(?:(?:so|very|pretty|quite|a bit|a little|all|doing|feeling) ){0,2}"

_PASSING = [
    # Moves in the conversation.
    rf"{_DO}(?:think|guess|hope|see|mean|know(?! how to| (?-i:[A-Z]))|understand|agree|disagree|bet"
    r"|wonder|suppose|wish|believe|appreciate|apologi[sz]e|hear|say|imagine|doubt|feel|remember"
    r"|recall|assume|suspect|expect|notice|promise|swear|admit|thank|get|mind|care$|blame|figure"
    r"|seem|forget|take (?:it|back)|keep (?:getting|seeing|hitting)|need(?! .*" + _DATE + "))\\b",
    rf"{_AM}{_SOFTENERS}(?:good|fine|well|great|ok|okay|alright|sorry|glad|happy|sure|tired|bored"
    r"|curious|confused|back|done|ready|busy|excited|sad|hungry|lost|stuck|afraid(?! of)|aware|set"
    r"|unable|able|certain|worried|jealous|awesome|wonderful|fantastic|bad|better|exhausted|late"
    r"|familiar)\b(?! (?:at|with) \w)",
    rf"{_AM}(?:getting(?! married| (?:a|my) .*degree)|seeing|trying|looking|wondering|asking|having|doing"
    r"|kidding|joking|thinking|guessing|hoping|checking|waiting|sitting|watching|relaxing|eating"
    r"|talking|saying|hitting|pasting|attaching|listening|chatting|feeling|hanging|about to)\b",
    rf"{_DO}have (?:a |an |no |one |some |any |another |the )?(?:\w+ )?(?:questions?|idea|clue|problem"
    r"|issues?|trouble|errors?|following|feeling|look|request|doubt|attached|heard|tried|checked)\b",
    rf"{_I}have to\b(?!.*{_DATE})",
    rf"{_I}(?:would (?:like|love)|want) (?:to (?:know|see|ask|check|understand|hear|find)|you|help)\b",
    rf"(?:my|our) (?:\w+ )?(?:bad|pleasure|god|goodness|apologies|mistake|question|guess|point|day"
    r"|condolences|understanding|problem|issue|thoughts?)\b",
    rf"(?:my|our) (?!(?:\S+ ){{0,2}}{_PEOPLE}\b)(?:\S+ ){{1,6}}?{_TROUBLE}\b",
]
_KINDS: list[tuple[CandidateType, float, str]] = [
    ("preference", PLAIN, rf"{_DO}(?:prefer|like|love|enjoy|hate|dislike|adore|detest|favou?r) \S"),
    ("preference", PLAIN, rf"{_I}(?:can't|cannot|can not) stand \S"),
    (
        "preference",
        PLAIN,
        rf"{_MY}(?:favou?rites?|preferred|default|go-to|preference)\b.* (?:is|are) ",
    ),
    ("preference", PLAIN, rf"{_AM}(?:(?:a|an) (?:\w+ ){{0,3}}fan\b|into \S)"),
    (
        "preference",
        LIKELY,
        rf"(?:\S+ ){{1,5}}(?:is|are) {_ADVERBS}my (?:favou?rite|default|preferred)",
    ),
    ("preference", LIKELY, rf"{_I}would {_ADVERBS}(?:prefer|rather) \S"),
    ("preference", LIKELY, rf"{_DO}(?:avoid|care for|default to|stick (?:to|with)|tend to) \S"),
    ("preference", LIKELY, r"I (?:always|never|usually|only) (?:want|use) \S"),
    ("preference", LIKELY, rf"{_DO}want (?:\w+ ){{0,2}}(?:answers|replies|responses|emojis)\b"),
    ("context", PLAIN, rf"(?=.*{_DATE})(?=.*\b(?:deadline|due)\b)"),
    ("fact", LIKELY, rf"{_I}(?:moved|relocated|joined|left|switched|graduated|retired|married) \S"),
    (
        "context",
        LIKELY,
        rf"(?=.*{_DATE})(?:{_I}(?:am|are|will|have|need|must|start|leave|fly)|{_MY})",
    ),
    (
        "context",
        LIKELY,
        rf"(?=.*{_DATE})(?!I |we ).*\b(?:(?:is|are) (?:now )?(?:scheduled|planned|set|on|in)|starts?"
        r"|begins?|ends?|expires?|launch(?:es)?|ships?|goes live|(?:must|has to|have to|needs? to)"
        r"|(?:moved|pushed|postponed|slipped) to)\b",
    ),
    (
        "context",
        LIKELY,
        rf"{_AM}(?:working on|migrating|moving|building|preparing|planning|studying|learning|leading"
        r"|training|writing|rolling out|upgrading|evaluating|saving|hiring|on[- ]call|on leave)\b",
    ),
    ("fact", PLAIN, rf"{_DO}(?:work|live) (?:as|at|for|in|on|near|with|from|remotely)\b"),
    ("fact", PLAIN, rf"{_AM}(?:(?:a|an) (?!bit|little|lot)\S|from |based |responsible for |\d+\b)"),
    (
        "fact",
        PLAIN,
        rf"{_AM}(?:allergic|married|single|divorced|retired|vegan|vegetarian|in charge)",
    ),
    (
        "fact",
        PLAIN,
        rf"{_AM}(?:the|on the) (?:\S+ ){{0,3}}(?:team|lead|owner|manager|head|engineer)",
    ),
    ("fact", PLAIN, rf"{_DO}(?:own|manage|lead|maintain|speak|teach|study|report to|use|run) \S"),
    ("fact", PLAIN, rf"{_DO}have (?:\S+ ){{0,3}}{_PEOPLE}\b"),
    ("fact", PLAIN, rf"{_I}(?:grew up|(?:was|were) (?:born|raised)|graduated|majored|studied)\b"),
    ("fact", PLAIN, rf"{_MY}(?:name|role|title|job|employer|manager|time ?zone|region) is \S"),
    ("fact", LIKELY, rf"{_MY}{_PEOPLE} \S+ \S"),
    ("fact", LIKELY, rf"{_I}(?:used to|worked|lived|served|migrated|adopted|became|quit) \S"),
    (
        "fact",
        LIKELY,
        rf"{_I}(?:have )?(?:stopped|started|switched|moved|joined) (?:\w+ing|to|at|from)\b",
    ),
    ("fact", LIKELY, rf"{_I}(?:have|got|was) (?:been )?(?:promoted|married|hired|worked|lived)\b"),
    (
        "fact",
        LIKELY,
        rf"{_DO}have (?!{_ADVERBS}(?:{PAST}|been|not|seen|done|run|gone|set|put)\b)\S",
    ),
    (
        "fact",
        LIKELY,
        rf"{_AM}(?:in|at|on|new to|afraid of|colou?r-?blind|working (?:as|at|for|in))\b",
    ),
    ("fact", LIKELY, rf"{_MY}(?:is|are|runs?|lives?|uses?|has|have) \S"),
    (
        "context",
        POSSIBLE,
        rf"{_I}(?:want|plan|intend|would (?:like|love)) to (?:be|become|learn|move)\b",
    ),
    ("context", POSSIBLE, rf"{_I}plan (?:to|on) \S"),
    ("context", POSSIBLE, rf"(?=.*{_DATE}){_I}"),
    ("fact", POSSIBLE, rf"{_I}(?:have|am) {_ADVERBS}been \S"),
    ("fact", POSSIBLE, rf"{_AM}(?!\w+ing\b|not\b|{ADVERB}\b)\S"),
    ("fact", POSSIBLE, rf"{_AM}(?:using|running|living) \S"),
    (
        "fact",
        POSSIBLE,
        rf"{_I}(?:bought|won|lost my|went to (?:\w+ )?(?:school|college|university))\b",
    ),
    (
        "fact",
        LIKELY,
        rf"{_DO}(?!(?:{PAST}|{ADVERB}|am|are|have|do|not|can|cannot|could|will|would|should|may|might"
        r"|must|want|set|put|hit|\w+n't|\w+ing)\b)[a-z]+ \S",
    ),
]
_PASSING_PATTERN = re.compile("|".join(_PASSING), re.I)
_KIND_PATTERNS = [(kind, level, re.compile(source, re.I)) for kind, level, source in _KINDS]


def kind_of(clause: str) -> tuple[CandidateType, float] | None:
    """`clause` is in the speaker's voice, with its dates written out."""
    if _PASSING_PATTERN.match(clause):
        return None
    for kind, confidence, pattern in _KIND_PATTERNS:
        if pattern.match(clause):
            return kind, confidence
    return None
