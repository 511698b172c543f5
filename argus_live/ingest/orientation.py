"""Decides each source's rotation: from the `rotation` setting, or else from the people in its images."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from argus_live.core.context import AppContext
from argus_live.settings.validation import find_key
from memory.repositories.rotations import RotationRepository
from processors.detection.detectors import Detector
from processors.media.decoder import DecodedFrame
from processors.media.seek import Piece, decode, decode_at_times, read_piece_packets
from processors.perception.orientation import OrientationEstimator

MAX_DECODED_S, SAMPLE_INTERVAL_S = 60.0, 0.5
"""A file up to this length is sampled at this interval. It may have too few keyframes."""
KEYFRAME_COUNT = 16
"""The samples of a longer file."""


class SourceOrientation:
    def __init__(self, source: str, app_context: AppContext, get_detector: Callable[[], Detector]) -> None:
        self._source, self._app_context = source, app_context
        self._rotations = RotationRepository(app_context.database)
        self._estimator = OrientationEstimator(get_detector)
        self.degrees = self._get_configured(self._rotations.get_rotation(source))
        """Counterclockwise. Any thread may read it."""

    def orient_file(self, pieces: Sequence[Piece]) -> None:
        """Decide the rotation of a whole file from a sample of its frames."""
        self.degrees = self._get_configured(0)
        if self._is_automatic():
            for frame in _sample_frames(pieces):
                self.observe(frame)
                if self._estimator.rotation is not None:
                    break
        self.save(0)

    def observe(self, frame: DecodedFrame) -> None:
        """`frame` has been rotated by `degrees`."""
        if self._estimator.rotation is None and self._is_automatic() and (rotation := self._estimator.update(frame)):
            self.degrees = (self.degrees + rotation) % 360
            self._app_context.publish_notice(
                f"{self._source} is not upright, so Argus rotates its picture by {self.degrees} degrees anticlockwise. "
                "The `rotation` setting overrules this."
            )

    def save(self, since: float) -> None:
        """Store the rotation that applies from `since`, if that or its setting has changed."""
        self.degrees = self._get_configured(self.degrees)
        self._rotations.set_rotation(self._source, since, self.degrees)

    def _get_configured(self, default: int) -> int:
        configured = self._app_context.settings.rotation
        return configured.get(find_key(configured, self._source), default)

    def _is_automatic(self) -> bool:
        """Zones and masks were drawn on the image as it is, so it must not turn under them."""
        has_polygons = self._app_context.get_zones(self._source) or self._app_context.get_masks(self._source)
        return not has_polygons and self._get_configured(-1) < 0


def _sample_frames(pieces: Sequence[Piece]) -> Iterator[DecodedFrame]:
    start, duration = pieces[0].start, pieces[-1].end - pieces[0].start
    if duration <= MAX_DECODED_S:
        return decode_at_times(pieces, (start + np.arange(0, duration, SAMPLE_INTERVAL_S)).tolist())
    times = start + np.linspace(0, duration, KEYFRAME_COUNT, endpoint=False)
    return (frame for time in times.tolist() for frame in decode(islice(read_piece_packets(pieces, time, time), 1)))
