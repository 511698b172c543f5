"""Associates full-frame scans with objects, and updates their positions after camera motion."""

from memory.association.backdating import Backdater
from memory.association.object_state import ObjectState, ObjectStateStore
from memory.association.reid import (
    ABSENT_LOG_ODDS,
    SAME_POSITION_LOG_ODDS,
    ObjectMatch,
    find_overlapping_object,
    score_object_match,
    select_best_match,
)
from memory.geometry import SAME_OBJECT_IOU, Box
from memory.labels import FURNITURE, UNNAMED
from memory.models import EventType, State
from memory.observations import BackgroundSnapshot, ObjectDetection, ScanResult

OVERRIDING_LOG_ODDS = 10.0
"""Outweighs any difference in appearance."""


class ScanAssociator:
    def __init__(self, object_store: ObjectStateStore, backdater: Backdater) -> None:
        self._object_store, self._backdater = object_store, backdater
        self._boxes_before_motion: dict[int, Box] | None = None

    def apply_scan(self, scan: ScanResult) -> None:
        object_store, time, present = self._object_store, scan.time, self._object_store.list_static_objects()
        if not scan.is_camera_stable:
            if self._boxes_before_motion is None:
                self._boxes_before_motion = {object_state.id: object_state.box for object_state in present}
            object_store.mark_all_unwatched(time)
            present = []
        absent = object_store.list_absent_objects(time)
        for detection in scan.detections:
            if state := find_overlapping_object(detection, present, SAME_OBJECT_IOU):
                if state.label == UNNAMED:
                    object_store.update_appearance(state.id, detection, time)
            elif match := select_best_match(
                (
                    self._get_prior(detection, candidate) + score_object_match(detection, candidate, object_store),
                    candidate,
                )
                for candidate in absent
            ):
                absent.remove(match.state)
                self._record_rediscovery(match, detection, scan)
            elif detection in scan.new_detections:
                object_store.add_detection(detection, EventType.APPEARED, time, scan.thumbnail)
            else:
                self._backdater.add_object(detection, until=time)

    def apply_snapshot(self, snapshot: BackgroundSnapshot) -> None:
        object_store, boxes, self._boxes_before_motion = self._object_store, self._boxes_before_motion, None
        if snapshot.is_new_view or boxes is not None:
            object_store.mark_all_unwatched(snapshot.time)
        if boxes and not snapshot.is_new_view:  # The camera returned to its previous view.
            for object_id, box in boxes.items():
                object_store.update_box(object_id, box)
        if snapshot.camera_shift:
            for state in object_store.list_static_objects():
                object_store.update_box(state.id, state.box.transform(snapshot.camera_shift))
        object_store.backgrounds.save_snapshot(snapshot)

    def _get_prior(self, detection: ObjectDetection, state: ObjectState) -> float:
        """After a view change, a detection matches an earlier object with its label, which limits duplicate events."""
        if state.source == self._object_store.source and state.state is not State.GONE:
            return OVERRIDING_LOG_ODDS if state.label == detection.label and not state.name else 0
        return -OVERRIDING_LOG_ODDS if detection.label in FURNITURE else ABSENT_LOG_ODDS - SAME_POSITION_LOG_ODDS

    def _record_rediscovery(self, match: ObjectMatch, detection: ObjectDetection, scan: ScanResult) -> None:
        state = match.state
        if state.source == self._object_store.source and state.state is State.VISIBLE:
            self._object_store.update_box(state.id, detection.box)
        else:
            self._object_store.log_event(
                state.id, EventType.REAPPEARED, scan.time, detection.box, scan.thumbnail, doubtful=match.is_doubtful
            )
