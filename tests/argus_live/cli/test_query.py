import json
import os
import pty
import subprocess

import pytest

from tests.command import ARGUS, TIMEOUT_S, get_error_line, run_argus
from tests.event_log_builder import LEFT, RIGHT, EventLogBuilder


def test_ask_answers_as_of_a_timestamp_and_by_default_at_the_end_of_the_video(invoke_argus, app_context):
    clip = EventLogBuilder(app_context, live=False, length=60)
    clip.move(clip.put("cup", LEFT, 0), RIGHT, 30)
    answer = json.loads(invoke_argus("ask", "Where is the mug?", "--json", "--at", "2026-03-02T12:00:10Z").stdout)
    assert (answer["answered_by"], answer["objects"][0]["zone"], answer["count"]) == ("direct", "left", None)
    assert (
        invoke_argus("ask", "When did it move, the mug?").stdout
        == "The mug moved to the right at 0:30 into the video.\n"
    )
    assert "not a time" in get_error_line(invoke_argus("ask", "Where is the mug?", "--at", "teatime"))


def test_events_of_a_source_that_does_not_exist_are_rejected(app_context):
    EventLogBuilder(app_context)
    assert "There are: hall." in get_error_line(run_argus("events", "--source", "nope"))


@pytest.mark.slow
def test_interactive_ask_reads_the_reply_to_its_prompt(app_context):
    EventLogBuilder(app_context, live=False, length=60).put("object", LEFT, 5)
    controller_descriptor, terminal_descriptor = pty.openpty()
    with os.fdopen(controller_descriptor, "r+b", buffering=0) as terminal:
        terminal.write(b"no\n")
        subprocess.run(
            [*ARGUS, "ask", "Where's my dongle?"],
            stdin=terminal_descriptor,
            stdout=terminal_descriptor,
            timeout=TIMEOUT_S,
            check=True,
        )
        output = b""
        while b"my dongle." not in output:
            output += terminal.read(4096)
        os.close(terminal_descriptor)
    assert b"Could it be the thing on the left?" in output
    assert b"Then I don't know." in output
