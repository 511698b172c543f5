"""States on real footage, from one example of each value. `benchmarks/states.py` covers more variations."""

import json

import pytest

from tests.clips import add_file
from tests.command import get_error_line
from tests.event_log_builder import START
from tests.state_clips import CLIPS, REAL, append_dimmed_copy, append_passersby, load_clip, register_clip, score_clip

pytestmark = pytest.mark.usefixtures("shared")


@pytest.mark.parametrize("filename", CLIPS)
def test_classification_is_robust_to_dimming_and_occlusion(container, tmp_path, filename):
    clip = append_passersby(append_dimmed_copy(load_clip(filename), gain=0.5))
    accuracies, change_count = score_clip(container, clip, register_clip(container.app_context, clip, tmp_path))
    assert min(accuracies) >= 0.9
    assert change_count == clip.change_count


def test_command_teaches_a_state_that_questions_and_events_then_show(invoke_argus, app_context):
    add_file(app_context, REAL / "bedroom_door.mp4", START, "bedroom")
    command = ("states", "add", "door", "--source", "bedroom", "--box", "0.37,0.23,0.83,0.96", "--example", "closed=3")
    assert "looks the same" in get_error_line(invoke_argus(*command, "--example", "open=0:04"))
    assert invoke_argus(*command, "--example", "open=0:09").stdout == "Learnt door: closed, open. Changes found: 2.\n"
    events = json.loads(invoke_argus("events", "--json").stdout)
    assert [(event["kind"], event["name"], event["value"]) for event in events] == [
        ("state_changed", "door", "open"),
        ("state_changed", "door", "closed"),
    ]
    assert invoke_argus("ask", "Is the door open?", "--at", "0:09").stdout.startswith("Yes, the door is open.")
