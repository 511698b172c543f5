"""Replies that state a statistic, a comparison between two times, or a brief."""

from collections import Counter
from dataclasses import replace

from argus_live.core.messages import Answer
from argus_live.core.time import describe_duration
from argus_live.core.time.formatter import format_clock_time
from argus_live.core.time.numbers import spell_number
from argus_live.core.time.time_range import HOUR, to_local_datetime
from argus_live.dialog.questions.context import HandlerResult, QueryContext, build_text_result
from argus_live.nlg.brief import describe_brief, describe_coverage
from argus_live.nlg.phrases import (
    describe_frequency,
    format_count,
    format_count_range,
    join_sentences,
    select_verb_form,
)
from argus_live.queries.brief import build_brief
from argus_live.queries.comparisons import compare_counts
from argus_live.queries.habits import find_usual_location
from argus_live.queries.history import (
    find_last_event,
)
from argus_live.queries.models import Aggregate, Statistic, Truth
from argus_live.queries.objects import (
    locate_objects,
)
from argus_live.queries.scope import build_scope, measure_watched_time
from argus_live.queries.visits import VisitStatistics, compute_visit_statistics, list_absences, list_stays
from memory.models import EventType, Evidence


def report_brief(context: QueryContext) -> HandlerResult:
    brief = build_brief(context.app_context, context.scope)
    return context.build_event_result(
        describe_brief(brief, context.generator), [brief_item.event for brief_item in brief.items]
    )


def report_aggregate(context: QueryContext) -> HandlerResult | None:
    aggregate = context.question.aggregate
    if aggregate is None or context.question.location or context.phrase.requires_identity:
        return None
    match aggregate.statistic:
        case Statistic.USUAL_LOCATION:
            return _report_usual_location(context)
        case Statistic.LONGEST_ABSENCE:
            return _report_longest_absence(context)
        case Statistic.MOST_REMOVED:
            return _report_most_removed(context)
        case Statistic.COUNT_CHANGE:
            return _report_count_change(context, aggregate)
    watched_s, unwatched_s = measure_watched_time(context.app_context, context.scope)
    if not watched_s:
        return build_text_result("I can't tell, as I wasn't watching then")
    coverage = describe_coverage(watched_s, unwatched_s)
    stays = list_stays(context.app_context, context.subject, context.scope)
    if aggregate.duration_s:
        count = sum(aggregate.duration_s[0] < stay.duration_s < aggregate.duration_s[1] for stay in stays)
        matching = spell_number(count) if count else "none"
        text = f"{matching} of the {format_count(len(stays), 'visit')} that I saw{context.scope.period}"
        return build_text_result(
            text if stays else f"I haven't seen {context.subject_text}{context.scope.period}", coverage, count=count
        )
    statistics = compute_visit_statistics(stays)
    if statistics is None:
        return build_text_result(f"I haven't seen {context.subject_text}{context.scope.period}", coverage)
    answer = _describe_statistic(context, aggregate.statistic, statistics, watched_s)
    return HandlerResult(replace(answer, text=join_sentences(answer.text, coverage)))


def _describe_statistic(
    context: QueryContext, statistic: Statistic, visits: VisitStatistics, watched_s: float
) -> Answer:
    period, noun, describe_time = context.scope.period, context.counted_noun, context.generator.describe_time
    over_visits = f"over {format_count(visits.visit_count, 'visit')}"
    match statistic:
        case Statistic.LONGEST_STAY | Statistic.SHORTEST_STAY:
            is_longest = statistic is Statistic.LONGEST_STAY
            stay = visits.longest if is_longest else visits.shortest
            bound = "" if stay.has_arrival and stay.has_departure else "at least "
            text = (
                f"the {'longest' if is_longest else 'shortest'} stay{period} lasted {bound}"
                f"{describe_duration(stay.duration_s)}, and began {describe_time(stay.start, stay.source)}"
            )
            return Answer(text, evidence=(Evidence(stay.source, stay.start, stay.end),))
        case Statistic.AVERAGE_STAY:
            return Answer(f"the average stay{period} was {describe_duration(visits.average_s)}, {over_visits}")
        case Statistic.TOTAL_STAY:
            subject_text = "someone" if noun == "person" else f"the {noun}"
            return Answer(
                f"{subject_text} was in view for {describe_duration(visits.total_s)} in total{period}, {over_visits}"
            )
        case Statistic.EMPTY_TIME:
            if watched_s - visits.total_s < 1:
                return Answer(f"someone was in view the whole time{period}")
            return Answer(f"nobody was in view for {describe_duration(watched_s - visits.total_s)} in total{period}")
        case Statistic.LONGEST_VACANCY:
            gap = f"lasted {describe_duration(visits.longest_gap_s)}" if visits.longest_gap_s else "was under a second"
            return Answer(
                f"the longest gap between visits{period} {gap}"
                if visits.visit_count > 1
                else f"I saw only one visit{period}"
            )
        case Statistic.PEAK_OCCUPANCY:
            peak = visits.peak
            text = f"the most I saw at once{period} was {format_count_range(visits.min_peak_count, peak.count, noun)}"
            if visits.min_peak_count == peak.count > 1:
                text += f", {describe_time(peak.time, peak.source)}"
            return Answer(text, count=peak.count, evidence=(Evidence(peak.source, peak.time, peak.time),))
    hour = visits.busiest_hour
    day = (
        ""
        if to_local_datetime(hour.start).date() == to_local_datetime(context.now).date()
        else f" on {to_local_datetime(hour.start):%A}"
    )
    time_range = f"{format_clock_time(hour.start)} to {format_clock_time(hour.start + HOUR)}{day}"
    return Answer(f"the busiest hour{period} was {time_range}, with {format_count(hour.count, 'visit')}")


def describe_usual_location(context: QueryContext, object_ids: list[int]) -> HandlerResult | None:
    if (usual := find_usual_location(context.app_context, object_ids, context.now)) is None:
        return None
    name = context.generator.describe_object(usual.placement)
    location = context.location_describer.describe(usual.placement, usual.placement.time, brief=True)
    text = (
        f"{name} {select_verb_form(name, 'is', 'are')} usually left {location}: {usual.count} of the last"
        f" {usual.total} times"
    )
    return context.build_event_result(join_sentences(text), [usual.placement])


def _report_usual_location(context: QueryContext) -> HandlerResult:
    found = [
        obj for obj in locate_objects(context.app_context, context.subject, context.now) if context.is_at_location(obj)
    ]
    found = [obj for obj in found if context.question.object_id in (None, obj.id)]
    if not found:
        return context.report_never_seen()
    return describe_usual_location(context, [obj.id for obj in found]) or context.build_object_result(
        join_sentences(
            f"I don't know of a usual place for {context.subject_text} yet",
            context.describe_location(found[0], context.now),
        ),
        found[:1],
    )


def _report_longest_absence(context: QueryContext) -> HandlerResult:
    absences = list_absences(list_stays(context.app_context, context.subject, context.scope), context.scope.end)
    longest = max(absences, key=lambda stay: stay.duration_s, default=None)
    departure = longest and find_last_event(context.app_context, longest.object, longest.start, [EventType.DISAPPEARED])
    if not longest or not departure:
        return build_text_result(f"I haven't seen {context.subject_text} leave the picture{context.scope.period}")
    location = context.location_describer.describe(departure, departure.time, brief=True)
    text = (
        f"{context.generator.describe_object(departure)} {location}"
        f" {'was' if longest.has_departure else 'has been'} gone the longest:"
        f" {describe_duration(longest.duration_s)}, starting"
        f" {context.generator.describe_time(longest.start, longest.source)}"
    )
    return context.build_event_result(join_sentences(text), [departure])


def _report_most_removed(context: QueryContext) -> HandlerResult:
    departures = [
        stay for stay in list_stays(context.app_context, context.subject, context.scope) if stay.has_departure
    ]
    ranking = Counter(stay.object for stay in departures).most_common(2)
    if not ranking:
        return build_text_result(f"I haven't seen {context.subject_text} leave the picture{context.scope.period}")
    (object_id, count), *others = ranking
    departure = find_last_event(context.app_context, object_id, context.scope.end, [EventType.DISAPPEARED])
    if departure is None or any(other_count == count for _, other_count in others):
        return build_text_result(f"it's a tie: several were taken {describe_frequency(count)}{context.scope.period}")
    name, location = (
        context.generator.describe_object(departure),
        context.location_describer.describe(departure, departure.time, brief=True),
    )
    text = f"{name} {location} was taken most often{context.scope.period}: {describe_frequency(count)}"
    return context.build_event_result(join_sentences(text), [departure], count)


def _report_count_change(context: QueryContext, aggregate: Aggregate) -> HandlerResult | None:
    baseline = build_scope(context.app_context, context.now, aggregate.baseline, context.question.source)
    if (comparison := compare_counts(context.app_context, context.subject, context.scope, baseline)) is None:
        return None
    truth = comparison.evaluate(aggregate.direction)
    is_doubtful = aggregate.direction and truth is Truth.UNKNOWN
    verdict = {Truth.TRUE: "yes", Truth.FALSE: "no"}.get(truth, "I can't be sure" if is_doubtful else "")
    if comparison.baseline_count is None or comparison.count is None:
        return build_text_result("I can't compare them, as I wasn't watching at both times")
    period = context.scope.period or (" now" if comparison.is_instant else " so far")
    text = (
        f"I counted {format_count(comparison.count, context.counted_noun)}{period}, and"
        f" {format_count(comparison.baseline_count, context.counted_noun)}{baseline.period}"
    )
    caveat = "" if comparison.is_fully_watched else "I wasn't watching for all of that time"
    return build_text_result(verdict, text, caveat, count=comparison.count)
