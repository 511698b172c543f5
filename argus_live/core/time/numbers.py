"""Conversion between number words and digits."""

import re

SMALL = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")

_UNIT = "|".join(SMALL[1:10])
_NUMBER = re.compile(rf"\b(?:({'|'.join(TENS)})(?:[ -]({_UNIT}))?|oh ({_UNIT})|({'|'.join(SMALL)}))\b")


def convert_number_words(text: str) -> str:
    """Replace the number words below 100 in lower-case `text` with digits: "one oh five" becomes "1 05"."""

    def format_digits(match: re.Match[str]) -> str:
        tens, unit, after_oh, small = match.groups()
        if tens:
            return str(20 + 10 * TENS.index(tens) + (SMALL.index(unit) if unit else 0))
        return f"0{SMALL.index(after_oh)}" if after_oh else str(SMALL.index(small))

    return _NUMBER.sub(format_digits, text)


def spell_number(number: int) -> str:
    return SMALL[number] if 0 <= number <= 12 else f"{number:,}"
