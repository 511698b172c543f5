"""Normalizes typed or transcribed text: contractions, hesitations, courtesies and common recognition errors."""

import re
import unicodedata
from functools import lru_cache

_SPELLING = (
    (r"[’‘`]", "'"),
    (r"(?<![a-z])([ap])\. ?m\b\.?", r"\1m"),
    (r"\bo'? ?clock", "oclock"),
    (r"\b(secs?|mins?|hrs?|approx)\.|\b(tl);(dr)", r"\1\2\3"),
    (r"\b(?:u+[hm]+|e+r+m*|h+m+|a+h+|ugh+|argh+|please|pls|plz|kindly)\b", " "),
    (r"\b(?:can'?t|cannot)\b", "can not"),
    (r"\bain'?t\b", "is not"),
    (r"\b(is|are|was|were|do|does|did|has|have|had|could|would)n'?t\b", r"\1 not"),
    (r"\b(where|when|what|how|who|why)'d\b|\b(where|what|when)d\b", r"\1\2 did"),
    (r"\b(where|when|what|who|there|that|here|how)'?s\b", r"\1 is"),
    (r"\b(it|he|she|(?:any|some|no|every)(?:one|body|thing))'s\b|^(it)s\b", r"\1\2 is"),
    (r"'s(?= (?:gone|been|still|missing|there|here|not|moved|back|on|in|at)\b)", " is"),
    (r"'re\b", " are"),
    (r"'ve\b|(?<=\bi)ve\b", " have"),
    (r"\bi'?m\b", "i am"),
    (r"'d\b", " would"),
    (r"'ll\b", " will"),
    (r"\b(any|some|every) (one|body|thing|where)\b", r"\1\2"),
)

_SHORTHAND = {
    "u": "you", "ya": "you", "yer": "your", "ur": "your", "r": "are", "wanna": "want to", "gonna": "going to",
    "gimme": "give me", "lemme": "let me", "whatcha": "what are you", "whaddya": "what do you", "dunno": "do not know",
    "didja": "did you", "d'you": "do you", "rn": "right now", "atm": "now", "ppl": "people", "em": "them",
    "b4": "before", "da": "the", "teh": "the", "hte": "the", "mah": "my", "wat": "what", "wot": "what", "wut": "what",
    "watt": "what", "wht": "what", "wen": "when", "wher": "where", "whre": "where", "wer": "where", "hw": "how",
    "howmany": "how many", "whereis": "where is", "thru": "through", "anyones": "anyone is", "wuz": "was",
    "cuz": "because", "cos": "because", "coz": "because", "y'know": "", "mi": "my", "ther": "there",
}  # fmt: skip

_UNIT = r"(?:sec|second|min|minute|hour|day)s?\b"
_RECOGNITION_ERRORS = (
    (r"\b([a-z]+(?: [a-z]+){0,2})(?: \1\b)+(?<!that that)", r"\1"),
    (r"\b(?:wear|ware|were|we are) (is|are|did|was|has|have|do|were|abouts)\b(?<!we are have)", r"where \1"),
    (r"^(?:wears|wares|whereas)\b", "where is"),
    (r"\b(?:wear|ware)(?= (?:my|the|i|it|they)\b)", "where"),
    (r"\b(?:where|were) (?:our|or|a|as|his) (?=(?:my|the)\b)", "where are "),
    (r"^(?:were|we are) (?=(?:my|the) \w+$)", "where are "),
    (r"\b(where (?:is|are)|put|find|seen) (?:me|may|mike|might) (?=\w)", r"\1 my "),
    (r"\bwhere am i (?=\w+s$)", "where are my "),
    (r"^(?:has|does|did) (?:any|some)(?:one|body) (?=seen|know|see )", "have you "),
    (r"^as (?=any|some|the |my )", "has "),
    (
        r"\b(old|previous|former|original|first|starting|last known|current|new) (?:spot|place|point)(?= of"
        r"|$)(?<!the first place)",
        r"\1 position",
    ),
    (r"\bahead of\b|(?<=^where was )(.+ )(?:the )?last time$", r"\1before"),
    (r"\bdid (?:eye|aye)\b", "did i"),
    (r"^(?:win|went|one|wind) (?=did|was|were)", "when "),
    (r"\bhow much (?=(?:\w+[^si ]s|people)\b)", "how many "),
    (r"\bhow (?:mini|money|manny|meany|any|may|man|mani)\b", "how many"),
    (r"\b(you|last|have|be) scene\b", r"\1 seen"),
    (r"\bwhat (?:dew|due|to|d) you\b", "what do you"),
    (r"\b(?:their|they are)(?= (?:an?|any\w*|some\w*|now|right now|still|\d+)\b|$)(?<!where they are)", "there"),
    (r"\b(how many .+ (?:are|were)) (?:their|they are)\b", r"\1 there"),
    (r"\b(you|last|i|can) (?:sea|c)\b", r"\1 see"),
    (r"\b(is|are|was|were|been|in|still|any\w+|some\w+) hear\b", r"\1 here"),
    (r"\ba go\b", "ago"),
    (r"\bdid i leaf\b", "did i leave"),
    (r"\bwrite now\b", "right now"),
    (r"\bbe (?:for|four)\b", "before"),
    (r"\b(?:dis|this) (appear(?:ed)?)$", r"dis\1"),
    (r"\bbe hind\b", "behind"),
    (r"\b(?:summer|some or|some are|sum or|some) (?:eyes|ice|rise|arise)\b|\bsummery\b", "summarize"),
    (r"\b(come|came|stop|stopped|dropped|passed|walked|went) (?:buy|bye)\b", r"\1 by"),
    (r"\b(just|what|anything|been|got) mood\b", r"\1 moved"),
    (r"\b(you|the) lost (?=see|saw|minute|hour|time|person|\d)", r"\1 last "),
    (r"\bfist (?=\w)", "first "),
    (rf"(?<!\d )\b(?:too?) (?={_UNIT})", "2 "),
    (rf"\b(?:for|fore) (?={_UNIT} ago)", "4 "),
    (rf"\bate (?={_UNIT})", "8 "),
    (rf"\bwon (?={_UNIT})", "1 "),
    (r"(?<=last )minuet\b", "minute"),
)
"""Applied in order: repeated words, then frequent speech recognition errors."""

_GREETING = (
    r"hey|hi|hello|hiya|ok|okay|oh|so|well|yo|alright|all right|argus|argos|sorry|excuse me|pardon me|listen|wait"
    r"|hang on|hold on|(?:just a |one |a )?(?:quick |more |last )?question|good (?:morning|evening|afternoon)"
    r"|by the way|btw|out of (?:curiosity|interest)|just (?:curious|wondering|checking)|if so|anyway"
    r"|there(?= where| what)"
)
_SIGN_OFF = (
    r"argus|argos|thanks|thank you|thx|cheers|for me|buddy|mate|dude|pal|bro|lol|if you (?:can|could|know|do not mind)"
    r"|if possible|or what|or anything|or something|or not|if any|if anything|if at all|you think|do you think"
)
_COURTESY = re.compile(rf"^(?:(?:{_GREETING})\b ?)+|(?: (?:{_SIGN_OFF}))+$")

_WH = r"(?=where|when|what|which|how|who|if|whether|the (?:last|first) time)"
_PREAMBLES = (
    r"(?:can|could|would|will) you (?:just |maybe |possibly |quickly )?(?:be able to |mind |be so kind as to )?"
    r"(?=tell|let|remind|check|show|giv|help|say|find|count|list|describe|sum|point|pinpoint|identify|locate|look)",
    r"(?:(?:do|would|did|have) )?(?:you )?(?:happen to |by any chance )?"
    rf"(?:know|remember|recall|have any idea|have a clue) {_WH}",
    rf"(?:tell|telling|remind|show|help) me (?:again |remember |work out |figure out |find out )?{_WH}",
    rf"(?:let me know|mind checking|check|say|(?:find|work|figure) out|find|pinpoint|identify"
    rf"|(?:look and |check and )?see) {_WH}",
    rf"(?:did|can|could) you (?:see|notice|catch|tell|make out) {_WH}",
    rf"i (?:just )?(?:would like|would love|want|wanted|need|have) to (?:know|see|find out|check) {_WH}",
    r"(?:i )?(?:wonder|wondering|was wondering|am wondering|am curious|curious) ",
    r"(?:got |have you )?any (?:idea|ideas|clue) |any chance (?=you)|is it possible to |are you able to ",
    rf"(?:i )?(?:forgot|forget|have forgotten|(?:can|do) not (?:know|remember|recall|think)|am not sure) {_WH}",
    rf"(?:i )?(?:have no idea|no idea|am trying to (?:remember|work out|figure out)) {_WH}",
)
_PREAMBLE = re.compile(rf"^(?:and )?(?:{'|'.join(_PREAMBLES)})+")
_TAG = re.compile(
    r" (?:(?:have|did|do|can|would|could)(?: not)? you(?: know| remember| recall)?|you know|any ideas?"
    r"|(?:is|are|was|were|did|has|have) not (?:it|they|there)|(?<=there )right|correct)$"
)


@lru_cache(maxsize=64)
def expand_contractions(text: str) -> str:
    """Return `text` in lower case, without contractions or hesitations. Punctuation is kept."""
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    for pattern, replacement in _SPELLING:
        text = re.sub(pattern, replacement, text)
    return text


@lru_cache(maxsize=64)
def clean_text(text: str) -> str:
    """Apply `expand_contractions`, and remove courtesies and punctuation other than a possessive's apostrophe."""
    words = re.sub(r"(?<!\d)[.:]|[.:](?!\d)|[^\w'.:\s]|_|(?<!\w)'|'(?!\w)", " ", expand_contractions(text)).split()
    return _COURTESY.sub("", " ".join(words))


@lru_cache(maxsize=64)
def normalize_text(text: str) -> str:
    """Apply `clean_text`, and correct shorthand and recognition errors."""
    text = " ".join(filter(None, (_SHORTHAND.get(word, word) for word in clean_text(text).split())))
    for pattern, replacement in _RECOGNITION_ERRORS:
        text = re.sub(pattern, replacement, text)
    return text


def strip_preamble(text: str) -> str:
    """Remove a leading "could you tell me" or "do you know", and a tag question, from normalized `text`."""
    return _TAG.sub("", _PREAMBLE.sub("", text))
