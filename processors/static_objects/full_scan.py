"""Periodic full-frame detection, which finds the objects that are part of the background."""

import supervision as sv

from memory.geometry import Box
from memory.labels import FURNITURE, MOVERS
from memory.observations import ObjectDetection, ScanResult, SceneChange
from processors.background.motion_gate import MotionGate
from processors.config import CHANGES, SAMPLING
from processors.detection.detections import SCREENS, Detection, list_rows, select_distinct
from processors.imaging.masks import Mask, compute_fill_fraction
from processors.imaging.photometry import compute_correlation
from processors.media.decoder import DecodedFrame
from processors.media.images import crop_image
from processors.perception_models import PerceptionModels

MAX_DETECTIONS_PER_SCAN = 24
"""Each costs an embedding. The remainder is deferred to the next scan."""
WORN_LABELS = frozenset({"tie", "backpack", "handbag"})


class FullFrameScanner:
    def __init__(self, models: PerceptionModels, first_frame: DecodedFrame, people: list[Box]) -> None:
        self._models, self._initial_image, self._initial_people = models, first_frame.small, people
        self._opened_at = first_frame.time
        self._scanned_at: float | None = None
        self.known_objects: list[Detection] = []

    @property
    def screens(self) -> list[Box]:
        return [known.box for known in self.known_objects if known.label in SCREENS]

    def has_object_at(self, box: Box) -> bool:
        """Whether a known object overlaps `box`."""
        return any(box.matches(known.box) for known in self.known_objects)

    def is_due(self, time: float, disturbed_at: float, *, is_camera_stable: bool) -> bool:
        if self._scanned_at is None:
            return True
        if not is_camera_stable or self._scanned_at == self._opened_at:
            return time - self._scanned_at >= (
                SAMPLING.second_scan_delay_s if is_camera_stable else SAMPLING.unstable_scan_interval_s
            )
        return time - self._scanned_at >= (
            SAMPLING.active_scan_interval_s if disturbed_at > self._scanned_at else SAMPLING.idle_scan_interval_s
        )

    def reset_initial_image(self, frame: DecodedFrame) -> None:
        """Call this after a global appearance change in which no object moved."""
        self._initial_image = frame.small

    def apply_change(self, change: SceneChange) -> None:
        removals, arrivals = (
            [static_change for static_change in group if not static_change.is_tentative]
            for group in (change.removals, change.arrivals)
        )
        self.known_objects = [
            known for known in self.known_objects if all(not known.box.matches(item.detection.box) for item in removals)
        ]
        self.known_objects += [
            Detection(item.detection.box, item.detection.label, item.detection.confidence) for item in arrivals
        ]

    def apply_camera_shift(self, affine: tuple[float, ...], frame: DecodedFrame) -> None:
        self.known_objects = [known._replace(box=known.box.transform(affine)) for known in self.known_objects]
        self.reset_initial_image(frame)

    def scan_frame(
        self,
        frame: DecodedFrame,
        detections: sv.Detections,
        gate: MotionGate,
        foreground: Mask,
        people: list[Box],
        *,
        is_camera_stable: bool,
    ) -> ScanResult | None:
        """The resting objects that have not been reported yet."""
        # Repeated scans accumulate false positives, so later scans use a higher threshold.
        min_score = self._models.detector.confidence + CHANGES.naming_margin * (
            self._scanned_at is not None or not is_camera_stable
        )
        self._scanned_at = frame.time

        def is_at_rest(item: Detection) -> bool:
            if gate.is_excluded(item.box):
                return False
            if item.label in FURNITURE or all(not item.box.is_mostly_inside(person) for person in people):
                return not is_camera_stable or compute_fill_fraction(foreground, item.box) < (
                    0.4 if item.label in FURNITURE else 0.08
                )
            is_static = (
                gate.get_moved_fraction(item.box, frame.time - SAMPLING.second_scan_delay_s + 1) < 0.02
                and frame.time > self._opened_at
            )
            return (
                is_camera_stable
                and is_static
                and item.label not in WORN_LABELS
                and compute_fill_fraction(foreground, item.box) < 0.08
            )

        found: list[Detection] = []
        resting = select_distinct(
            detections, lambda row: row.score >= min_score and row.label not in MOVERS and is_at_rest(row)
        )
        for item in list_rows(resting):
            earlier = found + self.known_objects * is_camera_stable
            is_duplicate = any(
                known.label == item.label and (item.box.is_inside(known.box) or known.box.is_inside(item.box))
                for known in earlier
            )
            if (
                not is_duplicate
                and not (is_camera_stable and self.has_object_at(item.box))
                and len(found) < MAX_DETECTIONS_PER_SCAN
            ):
                found.append(item)
        if not found:
            return None
        self.known_objects += found * is_camera_stable
        objects = tuple(
            ObjectDetection(
                item.box, item.label, item.score, self._models.embedder.compute_descriptor(frame.image, item.box, None)
            )
            for item in found
        )
        new_objects = tuple(
            detection
            for detection in objects
            if not is_camera_stable or (detection.label not in FURNITURE and self._is_new(detection.box, frame))
        )
        return ScanResult(frame.time, objects, new_objects, frame.thumbnail, is_camera_stable)

    def _is_new(self, box: Box, frame: DecodedFrame) -> bool:
        if self._initial_image.shape != frame.small.shape or any(
            box.intersection_area(person) for person in self._initial_people
        ):
            return False
        return compute_correlation(crop_image(self._initial_image, box), crop_image(frame.small, box)) < 0.3
