"""ByteTrack (Zhang et al., 2022) on real timestamps, which allows a variable frame rate.

The `trackers` package has one too, but requires the OpenCV build that needs libGL and overwrites the headless one.
"""

import math
from collections import Counter
from collections.abc import Callable
from itertools import count

import lap
import numpy as np
import supervision as sv

from memory.geometry import Box
from processors.detection.detections import Detection, list_rows

MEASUREMENT_NOISE = 0.05
"""The standard deviation of a detection's box, in box sizes."""
ACCELERATION_NOISE = 0.15
"""The process noise of the velocity, in box sizes per second per square root of a second."""
INITIAL_VELOCITY_NOISE = 1.5
"""The standard deviation of a new track's velocity, in box sizes per second."""
MAX_EXTRAPOLATION_S = 1.5
"""An unmatched track is extrapolated at constant velocity for this long, and then held in position."""
# The minimum IoU and the box buffer for each association stage.
HIGH_SCORE_MATCH = (0.2, 0.0)
LOW_SCORE_MATCH = (0.4, 0.0)
BUFFERED_MATCH = (0.15, 0.5)
"""A later stage, for large displacements between two processed frames."""
MAX_JUMP_DISTANCE, MIN_JUMP_HEIGHT_RATIO = 0.5, 0.75
"""The maximum displacement between two processed frames, in box heights, and the minimum ratio of the heights."""
MIN_HITS = 3


class Track:
    """A constant-velocity Kalman filter on the box's center and size. All four share one covariance."""

    def __init__(self, track_id: int, detection: Detection, time: float) -> None:
        self.track_id, self.first_seen, self.first_box = track_id, time, detection.box
        self.box, self.score, self.last_seen = detection.box, detection.score, time
        self.hits, self.misses = 1, 0
        self._votes = Counter({detection.label: 1})
        self._state = np.array([_to_center_size(detection.box), np.zeros(4)])
        self._covariance = np.diag([MEASUREMENT_NOISE**2, INITIAL_VELOCITY_NOISE**2])

    @property
    def label(self) -> str:
        return self._votes.most_common(1)[0][0]

    @property
    def is_confirmed(self) -> bool:
        return self.hits >= MIN_HITS

    def predict_box(self, time: float) -> Box:
        x, y = (self._state[0, :2] + self._state[1, :2] * min(time - self.last_seen, MAX_EXTRAPOLATION_S)).tolist()
        width, height = self._state[0, 2:].tolist()
        return Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    def update(self, detection: Detection, time: float) -> None:
        dt = min(time - self.last_seen, MAX_EXTRAPOLATION_S)
        transition = np.array([[1, dt], [0, 1]])
        process_noise = ACCELERATION_NOISE**2 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        state, covariance = transition @ self._state, transition @ self._covariance @ transition.T + process_noise
        gain = covariance[:, 0] / (covariance[0, 0] + MEASUREMENT_NOISE**2)
        self._state = state + np.outer(gain, _to_center_size(detection.box) - state[0])
        self._state[1, 2:] = 0  # Size wobbles with limbs and occlusion; a trend in it misleads.
        self._covariance = covariance - np.outer(gain, covariance[0])
        self._votes[detection.label] += 1
        self.box, self.score, self.last_seen = detection.box, detection.score, time
        self.hits, self.misses = self.hits + 1, 0

    def mark_stationary(self, time: float) -> None:
        """Keep the track alive without a detection, because its box has no motion."""
        self._state[1] = 0
        self.last_seen, self.misses = time, 0


class ByteTrack:
    def __init__(self, high_score: float) -> None:
        self.tracks: list[Track] = []
        self._high_score = high_score
        self._track_ids = count(1)

    def update(self, detections: sv.Detections, time: float, can_start_track: Callable[[Detection], bool]) -> None:
        """Match high-score detections first, then match low-score ones to the remaining tracks."""
        rows = list_rows(detections)
        confident = [detection for detection in rows if detection.score >= self._high_score]
        weak = [detection for detection in rows if detection.score < self._high_score]
        tracks, confident = _match_by_iou(
            [t for t in self.tracks if t.is_confirmed], confident, time, *HIGH_SCORE_MATCH
        )
        tracks, weak = _match_by_iou(tracks, weak, time, *LOW_SCORE_MATCH)
        tracks, confident = _match_by_iou(
            tracks + [t for t in self.tracks if not t.is_confirmed], confident, time, *BUFFERED_MATCH
        )
        tracks, _ = _match_by_iou(tracks, weak, time, *LOW_SCORE_MATCH)
        tracks, confident = _match_jump(tracks, confident, time)
        for track in tracks:
            track.misses += 1
        self.tracks += [
            Track(next(self._track_ids), detection, time) for detection in confident if can_start_track(detection)
        ]


def _match_by_iou(
    tracks: list[Track], detections: list[Detection], time: float, min_iou: float, buffer: float
) -> tuple[list[Track], list[Detection]]:
    """Update the matched tracks, and return the unmatched tracks and detections."""
    if not tracks or not detections:
        return tracks, detections
    boxes = [(_buffer_box(s.box, buffer), s.label == "person") for s in detections]
    predictions = [(_buffer_box(t.predict_box(time), buffer), t.label == "person") for t in tracks]
    # The detector confuses cars with trucks and cats with dogs, so only the person class must agree.
    overlap = np.array(
        [
            [bbox.iou(box) * (is_person_track == is_person) for box, is_person in boxes]
            for bbox, is_person_track in predictions
        ]
    )
    _, columns, _ = lap.lapjv(1 - overlap, extend_cost=True, cost_limit=1 - min_iou)
    pairs = {row: column for row, column in enumerate(columns.tolist()) if column >= 0}
    for row, column in pairs.items():
        tracks[row].update(detections[column], time)
    return (
        [track for row, track in enumerate(tracks) if row not in pairs],
        [detection for column, detection in enumerate(detections) if column not in pairs.values()],
    )


def _match_jump(tracks: list[Track], detections: list[Detection], time: float) -> tuple[list[Track], list[Detection]]:
    """Match a single newly lost track to a single similar detection nearby, as after an abrupt start or turn."""
    lost = [track for track in tracks if not track.misses]
    if len(lost) == len(detections) == 1:
        track, (box, label, _) = lost[0], detections[0]
        is_near = math.dist(box.center, track.box.center) < MAX_JUMP_DISTANCE * box.height
        if (
            is_near
            and label == track.label
            and MIN_JUMP_HEIGHT_RATIO < box.height / track.box.height < 1 / MIN_JUMP_HEIGHT_RATIO
        ):
            track.update(detections[0], time)
            return [other for other in tracks if other is not track], []
    return tracks, detections


def _to_center_size(box: Box) -> list[float]:
    return [*box.center, box.width, box.height]


def _buffer_box(box: Box, fraction: float) -> Box:
    x, y = box.width * fraction, box.height * fraction / 2
    return Box(box.left - x, box.top - y, box.right + x, box.bottom + y)
