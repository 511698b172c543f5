"""Dispatches a parsed question to the handler of its intent."""

from collections.abc import Callable
from dataclasses import replace

from argus_live.core.messages import Answer
from argus_live.core.time import TimeRange
from argus_live.dialog.questions.aggregates import report_aggregate, report_brief
from argus_live.dialog.questions.changes import report_changes
from argus_live.dialog.questions.context import MAX_DESCRIBED, HandlerResult, QueryContext, build_text_result
from argus_live.dialog.questions.location import report_location, resolve_phrase
from argus_live.dialog.questions.ocr import read_text
from argus_live.dialog.questions.presence import report_count, report_visible_objects
from argus_live.dialog.questions.summary import report_summary
from argus_live.dialog.questions.timing import report_duration, report_frequency, report_time
from argus_live.dialog.questions.verdicts import report_verdict
from argus_live.nlg.phrases import join_sentences, merge_replies
from argus_live.nlu.intents import Anchor, Intent
from argus_live.queries.history import (
    INSTANT_S,
    find_next_event,
    is_initial_detection,
)
from memory.labels import MOVERS
from memory.models import EventType

ANCHOR_TOLERANCE_S = 15.0
"""The half-width of the time range of "when the bag went"."""

MAX_EVENT_DELAY_S = 3.0
"""The maximum delay between a person's departure and the events that they caused."""

_EVENT_INTENTS = (Intent.WHEN, Intent.HOW_LONG, Intent.HOW_OFTEN, Intent.CHANGED, Intent.SUMMARY)

_HANDLERS: dict[Intent, Callable[[QueryContext], HandlerResult | None]] = {
    Intent.WHERE: report_location,
    Intent.SEE: report_visible_objects,
    Intent.EXISTS: report_count,
    Intent.COUNT: report_count,
    Intent.CHANGED: report_changes,
    Intent.WHEN: report_time,
    Intent.HOW_OFTEN: report_frequency,
    Intent.HOW_LONG: report_duration,
    Intent.SUMMARY: report_summary,
    Intent.READ: read_text,
    Intent.VERIFY: report_verdict,
    Intent.AGGREGATE: report_aggregate,
    Intent.BRIEF: report_brief,
}


def handle_question(context: QueryContext) -> HandlerResult | None:
    """Return None if the log cannot answer the question."""
    question = context.question
    if question.time_range and question.time_range.start > context.now:
        return build_text_result("that time hasn't come yet")
    if question.anchor:
        return _handle_anchored(context, question.anchor)
    if question.others:
        subjects = (context.subject, *question.others)[:MAX_DESCRIBED]
        generator = (replace(question, subject=subject, others=(), is_yes_no=False) for subject in subjects)
        return merge_results(
            [
                result
                for single_question in generator
                if (result := handle_question(context.with_question(single_question)))
            ]
        )
    context = _bind_searched_subject(context)
    if (result := _HANDLERS[question.intent](context)) is None:
        return None
    if question.intent is Intent.VERIFY:
        return result
    has_result = (
        result.answer.objects
        or result.answer.count
        or (question.location and context.sources and question.intent is not Intent.SEE)
    )
    answer = replace(result.answer, text=join_sentences(*(context.caveats if has_result else []), result.answer.text))
    is_location_unknown = question.location and not context.is_location_known
    if (is_location_unknown or context.requires_identity) and question.intent is not Intent.WHERE:
        return HandlerResult(replace(answer, count=None), result.event, needs_vision=True)
    return replace(result, answer=answer)


def _bind_searched_subject(context: QueryContext) -> QueryContext:
    """If no logged label matches the subject of a question about events, bind it to a certain search result."""
    question, subject = context.question, context.question.subject
    if subject is None or subject.is_mover or not question.is_definite or question.intent not in _EVENT_INTENTS:
        return context
    found = () if context.has_logged_match() else resolve_phrase(context, context.phrase).objects
    if not found or found[0].probable:
        return context
    bound = context.with_question(replace(question, object_id=found[0].id))
    bound.generator.aliases[found[0].id] = context.subject_text
    return bound


def handle_at_recording_end(context: QueryContext) -> HandlerResult | None:
    """Reply when only finished recordings are in scope: a question about now is answered about their end."""
    question = context.question
    is_about_now = not (question.is_past or question.time_range or question.anchor or question.ordinal)
    if not is_about_now or question.intent not in (Intent.VERIFY, Intent.EXISTS, Intent.COUNT, Intent.SEE):
        return handle_question(context)
    end = TimeRange(context.now, context.now, context.now, "at the end of the video")
    # A later `now` puts the wording in the past tense.
    end_context = QueryContext(
        context.services, context.vocabulary, replace(question, time_range=end), context.now + INSTANT_S
    )
    if question.intent is not Intent.VERIFY:
        return handle_question(context if question.action else end_context)
    result = report_verdict(end_context, states_verdict=False)
    prefix = "" if question.source else "I only have a recording, so I can't tell about now"
    return result and replace(result, answer=replace(result.answer, text=join_sentences(prefix, result.answer.text)))


def merge_results(replies: list[HandlerResult]) -> HandlerResult | None:
    """Merge `replies`, without duplicate sentences. Only the last keeps its candidates."""
    if len(replies) < 2:
        return next(iter(replies), None)
    answers = [result.answer for result in replies]
    texts = [result.statement or result.answer.text for result in replies[:-1]] + [answers[-1].text]
    counts = [answer.count for answer in answers if answer.count is not None]
    answer = Answer(
        merge_replies(texts),
        objects=tuple({found.id: found for answer in answers for found in answer.objects}.values()),
        candidates=answers[-1].candidates,
        count=sum(counts)
        if len(counts) == len(answers) and len({answer.objects for answer in answers}) > 1
        else next(iter(counts), None),
        evidence=tuple(dict.fromkeys(evidence_range for answer in answers for evidence_range in answer.evidence[:2])),
    )
    return HandlerResult(answer, replies[-1].event, any(result.needs_vision for result in replies))


def _handle_anchored(context: QueryContext, anchor: Anchor) -> HandlerResult | None:
    """Resolve `anchor` to an event, and answer the question for the time range before, at or after it."""
    question, found = context.question, report_time(context.with_question(anchor.event))
    if found.event is None:
        return found
    if found.event.label not in MOVERS and is_initial_detection(context.app_context, found.event):
        return None  # A first detection dates nothing that happened.
    time, state = found.event.time, question.intent in (Intent.WHERE, Intent.SEE, Intent.COUNT, Intent.EXISTS)
    is_instant = state and anchor.side != "since" and (question.action is None or question.intent is Intent.WHERE)
    time_ranges = {
        "before": TimeRange(0, time - INSTANT_S, time - INSTANT_S if is_instant else None, "before that"),
        "when": TimeRange(time - ANCHOR_TOLERANCE_S, time + ANCHOR_TOLERANCE_S, time, "at that time"),
        "after": TimeRange(time + INSTANT_S, context.now, time + INSTANT_S if is_instant else None, "after that"),
        "since": TimeRange(time + INSTANT_S, context.now, None, "since then"),
    }
    if anchor.side == "during":
        departure = find_next_event(context.app_context, found.event, [EventType.DISAPPEARED])
        time_ranges["during"] = TimeRange(
            time, departure.time + MAX_EVENT_DELAY_S if departure else context.now, None, "during that visit"
        )
    time_range = time_ranges[anchor.side]
    # Cameras share one clock. The timestamps of two files are not comparable.
    event_source = context.location_describer.sources[found.event.source]
    start_time = min(source.started for source in context.sources) if event_source.live else event_source.started
    time_range, source = (
        replace(time_range, start=max(time_range.start, start_time)),
        question.source if event_source.live else event_source.camera or event_source.name,
    )
    result = handle_question(
        context.with_question(replace(question, anchor=None, time_range=time_range, source=source))
    )
    first = context.with_question(anchor.event).generator.describe_event(found.event, location=False)
    return result and replace(result, answer=replace(result.answer, text=join_sentences(first, result.answer.text)))
