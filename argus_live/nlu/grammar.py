"""A backtracking matcher for grammar rules. A rule matches only if it consumes every word of the text."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

SlotParser = Callable[[str], Any]
"""Returns the value of a run of words, which may be empty, or None if the run is not of the slot's type."""


class Rule:
    """A template of regular expressions and `<slot>` markers. Each word in an expression ends with a space.

    A lookahead may only stand directly before a slot.
    """

    def __init__(self, template: str) -> None:
        self._template = template

    @cached_property
    def _elements(self) -> list[str | re.Pattern[str]]:
        parts = re.split(r"((?<!\?P)<\w+> ?|\(\?[=!][^()]*\)(?=<))", self._template)
        return [part.strip("<> ") if part.startswith("<") else re.compile(part) for part in parts if part]

    def match(self, text: str, parsers: Mapping[str, SlotParser]) -> Iterator[dict[str, Any]]:
        """Yield the slot values and named groups of each way in which the rule matches all of `text`."""
        padded = f"{text} "
        # Slot parsers are slow, so a rule with a literal that occurs nowhere is skipped without running them.
        if not all(isinstance(element, str) or element.search(padded) for element in self._elements):
            return iter(())
        boundaries = [0, *(space.end() for space in re.finditer(" ", padded))]

        def match_from(element_index: int, boundary_index: int) -> Iterator[dict[str, Any]]:
            start = boundaries[boundary_index]
            if element_index == len(self._elements):
                if start == len(padded):
                    yield {}
                return
            element = self._elements[element_index]
            if not isinstance(element, str) and not element.match(padded, start):
                return
            if not isinstance(element, str) and element.pattern.startswith(("(?=", "(?!")):
                yield from match_from(element_index + 1, boundary_index)
                return
            for end_index in range(len(boundaries) - 1, boundary_index - 1, -1):
                end = boundaries[end_index]
                if isinstance(element, str):
                    value = parsers[element](padded[start:end].strip())
                    values = None if value is None else {element: value}
                else:
                    literal = element.fullmatch(padded, start, end)
                    values = literal.groupdict() if literal else None
                if values is not None:
                    yield from (values | rest for rest in match_from(element_index + 1, end_index))

        return match_from(0, 0)
