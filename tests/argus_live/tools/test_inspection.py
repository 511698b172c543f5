"""The local inspection tools, on real models."""

import cv2
import pytest

from argus_live.tools.inspection import compare_frames, count_objects, look_again, read_text
from argus_live.tools.tracking import find_first_and_last, track_objects
from memory.errors import ArgusError
from memory.geometry import Box
from memory.repositories.findings import FindingRepository
from processors.text.ocr import TextReader
from tests.appearances import COLORS_BGR, draw_room, write_appearance_clip
from tests.clips import add_file, write_clip
from tests.event_log_builder import START, EventLogBuilder

LATER = START + 9999


def get_boundaries(interval):
    return interval.first and (round(interval.first - START, 3), round(interval.last - START, 3))


@pytest.mark.parametrize(
    ("color", "intervals", "expected", "breaks"),
    [
        ("blue", [(17.3, 17.8)], (17.3, 17.7), 0),
        ("green", [(0, 4.1)], (0, 4), 0),
        ("yellow", [(2.2, 2.7), (9, 14), (19.4, 20)], (2.2, 19.9), 2),
        ("black", [(6.7, 13.2)], (6.7, 13.1), 0),
    ],
)
def test_temporal_search_finds_both_boundary_frames(container, tmp_path, color, intervals, expected, breaks):
    add_file(
        container.app_context, write_appearance_clip(tmp_path / "room.mp4", intervals, color=color, seconds=20), START
    )
    interval = find_first_and_last(container, LATER, "room", START, START + 20, colour=color)
    assert (get_boundaries(interval), interval.breaks) == (expected, breaks)
    assert [round(span.start - START) for span in interval.roughly] == ([2, 9, 20] if breaks else [])
    assert (interval.already_at_start, interval.still_at_end) == (expected[0] == 0, expected[1] == 19.9)


def test_temporarily_occluded_background_is_not_a_match(container, tmp_path):
    frames = [draw_room((320, 180)) for _ in range(80)]
    for frame in frames[15:25]:
        frame[:30] = 120
    for frame in frames[43:57]:
        cv2.circle(frame, (160, 90), 8, COLORS_BGR["blue"], -1)
    add_file(container.app_context, write_clip(tmp_path / "room.mp4", frames), START)
    assert get_boundaries(find_first_and_last(container, LATER, "room", START, START + 8, colour="blue")) == (4.3, 5.6)


def test_temporal_search_by_change_in_a_box_and_without_a_match(container, tmp_path):
    add_file(container.app_context, write_appearance_clip(tmp_path / "room.mp4", [(3.3, 6)], seconds=10), START)
    search = (container, LATER, "room", START, START + 10)
    floor = Box(0, 0.3, 1, 1)
    assert get_boundaries(find_first_and_last(*search, unlike=START)) == (3.3, 5.9)
    assert find_first_and_last(*search, unlike=START, box=Box(0, 0, 0.2, 1)).finding.claim == "not seen"
    assert get_boundaries(find_first_and_last(*search, colour="blue", box=floor)) is None
    assert find_first_and_last(*search, colour="blue").already_at_start
    with pytest.raises(ArgusError, match="exactly one"):
        find_first_and_last(*search)


@pytest.fixture
def sign(app_context, tmp_path):
    """A sign is up from 2.3 s to 5 s."""
    bare, signed = draw_room((320, 180)), draw_room((320, 180))
    cv2.putText(signed, "GATE 42", (60, 110), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (0, 0, 0), 3)
    return add_file(app_context, write_clip(tmp_path / "sign.mp4", [bare] * 23 + [signed] * 27 + [bare] * 30), START)


@pytest.mark.slow
def test_temporal_search_by_text(container, sign):
    assert get_boundaries(find_first_and_last(container, LATER, sign, START, START + 8, text="gate 42")) == (2.3, 4.9)


@pytest.mark.slow
def test_ocr_finding_is_stored_and_reused(container, sign, monkeypatch):
    reading = read_text(container, LATER, sign, START + 3, box=Box(0.1, 0.4, 0.9, 0.7))
    assert reading.lines == ("GATE 42",) and not reading.finding.by_model
    assert read_text(container, LATER, sign, START + 1).finding is None
    monkeypatch.delattr(TextReader, "read")
    assert read_text(container, LATER, sign, START + 3, box=Box(0.1, 0.4, 0.9, 0.7)) == reading
    assert FindingRepository(container.app_context.database).search("which gate?", LATER) == [reading.finding]


@pytest.mark.parametrize(
    ("name", "words"),
    [("iphone6_rotated_text.mov", "REDDEADREDEMPTION"), ("chrome_recorder_no_duration.webm", "O'REILLY")],
)
def test_text_in_real_clips_is_read(container, shared, name, words):
    source = add_file(container.app_context, shared / "data/formats" / name, START)
    lines = read_text(container, LATER, source, START, end=LATER).lines
    assert words in "".join(lines).upper().replace(" ", "").replace("’", "'")


def test_ocr_ignores_a_mug_handle_but_reads_a_door_number(container, shared):
    source = add_file(container.app_context, shared / "data/clips/breakfast.mp4", START)
    assert read_text(container, LATER, source, START + 6, Box(0.039, 0.445, 0.189, 0.632), LATER).lines == ()
    door = cv2.putText(draw_room((320, 180)), "7", (140, 120), cv2.FONT_HERSHEY_SIMPLEX, 2, (0, 0, 0), 4)
    assert [line.text for line in TextReader().read(door)] == ["7"]


def test_people_are_counted_and_tracked(container, shared):
    source = add_file(container.app_context, shared / "data/clips/street.avi", START)
    assert count_objects(container, LATER, source, "people", START).usual == 3
    paths = track_objects(container, LATER, source, "person", START, START + 3).paths
    assert 3 <= len(paths) <= 5 and any(len(path.zones) > 1 for path in paths)
    with pytest.raises(ArgusError, match="cannot name 'unicorn'"):
        count_objects(container, LATER, source, "unicorn", START)


def test_frame_comparison_and_presence_check_verify_the_log(container, shared, sign):
    bbox = Box(0.18, 0.45, 0.7, 0.63)
    differences = compare_frames(container, LATER, sign, START + 1, START + 3).differences
    assert differences and all(difference.box.fraction_inside(bbox.expand(0.05)) > 0.9 for difference in differences)
    assert not compare_frames(container, LATER, sign, START + 1, START + 7).differences

    location = container.app_context.sources.get(sign).location
    log_builder = EventLogBuilder(container.app_context, sign, live=False, length=0)
    container.app_context.sources.add(sign, live=False, location=location, started=START)
    obj = log_builder.put("object", bbox, at=2.3)
    checks = [look_again(container, START + second, obj) for second in (4, 7)]
    log_builder.take(obj, at=5)
    checks.append(look_again(container, START + 7, obj))
    assert [(check.there, check.agrees) for check in checks] == [(True, True), (False, False), (False, True)]
