"""Formats times as ISO 8601 or as English."""

from argus_live.core.time.numbers import spell_number
from argus_live.core.time.time_range import DAY, HOUR, MINUTE, MONTHS, WEEKDAYS, to_local_datetime
from memory.models import Source

JUST_NOW_S = 5
"""A more recent timestamp is formatted as "just now"."""

MAX_RELATIVE_AGE_S = 45 * MINUTE
"""The maximum age of a time that is formatted relative to now."""


def format_iso(time: float) -> str:
    """ISO 8601 in local time, with its offset, to the millisecond."""
    return to_local_datetime(round(time, 3)).isoformat(timespec="milliseconds")


def describe_time(time: float, now: float, source: Source | None = None) -> str:
    """Return "two minutes ago", "yesterday at 2:05 pm" or, for a file `source`, "at 12:40 into the video"."""
    if source and source.camera:
        # `now` may be the end of the footage, so "yesterday" would mislead.
        day = to_local_datetime(time)
        return (
            f"on {WEEKDAYS[day.weekday()].title()}, {MONTHS[day.month - 1].title()} {day.day} at"
            f" {format_clock_time(time)}"
        )
    if source and not source.live:
        offset = time - source.started
        return "at the start of the video" if offset < 1 else f"at {format_video_position(offset)} into the video"
    if abs(now - time) < JUST_NOW_S:
        return "just now"
    if 0 < now - time < MAX_RELATIVE_AGE_S:
        return f"{describe_duration(now - time)} ago"
    day_name = _describe_day(time, now)
    on = "" if day_name in ("", "yesterday") else "on "
    return f"{on}{day_name} at {format_clock_time(time)}".lstrip()


def describe_since(time: float, now: float, source: Source | None = None) -> str:
    """Return "for two minutes", "since 2:05 pm" or "since the start of the video"."""
    if (source is None or source.live) and now - time < MAX_RELATIVE_AGE_S:
        return f"for {describe_duration(now - time)}" if now - time >= JUST_NOW_S else "for a few seconds"
    return "since " + describe_time(time, now, source).removeprefix("at ").removeprefix("on ")


def describe_duration(seconds: float) -> str:
    """Return a rounded duration: "40 seconds", "a minute", "two hours and ten minutes"."""
    if seconds < MINUTE - 0.5:
        return _format_quantity(max(round(seconds), 1), "second")
    hours, minutes = divmod(round(seconds / MINUTE), 60)
    if not hours:
        return _format_quantity(minutes, "minute")
    if hours < 6 and minutes:
        return f"{_format_quantity(hours, 'hour')} and {_format_quantity(minutes, 'minute')}"
    return (
        _format_quantity(round(seconds / HOUR), "hour")
        if seconds < 2 * DAY
        else _format_quantity(round(seconds / DAY), "day")
    )


def format_video_position(seconds: float) -> str:
    """Return `seconds` as 12:40 or 1:02:40."""
    minutes, second = divmod(int(max(seconds, 0)), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def _format_quantity(count: int, unit: str) -> str:
    if count == 1:
        return "an hour" if unit == "hour" else f"a {unit}"
    return f"{spell_number(count)} {unit}s"


def format_clock_time(time: float) -> str:
    timestamp = to_local_datetime(time)
    minutes = f":{timestamp.minute:02}" if timestamp.minute else ""
    return f"{timestamp.hour % 12 or 12}{minutes} {'am' if timestamp.hour < 12 else 'pm'}"


def _describe_day(time: float, now: float) -> str:
    day, today = to_local_datetime(time).date(), to_local_datetime(now).date()
    days = (today - day).days
    if days in (0, 1):
        return ("", "yesterday")[days]
    if 1 < days < 7:
        return WEEKDAYS[day.weekday()].title()
    return f"{MONTHS[day.month - 1].title()} {day.day}" + (f", {day.year}" if day.year != today.year else "")
