"""Detects a camera that is mounted sideways or upside down, from the people who walk past it."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from memory.geometry import WHOLE_FRAME, Box
from processors.detection.detections import CROP_INPUT_PX, detect_objects, list_rows
from processors.detection.detectors import PADDING_LEVEL, Detector
from processors.imaging.photometry import measure_changed_fraction
from processors.media.decoder import DecodedFrame
from processors.media.packets import Image
from processors.token_bucket import TokenBucket

ROTATIONS = (0, 90, 180, 270)
MIN_SCORE, MIN_ELONGATION = 0.6, 1.3
"""A standing person is detected with this score, in a box at least this many times as tall as it is wide."""
MIN_MARGIN = 0.3
"""By this a rotated frame's score must beat that of the frame as it is."""
MIN_LEAD = 3
"""The frames by which one rotation must lead all others together."""
MAX_SAME_POSITION_IOU = 0.6
"""Someone who lies in bed also stands upright in a rotated frame, but only in one position."""
MIN_INTERVAL_S, MIN_CHANGED_FRACTION = 0.35, 0.005
"""A frame is examined this long after the previous one, if enough has changed that a person may have moved."""
BUDGET = (24, 1 / 60)
"""Frames examined: the burst, and the refill per second. It bounds the cost of a view that never shows a person."""


class _PersonDetection(NamedTuple):
    score: float
    box: Box
    is_standing: bool


class OrientationEstimator:
    def __init__(self, get_detector: Callable[[], Detector]) -> None:
        self.rotation: int | None = None
        """Degrees counterclockwise that make the frames upright, or None while that is unknown."""
        self._get_detector, self._budget = get_detector, TokenBucket(*BUDGET)
        self._votes = defaultdict[int, list[_PersonDetection]](list)
        self._previous: DecodedFrame | None = None

    def update(self, frame: DecodedFrame) -> int | None:
        """Examine `frame` if it differs from the previous one, and return `rotation`."""
        previous = self._previous
        if previous is None or frame.time - previous.time >= MIN_INTERVAL_S:
            self._previous = frame
            has_changed = previous and measure_changed_fraction(previous.small, frame.small) >= MIN_CHANGED_FRACTION
            if has_changed and self._budget.try_acquire(frame.time):
                self._count_person(frame.small)
        return self.rotation

    def _count_person(self, image: Image) -> None:
        people = {0: self._find_person(image, 0)}
        if people[0].score < 1 - MIN_MARGIN:
            people |= {rotation: self._find_person(image, rotation) for rotation in ROTATIONS[1:]}
        rotation, best = max(people.items(), key=lambda item: item[1].score)
        if best.score < MIN_SCORE or (rotation and people[0].score > best.score - MIN_MARGIN):
            return
        self._votes[rotation].append(best)
        votes = self._votes[rotation]
        has_moved = any(vote.box.iou(best.box) < MAX_SAME_POSITION_IOU for vote in votes)
        is_upright = rotation == 0 or (has_moved and sum(vote.is_standing for vote in votes) > len(votes) / 2)
        if is_upright and 2 * len(votes) - sum(map(len, self._votes.values())) >= MIN_LEAD:
            self.rotation = rotation

    def _find_person(self, image: Image, rotation: int) -> _PersonDetection:
        """The likeliest person in the rotated image, with a score of 0 if there is none."""
        rotated = np.rot90(image, rotation // 90)
        # Padded to the frame's aspect ratio: each input shape costs the detector 35 MB.
        scale = max(np.divide(rotated.shape, image.shape))
        height, width = (round(side * scale) for side in image.shape[:2])
        padded = np.full((height, width, 3), PADDING_LEVEL, np.uint8)
        padded[: len(rotated), : rotated.shape[1]] = rotated
        for box, label, score in list_rows(detect_objects(self._get_detector(), padded, CROP_INPUT_PX)):
            if label == "person":
                return _PersonDetection(score, box, box.height * height >= MIN_ELONGATION * box.width * width)
        return _PersonDetection(0, WHOLE_FRAME, is_standing=False)
