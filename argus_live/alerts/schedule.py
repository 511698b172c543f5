"""Local-time arithmetic for a rule's `Schedule`, and its text forms in settings, the CLI and HTTP."""

import re
from collections.abc import Iterable, Iterator
from datetime import timedelta

from argus_live.core.time.time_range import WEEKDAYS, resolve_wall_clock, to_local_datetime
from memory.errors import ArgusError
from memory.repositories.alert_rules import EVERY_DAY, Schedule

MINUTES_PER_DAY = 24 * 60
MORNING_MINUTE = 6 * 60
"""Where a window that starts in the evening ends, if no end is given."""
NOON_MINUTE = 12 * 60
EVENING_MINUTE = 18 * 60

MIN_DURATION_S = 1.0
"""A duration rule of this length fires whenever its situation holds, even if that began before the window."""

WORKING_DAYS = frozenset(range(5))
WEEKEND = EVERY_DAY - WORKING_DAYS
_DAY_GROUPS = {"weekdays": WORKING_DAYS, "weekends": WEEKEND, "daily": EVERY_DAY}


def get_bounds(schedule: Schedule) -> tuple[int, int]:
    """Return the window's start and end in minutes after the midnight of its first day."""
    start, end = schedule.start_minute or 0, schedule.end_minute
    if end is None:
        end = MORNING_MINUTE if start >= EVENING_MINUTE else 0
    return start, end if end > start else end + MINUTES_PER_DAY


def find_window(schedule: Schedule, timestamp: float) -> tuple[float, float] | None:
    """Return the window that contains `timestamp`, if there is one."""
    return next(
        ((start, end) for start, end in _iter_windows(schedule, timestamp, 2) if start <= timestamp < end), None
    )


def find_last_closed_window(schedule: Schedule, timestamp: float) -> tuple[float, float]:
    """Return the newest window whose end, the deadline, is not after `timestamp`."""
    return next((start, end) for start, end in _iter_windows(schedule, timestamp, 10) if end <= timestamp)


def parse_time_of_day(text: str) -> int:
    """Return the minutes after midnight of `22:00`, `10pm`, `9:30 am`, `noon` or `midnight`."""
    cleaned = text.strip().casefold()
    match = re.fullmatch(
        r"(\d{1,2})(?:[:.]([0-5]\d))? ?([ap]m)?", {"noon": "12", "midnight": "0"}.get(cleaned, cleaned)
    )
    if match is None or int(match[1]) > (12 if match[3] else 24):
        raise ArgusError(f"{text[:40]!r} is not a time of day. Try 22:00 or 10pm.")
    hour = int(match[1]) % 12 + (12 if match[3] == "pm" else 0) if match[3] else int(match[1]) % 24
    return hour * 60 + int(match[2] or 0)


def format_time_of_day(minute: int) -> str:
    return f"{minute // 60 % 24:02}:{minute % 60:02}"


def parse_weekdays(names: Iterable[str]) -> frozenset[int]:
    """Accept day names of three letters or more, `weekdays`, `weekends` and `daily`. No names means every day."""
    weekdays: set[int] = set()
    for name in re.findall(r"[^\s,]+", ",".join(names).casefold()):
        matching = _DAY_GROUPS.get(name) or {
            index for index, day in enumerate(WEEKDAYS) if len(name) >= 3 and f"{day}s".startswith(name)
        }
        if not matching:
            raise ArgusError(f"{name[:40]!r} is not a day. Try mon, saturday, weekdays or weekends.")
        weekdays |= matching
    return frozenset(weekdays) or EVERY_DAY


def _iter_windows(schedule: Schedule, timestamp: float, day_count: int) -> Iterator[tuple[float, float]]:
    """Yield the windows that start on the day of `timestamp` or on the days before it, newest first."""
    start, end = get_bounds(schedule)
    for days_back in range(day_count):
        day = to_local_datetime(timestamp).date() - timedelta(days_back)
        if day.weekday() in schedule.weekdays:
            yield resolve_wall_clock(day, start / 60), resolve_wall_clock(day, end / 60)
