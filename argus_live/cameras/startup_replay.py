"""Examining what a camera recorded while the models were being prepared."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile

from argus_live.cameras.packet_queue import MAX_BYTES, STARTUP_MAX_WAIT_S, PacketQueue
from argus_live.cameras.relay import Relay
from argus_live.recording.retention import RecordingRetention
from memory.errors import ArgusError
from processors.media.file_source import SAME_TIME_S
from processors.media.mp4 import read_segment
from processors.media.packets import Packet

MAX_QUEUED_S, MAX_QUEUED_BYTES = STARTUP_MAX_WAIT_S / 2, MAX_BYTES / 2
"""Packets wait in memory up to either limit, before the queue would drop any. Later ones are read from disk."""

MAX_REPLAY_S = 3600.0
"""Older video is skipped in favor of current video."""

MAX_SLOW_PASSES = 3
"""After this many passes slower than real time, the rest is skipped. One is normal during model warm-up."""

POLL_INTERVAL_S = 0.01


class StartupReplay:
    """Sits between a live camera and its `PacketQueue`. Once it has caught up, it only forwards."""

    def __init__(
        self,
        source: str,
        queue: PacketQueue,
        relay: Relay,
        retention: RecordingRetention,
        models_ready: threading.Event,
        stopping: threading.Event,
    ) -> None:
        self._source, self._queue, self._relay, self._retention = source, queue, relay, retention
        self._models_ready, self._stopping = models_ready, stopping
        self._lock = threading.Lock()
        self._is_replaying = self._needs_keyframe = self._is_disconnected = False
        self._queued_bytes = 0
        self._queued_until = self._received_until = 0.0
        self._first_time: float | None = None

    def put(self, packet: Packet) -> None:
        with self._lock:
            self._received_until, self._is_disconnected = packet.time, False
            if not self._models_ready.is_set() and not self._is_replaying:
                self._first_time = self._first_time or packet.time
                self._queued_bytes += len(packet.data)
                is_full = packet.time - self._first_time > MAX_QUEUED_S or self._queued_bytes > MAX_QUEUED_BYTES
                if is_full and packet.keyframe:
                    self._is_replaying = True
                    threading.Thread(target=self._replay, name=self._source, daemon=True).start()
            if not self._is_replaying:
                self._forward(packet)

    def mark_disconnected(self) -> None:
        with self._lock:
            self._is_disconnected = True
            if not self._is_replaying:
                self._queue.put("lost")

    def _forward(self, packet: Packet) -> None:
        self._needs_keyframe &= not packet.keyframe
        if not self._needs_keyframe:
            self._queued_until = max(self._queued_until, packet.time)
            self._queue.put(packet)

    def _replay(self) -> None:
        while not self._models_ready.wait(POLL_INTERVAL_S * 10):
            if self._stopping.is_set():
                return
        try:
            with suppress(ArgusError):  # The worker reports a database that cannot be read.
                self._replay_until_caught_up()
        finally:
            self._wait_for_empty_queue()
            with self._lock:
                # The replay can end inside a group of pictures, so the live stream resumes at a keyframe.
                self._is_replaying, self._needs_keyframe = False, True
                group = self._relay.get_current_gop()
                if group and group[0].time > self._queued_until + SAME_TIME_S:
                    for packet in group:
                        if packet.decode_time <= self._received_until:
                            self._forward(packet)
                if self._is_disconnected:
                    self._queue.put("lost")

    def _replay_until_caught_up(self) -> None:
        """Each pass queues what was recorded during the previous one."""
        slow_pass_count = 0
        while slow_pass_count < MAX_SLOW_PASSES:
            self._wait_for_empty_queue()
            pass_start_time, queued_until = time.monotonic(), self._queued_until
            for packet in self._read_complete_groups(max(queued_until, self._received_until - MAX_REPLAY_S)):
                if packet.keyframe:
                    self._wait_for_empty_queue()
                if self._stopping.is_set():
                    return
                self._forward(packet)
            if self._queued_until == queued_until:
                return
            slow_pass_count += time.monotonic() - pass_start_time > self._queued_until - queued_until

    def _read_complete_groups(self, start: float) -> Iterator[Packet]:
        """Yield each group of pictures that begins after `start`, except the last, which may still be growing."""
        packets = (
            packet
            for recording in self._retention.recordings.list_in_range(self._source, start, self._received_until)
            if recording.path is None
            for packet in read_segment(self._retention.get_path(recording), recording.start)
        )
        group: list[Packet] = []
        for packet in dropwhile(lambda packet: not (packet.keyframe and packet.time > start + SAME_TIME_S), packets):
            if packet.keyframe:
                yield from group
                group = []
            group.append(packet)

    def _wait_for_empty_queue(self) -> None:
        while self._queue.lag and not self._stopping.wait(POLL_INTERVAL_S):
            continue
