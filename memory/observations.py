"""The messages from perception to memory. They are plain values, so they can be sent to another process.

Perception assigns no identities: it reports changes, and association maps each to an object.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import numpy.typing as npt

from memory.geometry import Box

OCCLUSION_GRID = (36, 64)
"""Rows and columns of `TrackUpdate.occlusion_mask`. A cell is 20 px at 720p, less than the smallest tracked object."""


@dataclass(frozen=True, slots=True, eq=False)
class AppearanceDescriptor:
    """The appearance features of one object, excluding its background."""

    embedding: npt.NDArray[np.float32]
    """L2-normalized, so the dot product of two is their cosine similarity."""
    color_histogram: npt.NDArray[np.float32]
    """L2-normalized, computed from the object's pixels, and largely invariant to brightness."""
    crop: bytes
    """A JPEG of the object with a margin, for display."""


@dataclass(frozen=True, slots=True)
class ObjectDetection:
    """An object's box, label and appearance in one frame."""

    box: Box
    label: str
    confidence: float
    descriptor: AppearanceDescriptor


@dataclass(frozen=True, slots=True)
class TrackSnapshot:
    """The state of the track of a person, animal or vehicle."""

    track_id: int
    label: str
    box: Box
    confidence: float
    last_seen: float
    """The last time it was known to be at `box`. A track survives a short occlusion."""
    first_seen: float
    first_box: Box
    is_partial: bool = False
    """Only a hand or an arm is inside the frame."""
    is_inert: bool = False
    """It has never moved: a sleeping person, a coat or a poster."""


@dataclass(frozen=True, slots=True, eq=False)
class TrackUpdate:
    """The tracks and occluded areas at one time. Not sent while the scene is static and empty."""

    time: float
    tracks: tuple[TrackSnapshot, ...]
    occlusion_mask: npt.NDArray[np.bool_]
    """For each cell of `OCCLUSION_GRID`, whether foreground occludes the background."""
    thumbnail: bytes | None = None
    """Sent periodically, for the events that follow."""


@dataclass(frozen=True, slots=True)
class StaticChange:
    """The arrival or removal of one object."""

    detection: ObjectDetection
    time: float
    """When its region became static, which may be long before the change was confirmed."""
    is_tentative: bool = False
    """It may be part of a person or a texture.

    A tentative removal counts if the object is known or arrives elsewhere, and a tentative arrival if it matches a
    carried object.
    """
    is_attended: bool = True
    """Whether a person was within reach of the removed object."""
    reason: str | None = None
    """The name of the feature with the largest contribution."""


@dataclass(frozen=True, slots=True)
class SceneChange:
    """The static changes found in one frame. A replacement is one removal and one arrival."""

    time: float
    removals: tuple[StaticChange, ...]
    arrivals: tuple[StaticChange, ...]
    thumbnail: bytes


@dataclass(frozen=True, slots=True)
class HandheldDetection:
    """An object that a person is holding."""

    time: float
    detection: ObjectDetection
    thumbnail: bytes


@dataclass(frozen=True, slots=True)
class ScanResult:
    """The detector's results for the static scene."""

    time: float
    detections: tuple[ObjectDetection, ...]
    new_detections: tuple[ObjectDetection, ...]
    """The subset of `detections` that was absent from the view's first frame."""
    thumbnail: bytes
    is_camera_stable: bool = True
    """False during camera motion, when position is no evidence of identity."""


@dataclass(frozen=True, slots=True)
class BackgroundSnapshot:
    """The background image, without people. A later pipeline compares against it to find changes made in between."""

    time: float
    jpeg: bytes
    """The encoded background image."""
    width: int
    height: int
    """The size of the upright frame, in pixels."""
    is_new_view: bool
    """Whether stored positions are invalid: the first view, a shot cut, or a large camera rotation."""
    camera_shift: tuple[float, ...] | None = None
    """After a small camera movement, the affine map `(a, b, c, d, e, f)`: `(x, y)` to `(ax + by + c, dx + ey + f)`."""
    thumbnail: bytes = b""
    """A reduced JPEG of the frame."""
    is_relit: bool = False
    """Positions are valid, but the image cannot be compared with earlier ones, as after a switch to night mode."""


@dataclass(frozen=True, slots=True)
class VisibilityChange:
    """The frame became blank (covered lens or dark room), or shows the scene again."""

    time: float
    blank_since: float | None


Observation = VisibilityChange | TrackUpdate | SceneChange | HandheldDetection | ScanResult | BackgroundSnapshot


class Presence(Enum):
    """What a second image shows where the first shows an object."""

    IDENTICAL = auto()
    PRESENT = auto()
    """The same pattern, though shaded or nudged."""
    REMOVED = auto()
    REPLACED = auto()
    """Something else, or the object in another pose."""
    COVERED = auto()
    """An outline that the first image lacks. The object may lie under it."""

    @property
    def is_present(self) -> bool:
        return self in (Presence.IDENTICAL, Presence.PRESENT)


PresenceCheck = Callable[[bytes, bytes, Box], Presence]
"""Compares two JPEG images in a box. Memory decodes no image, so perception provides this."""
