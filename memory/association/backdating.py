"""Logs an object whose arrival was not observed, dated only as far back as stored frames show it."""

from itertools import chain

from memory.association.config import ASSOCIATION
from memory.association.object_state import ObjectStateStore
from memory.association.occlusion import compute_occluded_fraction
from memory.association.reid import ABSENT_LOG_ODDS, score_object_match, select_best_match
from memory.geometry import Box
from memory.models import FOUND_BY_SEARCH, EventType
from memory.observations import ObjectDetection, Presence, PresenceCheck
from memory.repositories.backgrounds import MASK_INTERVAL_S

MAX_PICTURE_LAG_S = 5.0
"""A picture has the time of its event, which may have been confirmed in a frame this much later."""


class Backdater:
    def __init__(self, object_store: ObjectStateStore, check_presence: PresenceCheck) -> None:
        self._object_store, self._check_presence = object_store, check_presence

    def add_object(self, detection: ObjectDetection, until: float) -> int:
        """Log an object that the stored background shows, and that was there at `until`. Return its id."""
        object_store = self._object_store
        if (sighting := self._find_first_sighting(detection.box, until)) is None:
            return object_store.add_backdated(detection, until)
        time, jpeg = sighting
        match = select_best_match(
            (ABSENT_LOG_ODDS + score_object_match(detection, state, object_store), state)
            for state in object_store.list_absent_objects(time)
        )
        if match is None:
            return object_store.add_detection(detection, EventType.APPEARED, time, jpeg, FOUND_BY_SEARCH)
        object_store.log_event(
            match.state.id,
            EventType.REAPPEARED,
            time,
            detection.box,
            jpeg,
            doubtful=match.is_doubtful,
            reason=FOUND_BY_SEARCH,
        )
        return match.state.id

    def _find_first_sighting(self, box: Box, until: float) -> tuple[float, bytes | None] | None:
        """The first time and picture since `box` last lacked the object, or None if it is not known to have done so."""
        backgrounds = self._object_store.backgrounds
        background, initial_view = backgrounds.load_background(), backgrounds.get_initial_view()
        if background is None or initial_view is None or initial_view[0] >= until:
            return None
        opened_at = visible_from = initial_view[0]
        # Someone in the first frame is part of the background, so they occlude the box until they first move.
        if any(box.intersection_area(other) for other in self._object_store.list_mover_boxes(opened_at)):
            visible_from = self._find_occlusion(box, opened_at, until) or until
        departure_time = self._object_store.find_departure_time(box, opened_at, until - MAX_PICTURE_LAG_S)
        visible_from = max(visible_from, departure_time or 0)
        pictures = (
            (time, jpeg)
            for time, jpeg in backgrounds.sample_pictures(visible_from, until)
            if not self._find_occlusion(box, time - MASK_INTERVAL_S * 2, time + MAX_PICTURE_LAG_S)
        )
        sighting: tuple[float, bytes | None] = until, None
        for time, jpeg in chain(pictures, [initial_view] if visible_from == opened_at else []):
            presence = self._check_presence(background, jpeg, box)
            if presence in (Presence.REMOVED, Presence.REPLACED):
                return sighting
            if presence.is_present:
                sighting = time, jpeg
        return sighting if departure_time else None

    def _find_occlusion(self, box: Box, since: float, until: float) -> float | None:
        """The first time in the range at which foreground covers `box`."""
        masks = self._object_store.backgrounds.iter_occlusion_masks(since, until)
        return next(
            (time for time, mask in masks if compute_occluded_fraction(mask, box) > ASSOCIATION.revealed_fraction), None
        )
