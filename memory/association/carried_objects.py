"""The state of objects between pickup and either placement or exit from the frame."""

from dataclasses import dataclass

import numpy as np

from memory.association.config import ASSOCIATION
from memory.association.object_state import ObjectState, ObjectStateStore
from memory.association.tracks import find_exit_side
from memory.geometry import Box
from memory.labels import CONTAINERS
from memory.models import EventType, State
from memory.observations import OCCLUSION_GRID, TrackSnapshot, TrackUpdate

CONTAINER_WORDS = frozenset({"bag", "basket", "bin", "bowl", "box", "case", "drawer", "purse", "tray"})


@dataclass(slots=True)
class CarryState:
    last_seen: float
    box: Box
    """The last observed box."""
    is_removed: bool
    """Whether its removal was observed. Otherwise it was only matched to a handheld detection."""
    thumbnail: bytes | None
    carrier: TrackSnapshot | None = None


class CarriedObjects:
    def __init__(self, object_store: ObjectStateStore) -> None:
        self._object_store = object_store
        self._carries: dict[int, CarryState] = {}
        self._people: tuple[TrackSnapshot, ...] = ()
        self._last_people: tuple[TrackSnapshot, ...] = ()
        """The most recent non-empty set of people, who may have left since."""
        self._unoccluded_at, self._hand_seen_at = np.zeros(OCCLUSION_GRID), np.zeros(OCCLUSION_GRID)

    def record_pickup(
        self,
        state: ObjectState,
        time: float,
        box: Box,
        thumbnail: bytes,
        *,
        is_removed: bool,
        reason: str | None = None,
    ) -> None:
        if state.state is not State.HELD:
            self._object_store.log_event(
                state.id,
                EventType.HELD,
                time,
                state.box if state.is_watched and state.source == self._object_store.source else box,
                thumbnail,
                reason=reason,
            )
        recent = self._people or [
            person for person in self._last_people if time - person.last_seen < ASSOCIATION.carrier_exit_timeout_s
        ]
        nearest = max(recent, key=lambda person: person.box.expand(0.3).intersection_area(box), default=None)
        if (earlier := self._carries.get(state.id)) and state.state is State.HELD:
            is_removed = is_removed or earlier.is_removed
            time, box = max((time, box), (earlier.last_seen, earlier.box))
        self._carries[state.id] = CarryState(time, box, is_removed, thumbnail, nearest)

    def has_undetected_hand(self, excluded_box: Box, time: float) -> bool:
        """Whether recent motion outside `excluded_box` has the size of a hand, while no person is tracked."""
        recent_cells = self._hand_seen_at > time - ASSOCIATION.hand_timeout_s
        recent_cells[excluded_box.expand(ASSOCIATION.container_margin).to_slices(*OCCLUSION_GRID[::-1])] = False
        return not self._people and float(recent_cells.mean()) > ASSOCIATION.min_hand_fraction

    def update(self, update: TrackUpdate, objects: list[ObjectState]) -> None:
        self._people = tuple(track for track in update.tracks if track.label == "person" and not track.is_inert)
        self._last_people = self._people or self._last_people
        self._unoccluded_at[~update.occlusion_mask] = update.time
        self._hand_seen_at[
            update.occlusion_mask & (self._unoccluded_at > update.time - ASSOCIATION.max_hand_dwell_s)
        ] = update.time
        held = [object_state for object_state in objects if object_state.state is State.HELD]
        self._carries = {
            held_state.id: self._carries.get(held_state.id)
            or CarryState(held_state.changed_at, held_state.box, True, None)
            for held_state in held
        }
        for state in held:
            carry = self._carries[state.id]
            if not self._is_in_transit(carry, update):
                self._end_carry(state, carry, objects)

    def _is_in_transit(self, carry: CarryState, update: TrackUpdate) -> bool:
        """Whether the object can still be placed without having left the frame."""
        if update.time - carry.last_seen > ASSOCIATION.carry_timeout_s:
            return False
        carrier = carry.carrier
        if carrier is None or not find_exit_side(carrier.box):  # Unknown or lost mid-frame: any person may carry it.
            carrier = next(iter(self._people), carrier)
        carry.carrier = next(
            (person for person in self._people if carry.carrier and person.track_id == carry.carrier.track_id), carrier
        )
        if carry.carrier is None:
            return self.has_undetected_hand(carry.box, update.time)
        return (
            carry.carrier in self._people or update.time - carry.carrier.last_seen < ASSOCIATION.carrier_exit_timeout_s
        )

    def _end_carry(self, state: ObjectState, carry: CarryState, objects: list[ObjectState]) -> None:
        previous_event = self._object_store.get_last_event(state, excluded_type=EventType.HELD)
        if not carry.is_removed and previous_event and previous_event["kind"] != EventType.DISAPPEARED:
            self._object_store.log_event(state.id, EventType.REVEALED, carry.last_seen, state.box, carry.thumbnail)
            return
        departed_carrier = carry.carrier if carry.carrier not in self._people else None
        time = (
            min(max(departed_carrier.last_seen, carry.last_seen), carry.last_seen + ASSOCIATION.max_exit_delay_s)
            if departed_carrier
            else carry.last_seen
        )
        # An object that was removed from inside a container has not been put into that container.
        containers = (
            container
            for container in objects
            if _is_container(container)
            and container.box.area > state.box.area
            and not state.box.is_mostly_inside(container.box)
        )
        inside = next(
            (
                container.id
                for container in containers
                if container.box.expand(ASSOCIATION.container_margin).intersection_area(carry.box)
            ),
            None,
        )
        exit_side = find_exit_side(departed_carrier.box) if departed_carrier else None
        self._object_store.log_event(
            state.id, EventType.DISAPPEARED, time, state.box, carry.thumbnail, heading=exit_side, inside=inside
        )


def _is_container(state: ObjectState) -> bool:
    return state.label in CONTAINERS or bool(CONTAINER_WORDS & set((state.name or "").casefold().split()))
