"""Recent activity at each pixel: when a person was there, and how often it moves with nobody near."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from memory.geometry import Box
from processors.background.model import BackgroundModel
from processors.background.motion_gate import MotionGate
from processors.config import CHANGES, EVIDENCE
from processors.imaging.masks import Mask, close_mask, dilate_mask, erode_mask, rasterize_boxes
from processors.media.decoder import DecodedFrame
from processors.media.images import crop_image
from processors.media.packets import Image
from processors.static_objects.color_models import Histogram, PersonColorModel, compare_histograms

RESIDUE_MARGIN = 0.02
MAX_FRAMES, FRAME_SPACING_S = 48, 0.6


@dataclass(slots=True, eq=False)
class ReportedChange:
    time: float
    box: Box
    is_arrival: bool
    histogram: Histogram
    search_count: int = 0
    """How often OWL-ViT has searched for its other end."""


class MotionHistory:
    def __init__(self, like: Mask) -> None:
        self._visited_at = np.zeros(like.shape)
        self._motion_counts, self._decayed_at = rasterize_boxes([], like), 0.0
        self._start_time = 0.0
        self._frames = deque[tuple[float, Image]](maxlen=MAX_FRAMES)
        self._volatility = np.zeros(like.shape, np.float32)
        self._open_ends = deque[ReportedChange](maxlen=4)
        self._reported = deque[ReportedChange](maxlen=16)
        self.person_colors = PersonColorModel()

    def update(self, frame: DecodedFrame, gate: MotionGate, foreground: Mask, people: list[Box]) -> None:
        if len(self._frames) > 1 and self._frames[-1][0] - self._frames[-2][0] < FRAME_SPACING_S:
            self._frames.pop()
        self._frames.append((frame.time, frame.small))
        for person in people:
            crop_image(self._visited_at, person)[:] = frame.time
        start = self._start_time = self._start_time or frame.time
        decay = int(
            (frame.time - start) // EVIDENCE.restless_decay_s - (self._decayed_at - start) // EVIDENCE.restless_decay_s
        )
        self._volatility *= np.float32(np.exp((self._decayed_at - frame.time) / EVIDENCE.volatility_decay_s))
        self._decayed_at = frame.time
        if decay:
            self._motion_counts -= np.minimum(self._motion_counts, min(decay, EVIDENCE.restless_count))
        if gate.last_motion_at == frame.time:  # Foreground as thick as a hand may be a person whom the detector missed.
            bodies = rasterize_boxes(people, foreground)
            self.person_colors.update(
                frame.small, gate.motion_mask & foreground & bodies, 1 - (foreground | bodies & gate.motion_mask)
            )
            self._volatility += gate.motion_mask & (1 - dilate_mask(bodies, 8))
            solid = erode_mask(close_mask(foreground, 1), 3) | bodies
            unattended = dilate_mask(gate.motion_mask & (1 - dilate_mask(solid, 8)), 2)
            self._motion_counts += unattended & (self._motion_counts < 3 * EVIDENCE.restless_count)

    def is_attended(self, box: Box, settled_at: float) -> bool:
        """Whether a person was within reach of `box` shortly before `settled_at`, or since."""
        return float(crop_image(self._visited_at, box.expand(CHANGES.reach)).max()) > settled_at - CHANGES.reach_s

    def get_volatility(self, box: Box) -> float:
        """From 0 to 1, how often `box` has moved lately with no person at it, as screens and doors do."""
        return float(np.minimum(crop_image(self._volatility, box) / EVIDENCE.volatile_count, 1).mean()) ** 2

    def record_change(self, change: ReportedChange) -> None:
        """A change that completes a move consumes the other end, so that neither corroborates a third change."""
        ends = self.list_open_ends(change.time, is_arrival=not change.is_arrival)
        if end := next(
            (
                open_end
                for open_end in reversed(ends)
                if compare_histograms(open_end.histogram, change.histogram) > EVIDENCE.min_color_similarity
            ),
            None,
        ):
            self._open_ends.remove(end)
        else:
            self._open_ends.append(change)
        self._reported.append(change)

    def list_open_ends(self, time: float, *, is_arrival: bool) -> list[ReportedChange]:
        """The recent arrivals whose origin is unknown, or the recent removals whose destination is."""
        return [
            reported_change
            for reported_change in self._open_ends
            if reported_change.is_arrival == is_arrival and time - reported_change.time < EVIDENCE.open_end_s
        ]

    def get_residue(self, box: Box, time: float) -> float:
        """1 if `box` touches a larger change that was just reported, whose rest, shadow or reflection it may be."""
        recent = (
            reported_change.box
            for reported_change in self._reported
            if time - reported_change.time < EVIDENCE.residue_s
        )
        return float(
            any(
                box.area < 0.7 * other.area
                and box.intersection_area(other.expand(RESIDUE_MARGIN + max(other.width, other.height) / 10))
                for other in recent
            )
        )

    def get_restlessness(self, box: Box) -> float:
        """From 0 to 1, how much `box` moves by itself, as leaves and curtains do."""
        return float(np.minimum(crop_image(self._motion_counts, box) / EVIDENCE.restless_count, 1).mean())

    def find_onset(self, box: Box, background: BackgroundModel, settled_at: float) -> float:
        """When `box` took its current appearance. A hand or its shadow may have delayed `settled_at`."""
        current = crop_image(self._frames[-1][1], box)
        previous = background.render(box, current)
        limit = EVIDENCE.max_difference_ratio * cv2.norm(current, previous, cv2.NORM_L1)
        onset = settled_at
        for time, small in reversed(self._frames):
            if cv2.norm(current, crop_image(small, box), cv2.NORM_L1) <= limit:
                onset = min(time, onset)
            elif cv2.norm(previous, crop_image(small, box), cv2.NORM_L1) <= limit:
                break
        return onset
