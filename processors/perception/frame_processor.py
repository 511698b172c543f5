"""Processes one camera's frames: motion gate, then tracking, then static change detection."""

from collections.abc import Sequence

import cv2
import numpy as np
import supervision as sv

from memory.geometry import Box
from memory.observations import (
    OCCLUSION_GRID,
    BackgroundSnapshot,
    Observation,
    SceneChange,
    TrackSnapshot,
    TrackUpdate,
    VisibilityChange,
)
from processors.background.motion_gate import MotionGate
from processors.background.registration import is_blank
from processors.config import BACKGROUND, CHANGES, SAMPLING
from processors.detection.detections import WHOLE_INPUT_PX, detect_objects
from processors.imaging.masks import Mask, Polygon, close_mask
from processors.media.decoder import DecodedFrame
from processors.media.packets import Image
from processors.perception.view_monitor import ViewMonitor
from processors.perception_models import PerceptionModels
from processors.static_objects.detector import Decision
from processors.static_objects.handheld import HandheldDetector
from processors.tracking.depictions import find_depictions
from processors.tracking.tracker import ObjectTracker

THUMBNAIL_INTERVAL_S = 1.0


class FrameProcessor:
    def __init__(
        self,
        models: PerceptionModels,
        first_frame: DecodedFrame,
        background: Image | None,
        masks: Sequence[Polygon],
        *,
        every_frame: bool,
    ) -> None:
        self._models, self._size, self._masks = models, first_frame.size, masks
        self._gate, self._handheld_detector = MotionGate(first_frame, masks), HandheldDetector(models)
        self._tracker = ObjectTracker(models.detector, every_frame=every_frame)
        self._evaluated_at = self._thumbnail_at = 0.0
        self._pending: list[Observation] = []
        self._occlusion_grid = np.zeros(OCCLUSION_GRID, bool)
        models.embedder.warm_up()
        detections = detect_objects(models.detector, first_frame.image, WHOLE_INPUT_PX)
        self._depictions = self._gate.ignored_boxes = find_depictions(
            models.get_scorer(), first_frame.image, detections
        )
        self._blank_since: float | None = None
        self._is_blank = False
        self._tracker.update(detections, first_frame.time, self._gate, self._gate.motion_mask)
        self._view_monitor = ViewMonitor(models, first_frame, self._tracker.boxes, background, self._pending)
        self._scan(first_frame, detections)

    @property
    def is_camera_stable(self) -> bool:
        return self._view_monitor.is_camera_stable

    @property
    def is_idle(self) -> bool:
        settle_s = CHANGES.settle_at_person_s if self._tracker.has_active_tracks else CHANGES.settle_s
        is_settled = self._evaluated_at - self._gate.last_motion_at >= settle_s + SAMPLING.active_after_settling_s
        return is_settled and not self._tracker.has_pending_tracks

    @property
    def interval_multiplier(self) -> float:
        return self._tracker.interval_multiplier

    @property
    def foreground(self) -> Mask:
        return self._view_monitor.background.foreground

    @property
    def tracks(self) -> tuple[TrackSnapshot, ...]:
        return self._tracker.snapshots

    @property
    def decisions(self) -> list[Decision]:
        return self._view_monitor.change_detector.decisions

    def has_changed(self, frame: DecodedFrame) -> bool:
        return frame.size != self._size or self._gate.has_motion(frame)

    def process_frame(self, frame: DecodedFrame) -> list[Observation]:
        if frame.size != self._size:
            self._size, self._gate = frame.size, MotionGate(frame, self._masks)
            self._view_monitor = ViewMonitor(
                self._models, frame, self._tracker.boxes, self._view_monitor.background.image, self._pending
            )
        background = self._view_monitor.background
        self._gate.edge_tolerance, self._gate.ignored_boxes = (
            background.edge_tolerance,
            (self._view_monitor.scanner.screens + self._depictions) * self.is_camera_stable,
        )
        self._gate.update(frame)
        idle_interval = (
            SAMPLING.quiet_evaluation_interval_s if background.foreground.any() else SAMPLING.idle_evaluation_interval_s
        )
        interval = (
            idle_interval if self.is_idle and not self._gate.has_global_change else SAMPLING.evaluation_interval_s
        )
        is_due = frame.time - self._evaluated_at >= interval
        if is_due:
            background.update_foreground(frame, self._tracker.boxes)
            background.foreground &= 1 - self._gate.exclusion_mask
        detections = self._tracker.process_frame(frame, self._gate, background.foreground)
        if is_due:
            self._evaluate_frame(frame, detections)
        self._report_visibility(frame)
        self._report_tracks(frame)
        for item in self._pending:
            if isinstance(item, BackgroundSnapshot) and item.camera_shift:
                self._depictions = [box.transform(item.camera_shift) for box in self._depictions]
        observations, self._pending[:] = self._pending.copy(), []
        return observations

    def _evaluate_frame(self, frame: DecodedFrame, detections: sv.Detections) -> None:
        view_monitor, people, self._evaluated_at = self._view_monitor, self._tracker.boxes, frame.time
        moved_fraction = self._gate.get_moved_fraction(Box(0, 0, 1, 1), frame.time - CHANGES.settle_s / 2)
        if view_monitor.check_view(
            frame,
            people,
            is_still=moved_fraction < BACKGROUND.max_still_motion_fraction + sum(person.area for person in people) / 2,
        ):
            self._detect_changes(frame, detections, people)
        occlusion_mask = self._compute_occlusion_mask()
        self._occlusion_grid = cv2.resize(cv2.blur(occlusion_mask * np.uint8(255), (5, 5)), OCCLUSION_GRID[::-1]) > 110
        is_shaking = not self.is_camera_stable and frame.time - view_monitor.unstable_since < BACKGROUND.max_shake_s
        is_due = view_monitor.scanner.is_due(
            frame.time, view_monitor.disturbed_at, is_camera_stable=self.is_camera_stable
        )
        if is_due and not is_shaking and not is_blank(frame.gray):
            detections = detect_objects(self._models.detector, frame.image, WHOLE_INPUT_PX)
            if view_monitor.opened_at == frame.time:
                self._depictions = find_depictions(self._models.get_scorer(), frame.image, detections)
                self._tracker.drop_unmatched_tracks(detections)
            self._scan(frame, detections)

    def _detect_changes(self, frame: DecodedFrame, detections: sv.Detections, people: list[Box]) -> None:
        view_monitor = self._view_monitor
        if change := view_monitor.change_detector.detect(frame, self._gate, people, view_monitor.scanner.known_objects):
            self._record_change(change)
            view_monitor.emit_snapshot(frame)
        if frame.time - self._gate.last_motion_at >= CHANGES.settle_s + SAMPLING.active_after_settling_s:
            view_monitor.refresh_background(frame, people)
        view_monitor.update_snapshot(frame, has_people=bool(people))
        self._pending += self._handheld_detector.update(
            frame, detections, people, view_monitor.background.foreground, view_monitor.scanner
        )

    def _scan(self, frame: DecodedFrame, detections: sv.Detections) -> None:
        scanner, foreground = self._view_monitor.scanner, self._view_monitor.background.foreground
        if scan_result := scanner.scan_frame(
            frame, detections, self._gate, foreground, self._tracker.boxes, is_camera_stable=self.is_camera_stable
        ):
            self._pending.append(scan_result)

    def _record_change(self, change: SceneChange) -> None:
        self._pending.append(change)
        self._view_monitor.scanner.apply_change(change)
        for arrival in change.arrivals:
            self._handheld_detector.drop_tracks_at(arrival.detection.box)

    def _compute_occlusion_mask(self) -> Mask:
        """Where foreground occludes the background."""
        occluded = self._view_monitor.change_detector.occluded
        return close_mask(self._view_monitor.background.foreground, 3) | occluded if self.is_camera_stable else occluded

    def _report_visibility(self, frame: DecodedFrame) -> None:
        self._blank_since = (self._blank_since or frame.time) if is_blank(frame.gray) else None
        is_long_blank = self._blank_since is not None and frame.time - self._blank_since >= BACKGROUND.blank_report_s
        if is_long_blank != self._is_blank:
            self._is_blank = is_long_blank
            self._pending.append(VisibilityChange(frame.time, self._blank_since))

    def _report_tracks(self, frame: DecodedFrame) -> None:
        tracks = self._tracker.snapshots
        has_motion = frame.time - self._gate.last_motion_at < SAMPLING.reporting_s
        if not (tracks or has_motion or self._pending or self._occlusion_grid.any()):
            return
        thumbnail = None
        if frame.time - self._thumbnail_at >= THUMBNAIL_INTERVAL_S and (tracks or self._occlusion_grid.any()):
            self._thumbnail_at, thumbnail = frame.time, frame.thumbnail
        self._pending.append(TrackUpdate(frame.time, tracks, self._occlusion_grid, thumbnail))
