"""Parses a duration: "90 seconds", "an hour and a half", "a couple of minutes"."""

import re

from argus_live.core.time.time_range import DAY, HOUR, MINUTE

UNITS = {
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": MINUTE,
    "h|hrs?|hours?": HOUR,
    "d|days?": DAY,
    "w|weeks?": 7 * DAY,
    "months?": 30 * DAY,
    "years?": 365 * DAY,
}
AMOUNTS = {
    "(?:a )?half(?: of)?(?: an?)?": 0.5,
    "(?:a )?quarter(?: of)?(?: an?)?": 0.25,
    "3 quarters of an?": 0.75,
    "(?:a )?couple(?: of)?": 2,
    "(?:a )?few|several|some": 3,
    "(?:a|1) hundred": 100,
    "an?": 1,
}
WORD_UNIT = r"(?:sec|second|min|minute|hr|hour|day|week|month|year)s?\b"
_NUMBER = r"\d{1,4}(?:\.\d{1,3})?"
_PART = (
    rf"(?:(?:(?:{'|'.join(AMOUNTS)}|{_NUMBER}(?: and a half)?) {WORD_UNIT}|{_NUMBER} ?(?:{'|'.join(UNITS)})\b)"
    r"(?: and a half)?)"
)
DURATION = rf"{_PART}(?:(?: and)? {_PART}){{0,2}}"
"""Has no capture groups."""


def read_duration(text: str) -> tuple[float, float]:
    """Return the length and the tolerance, in seconds, of a `DURATION` or a bare unit."""
    total, unit = 0.0, 1
    for part in re.findall(_PART, text) or [f"1 {text}"]:
        half = 0.5 if " and a half" in part else 0
        [(amount, name)] = re.findall(r"^(.*?) ?([a-z]+)$", part.replace(" and a half", ""))
        unit = next(seconds for pattern, seconds in UNITS.items() if re.fullmatch(pattern, name))
        count = next((value for pattern, value in AMOUNTS.items() if re.fullmatch(pattern, amount)), None)
        total += ((count or float(amount)) + half) * unit
    vague = re.search("few|several|some|couple", text)
    return total, total * 0.8 if vague else max(min(unit, total) / 2, total / 5, 2)
