"""From a region's samples to its value over time: a change gate before the classifier, and a debounce after it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from processors.states.features import RegionSample

SAMPLE_INTERVAL_S = 0.25
MIN_CELL_CHANGE = 12.0
"""Gray levels by which a cell of the signature must differ from the last classified sample."""
MIN_LUMINANCE_CHANGE = 0.15
VALUE_DEBOUNCE_S = 0.45
UNKNOWN_DEBOUNCE_S = 0.95
"""A door in mid-swing, or a person who walks past, is unknown for less than this."""
BUSY_INTERVAL_S = 0.95
"""How often a region that keeps changing within one value, such as a screen that is on, is classified."""


@dataclass(frozen=True, slots=True)
class StateEstimate:
    value: str | None
    """None means unknown."""
    since: RegionSample
    """The first sample that had the value."""


class StateTracker:
    def __init__(self, classify: Callable[[RegionSample], str | None]) -> None:
        self._classify = classify
        self._classified: RegionSample | None = None
        self._deferred: list[RegionSample] = []
        self._candidate: StateEstimate | None = None
        self.estimate: StateEstimate | None = None
        """The debounced value."""

    @property
    def is_settled(self) -> bool:
        """False while a further sample is needed to confirm a value."""
        return self.estimate is not None and self._candidate is self.estimate and not self._deferred

    def update(self, sample: RegionSample) -> None:
        if self._classified is None or self._candidate is None:
            self._candidate, self._classified = StateEstimate(self._classify(sample), sample), sample
        elif not has_changed(self._classified, sample):
            self._deferred.clear()
        elif self._candidate is self.estimate and sample.time - self._classified.time < BUSY_INTERVAL_S:
            self._deferred.append(sample)
        else:
            self._classify_sample(sample, self._candidate.value)
        debounce_s = UNKNOWN_DEBOUNCE_S if self._candidate.value is None else VALUE_DEBOUNCE_S
        if sample.time - self._candidate.since.time >= debounce_s:
            self.estimate = self._candidate

    def _classify_sample(self, sample: RegionSample, previous_value: str | None) -> None:
        value, deferred = self._classify(sample), self._deferred
        self._classified, self._deferred = sample, []
        if self.estimate and value == self.estimate.value:
            self._candidate = self.estimate
        elif value != previous_value:
            first = sample
            while deferred and self._classify(deferred[-1]) == value:
                first = deferred.pop()
            self._candidate = StateEstimate(value, first)


class ChangeGate:
    """Runs `classify` only on a sample that differs from the last one that it ran on."""

    def __init__(self, classify: Callable[[RegionSample], str | None]) -> None:
        self._classify = classify
        self._last: StateEstimate | None = None

    def classify(self, sample: RegionSample) -> str | None:
        if self._last is None or has_changed(self._last.since, sample):
            self._last = StateEstimate(self._classify(sample), sample)
        return self._last.value


def has_changed(reference: RegionSample, sample: RegionSample) -> bool:
    if abs(sample.luminance - reference.luminance) > MIN_LUMINANCE_CHANGE * max(reference.luminance, 20.0):
        return True
    return float(np.abs(sample.signature - reference.signature).max()) > MIN_CELL_CHANGE
