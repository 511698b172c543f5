"""Compares the times that a sentence states with the times of its cited records."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from argus_live.core.time.formatter import JUST_NOW_S
from argus_live.core.time.time_range import DAY, HOUR, MINUTE, to_local_datetime
from argus_live.tools.video import Picture
from memory.models import Event, Object, Source, State
from memory.repositories.findings import Finding
from memory.repositories.transcripts import TranscriptSegment

POSITION_TOLERANCE_S = 1.5
CLOCK_TOLERANCE_S = 90
APPROXIMATE_TOLERANCE_S = 30 * MINUTE
"""For a time given as a whole hour, or with "about"."""
RELATIVE_TOLERANCE = 0.25
"""For "N minutes ago", as a fraction of that duration. Rounding to the nearest unit is always allowed."""

_UNITS = {"second": 1, "minute": MINUTE, "hour": HOUR, "day": DAY}
_UNIT = "|".join(_UNITS)
_BOUND = re.compile(r"\b(?:before|after|between|until|by|than|over|under|within|half)\b")
"""Makes a stated time a bound or a fraction, which is not checked."""
_CHANGE = re.compile(r"\b(?:since|came|arrived|appeared|moved|put|taken|disappeared)\b")
_AGO = re.compile(rf"\b(?:(\d{{1,4}}|an?) ({_UNIT})s? (?:and )?)?(\d{{1,4}}|an?) ({_UNIT})s? ago\b")
_CLOCK = re.compile(
    r"(?<![\d:t+-])(?P<about>(?:about|around) )?(?P<hour>\d\d?)(?::(?P<minute>\d\d))?(?::(?P<second>\d\d))?"
    r" ?(?P<meridiem>[ap](?=\.?m\b))?"
)


@dataclass(frozen=True, slots=True)
class _ClaimedInterval:
    source: Source
    start: float
    end: float

    def overlaps(self, time: float, tolerance: float) -> bool:
        return self.start - tolerance <= time <= self.end + tolerance


def contradicts_times(text: str, cited: Sequence[object], sources: Mapping[str, Source], as_of: float) -> bool:
    """`text` is in lower case with numbers in digits. `as_of` is the time of the question."""
    intervals_by_record = [list(_list_intervals(record, sources, bool(_CHANGE.search(text)))) for record in cited]
    if _BOUND.search(text) or not all(intervals_by_record):
        return False
    intervals = [interval for item in intervals_by_record for interval in item]
    for match in _AGO.finditer(text):
        parts = [(count, _UNITS[unit]) for count, unit in (match.group(1, 2), match.group(3, 4)) if unit]
        duration = sum((int(count) if count.isdigit() else 1) * unit for count, unit in parts)
        tolerance = max(RELATIVE_TOLERANCE * duration, 0.6 * parts[-1][1], JUST_NOW_S)
        if not any(interval.overlaps(as_of - duration, tolerance) for interval in intervals):
            return True
    for match in _CLOCK.finditer(text):
        if (match["minute"] or match["meridiem"]) and not any(
            _matches_clock(match, interval) for interval in intervals
        ):
            return True
    days_ago = {
        (to_local_datetime(as_of).date() - to_local_datetime(time).date()).days
        for interval in intervals
        for time in (interval.start, interval.end)
    }
    stated_days = [days for days, word in enumerate(("today", "yesterday")) if word in text]
    return any(not min(days_ago) <= days <= max(days_ago) for days in stated_days)


def _list_intervals(record: object, sources: Mapping[str, Source], is_change: bool) -> Iterator[_ClaimedInterval]:
    """Yield the times that `record` supports. Nothing for an object whose record omits when it arrived or left."""
    if getattr(record, "source", None) not in sources:
        return
    match record:
        case Event() | Picture():
            yield _ClaimedInterval(sources[record.source], record.time, record.time)
        case Object(state=State.VISIBLE | State.GONE):
            start, end = sorted((record.since, record.last_seen))
            # The object's state changed only at the ends of this interval.
            spans = [(start, start), (end, end)] if is_change else [(start, end)]
            yield from (_ClaimedInterval(sources[record.source], *span) for span in spans)
        case Finding() | TranscriptSegment():
            yield _ClaimedInterval(sources[record.source], record.start, record.end)


def _matches_clock(match: re.Match[str], interval: _ClaimedInterval) -> bool:
    """Try "2:05" as a position in a video, and as a time of day in either half of the day."""
    hour, minute, second = (int(match[name] or 0) for name in ("hour", "minute", "second"))
    if not (interval.source.live or match["meridiem"]):
        position = hour * HOUR + minute * MINUTE + second if match["second"] else hour * MINUTE + minute
        if interval.overlaps(interval.source.started + position, POSITION_TOLERANCE_S * (4 if match["about"] else 1)):
            return True
    if match["meridiem"]:
        hours = [hour % 12 + (12 if match["meridiem"] == "p" else 0)]
    else:
        hours = [hour, (hour + 12) % 24] if 1 <= hour <= 12 else [hour]
    tolerance = CLOCK_TOLERANCE_S if match["minute"] and not match["about"] else APPROXIMATE_TOLERANCE_S
    start = to_local_datetime(interval.start - tolerance)
    start_of_day = start.hour * HOUR + start.minute * MINUTE + start.second
    length = interval.end - interval.start + 2 * tolerance
    return any((hour * HOUR + minute * MINUTE + second - start_of_day) % DAY <= length for hour in hours)
