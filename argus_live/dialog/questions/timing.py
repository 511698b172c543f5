"""Handles questions about the time, frequency and duration of events."""

from dataclasses import replace

from argus_live.core.messages import Answer
from argus_live.core.time import describe_duration
from argus_live.dialog.questions.changes import describe_change, list_matching_events, report_no_events
from argus_live.dialog.questions.context import (
    EVENT_TYPES_BY_ACTION,
    MAX_DESCRIBED,
    MAX_EVENTS,
    HandlerResult,
    QueryContext,
    deduplicate_by_object,
)
from argus_live.dialog.questions.presence import report_count
from argus_live.nlg.phrases import describe_frequency, join_list, join_sentences, select_verb_form
from argus_live.nlu.keywords import Tag
from argus_live.queries.entity_resolver import PERSON
from argus_live.queries.events import EventFilter, list_events
from argus_live.queries.history import (
    find_last_event,
    find_next_event,
    get_object_after,
    is_initial_detection,
)
from argus_live.queries.objects import (
    locate_objects,
)
from argus_live.queries.reliability import Reliability, assess_label
from argus_live.queries.sources import (
    get_unwatched_start,
)
from argus_live.queries.visits import MAX_FRAGMENT_GAP_S
from memory.models import Event, EventType, Evidence
from memory.repositories.events import ARRIVALS, CHANGES


def report_time(context: QueryContext) -> HandlerResult:
    question, generator = context.question, context.generator
    if question.subject and not context.has_logged_match():
        return context.report_never_seen()
    if question.action is None and question.ordinal is None and question.subject and not question.step_from:
        return _report_last_seen(context)
    events = (
        _find_nth_visitor_event(context)
        if question.ordinal and context.subject.is_mover
        else list_matching_events(context)
    )
    if not events:
        return _report_move_instead(context) or report_no_events(context)
    first = events[0]
    is_single = question.ordinal or question.step_from or Tag.LAST in question.keyword_tags
    others = [] if is_single else [event for event in events[1:MAX_DESCRIBED] if event.kind is first.kind]
    times = dict.fromkeys(generator.describe_time(event.time, event.source) for event in others)
    times.pop(generator.describe_time(first.time, first.source), None)
    is_same_object = all(event.object == first.object for event in others)
    earlier = f"{'that also happened' if is_same_object else 'others did too,'} {join_list(times)}" if times else ""
    return context.build_event_result(
        join_sentences(describe_change(context, first), earlier.replace(" into the video", "")), [first, *others]
    )


def report_frequency(context: QueryContext) -> HandlerResult:
    question = context.question
    if question.subject and not context.has_logged_match():
        return context.report_never_seen(count=0)
    if context.subject.labels == PERSON.labels:
        return report_count(context.with_question(replace(question, action=question.action or Tag.ARRIVE)))
    events = list_matching_events(context)
    if not events:
        return report_no_events(context, 0)
    times = ("at least " if len(events) == MAX_EVENTS else "") + describe_frequency(len(events))
    text = join_sentences(f"I saw that {times}{context.period}", describe_change(context, events[0]))
    return context.build_event_result(text, events, len(events))


def report_duration(context: QueryContext) -> HandlerResult:
    """Report the duration of the subject's current or latest stay, absence or state."""
    question = context.question
    if not context.has_logged_match():
        return context.report_never_seen()
    if Tag.EMPTY in question.keyword_tags:
        return _report_vacancy(context)
    action = question.action
    state = {Tag.GO: "gone", Tag.HOLD: "held", Tag.COVER: "covered"}.get(action or Tag.FILLER, "there")
    kinds = (
        EVENT_TYPES_BY_ACTION[action]
        if state != "there"
        else EVENT_TYPES_BY_ACTION[Tag.ARRIVE]
        if context.subject.is_mover
        else ARRIVALS
    )
    starts = context.list_events(kinds, oldest=bool(question.ordinal))[(question.ordinal or 1) - 1 :]
    if not starts or starts[0].object is None:
        return report_no_events(context)
    present_ids = (
        {obj.id for obj in context.list_present_objects()} if state == "there" and not question.ordinal else set()
    )
    start = next((event for event in starts if event.object in present_ids), starts[0])
    ends = set(EventType) - set(kinds) if state in ("held", "covered") else set(CHANGES)
    ends -= {EventType.MOVED} if context.subject.is_mover else set()
    end = find_next_event(context.app_context, start, ends, context.now)
    if context.subject.is_mover and state == "there" and end:
        end = _find_departure(context, start)
    source = context.location_describer.sources[start.source]
    stopped = None if state == "gone" else get_unwatched_start(context.app_context, source, context.now)
    length = describe_duration((end.time if end else stopped or context.now) - start.time)
    is_early_animal = context.subject.is_animal and start.time - source.started <= MAX_FRAGMENT_GAP_S
    at_least = (
        "at least "
        if is_initial_detection(context.app_context, start) or is_early_animal or (stopped and not end)
        else ""
    )
    subject_text = context.generator.describe_object(start)
    if end or stopped:
        ended = context.generator.describe_time(end.time if end else stopped or 0, start.source).removeprefix("at ")
        verb = select_verb_form(subject_text, "was", "were")
        text = f"{subject_text} {verb} {state} for {at_least}{length}, until {ended}"
    else:
        text = f"{subject_text} {select_verb_form(subject_text, 'has', 'have')} been {state} for {at_least}{length}"
    found = get_object_after(context.app_context, start)
    # The end of a hold is often missed, and an uncertain track or label may be a misclassification.
    is_doubtful = state == "held" or (found is not None and assess_label(found) is not Reliability.CERTAIN)
    return context.build_event_result(
        join_sentences(f"I think {text}" if is_doubtful else text), [start, end] if end else [start]
    )


def _find_departure(context: QueryContext, arrival: Event) -> Event | None:
    """Return the event, if any, that ends the stay that `arrival` begins. Track breaks are skipped."""
    later = context.with_question(replace(context.question, location=None, time_range=None, step_from=arrival.id))
    departures = later.list_events([EventType.DISAPPEARED], oldest=True)
    return next((event for event in departures if context.subject.is_animal or event.object == arrival.object), None)


def _report_vacancy(context: QueryContext) -> HandlerResult:
    """Report the time since the last person left."""
    departures = context.list_events([EventType.DISAPPEARED])
    if context.list_present_objects() or not departures:
        return report_count(context)
    last = departures[0]
    text = f"I last saw someone {describe_duration(context.until - last.time)} ago"
    return context.build_event_result(join_sentences(text, context.describe_unwatched_time()), [last])


def _find_nth_visitor_event(context: QueryContext) -> list[Event]:
    """Return the event of the visitor at `question.ordinal`, in order of arrival."""
    question = context.question
    arrivals = deduplicate_by_object(
        context.list_events(ARRIVALS if question.location else EVENT_TYPES_BY_ACTION[Tag.ARRIVE], oldest=True)
    )
    arrivals = arrivals[(question.ordinal or 1) - 1 :][:1]
    if not arrivals or question.action in (None, Tag.ARRIVE):
        return arrivals
    event_filter = EventFilter(
        object_id=arrivals[0].object, kinds=EVENT_TYPES_BY_ACTION[question.action], until=context.now
    )
    return list_events(context.app_context, event_filter, limit=1)


def _report_move_instead(context: QueryContext) -> HandlerResult | None:
    """For "when was it taken?" about an object that only moved, report the move."""
    if context.question.action is not Tag.GO or not context.question.subject or context.subject.is_mover:
        return None
    moves = (
        []
        if context.question.step_from
        else context.list_events([EventType.MOVED], oldest=bool(context.question.ordinal))
    )
    return (
        context.build_event_result(
            join_sentences(report_no_events(context).answer.text, describe_change(context, moves[0])), moves[:1]
        )
        if moves
        else None
    )


def _report_last_seen(context: QueryContext) -> HandlerResult:
    found = [
        obj
        for obj in locate_objects(context.app_context, context.subject, context.until)
        if context.is_at_location(obj)
    ]
    found = [obj for obj in found if context.matches_subject(obj) and obj.last_seen >= (context.since or 0)]
    if not found:
        if visits := context.list_events(ARRIVALS):
            return context.build_event_result(join_sentences(describe_change(context, visits[0])), visits[:1])
        return context.build_denial(f"I haven't seen {context.subject_text}{context.location_text}{context.period}")
    last = max(found, key=lambda obj: obj.last_seen)
    subject_text, hedge = context.generator.describe_object(last), "probably " if last.probable else ""
    location = context.location_describer.describe(last, last.last_seen, brief=True)
    if last.last_seen == context.now:
        return context.build_object_result(
            join_sentences(f"I can {hedge}see {subject_text} right now, {location}"), [last], as_of=context.now
        )
    arrival = (
        find_last_event(context.app_context, last.id, context.until, EVENT_TYPES_BY_ACTION[Tag.ARRIVE])
        if context.subject.is_mover
        else None
    )
    if context.subject.is_animal:
        arrival = next(iter(context.list_events(EVENT_TYPES_BY_ACTION[Tag.ARRIVE])), arrival)
    if arrival and not context.question.keyword_tags & {Tag.LAST, Tag.SEE}:
        stay = Evidence(last.source, arrival.time, last.last_seen)
        text = f"{describe_change(context, arrival)}, and stayed for {describe_duration(stay.end - stay.start)}"
        return HandlerResult(Answer(join_sentences(text), objects=(last,), evidence=(stay,)), arrival)
    text = join_sentences(
        f"I {hedge}last saw {subject_text} {context.generator.describe_time(last.last_seen, last.source)}, {location}"
    )
    return HandlerResult(
        context.build_object_result(text, [last], as_of=context.until).answer,
        find_last_event(context.app_context, last.id, context.until),
    )
