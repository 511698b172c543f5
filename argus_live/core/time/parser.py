"""Parses time expressions. An ambiguous one resolves to its latest occurrence before `now`."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from argus_live.core.time.calendar import AT, CALENDAR, DAY_PARTS, parse_calendar_time
from argus_live.core.time.durations import DURATION, WORD_UNIT, read_duration
from argus_live.core.time.numbers import convert_number_words
from argus_live.core.time.time_range import (
    DAY,
    HOUR,
    JUST_NOW,
    MINUTE,
    MONTHS,
    TimeRange,
    build_range_around,
    resolve_wall_clock,
    to_local_datetime,
)
from memory.errors import ArgusError
from memory.models import Source

MAX_EXPRESSION_CHARS = 120
"""The maximum length of a time expression."""

MAX_EXPRESSION_WORDS = 16
"""The maximum number of words in a time expression."""

EARLIEST, LATEST = 2 * DAY, 4_102_444_800
"""The timestamps from 1970 to 2100, which every platform can format."""

VAGUE_RANGES_S = {
    JUST_NOW: 2 * MINUTE,
    r"recently|lately|a (?:little |short )?(?:while|bit) (?:ago|back)": HOUR,
}
"""Patterns of vague phrases, each with the length in seconds of the range that ends now."""

VIDEO_TOLERANCE_S = 3

NIGHT_END_HOUR = DAY_PARTS["night"][1] - 24

_VIDEO = r"(?:the|this) (?:video|clip|recording|footage|file)"
_POSITION = r"\d{1,3}:\d\d(?::\d\d)?(?:\.\d{1,6})?"
_WITHIN = r"(?:(?:in|over|during|within|for|from) )?"
_AGO = rf"(?:{AT} |like )?({DURATION})(?: or so)? (?:ago|back|earlier|prior|before now|in the past)"
_REWIND = rf"(?:(?:go|going|look|looking|think|jump) back|rewind(?:ing)?)(?: by| about)? ({DURATION})"
_CALENDAR_PERIOD = rf"{_WITHIN}(?:the )?(this|last) (week|month|year)(?<!the last week)(?<!the last month)"


def parse_timestamp(text: str, now: float, video: Source | None = None) -> float:
    """Parse ISO 8601 (local without an offset), Unix seconds, `10m` or words. With `video`, also `12:40` and `75`."""
    timestamp = _parse_literal(text.strip(), video) if len(text) <= MAX_EXPRESSION_CHARS else None
    if timestamp is None and (
        time_range := parse_time_range(text, now, video) or parse_time_range(f"{text} ago", now, video)
    ):
        timestamp = time_range.first_instant
    if timestamp is None or not -DAY <= timestamp <= LATEST:
        raise ArgusError(f"{text[:40]!r} is not a time. Try 2026-03-02T14:05, 14:05, yesterday or '10 minutes ago'.")
    return max(timestamp, EARLIEST)  # Scripts write 1970-01-01 for "since ever".


def parse_time_range(text: str, now: float, video: Source | None = None) -> TimeRange | None:
    """Return the time range that all of `text` denotes, or None."""
    if len(text) > MAX_EXPRESSION_CHARS:
        return None
    words = " ".join(normalize_time_text(text).split())
    words = re.sub(r"\b(\d+) or \d+(?= [a-z])|\b(an? \w+) or 2\b", r"\1\2", words)
    time_range = _RangeParser(now, video if video and not video.live else None).parse(words)
    if time_range is None or time_range.start > time_range.end:
        return None
    is_video_position = video is not None and time_range != _RangeParser(now, None).parse(words)
    return replace(time_range, words=words, is_video_position=is_video_position)


def find_time_range(words: list[str], now: float, video: Source | None = None) -> tuple[TimeRange, slice] | None:
    """Return the time range and the slice of the longest time expression in the normalized `words`."""
    markers = [index for index, word in enumerate(words) if _TIME_WORD.search(word)]
    for length in range(min(len(words), MAX_EXPRESSION_WORDS), 0, -1):
        for start in range(len(words) - length + 1):
            run = slice(start, start + length)
            if any(start <= marker < run.stop for marker in markers) and (
                time_range := parse_time_range(" ".join(words[run]), now, video)
            ):
                return time_range, run
    return None


def normalize_time_text(text: str) -> str:
    """Convert `text` to lower case, with numbers in digits and one spelling of am, pm and o'clock."""
    text = re.sub(r"(?<![a-z])([ap])\. ?m\b\.?", r"\1m", convert_number_words(text.casefold()).replace(",", " "))
    return re.sub(r"\bo['’ ]?clock", "oclock", text)


_TIME_WORD = re.compile(
    r"\d|day|night|noon|morning|evening|breakfast|lunch|dinner|supper|sec|min|h(ou)?r|week|month|year"
    r"|^(now|then|ago|back|recently|lately|start|beginning|end|half|halfway|midway|middle)$"
)
"""Matches at least one word of every time expression. Slices without a match are skipped."""


def _parse_literal(text: str, video: Source | None) -> float | None:
    if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", text):
        if float(text) >= 1e8:
            return float(text)
        if video and not video.live:
            return video.started + float(text)
    if video and not video.live and re.fullmatch(_POSITION, text):
        # Past the file's end too: read as a time of day, that would come before its start.
        clock_time = _find_clock_time_in(video, text)
        return clock_time.first_instant if clock_time else video.started + _parse_position(text)
    with suppress(ValueError, OverflowError, OSError):
        # In an address, an offset's plus sign that was not escaped arrives as a space.
        return datetime.fromisoformat(re.sub(r"(T[\d:.]+) (\d\d:\d\d)$", r"\1+\2", text.upper())).timestamp()
    return None


def _parse_position(text: str) -> float:
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(text.split(":"))))


def _find_clock_time_in(video: Source, text: str) -> TimeRange | None:
    time_range = None if "." in text else parse_calendar_time(text, video.watched_until)
    return time_range if time_range and video.started <= time_range.first_instant <= video.watched_until else None


class _RangeParser:
    def __init__(self, now: float, video: Source | None) -> None:
        self._now, self._video = now, video

    def parse(self, text: str) -> TimeRange | None:
        if match := re.fullmatch(r"(?:between|from) (.+?) (?:and|to|until|till) (.+)", text):
            return self._parse_between(match[1], match[2])
        if match := re.fullmatch(r"(?:ever )?(since|after|before|until|till|by|as of) (.+)", text):
            return self._parse_open_ended(match[1], match[2])
        return self._parse_simple(text)

    def _parse_between(self, first: str, last: str) -> TimeRange | None:
        """The suffix of `last` also applies to `first`: "between 2 and 3 pm yesterday"."""
        if not (end := self._parse_endpoint(last)) or end.last_instant < EARLIEST:
            return None
        start = self._parse_endpoint(first + re.sub(r"^[\d:.]+", "", last))
        if start is None or not (0 <= end.last_instant - start.first_instant <= DAY / 2 or "ago" in last):
            start = (
                self._parse_endpoint(first)
                if re.search("[b-z]{3}", first)
                else _RangeParser(end.last_instant, self._video)._parse_endpoint(first)
            )
        return (
            TimeRange(min(start.first_instant, end.last_instant), max(start.first_instant, end.last_instant))
            if start
            else None
        )

    def _parse_open_ended(self, word: str, rest: str) -> TimeRange | None:
        if not (time_range := self._parse_endpoint(rest)):
            return None
        if word in ("since", "after"):
            start = (
                time_range.first_instant
                if word == "since" or time_range.last_instant > self._now
                else time_range.last_instant
            )
            if word == "after" and self._video and re.fullmatch(DURATION, rest):
                return TimeRange(
                    time_range.first_instant, max(time_range.first_instant, self._now), time_range.first_instant
                )
            end = self._now
            if (
                word == "after"
                and not re.search(rf"day|week|ago|{'|'.join(MONTHS)}", rest)
                and time_range.first_instant > EARLIEST
            ):
                # "After 10 pm" covers that night only, unlike "since 10 pm".
                end = min(
                    end,
                    resolve_wall_clock(
                        to_local_datetime(min(time_range.first_instant, LATEST)).date(), 24 + NIGHT_END_HOUR
                    ),
                )
            return TimeRange(start, max(start, end))
        end = time_range.first_instant if word == "before" else time_range.last_instant
        midnight = resolve_wall_clock(to_local_datetime(min(max(end - 1, EARLIEST), LATEST)).date(), 0)
        return TimeRange(self._video.started if self._video and self._video.started < end else midnight, end)

    def _parse_endpoint(self, text: str) -> TimeRange | None:
        """After a word such as "since", a bare number is a time of day."""
        return self._parse_simple(text) or self._parse_simple(f"at {text}")

    def _parse_simple(self, text: str) -> TimeRange | None:
        if self._video and (time_range := self._parse_video_position(text, self._video)):
            return time_range
        now = self._now
        rules: dict[str, Callable[[re.Match[str]], TimeRange | None]] = {
            r"(?:right )?now": lambda _: build_range_around(now, 0),
            "|".join(VAGUE_RANGES_S): lambda _: TimeRange(
                now - next(s for p, s in VAGUE_RANGES_S.items() if re.fullmatch(p, text)), now
            ),
            _AGO: self._parse_ago,
            _REWIND: self._parse_ago,
            _CALENDAR_PERIOD: self._parse_calendar_period,
            (
                rf"{_WITHIN}(?:the |this |these )?(?:last|past|previous|final|preceding|latest|most recent)"
                rf" ({DURATION}|{WORD_UNIT})(?: or so)?"
            ): self._parse_trailing_range,
            r"all day(?: long)?|(?:during |of |for |over )?(?:the|my) (?:whole |entire )?day": lambda _: (
                parse_calendar_time("today", now)
            ),
            CALENDAR: lambda _: parse_calendar_time(text, now),
        }
        return next((read(match) for pattern, read in rules.items() if (match := re.fullmatch(pattern, text))), None)

    def _parse_ago(self, match: re.Match[str]) -> TimeRange:
        seconds, tolerance_s = read_duration(match[1])
        return build_range_around(self._now - seconds, min(tolerance_s, seconds))

    def _parse_trailing_range(self, match: re.Match[str]) -> TimeRange:
        seconds, tolerance_s = read_duration(match[1])
        return TimeRange(self._now - seconds - (tolerance_s if re.search("few|several", match[1]) else 0), self._now)

    def _parse_calendar_period(self, match: re.Match[str]) -> TimeRange:
        start = end = to_local_datetime(self._now).date() + timedelta(1)
        for _ in range(1 if match[1] == "this" else 2):
            end, day = start, start - timedelta(1)
            start = day - timedelta({"week": day.weekday(), "month": day.day - 1}.get(match[2], int(f"{day:%j}") - 1))
        return TimeRange(resolve_wall_clock(start, 0), resolve_wall_clock(end, 0))

    def _parse_video_position(self, text: str, video: Source) -> TimeRange | None:
        """Parse a position in `video`. A bare "at 1:30" is one unless the file covers that clock time."""
        start, end = video.started, video.watched_until
        if match := re.fullmatch(rf"(?:{AT} |in |near )?the (?:very )?(start|beginning|end)(?: of {_VIDEO})?", text):
            if match[1] == "end":
                return build_range_around(min(end, self._now), VIDEO_TOLERANCE_S)
            return TimeRange(start, start + 2 * VIDEO_TOLERANCE_S, start + min(1, end - start))
        if re.fullmatch(
            rf"(?:{AT} )?(?:the )?(?:half ?way(?: point| through| into)?"
            rf"|mid ?way(?: through)?)(?: (?:of )?{_VIDEO})?|in the middle of {_VIDEO}",
            text,
        ):
            return build_range_around((start + end) / 2, VIDEO_TOLERANCE_S)
        if match := re.fullmatch(rf"{_WITHIN}the first ({DURATION}|{WORD_UNIT})(?: of {_VIDEO})?", text):
            return TimeRange(start, start + read_duration(match[1])[0])
        into = rf" in| mark|(?: mark)? (?:into|in|of) {_VIDEO}"
        match = re.fullmatch(
            rf"({AT} )?(?:the )?(?:({_POSITION})|({DURATION})|(second|minute) (\d{{1,4}}))({into})?", text
        )
        if not match:
            return None
        at, position, duration, unit, count, marked = match.groups()
        if not position:
            seconds = read_duration(duration or f"{count} {unit}")[0]
            return (
                build_range_around(start + seconds, max(VIDEO_TOLERANCE_S, min(seconds / 10, 30)))
                if at or marked
                else None
            )
        timestamp = start + _parse_position(position)
        if marked or (timestamp <= end and not _find_clock_time_in(video, position)):
            return build_range_around(timestamp, VIDEO_TOLERANCE_S)
        return None
