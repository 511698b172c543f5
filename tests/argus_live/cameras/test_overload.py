import threading

import pytest

from argus_live.cameras import packet_queue as limits
from argus_live.cameras.load_shedding import MAX_SLOWDOWN, SLOWDOWN_STEP, LoadShedder
from argus_live.cameras.packet_queue import PacketQueue
from processors.media.packets import Packet, VideoFormat


class QueueSimulation:
    """A packet queue on a virtual clock that each packet advances by 0.1 s."""

    def __init__(self, size=10, keyframes=10):
        self.count, self._size, self._keyframes = 0, size, keyframes
        self.queue = PacketQueue(lambda: self.count / 10)

    def put_packets(self, count):
        for _ in range(count):
            keyframe = self.count % self._keyframes == 0
            self.queue.put(Packet(bytes(self._size), self.count, self.count, keyframe, VideoFormat("h264", 2, 2)))
            self.count += 1

    def drain(self):
        return list(iter(lambda: self.queue.get(0), None))


def test_packets_are_queued_while_the_models_load():
    simulation = QueueSimulation()
    simulation.put_packets(250)
    assert simulation.queue.is_starting and len(simulation.drain()) == 250
    assert not simulation.queue.is_starting


def test_slow_worker_keeps_the_newest_frames_and_counts_the_dropped_ones():
    simulation, question = QueueSimulation(), threading.Event()
    simulation.put_packets(1)
    simulation.drain()
    simulation.queue.put(question)
    simulation.put_packets(1004)
    first_item, *packets = simulation.drain()
    assert first_item is question and packets[0].keyframe and packets[-1].time == 1004
    assert len(packets) <= 10 * (limits.MAX_WAIT_S + 1) and simulation.queue.dropped == 1004 - len(packets)


def test_queue_is_bounded_for_a_camera_without_keyframes(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    simulation = QueueSimulation(size=1000, keyframes=500)
    simulation.put_packets(502)
    assert [packet.time for packet in simulation.drain()] == [500, 501]


@pytest.mark.parametrize(("lag_duration_s", "notices"), [(1, 0), (60, 2)], ids=["transient", "overload"])
def test_overload_lowers_the_rate_publishes_one_notice_and_recovers(lag_duration_s, notices):
    load = LoadShedder()
    notice_sequence = [load.observe(2.0, second) for second in range(lag_duration_s + 1)]
    assert load.slowdown == (MAX_SLOWDOWN if notices else 1)
    notice_sequence += [load.observe(0.0, 100 + second) for second in range(60)]
    assert load.slowdown == 1 and len(list(filter(None, notice_sequence))) == notices


def test_rate_is_not_lowered_further_while_the_backlog_shrinks():
    load = LoadShedder()
    for second, lag in enumerate([1.5, 2, 2.9, 2.7, 2.4, 2.1, 1.8, 1.5, 1.2]):
        load.observe(lag, second)
    assert load.slowdown == SLOWDOWN_STEP
