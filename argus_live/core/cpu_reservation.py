"""Lets a spoken reply pause background threads. Thread priorities do not cover the GIL or the memory bus."""

import threading
import time


class CpuReservation:
    """Thread-safe. A reservation expires by itself, so a caller that fails to release it stops nothing for long."""

    def __init__(self, duration_s: float) -> None:
        self._duration_s, self._deadline = duration_s, 0.0
        self._released = threading.Event()

    def reserve(self) -> None:
        self._released.clear()
        self._deadline = time.monotonic() + self._duration_s

    def release(self) -> None:
        self._released.set()

    def wait_until_released(self) -> None:
        """Block until the current reservation is released or expires. Renewing it does not extend this wait."""
        if (remaining_s := self._deadline - time.monotonic()) > 0:
            self._released.wait(remaining_s)
