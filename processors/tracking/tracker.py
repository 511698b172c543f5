"""Tracks people, animals and vehicles, and schedules the detector at the lowest sufficient rate and input size."""

from itertools import combinations

import cv2
import supervision as sv

from memory.geometry import Box
from memory.labels import MOVERS
from memory.observations import TrackSnapshot
from processors.background.motion_gate import MotionGate
from processors.config import BACKGROUND, TRACKING
from processors.detection.detections import (
    CROP_INPUT_PX,
    WHOLE_INPUT_PX,
    Detection,
    detect_objects,
    list_rows,
    select_distinct,
)
from processors.detection.detectors import Detector
from processors.imaging.masks import Mask, compute_fill_fraction, rasterize_boxes
from processors.media.decoder import DecodedFrame
from processors.tracking.bytetrack import ByteTrack, Track

SIZES_PX, CROWD_SIZES_PX = (CROP_INPUT_PX, WHOLE_INPUT_PX), (CROP_INPUT_PX, 480, WHOLE_INPUT_PX)
"""Input sizes, on the longer side. Each costs the detector 40 MB, so the third is only for a crowd."""
EDGE_MARGIN = 0.012
HOUSEHOLD_MOVERS = frozenset({"person", "cat", "dog"})


class ObjectTracker:
    def __init__(self, detector: Detector, *, every_frame: bool) -> None:
        self._detector, self._every_frame = detector, every_frame
        self._tracker = ByteTrack(detector.confidence)
        self._full_body_ids: set[int] = set()
        self._suppressed_ids: set[int] = set()
        """Tracks of animals and vehicles that started without moving to their position, which are placed toys."""
        self._inert_ids: set[int] = set()
        """Tracks that have never moved, such as a sleeper or a parked car. They persist until their box changes."""
        self._detected_at = self._full_detection_at = 0.0
        self._empty_detection_count = 0

    @property
    def snapshots(self) -> tuple[TrackSnapshot, ...]:
        return tuple(
            TrackSnapshot(
                t.track_id,
                t.label,
                t.box,
                t.score,
                t.last_seen,
                t.first_seen,
                t.first_box,
                t.track_id not in self._full_body_ids,
                t.track_id in self._inert_ids,
            )
            for t in self._tracker.tracks
            if t.is_confirmed and t.track_id not in self._suppressed_ids
        )

    @property
    def boxes(self) -> list[Box]:
        """The boxes of confirmed and tentative tracks."""
        tracks = (t for t in self._tracker.tracks if t.misses <= 2 and t.track_id not in self._suppressed_ids)
        return [t.box for t in tracks if t.label == "person" or t.box.area > TRACKING.max_toy_area]

    @property
    def has_pending_tracks(self) -> bool:
        """Whether any track is unconfirmed or has missed a detection."""
        return any(track.misses or not track.is_confirmed for track in self._tracker.tracks)

    @property
    def has_active_tracks(self) -> bool:
        """Whether any track has ever moved."""
        return any(track.track_id not in self._inert_ids for track in self._tracker.tracks)

    @property
    def interval_multiplier(self) -> float:
        """The multiplier of the frame interval. It is lower if a track is new or two tracks are close together."""
        tracks = [t for t in self._tracker.tracks if t.track_id not in self._inert_ids or not t.is_confirmed]
        if len(tracks) > TRACKING.crowd_track_count:
            return TRACKING.crowd_interval_multiplier
        near = (one.box.expand(one.box.width).intersection_area(other.box) for one, other in combinations(tracks, 2))
        return 1 if not all(track.is_confirmed for track in tracks) or any(near) else 2

    def process_frame(self, frame: DecodedFrame, gate: MotionGate, foreground: Mask) -> sv.Detections:
        """Update the tracks for `frame`. Returns all detections, or none if the detector was skipped."""
        size = SIZES_PX[-1] if self._every_frame else self._select_input_size(frame, gate, foreground)
        if size is None:
            return sv.Detections.empty()
        image = frame.small if size <= max(frame.small.shape) else frame.image
        detections = detect_objects(self._detector, image, size)
        self.update(detections, frame.time, gate, foreground)
        return detections

    def update(self, detections: sv.Detections, time: float, gate: MotionGate, foreground: Mask) -> None:
        def is_active(box: Box) -> bool:
            return (
                compute_fill_fraction(foreground, box) > TRACKING.moving_fraction
                or gate.get_moved_fraction(box, time - 1) > TRACKING.static_fraction
            )

        def can_start_track(candidate: Detection) -> bool:
            is_part = any(candidate.box.is_inside(t.box) and t.last_seen == time for t in self._tracker.tracks)
            if candidate.label not in HOUSEHOLD_MOVERS and (
                candidate.score < TRACKING.min_static_score or candidate.box.area > TRACKING.max_vehicle_area
            ):
                return False
            return (
                is_active(candidate.box) or candidate.score >= max(TRACKING.min_static_score, self._detector.confidence)
            ) and not is_part

        trackable = select_distinct(detections, lambda candidate: _is_trackable(candidate, gate))
        self._tracker.update(trackable, time, can_start_track)
        self._update_inert_ids(time, foreground)
        for track in self._tracker.tracks:
            is_static = (
                track.track_id in self._inert_ids
                or gate.get_moved_fraction(track.box, track.last_seen) < TRACKING.static_fraction
            )
            if track.misses and track.is_confirmed and is_static:
                track.mark_stationary(time)
            if not _is_limb(track):
                self._full_body_ids.add(track.track_id)
            if track.label == "person" or not track.box.matches(track.first_box):
                self._suppressed_ids.discard(track.track_id)
            elif (
                track.first_seen == time
                and compute_fill_fraction(foreground, track.box) > TRACKING.moving_fraction
                and track.box.area < TRACKING.max_toy_area
            ):
                self._suppressed_ids.add(track.track_id)
        self._tracker.tracks = [track for track in self._tracker.tracks if not _is_expired(track, time, foreground)]
        for track_ids in (self._full_body_ids, self._suppressed_ids, self._inert_ids):
            track_ids.intersection_update(track.track_id for track in self._tracker.tracks)
        has_moving_track = any(
            gate.get_moved_fraction(track.box, self._detected_at) > TRACKING.static_fraction
            for track in self._tracker.tracks
        )
        self._empty_detection_count, self._detected_at = (
            0 if has_moving_track else self._empty_detection_count + 1,
            time,
        )

    def drop_unmatched_tracks(self, detections: sv.Detections) -> None:
        """After a view change, drop the tracks that match none of `detections`."""
        confident = [
            detection
            for detection in list_rows(detections)
            if detection.label in MOVERS and detection.score >= self._detector.confidence
        ]
        self._tracker.tracks = [
            t for t in self._tracker.tracks if any(t.box.matches(detection.box) for detection in confident)
        ]

    def _update_inert_ids(self, time: float, foreground: Mask) -> None:
        tracks = self._tracker.tracks
        self._inert_ids |= {
            t.track_id
            for t in tracks
            if t.first_seen == time and compute_fill_fraction(foreground, t.box) <= TRACKING.static_fraction
        }
        if self._inert_ids:
            unexplained = foreground & (
                1
                - rasterize_boxes((t.box.expand(0.03) for t in tracks if t.track_id not in self._inert_ids), foreground)
            )
            self._inert_ids -= {
                t.track_id
                for t in tracks
                if compute_fill_fraction(unexplained, t.box) > TRACKING.static_fraction
                or not t.box.matches(t.first_box)
            }

    def _select_input_size(self, frame: DecodedFrame, gate: MotionGate, foreground: Mask) -> int | None:
        tracks, elapsed_s = self._tracker.tracks, frame.time - self._detected_at
        for track in tracks:
            if (
                track.is_confirmed
                and not track.misses
                and gate.get_moved_fraction(track.box, track.last_seen) < TRACKING.static_fraction
            ):
                track.mark_stationary(frame.time)
        untracked = foreground & ~rasterize_boxes((t.box.expand(0.02) for t in tracks if not t.misses), foreground)
        has_large_untracked_area = cv2.countNonZero(untracked) > TRACKING.untracked_fraction * untracked.size
        if (
            has_large_untracked_area
            and gate.last_motion_at < frame.time < gate.last_motion_at + 1
            and frame.time - self._full_detection_at > TRACKING.full_detection_interval_s
        ):
            self._full_detection_at = frame.time
            return SIZES_PX[-1]
        if gate.last_motion_at <= self._detected_at and not self.has_pending_tracks:
            return None
        untracked_motion = gate.motion_mask & untracked
        untracked_pixel_count = cv2.countNonZero(untracked_motion)
        has_track_activity = self.has_pending_tracks or any(
            gate.get_moved_fraction(t.box, self._detected_at) > TRACKING.moving_fraction for t in tracks
        )
        has_motion_burst = untracked_pixel_count > untracked_motion.size / 100
        if not has_track_activity and not has_motion_burst:
            has_untracked_motion = untracked_pixel_count >= 4 * BACKGROUND.min_pixels
            timeout = (
                TRACKING.stationary_interval_s
                if not has_untracked_motion
                else TRACKING.backoff_interval_s * (self._empty_detection_count >= TRACKING.backoff_empty_count)
            )
            if elapsed_s < timeout or not (tracks or has_untracked_motion):
                return None
        active = [track for track in tracks if track.track_id not in self._inert_ids]
        aspect = frame.size[1] / max(frame.size)
        heights = [t.box.height for t in active if t.label == "person" and not _is_at_edge(t.box)]
        if untracked_pixel_count >= 4 * BACKGROUND.min_pixels and not active:
            heights.append(cv2.boundingRect(untracked_motion)[3] / untracked_motion.shape[0])
        required_px = TRACKING.min_person_height_px / (sorted(heights or [0.3])[len(heights) // 4] * aspect)
        sizes = CROWD_SIZES_PX if len(active) > TRACKING.crowd_track_count else SIZES_PX
        return next((size for size in sizes if size >= required_px), SIZES_PX[-1])


def _is_trackable(detection: Detection, gate: MotionGate) -> bool:
    return (
        detection.label in MOVERS
        and all(not detection.box.is_inside(ignored_box) for ignored_box in gate.ignored_boxes)
        and not gate.is_excluded(detection.box)
    )


def _is_at_edge(box: Box) -> bool:
    return min(box.left, box.top, 1 - box.right, 1 - box.bottom) < EDGE_MARGIN


def _is_limb(track: Track) -> bool:
    """A limb touches the frame's edge, is under 0.6 of its height, and is too wide for a standing person."""
    box = track.box
    return track.label == "person" and _is_at_edge(box) and box.height < 0.6 and box.height < 2.6 * box.width


def _is_expired(track: Track, time: float, foreground: Mask) -> bool:
    if not track.is_confirmed:
        return track.misses > 1
    has_exited = (
        _is_at_edge(track.box) and compute_fill_fraction(foreground, track.box) < 1.5 * TRACKING.moving_fraction
    )
    return track.misses > 1 and time - track.last_seen > (
        TRACKING.exit_timeout_s if has_exited else TRACKING.lost_timeout_s
    )
