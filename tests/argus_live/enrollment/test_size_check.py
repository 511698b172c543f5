import pytest

from argus_live.enrollment.size_check import build_size_warning
from memory.observations import BackgroundSnapshot
from tests.event_log_builder import START, EventLogBuilder, make_box


def make_snapshots(width, height):
    return {"hall": BackgroundSnapshot(START, b"", width, height, is_new_view=False)}


@pytest.mark.parametrize(
    ("name", "size", "warned"),
    [("keys", (1280, 720), False), ("car keys", (640, 360), True), ("Wedding Ring", (1920, 1080), True)],
)
def test_size_of_an_unobserved_object_is_estimated_from_its_name(name, size, warned):
    assert ("too small for hall" in (build_size_warning(name, [], make_snapshots(*size)) or "")) == warned


def test_size_of_an_observed_object_is_measured_in_pixels(app_context):
    ring = app_context.event_log.get_object(
        EventLogBuilder(app_context).put("object", make_box(0.5, 0.5, 0.03), 5), START + 9
    )
    assert build_size_warning("ring", [ring], make_snapshots(1280, 720)) is None
    assert "At 19 pixels across" in build_size_warning("ring", [ring], make_snapshots(640, 360))
