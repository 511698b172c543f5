"""Extracting the time window, days, duration and expiry from a request for an alert."""

import re
from dataclasses import dataclass
from datetime import timedelta

from argus_live.alerts.schedule import MINUTES_PER_DAY, WEEKEND, WORKING_DAYS, get_bounds
from argus_live.core.time.calendar import FIRST_DAYTIME_HOUR, parse_clock_hours
from argus_live.core.time.durations import DURATION, WORD_UNIT, read_duration
from argus_live.core.time.time_range import MINUTE, WEEKDAYS, resolve_wall_clock, to_local_datetime
from memory.repositories.alert_rules import EVERY_DAY, Schedule

_DAY_PARTS = {"morning": (6, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (22, 6), "day": (8, 18)}
_TONIGHT = (18, 6)

_CLOCK = (
    r"(?:noon|midday|midnight|(?:(?:half|(?:a )?quarter) (?:past|to) )?\d{1,2}(?:[:. ]\d\d)?(?: oclock)?(?: ?[ap]m)?)"
    rf"\b(?! {WORD_UNIT})(?: in the (?:morning|afternoon|evening)| at night)?"
)
_DAY = f"(?:{'|'.join(WEEKDAYS)})"
_LONGER = r"(?:more than|longer than|over|at least)"


@dataclass(frozen=True, slots=True)
class Timing:
    remainder: str
    """The text without the phrases that were extracted."""
    schedule: Schedule
    at_minute: int | None
    """From "at 8", which is neither the start nor the end of a window."""
    duration_s: float | None
    expires: float | None

    @property
    def is_empty(self) -> bool:
        return self == Timing(self.remainder, Schedule(), None, None, None)


def extract_timing(text: str, now: float) -> Timing:
    """`text` is normalized, with its numbers in digits."""
    return _Extractor(text, now).extract()


class _Extractor:
    def __init__(self, text: str, now: float) -> None:
        self._text, self._now = text, now
        part = re.search(r"\b(?:to|over)?(morning|afternoon|evening|night)s?\b", text)
        self._day_part = part[1] if part else None

    def extract(self) -> Timing:
        expires = None
        if match := self._consume(rf"(?:for|in|within|during|over) the next ({DURATION}|{WORD_UNIT})"):
            expires = self._now + read_duration(match[1])[0]
        duration_s = self._consume_duration()
        start, end = self._consume_clock_window()
        at_minute = self._parse_clock(match[1]) if (match := self._consume(rf"at ({_CLOCK})")) else None
        weekdays, days_ahead = self._consume_days()
        part = self._consume(
            r"(?:(?:in|during) the |at |over|every |each |(this |to)|(?<=DAYS ))(morning|afternoon|evening|night)s?"
            r"|(?:in|during) the (day)(?:time)?"
        )
        if part and part[1]:
            days_ahead = 0
        if part and (start, end, at_minute) == (None, None, None):
            hours = _TONIGHT if part[0] == "tonight" else _DAY_PARTS[part[2] or part[3]]
            start, end = (hour * 60 % MINUTES_PER_DAY for hour in hours)
        schedule = Schedule(weekdays, start, end)
        if days_ahead is not None:
            schedule, expires = self._limit_to_day(schedule, at_minute, days_ahead)
        return Timing(" ".join(self._text.replace("DAYS", " ").split()), schedule, at_minute, duration_s, expires)

    def _consume(self, pattern: str, placeholder: str = "") -> re.Match[str] | None:
        if match := re.search(rf"\b(?:{pattern})\b", self._text):
            self._text = " ".join(f"{self._text[: match.start()]} {placeholder} {self._text[match.end() :]}".split())
        return match

    def _consume_duration(self) -> float | None:
        if match := self._consume(
            rf"(?:(?:for|in|after)(?: {_LONGER})?|{_LONGER}) ({DURATION})(?: or (?:more|longer))?"
        ):
            return read_duration(match[1])[0]
        match = self._consume(rf"for(?: {_LONGER})? (\d{{1,3}})(?![:.]\d| ?[ap]m| oclock)")
        return int(match[1]) * MINUTE if match else None

    def _consume_clock_window(self) -> tuple[int | None, int | None]:
        if match := self._consume(rf"(?:between|from) ({_CLOCK}) (?:and|to|until|till) ({_CLOCK})"):
            first = self._parse_clock(match[1])
            return first, self._parse_clock(match[2], following=first)
        after = self._consume(rf"(?:after|from|(?<!half )(?<!quarter )past|later than) ({_CLOCK})(?: onwards?)?")
        start = self._parse_clock(after[1], prefers_pm=True) if after else None
        before = self._consume(rf"(?:(?:and|or|but) )?(?:before|by|until|till|earlier than) ({_CLOCK})")
        return start, self._parse_clock(before[1], following=start) if before else None

    def _consume_days(self) -> tuple[frozenset[int], int | None]:
        """Return the weekdays, and for a single date how many days ahead it is."""
        if match := self._consume("today|tomorrow", "DAYS"):
            return EVERY_DAY, int(match[0] == "tomorrow")
        if match := self._consume(
            r"(?:(?:on|at|during|over|every|each) )?(?:the |a )?(week ?day|work ?day|weekend)s?|during the week", "DAYS"
        ):
            return WEEKEND if match[1] == "weekend" else WORKING_DAYS, None
        if match := self._consume(rf"(?:(?:on|from) )?({_DAY})s? (?:to|through|until) ({_DAY})s?", "DAYS"):
            first, last = map(WEEKDAYS.index, match.groups())
            return frozenset((first + offset) % 7 for offset in range((last - first) % 7 + 1)), None
        if match := self._consume(rf"(?:(?:on|this|every|each) )?{_DAY}s?(?: (?:and |or )?{_DAY}s?){{0,6}}", "DAYS"):
            days = [index for index, name in enumerate(WEEKDAYS) if name in match[0]]
            is_single_date = len(days) == 1 and not re.search("days|every|each", match[0])
            return frozenset(days), (days[0] - to_local_datetime(self._now).weekday()) % 7 if is_single_date else None
        self._consume("(?:every|each) day|everyday|daily(?! brief| summary| report| digest)")
        return EVERY_DAY, None

    def _limit_to_day(self, schedule: Schedule, at_minute: int | None, days_ahead: int) -> tuple[Schedule, float]:
        day = to_local_datetime(self._now).date() + timedelta(days_ahead)
        weekdays = frozenset({day.weekday()}) if days_ahead else EVERY_DAY
        end_minute = get_bounds(schedule)[1] if at_minute is None else MINUTES_PER_DAY
        return Schedule(weekdays, schedule.start_minute, schedule.end_minute), resolve_wall_clock(day, end_minute / 60)

    def _parse_clock(self, text: str, *, prefers_pm: bool = False, following: int | None = None) -> int:
        """Return minutes after midnight, or raise `ValueError`. Without am or pm, it is the next after `following`."""
        clock_text, day_part = re.findall(r"^(.*?)(?: (?:in the|at) (\w+))?$", text)[0]
        if (reading := parse_clock_hours(re.sub(r"^24\b", "0", clock_text))) is None:
            raise ValueError(text)
        minutes = [round(hours * 60) % MINUTES_PER_DAY for hours in reading[0]]
        if len(minutes) == 1:
            return minutes[0]
        (morning, evening), hour = minutes, int(re.findall(r"\d+", text)[0])
        if day_part:
            return morning if _is_before_noon(day_part, hour) else evening
        if following is not None:
            return min(morning, evening, key=lambda minute_of_day: (minute_of_day - following - 1) % MINUTES_PER_DAY)
        if self._day_part:
            return morning if _is_before_noon(self._day_part, hour) else evening
        return evening if prefers_pm or not FIRST_DAYTIME_HOUR <= hour < 12 else morning


def _is_before_noon(day_part: str, hour: int) -> bool:
    return day_part == "morning" or (day_part == "night" and hour % 12 < 6)
