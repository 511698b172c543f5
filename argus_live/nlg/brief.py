"""The wording of a brief."""

from argus_live.core.time import describe_duration
from argus_live.core.time.formatter import format_clock_time
from argus_live.core.time.time_range import HOUR
from argus_live.nlg.events import ResponseGenerator
from argus_live.nlg.phrases import describe_visitor_count, format_count, join_sentences, select_verb_form
from argus_live.queries.brief import Brief, BriefItem, BriefKind
from argus_live.queries.scope import MAX_UNWATCHED_S

MAX_SPOKEN_ITEMS = 6
MIN_BUSIEST_HOUR_VISITS = 3


def describe_brief(brief: Brief, generator: ResponseGenerator) -> str:
    """Return the whole brief as a few sentences, the unusual first."""
    if not brief.watched_s:
        return describe_overview(brief)
    items = [brief_item for brief_item in brief.items if brief_item.kind is not BriefKind.VISIT]
    spoken = items[:MAX_SPOKEN_ITEMS]
    omitted_count = brief.omitted_count + len(items) - len(spoken)
    return join_sentences(
        *(describe_item(brief_item, generator) for brief_item in spoken if brief_item.is_unusual),
        describe_overview(brief),
        *(describe_item(brief_item, generator) for brief_item in spoken if not brief_item.is_unusual),
        f"the timeline has {format_count(omitted_count, 'more change')}" if omitted_count else "",
    )


def describe_overview(brief: Brief) -> str:
    """Return the number of visitors, the busiest hour and the time that was not watched."""
    if not brief.watched_s:
        return "I can't tell, as I wasn't watching then."
    visits, period = brief.visits, brief.scope.period
    if visits is None:
        summary = f"I saw nobody{period}" + (", which is unusual" if brief.is_unusually_quiet else "")
    else:
        summary = f"I saw {describe_visitor_count(visits.visit_count)}{period}"
        hour = visits.busiest_hour
        if MIN_BUSIEST_HOUR_VISITS <= hour.count < visits.visit_count:
            summary += (
                f", most often between {format_clock_time(hour.start)} and {format_clock_time(hour.start + HOUR)}"
            )
    return join_sentences(
        summary,
        "" if brief.items else "I saw nothing change",
        describe_coverage(brief.watched_s, brief.unwatched_s),
    )


def describe_coverage(watched_s: float, unwatched_s: float) -> str:
    """Return a clause about the unwatched part of a time range, or "" if it is negligible."""
    if unwatched_s <= MAX_UNWATCHED_S:
        return ""
    if watched_s < unwatched_s:
        return f"I only watched {describe_duration(watched_s)} of that time"
    return f"I wasn't watching for {describe_duration(unwatched_s)} of that time"


def describe_item(item: BriefItem, generator: ResponseGenerator) -> str:
    clause = generator.describe_event(item.event)
    match item.kind:
        case BriefKind.UNUSUAL_HOUR:
            clause += ", which is an unusual time"
        case BriefKind.LONG_STAY:
            clause += f", and stayed unusually long: {describe_duration(item.duration_s or 0)}"
        case BriefKind.MISSING if item.event.inside is None:
            clause += (
                ", and I haven't seen"
                f" {select_verb_form(generator.describe_object(item.event), 'it', 'them')} come back"
            )
        case BriefKind.VISIT:
            clause += f", and stayed for {describe_duration(item.duration_s or 0)}"
    return join_sentences(clause)
