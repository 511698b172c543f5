"""Replies to yes/no questions: the verdict if the log proves one, then the facts that the evaluation found."""

from dataclasses import replace

from argus_live.core.messages import Answer
from argus_live.core.time import describe_duration
from argus_live.dialog.questions.context import (
    MAX_DESCRIBED,
    MAY_MISS,
    HandlerResult,
    QueryContext,
    build_text_result,
    deduplicate_by_object,
)
from argus_live.dialog.questions.location import report_location, resolve_phrase
from argus_live.dialog.questions.presence import describe_coverage_gap
from argus_live.nlg.brief import describe_coverage
from argus_live.nlg.phrases import (
    describe_mover_count,
    describe_objects,
    describe_some_movers,
    describe_visitor_count,
    format_count,
    format_count_range,
    format_indefinite,
    format_noun_phrase,
    join_sentences,
    merge_replies,
)
from argus_live.nlu.intents import Intent
from argus_live.queries.evaluation import Evaluation, Limitation
from argus_live.queries.history import (
    find_last_event,
)
from argus_live.queries.models import NounPhrase, Predicate, Proposition, Quantifier, Truth
from argus_live.queries.propositions import PropositionEvaluator
from argus_live.queries.reliability import MIN_PLAUSIBLE_DETECTOR_SCORE, Reliability, assess_label
from argus_live.queries.scope import measure_watched_time
from argus_live.queries.selection import Selector
from argus_live.queries.visits import bound_peak_count, find_peak
from memory.models import Evidence, Object, State

NO_IDENTITY = "I don't recognise who people are"

_VERBS = {
    Predicate.PRESENT: ("{was} here", ""),
    Predicate.ARRIVED: ("came", " arrive"),
    Predicate.DEPARTED: ("left", " leave the picture"),
    Predicate.MOVED: ("moved", " move"),
    Predicate.PICKED_UP: ("{was} picked up", " being picked up"),
    Predicate.TOUCHED: ("{was} handled", " move"),
    Predicate.LEFT_BEHIND: ("{was} left behind", " left behind"),
    Predicate.STAYED: ("stayed that long", ""),
}
"""For each event predicate: its past tense, and the ending of "I haven't seen it"."""

_VISUAL_LIMITATIONS = (
    Limitation.IDENTITY, Limitation.UNSUPPORTED, Limitation.UNRESOLVED_SUBJECT, Limitation.UNRESOLVED_LOCATION,
)  # fmt: skip
"""A vision model may be able to answer despite these."""


def report_verdict(context: QueryContext, states_verdict: bool = True) -> HandlerResult | None:
    proposition = context.question.proposition
    if proposition is None:
        return None
    if context.subject != proposition.subject.entity and context.question.subject:
        proposition = replace(proposition, subject=context.phrase, conjunct=None)
    proposition = replace(proposition, location=context.question.location)
    subjects = filter(None, (proposition.subject, proposition.conjunct))
    results = [_evaluate_and_describe(context, replace(proposition, subject=noun_phrase)) for noun_phrase in subjects]
    truths = {evaluation.truth for evaluation, _ in results}
    if proposition.is_disjunction:
        truth = Truth.from_evidence(Truth.TRUE in truths, truths == {Truth.FALSE})
    else:
        truth = Truth.from_evidence(truths == {Truth.TRUE}, Truth.FALSE in truths)
    verdict = (
        "" if proposition.is_negated or not states_verdict else {Truth.TRUE: "yes", Truth.FALSE: "no"}.get(truth, "")
    )
    evaluation, result = results[0]
    text = merge_replies(result.answer.text for _, result in results)
    answer = replace(
        result.answer, text=join_sentences(verdict, text), count=None if len(results) > 1 else result.answer.count
    )
    return HandlerResult(
        answer, result.event, needs_vision=truth is Truth.UNKNOWN and evaluation.limitation in _VISUAL_LIMITATIONS
    )


def _evaluate_and_describe(context: QueryContext, proposition: Proposition) -> tuple[Evaluation, HandlerResult]:
    def search(phrase: NounPhrase) -> tuple[Object, ...]:
        return tuple(obj for obj in resolve_phrase(context, phrase).objects if not obj.probable)

    subject = proposition.subject
    entity = None if subject.is_generic else subject.entity
    context = context.with_question(
        replace(context.question, subject=entity, phrase=subject, determiner=subject.determiner)
    )
    selector = Selector(context.app_context, context.vocabulary, context.scope, search)
    evaluation = PropositionEvaluator(
        context.app_context, context.scope, selector, context.question.object_id
    ).evaluate(proposition)
    context.generator.aliases |= {
        object_id: format_noun_phrase(phrase) for object_id, phrase in selector.searched.items()
    }
    if evaluation.limitation is Limitation.UNRESOLVED_LOCATION:
        proposition = replace(proposition, location=None)
    is_unconfirmed = not (
        subject.is_definite or subject.entity.is_enrolled or subject.entity.is_mover or subject.is_person
    )
    # In "is my purse in the handbag?", both nouns may match one object, which is then not the subject.
    landmarks = selector.get_landmarks(proposition.location) if proposition.location else []
    is_own_landmark = len(landmarks) == 1 and [obj.id for obj in evaluation.objects] == [landmarks[0].id]
    if is_own_landmark or (evaluation.limitation is Limitation.UNRESOLVED_LOCATION and is_unconfirmed):
        result = build_text_result("")
    else:
        result = _describe_facts(context, proposition, evaluation)
    has_count = evaluation.limitation in (None, Limitation.INCONCLUSIVE)
    is_unseen = evaluation.limitation is Limitation.UNRESOLVED_SUBJECT and subject.entity.is_known
    count = evaluation.count if has_count or (is_unseen and not describe_coverage_gap(context, context.as_of)) else None
    text = join_sentences(_describe_limitation(context, proposition, evaluation), result.answer.text)
    return evaluation, HandlerResult(replace(result.answer, text=text, count=count), result.event)


def _describe_limitation(context: QueryContext, proposition: Proposition, evaluation: Evaluation) -> str:
    match evaluation.limitation:
        case Limitation.IDENTITY:
            return f"I can't tell, as {NO_IDENTITY}"
        case Limitation.UNSUPPORTED:
            return "I can't tell that from my log"
        case Limitation.UNRESOLVED_LOCATION if context.question.location:
            return f"I can't tell, as I don't know where the {context.question.location.name} is"
        case Limitation.UNWATCHED if proposition.is_past and not _is_instant(context, proposition):
            watched_s, unwatched_s = measure_watched_time(context.app_context, context.scope)
            coverage = describe_coverage(watched_s, unwatched_s) if watched_s else "I wasn't watching then"
            return f"I can't tell, as {coverage}" if coverage else describe_coverage_gap(context, context.as_of)
        case Limitation.UNWATCHED:
            return (
                describe_coverage_gap(context, context.as_of) or "I can't tell, as part of the view isn't being watched"
            )
        case Limitation.UNRESOLVED_SUBJECT if evaluation.objects:
            return "I can't be sure"
        case Limitation.INCONCLUSIVE if not proposition.is_negated:
            return "I can't be sure"
    return ""


def _describe_facts(context: QueryContext, proposition: Proposition, evaluation: Evaluation) -> HandlerResult:
    subject = proposition.subject
    if evaluation.limitation is Limitation.UNWATCHED and not (evaluation.objects or evaluation.stays):
        is_partly_watched = (
            not _is_instant(context, proposition) and measure_watched_time(context.app_context, context.scope)[0]
        )
        return _deny_event(context, proposition) if is_partly_watched else build_text_result("")
    if subject.entity.is_mover or subject.is_person:
        return _describe_movers(context, proposition, evaluation)
    if not evaluation.objects and not subject.is_generic:
        return _describe_unresolved(context, subject, evaluation.limitation is Limitation.UNRESOLVED_SUBJECT)
    if proposition.predicate in _VERBS and not _is_instant(context, proposition):
        return _describe_events(context, proposition, evaluation)
    return _describe_states(context, proposition, evaluation)


def _describe_unresolved(context: QueryContext, subject: NounPhrase, is_only_limitation: bool) -> HandlerResult:
    if subject.ordinal or subject.side:
        return build_text_result("I can't tell which one that is")
    if context.question.time_range and not context.was_watching:
        return build_text_result("I can't tell, as I wasn't watching then" if is_only_limitation else "")
    located = report_location(
        context.with_question(
            replace(context.question, intent=Intent.WHERE, action=None, location=None, time_range=None)
        )
    )
    if (
        located.answer.objects
        and located.answer.objects[0].probable
        and not (subject.is_definite or subject.entity.is_enrolled)
    ):
        guess = located.answer.objects[0]
        location = context.location_describer.describe(guess, context.as_of, brief=True)
        text = f"I saw something {location} that may be {format_noun_phrase(subject).removeprefix('any ')}"
        return context.build_object_result(
            join_sentences("I can't be sure" if is_only_limitation else "", text), [guess]
        )
    if located.answer.objects:
        text = join_sentences("I can't be sure" if is_only_limitation else "", located.answer.text)
        return HandlerResult(replace(located.answer, text=text), located.event)
    return build_text_result(
        "I can't tell" if is_only_limitation else "",
        f"I haven't recognised {format_noun_phrase(subject)}, but {MAY_MISS}",
    )


def _describe_movers(context: QueryContext, proposition: Proposition, evaluation: Evaluation) -> HandlerResult:
    subject, count, stays = proposition.subject, evaluation.count, evaluation.stays
    noun = "person" if subject.is_person else subject.entity.noun
    if evaluation.limitation is Limitation.UNRESOLVED_SUBJECT:
        return build_text_result("I can't tell which one that is")
    if proposition.before or proposition.after:
        return _describe_events(context, proposition, evaluation)
    if _is_instant(context, proposition) or proposition.predicate not in _VERBS:
        if subject.ordinal and not count:
            return build_text_result("they have left the picture")
        return _describe_presence(context, proposition, evaluation)
    if proposition.is_simultaneous and stays:
        peak = find_peak(stays)
        count_text = format_count_range(bound_peak_count(stays), peak.count, noun)
        text = join_sentences(f"the most I saw at once{context.scope.period} was {count_text}")
        return HandlerResult(Answer(text, evidence=(Evidence(peak.source, peak.time, peak.time),)))
    if (
        proposition.predicate in (Predicate.DEPARTED, Predicate.MOVED)
        and evaluation.objects
        and not (count and evaluation.limitation is None)
    ):
        return _describe_presence(context, proposition, evaluation)
    if not stays:
        return _deny_event(context, proposition)
    if proposition.predicate is Predicate.STAYED:
        longest_s = max(stay.duration_s for stay in stays)
        prefix = "the longest stay that I saw lasted" if len(stays) > 1 and not count else "I saw a stay of"
        text = f"{prefix} {describe_duration(longest_s)}"
        return context.build_event_result(join_sentences(text), evaluation.events)
    return _describe_visits(context, proposition, evaluation, noun)


def _describe_visits(
    context: QueryContext, proposition: Proposition, evaluation: Evaluation, noun: str
) -> HandlerResult:
    subject, count, stays = proposition.subject, evaluation.count, evaluation.stays
    is_supported = count and evaluation.limitation is not Limitation.UNSUPPORTED
    verb = _VERBS[proposition.predicate][0] if is_supported else "{was} in view"
    total = count if is_supported else len({stay.object for stay in stays})
    location = proposition.location.words if proposition.location and is_supported else ""
    if location:
        verb = f"went {location}" if location.startswith("to ") else f"{{was}} {location}"
    verb = verb.format(was="was" if total == 1 else "were")
    hedge = "" if any(stay.confidence >= MIN_PLAUSIBLE_DETECTOR_SCORE for stay in stays) else "I think "
    text = f"{hedge}{describe_visitor_count(total, noun)} {verb}{context.scope.period}"
    if total > 1 and subject.quantifier and subject.quantifier.is_numeric and not location:
        text = f"I counted {format_count(total, 'visit')}{context.scope.period}"
    elif total > 1 and location:
        text = f"I saw {'someone' if subject.is_person else format_indefinite(noun)} {location}{context.scope.period}"
    is_dated = evaluation.limitation is None and not (subject.quantifier and subject.quantifier.is_numeric)
    if evaluation.events and is_dated and not location:
        latest = evaluation.events[0]
        prefix = "most recently " if total > 1 else "from " if proposition.predicate is Predicate.PRESENT else ""
        time_text = context.generator.describe_time(latest.time, latest.source)
        text += f", {prefix}{time_text.removeprefix('at ') if prefix == 'from ' else time_text}"
    return context.build_event_result(join_sentences(text), evaluation.events)


def _describe_presence(context: QueryContext, proposition: Proposition, evaluation: Evaluation) -> HandlerResult:
    subject, is_now = proposition.subject, context.as_of == context.now
    location = f" {proposition.location.words}" if proposition.location else ""
    visible = [obj for obj in evaluation.objects if obj.state in (State.VISIBLE, State.HELD)]
    matches = list(evaluation.objects[: evaluation.count]) or ([] if subject.is_generic else visible)
    if not matches:
        target = "anyone" if subject.is_person else "anything" if subject.is_generic else format_noun_phrase(subject)
        is_occluded = not subject.is_generic and any(obj.state is State.HIDDEN for obj in evaluation.objects)
        verb = "have a clear view of" if is_occluded else "see"
        return build_text_result(f"I {'do' if is_now else 'did'}n't {verb} {target}{location}{context.period}")
    if subject.is_person or subject.entity.is_mover:
        is_counted = subject.quantifier and subject.quantifier.is_numeric
        movers = (describe_mover_count if is_counted else describe_some_movers)(matches, context.counted_noun)
        text = f"I {'can see' if is_now else 'saw'} {movers}{location if evaluation.count else ''}{context.period}"
        return context.build_object_result(join_sentences(text), matches)
    if not evaluation.count or (len(matches) == 1 and not location):
        location = (
            f" {context.location_describer.describe(matches[0], context.as_of, brief=True)}"
            if len(matches) == 1
            else ""
        )
    is_named = subject.is_generic or any(obj.name for obj in matches)
    is_doubtful = not is_named and (
        any(assess_label(obj) is Reliability.GUESSED for obj in matches if obj.id not in context.generator.aliases)
        or (evaluation.limitation is not None and not subject.is_definite)
    )
    text = f"I {'can see' if is_now else 'saw'} {'what may be ' if is_doubtful else ''}"
    text += describe_objects(matches) if is_named else format_count(len(matches), context.counted_noun)
    return context.build_object_result(join_sentences(f"{text}{location}{context.period}"), matches)


def _describe_states(context: QueryContext, proposition: Proposition, evaluation: Evaluation) -> HandlerResult:
    objects, subject = list(evaluation.objects), proposition.subject
    is_universal = subject.quantifier and subject.quantifier.is_universal
    gone = sorted((obj for obj in objects if obj.state is State.GONE), key=lambda obj: -obj.since)
    if len(objects) == 1 and not (subject.is_generic or subject.is_definite or objects[0].name):
        context.generator.aliases.setdefault(objects[0].id, f"what may be {format_indefinite(context.counted_noun)}")
    if len(objects) == 1 and not subject.is_generic and (subject.is_definite or objects[0].state is not State.VISIBLE):
        return context.build_object_result(context.describe_location(objects[0], context.as_of), objects)
    if proposition.predicate is Predicate.PRESENT and not ((gone and subject.is_definite) or is_universal):
        return _describe_presence(context, proposition, evaluation)
    if gone and subject.is_generic:
        departures = (find_last_event(context.app_context, obj.id, context.as_of) for obj in gone[:MAX_DESCRIBED])
        text = join_sentences(*context.generator.describe_events(list(filter(None, departures))))
        return context.build_object_result(text, gone)
    if gone:
        remaining = format_count(len(objects) - len(gone), context.counted_noun)
        return context.build_object_result(
            join_sentences(
                f"{describe_objects(gone)} have left the picture"
                if len(gone) > 1
                else context.describe_location(gone[0], context.as_of),
                f"{remaining} {'is' if len(objects) - len(gone) == 1 else 'are'} still there",
            ),
            gone,
        )
    if evaluation.events and proposition.predicate is not Predicate.ABSENT:
        return _describe_events(context, proposition, evaluation)
    if subject.is_generic:
        return build_text_result("I don't know of anything missing")
    return _describe_presence(context, replace(proposition, location=None), replace(evaluation, count=0))


def _describe_events(context: QueryContext, proposition: Proposition, evaluation: Evaluation) -> HandlerResult:
    if not evaluation.events:
        if proposition.predicate in (Predicate.PRESENT, Predicate.STAYED) and not proposition.subject.is_generic:
            return _describe_states(context, replace(proposition, location=None), replace(evaluation, count=0))
        return _deny_event(context, proposition)
    events = deduplicate_by_object(evaluation.events)[:MAX_DESCRIBED]
    if proposition.subject.is_generic and not (proposition.subject.quantifier or Quantifier()).is_numeric:
        events = events[: 1 if not (proposition.before or proposition.after) else MAX_DESCRIBED]
    if proposition.occurrences:
        events = [event for event in evaluation.events if event.object == events[0].object][:MAX_DESCRIBED]
    if proposition.rank == 1:
        events = deduplicate_by_object(evaluation.events[::-1])[:MAX_DESCRIBED]
    verb = "{was} left" if proposition.predicate is Predicate.LEFT_BEHIND else ""
    later = (
        find_last_event(context.app_context, events[0].object, context.as_of)
        if events[0].object and len(events) == 1
        else None
    )
    is_back = later and later.time > events[0].time and proposition.predicate is Predicate.DEPARTED
    clauses = context.generator.describe_events([*events, later] if later and is_back else events, verb=verb)
    return context.build_event_result(join_sentences(*clauses), events)


def _deny_event(context: QueryContext, proposition: Proposition) -> HandlerResult:
    subject = proposition.subject
    target = "anyone" if subject.is_person else "anything" if subject.is_generic else format_noun_phrase(subject)
    is_mover = subject.is_person or subject.entity.is_mover
    verb = "" if is_mover or proposition.predicate not in _VERBS else _VERBS[proposition.predicate][1]
    location = f" {proposition.location.words}" if proposition.location else ""
    return HandlerResult(Answer(join_sentences(f"I haven't seen {target}{verb}{location}{context.scope.period}")))


def _is_instant(context: QueryContext, proposition: Proposition) -> bool:
    time_range = context.question.time_range
    return proposition.predicate is Predicate.PRESENT and (
        time_range.instant is not None if time_range else not proposition.is_past
    )
