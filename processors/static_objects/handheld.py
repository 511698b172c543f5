"""Tracks detected objects that a person is holding."""

from dataclasses import dataclass, replace

import supervision as sv

from memory.geometry import Box
from memory.labels import FURNITURE, MOVERS
from memory.observations import HandheldDetection, ObjectDetection
from processors.config import CHANGES, TRACKING
from processors.detection.detections import Detection, list_rows, select_distinct
from processors.imaging.masks import Mask, compute_fill_fraction
from processors.media.decoder import DecodedFrame
from processors.perception_models import PerceptionModels
from processors.static_objects.full_scan import FullFrameScanner

MIN_HITS = 3
"""An object is reported as held after this duration and this many detections in a hand."""
REPORT_INTERVAL_S = 2.0
IGNORED_LABELS = MOVERS | FURNITURE | {"tie"}


@dataclass
class HandheldTrack:
    detection: Detection
    first_seen: float
    last_seen: float
    hits: int = 1
    last_report: HandheldDetection | None = None


class HandheldDetector:
    def __init__(self, models: PerceptionModels) -> None:
        self._models = models
        self._tracks: list[HandheldTrack] = []

    def update(
        self,
        frame: DecodedFrame,
        detections: sv.Detections,
        people: list[Box],
        foreground: Mask,
        scanner: FullFrameScanner,
    ) -> list[HandheldDetection]:
        min_score, time = self._models.detector.confidence + CHANGES.naming_margin, frame.time
        self._tracks = [track for track in self._tracks if time - track.last_seen < TRACKING.lost_timeout_s]
        portable = select_distinct(
            detections,
            lambda row: (
                row.score >= min_score and row.label not in IGNORED_LABELS and row.box.area > TRACKING.min_held_area
            ),
        )
        for detection in list_rows(portable):
            is_at_person = any(detection.box.fraction_inside(person.expand(0.02)) > 0.1 for person in people)
            if (
                not is_at_person
                or compute_fill_fraction(foreground, detection.box) < 0.3
                or scanner.has_object_at(detection.box)
            ):
                continue
            same_label = [
                track for track in self._tracks if track.detection.label == detection.label and track.last_seen < time
            ]
            if track := max(same_label, key=lambda track: track.detection.box.iou(detection.box), default=None):
                track.detection, track.last_seen, track.hits = detection, time, track.hits + 1
            else:
                self._tracks.append(HandheldTrack(detection, time, time))
        return [
            report for track in self._tracks if track.last_seen == time and (report := self._build_report(track, frame))
        ]

    def drop_tracks_at(self, box: Box) -> None:
        self._tracks = [track for track in self._tracks if not track.detection.box.matches(box)]

    def _build_report(self, track: HandheldTrack, frame: DecodedFrame) -> HandheldDetection | None:
        box, label, score = track.detection
        if track.hits < MIN_HITS or frame.time - track.first_seen < TRACKING.min_held_s:
            return None
        if track.last_report is None:
            detection = ObjectDetection(
                box, label, score, self._models.embedder.compute_descriptor(frame.image, box, None)
            )
            track.last_report = HandheldDetection(frame.time, detection, frame.thumbnail)
        elif frame.time - track.last_report.time >= REPORT_INTERVAL_S:
            track.last_report = replace(
                track.last_report, time=frame.time, detection=replace(track.last_report.detection, box=box)
            )
        else:
            return None
        return track.last_report
