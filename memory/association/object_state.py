"""One source's object states for association. Each call reads the database, since other writers may change it."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from memory.association.occlusion import replay_occlusions
from memory.database import Database
from memory.geometry import Box
from memory.labels import MOVERS, UNNAMED
from memory.models import EventType, State, Zone
from memory.observations import AppearanceDescriptor, ObjectDetection
from memory.repositories.backgrounds import BackgroundRepository
from memory.repositories.event_writer import EventWriter, read_box
from memory.repositories.events import OPENING_S
from memory.repositories.object_embeddings import DETECTOR_LABEL
from memory.zones import find_zone

MAX_ABSENT_CANDIDATES = 150
"""How many recently absent objects, and how many absent enrolled ones, are compared with a new detection."""
MOVER_LABELS = ", ".join(f"'{label}'" for label in sorted(MOVERS))


@dataclass(frozen=True, slots=True)
class ObjectState:
    id: int
    label: str
    """The detector's label, not one guessed from appearance."""
    name: str | None
    state: State
    source: str
    zone: str
    box: Box
    first_seen: float
    changed_at: float
    is_watched: bool


class ObjectStateStore:
    def __init__(self, database: Database, source: str) -> None:
        self.database, self.source, self._event_writer = database, source, EventWriter(database)
        self.backgrounds = BackgroundRepository(database, source)
        self.zones: Sequence[Zone] = ()
        self._last_thumbnail: tuple[bytes, int] | None = None

    def get(self, object_id: int) -> ObjectState | None:
        return next(iter(self._select("id = ?", object_id)), None)

    def list_static_objects(self) -> list[ObjectState]:
        """The resting and held objects in the current view."""
        return self._select_present(f"label not in ({MOVER_LABELS}) and unwatched_since is null")

    def list_tracked_objects(self) -> list[ObjectState]:
        return self._select_present(f"label in ({MOVER_LABELS})")

    def list_absent_objects(self, time: float) -> list[ObjectState]:
        """Objects that could arrive here at `time`: gone, unwatched, or held in view of another source."""
        condition = f"""changed <= ?1 and label not in ({MOVER_LABELS}) and (
            state = 'gone' or unwatched_since is not null or (state = 'held' and source != ?2))"""
        recent = self._select(f"{condition} order by changed desc limit {MAX_ABSENT_CANDIDATES}", time, self.source)
        enrolled = self._select(
            f"{condition} and name is not null order by changed desc limit {MAX_ABSENT_CANDIDATES}", time, self.source
        )
        return list({state.id: state for state in recent + enrolled}.values())

    def list_mover_boxes(self, opened_at: float) -> list[Box]:
        """The boxes of the people and animals that were logged at the start of a view."""
        sql = f"""select events.* from events join objects on objects.id = object
            where events.source = ? and time between ? and ? and label in ({MOVER_LABELS})"""
        rows = self.database.fetch_all(sql, [self.source, opened_at - OPENING_S, opened_at + OPENING_S])
        return [read_box(row) for row in rows]

    def find_departure_time(self, box: Box, since: float, until: float) -> float | None:
        """When an object was last logged as taken from `box`. Each of the two boxes contains the other's center."""
        sql = f"""select time from events where source = ? and time between ? and ? and kind in ('held', 'disappeared')
            and (select label from objects where id = object) not in ({MOVER_LABELS})
            and (x1 + x2) / 2 between ? and ? and (y1 + y2) / 2 between ? and ?
            and ? between x1 and x2 and ? between y1 and y2 order by time desc limit 1"""
        sides = box.left, box.right, box.top, box.bottom
        row = self.database.fetch_one(sql, [self.source, since, until, *sides, *box.center])
        return row["time"] if row else None

    def list_descriptors(self, state: ObjectState) -> list[AppearanceDescriptor]:
        return self._event_writer.list_descriptors(state.id)

    def get_last_event(self, state: ObjectState, *, excluded_type: EventType | None = None) -> sqlite3.Row | None:
        """The object's newest event whose type is not `excluded_type`."""
        sql = "select * from events where object = ? and kind is not ? order by time desc, id desc limit 1"
        return self.database.fetch_one(sql, [state.id, excluded_type])

    def create_object(
        self,
        label: str,
        confidence: float,
        event_type: EventType,
        time: float,
        box: Box,
        thumbnail: bytes | None,
        reason: str | None = None,
    ) -> int:
        object_id = self._event_writer.create(self.source, label, confidence, time)
        self.log_event(object_id, event_type, time, box, thumbnail, reason=reason)
        return object_id

    def add_detection(
        self,
        detection: ObjectDetection,
        event_type: EventType,
        time: float,
        thumbnail: bytes | None,
        reason: str | None = None,
    ) -> int:
        """Create an object from `detection`, and return its id."""
        object_id = self.create_object(
            detection.label, detection.confidence, event_type, time, detection.box, thumbnail, reason
        )
        self.update_appearance(object_id, detection, time)
        return object_id

    def add_backdated(self, detection: ObjectDetection, until: float | None) -> int:
        """Create an object present since the view began, with its past occlusion events."""
        opened_at, thumbnail = self.backgrounds.get_initial_view() or (until or 0, None)
        object_id = self.add_detection(detection, EventType.APPEARED, opened_at, thumbnail)
        end = math.inf if until is None else until
        for event_type, time in replay_occlusions(
            detection.box, self.backgrounds.iter_occlusion_masks(opened_at, end), end
        ):
            self.log_event(object_id, event_type, time, detection.box, None)
        return object_id

    def retract_last_arrival(self, object_id: int) -> ObjectState | None:
        """Delete the object's last move or reappearance and the events after it, and return its earlier state."""
        sql = """select id from events where object = ?1 and (time, id) >= (select time, id from events
            where object = ?1 and kind in ('moved', 'reappeared') order by time desc, id desc limit 1)"""
        self._event_writer.delete_events(row["id"] for row in self.database.fetch_all(sql, [object_id]))
        self._event_writer.replay(object_id)
        return self.get(object_id)

    def mark_covered(self, state: ObjectState, cover_id: int, time: float, thumbnail: bytes) -> None:
        if state.state is State.VISIBLE:
            self.log_event(state.id, EventType.HIDDEN, time, state.box, thumbnail, inside=cover_id)
        elif last := self.get_last_event(state):
            self._event_writer.update_event(last["id"], inside=cover_id)

    def log_event(
        self,
        object_id: int,
        event_type: EventType,
        time: float,
        box: Box,
        thumbnail: bytes | None,
        *,
        heading: str | None = None,
        inside: int | None = None,
        doubtful: bool = False,
        reason: str | None = None,
    ) -> None:
        self._event_writer.record(
            object_id, event_type, time, self.source, box, zones=self.zones,
            picture=self._store_thumbnail(thumbnail, time), heading=heading,
            inside=inside, doubtful=doubtful, reason=reason,
        )  # fmt: skip

    def update_appearance(self, object_id: int, detection: ObjectDetection, time: float) -> None:
        """Store the descriptor of `detection`, and its label if the object has none."""
        self._event_writer.add_descriptor(object_id, time, detection.descriptor)
        if detection.label != UNNAMED:
            self.database.execute(
                "update objects set label = ?, confidence = ? where id = ? and label = ? and detector_label is null",
                [detection.label, detection.confidence, object_id, UNNAMED],
            )

    def update_box(self, object_id: int, box: Box, zone: str | None = None) -> None:
        """Update the box without logging an event, as after a camera shift or a small movement of a person."""
        self.database.execute(
            "update objects set x1 = ?, y1 = ?, x2 = ?, y2 = ?, zone = ?, unwatched_since = null where id = ?",
            [*box, zone or find_zone(box, self.zones), object_id],
        )

    def mark_all_unwatched(self, time: float) -> None:
        """Call this when the camera's view has changed."""
        for state in self.list_static_objects():
            self.mark_unwatched(state.id, time)

    def mark_unwatched(self, object_id: int, time: float) -> None:
        self.database.execute("update objects set unwatched_since = ? where id = ?", [time, object_id])

    def extend_watched(self, object_id: int, time: float) -> None:
        """Move the time from which an unwatched object counts as unwatched forward to `time`."""
        self.database.execute(
            "update objects set unwatched_since = max(unwatched_since, ?) where id = ?", [time, object_id]
        )

    def _select_present(self, condition: str) -> list[ObjectState]:
        return self._select(f"source = ? and state in ('visible', 'hidden', 'held') and {condition}", self.source)

    def _select(self, condition: str, *parameters: object) -> list[ObjectState]:
        query = f"select *, {DETECTOR_LABEL} as detected from objects where {condition}"
        return [
            ObjectState(
                row["id"], row["detected"], row["name"],
                State(row["state"]), row["source"], row["zone"],
                read_box(row), row["first_seen"], row["changed"],
                row["unwatched_since"] is None,
            )
            for row in self.database.fetch_all(query, parameters)
        ]  # fmt: skip

    def _store_thumbnail(self, thumbnail: bytes | None, time: float) -> int | None:
        """Consecutive events with the same thumbnail share one row."""
        if thumbnail is None:
            return None
        if not (
            self._last_thumbnail
            and self._last_thumbnail[0] == thumbnail
            and self.database.fetch_one("select 1 from pictures where id = ?", [self._last_thumbnail[1]])
        ):
            self._last_thumbnail = thumbnail, self._event_writer.add_picture(self.source, time, thumbnail)
        return self._last_thumbnail[1]
