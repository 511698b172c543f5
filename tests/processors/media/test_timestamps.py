from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from processors.media.packets import Packet, VideoFormat
from processors.media.timestamps import MAX_DRIFT_S, StreamClock, WallClock

START = 1_800_000_000.0


def assign_timestamps(camera_timestamps, arrivals, reorder_delays=None):
    """The timestamps assigned to frames, given the camera's DTS and their arrival times."""
    now = START

    def iter_packets():
        nonlocal now
        for index, (time, arrival) in enumerate(zip(camera_timestamps, arrivals, strict=True)):
            now = START + arrival
            yield Packet(
                b"", time + (reorder_delays[index] if reorder_delays else 0), time, not index, VideoFormat("h264", 2, 2)
            )

    return [packet.time - START for packet in StreamClock(lambda: now).assign_timestamps(iter_packets())]


def test_wrong_frame_rate_does_not_drift_from_arrival_time():
    arrivals = [number / 21 for number in range(21 * 600)]
    assert assign_timestamps([number / 25 for number in range(len(arrivals))], arrivals) == pytest.approx(
        arrivals, abs=0.1
    )


def test_outlier_timestamps_do_not_reorder_frames():
    arrivals = [number / 10 for number in range(100)]
    camera_timestamps = [time + {30: 7200, 31: 7200, 60: -9000}.get(number, 0) for number, time in enumerate(arrivals)]
    assert assign_timestamps(camera_timestamps, arrivals) == pytest.approx(arrivals, abs=1e-3)


def test_initial_burst_is_backdated():
    camera_timestamps = [number / 10 for number in range(40)]
    assert assign_timestamps(camera_timestamps, [max(time, 1.5) for time in camera_timestamps]) == pytest.approx(
        camera_timestamps, abs=1e-3
    )


def test_b_frames_keep_their_order_under_jitter():
    camera_timestamps, reorder_delays = [number / 10 for number in range(301)], [0.1, *[0.3, 0, 0] * 100]
    times = assign_timestamps(
        camera_timestamps,
        [time + 0.3 + 0.09 * (number * 7 % 3 == 0) for number, time in enumerate(camera_timestamps)],
        reorder_delays,
    )
    expected = [time + reorder_delay for time, reorder_delay in zip(camera_timestamps, reorder_delays, strict=True)]
    assert sorted(range(301), key=times.__getitem__) == sorted(range(301), key=expected.__getitem__)


@given(st.lists(st.tuples(st.floats(-1e5, 1e5) | st.floats(0, 0.2), st.floats(0.02, 20)), min_size=3, max_size=60))
def test_timestamps_are_monotonic_near_arrival_and_never_in_the_future(steps):
    camera_timestamps, arrivals = (list(accumulate(column)) for column in zip(*steps, strict=True))
    times = assign_timestamps(camera_timestamps, arrivals)
    assert all(earlier < later for earlier, later in pairwise(times))
    assert all(
        -0.002 <= arrival - time <= MAX_DRIFT_S + 0.002 for time, arrival in list(zip(times, arrivals, strict=True))[1:]
    )


def test_clock_slews_after_the_system_clock_steps_back():
    system, steady, times = 100.0, 0.0, []
    clock = WallClock(0, lambda: system, lambda: steady)
    for second in range(40):
        system, steady = system + (-9 if second == 5 else 1), steady + 1
        times.append(clock.now())
    assert all(0.5 <= later - earlier <= 1 for earlier, later in pairwise(times))
    assert times[-1] == system
