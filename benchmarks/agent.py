"""The agent and its tools.

python -m benchmarks.agent narrowing   edges found, pictures sent and Argus's own delay, with a scripted model
python -m benchmarks.agent tools       each tool's CPU time on a small memory and a large one
python -m benchmarks.agent real        the protocol, with the model that the ARGUS_LLM__ variables name
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from argus_live.agent.budget import Budget
from argus_live.agent.captioning import caption_frames
from argus_live.agent.connection_check import check_connection
from argus_live.agent.messages import ImageBatch, UserMessage
from argus_live.agent.providers import open_client
from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.core.messages import TextDelta
from argus_live.dialog.conversation import Conversation
from argus_live.settings import Settings
from argus_live.tools.registry import TOOLS
from argus_live.tools.serialization import ResultSerializer, to_json
from argus_live.tools.video import extract_frame_at
from benchmarks.memory import populate_database
from benchmarks.rig import TargetReport, get_room_clip
from memory.repositories.findings import Finding, FindingRepository
from memory.repositories.notes import NoteRepository
from memory.repositories.recordings import RecordingRepository
from processors.media.file_source import read_packets
from tests.appearances import FPS, write_appearance_clip
from tests.clips import add_file, record
from tests.event_log_builder import LEFT, START, EventLogBuilder, make_box
from tests.llm_fakes import Call, FakeLlm, Say
from tests.recordings import Parcel, TextProp, Walk

APPEARANCES = [
    # The color, the start and end of the appearance, and the clip's duration and height.
    ("red", 10.0, 25.0, 180, 720),
    ("blue", 97.3, 97.8, 180, 360),
    ("green", 0.0, 61.7, 180, 360),
    ("yellow", 133.9, 180.0, 180, 360),
    ("orange", 29.4, 29.9, 30, 360),
    ("white", 7.6, 50.3, 60, 360),
    ("purple", 444.1, 446.2, 600, 180),
]
MOST_PICTURES = 30
TURNS = 50


def create_appearance_scene(directory, color, first, end, seconds, height, **settings):
    clip = Settings().cache / "benchmarks" / f"{color}-{first}-{end}-{seconds}-{height}.mp4"
    if not clip.exists():
        clip.parent.mkdir(parents=True, exist_ok=True)
        how = {"colour": color, "seconds": seconds, "size": (height * 16 // 9, height), "seed": int(end)}
        write_appearance_clip(clip.with_suffix(".part.mp4"), [(first, end)], **how).rename(clip)
    container = Container(AppContext(Settings(data=directory / color, **settings)))
    EventLogBuilder(container.app_context, "room", live=False, length=0).put("cup", LEFT, at=5)
    add_file(container.app_context, clip, START, "room")
    return container


def measure_temporal_search(directory, targets):
    """The model runs the temporal search, requests frames between its boundaries, and answers."""

    def request_frames(request):
        interval = request.results[0]["result"]
        return Call("extract_frames", start=interval["first"], end=interval["last"])

    with FakeLlm("openai", [Say("The cup is on the left [O1]. It has not moved [E1].")]) as fake:
        container = create_appearance_scene(directory / "delay", *APPEARANCES[1], llm=fake.settings)
        delays = sorted(asyncio.run(measure_first_sentence_ms(Conversation(container))) for _ in range(TURNS))
    print(f"question to first checked sentence: median {statistics.median(delays):.0f} ms, p95 {delays[-3]:.0f} ms")
    print(f"a first request has {len(json.dumps(fake.requests[0].body)):,} characters")

    for color, first, end, seconds, height in APPEARANCES:
        script = [
            Call("find_first_and_last", start=0, end=seconds, colour=color),
            request_frames,
            Say("That is when [F1]."),
        ]
        with FakeLlm("openai", script) as fake:
            container = create_appearance_scene(directory, color, first, end, seconds, height, llm=fake.settings)
            start_time = time.process_time()
            [cited] = Conversation(container).ask(f"when was the {color} thing there?", llm=True).evidence
        found, last = (cited.start - START, cited.end - START), end - 1 / FPS
        print(
            f"{color}, {first:.1f} to {last:.1f} of {seconds} s at {height}p: found {found[0]:.1f} to {found[1]:.1f}",
            f"in {time.process_time() - start_time:.1f} CPU s",
        )
        targets.check("  frames off", round(max(abs(found[0] - first), abs(found[1] - last)) * FPS), 0)
        targets.check("  pictures sent", sum(len(request.pictures) for request in fake.requests), MOST_PICTURES)


async def measure_first_sentence_ms(conversation):
    start_time, replies = time.perf_counter(), conversation.turn("where is the cup?", llm=True)
    timestamps = [time.perf_counter() async for reply in replies if isinstance(reply, TextDelta)]
    return (timestamps[0] - start_time) * 1000


def create_database(directory, width, events, findings, segments):
    """A camera whose last minute is really recorded, after `segments` placeholder rows for earlier footage."""
    app_context, start = AppContext(Settings(data=directory / str(width))), int(time.time()) - 120
    populate_database(app_context, events)
    log_builder = EventLogBuilder(app_context, "yard", start=start - segments * 10 - 10, length=0)
    with app_context.database.transaction():
        recordings = RecordingRepository(app_context.database)
        for number in range(segments):
            timestamp = log_builder.start + number * 10
            recordings.finish(recordings.begin("yard", timestamp), timestamp + 10, 0)
        for number in range(findings):
            timestamp, obj = log_builder.start + number, ("mug", "bag", "person", "door")[number % 4]
            FindingRepository(app_context.database).add(
                Finding("yard", timestamp, timestamp, obj, "colour", "red", 0.9, "model", "", True)
            )
        for number in range(findings // 20):
            NoteRepository(app_context.database).add(f"Spare key {number} is under the mat", log_builder.start)
    props = Parcel(10.4, 60, (0.2, 0.8)), TextProp(20, 60, "GATE 42"), Walk(30, 36)
    record(app_context, "yard", read_packets(get_room_clip("agent", 60, props, width=width, fps=10), start))
    parcel = log_builder.put("object", make_box(0.2, 0.8, 0.1), at=start + 10.4 - log_builder.start)
    return Container(app_context), start, parcel


def list_tool_calls(start, parcel):
    timestamp, minute = {"source": "yard", "time": start + 33.9}, {"source": "yard", "start": start, "end": start + 59}
    return [
        ("search_memory", {"query": "cup moved"}),
        ("get_object_locations", {"name": "keys"}),
        ("get_event_timeline", {"name": "cup"}),
        ("get_activity_summary", {}),
        ("recall", {"query": "spare key"}),
        ("search_findings", {"query": "what colour was the mug"}),
        ("locate", {"question": "when did the cup move"}),
        ("browse_video", {"source": "hall"}),
        ("get_video_info", {"source": "yard"}),
        ("list_frames", minute),
        ("extract_frame_at", timestamp),
        ("extract_frames", minute),
        ("inspect_region", timestamp | {"box": [0.3, 0, 0.7, 0.2]}),
        ("inspect_object", {"object_id": parcel}),
        ("read_text", timestamp | {"time": start + 21, "end": start + 59}),
        ("count_objects", minute | {"label": "person"}),
        ("compare_frames", minute),
        ("look_again", {"object_id": parcel}),
        ("track_objects", minute | {"label": "person"}),
        ("find_first_and_last", minute | {"colour": "green"}),
        ("find_first_and_last", minute | {"unlike": start}),
        ("find_first_and_last", minute | {"label": "person"}),
        ("find_first_and_last", minute | {"text": "gate 42"}),
    ]


def measure_tools(directory, targets):
    """Run each tool once, including serialization. A first database only warms up the models."""
    sizes = (320, 20_000, 0, 0), (640, 20_000, 100, 6), (1920, 1_000_000, 10_000, 60_000)
    cpu_times = {}
    for container, start, parcel in (create_database(directory, *size) for size in sizes):
        for name, arguments in list_tool_calls(start, parcel):
            tool, at, start_time = TOOLS[name], start + 59.9, time.process_time()
            result = tool.run(container, at, tool.parse_arguments(container, at, json.dumps(arguments)))
            to_json(ResultSerializer(container.app_context, at).serialize(result))
            way = f" by {[*arguments][-1]}" if name == "find_first_and_last" else ""
            cpu_times.setdefault(name + way, []).append((time.process_time() - start_time) * 1000)
    print(f"{'CPU ms':32}{'small':>8}{'large':>8}")
    for name, (_, small, large) in cpu_times.items():
        print(f"{name:32}{small:8.0f}{large:8.0f}")


def check_real_model(directory, targets):
    """Checks that each exchange completes. The replies' quality is not scored."""
    container = create_appearance_scene(directory, "red", 10, 25, 30, 360)
    settings = container.app_context.settings.llm
    print("connection test:", check_connection(settings))

    async def request_frames():
        [picture] = extract_frame_at(container, START + 30, "room", START + 12).pictures
        entries, pieces = (
            [ImageBatch(((picture.caption, picture.jpeg),)), UserMessage("What colour is the circle?")],
            [],
        )
        async with open_client(settings, Budget(settings)) as llm:
            reply = await llm.request("Answer in one word.", entries, on_text=pieces.append)
        print(f"a picture: {reply.text!r} in {len(pieces)} pieces, {reply.input_tokens} + {reply.output_tokens} tokens")

    asyncio.run(request_frames())
    frames = [container.recording_reader.read_frame("room", START + second) for second in (9, 12)]
    print("valid observations of a bundle:", caption_frames(container.app_context, "room", frames, Budget(settings)))
    answer = Conversation(container).ask("where is the cup?", llm=True)
    print(f"a whole turn: {answer.text!r}, with {len(answer.evidence)} pieces of evidence")
    targets.check("turns that fell back on the direct answerer", int(answer.answered_by != "llm"), 0)


if __name__ == "__main__":
    parts, outcome = (
        {"narrowing": measure_temporal_search, "tools": measure_tools, "real": check_real_model},
        TargetReport(),
    )
    for chosen in sys.argv[1:] or ["narrowing", "tools"]:
        with tempfile.TemporaryDirectory() as scratch:
            parts[chosen](Path(scratch), outcome)
    sys.exit(outcome.missed)
