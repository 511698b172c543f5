"""The buffer between a capture thread and its recorder, which may wait for the database or the disk."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import Literal

from argus_live.recording.recorder import FilePlayback, Recorder
from processors.media.packets import Packet

MAX_BUFFERED_BYTES = 64_000_000
"""Two minutes of a 4 Mbit/s stream."""


class RecordingQueue:
    """`put`, `begin_playback`, `cut` and `close` never block. `run` is the recorder's own thread."""

    def __init__(self, recorder: Recorder, register_source: Callable[[float], None]) -> None:
        """`register_source` is called with each keyframe's time, before that keyframe is written."""
        self._recorder, self._register_source = recorder, register_source
        self._items = queue.Queue[Packet | FilePlayback | Literal["cut", "close"]]()
        self._lock = threading.Lock()
        self._buffered_bytes = 0
        self._is_dropping = self._is_closed = False

    @property
    def problem(self) -> str | None:
        if self._is_dropping:
            return "The disk cannot keep up, so some video is not being recorded."
        return self._recorder.problem

    def put(self, packet: Packet) -> None:
        with self._lock:
            is_full = self._buffered_bytes + len(packet.data) > MAX_BUFFERED_BYTES
            if is_full and not self._is_dropping:
                self.cut()
            self._is_dropping = is_full or (self._is_dropping and not packet.keyframe)
            if not (self._is_dropping or self._is_closed):
                self._buffered_bytes += len(packet.data)
                self._items.put(packet)

    def begin_playback(self, playback: FilePlayback) -> None:
        """Register a file that is played as a camera as its own recording, until the next `cut` or `close`."""
        with self._lock:
            if not self._is_closed:
                self._items.put(playback)

    def cut(self) -> None:
        """End the segment after the packets that are queued."""
        self._items.put("cut")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._items.put("close")

    def wait_until_written(self) -> None:
        self._items.join()

    def run(self) -> None:
        while (item := self._items.get()) != "close":
            try:
                if isinstance(item, Packet):
                    self._write_packet(item)
                elif isinstance(item, FilePlayback):
                    self._register_source(item.start)
                    self._recorder.begin_playback(item)
                else:
                    self._recorder.cut()
            except Exception:
                logging.getLogger(__name__).exception("The recorder failed")
            self._items.task_done()
        self._recorder.close()
        self._items.task_done()

    def _write_packet(self, packet: Packet) -> None:
        with self._lock:
            self._buffered_bytes -= len(packet.data)
        if packet.keyframe:
            self._register_source(packet.time)
        self._recorder.write(packet)
