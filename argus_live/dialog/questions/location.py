"""Handles questions about an object's current, past and previous location."""

import re
from dataclasses import replace

from argus_live.core.messages import Answer
from argus_live.dialog.questions.aggregates import describe_usual_location
from argus_live.dialog.questions.context import MAX_DESCRIBED, HandlerResult, QueryContext, build_text_result
from argus_live.nlg.locations import LocationDescriber
from argus_live.nlg.phrases import (
    format_count,
    format_definite,
    format_indefinite,
    get_noun,
    join_list,
    join_sentences,
    select_verb_form,
)
from argus_live.nlu.keywords import Tag
from argus_live.queries.entity_resolver import Entity, fold_text
from argus_live.queries.history import (
    find_adjacent_arrival,
    find_last_event,
    find_next_event,
)
from argus_live.queries.models import NounPhrase
from argus_live.queries.notes import search_notes
from argus_live.queries.object_listing import get_object, list_rejected_ids
from argus_live.queries.objects import (
    list_recent_objects,
    locate_objects,
    select_by_side,
)
from argus_live.queries.reliability import Reliability, assess_label
from argus_live.search.result import SearchResult
from memory.labels import FURNITURE, MOVERS, UNNAMED
from memory.models import Event, EventType, Object, State
from memory.repositories.enrollments import BUILTIN_LABEL
from memory.repositories.events import CHANGES

MAX_CANDIDATES = 20
"""The number of recently changed objects from which candidates for an unknown name are chosen."""

MIN_EXCLUSIVE_LABEL_SCORE = 0.6
"""An object with a lower score is offered as a candidate for another name."""


def resolve_phrase(context: QueryContext, phrase: NounPhrase) -> SearchResult:
    """Resolve `phrase` to objects at time `context.as_of`, within `context.sources`."""
    result = context.services.object_lookup.find(phrase.entity, phrase.text, context.as_of, context.sources)
    if found := select_by_side(list(result.objects), phrase.side) if phrase.side else result.objects:
        return replace(result, objects=tuple(found))
    return replace(
        result,
        objects=(),
        candidates=result.candidates
        if result.looked
        else result.candidates or tuple(_find_candidates(context, phrase)),
    )


def report_location(context: QueryContext) -> HandlerResult:
    match = _match_subject(context)
    if not match.objects:
        return _report_not_found(context, match)
    found = [obj for obj in match.objects if context.is_at_location(obj)] or list(match.objects)
    # An ended track beside a present one is often the same animal, so the present one stays first.
    is_sorted_by_change = not (context.subject.is_enrolled or context.subject.is_animal)
    if context.question.action is Tag.GO and context.question.is_past and is_sorted_by_change:
        found.sort(key=lambda obj: obj.since, reverse=True)
    context.generator.aliases |= {obj.id: context.subject_text for obj in found if not context.subject.matches(obj)}
    first = found[0]
    if _asks_for_other_location(context, first):
        return _report_other_location(context, found)
    others = [obj for obj in found[1:] if obj.state is not State.GONE and first.state is not State.GONE]
    others = [obj for obj in others if obj.name or assess_label(obj) is Reliability.CERTAIN]
    text = context.describe_location(first, context.as_of)
    if others:
        text = join_sentences(
            re.sub(r"^The (?=\w+[^s] )", "One ", text), _describe_other_matches(context, first, others)
        )
    is_missing = first.state is State.GONE and first.label not in MOVERS
    if is_missing and (usual := describe_usual_location(context, [first.id])):
        text = join_sentences(text, usual.answer.text)
    return context.build_object_result(join_sentences(text, _describe_namesake(context, first)), [first, *others])


def _describe_namesake(context: QueryContext, taught_object: Object) -> str:
    """Mention an object of the same kind as the departed `taught_object`, which the classifier did not take for it."""
    subject = context.subject
    if not subject.is_enrolled or taught_object.state is not State.GONE:
        return ""
    namesakes = (obj for obj in context.list_present_objects(Entity(subject.noun, subject.labels)) if obj.name is None)
    if (namesake := next(namesakes, None)) is None:
        return ""
    noun, location = get_noun(namesake), context.location_describer.describe(namesake, context.as_of, brief=True)
    verb, negation = (
        "can see" if context.as_of == context.now else "saw",
        select_verb_form(noun, "it doesn't", "they don't"),
    )
    name = select_verb_form(noun, format_indefinite(noun), f"some {noun}")
    return f"I {verb} {name} {location}, but {negation} look like yours"


def _asks_for_other_location(context: QueryContext, obj: Object) -> bool:
    question = context.question
    if question.ordinal == 1 or question.step_from or question.keyword_tags & {Tag.BEFORE, Tag.AFTER}:
        return True
    # "Where was it a moment ago?" about an object that moved within the time range.
    is_recent = (
        question.time_range
        and question.time_range.instant is None
        and context.as_of == context.now
        and question.is_past
    )
    return bool(
        is_recent
        and not question.action
        and obj.state is State.VISIBLE
        and _find_other_arrival(context, obj, context.since)
    )


def describe_candidate(locations: LocationDescriber, obj: Object, name: str, now: float) -> str:
    """Return the question that offers `obj` as a candidate for `name`."""
    was = "that was " if obj.state is State.GONE else ""
    return f"could {select_verb_form(name, 'it', 'they')} be the {get_noun(obj)} {was}{locations.describe(obj, now)}?"


def _match_subject(context: QueryContext) -> SearchResult:
    if object_id := context.question.object_id:
        referent = get_object(context.app_context, object_id, context.as_of)
        return SearchResult((referent,) if referent else ())
    return resolve_phrase(context, context.phrase)


def _locate_in_scope(context: QueryContext, entity: Entity) -> list[Object]:
    source_names = {source.name for source in context.sources}
    return [obj for obj in locate_objects(context.app_context, entity, context.as_of) if obj.source in source_names]


def _describe_other_matches(context: QueryContext, first: Object, others: list[Object]) -> str:
    be = ("is", "are") if context.as_of == context.now else ("was", "were")
    if len(others) >= MAX_DESCRIBED:
        return f"there {be[1]} {format_count(len(others), 'other')}"
    locations = [context.location_describer.describe(obj, context.as_of, brief=True) for obj in others]
    if context.subject.is_enrolled:
        return f"there {be[0]} a look-alike {locations[0]}, so I can't be sure"
    if any(get_noun(obj) != get_noun(first) for obj in others):
        return join_list(
            f"{format_definite(obj)} {select_verb_form(format_definite(obj), *be)} {location}"
            for obj, location in zip(others, locations, strict=True)
        )
    same = context.location_describer.describe(first, context.as_of, brief=True)
    return f"there {be[0]} " + join_list(
        f"another {'near it' if location == same else location}" for location in locations
    )


def _report_other_location(context: QueryContext, found: list[Object]) -> HandlerResult:
    """Report the previous, next or first resting location."""
    question, generator = context.question, context.generator
    steps = [(obj, rest) for obj in found[: 2 * MAX_DESCRIBED] if (rest := _find_other_arrival(context, obj))]
    if not steps:
        text = f"I haven't seen {generator.describe_object(found[0])} anywhere else"
        if question.step_from or Tag.AFTER in question.keyword_tags:
            return (
                build_text_result(f"{text} {'since' if Tag.AFTER in question.keyword_tags else 'before that'}")
                if question.step_from
                else context.build_object_result(generator.describe_location(found[0]), found[:1])
            )
        return context.build_object_result(join_sentences(text, generator.describe_location(found[0])), found[:1])
    obj, rest = steps[0]
    subject_text = generator.describe_object(obj)
    later = find_next_event(context.app_context, rest, CHANGES, context.now)
    until = f", until {generator.describe_time(later.time, later.source).removeprefix('at ')}" if later else ""
    prefix = "at first, " if question.ordinal == 1 else "after that, " if Tag.AFTER in question.keyword_tags else ""
    prefix = prefix or ("before that, " if question.step_from else "")
    location = ("probably " if obj.probable or rest.doubtful else "") + context.location_describer.describe(
        rest, rest.time
    )
    return context.build_event_result(
        join_sentences(f"{prefix}{subject_text} {select_verb_form(subject_text, 'was', 'were')} {location}{until}"),
        [rest],
    )


def _find_other_arrival(context: QueryContext, obj: Object, changed_since: float | None = None) -> Event | None:
    """Return the arrival event of the previous, next or first resting location of `obj`."""
    question = context.question
    is_forward = question.ordinal == 1 or Tag.AFTER in question.keyword_tags
    start = question.step_from
    if start is None and question.ordinal != 1:
        # Before a departure or a pickup, the location is the last arrival's. Before a move, the previous one's.
        leaving = {Tag.MOVE: [EventType.MOVED], Tag.GO: [EventType.DISAPPEARED]}.get(question.action or Tag.FILLER)
        last = find_last_event(context.app_context, obj.id, context.as_of, leaving) if leaving else None
        last = last or find_last_event(context.app_context, obj.id, context.as_of, (*CHANGES, EventType.HELD))
        if last is None or (changed_since and last.time < changed_since):
            return None
        start = last.id
    return find_adjacent_arrival(context.app_context, obj.id, start, context.now, is_forward=is_forward)


def _report_not_found(context: QueryContext, match: SearchResult) -> HandlerResult:
    """Report that the subject was not found, and offer the candidates of `match`."""
    subject, head, candidates = context.subject, context.phrase.head, match.candidates
    if context.as_of < context.now and context.has_logged_match():
        return build_text_result(f"I hadn't seen {context.subject_text} by then")
    if context.question.source and context.has_logged_match():
        return build_text_result(f"I haven't seen {context.subject_text}{context.location_text}")
    result = context.report_never_seen()
    if match.looked:
        result = build_text_result(f"I looked, but I couldn't find {context.subject_text}")
    elif head and _locate_in_scope(context, head):
        result = build_text_result(f"I can't pick out {context.subject_text} from my log")
    if not match.is_ready:
        result = build_text_result(result.answer.text, "I can't search the picture yet, because my models aren't ready")
    if notes := search_notes(context.app_context, subject.noun, context.now):
        return build_text_result("" if head else result.answer.text, f'you told me: "{notes[0].text}"')
    if not candidates:
        return result
    text = join_sentences(
        result.answer.text, describe_candidate(context.location_describer, candidates[0], subject.noun, context.now)
    )
    return HandlerResult(Answer(text, candidates=candidates), statement=result.answer.text)


def _find_candidates(context: QueryContext, phrase: NounPhrase) -> list[Object]:
    """Objects of the head noun or of a similar-sounding one, else unnamed ones. Present objects rank first."""
    entity = phrase.head or phrase.entity
    if entity.is_mover or context.question.time_range:
        return []
    rejected_ids = list_rejected_ids(context.app_context, phrase.entity.noun)
    similar = phrase.head or (None if entity.is_known else context.vocabulary.match_fuzzy(fold_text(phrase.text)))
    if similar and (found := [obj for obj in _locate_in_scope(context, similar) if obj.id not in rejected_ids]):
        return found[:MAX_DESCRIBED]
    if entity.labels & FURNITURE:
        return []
    labels = (
        {UNNAMED, *entity.labels}
        if entity.is_known
        else context.vocabulary.static_objects.labels - FURNITURE - {BUILTIN_LABEL}
    )
    possible = (
        obj
        for obj in list_recent_objects(
            context.app_context, Entity(entity.noun, frozenset(labels)), context.now, MAX_CANDIDATES
        )
        if obj.name is None and obj.id not in rejected_ids and context.is_at_location(obj)
        if obj.label in (UNNAMED, *entity.labels) or obj.confidence < MIN_EXCLUSIVE_LABEL_SCORE
    )
    return sorted(
        possible, key=lambda obj: (obj.label not in entity.labels, obj.label != UNNAMED, obj.state is State.GONE)
    )[:MAX_DESCRIBED]
