"""Parsing the reply to a yes/no prompt."""

import re
from dataclasses import dataclass

_FILLERS = frozenset({"please", "thanks", "thank", "you", "it", "on", "ahead", "mind", "argus"})


@dataclass(frozen=True, slots=True)
class ReplyLexicon:
    """The regular expressions that mean yes and no after one kind of prompt, besides the plain words."""

    affirmative: str
    negative: str


PERMISSION = ReplyLexicon("ok|okay|do(?! you)|go|carry|continue", "not|don'?t|stop|cancel|never|leave")
"""After "shall I go on?"."""
IDENTIFICATION = ReplyLexicon(
    "correct|right|exactly|indeed|it is|they are|you got it|that one"
    "|(?:that|those|this) (?:is|are) (?:it|them|right|correct|mine|the ones?)",
    "none of (?:them|those)|neither|i do not think so|it is not|they are not",
)
"""After "could it be this one?", where "okay" confirms nothing. Contractions must be expanded."""


def parse_yes_no(text: str, lexicon: ReplyLexicon = PERMISSION) -> bool | None:
    """Return None unless `text` is only a yes or a no. Any negative word makes it a no, as in "okay, don't"."""
    words = " ".join(re.findall(r"[\w']+", text.casefold().replace("’", "'")))
    words, negative_count = re.subn(rf"\b(?:no|nope|nah|{lexicon.negative})\b", "", words)
    words, affirmative_count = re.subn(rf"\b(?:yes|yeah|yep|yup|sure|{lexicon.affirmative})\b", "", words)
    if not set(words.split()) <= _FILLERS or not (negative_count or affirmative_count):
        return None
    return not negative_count
