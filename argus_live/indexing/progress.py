"""A job's progress and estimated remaining time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Stage = Literal["waiting", "downloading", "watching", "listening", "done", "stopped", "failed"]

REPORT_INTERVAL_S = 0.25
MIN_ESTIMATE_S = 2.0
"""A rate measured over less than this is mostly the loading of models."""


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    stage: Stage
    done: float = 0.0
    total: float = 0.0
    """Seconds of video, or bytes while downloading. 0 when unknown."""
    seconds_left: float | None = None
    """In this stage."""
    error: str | None = None


Progress = Callable[[Job], object]


class ProgressMeter:
    """Reports on one stage of one job. Work done before the first report does not count towards the rate."""

    def __init__(self, name: str, stage: Stage, progress: Progress) -> None:
        self._name, self._stage, self._progress = name, stage, progress
        self._first: tuple[float, float] | None = None
        self._report_time = -REPORT_INTERVAL_S

    def __call__(self, done: float, total: float) -> None:
        now = time.monotonic()
        start_time, done_before = self._first = self._first or (now, done)
        if now - self._report_time >= REPORT_INTERVAL_S:
            self._report_time, seconds_left = now, None
            if now - start_time >= MIN_ESTIMATE_S and done_before < done <= total:
                seconds_left = (total - done) * (now - start_time) / (done - done_before)
            self._progress(Job(self._name, self._stage, done, total, seconds_left))
