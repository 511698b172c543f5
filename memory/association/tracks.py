"""Maps the tracks of people, animals and vehicles to one object per visit. Appearance is never used to match them."""

from dataclasses import dataclass

from memory.association.config import ASSOCIATION
from memory.association.object_state import ObjectState, ObjectStateStore
from memory.geometry import Box
from memory.models import EventType
from memory.observations import TrackSnapshot, TrackUpdate
from memory.zones import find_zone

CUT_LATENCY_S = 1.0
BOX_UPDATE_INTERVAL_S = 1.0


@dataclass(slots=True)
class Visit:
    track: TrackSnapshot
    thumbnail: bytes | None
    object_id: int | None = None
    crossed_at: float | None = None
    box_updated_at: float = 0.0


def find_exit_side(box: Box) -> str | None:
    """The frame edge by which a track that ended at `box` exited, or None."""
    # People touch the bottom and top edges without leaving, so the sides have priority.
    gaps = {"left": box.left, "right": 1 - box.right, "bottom": 1 - box.bottom, "top": box.top}
    return next((side for side, gap in gaps.items() if gap < ASSOCIATION.exit_margin), None)


class TrackAssociator:
    def __init__(self, object_store: ObjectStateStore) -> None:
        self._object_store = object_store
        self._open_visits: dict[int, Visit] = {}
        self._ended_visits: list[Visit] = []
        self._thumbnail: bytes | None = None
        self._started, self._cut_at = False, 0.0

    def update(self, update: TrackUpdate) -> None:
        self._thumbnail = update.thumbnail or self._thumbnail
        if not self._started:
            self._started = True
            self._resume_visits(update)
        for track in self._open_visits.keys() - {track.track_id for track in update.tracks}:
            self._end_visit(self._open_visits.pop(track))
        for mover in update.tracks:
            visit = self._open_visits.setdefault(mover.track_id, Visit(mover, self._thumbnail))
            if mover.last_seen > visit.track.last_seen:
                visit.thumbnail = self._thumbnail
            visit.track = mover
            if state := visit.object_id and self._object_store.get(visit.object_id):
                self._update_position(visit, state)
            elif not mover.is_partial or update.time - mover.first_seen >= ASSOCIATION.partial_track_delay_s:
                self._start_visit(visit)

    def record_view_change(self, time: float) -> None:
        """Prevent tracks in the new view from resuming visits of the previous view."""
        self._cut_at = time - CUT_LATENCY_S

    def _resume_visits(self, update: TrackUpdate) -> None:
        """After a restart or a chunk boundary, match the current tracks to logged visits, and end the other visits."""
        for state in self._object_store.list_tracked_objects():
            near = [
                candidate
                for candidate in update.tracks
                if candidate.track_id not in self._open_visits
                and candidate.box.iou(state.box.expand(ASSOCIATION.exit_margin)) > 0.1
            ]
            same_class = [candidate for candidate in near if (candidate.label == "person") == (state.label == "person")]
            offline_row = self._object_store.database.fetch_one(
                "select max(time) from events where source = ? and kind = 'offline' and time between ? and ?",
                [state.source, state.changed_at, update.time],
            )
            left_at = (offline_row[0] if offline_row else None) or update.time
            track = max(same_class, key=lambda candidate: candidate.box.iou(state.box), default=None)
            if track and (state.label != "person" or update.time - left_at < ASSOCIATION.hand_resume_timeout_s):
                self._open_visits[track.track_id] = Visit(track, self._thumbnail, state.id)
            else:
                self._object_store.log_event(state.id, EventType.DISAPPEARED, left_at, state.box, None)

    def _start_visit(self, visit: Visit) -> None:
        track = visit.track
        others = (
            other_visit
            for other_visit in self._open_visits.values()
            if other_visit is not visit and other_visit.track.label == track.label
        )
        # A second hand of a visitor who is already tracked.
        if track.is_partial and (
            owner := next(
                (other_visit for other_visit in others if other_visit.object_id and other_visit.track.is_partial), None
            )
        ):
            visit.object_id = owner.object_id
        elif earlier := self._find_resumed_object(track):
            visit.object_id = earlier.id
            self._object_store.log_event(earlier.id, EventType.REAPPEARED, track.first_seen, track.box, visit.thumbnail)
        else:
            visit.object_id = self._object_store.create_object(
                track.label, track.confidence, EventType.APPEARED, track.first_seen, track.box, visit.thumbnail
            )

    def _find_resumed_object(self, track: TrackSnapshot) -> ObjectState | None:
        """The object of the ended visit that `track` resumes."""
        for visit in reversed(self._ended_visits):
            last, gap = visit.track, track.first_seen - visit.track.last_seen
            near = last.box.expand(ASSOCIATION.exit_margin).intersection_area(track.first_box) > 0
            if last.first_seen < self._cut_at < track.first_seen:
                break
            if track.is_partial:
                resumes = gap < (
                    ASSOCIATION.hand_resume_timeout_s if last.is_partial else ASSOCIATION.track_resume_timeout_s
                )
            else:
                resumes = (
                    near
                    and gap < ASSOCIATION.track_resume_timeout_s
                    and not (find_exit_side(last.box) and find_exit_side(track.first_box))
                )
            state = (
                visit.object_id and resumes and last.label == track.label and self._object_store.get(visit.object_id)
            )
            if state and all(other.object_id != state.id for other in self._open_visits.values()):
                return state
        return None

    def _update_position(self, visit: Visit, state: ObjectState) -> None:
        track, zones = visit.track, self._object_store.zones
        offsets = [
            (dx, dy)
            for dx in (-ASSOCIATION.zone_margin, ASSOCIATION.zone_margin)
            for dy in (-ASSOCIATION.zone_margin, ASSOCIATION.zone_margin)
        ]
        is_in_zone = (find_zone(track.box.transform((1, 0, dx, 0, 1, dy)), zones) == state.zone for dx, dy in offsets)
        if track.is_partial or find_zone(track.box, zones) == state.zone or any(is_in_zone):
            visit.crossed_at = None
        elif visit.crossed_at is None:
            visit.crossed_at = track.last_seen
        elif track.last_seen - visit.crossed_at >= ASSOCIATION.zone_debounce_s:
            self._object_store.log_event(state.id, EventType.MOVED, visit.crossed_at, track.box, visit.thumbnail)
            visit.crossed_at = None
            return
        if track.last_seen - visit.box_updated_at >= BOX_UPDATE_INTERVAL_S and track.box != state.box:
            visit.box_updated_at = track.last_seen
            self._object_store.update_box(state.id, track.box, state.zone)

    def _end_visit(self, visit: Visit) -> None:
        if visit.object_id is None:
            self._start_visit(visit)
        self._ended_visits = [*self._ended_visits[-31:], visit]
        is_shared = any(other.object_id == visit.object_id for other in self._open_visits.values())
        if visit.object_id and not is_shared and self._object_store.get(visit.object_id):
            box = visit.track.box
            self._object_store.log_event(
                visit.object_id,
                EventType.DISAPPEARED,
                visit.track.last_seen,
                box,
                visit.thumbnail,
                heading=find_exit_side(box),
            )
