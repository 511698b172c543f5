"""Summarizes a time range, or the history of one object."""

from argus_live.dialog.questions.changes import report_no_events
from argus_live.dialog.questions.context import (
    MAX_DESCRIBED,
    MAX_EVENTS,
    MAY_MISS,
    HandlerResult,
    QueryContext,
    deduplicate_by_object,
    filter_watched,
)
from argus_live.nlg.phrases import describe_objects, describe_visitor_count, format_count, join_list, join_sentences
from argus_live.queries.entity_resolver import PERSON, Entity
from argus_live.queries.history import (
    get_object_after,
)
from argus_live.queries.reliability import Reliability, assess_label
from argus_live.queries.visits import list_stays
from memory.labels import FURNITURE, MOVERS
from memory.models import EventType, State
from memory.repositories.events import CHANGES


def report_summary(context: QueryContext) -> HandlerResult:
    question, generator = context.question, context.generator
    if question.subject:
        return _report_history(context)
    since, period = context.scope.start, context.scope.period
    events = context.list_events(CHANGES)
    changes = context.drop_initial_detections(event for event in events if event.time >= since)
    latest = deduplicate_by_object(changes)[:MAX_DESCRIBED]
    arrivals = context.list_events(
        [EventType.APPEARED], subject=PERSON, limit=MAX_EVENTS if question.location else MAX_DESCRIBED
    )
    people = [event for event in arrivals if event.time >= since]
    visitors = (
        len(deduplicate_by_object(people))
        if question.location
        else len(list_stays(context.app_context, PERSON, context.scope))
    )
    animals = context.list_events([EventType.APPEARED], subject=Entity("visitor", MOVERS - PERSON.labels))
    others = [
        found
        for event in {event.label: event for event in animals}.values()
        if event.time >= since and (found := get_object_after(context.app_context, event))
    ]
    visitor_phrases = ([describe_visitor_count(visitors)] if visitors else []) + (
        [describe_objects(others)] if others else []
    )
    parts = [f"I saw {join_list(visitor_phrases)}{context.location_text}{period}"] if visitor_phrases else []
    parts += generator.describe_events(latest[::-1], location_count=len(latest) == 1)
    if more := len(changes) - len(latest):
        earlier = "many earlier changes" if len(events) == MAX_EVENTS else format_count(more, "earlier change")
        parts.append(f"the timeline has {earlier}")
    if not parts:
        parts = [context.build_denial(f"I saw nothing happen{context.location_text}{period}").answer.text]
    else:
        parts += [
            "" if changes else f"I didn't see anything being moved, but {MAY_MISS}",
            context.describe_unwatched_time(),
        ]
    present = (
        []
        if question.time_range
        else [obj for obj in filter_watched(context.list_present_objects()) if obj.state is State.VISIBLE]
    )
    if present := [obj for obj in present if obj.label not in FURNITURE and assess_label(obj) is Reliability.CERTAIN]:
        parts.append(f"now I can see {describe_objects(present, most=MAX_DESCRIBED + 1)}")
    result = context.build_event_result(join_sentences(*parts), latest + people[:MAX_DESCRIBED] + animals[:1])
    return HandlerResult(result.answer, latest[-1] if latest else result.event)


def _report_history(context: QueryContext) -> HandlerResult:
    if not context.has_logged_match():
        return context.report_never_seen()
    events = context.list_events(CHANGES)[:MAX_DESCRIBED]
    if not events:
        return report_no_events(context)
    return context.build_event_result(
        join_sentences(*context.generator.describe_events(events[::-1], location_count=MAX_DESCRIBED)), events
    )
