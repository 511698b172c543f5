"""Parses a day, a part of a day, a clock time or a combination: "yesterday at half past two", "last night"."""

import re
from datetime import date, timedelta

from argus_live.core.time.time_range import (
    MINUTE,
    MONTHS,
    WEEKDAYS,
    TimeRange,
    build_range_around,
    resolve_wall_clock,
    to_local_datetime,
)

DAY_PARTS = {
    "morning": (5, 12),
    "afternoon": (12, 18),
    "evening": (17, 24),
    "night": (20, 30),
    "breakfast": (7, 9),
    "lunch": (12, 14),
    "dinner": (18, 20),
    "supper": (18, 20),
}
"""The start and end hour of each part of a day. Hours above 24 are on the next day."""

FIRST_DAYTIME_HOUR = 7
"""With a day named but no am or pm, "at 3" is in the afternoon and "at 8" in the morning."""

_MONTH = "(?:" + "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS) + ")"
_NTH = r"\d{1,2}(?:st|nd|rd|th)?"
_DAY = (
    rf"(?:(?:earlier )?today|(?:the )?day before yesterday|yesterday|(?:on |last |this )?(?:{'|'.join(WEEKDAYS)})"
    rf"|(?:on )?(?:{_MONTH} (?:the )?{_NTH}|(?:the )?{_NTH} (?:of )?{_MONTH})(?: 20\d\d)?)"
)
_PART = (
    rf"(?:(?:earlier )?(?:this |last |all |(?:in |during )?the |during )?(?:{'|'.join(DAY_PARTS)})(?: ?time)?"
    r"|tonight|overnight)"
)
_MERIDIEM = r"(?: ?[ap]m\b)"
_SPOKEN_CLOCK = r"(?:half|(?:a )?quarter|\d{1,2}(?: minutes)?) (?:past|after|to) \d{1,2}"
_CLOCK = (
    rf"(?:noon|midday|midnight|{_SPOKEN_CLOCK}{_MERIDIEM}?|\d{{1,2}}[:.]\d\d(?::\d\d)?{_MERIDIEM}?"
    rf"|\d{{1,2}}(?: ?\d\d)?(?: oclock{_MERIDIEM}?|{_MERIDIEM}))"
)
_BARE = r"\d{1,2}(?: ?\d\d)?"
AT = r"(?:(?:at )?(?:about|around|roughly|approximately)|at)"
_PIECE = rf"(?:{_DAY}|(?:{AT} )?(?:{_PART}|{_CLOCK})|{AT} {_BARE})"
CALENDAR = rf"{_PIECE}(?: {_PIECE}){{0,2}}"
"""Has no capture groups. A bare number is a clock time only after "at"."""


def parse_calendar_time(text: str, now: float) -> TimeRange | None:
    """Return the named day's range, else the latest match that starts by `now`. None if the date or time is invalid."""
    today = to_local_datetime(now).date()
    named = re.search(rf"\b{_DAY}\b", text)
    rest = text.replace(named[0], "") if named else text
    day = _parse_day(named[0], today) if named else None
    if named and day is None:
        return None
    part = next((hours for name, hours in DAY_PARTS.items() if name in rest), None)
    days = [day] if day else [today - timedelta(days_ago) for days_ago in range(3)]
    if "last " in rest:
        days = [today - timedelta(1)]
    if clock := re.search(rf"\b(?:{_CLOCK}|{_BARE})\b", rest):
        return _resolve_clock_time(clock[0], days, part, now)
    begins, ends = part or (0, 24)
    time_ranges = [TimeRange(resolve_wall_clock(day, begins), resolve_wall_clock(day, ends)) for day in days]
    return next((time_range for time_range in time_ranges if time_range.start <= now), time_ranges[0])


def _parse_day(text: str, today: date) -> date | None:
    if "today" in text or "yesterday" in text:
        return today - timedelta(("yesterday" in text) + ("before" in text))
    for number, name in enumerate(WEEKDAYS):
        if name in text:
            return today - timedelta((today.weekday() - number) % 7 or (7 if "last" in text else 0))
    month = next(number for number, name in enumerate(MONTHS, 1) if re.search(rf"\b{name[:3]}", text))
    day, *year = map(int, re.findall(r"\d+", text))
    try:
        return date(year[0] if year else today.year - ((month, day) > (today.month, today.day)), month, day)
    except ValueError:
        return None


def _resolve_clock_time(text: str, days: list[date], part: tuple[int, int] | None, now: float) -> TimeRange | None:
    reading = parse_clock_hours(text)
    if reading is None:
        return None
    options, tolerance_s = reading
    if part:
        middle = sum(part) / 2
        options = [min((hours + late for hours in options for late in (0, 24)), key=lambda hours: abs(hours - middle))]
    timestamps = {resolve_wall_clock(day, hours, fold): hours for day in days for hours in options for fold in (0, 1)}
    past = [timestamp for timestamp in timestamps if timestamp <= now] or [min(timestamps)]
    if len(days) == 1:
        past = [timestamp for timestamp in past if 0 <= timestamps[timestamp] - FIRST_DAYTIME_HOUR < 12] or past
    return build_range_around(max(past), tolerance_s)


def parse_clock_hours(text: str) -> tuple[list[float], float] | None:
    """Return the hours after midnight that the clock time `text` may denote, and its tolerance in seconds."""
    if text in ("noon", "midday", "midnight"):
        return [0 if text == "midnight" else 12], 15 * MINUTE
    numbers = re.findall(r"\d+", text.replace("half", "30").replace("quarter", "15"))
    if len(numbers[0]) > 2:
        numbers = [numbers[0][:-2], numbers[0][-2:]]
    if spoken := re.match(_SPOKEN_CLOCK, text):
        numbers.reverse()
    hour, minute, second = [*map(int, numbers), 0, 0][:3]
    if hour > 23 or minute > 59 or second > 59:
        return None
    if text.endswith(("am", "pm")) and hour <= 12:
        hours = [hour % 12 + 12 * text.endswith("pm")]
    else:
        hours = [hour] if hour > 12 or numbers[0].startswith("0") else [hour % 12, hour % 12 + 12]
    offset = (-minute if spoken and " to " in text else minute) / 60 + second / 3600
    return [hour + offset for hour in hours], (15 * MINUTE, 5 * MINUTE, 5)[min(len(numbers), 3) - 1]
