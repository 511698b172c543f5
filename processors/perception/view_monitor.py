"""Maintains the background and its known objects across camera shifts, night mode and restarts."""

import math
from typing import cast

import cv2

from memory.geometry import Box
from memory.observations import BackgroundSnapshot, Observation
from processors.background.model import BackgroundModel
from processors.background.registration import Warp, estimate_warp, is_blank, normalize_warp, warp_image
from processors.config import BACKGROUND
from processors.detection.detections import WHOLE_INPUT_PX, detect_objects, list_rows
from processors.imaging.masks import Mask, dilate_mask, rasterize_boxes, resize_to_match
from processors.media.decoder import DecodedFrame
from processors.media.images import to_jpeg
from processors.media.packets import Image
from processors.perception_models import PerceptionModels
from processors.static_objects.detector import StaticObjectDetector
from processors.static_objects.full_scan import FullFrameScanner

ALIGN_INTERVAL_S, MIN_SNAPSHOT_INTERVAL_S = 2.0, 5.0


class ViewMonitor:
    """Appends each `BackgroundSnapshot` to `observations`. Resumes from `saved_background` if the view is the same."""

    def __init__(
        self,
        models: PerceptionModels,
        frame: DecodedFrame,
        people: list[Box],
        saved_background: Image | None,
        observations: list[Observation],
    ) -> None:
        self._models, self._observations = models, observations
        self.is_camera_stable = True
        """False from the start of camera motion or a blank frame until a view is established again."""
        self.unstable_since = self.opened_at = self._snapshot_at = self._aligned_at = 0.0
        self._people_seen_at = self._relit_at = -math.inf
        if (
            saved_background is None
            or abs(saved_background.shape[0] / saved_background.shape[1] - frame.size[1] / frame.size[0]) > 0.02
        ):
            self._start_view(frame, people)
            return
        detections = detect_objects(models.detector, saved_background, WHOLE_INPUT_PX)
        background_people = [
            detection.box
            for detection in list_rows(detections)
            if detection.label == "person" and detection.score >= models.detector.confidence
        ]
        image, small = (resize_to_match(saved_background, like, cv2.INTER_AREA) for like in (frame.image, frame.small))
        self._create_detectors(frame, BackgroundModel(image, small, frame.time), background_people)
        self.background.update_foreground(frame, people)
        if self._measure_displacement(self.background, people) > BACKGROUND.view_change_fraction:
            self._recover_view(frame, people)

    @property
    def background(self) -> BackgroundModel:
        return self.change_detector.background

    @property
    def disturbed_at(self) -> float:
        """The last time at which the scene may have changed in a way that no reported change explains."""
        return max(self._people_seen_at, self._relit_at, self.unstable_since, self.change_detector.absorbed_at)

    def check_view(self, frame: DecodedFrame, people: list[Box], *, is_still: bool) -> bool:
        """Whether change detection can run on `frame`, whose foreground must have been computed."""
        displacement = self._measure_displacement(self.background, people)
        if (
            displacement > BACKGROUND.view_change_fraction
            or is_blank(frame.gray) != self._is_blank
            or self.background.has_color_mode_changed(frame)
        ):
            self.unstable_since, self.is_camera_stable = (
                frame.time if self.is_camera_stable else self.unstable_since,
                False,
            )
        if not self.is_camera_stable:
            if is_still and (self._is_blank or not is_blank(frame.gray)):
                self._recover_view(frame, people)
            return False
        if (
            is_still
            and displacement > BACKGROUND.camera_shift_fraction
            and frame.time - self._aligned_at >= ALIGN_INTERVAL_S
        ):
            self._aligned_at = frame.time
            if (warp := self._estimate_warp(frame, people)) is not None:
                self._apply_camera_shift(frame, people, warp)
        return True

    def refresh_background(self, frame: DecodedFrame, people: list[Box]) -> None:
        """Update the background's illumination if that is due. Drift is ignored while people may be casting shadows."""
        background = self.background
        is_drifting = background.illumination_drift > BACKGROUND.drift_stops and not people
        if frame.time - background.refreshed_at >= (
            BACKGROUND.drift_refresh_s if is_drifting else BACKGROUND.refresh_s
        ):
            self._relit_at = frame.time if is_drifting else self._relit_at
            background.refresh(
                frame,
                dilate_mask(background.foreground, 3)
                | rasterize_boxes((person.expand(0.02) for person in people), frame.gray),
            )
            if frame.time - self._snapshot_at >= BACKGROUND.refresh_s:
                self.emit_snapshot(frame)

    def update_snapshot(self, frame: DecodedFrame, *, has_people: bool) -> None:
        """Have the log verified after an unexplained change has joined the background, or the last person has left."""
        self._people_seen_at = frame.time if has_people else self._people_seen_at
        is_outdated = self.change_detector.absorbed_at > self._snapshot_at or (
            not has_people and self._people_seen_at >= self._snapshot_at
        )
        if is_outdated and frame.time - self._snapshot_at >= MIN_SNAPSHOT_INTERVAL_S:
            self.emit_snapshot(frame)

    def emit_snapshot(
        self,
        frame: DecodedFrame,
        *,
        is_new_view: bool = False,
        camera_shift: tuple[float, ...] | None = None,
        is_relit: bool = False,
    ) -> None:
        self._snapshot_at = frame.time
        jpeg = to_jpeg(self.background.image, quality=92)
        self._observations.append(
            BackgroundSnapshot(frame.time, jpeg, *frame.size, is_new_view, camera_shift, frame.thumbnail, is_relit)
        )

    def _start_view(self, frame: DecodedFrame, people: list[Box]) -> None:
        self._create_detectors(frame, BackgroundModel(frame.image.copy(), frame.small, frame.time), people)
        self.opened_at = frame.time
        self.emit_snapshot(frame, is_new_view=True)

    def _create_detectors(self, frame: DecodedFrame, background: BackgroundModel, people: list[Box]) -> None:
        self.change_detector, self.scanner = (
            StaticObjectDetector(self._models, background, people),
            FullFrameScanner(self._models, frame, people),
        )
        self._is_blank = is_blank(cast(Image, cv2.cvtColor(background.small, cv2.COLOR_BGR2GRAY)))

    def _recover_view(self, frame: DecodedFrame, people: list[Box]) -> None:
        """After camera motion ends, resume the previous view, possibly shifted or relit, or start a new one."""
        self.is_camera_stable = True
        if self._is_blank or (warp := self._estimate_warp(frame, people)) is None:
            self._start_view(frame, people)
            return
        self.emit_snapshot(frame)
        self._apply_camera_shift(frame, people, warp)
        if self._measure_displacement(
            self.background, people
        ) > BACKGROUND.view_change_fraction or self.background.has_color_mode_changed(frame):
            # The geometry is the same, but the appearance is not comparable, as after a switch to infrared.
            self.change_detector = StaticObjectDetector(
                self._models, BackgroundModel(frame.image.copy(), frame.small, frame.time), people
            )
            self.scanner.reset_initial_image(frame)
            self.emit_snapshot(frame, is_relit=True)

    def _apply_camera_shift(self, frame: DecodedFrame, people: list[Box], warp: Warp) -> None:
        """Transform the background and the known boxes by `warp`, if that halves the displacement."""
        old = self.background
        image, small = (
            warp_image(old.image, warp, frame.small, frame.image),
            warp_image(old.small, warp, frame.small, frame.small),
        )
        shifted = BackgroundModel(image, small, old.refreshed_at)
        shifted.update_foreground(frame, people)
        if self._measure_displacement(shifted, people) < self._measure_displacement(old, people) / 2:
            camera_shift = normalize_warp(warp, frame.small)
            self.change_detector.replace_background(shifted, camera_shift)
            self.scanner.apply_camera_shift(camera_shift, frame)
            self.emit_snapshot(frame, camera_shift=camera_shift)

    def _estimate_warp(self, frame: DecodedFrame, people: list[Box]) -> Warp | None:
        return estimate_warp(self.background.small, frame.small, self._build_scene_mask(people))

    def _measure_displacement(self, background: BackgroundModel, people: list[Box]) -> float:
        return background.measure_displacement(self._build_scene_mask(people))

    def _build_scene_mask(self, people: list[Box]) -> Mask:
        """Where neither the frame nor the background shows a person."""
        return 1 - (
            rasterize_boxes(people, self.change_detector.background_people) | self.change_detector.background_people
        )
