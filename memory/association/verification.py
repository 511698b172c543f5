"""Checks resting objects against each background snapshot, so that a missed removal does not stay in the log."""

from dataclasses import dataclass

from memory.association.config import ASSOCIATION
from memory.association.object_state import ObjectState, ObjectStateStore
from memory.association.occlusion import compute_occluded_fraction
from memory.geometry import Box
from memory.labels import FURNITURE
from memory.models import State
from memory.observations import (
    BackgroundSnapshot,
    ObjectDetection,
    Presence,
    PresenceCheck,
    SceneChange,
    StaticChange,
    TrackUpdate,
)

VERIFICATION = "verification"
"""The reason of a removal that was found by this check."""


@dataclass(frozen=True, slots=True)
class _Reference:
    """The latest background that showed an object in `box`."""

    box: Box
    jpeg: bytes
    is_empty: bool = False
    """Instead, the background before a tentative arrival, which does not join it and may have been a shadow."""


class StateVerifier:
    def __init__(self, object_store: ObjectStateStore, check_presence: PresenceCheck) -> None:
        self._object_store, self._check_presence = object_store, check_presence
        self._references: dict[int, _Reference] = {}
        self._snapshot: BackgroundSnapshot | None = None
        self._arrivals: list[tuple[float, StaticChange]] = []
        """The recent ones. A tentative arrival may be logged later, when the other end of its move is seen."""

    def add_change(self, change: SceneChange) -> None:
        self._arrivals += [(change.time, arrival) for arrival in change.arrivals]

    def add_snapshot(self, snapshot: BackgroundSnapshot) -> None:
        """Call this before `snapshot` replaces the stored one."""
        is_comparable = not (snapshot.is_new_view or snapshot.camera_shift or snapshot.is_relit)
        previous, self._snapshot = self._object_store.backgrounds.get_latest(), snapshot
        self._references = {
            state.id: reference
            for state in (self._list_resting() if is_comparable else [])
            if (reference := self._find_reference(state, previous))
        }
        self._arrivals = [pair for pair in self._arrivals if snapshot.time - pair[0] < ASSOCIATION.max_move_interval_s]

    def find_removals(self, update: TrackUpdate) -> SceneChange | None:
        """The objects that the snapshot of the same frame lacks. A replaced one is only marked unwatched."""
        snapshot, self._snapshot = self._snapshot, None
        if snapshot is None:
            return None
        removals = []
        for state in self._list_resting():
            if self._is_occluded(state, update):
                continue
            presence = self._compare(self._references.get(state.id), snapshot)
            descriptors = self._object_store.list_descriptors(state) if presence is Presence.REMOVED else []
            if presence.is_present:
                self._references[state.id] = _Reference(state.box, snapshot.jpeg)
            elif descriptors:
                time = state.changed_at if state.state is State.HIDDEN else snapshot.time
                detection = ObjectDetection(state.box, state.label, 1, descriptors[0])
                removals.append(StaticChange(detection, time, is_attended=False, reason=VERIFICATION))
            elif presence is not Presence.COVERED:
                self._object_store.mark_unwatched(state.id, snapshot.time)
        return SceneChange(snapshot.time, tuple(removals), (), snapshot.thumbnail) if removals else None

    def _compare(self, reference: _Reference | None, snapshot: BackgroundSnapshot) -> Presence:
        if reference is None:
            return Presence.PRESENT
        presence = self._check_presence(reference.jpeg, snapshot.jpeg, reference.box)
        if not reference.is_empty:
            return presence
        if presence is not Presence.IDENTICAL:
            return Presence.PRESENT
        is_frame_empty = self._check_presence(reference.jpeg, snapshot.thumbnail, reference.box) is Presence.IDENTICAL
        return Presence.REMOVED if is_frame_empty else Presence.COVERED

    def _find_reference(self, state: ObjectState, previous: BackgroundSnapshot | None) -> _Reference | None:
        """None if the new snapshot is the first image that is known to show the object."""
        if (reference := self._references.get(state.id)) and reference.box == state.box:
            return reference
        for _, arrival in reversed(self._arrivals):
            if arrival.detection.box.fraction_inside(state.box) > ASSOCIATION.same_position_iou:
                is_tentative = arrival.is_tentative and arrival.detection.box == state.box
                return _Reference(state.box, previous.jpeg, is_empty=True) if previous and is_tentative else None
        if previous and state.state is State.VISIBLE and state.changed_at <= previous.time:
            return _Reference(state.box, previous.jpeg)
        return None

    def _list_resting(self) -> list[ObjectState]:
        objects = self._object_store.list_static_objects()
        return [state for state in objects if state.state is not State.HELD and state.label not in FURNITURE]

    def _is_occluded(self, state: ObjectState, update: TrackUpdate) -> bool:
        """The background may show a person who has not moved since the view began, and shows a covering object."""
        last_event = self._object_store.get_last_event(state) if state.state is State.HIDDEN else None
        return (
            compute_occluded_fraction(update.occlusion_mask, state.box) > ASSOCIATION.revealed_fraction
            or any(track.box.intersection_area(state.box) for track in update.tracks)
            or bool(last_event and last_event["inside"])
        )
