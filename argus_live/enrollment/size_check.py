"""Whether an object is large enough for a camera to detect."""

from collections.abc import Mapping, Sequence

from memory.models import Object
from memory.observations import BackgroundSnapshot

MIN_SIZE_PX = 30
"""The minimum longer side for reliable detection."""
FOCAL_LENGTH = 0.71
"""In frame widths, for a typical 70-degree lens."""
MIN_RANGE_M = 2.0
"""A camera with a shorter detection range cannot cover a room."""
LENGTHS_M = {"coin": 0.025, "ring": 0.02, "earring": 0.02, "earbud": 0.03, "airpod": 0.04, "key": 0.09, "watch": 0.08}
"""A photo has no scale, so the object's length is estimated from its name."""
DEFAULT_LENGTH_M = 0.12


def build_size_warning(name: str, objects: Sequence[Object], views: Mapping[str, BackgroundSnapshot]) -> str | None:
    """Use the object's measured size in a camera's frame if it has been seen, else the length estimated from `name`."""
    for obj in objects:
        if view := views.get(obj.source):
            return build_pixel_size_warning(obj.source, max(obj.box.width * view.width, obj.box.height * view.height))
    length = LENGTHS_M.get(name.casefold().split()[-1].removesuffix("s"), DEFAULT_LENGTH_M)
    for source, view in views.items():
        if (range_m := length * FOCAL_LENGTH * max(view.width, view.height) / MIN_SIZE_PX) < MIN_RANGE_M:
            return (
                f"A thing about {length * 100:g} cm long is too small for {source} ({view.width}×{view.height}) to see "
                f"beyond about {range_m:.1f} m. Move the camera closer or raise its resolution."
            )
    return None


def build_pixel_size_warning(source: str, pixels: float) -> str | None:
    if round(pixels) >= MIN_SIZE_PX:
        return None
    return (
        f"At {pixels:.0f} pixels across it is too small for {source} to see reliably; it needs about {MIN_SIZE_PX}. "
        "Move the camera closer or raise its resolution."
    )
