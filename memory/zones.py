"""Assigning a box to a zone."""

from collections.abc import Sequence
from itertools import pairwise

from memory.geometry import Box
from memory.models import Zone

GRID = (
    ("top-left", "top", "top-right"),
    ("left", "center", "right"),
    ("bottom-left", "bottom", "bottom-right"),
)


def find_zone(box: Box, zones: Sequence[Zone]) -> str:
    """Return the smallest zone that contains the box's center or, failing that, its base; else the grid cell."""
    x, y = box.center
    for point in ((x, y), (x, box.bottom - box.height / 20)):
        if containing_zones := [zone for zone in zones if _contains_point(zone, *point)]:
            return min(containing_zones, key=_compute_area).name
    return GRID[min(int(y * 3), 2)][min(int(x * 3), 2)]


def _contains_point(zone: Zone, x: float, y: float) -> bool:
    edges = pairwise((*zone.points, zone.points[0]))
    return (
        sum((ay > y) != (by > y) and x < ax + (y - ay) * (bx - ax) / (by - ay) for (ax, ay), (bx, by) in edges) % 2 == 1
    )


def _compute_area(zone: Zone) -> float:
    return abs(sum(ax * by - bx * ay for (ax, ay), (bx, by) in pairwise((*zone.points, zone.points[0])))) / 2
