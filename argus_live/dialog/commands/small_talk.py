"""Greetings, repetition requests and notes. If an LLM is set, it handles most of these."""

import re
import time

from argus_live.core.messages import Answer
from argus_live.core.time.formatter import format_clock_time
from argus_live.dialog.commands.context import Command, Turn
from argus_live.nlg.phrases import join_sentences
from argus_live.nlu.normalization import expand_contractions
from argus_live.tools import notes
from memory.text_search import extract_keywords, extract_stems

HINT = "Ask me where something is, what I can see, or what happened."

_REPEAT_REQUEST = re.compile(
    r"(?:(?:can|could) you )?(?:say (?:that|it) again|repeat(?: that| it)?|come again|pardon|what did you say"
    r"|what was that)"
)
_TIME_QUESTION = re.compile(r"what time is it(?: now| right now)?|what is the time(?: now)?")
_NOTE = re.compile(r"(?:remember|note|make a note) that\W+(.{3,500})", re.IGNORECASE | re.DOTALL)
_NOTES_QUESTION = re.compile(r"what (?:did|have) i (?:ask|asked|tell|told) you to remember(?: about (.+))?")
_COMMAND_HINT = 'You can also show me a thing and say "these are my keys", or say "tell me when the bag moves".'
_REPLIES = {
    "You're welcome.": r"(?:\w+ )?(?:thanks|thank you|cheers)(?: a lot| so much| very much| argus)*",
    f"Hello. {HINT}": r"(?:hello|hi|hey|good \w+ing)(?: there| argus)?|argus|are you there|can you hear me",
    f"{HINT} {_COMMAND_HINT}": r"help|what can (?:you do|i ask(?: you)?|i say)|who are you|how does this work",
    "Okay.": (
        r"ok|okay|great|good|cool|got it|found (?:it|them)|never ?mind|stop|cancel|yes|no|that is all"
        r"|(?:good)?bye"
    ),
    f"I haven't said anything that I could check. {HINT}": r"(?:are )?you (?:sure|certain)",
}
"""Maps each reply to the pattern of its input."""


def parse_command(turn: Turn) -> Command | None:
    if _REPEAT_REQUEST.fullmatch(turn.text) and (last_answer := turn.dialog_state.answer):
        return lambda: last_answer
    if _TIME_QUESTION.fullmatch(turn.text):
        return lambda: Answer(f"It's {format_clock_time(time.time())}.")
    return None


def parse_fallback_command(turn: Turn) -> Command | None:
    if turn.text.startswith(("remember that", "note that", "make a note")) and (note := _NOTE.search(turn.raw_text)):
        return lambda: _store_note(turn, note[1].strip())
    if match := _NOTES_QUESTION.fullmatch(turn.text):
        return lambda: _quote_notes(turn, match[1] or "")
    words = " ".join(re.findall(r"\w+", expand_contractions(turn.raw_text)))
    reply = next((reply for reply, pattern in _REPLIES.items() if re.fullmatch(pattern, words)), None)
    return (lambda: Answer(reply)) if reply else None


def find_matching_note(turn: Turn, unknown: list[str]) -> Command | None:
    """Return a command that quotes the note that contains all of the `unknown` words, if there is one."""
    query = " ".join(unknown)
    matching_notes = notes.recall(turn.services, turn.as_of, query)[:1] if extract_keywords(query) else ()
    return (
        (lambda: _quote_notes(turn, query))
        if matching_notes and extract_stems(query) <= extract_stems(matching_notes[0].text)
        else None
    )


def _store_note(turn: Turn, text: str) -> Answer:
    return Answer(f'I\'ve noted: "{notes.remember(turn.services, turn.as_of, text).text}"')


def _quote_notes(turn: Turn, query: str) -> Answer:
    matching_notes = notes.recall(turn.services, turn.as_of, query)[:3]
    return Answer(join_sentences(*(f'you told me: "{note.text}"' for note in matching_notes)) or "I have no such note.")
