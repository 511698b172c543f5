"""The value types shared by all packages. Times are Unix seconds."""

from dataclasses import dataclass
from enum import StrEnum

from memory.geometry import Box

BLANK_PICTURE = "blank_picture"
"""The `reason` of an `offline` or `online` event of a source that kept sending frames."""

FOUND_BY_SEARCH = "found_by_search"
"""The `reason` of an `appeared` event that only dates the frame in which a search first found the object."""
COVERING = 2.5
"""An arrival with this many times an object's area, at the object's position, occludes it instead of replacing it."""


class EventType(StrEnum):
    APPEARED = "appeared"
    MOVED = "moved"
    HELD = "held"
    HIDDEN = "hidden"
    REVEALED = "revealed"
    DISAPPEARED = "disappeared"
    REAPPEARED = "reappeared"
    STATE_CHANGED = "state_changed"
    OFFLINE = "offline"
    ONLINE = "online"


class State(StrEnum):
    VISIBLE = "visible"
    HELD = "held"
    HIDDEN = "hidden"
    GONE = "gone"
    UNWATCHED = "unwatched"


STATE_AFTER = {
    EventType.APPEARED: State.VISIBLE,
    EventType.MOVED: State.VISIBLE,
    EventType.REVEALED: State.VISIBLE,
    EventType.REAPPEARED: State.VISIBLE,
    EventType.HELD: State.HELD,
    EventType.HIDDEN: State.HIDDEN,
    EventType.DISAPPEARED: State.GONE,
}


@dataclass(frozen=True, slots=True)
class Zone:
    """A user-defined named polygon, in normalized coordinates."""

    name: str
    points: tuple[tuple[float, float], ...]


@dataclass(frozen=True, slots=True)
class Source:
    """A camera, or an indexed file."""

    name: str
    live: bool
    location: str
    """A file's absolute path, or a camera's URL without credentials."""
    started: float
    """The timestamp of a file's first frame, or of a camera's first connection."""
    watched_until: float
    """The timestamp up to which a file is indexed, or a camera is known to have been analyzed."""
    camera: str | None = None
    """For a file, the name of the camera whose dated footage it is."""

    def is_selected_by(self, name: str | None) -> bool:
        """Whether `name` is its own name or its camera's. None selects every source."""
        return name in (None, self.name, self.camera)


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    time: float
    source: str
    kind: EventType
    object: int | None
    label: str | None
    name: str | None
    zone: str | None
    box: Box | None
    confidence: float | None
    from_zone: str | None = None
    heading: str | None = None
    """The frame edge through which a carried object or a track left: `left`, `right`, `top` or `bottom`."""
    inside: int | None = None
    """The id of the probable container (for `disappeared`) or occluder (for `hidden`)."""
    doubtful: bool = False
    """Whether the event could equally belong to a similar-looking object."""
    picture: int | None = None
    """The id of its thumbnail, which is the whole frame without annotations."""
    reason: str | None = None
    """A code for the evidence that weighed most, where perception decided the event."""
    value: str | None = None
    """For `state_changed`, the new value of the state region that `name` names."""

    @property
    def text(self) -> str:
        """The event as a log line. It is derived on access, so that a rename applies to past events."""
        if self.reason == BLANK_PICTURE:
            return (
                f"{self.source} is covered or dark"
                if self.kind is EventType.OFFLINE
                else f"{self.source} can see again"
            )
        if self.kind is EventType.STATE_CHANGED:
            return f"{self.name} changed to {self.value}"
        if self.object is None:
            return f"{self.source} went offline" if self.kind is EventType.OFFLINE else f"{self.source} came online"
        subject = self.name or self.label
        match self.kind:
            case EventType.MOVED if self.from_zone and self.from_zone != self.zone:
                return f"{subject} moved from {self.from_zone} to {self.zone}"
            case EventType.MOVED:
                return f"{subject} moved within {self.zone}"
            case EventType.DISAPPEARED:
                return f"{subject} disappeared from {self.zone}"
        return f"{subject} {self.kind} at {self.zone}"


@dataclass(frozen=True, slots=True)
class Object:
    """The state of an item, person, animal or vehicle at one timestamp."""

    id: int
    label: str
    name: str | None
    state: State
    source: str
    zone: str
    box: Box
    """Its current or last stationary position."""
    since: float
    """When it became stationary if it is visible, else when it entered its state."""
    last_seen: float
    confidence: float
    probable: bool = False
    """Whether its name (or its label, if it has no name) is uncertain, and is to be reported as "probably"."""
    detector_label: str | None = None
    """Set if `label` and `confidence` come from the open-vocabulary models. `UNNAMED` if the detector had no label."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """A replayable time range of one source."""

    source: str
    start: float
    end: float
