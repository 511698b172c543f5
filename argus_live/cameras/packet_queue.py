"""The bounded queue between a camera and its pipeline."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Literal

from processors.media.packets import Packet

MAX_WAIT_S = 3.0
"""Packets queued for longer are dropped at the next keyframe, in favor of current video."""

STARTUP_MAX_WAIT_S = 30.0
"""The same limit until the pipeline has first drained the queue, so that no video is lost while the models load."""

MAX_BYTES = 32_000_000
"""The size limit, for a camera with a long keyframe interval."""

Item = Packet | threading.Event | Literal["lost", "stop"]
"""A packet, a catch-up request (set when it is processed), a disconnection, or the stop signal."""


class PacketQueue:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.dropped = 0
        self.is_starting = True
        """True until the pipeline has first drained the queue, or packets have been dropped."""
        self._clock = clock
        self._items = deque[tuple[float, Item]]()
        self._changed = threading.Condition()
        self._bytes = 0
        self._awaiting_keyframe = self._has_dequeued = False

    @property
    def lag(self) -> float:
        """The age of the oldest item, in seconds."""
        with self._changed:
            return self._clock() - self._items[0][0] if self._items else 0.0

    def put(self, item: Item) -> None:
        with self._changed:
            if isinstance(item, Packet):
                timeout = STARTUP_MAX_WAIT_S if self.is_starting else MAX_WAIT_S
                if self._bytes > MAX_BYTES or (item.keyframe and self.lag > timeout):
                    self.is_starting &= not self._has_dequeued
                    self._drop_packets()
                self._awaiting_keyframe &= not item.keyframe
                if self._awaiting_keyframe:
                    self.dropped += 1
                    return
                self._bytes += len(item.data)
            elif item == "stop":
                self._drop_packets()
            elif item == "lost" and self._items and self._items[-1][1] == "lost":
                return
            self._items.append((self._clock(), item))
            self._changed.notify()

    def get(self, timeout: float) -> Item | None:
        with self._changed:
            if not self._items:
                self.is_starting &= not self._has_dequeued
                if not self._changed.wait_for(lambda: self._items, timeout):
                    return None
            _, item = self._items.popleft()
            if isinstance(item, Packet):
                self._bytes, self._has_dequeued = self._bytes - len(item.data), True
            return item

    def _drop_packets(self) -> None:
        retained = deque[tuple[float, Item]](
            (self._clock(), item) for _, item in self._items if not isinstance(item, Packet)
        )
        self.dropped += len(self._items) - len(retained)
        self._items, self._bytes, self._awaiting_keyframe = retained, 0, True
