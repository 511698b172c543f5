"""People's tracks as MOTChallenge rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from memory.geometry import Box
from memory.observations import TrackUpdate

TIME_TOLERANCE_S = 1e-3


def write_mot(
    updates: Iterable[TrackUpdate], frame_times: Sequence[float], width: int, height: int, path: Path
) -> None:
    """One row for each person in each frame, counted from 1, interpolated between the frames that were examined."""
    trajectories: defaultdict[tuple[int, float], dict[float, Box]] = defaultdict(dict)
    for update in updates:
        for track in update.tracks:
            if track.label == "person":
                # Track ids restart in each chunk of a long file, so `first_seen` is part of the key.
                trajectories[track.track_id, track.first_seen] |= {
                    track.first_seen: track.first_box,
                    track.last_seen: track.box,
                }
    times, rows = np.array(frame_times), []
    for number, boxes in enumerate(trajectories.values(), 1):
        observed_times = sorted(boxes)
        first, last = np.searchsorted(
            times, [observed_times[0] - TIME_TOLERANCE_S, observed_times[-1] + TIME_TOLERANCE_S]
        )
        sides = np.array([boxes[time] for time in observed_times]) * [width, height, width, height]
        left, top, right, bottom = (np.interp(times[first:last], observed_times, side) for side in sides.T)
        rows += [
            (first + i + 1, number, left[i] + 1, top[i] + 1, right[i] - left[i], bottom[i] - top[i])
            for i in range(last - first)
        ]
    lines = ("{},{},{:.1f},{:.1f},{:.1f},{:.1f},1,-1,-1,-1\n".format(*row) for row in sorted(rows))
    path.write_text("".join(lines), encoding="utf-8")
