"""Turning the output of a model's download and conversion into progress notices with sizes and time left."""

import re

REPORT_INTERVAL_S = 5.0
HEARTBEAT_INTERVAL_S = 20.0
"""The longest interval between notices. Converters report no usable progress, so only the elapsed time is given."""
MIN_ESTIMATE_S = 1.0
"""A download rate measured over less than this is not used."""

UNIT_BYTES = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9}
_BYTE_BAR = re.compile(r"%\|.*\|\s*(\d+(?:\.\d+)?)([kMG]?)B?\s*/\s*(\d+(?:\.\d+)?)([MG])")
"""tqdm's `605M/1.50G` and huggingface_hub's `605MB / 1.50GB`. Files under 1 MB are not reported."""
_PERCENTAGE = re.compile(r"(\d+)%\s*")
"""A line from `print_progress`."""


def print_progress(completed_count: int, total_count: int) -> None:
    """Report a builder's progress to the parent process. The line is one write, so threads do not interleave."""
    print(f"{100 * completed_count // total_count}%\n", end="", flush=True)


class PreparationProgress:
    """The dashboard parses these notices, in `components/progress.js`. Times are monotonic seconds."""

    def __init__(self, key: str, now: float) -> None:
        self._key = key
        self._start_time = self._report_time = now
        self._done = self._total = 0.0
        """In bytes for a download, else in percent."""
        self._size_text = ""
        self._first_sample = now, 0.0

    def update(self, line: str, now: float) -> str | None:
        """Take a line of the child's output, which may be empty, and return a notice if one is due."""
        interval = REPORT_INTERVAL_S if self._done < self._total else HEARTBEAT_INTERVAL_S
        if sample := _parse_progress(line):
            done, total, self._size_text = sample
            if total != self._total:
                self._first_sample, interval = (now, done), 0
            elif self._size_text and self._done < done == total:
                interval = 0
            self._done, self._total = done, total
        if now - self._report_time < interval:
            return None
        self._report_time = now
        return f"Preparing {self._key}: {self._format_status(now)}"

    def _format_status(self, now: float) -> str:
        done, total = self._done, self._total
        if done >= total:
            return f"converting, {_format_duration(now - self._start_time)} so far"
        status = f"{done / total:.0%}{self._size_text}"
        first_time, first_done = self._first_sample
        if done > first_done and now - first_time >= MIN_ESTIMATE_S:
            status += f", {_format_duration((total - done) * (now - first_time) / (done - first_done))} left"
        return status


def _parse_progress(line: str) -> tuple[float, float, str] | None:
    """Return the completed amount, the total, and for a download the text that states its size."""
    if match := _BYTE_BAR.search(line):
        done, total = float(match[1]) * UNIT_BYTES[match[2]], float(match[3]) * UNIT_BYTES[match[4]]
        return done, total, f" of {total / 1e9:.1f} GB" if total >= 1e9 else f" of {total / 1e6:.0f} MB"
    if match := _PERCENTAGE.fullmatch(line):
        return float(match[1]), 100, ""
    return None


def _format_duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
