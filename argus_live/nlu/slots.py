"""Entity mentions, and the names of picture regions and common locations."""

from dataclasses import dataclass

from argus_live.queries.entity_resolver import Entity
from memory.zones import GRID

LOCATION_NOUNS = frozenset({
    "bedroom", "cabinet", "carpet", "corridor", "counter", "countertop", "cupboard", "door", "doorway", "drawer",
    "dresser", "driveway", "entrance", "floor", "garage", "garden", "gate", "ground", "hall", "hallway", "kitchen",
    "ledge", "lobby", "lounge", "nightstand", "office", "pavement", "porch", "road", "rug", "shelf", "shop", "sidewalk",
    "stairs", "store", "street", "surface", "wall", "window", "worktop", "yard",
})  # fmt: skip
"""Common location nouns. Each resolves only if a zone has that name."""


@dataclass(frozen=True, slots=True)
class Mention:
    subject: Entity
    determiner: str = ""
    """The determiner: my, the, any."""


def _build_region_names() -> dict[str, tuple[str, tuple[str, ...]]]:
    """Map each name of a picture region to its canonical name and its grid cells."""
    left, middle, right = zip(*GRID, strict=True)
    parts: dict[str, tuple[str, ...]] = {cell: (cell,) for row in GRID for cell in row}
    parts |= {"left": left, "center": middle, "right": right, "top": GRID[0], "bottom": GRID[2]}
    others = {
        "center": ["centre", "middle", "central"],
        "left": ["far left", "leftmost", "left most", "lefthand"],
        "right": ["far right", "rightmost", "right most", "righthand"],
    }
    return {
        f"{words} {tail}".strip(): (name, cells)
        for name, cells in parts.items()
        for spaced in [name.replace("-", " ")]
        for words in (spaced, spaced.replace("top", "upper").replace("bottom", "lower"), *others.get(name, []))
        for tail in ("", "side", "hand side", "hand", "corner", "edge", "part")
    }


REGIONS = _build_region_names()
