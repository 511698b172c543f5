"""The prompt that precedes a second name for a taught object, and the reply to it."""

import re
from dataclasses import dataclass

from argus_live.core.messages import Answer
from argus_live.dialog.commands.context import Command, Turn
from argus_live.enrollment.errors import NameConflictError
from argus_live.nlg.phrases import format_possessive, select_verb_form
from argus_live.nlu.yes_no import parse_yes_no
from argus_live.tools import enrollment

MAX_REPLY_WORDS = 8
"""A longer input is a new request."""

_ALIAS = re.compile(r"\b(?:(?:another|other|second|extra) name|both|alias)\b|^(?:another|add it|the first(?: one)?)$")
_REPLACEMENT = re.compile(r"\breplace(?:ment)?\b|^(?:instead|the second(?: one)?)$")
_NEGATION = re.compile(r"\b(?:not|never|neither)\b")


@dataclass(frozen=True, slots=True, kw_only=True)
class NameConflictPrompt(Answer):
    """The dialog state retains the last answer, and with it `conflict`."""

    conflict: NameConflictError


def build_conflict_prompt(conflict: NameConflictError) -> Answer:
    text = (
        f'That is already {format_possessive(conflict.current_name)}. Is "{conflict.new_name}" another'
        " name, or a replacement?"
    )
    return NameConflictPrompt(text, conflict=conflict)


def parse_conflict_reply(turn: Turn) -> Command | None:
    prompt = turn.dialog_state.answer
    if not isinstance(prompt, NameConflictPrompt) or len(turn.text.split()) > MAX_REPLY_WORDS:
        return None
    is_alias, is_replacement = bool(_ALIAS.search(turn.text)), bool(_REPLACEMENT.search(turn.text))
    confirmation = parse_yes_no(turn.raw_text)
    if is_alias != is_replacement and not _NEGATION.search(turn.text):
        return lambda: (_add_alias if is_alias else _replace_name)(turn, prompt.conflict)
    if confirmation is False or turn.text == "neither":
        return lambda: Answer("All right, I've changed nothing.")
    return (lambda: prompt) if confirmation or is_alias or is_replacement else None


def _add_alias(turn: Turn, conflict: NameConflictError) -> Answer:
    enrollment.rename_thing(turn.services, turn.as_of, conflict.current_name, conflict.new_name, keep_old=True)
    return Answer(
        f"I'll also call {select_verb_form(conflict.current_name, 'it', 'them')}"
        f" {format_possessive(conflict.new_name)}."
    )


def _replace_name(turn: Turn, conflict: NameConflictError) -> Answer:
    result = turn.services.enrollment_service.teach_object(conflict.new_name, conflict.object_id, replace=True)
    return Answer(result.text, objects=result.objects)
