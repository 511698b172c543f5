"""Spatial relations between bounding boxes. A picture has no depth, so borderline cases are `UNKNOWN`."""

from argus_live.queries.models import Relation, Truth
from memory.geometry import Box
from memory.labels import FURNITURE, MOVERS
from memory.models import Event, Object

NEAR_GAP = 0.06
"""The widest gap, as a fraction of the picture, between boxes that are certainly near each other."""

FAR_GAP = 0.25
"""From this gap, boxes are certainly not near each other."""

SMALL_SURFACE_AREA_RATIO = 6.0
"""A surface within this factor of an object's area, such as a plate, has no legs or front that its box includes."""

TOP_SURFACE_FRACTION = 0.65
"""The upper part of a furniture box that can be its top. An object below that may be on the floor in front of it."""

SEATS = frozenset({"bed", "bench", "chair", "couch", "sofa", "armchair"})
OPEN_CONTAINERS = frozenset({"bowl", "basket", "sink", "tray"})
FIXTURES = FURNITURE - {
    "blender", "clock", "coffee maker", "fan", "lamp", "microwave", "monitor", "potted plant", "printer", "toaster",
    "tv",
}  # fmt: skip
"""Furniture that does not stand on other furniture. If the boxes overlap, it is behind the other."""


def evaluate_relation(subject: Object | Event, relation: Relation, landmark: Object) -> Truth:
    box, other = subject.box, landmark.box
    if box is None or subject.source != landmark.source:
        return Truth.UNKNOWN
    gap = measure_gap(box, other)
    if subject.label in MOVERS:
        # A track's box is logged only when it changes zone, so it never refutes a relation.
        is_seated = relation in (Relation.ON, Relation.IN) and landmark.label in SEATS and _is_on_seat(box, other)
        return Truth.from_evidence(is_seated or (relation is Relation.NEAR and gap == 0), False)
    if subject.label in FIXTURES and relation in (Relation.ON, Relation.IN):
        return Truth.from_evidence(False, gap > NEAR_GAP)
    match relation:
        case Relation.ON:
            return Truth.from_evidence(_is_on_surface(box, other), gap > NEAR_GAP)
        case Relation.IN:
            return Truth.from_evidence(landmark.label in OPEN_CONTAINERS and _is_on_surface(box, other), gap > NEAR_GAP)
        case Relation.NEAR:
            return Truth.from_evidence(
                gap <= NEAR_GAP and max(box.fraction_inside(other), other.fraction_inside(box)) < 0.8, gap > FAR_GAP
            )
        case Relation.LEFT_OF | Relation.RIGHT_OF:
            is_left = Truth.from_evidence(box.center[0] < other.left, box.center[0] > other.right)
            return is_left if relation is Relation.LEFT_OF else is_left.negate()
        case Relation.ABOVE | Relation.BELOW:
            is_above = Truth.from_evidence(box.bottom < other.top, box.top > other.bottom)
            return is_above if relation is Relation.ABOVE else is_above.negate()
        case Relation.OCCLUDING:
            return Truth.from_evidence(False, gap > FAR_GAP)


def measure_gap(first: Box, second: Box) -> float:
    return max(
        first.left - second.right, second.left - first.right, first.top - second.bottom, second.top - first.bottom, 0
    )


def evaluate_same_position(first: Box, second: Box) -> Truth:
    return Truth.from_evidence(first.iou(second) >= 0.4, first.iou(second) < 0.1)


def _is_on_surface(box: Box, surface: Box) -> bool:
    if not surface.left <= box.center[0] <= surface.right or surface.area * SMALL_SURFACE_AREA_RATIO < box.area:
        return False
    if surface.area <= box.area * SMALL_SURFACE_AREA_RATIO:
        return box.center[1] < surface.center[1] and surface.top <= box.bottom <= surface.bottom + NEAR_GAP / 3
    # If the picture cuts the furniture off, its legs and the floor in front of it are out of view.
    fraction = 1 if surface.bottom > 1 - NEAR_GAP / 3 else TOP_SURFACE_FRACTION
    return surface.top <= box.bottom <= surface.top + surface.height * fraction


def _is_on_seat(box: Box, seat: Box) -> bool:
    """The feet of someone in front of a seat are below its box, and someone behind it is cut off at its top."""
    return box.fraction_inside(seat) > 0.5 and seat.top + seat.height / 5 < box.bottom < seat.bottom - seat.height / 5
