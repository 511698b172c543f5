"""Calling a blocking function at an interval, on a thread of its own."""

import logging
import threading
from collections.abc import Callable

from memory.errors import ArgusError

STOP_TIMEOUT_S = 0.2
"""A call that takes longer to return, such as a network request, is abandoned."""


class PeriodicWorker:
    """An error does not end the loop. It is passed to `report_error` unless it repeats the previous one."""

    def __init__(self, poll: Callable[[], object], interval_s: float, report_error: Callable[[str], None]) -> None:
        self._poll, self._interval_s, self._report_error = poll, interval_s, report_error
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=poll.__qualname__, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(STOP_TIMEOUT_S)

    def _run(self) -> None:
        previous_message = None
        while not self._stopping.wait(self._interval_s):
            try:
                self._poll()
                previous_message = None
            except Exception as error:
                if str(error) == previous_message or self._stopping.is_set():
                    continue
                previous_message = str(error)
                if isinstance(error, ArgusError):
                    self._report_error(previous_message)
                else:
                    logging.getLogger(__name__).exception("A background task failed. Please report it.")
