"""Handles questions about changes: moves, arrivals, departures, held objects and abandoned objects."""

from dataclasses import replace

from argus_live.core.messages import Answer
from argus_live.dialog.questions.context import (
    EVENT_TYPES_BY_ACTION,
    MAX_DESCRIBED,
    MAY_MISS,
    HandlerResult,
    QueryContext,
    build_text_result,
    deduplicate_by_object,
    filter_watched,
)
from argus_live.dialog.questions.presence import report_count
from argus_live.nlg.events import is_seen_in_hand
from argus_live.nlg.phrases import describe_objects, format_count, join_sentences, select_verb_form
from argus_live.nlu.intents import Intent
from argus_live.nlu.keywords import Tag
from argus_live.queries.entity_resolver import PERSON, Entity
from argus_live.queries.history import (
    find_last_event,
)
from argus_live.queries.object_listing import get_object
from argus_live.queries.objects import (
    list_present_objects,
    list_recent_objects,
)
from memory.labels import FURNITURE, MOVERS
from memory.models import Event, EventType, State
from memory.repositories.events import ARRIVALS

SAME_EPISODE_S = 30.0
"""The maximum gap between the events of one episode."""

_NEGATIVE_VERB_PHRASES = {
    Tag.ARRIVE: "arrive", Tag.RETURN: "come back", Tag.PUT: "being put down", Tag.ABANDON: "left behind",
    Tag.GO: "disappear", Tag.MOVE: "move", Tag.TOUCH: "being handled", Tag.HOLD: "being held", Tag.COVER: "covered",
    None: "change",
}  # fmt: skip
"""For each action, the ending of "I haven't seen it"."""

_IMPLYING_EVENT_TYPES: dict[Tag | None, tuple[EventType, ...]] = {
    Tag.HOLD: (EventType.MOVED, EventType.DISAPPEARED),
    Tag.RETURN: (EventType.MOVED,),
}
"""The event types that imply an action that was not logged itself: a moved object was picked up."""


def report_changes(context: QueryContext) -> HandlerResult:
    """List the matching changes, or state that there were none."""
    question = context.question
    asks_if_any = question.is_yes_no and not question.is_definite
    if question.subject and not context.has_logged_match():
        return context.report_never_seen(count=0 if question.is_yes_no else None)
    is_single = bool(question.step_from or question.ordinal or question.keyword_tags & {Tag.LAST, Tag.JUST})
    if context.subject.is_mover and not is_single:
        return report_count(context)
    is_single = is_single or bool(question.time_range and question.time_range.instant)
    if question.action in (Tag.HOLD, Tag.COVER) and (result := _report_held_or_hidden(context)):
        return result
    latest = deduplicate_by_object(_filter_current(context, list_matching_events(context)))
    if not latest:
        return report_no_events(context, 0 if asks_if_any else None)
    described = latest[: 1 if is_single else MAX_DESCRIBED]
    unlisted_count = len(latest) - len(described)
    text = join_sentences(
        *context.generator.describe_events(described, verb=_get_arrival_verb(context)),
        f"the timeline has {format_count(unlisted_count, 'more change')}" if unlisted_count and not is_single else "",
    )
    return context.build_event_result(text, described if is_single else latest, len(latest) if asks_if_any else None)


def describe_change(context: QueryContext, event: Event) -> str:
    return context.generator.describe_event(event, verb=_get_arrival_verb(context))


def list_matching_events(context: QueryContext) -> list[Event]:
    """Return the events that match the question's action, the most relevant first."""
    question, action = context.question, context.question.action
    is_arrival = question.subject and action in (None, Tag.ARRIVE, Tag.PUT)
    kinds = EVENT_TYPES_BY_ACTION[action or (Tag.ARRIVE if question.subject else None)]
    if action is Tag.ARRIVE and (
        question.location
        or (question.is_definite and Tag.SCENE in question.keyword_tags and not context.subject.is_mover)
    ):
        kinds = ARRIVALS
    subject = context.vocabulary.all_objects if not question.subject and action is None else None
    found = context.list_events(kinds, subject=subject, oldest=bool(question.ordinal))
    if (
        not found
        and (time_range := question.time_range)
        and time_range.instant
        and time_range.end - time_range.start < 2 * SAME_EPISODE_S
    ):
        # People misjudge a few seconds. The reply gives the true time.
        wider = replace(time_range, start=time_range.instant - SAME_EPISODE_S, end=time_range.instant + SAME_EPISODE_S)
        found = context.with_question(replace(question, time_range=wider)).list_events(kinds, subject=subject)
    is_counted = question.intent is Intent.HOW_OFTEN and action is Tag.RETURN
    if (
        not (found or is_counted)
        and action in _IMPLYING_EVENT_TYPES
        and (question.subject or (action is Tag.HOLD and question.time_range is None))
    ):
        found = context.list_events(_IMPLYING_EVENT_TYPES[action], oldest=bool(question.ordinal))
    # That it was there from the start answers "when did it come?", but not "did it come?".
    includes_initial = is_arrival and not question.is_yes_no
    events = _rank_events(
        context,
        found
        if includes_initial and question.ordinal
        else context.drop_initial_detections(found) or (found if includes_initial else []),
    )
    if question.time_range and (instant := question.time_range.instant) is not None:
        events.sort(key=lambda event: abs(event.time - instant))
    return events[(question.ordinal or 1) - 1 :]


def report_no_events(context: QueryContext, count: int | None = None) -> HandlerResult:
    question, subject_text = context.question, context.subject_text
    if question.action is Tag.GO and question.is_present and not question.time_range:
        presence_text = f"{subject_text} {select_verb_form(subject_text, 'is', 'are')} still there"
        return context.build_denial(
            presence_text if question.is_definite else f"I don't know of {subject_text} missing", count
        )
    period = (
        " after that"
        if Tag.AFTER in question.keyword_tags
        else " before that"
        if question.step_from
        else context.period
    )
    nth = " that many times" if (question.ordinal or 1) > 1 else ""
    verb = (
        "leave" if question.action is Tag.GO and context.subject.is_mover else _NEGATIVE_VERB_PHRASES[question.action]
    )
    return context.build_denial(f"I haven't seen {subject_text} {verb}{nth}{context.location_text}{period}", count)


def _get_arrival_verb(context: QueryContext) -> str:
    """Return the verb template for an arrival that matches the question's action, or ""."""
    return {Tag.PUT: "{was} put down", Tag.ABANDON: "{was} left"}.get(context.question.action or Tag.FILLER, "")


def _rank_events(context: QueryContext, events: list[Event]) -> list[Event]:
    """Filter and order `events`. For "move", `MOVED` events outrank other changes."""
    question = context.question
    if question.action is None and events and not (question.subject or question.ordinal or question.step_from):
        # A person usually leaves just after moving an object, and the object's event is more relevant.
        return sorted(events, key=lambda event: event.label in MOVERS or events[0].time - event.time > SAME_EPISODE_S)
    if question.action not in (Tag.MOVE, Tag.TOUCH):
        return events
    if question.subject:
        events = [event for event in events if event.kind is not EventType.APPEARED]
    if question.action is Tag.TOUCH or (
        question.intent is Intent.CHANGED and question.keyword_tags & {Tag.JUST, Tag.LAST}
    ):
        return events
    if question.intent is not Intent.CHANGED:
        return [event for event in events if event.kind is EventType.MOVED] or events
    events = [event for event in events if event.kind is not EventType.APPEARED] or events
    return events[:1] + sorted(events[1:], key=lambda event: event.kind is not EventType.MOVED)


def _filter_current(context: QueryContext, events: list[Event]) -> list[Event]:
    """Keep the events of objects that are still present (for "left behind") or still gone (for "missing")."""
    question = context.question
    is_missing = (
        question.action is Tag.GO
        and not question.is_past
        and not question.time_range
        and not question.keyword_tags & {Tag.JUST, Tag.LAST}
    )
    if not is_missing and question.action is not Tag.ABANDON:
        return events
    objects = (
        get_object(context.app_context, event.object, context.now)
        for event in deduplicate_by_object(events)
        if event.object
    )
    matching = {found.id for found in objects if found and (found.state is State.GONE) == is_missing}
    current_events = [event for event in events if event.object in matching]
    placements = [
        event for event in current_events if event.kind is not EventType.MOVED and event.label not in FURNITURE
    ]
    if is_missing or not placements:
        return current_events
    # In order of arrival, each object represented by its last event.
    newest = {event.object: event for event in deduplicate_by_object(current_events)}
    return [newest[event.object] for event in placements]


def _report_held_or_hidden(context: QueryContext) -> HandlerResult | None:
    """Report the objects that are held or hidden at the queried instant. None if the question is about a range."""
    question, time_range = context.question, context.question.time_range
    if question.step_from or (time_range.instant is None if time_range else question.is_past):
        return None
    state = State.HELD if question.action is Tag.HOLD else State.HIDDEN
    if found := [obj for obj in context.list_present_objects() if obj.state is state]:
        pickups = list(filter(None, (find_last_event(context.app_context, obj.id, context.as_of) for obj in found)))
        if state is State.HELD and not all(is_seen_in_hand(pickup, context.as_of) for pickup in pickups):
            text = join_sentences(describe_change(context, pickups[0]) + ", and I haven't seen it put down")
            return context.build_object_result(text, found)
        subject_text, is_past = describe_objects(found), context.as_of < context.now
        be = ("was", "were") if is_past else ("is", "are")
        text = f"{subject_text} {be[1] if len(found) > 1 else select_verb_form(subject_text, *be)} not in clear view"
        if state is State.HELD:
            text = (
                f"{'you ' + be[1] if Tag.ACTOR in question.keyword_tags else 'someone ' + be[0]} holding {subject_text}"
            )
        return context.build_object_result(
            join_sentences(text + context.period), found, len(found) if question.is_yes_no else None
        )
    if time_range:
        return None
    has_person = (
        state is State.HELD
        and not question.subject
        and filter_watched(list_present_objects(context.app_context, context.now, PERSON))
    )
    if (
        has_person
        and context.vocabulary.static_objects.names
        and (name := context.services.enrollment_service.identify_handheld(context.now))
    ):
        known = tuple(list_recent_objects(context.app_context, Entity(name, names=frozenset({name})), context.now, 1))
        return HandlerResult(Answer(join_sentences(f"that looks like your {name}"), objects=known))
    text = f"I can't see {context.subject_text} {_NEGATIVE_VERB_PHRASES[question.action]} right now, but {MAY_MISS}"
    return build_text_result(text, count=0 if question.is_yes_no else None)
