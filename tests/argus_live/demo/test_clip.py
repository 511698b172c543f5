from itertools import takewhile

import pytest

from argus_live.demo.clip import SCRIPT_DURATION_S, ZONES, get_sample_clip
from argus_live.dialog.conversation import Conversation
from memory.models import EventType
from processors.media.file_source import read_packets
from tests.event_log_builder import START


@pytest.mark.slow
def test_pipeline_tracks_the_unenrolled_keys_through_the_sample(container):
    app_context = container.app_context
    app_context.settings = app_context.settings.model_copy(update={"zones": {"sample": ZONES}})
    app_context.sources.add("sample", live=False, location="sample", started=START)
    pipeline = container.observation_writer.create_pipeline("sample", is_live=False)
    for packet in takewhile(
        lambda packet: packet.time < START + SCRIPT_DURATION_S, read_packets(get_sample_clip(app_context), START)
    ):
        container.observation_writer.write("sample", pipeline.feed(packet))
    app_context.sources.set_watched_until("sample", START + SCRIPT_DURATION_S)

    answers = {at: Conversation(container).ask("Where are my keys?", START + at) for at in (3, 9, 16, 37)}
    assert not answers.pop(3).objects
    assert [(answer.objects[0].state, answer.objects[0].zone) for answer in answers.values()] == [
        ("visible", "hall table"),
        ("hidden", "hall table"),
        ("visible", "coffee table"),
    ]
    assert all("probably" in answer.text for answer in answers.values())
    assert [
        event.label for event in app_context.event_log.list_events(kinds=[EventType.MOVED]) if event.label != "person"
    ] == ["keys"]
