"""The settings that hold named polygons for each source."""

from argus_live.settings.validation import Tree
from memory.errors import ArgusError
from memory.names import normalize_name

POLYGON_SECTIONS = {"zones": "zone", "masks": "ignored area"}
"""Each section's key, with the noun that messages use for one of its polygons."""

MAX_NAME_CHARS = 60


def normalize_polygon_names(changes: Tree) -> None:
    """Trim the name of each polygon that `changes` adds. A polygon is deleted under any name that it has."""
    for section, noun in POLYGON_SECTIONS.items():
        polygons_by_source = changes.get(section) or {}
        for source, polygons in polygons_by_source.items():
            if isinstance(polygons, dict):
                polygons_by_source[source] = {
                    name if points is None else _validate_name(name, noun): points for name, points in polygons.items()
                }


def _validate_name(name: str, noun: str) -> str:
    name = normalize_name(name)
    if not (0 < len(name) <= MAX_NAME_CHARS and name.isprintable()):
        raise ArgusError(f"The {noun} needs a name of 1 to {MAX_NAME_CHARS} printable characters.")
    return name
