"""Lexical classification of an utterance: filler, stop command, unfinished sentence, echo or wake word."""

import re

from rapidfuzz import fuzz

FILLER = re.compile(
    r"(?:(?>(?:u+[hm]+|e+r*[hm]*|a+h+|o+h+|h?m+(?:hm*)?|h[au]h?|ahem|coughs?|you|bye|thanks?|(?:so|very) much"
    r"|for watching)(?: |$)))*"
)
"""Hesitations, and Whisper's hallucinations on a cough. The atomic group prevents backtracking across words."""
STOP_COMMAND = re.compile(
    r"(((oh|ok|okay|no|please|just) )*(stop( it| talking)?|wait|hold on|hang on|cancel( that)?|never ?mind|forget it"
    r"|(be )?quiet|shut up|(that's )?enough)( |$))+(please|now|thanks)?"
)
BACKCHANNEL = re.compile(
    r"((ok|okay|oh|so|yeah|right|all right|alright|good|great|cool|nice|got it|i see|thanks?( you)?)( |$))+"
)
"""Needs no reply, unless the last reply was a question."""

NEVER_FINAL = re.compile(r"an?|the|my|y?our|their|and|or|but|of|um|uh|er|where's|what's")
"""Words that cannot end a sentence."""
RARELY_FINAL = re.compile(
    r"about|after|at|before|behind|between|by|for|from|in|into|near|next|on|over|since|than|to|under|until|with"
    r"|am|are|is|was|were|did|do|does|has|have|had|can|could|will|would|i|you|we|he|she|they|me|his|her"
    r"|any|some|many|what|when|where|which|who|how|why|if|that|these|those|put|leave|left|see|seen|find|tell"
)
"""Words that mark a sentence as unfinished, unless it parses."""

MIN_WAKE_WORD_SIMILARITY = 80
"""Out of 100. The consonants must match too: "Argos" passes for "Argus", and "Angus" and "argue" do not."""


def normalize_text(text: str) -> str:
    """Return lower-case words separated by single spaces."""
    return " ".join(re.findall(r"[\w']+", text.lower().replace("’", "'")))


def is_filler(text: str) -> bool:
    return bool(FILLER.fullmatch(normalize_text(text)))


def is_stop_command(text: str) -> bool:
    return bool(STOP_COMMAND.fullmatch(normalize_text(text)))


def is_backchannel(text: str) -> bool:
    return bool(BACKCHANNEL.fullmatch(normalize_text(text)))


def ends_with(text: str, word_pattern: re.Pattern[str]) -> bool:
    return bool(word_pattern.fullmatch(normalize_text(text).rpartition(" ")[2]))


def compute_similarity(text: str, reference: str) -> float:
    """Return how closely `text` matches a substring of `reference`, out of 100. A single word scores 0."""
    text, reference = normalize_text(text), normalize_text(reference)
    return fuzz.partial_ratio(text, reference) if " " in text and len(text) < 1.2 * len(reference) else 0


def has_continuation_mark(text: str) -> bool:
    return text.endswith((",", "...", "…", "-"))


def strip_wake_word(text: str, wake_word: str) -> str | None:
    """Return what follows "Argus," or "Hey Argus,", or None if `text` does not start with `wake_word`."""
    prefix = re.match(r"\W*(?:(?:hey|hi|ok|okay)\W+)?(\w+)(?:['’]s)?\W*", text, re.IGNORECASE)
    if prefix is None:
        return None
    word, wake_word = prefix[1].lower(), wake_word.lower()
    is_similar = fuzz.ratio(word, wake_word) >= MIN_WAKE_WORD_SIMILARITY
    return text[prefix.end() :] if is_similar and _extract_consonants(word) == _extract_consonants(wake_word) else None


def _extract_consonants(word: str) -> str:
    return re.sub(r"[aeiouy]|(.)(?=\1)", "", word)
