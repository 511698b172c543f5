"""Converts one source's observations to objects and events. State that must survive a restart is in the database."""

from collections import defaultdict
from collections.abc import Sequence

from memory.association.backdating import Backdater
from memory.association.carried_objects import CarriedObjects
from memory.association.config import ASSOCIATION
from memory.association.object_state import ObjectState, ObjectStateStore
from memory.association.occlusion import OcclusionMonitor, compute_occluded_fraction
from memory.association.reid import (
    HANDHELD_RETURN_LOG_ODDS,
    RECENT_REMOVAL_LOG_ODDS,
    TENTATIVE_REMOVAL_LOG_ODDS,
    score_object_match,
    select_best_match,
)
from memory.association.scans import ScanAssociator
from memory.association.scene_changes import SceneChangeAssociator
from memory.association.tracks import TrackAssociator
from memory.association.verification import StateVerifier
from memory.database import Database
from memory.models import BLANK_PICTURE, EventType, State, Zone
from memory.observations import (
    BackgroundSnapshot,
    HandheldDetection,
    Observation,
    PresenceCheck,
    ScanResult,
    SceneChange,
    TrackUpdate,
    VisibilityChange,
)
from memory.repositories.backgrounds import Cover
from memory.repositories.sources import SourceRepository


class ObjectAssociator:
    def __init__(self, database: Database, source: str, check_presence: PresenceCheck) -> None:
        self._object_store = object_store = ObjectStateStore(database, source)
        backdater = Backdater(object_store, check_presence)
        self._track_associator, self._carried_objects = TrackAssociator(object_store), CarriedObjects(object_store)
        self._scan_associator = ScanAssociator(object_store, backdater)
        self._change_associator = SceneChangeAssociator(object_store, self._carried_objects, backdater)
        self._verifier = StateVerifier(object_store, check_presence)
        self._occlusion_monitors: defaultdict[int, OcclusionMonitor] = defaultdict(OcclusionMonitor)
        self._occlusion_mask: Cover | None = None
        self._thumbnail: bytes | None = None

    def observe(self, observations: Sequence[Observation], zones: Sequence[Zone] = ()) -> None:
        self._object_store.zones = zones
        with self._object_store.database.transaction():
            for observation in observations:
                match observation:
                    case TrackUpdate():
                        self._apply_track_update(observation)
                    case SceneChange():
                        self._verifier.add_change(observation)
                        self._change_associator.apply(observation)
                    case HandheldDetection():
                        self._apply_handheld(observation)
                    case ScanResult():
                        self._scan_associator.apply_scan(observation)
                    case VisibilityChange():
                        self._log_visibility(observation)
                    case BackgroundSnapshot():
                        self._verifier.add_snapshot(observation)
                        self._scan_associator.apply_snapshot(observation)
                        if observation.is_new_view:
                            self._track_associator.record_view_change(observation.time)

    def _log_visibility(self, change: VisibilityChange) -> None:
        event_type = EventType.ONLINE if change.blank_since is None else EventType.OFFLINE
        SourceRepository(self._object_store.database).log_status(
            self._object_store.source, event_type, change.blank_since or change.time, BLANK_PICTURE
        )

    def _apply_track_update(self, update: TrackUpdate) -> None:
        self._thumbnail, self._occlusion_mask = update.thumbnail or self._thumbnail, update.occlusion_mask
        self._object_store.backgrounds.save_occlusion_mask(update)
        self._track_associator.update(update)
        if change := self._verifier.find_removals(update):
            self._change_associator.apply(change)
        objects = self._object_store.list_static_objects()
        self._carried_objects.update(update, objects)
        resting = {object_state.id: object_state for object_state in objects if object_state.state is not State.HELD}
        for object_id in self._occlusion_monitors.keys() - resting.keys():
            del self._occlusion_monitors[object_id]
        has_occlusion = update.occlusion_mask.any()
        for state in resting.values():
            hidden = state.state is State.HIDDEN
            fraction = compute_occluded_fraction(update.occlusion_mask, state.box) if has_occlusion else 0
            if (
                hidden
                and (last := self._object_store.get_last_event(state))
                and (occluder := resting.get(last["inside"]))
            ):
                fraction = max(fraction, state.box.fraction_inside(occluder.box))
            if transition := self._occlusion_monitors[state.id].update(update.time, fraction, hidden=hidden):
                self._object_store.log_event(state.id, *transition, state.box, self._thumbnail)

    def _apply_handheld(self, handheld: HandheldDetection) -> None:
        object_store, detection, objects = (
            self._object_store,
            handheld.detection,
            self._object_store.list_static_objects(),
        )

        def is_displaced(object_state: ObjectState) -> bool:
            is_disturbed = (
                self._occlusion_mask is not None
                and compute_occluded_fraction(self._occlusion_mask, object_state.box)
                > ASSOCIATION.min_disturbed_fraction
            )
            return is_disturbed and object_state.label == detection.label

        priors = [
            (RECENT_REMOVAL_LOG_ODDS, object_state) for object_state in objects if object_state.state is State.HELD
        ]
        priors += [
            (TENTATIVE_REMOVAL_LOG_ODDS - 1, candidate)
            for candidate in objects
            if candidate.state is not State.HELD and is_displaced(candidate)
        ]
        priors += [
            (HANDHELD_RETURN_LOG_ODDS, object_state) for object_state in object_store.list_absent_objects(handheld.time)
        ]
        match = select_best_match(
            (prior + score_object_match(detection, object_state, object_store), object_state)
            for prior, object_state in priors
        )
        state = (
            match.state
            if match
            else object_store.get(
                object_store.add_detection(detection, EventType.HELD, handheld.time, handheld.thumbnail)
            )
        )
        if state:
            self._carried_objects.record_pickup(
                state, handheld.time, detection.box, handheld.thumbnail, is_removed=state not in objects
            )
