"""Whether hands-free speech without the wake word gets a reply."""

import re

from argus_live.core.context import AppContext
from argus_live.dialog.conversation import Conversation
from argus_live.queries.entity_resolver import Vocabulary
from argus_live.voice.text_rules import normalize_text
from argus_live.voice.turn_detector import SubmitQuestion

_REQUEST_OPENING = re.compile(
    r"(?:and )?(?:what|where|when|who|which|why|how|describe|tell me|show me|look|read|count|find|check|compare)\b"
)
_OBSERVATION_WORD = re.compile(
    r"\b(?:see|seen|saw|notice|look\w*|happen\w*|change\w*|move\w*|colou?r|wear\w*|writ\w+|anything|camera|video"
    r"|recording|picture|screen)\b"
)
"""Marks a request as being about what a camera observes."""


def should_reply(turn: SubmitQuestion, conversation: Conversation, app_context: AppContext) -> bool:
    """False for speech that is neither addressed to Argus nor understood. It must not reach the LLM. Blocks."""
    llm = app_context.settings.llm
    if turn.is_addressed or (llm.model and llm.always) or conversation.can_answer(turn.question):
        return True
    text = normalize_text(turn.question)
    if not (turn.question.endswith("?") or _REQUEST_OPENING.match(text)):
        return False
    return turn.is_follow_up or bool(
        llm.model and (_OBSERVATION_WORD.search(text) or Vocabulary(app_context).find_mentions(text))
    )
