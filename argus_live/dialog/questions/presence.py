"""Handles listing, existence and count questions."""

from argus_live.dialog.questions.context import (
    EVENT_TYPES_BY_ACTION,
    MAY_MISS,
    HandlerResult,
    QueryContext,
    build_text_result,
    filter_watched,
)
from argus_live.nlg.phrases import (
    describe_mover_count,
    describe_objects,
    describe_visitor_count,
    format_count,
    format_definite,
    join_sentences,
    select_verb_form,
)
from argus_live.nlu.intents import Intent
from argus_live.nlu.keywords import Tag
from argus_live.queries.activity import count_logged_objects
from argus_live.queries.entity_resolver import PERSON
from argus_live.queries.history import (
    INSTANT_S,
    is_initial_detection,
)
from argus_live.queries.objects import (
    list_contained_objects,
    list_gone_objects,
    list_present_objects,
    locate_objects,
)
from argus_live.queries.reliability import MIN_PLAUSIBLE_DETECTOR_SCORE, Reliability, assess_label
from argus_live.queries.sources import (
    get_unwatched_start,
    is_erased,
)
from argus_live.queries.visits import bound_peak_count, find_peak, is_crowded, list_stays, list_track_artifacts
from memory.labels import FURNITURE
from memory.models import EventType, Object, State
from memory.repositories.events import OPENING_S

SCREENS = frozenset({"tv", "laptop", "cell phone"})
""""On" one of these refers to its display, which the log does not hold."""

COUNT_HEDGE = "by my count, which may be off"

MAX_GONE_OBJECTS = 60
"""The maximum number of departed objects that a listing considers."""

_VERBS: dict[Tag | None, str] = {
    Tag.ARRIVE: "came", Tag.RETURN: "came back", Tag.PUT: "{was} put down", Tag.ABANDON: "{was} put down",
    Tag.GO: "disappeared", Tag.MOVE: "moved", Tag.TOUCH: "{was} handled", Tag.HOLD: "{was} picked up",
    Tag.COVER: "{was} covered",
}  # fmt: skip

_MOVER_INFINITIVES: dict[Tag | None, str] = {
    Tag.ARRIVE: "come",
    Tag.RETURN: "come back",
    Tag.GO: "leave",
    Tag.MOVE: "move",
}


def report_visible_objects(context: QueryContext) -> HandlerResult | None:
    question, location = context.question, context.question.location
    if location and location.landmark and location.relation == "in":
        return _report_contents(context)
    if location and location.landmark and location.relation == "on" and location.landmark.labels & SCREENS:
        return None
    if location and context.sources and not context.is_location_known:
        return build_text_result(f"I can't tell, as I don't know where the {location.name} is")
    as_of = _resolve_instant(context)
    found = context.list_present_objects(context.vocabulary.all_objects, as_of)
    if as_of == context.now and (question.time_range or (question.is_past and Tag.NOW not in question.keyword_tags)):
        since = context.scope.start
        gone = list_gone_objects(context.app_context, None, as_of, MAX_GONE_OBJECTS)
        found += [obj for obj in gone if obj.since >= since and context.is_at_location(obj)]
        prefix = "I've seen"
    elif found and not filter_watched(found):
        prefix = "when I last looked, I saw"
    else:
        found = [obj for obj in filter_watched(found) if obj.state is not State.HIDDEN] or filter_watched(found)
        prefix = "I saw" if as_of < context.now else "I can see"
    if found:
        found.sort(key=lambda obj: obj.label in FURNITURE)
        text = join_sentences(f"{prefix} {describe_objects(found)}{context.location_text}{context.period}")
        return context.build_object_result(text, found, len(found) if question.is_yes_no else None, as_of)
    if coverage_gap := describe_coverage_gap(context, as_of):
        return build_text_result(coverage_gap)
    could = "can't" if as_of == context.now else "couldn't"
    text = f"I {could} make out anything{context.location_text}{context.period}, but {MAY_MISS}"
    return build_text_result(text, count=0 if question.is_yes_no else None)


def report_count(context: QueryContext) -> HandlerResult:
    """Handle `COUNT`, and `EXISTS`, which is a count of at least one."""
    question = context.question
    if not context.has_logged_match():
        return _report_absence(context)
    if question.action is Tag.GO and question.is_present and not context.subject.is_mover:
        return _report_missing_count(context)
    if _is_range_count(context):
        return _report_range_count(context)
    as_of = _resolve_instant(context)
    found = context.list_present_objects(as_of=as_of)
    if found and not filter_watched(found):
        be = "was" if len(found) == 1 else "were"
        text = join_sentences(
            f"when I last looked, there {be} {_format_subject_count(context, len(found))}{context.location_text}"
        )
        return context.build_object_result(
            context.describe_location(found[0], as_of) if question.is_definite else text, found, len(found), as_of
        )
    if not (found := filter_watched(found)):
        return _report_absence(context)
    is_single = (
        len(found) == 1 and question.intent is Intent.EXISTS and not context.subject.is_mover and not question.number
    )
    text = context.describe_location(found[0], as_of) if is_single else _describe_instant_count(context, found, as_of)
    return context.build_object_result(text, found, len(found), as_of)


def _resolve_instant(context: QueryContext) -> float:
    """Return the queried instant: the subject's first detection for "at first", its last change for "before"."""
    question = context.question
    if question.time_range:
        return context.as_of
    if question.ordinal == 1 and (first := context.list_events([EventType.APPEARED], oldest=True)):
        return max(event.time for event in first if event.time - first[0].time <= OPENING_S)
    if Tag.BEFORE in question.keyword_tags and (
        last := context.drop_initial_detections(context.list_events(EVENT_TYPES_BY_ACTION[None]))
    ):
        return last[0].time - INSTANT_S
    return context.now


def _is_range_count(context: QueryContext) -> bool:
    """Whether to count distinct objects over a time range, instead of those present at one instant."""
    question, time_range = context.question, context.question.time_range
    if question.action or (time_range and time_range.instant is None):
        return True
    if time_range or Tag.NOW in question.keyword_tags or question.ordinal == 1:
        return False
    if context.subject.is_mover:
        tenseless = not question.is_present and Tag.SEE not in question.keyword_tags and question.intent is Intent.COUNT
        guests = tenseless and context.subject.noun in ("visitor", "guest", "customer", "passerby")
        return (
            question.is_past
            or guests
            or (bool(question.keyword_tags & {Tag.EVER, Tag.BEFORE}) and not question.is_present)
        )
    return (
        question.is_past
        and Tag.BEFORE not in question.keyword_tags
        and (question.intent is Intent.COUNT or not context.list_present_objects())
    )


def _report_range_count(context: QueryContext) -> HandlerResult:
    """Count over the time range: visits for movers, distinct objects otherwise."""
    question, is_mover = context.question, context.subject.is_mover
    since, period = context.scope.start, context.scope.period
    kinds = EVENT_TYPES_BY_ACTION[question.action] if question.action else ()
    if is_mover and question.location and question.action is Tag.ARRIVE:
        kinds = (*kinds, EventType.MOVED)
    events = context.list_events(kinds or EVENT_TYPES_BY_ACTION[Tag.ARRIVE])
    events = [event for event in (context.drop_initial_detections(events) if kinds else events) if event.time >= since]
    present_at_start = [] if kinds else context.list_present_objects(as_of=since)
    total = len({event.object for event in events} | {obj.id for obj in present_at_start})
    if is_mover and not context.landmarks:
        location = question.location
        zones = () if location is None else [location.zone] if location.zone else location.cells
        total = count_logged_objects(context.app_context, context.subject, context.scope, kinds, zones)
        if location is None:
            artifact_ids = {
                stay.object for stay in list_track_artifacts(context.app_context, context.subject, context.scope)
            }
            counted_ids = {event.object for event in events} | {obj.id for obj in present_at_start}
            total -= len(artifact_ids - counted_ids) if question.action is not Tag.MOVE else 0
    verb = (
        "left"
        if question.action is Tag.GO and is_mover
        else _VERBS.get(question.action, "{was}" if context.location_text else "{was} here")
    )
    subject_text = _format_subject_count(context, total)
    predicate = verb.format(was="was" if total == 1 else "were")
    if not total:
        target = context.subject_text if is_mover else f"{context.subject_text} that"
        predicate = (
            f" {_MOVER_INFINITIVES.get(question.action, '')}".rstrip() if is_mover else f" {verb.format(was='was')}"
        )
        return context.build_denial(f"I haven't seen {target}{predicate}{context.location_text}{period}", 0)
    if (
        events
        and question.action is Tag.ARRIVE
        and all(is_initial_detection(context.app_context, event) for event in events)
    ):
        text = f"{subject_text} {'was' if total == 1 else 'were'} already there when I began watching"
        return context.build_event_result(join_sentences(text), events, total)
    stays = list_stays(context.app_context, context.subject, context.scope) if is_mover else []
    is_doubtful = any(stay.confidence < MIN_PLAUSIBLE_DETECTOR_SCORE for stay in stays) or (
        bool(stays) and bound_peak_count(stays) < find_peak(stays).count
    )
    counted_text = describe_visitor_count(total, context.counted_noun) if is_mover else subject_text
    text = f"{counted_text} {predicate}{context.location_text}{period}"
    if not is_mover or (is_doubtful and total == 1) or context.has_sparse_positions:
        text = f"{COUNT_HEDGE}, {text}"
    if total > 1 and context.subject.is_animal:
        peak = find_peak(stays).count if stays else 1
        text = f"I saw at most {_format_subject_count(context, peak)} at a time{period}"
        return context.build_event_result(join_sentences(text, "I can't tell one animal from another"), events, peak)
    if is_mover and total > 1 and is_crowded(stays):
        return context.build_event_result(
            join_sentences(text, "in a crowd I can count the same one twice"), events, total
        )
    is_dated = events and (kinds or is_mover) and not is_doubtful
    last = context.generator.describe_time(events[0].time, events[0].source) if is_dated else ""
    text = join_sentences(text + (f", {'most recently ' if total > 1 else ''}{last}" if last else ""))
    return (
        context.build_event_result(text, events, total)
        if events
        else context.build_object_result(text, present_at_start, total, since)
    )


def _report_missing_count(context: QueryContext) -> HandlerResult:
    gone = list_gone_objects(context.app_context, context.subject, context.as_of, MAX_GONE_OBJECTS)
    gone = [obj for obj in gone if context.matches_subject(obj) and context.is_at_location(obj)]
    if not gone:
        return context.build_denial(f"I don't know of {context.subject_text} missing", count=0)
    text = f"{_format_subject_count(context, len(gone))} {'is' if len(gone) == 1 else 'are'} missing"
    hedge = "" if context.question.subject else f"{COUNT_HEDGE}, "
    return context.build_object_result(join_sentences(hedge + text), gone, len(gone))


def _format_subject_count(context: QueryContext, number: int) -> str:
    return format_count(number, "person" if context.subject.labels == PERSON.labels else context.subject.noun)


def _describe_instant_count(context: QueryContext, found: list[Object], as_of: float) -> str:
    location = context.location_text
    if context.subject.is_mover:
        movers = describe_mover_count(found, context.counted_noun)
        return join_sentences(f"I {'can see' if as_of == context.now else 'saw'} {movers}{location}{context.period}")
    be = ("is", "are") if as_of == context.now else ("was", "were")
    hedge = "what may be " if any(assess_label(obj) < Reliability.CERTAIN for obj in found) else ""
    counted = f"{hedge}{_format_subject_count(context, len(found))}{location}{context.period}"
    hidden = sum(obj.state is State.HIDDEN for obj in found)
    text = f"I {'can see' if as_of == context.now else 'saw'} {counted}"
    # Furniture is often partly covered, and the low scores of some objects suggest that others were missed.
    is_doubtful = any(
        obj.label in FURNITURE or obj.detector_label or assess_label(obj) < Reliability.CERTAIN for obj in found
    )
    if is_doubtful or context.question.subject is None:
        text = f"I {'can' if as_of == context.now else 'could'} make out {counted}, but there may be more"
    return join_sentences(
        text,
        f"{_format_subject_count(context, hidden)} {be[hidden > 1]} not in clear view"
        if hidden and not is_doubtful
        else "",
    )


def _report_absence(context: QueryContext) -> HandlerResult:
    """Report that no match is present, or that the instant was not watched."""
    as_of, seen = context.as_of, context.has_logged_match()
    if coverage_gap := describe_coverage_gap(context, as_of):
        return (
            build_text_result(coverage_gap)
            if seen
            else build_text_result(f"I haven't seen {context.subject_text}", coverage_gap, count=0)
        )
    if not seen:
        return context.report_never_seen(count=0)
    elsewhere = [
        obj for obj in locate_objects(context.app_context, context.subject, as_of) if context.matches_subject(obj)
    ]
    if elsewhere and (context.question.is_definite or context.subject.is_enrolled) and not context.subject.is_mover:
        inside = any(
            elsewhere[0] in list_contained_objects(context.app_context, holder, as_of) for holder in context.landmarks
        )
        text = context.describe_location(elsewhere[0], as_of)
        return context.build_object_result(text, elsewhere[:1], int(inside))
    if context.has_sparse_positions and (
        elsewhere := filter_watched(list_present_objects(context.app_context, as_of, context.subject))
    ):
        return context.build_object_result(
            join_sentences("I can't be sure", context.describe_location(elsewhere[0], as_of)), elsewhere[:1]
        )
    verb = "don't" if as_of == context.now else "didn't"
    subject_text = (
        context.subject_text
        if context.question.intent is Intent.EXISTS or context.subject.is_mover
        else _format_subject_count(context, 0).replace("no", "any", 1)
    )
    caveat = "" if context.subject.is_mover else f", but {MAY_MISS}"
    return build_text_result(f"I {verb} see {subject_text}{context.location_text}{context.period}{caveat}", count=0)


def describe_coverage_gap(context: QueryContext, as_of: float) -> str:
    """Return the reason why no source covers `as_of`, or "" if one does."""
    started_sources = [source for source in context.sources if source.started <= as_of]
    if not started_sources:
        return (
            "I wasn't watching then" if context.sources else "I haven't watched anything yet. Add a camera or a video"
        )
    retained_sources = [source for source in started_sources if not is_erased(context.app_context, source, as_of)]
    stops = [(get_unwatched_start(context.app_context, source, as_of), source) for source in retained_sources]
    if any(stop is None or (not source.live and as_of <= source.watched_until) for stop, source in stops):
        return ""
    if retained_sources != started_sources:
        return "I can't tell, as I was told to forget that time"
    stop, source = max(stops, key=lambda pair: pair[0] or 0)
    if not source.live:
        return "I can't tell, as that is after the end of the video"
    return f"I can't tell, as I stopped watching {context.generator.describe_time(stop or as_of, source.name)}"


def _report_contents(context: QueryContext) -> HandlerResult | None:
    """Report the objects that disappeared into the landmark. None if there are none."""
    for holder in context.landmarks:
        if inside := list_contained_objects(context.app_context, holder, context.as_of):
            holds = select_verb_form(format_definite(holder), "holds", "hold")
            return context.build_object_result(
                join_sentences(f"{format_definite(holder)} probably {holds} {describe_objects(inside)}"), inside
            )
    return None
