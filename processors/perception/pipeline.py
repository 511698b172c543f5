"""Packets in, observations out, for one camera or one chunk of a file."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence

import cv2

from memory.errors import ArgusError
from memory.observations import Observation
from processors.config import SAMPLING
from processors.imaging.masks import Polygon
from processors.media.decoder import DecodedFrame
from processors.media.images import from_jpeg
from processors.media.packets import Packet
from processors.perception.frame_processor import FrameProcessor
from processors.perception.frame_sampler import FrameSampler
from processors.perception_models import PerceptionModels
from processors.tracking.tracker import SIZES_PX

DUE_FRACTION = 0.85
"""A frame this far into the interval is due: frame times never divide it exactly."""


class Pipeline:
    """Not thread-safe. `background` is an earlier background JPEG to compare with. `masks` are areas to ignore."""

    def __init__(
        self,
        models: PerceptionModels,
        *,
        every_frame: bool = False,
        background: bytes | None = None,
        masks: Sequence[Polygon] = (),
    ) -> None:
        cv2.setNumThreads(0)  # The images are small, and OpenCV's threads cost more than they save.
        self.interval = 0.0 if every_frame else SAMPLING.frame_interval_s
        """Seconds between the frames that are processed while anything moves. Raise it under overload."""
        self.on_frame: Callable[[DecodedFrame], None] | None = None
        """Called with each frame that is processed."""
        self.processor: FrameProcessor | None = None
        self._models, self._every_frame, self._background_jpeg, self._masks = models, every_frame, background, masks
        self._sampler = FrameSampler(self._is_idle, self._has_changed, every_frame=every_frame)
        self._processed_at = self._failed_at = -math.inf
        self._damaged_at = math.inf
        self._is_detector_prepared = False

    @property
    def is_camera_stable(self) -> bool:
        """False while the camera moves, and just after a cut."""
        return self.processor is None or self.processor.is_camera_stable

    def feed(self, packet: Packet) -> list[Observation]:
        return self._process_frames(self._sampler.feed(packet))

    def catch_up(self) -> list[Observation]:
        """Process the packets that an idle scene has left undecoded."""
        return self._process_frames(self._sampler.decode_deferred())

    def finish(self) -> list[Observation]:
        return self._process_frames(self._sampler.finish())

    def _is_idle(self) -> bool:
        return self.processor is not None and self.processor.is_idle

    def _has_changed(self, frame: DecodedFrame) -> bool:
        return self.processor is None or self.processor.has_changed(frame)

    def _process_frames(self, frames: Iterable[DecodedFrame]) -> list[Observation]:
        observations: list[Observation] = []
        for frame in frames:
            if self._is_damaged(frame):
                continue
            interval = self.interval * (self.processor.interval_multiplier if self.processor else 1)
            if (
                frame.time - self._processed_at <= interval * DUE_FRACTION
                or frame.time < self._failed_at + SAMPLING.restart_delay_s
            ):
                continue
            self._processed_at = frame.time
            observations += self._process_frame(frame)
            if self.on_frame:
                self.on_frame(frame)
        return observations

    def _is_damaged(self, frame: DecodedFrame) -> bool:
        """The decoder flags the frame that lost data, but smears every frame up to the next whole keyframe."""
        if frame.is_corrupt:
            self._damaged_at = min(self._damaged_at, frame.time)
        elif frame.is_keyframe:
            self._damaged_at = math.inf
        return self._damaged_at <= frame.time < self._damaged_at + SAMPLING.max_damage_s

    def _process_frame(self, frame: DecodedFrame) -> list[Observation]:
        """An unexpected error discards the background, which may be its cause, so that it cannot recur forever."""
        try:
            if self.processor is None:
                jpeg, self._background_jpeg = self._background_jpeg, None
                background = from_jpeg(jpeg) if jpeg else None
                self.processor = FrameProcessor(
                    self._models, frame, background, self._masks, every_frame=self._every_frame
                )
            elif not self._is_detector_prepared:
                # Not on the first frame, whose events would wait for input sizes that only motion needs.
                for size in SIZES_PX:
                    self._models.detector.prepare(*frame.size, size)
                self._is_detector_prepared = True
            return self.processor.process_frame(frame)
        except ArgusError:
            raise
        except Exception:
            logging.getLogger(__name__).exception(
                "Perception failed, and restarts from a new background. Please report it."
            )
            self.processor, self._failed_at = None, frame.time
            return []
