"""Time ranges, and conversion to and from the local calendar."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

MINUTE, HOUR, DAY = 60, 3600, 86_400

JUST_NOW = r"just (?:now|then)|(?:just )?(?:a (?:moment|sec|second)|(?:a few )?moments|seconds) (?:ago|back)"

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class TimeRange:
    start: float
    end: float
    instant: float | None = None
    """The instant, if the expression names one ("at 1:30"). `start` and `end` then bound its tolerance."""
    words: str = ""
    """The normalized source text."""
    is_video_position: bool = field(default=False, compare=False)
    """Whether the range is relative to the start of a file ("in the first minute") and not to the calendar."""

    @property
    def is_now(self) -> bool:
        return self.start == self.end and self.words.endswith("now")

    @property
    def is_just_now(self) -> bool:
        return bool(re.fullmatch(JUST_NOW, self.words))

    @property
    def adverbial(self) -> str:
        """`words` as an adverbial phrase for a reply."""
        words = re.sub(r"\b1(?= [a-z]{3})", "one", self.words.replace("oclock", "o'clock"))
        words = re.sub(rf"\b({'|'.join(WEEKDAYS + MONTHS)})\b", lambda name: name[0].title(), words)
        words = re.sub("^(?:[a-z]+ back|rewind[a-z]*)(?: by)? (.+)", r"\1 ago", words)
        words = re.sub("^(?:of |for )?(?:the|my) (?:whole |entire )?day$", "today", words)
        return f"in {words}" if re.match("(the )?(past|first|final)|the last|last \\d", words) else words

    @property
    def first_instant(self) -> float:
        """The start of a range that is "since" this one."""
        return self.start if self.instant is None else self.instant

    @property
    def last_instant(self) -> float:
        """The instant at which states are evaluated."""
        return self.end if self.instant is None else self.instant


def build_range_around(timestamp: float, tolerance_s: float) -> TimeRange:
    return TimeRange(timestamp - tolerance_s, timestamp + tolerance_s, timestamp)


def get_day_range(day: date) -> TimeRange:
    return TimeRange(resolve_wall_clock(day, 0), resolve_wall_clock(day, 24))


def to_local_datetime(time: float) -> datetime:
    return datetime.fromtimestamp(time).astimezone()


def resolve_wall_clock(day: date, hours: float, fold: int = 0) -> float:
    """Return the timestamp of `hours` on the local clock of `day`. `fold` 1 selects the second of a repeated hour."""
    return (datetime.combine(day, datetime.min.time()) + timedelta(hours=hours)).replace(fold=fold).timestamp()
