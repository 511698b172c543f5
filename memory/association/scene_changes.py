"""Associates arrivals and removals with objects, and classifies each as an appearance, a move or a disappearance."""

import math
from dataclasses import replace

from memory.association import merge_split
from memory.association.backdating import Backdater
from memory.association.carried_objects import CarriedObjects
from memory.association.config import ASSOCIATION
from memory.association.object_state import ObjectState, ObjectStateStore
from memory.association.occlusion import compute_occluded_fraction
from memory.association.reid import (
    ABSENT_LOG_ODDS,
    RECENT_REMOVAL_LOG_ODDS,
    TENTATIVE_REMOVAL_LOG_ODDS,
    ObjectMatch,
    find_overlapping_object,
    score_appearance_match,
    score_detection_match,
    score_object_match,
    select_best_match,
)
from memory.geometry import SAME_OBJECT_IOU, Box
from memory.labels import UNNAMED
from memory.models import COVERING, EventType, State
from memory.observations import SceneChange, StaticChange

OUT_OF_ORDER_LOG_ODDS = -1.0
"""The penalty for a move whose arrival was observed before its removal."""
TIME_TOLERANCE_S = 1.0
"""The resolution of the timestamps of occlusion masks and changes."""


class SceneChangeAssociator:
    def __init__(self, object_store: ObjectStateStore, carried_objects: CarriedObjects, backdater: Backdater) -> None:
        self._object_store, self._carried_objects, self._backdater = object_store, carried_objects, backdater
        self._tentative_removals: list[StaticChange] = []
        self._tentative_arrivals: list[StaticChange] = []
        """Tentative removals and arrivals, each waiting for the other end of its move."""
        self._tentative_moves: dict[int, StaticChange] = {}
        """For each object whose last move ended at a tentative arrival, that arrival. A better one may replace it."""
        self._vacated: list[tuple[float, Box]] = []
        """The origins of recent moves, whose removal may still be reported, whole or in fragments."""

    def apply(self, change: SceneChange) -> None:
        self._tentative_removals = [
            tentative
            for tentative in self._tentative_removals
            if change.time - tentative.time < ASSOCIATION.max_move_interval_s
        ]
        self._vacated = [
            (time, box) for time, box in self._vacated if change.time - time < ASSOCIATION.max_move_interval_s
        ]
        self._tentative_moves = {
            object_id: arrival
            for object_id, arrival in self._tentative_moves.items()
            if change.time - arrival.time < ASSOCIATION.max_move_interval_s
        }
        self._tentative_arrivals = [
            static_change
            for static_change in self._tentative_arrivals
            if change.time - static_change.time < ASSOCIATION.max_move_interval_s
            and not any(
                static_change.detection.box.intersection_area(other.detection.box)
                for other in change.arrivals + change.removals
            )
        ]
        self._tentative_arrivals += [arrival for arrival in change.arrivals if arrival.is_tentative]
        removed = {
            object_id: removal for removal in change.removals if (object_id := self._apply_removal(removal, change))
        }
        for arrival in [
            static_change for static_change in change.arrivals if not static_change.is_tentative
        ] + self._tentative_arrivals:
            if arrival.is_tentative and not self._is_corroborated(arrival, set(removed)):
                continue
            self._tentative_arrivals = [
                static_change for static_change in self._tentative_arrivals if static_change is not arrival
            ]
            removed.pop(self._apply_arrival(arrival, change.thumbnail, set(removed)), None)
        for object_id, removal in removed.items():
            state = self._object_store.get(object_id)
            if state and (
                removal.is_attended
                or state.state is State.HELD
                or self._carried_objects.has_undetected_hand(state.box, change.time)
            ):
                self._carried_objects.record_pickup(
                    state, removal.time, state.box, change.thumbnail, is_removed=True, reason=removal.reason
                )
            elif state:
                self._object_store.log_event(
                    state.id, EventType.DISAPPEARED, removal.time, state.box, change.thumbnail, reason=removal.reason
                )

    def _is_corroborated(self, arrival: StaticChange, removed: set[int]) -> bool:
        """Whether a tentative arrival looks enough like an object that is being carried, or was tentatively removed."""
        detection, objects = arrival.detection, self._object_store.list_static_objects()
        moving = [state for state in objects if state.id in removed or state.state is State.HELD]
        if find_overlapping_object(detection, (state for state in objects if state not in moving), SAME_OBJECT_IOU):
            return False
        log_odds = [
            RECENT_REMOVAL_LOG_ODDS + score_object_match(detection, state, self._object_store) for state in moving
        ]
        log_odds += [
            TENTATIVE_REMOVAL_LOG_ODDS
            + _get_tentative_log_odds(removal)
            + score_detection_match(detection, removal.detection)
            for removal in self._tentative_removals
        ]
        return _get_tentative_log_odds(arrival) + max(log_odds, default=0) > ASSOCIATION.min_match_margin

    def _apply_removal(self, removal: StaticChange, change: SceneChange) -> int | None:
        """Return the removed object's id, or None if its destination is already known or the removal is spurious."""
        object_store, detection = self._object_store, removal.detection
        state = self._resolve_removed_object(removal)
        if not state and any(
            box.iou(detection.box) > ASSOCIATION.removal_iou or detection.box.is_mostly_inside(box)
            for _, box in self._vacated
        ):
            return None
        earlier = self._find_earlier_arrival(removal, state)
        if earlier and any(
            RECENT_REMOVAL_LOG_ODDS + score_detection_match(static_change.detection, detection) > earlier.log_odds
            for static_change in change.arrivals
        ):
            earlier = None
        if removal.is_tentative and not earlier:
            self._tentative_removals.append(removal)
            return None
        if state:
            object_store.update_appearance(state.id, detection, removal.time)
            self._vacated.append((removal.time, state.box))
        if state and state.label == detection.label != UNNAMED:  # This box is from a higher-resolution crop.
            object_store.update_box(state.id, detection.box)
        object_id = state.id if state else self._backdater.add_object(detection, until=removal.time)
        if earlier:
            merge_split.merge_histories(object_store.database, object_id, earlier.state.id)
        return None if earlier else object_id

    def _resolve_removed_object(self, removal: StaticChange) -> ObjectState | None:
        """The known object that `removal` took. If it is a further fragment, that object's box grows to include it."""
        objects = self._object_store.list_static_objects()
        if fragment := next(
            (state for state in objects if state.state is State.HELD and _is_fragment(state, removal)), None
        ):
            self._object_store.update_box(fragment.id, fragment.box.union(removal.detection.box))
            return self._object_store.get(fragment.id)
        return find_overlapping_object(
            removal.detection, objects, SAME_OBJECT_IOU if removal.is_tentative else ASSOCIATION.removal_iou
        )

    def _find_earlier_arrival(self, removal: StaticChange, state: ObjectState | None) -> ObjectMatch | None:
        """Find a recently logged new object that is this one. Its origin was still occluded when it arrived."""
        object_store, box = self._object_store, removal.detection.box
        since = min(
            removal.time - (ASSOCIATION.tentative_lag_s if removal.is_tentative else ASSOCIATION.max_move_interval_s),
            state.changed_at if state and state.state is State.HIDDEN else removal.time,
        )
        opened_at = initial_view[0] if (initial_view := object_store.backgrounds.get_initial_view()) else since
        recent_objects = [
            candidate
            for candidate in object_store.list_static_objects()
            if candidate.first_seen > max(since, opened_at) and candidate.state is not State.HELD
        ]
        if not (
            recent_objects := [
                candidate
                for candidate in recent_objects
                if candidate.box.iou(box) < ASSOCIATION.removal_iou and not (state and candidate.id == state.id)
            ]
        ):
            return None
        # An object that arrived while this one was still visible is a different object.
        for time, occlusion_mask in reversed(list(object_store.backgrounds.iter_occlusion_masks(since, removal.time))):
            if compute_occluded_fraction(occlusion_mask, box) <= ASSOCIATION.revealed_fraction:
                recent_objects = [other for other in recent_objects if other.first_seen > time - TIME_TOLERANCE_S]
                break
        prior = (
            (TENTATIVE_REMOVAL_LOG_ODDS if removal.is_tentative else RECENT_REMOVAL_LOG_ODDS)
            + _get_tentative_log_odds(removal)
            + OUT_OF_ORDER_LOG_ODDS
        )
        return select_best_match(
            (prior + score_object_match(removal.detection, other, object_store), other) for other in recent_objects
        )

    def _apply_arrival(self, arrival: StaticChange, thumbnail: bytes, removed: set[int]) -> int:
        """Log `arrival`, and return its object's id."""
        object_store, detection, time, objects = (
            self._object_store,
            arrival.detection,
            arrival.time,
            self._object_store.list_static_objects(),
        )
        moving = [state for state in objects if state.id in removed or state.state is State.HELD]
        resting = [state for state in objects if state not in moving]
        if occupant := find_overlapping_object(detection, resting, ASSOCIATION.same_position_iou):
            if score_object_match(detection, occupant, object_store) > 0:
                return occupant.id
            object_store.log_event(occupant.id, EventType.DISAPPEARED, time, occupant.box, thumbnail)
        # An object that was replaced within one change matches the new one by appearance alone.
        replaced = [
            state
            for state in moving
            if state.id in removed and state.box.iou(detection.box) > ASSOCIATION.same_position_iou
        ]
        priors = [(0 if state in replaced else RECENT_REMOVAL_LOG_ODDS, state) for state in moving]
        priors += [(ABSENT_LOG_ODDS, state) for state in object_store.list_absent_objects(time)]
        match = select_best_match(
            (prior + score_object_match(detection, state, object_store), state) for prior, state in priors
        )
        match = self._find_tentative_origin(arrival, match.log_odds if match else 0) or match
        match = self._retract_tentative_move(arrival, resting, match.log_odds if match else 0) or match
        resting = [state for state in resting if not (match and state.id == match.state.id)]
        visible = (state for state in resting if state.state is State.VISIBLE)
        if fragment := next((state for state in visible if _is_fragment(state, arrival)), None):
            object_id = match.state.id if match else fragment.id
            if match:
                merge_split.merge_histories(object_store.database, object_id, fragment.id)
            object_store.update_box(object_id, fragment.box.union(detection.box))
        elif match:
            object_id = match.state.id
            if match.state in moving:
                self._vacated.append((time, match.state.box))
            self._log_matched_arrival(arrival, match, thumbnail)
        else:
            object_id = object_store.add_detection(detection, EventType.APPEARED, time, thumbnail, arrival.reason)
        for covered in resting:
            if (
                covered not in (occupant, fragment)
                and detection.box.area > COVERING * covered.box.area
                and covered.box.is_inside(detection.box)
            ):
                object_store.mark_covered(covered, object_id, time, thumbnail)
        return object_id

    def _log_matched_arrival(self, arrival: StaticChange, match: ObjectMatch, thumbnail: bytes) -> None:
        object_store, object_id, box = self._object_store, match.state.id, arrival.detection.box
        if event_type := self._classify_arrival(match.state, box):
            object_store.log_event(
                object_id, event_type, arrival.time, box, thumbnail, doubtful=match.is_doubtful, reason=arrival.reason
            )
        else:
            object_store.update_box(object_id, box)
        if not arrival.is_tentative:  # A tentative crop may show a shoe or a shadow, and would become the portrait.
            object_store.update_appearance(object_id, arrival.detection, arrival.time)
        elif event_type in (EventType.MOVED, EventType.REAPPEARED):
            self._tentative_moves[object_id] = arrival

    def _find_tentative_origin(self, arrival: StaticChange, min_log_odds: float) -> ObjectMatch | None:
        """The object of the tentative removal that `arrival` corroborates."""
        scored = [
            (
                TENTATIVE_REMOVAL_LOG_ODDS
                + _get_tentative_log_odds(removal)
                + score_detection_match(arrival.detection, removal.detection),
                removal,
            )
            for removal in self._tentative_removals
        ]
        log_odds, removal = max(scored, key=lambda pair: pair[0], default=(min_log_odds, arrival))
        if log_odds <= max(min_log_odds, ASSOCIATION.min_match_margin):
            return None
        self._tentative_removals.remove(removal)
        state = self._resolve_removed_object(removal) or self._object_store.get(
            self._backdater.add_object(removal.detection, until=min(removal.time, arrival.time))
        )
        return ObjectMatch(state, log_odds, is_doubtful=False) if state else None

    def _retract_tentative_move(
        self, arrival: StaticChange, resting: list[ObjectState], min_log_odds: float
    ) -> ObjectMatch | None:
        """The object that `arrival` fits better than the tentative arrival at which it is logged, with that undone."""

        def score_arrival(candidate: StaticChange, state: ObjectState) -> float:
            appearance = score_appearance_match(candidate.detection, state, self._object_store)
            return RECENT_REMOVAL_LOG_ODDS + _get_tentative_log_odds(candidate) + appearance

        match = select_best_match(
            (log_odds, state)
            for state in resting
            if (logged := self._tentative_moves.get(state.id)) and logged.detection.box == state.box
            if (log_odds := score_arrival(arrival, state)) > score_arrival(logged, state)
        )
        if match is None or match.log_odds <= min_log_odds:
            return None
        del self._tentative_moves[match.state.id]
        state = self._object_store.retract_last_arrival(match.state.id)
        return replace(match, state=state) if state else None

    def _classify_arrival(self, state: ObjectState, box: Box) -> EventType | None:
        """The event type for the arrival of `state` in `box`. None if the log already has it visible there."""
        previous_event = self._object_store.get_last_event(state, excluded_type=EventType.HELD)
        if previous_event is None:
            return EventType.APPEARED
        if (
            previous_event["kind"] == EventType.DISAPPEARED
            or state.source != self._object_store.source
            or not state.is_watched
        ):
            return EventType.REAPPEARED
        if state.box.iou(box) < ASSOCIATION.same_position_iou:
            return EventType.MOVED
        return None if state.state is State.VISIBLE else EventType.REVEALED


def _is_fragment(state: ObjectState, change: StaticChange) -> bool:
    """Whether `change` is another part of the last change of `state`. What is being uncovered settles in parts."""
    return (
        state.label == change.detection.label == UNNAMED
        and abs(change.time - state.changed_at) < ASSOCIATION.fragment_lag_s
        and state.box.expand(ASSOCIATION.fragment_gap).intersection_area(change.detection.box) > 0
    )


def _get_tentative_log_odds(change: StaticChange) -> float:
    """The log-odds of a tentative change, which are negative. 0 for an accepted one."""
    probability = min(change.detection.confidence, 0.5)
    return math.log(probability / (1 - probability)) if change.is_tentative else 0
