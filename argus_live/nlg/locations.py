"""Saying where something is as a person would: by the user's zone, else by furniture, else by the grid."""

from functools import cached_property

from argus_live.core.context import AppContext
from argus_live.nlg.phrases import format_definite, get_noun
from argus_live.queries.lexicon import is_same_kind
from argus_live.queries.models import Relation, Truth
from argus_live.queries.reliability import Reliability, assess_label
from argus_live.queries.spatial import evaluate_relation, measure_gap
from memory.geometry import Box
from memory.labels import FURNITURE, MOVERS, UNNAMED, strip_color
from memory.models import Event, Object, Source, State
from memory.repositories.event_query import ObjectFilter
from memory.zones import GRID

SURFACES = frozenset(
    {
        "bed",
        "bench",
        "chair",
        "couch",
        "dining table",
        "table",
        "coffee table",
        "desk",
        "counter",
        "nightstand",
        "shelf",
    }
    | {"dresser", "armchair", "stool", "rug", "pet bed", "ironing board", "plate", "tray", "coaster", "cutting board"}
)
"""Labels of what things lie on."""

OPEN_CONTAINERS = frozenset({"basket", "bowl", "dish rack", "bucket", "pot", "sink", "crib"})
"""Labels of what things can be seen lying in."""

NEXT_TO = 0.06
"""The widest gap, as a share of the picture, between things that are next to each other."""

MAX_BASE_OFFSET = 0.1
"""The largest vertical distance, as a fraction of the picture, between the bases of neighbors."""

INSIDE_FRACTION = 0.85

BROAD = 0.4
"""Furniture wider than this share of the picture does not say enough alone."""

CELLS = frozenset(cell for row in GRID for cell in row)

_PREPOSITIONS = {
    "on": "table desk shelf counter countertop worktop floor sofa couch bed bench chair stairs rug mat sill hook rack"
    " dresser nightstand sideboard cabinet wall porch lawn patio balcony road street path pavement sidewalk tray"
    " surface ledge carpet ground driveway",
    "at": "door gate entrance window exit till sink",
}
"""By a zone name's last word. Any other zone is one that things are in."""


class LocationDescriber:
    """For one reply: it keeps what it has read of the log."""

    def __init__(self, app_context: AppContext) -> None:
        self._app_context = app_context
        self._around: dict[tuple[str, float, bool], list[Object]] = {}

    @cached_property
    def sources(self) -> dict[str, Source]:
        return {source.name: source for source in self._app_context.sources.list_all()}

    def describe(self, spot: Object | Event, as_of: float, preposition: str = "", *, brief: bool = False) -> str:
        """As in "on the hall table, next to the bowl", with the things that lay about at `at`.

        `preposition` replaces the first word, for "to the hall table". `brief` leaves out the neighbour.
        """
        if spot.box is None or spot.zone is None:
            return self.describe_source(spot.source)
        if isinstance(spot, Object) and spot.state is State.UNWATCHED:
            # The camera may face elsewhere now. Landmarks must come from the view in which `spot` was seen.
            as_of = min(as_of, spot.since - 1e-3)
        own = spot.id if isinstance(spot, Object) else spot.object
        around = (
            []
            if spot.label in MOVERS
            else [obj for obj in self._list_landmarks(spot.source, as_of, brief) if obj.id != own]
        )
        certain = [obj for obj in around if assess_label(obj) is Reliability.CERTAIN]
        is_on_grid = spot.zone in CELLS and spot.label not in SURFACES & FURNITURE
        furniture = _describe_support(spot, spot.box, certain) if is_on_grid else ""
        guess = _describe_support(spot, spot.box, around) if is_on_grid and not furniture else ""
        location = furniture or describe_zone(spot.zone)
        if preposition:
            location = f"{preposition} {location.split(' ', 1)[1]}"
        neighbour = "" if brief else _describe_neighbor(spot, spot.box, certain)
        return ", ".join(
            filter(None, [location, guess and f"probably {guess}", neighbour, self.describe_source(spot.source)])
        )

    def describe_source(self, name: str) -> str:
        """Which camera or video, where there are several. Otherwise nothing."""
        if len(self.sources) < 2 or name not in self.sources:
            return ""
        if camera := self.sources[name].camera:
            return f"on the {camera} camera"
        return f"on the {name.removesuffix(' camera')} camera" if self.sources[name].live else f"in the {name} video"

    @cached_property
    def _nameable(self) -> ObjectFilter:
        return ObjectFilter(
            set(self._app_context.event_log.list_labels()) - MOVERS - {UNNAMED},
            self._app_context.event_log.list_names(),
        )

    def _list_landmarks(self, source: str, as_of: float, only_surfaces: bool) -> list[Object]:
        if (key := (source, as_of, only_surfaces)) not in self._around:
            self._around[key] = [
                obj
                for obj in self._app_context.event_log.list_present_objects(
                    as_of, ObjectFilter(SURFACES) if only_surfaces else self._nameable, source
                )
                if obj.state not in (State.HELD, State.UNWATCHED) and assess_label(obj) > Reliability.GUESSED
            ]
        return self._around[key]


def describe_zone(zone: str) -> str:
    """With its preposition: "at the top left", "on the desk", "by the window"."""
    if zone in CELLS:
        return {"left": "on", "right": "on", "center": "in"}.get(zone, "at") + f" the {zone.replace('-', ' ')}"
    words = zone.replace("_", " ").split() or [zone]
    if len(words) > 1 and words[0].casefold() in ("at", "by", "in", "near", "on", "under", "behind", "beside"):
        return " ".join(words)
    preposition = next((word for word, nouns in _PREPOSITIONS.items() if words[-1].casefold() in nouns.split()), "in")
    article = [] if words[0].casefold() == "the" or words[0].endswith("'s") else ["the"]
    return " ".join([preposition, *article, *words])


def rests_on(obj: Box, surface: Box) -> bool:
    x, _ = obj.center
    return (
        obj.area < surface.area
        and surface.left <= x <= surface.right
        and surface.top - NEXT_TO / 3 <= obj.bottom <= surface.bottom + NEXT_TO / 2
    )


def is_next_to(obj: Box, other: Box) -> bool:
    return measure_gap(obj, other) <= NEXT_TO and obj.fraction_inside(other) < 0.8 and other.fraction_inside(obj) < 0.8


def _describe_support(spot: Object | Event, box: Box, around: list[Object]) -> str:
    holders = [
        e
        for e in around
        if strip_color(e.label) in OPEN_CONTAINERS
        and box.area < e.box.area
        and box.fraction_inside(e.box) > INSIDE_FRACTION
    ]
    if holder := min(holders, key=lambda obj: obj.box.area, default=None):
        return f"in {format_definite(holder)}"
    surfaces = [
        obj
        for obj in around
        if strip_color(obj.label) in SURFACES and evaluate_relation(spot, Relation.ON, obj) is Truth.TRUE
    ]
    if not surfaces:
        return ""
    under = min(surfaces, key=lambda obj: obj.box.area)
    third = min(int((box.center[0] - under.box.left) / under.box.width * 3), 2)
    part = (
        ("on the left side of", "in the center of", "on the right side of")[third] if under.box.width > BROAD else "on"
    )
    return f"{part} {format_definite(under)}"


def _describe_neighbor(spot: Object | Event, box: Box, around: list[Object]) -> str:
    near = [obj for obj in around if strip_color(obj.label) not in SURFACES and is_next_to(box, obj.box)]
    # Objects that stand at different heights in the picture are at different depths.
    near = [obj for obj in near if abs(obj.box.bottom - box.bottom) <= MAX_BASE_OFFSET]
    # The detector often takes a table for something else. What a thing stands on is no neighbour.
    near = [obj for obj in near if not (rests_on(box, obj.box) and obj.box.width > BROAD)]
    if not near:
        return ""
    nearest = min(near, key=lambda obj: measure_gap(box, obj.box))
    is_alike = is_same_kind(get_noun(spot), get_noun(nearest))
    return f"next to another {get_noun(nearest)}" if is_alike else f"next to {format_definite(nearest)}"
