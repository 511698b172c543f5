"""Start times in file names, as recorders, dashcams, phones and screen recorders write them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePath

TIMESTAMP = re.compile(
    r"""(?<![0-9])(?P<year>19[89][0-9]|20[0-9]{2})[-_.]?(?P<month>[0-9]{2})[-_.]?(?P<day>[0-9]{2})
    (?:\ at\ |\ -\ |--|[-_\ T.])?
    (?P<hour>[0-9]{2}|[0-9](?=[-_.:h]))[-_.:h\ ]?(?P<minute>[0-9]{2})[-_.:m\ ]?(?P<second>[0-9]{2})
    (?P<millisecond>[0-9]{3})?(?![0-9])(?:\s?(?P<meridiem>[AP]M)(?![a-z]))?(?P<utc>\s?(?:Z|UTC|GMT)(?![a-z+-]))?""",
    re.VERBOSE | re.IGNORECASE,
)
"""Year first only: in 01-06-2026, the day and the month are ambiguous."""

UTC_PREFIXES = ("PXL_", "GMT")
"""Pixel phones and Zoom write UTC. Other names are in local time."""

_COUNTER = re.compile(r"[0-9A-F]{6,}|[0-9]{3,}")
"""After the timestamp: an end time, a sequence number or a file size. Channel numbers are shorter."""

_DATE_DIRECTORY = re.compile(r"[-_.0-9]{4,}")


@dataclass(frozen=True, slots=True)
class NameTimestamp:
    time: float
    series: str
    """What the files of one camera have in common: the directory and the name, without dates and counters."""


def parse_name_timestamp(path: PurePath) -> NameTimestamp | None:
    """Return the first valid date and time in the name of `path`."""
    for match in TIMESTAMP.finditer(path.stem):
        prefix, remainder = path.stem[: match.start()], path.stem[match.end() :]
        year, month, day, hour, minute, second = map(
            int, match.group("year", "month", "day", "hour", "minute", "second")
        )
        if match["meridiem"]:
            hour = hour % 12 + (12 if match["meridiem"].upper() == "PM" else 0)
        timezone = UTC if match["utc"] or prefix.endswith(UTC_PREFIXES) else None
        with suppress(ValueError):
            time = datetime(year, month, day, hour, minute, second, tzinfo=timezone).timestamp()
            directory = path.parent.parent if _DATE_DIRECTORY.fullmatch(path.parent.name) else path.parent
            pattern = f"{prefix}*{_COUNTER.sub('*', TIMESTAMP.sub('*', remainder))}{path.suffix}"
            return NameTimestamp(time + int(match["millisecond"] or 0) / 1000, str(directory / pattern))
    return None
