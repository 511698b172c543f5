"""Handles "what does it say?" with local OCR on the recording."""

from argus_live.core.messages import Answer
from argus_live.dialog.questions.context import HandlerResult, QueryContext, build_text_result
from argus_live.nlg.phrases import join_sentences
from argus_live.queries.history import (
    find_last_event,
)
from argus_live.queries.objects import (
    locate_objects,
)
from memory.geometry import Box
from memory.models import Object, State
from memory.repositories.events import ARRIVALS

DEFAULT_SEARCH_RANGE_S = 60.0
"""The length of the searched range if the question names no time or object."""

MAX_QUOTE_CHARS = 240
"""The maximum length of the quoted text."""


def read_text(context: QueryContext) -> HandlerResult:
    from argus_live.tools import inspection
    from argus_live.tools.video_range import NoFootageError

    obj = _find_target(context)
    if obj is None and context.subject.is_known and context.question.subject:
        return context.report_never_seen()
    started_sources = [source for source in context.sources if source.started <= context.as_of]
    if not started_sources:
        return build_text_result("I wasn't watching then" if context.sources else "I haven't watched anything yet")
    source = (
        context.location_describer.sources[obj.source]
        if obj
        else max(started_sources, key=lambda source: source.watched_until)
    )
    last = context.as_of if source.live else min(context.as_of, source.watched_until)
    start, end, box = (
        _get_last_view(context, obj, last) if obj else (_get_search_start(context, source.live, last), last, None)
    )
    try:
        reading = inspection.read_text(context.services, context.now, source.name, max(start, source.started), box, end)
    except NoFootageError:
        return build_text_result("I can't read it, as I have no recording of that time")
    location_text = f"on {context.generator.describe_object(obj)}" if obj else "in the picture"
    words = " ".join(reading.lines)
    text = (
        f'I read this {location_text}: "{words[:MAX_QUOTE_CHARS]}"'
        if words
        else f"I can't make out any words {location_text}"
    )
    return HandlerResult(Answer(join_sentences(text), objects=(obj,) if obj else (), evidence=(reading.evidence,)))


def _find_target(context: QueryContext) -> Object | None:
    if not context.question.subject or context.subject.is_mover:
        return None
    return next(
        filter(context.matches_subject, locate_objects(context.app_context, context.subject, context.as_of)), None
    )


def _get_search_start(context: QueryContext, live: bool, last: float) -> float:
    question = context.question
    if question.time_range:
        return min(question.time_range.start, last)
    return last if live and not question.is_past else last - DEFAULT_SEARCH_RANGE_S


def _get_last_view(context: QueryContext, obj: Object, last: float) -> tuple[float, float, Box | None]:
    """Return the time range and the box in which `obj` was last visible. A held object has no box."""
    if obj.state in (State.VISIBLE, State.HELD):
        return last, last, obj.box if obj.state is State.VISIBLE else None
    arrival = find_last_event(context.app_context, obj.id, last, ARRIVALS)
    start = arrival.time if arrival else obj.last_seen - DEFAULT_SEARCH_RANGE_S
    return max(start, obj.last_seen - DEFAULT_SEARCH_RANGE_S), obj.last_seen, obj.box if arrival else None
