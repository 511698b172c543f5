import pytest

from memory.geometry import Box
from memory.models import Zone
from memory.zones import find_zone
from tests.event_log_builder import make_box

ROOM = Zone("room", ((0, 0.5), (1, 0.5), (1, 1), (0, 1)))
BENCH = Zone("bench", ((0.1, 0.6), (0.5, 0.6), (0.5, 0.7), (0.2, 0.7), (0.2, 0.9), (0.1, 0.9)))


@pytest.mark.parametrize(
    ("box", "zone"),
    [
        (make_box(0.15, 0.8), "bench"),
        (make_box(0.4, 0.8), "room"),
        (Box(0.7, 0.1, 0.8, 0.7), "room"),
        (make_box(0.1, 0.1), "top-left"),
        (make_box(0.5, 0.4), "center"),
    ],
)
def test_zone_is_the_smallest_containing_the_center_or_base_else_the_grid_cell(box, zone):
    assert find_zone(box, [ROOM, BENCH]) == zone
