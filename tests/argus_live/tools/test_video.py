"""The tools that show frames, called as a model calls them."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from argus_live.tools.registry import TOOLS
from argus_live.tools.serialization import MAX_RESULT_CHARS, ResultSerializer, to_json
from argus_live.tools.video_range import NoFootageError
from memory.errors import ArgusError
from processors.media.file_source import read_packets
from processors.media.images import from_jpeg
from tests.clips import add_file, draw_numbered_frame, read_frame_number, record, write_clip, write_numbered_clip
from tests.event_log_builder import LEFT, START, EventLogBuilder


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_numbered_clip(tmp_path_factory.mktemp("clips") / "clip.mp4", 100, size=(320, 96))


@pytest.fixture
def call(container):
    def call(name, /, at=START + 999, **arguments):
        return TOOLS[name].run(container, at, TOOLS[name].parse_arguments(container, at, json.dumps(arguments)))

    return call


def list_frame_numbers(result):
    return [
        (round(picture.time - START, 3), read_frame_number(from_jpeg(picture.jpeg)[:96])) for picture in result.pictures
    ]


def test_pictures_are_the_requested_frames_with_their_timestamps(call, app_context, clip):
    add_file(app_context, clip, START)
    assert list_frame_numbers(call("extract_frame_at", time=3.27)) == [(3.2, 32)]
    assert list_frame_numbers(call("extract_frames", start="0:02", end="0:03", fps=2)) == [(2, 20), (2.5, 25), (3, 30)]
    assert [round(time - START, 3) for time in call("list_frames", start=1, end=1.3).times] == [1, 1.1, 1.2, 1.3]
    [info] = call("get_video_info", source="clip")
    assert (info.width, info.height, round(info.fps)) == (320, 96, 10)
    with pytest.raises(ArgusError, match="the limit is 12"):
        call("extract_frames", start=0, end=9, fps=10)


def test_no_frame_after_as_of_is_returned(call, app_context, clip):
    add_file(app_context, clip, START)
    assert list_frame_numbers(call("extract_frames", at=START + 2, start=1, end=9, fps=1)) == [(1, 10), (2, 20)]
    with pytest.raises(NoFootageError):
        call("extract_frame_at", at=START + 2, time=8)


def test_frame_is_downscaled_and_stamped_but_a_zoom_comes_from_full_resolution(call, app_context, tmp_path):
    image = draw_numbered_frame(0, (2560, 1440))
    image[720:816, 1280:1440] = draw_numbered_frame(0b0101_0011_0101_0101)
    add_file(app_context, write_clip(tmp_path / "wide.mp4", [image] * 2, options={"crf": "10"}), START)

    whole = from_jpeg(call("extract_frame_at", time=0).pictures[0].jpeg)
    assert whole.shape[1] == 640 and whole[360:].max() > 200 > whole[360:].mean()
    zoom = from_jpeg(call("inspect_region", time=0, box=[0.5, 0.5, 1440 / 2560, 816 / 1440]).pictures[0].jpeg)
    assert read_frame_number(zoom[:384]) == 0b0101_0011_0101_0101


def test_serialized_timestamp_selects_the_same_frame(call, app_context, tmp_path):
    add_file(app_context, write_numbered_clip(tmp_path / "fast.mp4", 6, size=(320, 96), fps=30), START)
    written = ResultSerializer(app_context, START + 1).serialize(call("list_frames", start=0, end=1))["times"]
    assert [list_frame_numbers(call("extract_frame_at", time=time))[0][1] for time in written] == list(range(6))


def test_live_recording_is_served_and_its_gaps_are_reported(call, app_context, container, clip):
    record(app_context, "hall", read_packets(clip, START))
    record(app_context, "hall", read_packets(clip, START + 30))
    result = call("extract_frames", start=START + 2, end=START + 38, fps=0.2)
    assert list_frame_numbers(result) == [(2, 20), (7, 70), (32, 20), (37, 70)]
    [gap] = result.gaps
    assert (gap.start - START, gap.end - START) == pytest.approx((10, 30), abs=0.2)
    with pytest.raises(NoFootageError, match="never recorded"):
        call("extract_frame_at", time=START + 20)

    container.recording_reader.erase_range("hall", START + 30, START + 40)
    record(app_context, "hall", read_packets(clip, START + 60))
    assert gap.why == "never recorded"
    assert [gap.why for gap in call("list_frames", start=START + 35, end=START + 61).gaps] == ["deleted"]


@pytest.mark.parametrize("name", [name for name, tool in TOOLS.items() if "source" in tool.schema["properties"]])
def test_no_tool_reads_a_file_or_an_address_that_is_named_as_a_source(call, app_context, clip, name):
    add_file(app_context, clip, START)
    required_values = {
        "time": 1,
        "start": 1,
        "end": 2,
        "box": [0, 0, 1, 1],
        "label": "cup",
        "query": "cup",
        "what": "cup",
    }
    required_values["question"] = "is the cup there?"
    arguments = {key: required_values[key] for key in TOOLS[name].schema.get("required", ())}
    for source in [str(clip), clip.as_uri(), f"../{clip.name}", "http://camera.invalid/clip.mp4"]:
        with pytest.raises(ArgusError, match="must be the name of one of"):
            call(name, source=source, **arguments)


def test_no_tool_argument_is_a_path_or_url():
    free_text = {
        name
        for tool in TOOLS.values()
        for name, kind in tool.schema["properties"].items()
        if kind.get("type") == "string" and "enum" not in kind and kind.get("description") != "a time"
    }
    assert free_text <= {"source", "name", "new_name", "query", "question", "text", "label", "what", "zone"}


INVALID_VALUES = st.sampled_from(
    [None, True, -1, 0, 1, 2**63, 1e308, 1e-9, "", " ", "\0", "%", '"', "nan", "1e999", "é" * 499, [], {}]
)
PLAUSIBLE_VALUES = {
    "a time": st.sampled_from([0, 2.5, "0:03", 99, "yesterday", "0001-01-01T00:00", "9999-12-31T23:59:59+14:00"]),
    "array": st.sampled_from([[0, 0, 1, 1], [0.5, 0.5, 0.500001, 0.500001], [0, 0.99, 1, 1], ["moved"]]),
    "string": st.sampled_from(["clip", "cup", "red", "scene", "speech", "cup OR (", "NEAR/"]),
    "integer": st.integers(1, 3),
    "number": st.floats(0, 60),
    "boolean": st.booleans(),
}
WITH_A_MODEL = {"read_text", "count_objects", "track_objects", "compare_frames", "look_again", "teach_thing"}
WITH_A_MODEL |= {"correct_thing", "locate", "search_passages"}


@st.composite
def draw_tool_call(draw):
    tool = TOOLS[draw(st.sampled_from(sorted(TOOLS.keys() - WITH_A_MODEL)))]
    kinds = {
        name: PLAUSIBLE_VALUES.get(kind.get("description"), PLAUSIBLE_VALUES[kind.get("type", "string")])
        for name, kind in tool.schema["properties"].items()
        if name not in ("label", "text") or tool.name == "remember"
    }
    required = {name: kinds.pop(name) for name in tool.schema.get("required", ())}
    arguments = draw(st.fixed_dictionaries(required, optional=kinds))
    return tool.name, arguments | draw(
        st.dictionaries(st.sampled_from([*required, *kinds]), INVALID_VALUES, max_size=1)
    )


@pytest.mark.slow
@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(written=draw_tool_call())
def test_any_arguments_give_a_result_or_a_one_line_error(call, app_context, clip, written):
    if not app_context.sources.list_all():
        EventLogBuilder(app_context, "clip", live=False, length=0).put("cup", LEFT, at=1)
        add_file(app_context, clip, START)
    with suppress(ArgusError):
        result = call(written[0], **written[1])
        assert len(to_json(ResultSerializer(app_context, START + 999).serialize(result))) < 2 * MAX_RESULT_CHARS


def test_every_tool_is_in_the_manual():
    manual = (Path(__file__).parents[3] / "docs/agent.md").read_text(encoding="utf-8")
    assert [name for name in TOOLS if f"`{name}`" not in manual] == []


def test_result_is_bounded_and_includes_local_times(app_context):
    log_builder = EventLogBuilder(app_context)
    cup = log_builder.put("cup", LEFT, at=0)
    for second in range(200):
        log_builder.move(cup, LEFT, at=second)
    rows = ResultSerializer(app_context, START + 300).serialize(app_context.event_log.list_events())
    assert len(to_json(rows)) < MAX_RESULT_CHARS * 1.1 and "more are left out" in rows[-1]
    assert (datetime.fromisoformat(rows[0]["time"]).timestamp(), rows[0]["when"]) == (START, "five minutes ago")
