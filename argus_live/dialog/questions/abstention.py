"""The reply to a question that the log cannot settle: no verdict, but the related facts and their picture."""

from dataclasses import replace

from argus_live.core.messages import Answer
from argus_live.dialog.questions.context import HandlerResult, QueryContext
from argus_live.dialog.questions.verdicts import NO_IDENTITY
from argus_live.nlg.phrases import describe_some_movers, join_sentences
from argus_live.queries.entity_resolver import PERSON
from argus_live.queries.history import (
    list_handling_events,
)
from argus_live.queries.models import NounPhrase
from argus_live.queries.objects import (
    locate_objects,
    select_by_side,
)
from argus_live.queries.reliability import MIN_PLAUSIBLE_DETECTOR_SCORE, Reliability, assess_label
from argus_live.queries.visits import list_stays
from memory.labels import FURNITURE
from memory.models import Evidence, State

CANNOT_TELL = "I can't tell that from my log."

HANDLING_EVENT_COUNT = 2
"""Enough for "it was taken" and "it was put back"."""


def abstain(context: QueryContext, phrases: list[NounPhrase]) -> HandlerResult | None:
    """Describe the first logged object in `phrases`, else the people or animals, else the furniture."""
    identity_note = NO_IDENTITY if any(noun_phrase.requires_identity for noun_phrase in phrases) else ""
    for phrase in sorted(
        phrases, key=lambda noun_phrase: (bool(noun_phrase.entity.labels & FURNITURE), noun_phrase.is_person)
    ):
        entity = PERSON if phrase.is_person else phrase.entity
        scoped = context.with_question(replace(context.question, subject=entity, determiner=phrase.determiner))
        if result := _describe_movers(scoped) if entity.is_mover else _describe_object(scoped, phrase.side):
            text = join_sentences(CANNOT_TELL, identity_note, result.answer.text)
            return HandlerResult(replace(result.answer, text=text, count=None), result.event)
    return None


def get_current_view(context: QueryContext) -> tuple[Evidence, ...]:
    """Return the latest picture, by the time asked about, of the most recently watched source."""
    started = [source for source in context.sources if source.started <= context.as_of]
    if not started:
        return ()
    source = max(started, key=lambda source: source.watched_until)
    time = min(context.as_of, source.watched_until)
    return (Evidence(source.name, time, time),)


def _describe_object(context: QueryContext, side: str | None) -> HandlerResult | None:
    found = [
        obj
        for obj in locate_objects(context.app_context, context.subject, context.as_of)
        if context.is_at_location(obj)
    ]
    if not (found := select_by_side(found, side) if side else found):
        return None
    if len(found) > 1 or assess_label(found[0]) is Reliability.GUESSED or found[0].label in FURNITURE:
        # The question may be about another object, and the location of furniture is uninformative.
        return HandlerResult(Answer("", evidence=get_current_view(context)))
    if events := list_handling_events(
        context.app_context, found[0].id, context.scope.start, context.as_of, HANDLING_EVENT_COUNT
    ):
        return context.build_event_result(
            join_sentences(*context.generator.describe_events(events[::-1], location_count=len(events))), events[::-1]
        )
    return context.build_object_result(context.describe_location(found[0], context.as_of, is_brief=True), found[:1])


def _describe_movers(context: QueryContext) -> HandlerResult | None:
    if present := [obj for obj in context.list_present_objects() if obj.state is State.VISIBLE]:
        if all(assess_label(obj) is Reliability.GUESSED for obj in present):
            return HandlerResult(Answer("", evidence=get_current_view(context)))
        verb, period = ("can see", "") if context.as_of == context.now else ("saw", context.period)
        return context.build_object_result(
            join_sentences(f"I {verb} {describe_some_movers(present, context.counted_noun)}{period}"), present
        )
    stays = list_stays(context.app_context, context.subject, context.scope)
    last = max(stays, key=lambda stay: stay.end, default=None)
    if last is None or not last.has_departure or last.confidence < MIN_PLAUSIBLE_DETECTOR_SCORE:
        return HandlerResult(Answer("", evidence=get_current_view(context)))
    verb = "last saw" if context.until == context.now else "saw"
    subject_text = "someone" if context.subject == PERSON else f"the {context.counted_noun}"
    text = join_sentences(f"I {verb} {subject_text} {context.generator.describe_time(last.end, last.source)}")
    return HandlerResult(Answer(text, evidence=(Evidence(last.source, last.start, last.end),)))
