"""A network camera whose packets and arrival times are supplied by the test.

Everything after the connection is real, so a day or a system suspend can be simulated instantly.
"""

import queue
import time
from functools import partial

from argus_live.cameras import capture
from processors.media.timestamps import WallClock
from tests.polling import wait_until

ADDRESS = "rtsp://127.0.0.1:9/scripted"


class ScriptedCamera:
    """`patch` is `setattr`, or pytest's, which is undone."""

    def __init__(self, cameras, patch=setattr, name="hall"):
        self.now, self.awake = time.time(), 0.0
        """The system clock, and the one that neither steps nor counts sleep."""
        self._cameras, self._pending = cameras, queue.Queue(1)
        patch(capture, "connect", self._iter_packets)
        patch(capture, "WallClock", partial(WallClock, system=lambda: self.now, steady=lambda: self.awake))
        cameras.add(f"{name}={ADDRESS}")
        self._worker = cameras._cameras[name].worker
        self._recording_queue = cameras._cameras[name].recording_queue
        assert self._worker.ready.wait(120)

    def send(self, packets, interval_s):
        """Each arrives `interval_s` seconds after the last. They never come faster than they can be examined."""
        for packet in packets:
            self._pending.put((packet, interval_s))
            if packet.keyframe:
                self._wait_until_drained()
        self._wait_until_drained()

    def _wait_until_drained(self):
        """Wait until every packet sent has left its queue."""
        self._pending.join()
        self._recording_queue.wait_until_written()
        wait_until(lambda: not self._worker.queue.lag, interval_s=0.001)

    def close(self):
        self._cameras.stop()
        self._pending.put(None)

    def _iter_packets(self, _):
        for packet, interval_s in iter(self._pending.get, None):
            self.now, self.awake = self.now + interval_s, self.awake + interval_s
            yield packet
            self._pending.task_done()
