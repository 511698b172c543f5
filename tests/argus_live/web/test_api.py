import csv
import json
import re
import subprocess
from datetime import datetime
from itertools import islice
from pathlib import Path

import pytest

from argus_live.core.time import format_iso
from argus_live.dialog.conversation import MAX_CONVERSATIONS
from argus_live.indexing.importer import VideoImporter
from memory.models import EventType
from processors.media.file_source import probe
from processors.media.images import from_jpeg
from tests.clips import read_frame_number, write_numbered_clip
from tests.event_log_builder import LEFT, MIDDLE
from tests.fuzzing import fuzz_api
from tests.requirements import require_program

MANUAL = (Path(__file__).parents[3] / "docs/api.md").read_text(encoding="utf-8")


def iter_sse_messages(response):
    """Each server-sent message as a dict of its fields."""
    fields = {}
    for line in response.iter_lines():
        name, _, value = line.partition(": ")
        if name:
            fields[name] = json.loads(value) if name == "data" else value
        elif fields:
            yield fields
            fields = {}


def log_now(hall, app_context, label="book"):
    """Log an event and publish it, as a camera does."""
    hall.log_builder.put(label, LEFT, 29)
    [event] = app_context.event_log.list_events_after(app_context.event_log.get_last_id() - 1)
    app_context.events.send(event)
    return event


@pytest.mark.parametrize(("path", "total"), [("events", 7), ("objects", 4)])
def test_pagination_returns_every_record(server, hall, path, total):
    seen, after = [], 0
    while page := server.api.get(f"/api/{path}", params={"limit": 3, "after": after}).json():
        seen += page
        after = page[-1]["id"]
    assert [item["id"] for item in seen] == [item["id"] for item in server.api.get(f"/api/{path}").json()]
    assert len({item["id"] for item in seen}) == total


def test_events_are_filtered_and_exported_alike(server, hall):
    query = {"thing": "cup", "kind": ["moved", "disappeared"], "since": format_iso(hall.start + 5)}
    [moved] = server.api.get("/api/events", params=query).json()
    assert (moved["text"], moved["from_zone"]) == ("cup moved from left to right", "left")
    assert server.api.get("/api/events/export", params=query | {"format": "json"}).json() == [moved]
    exported = server.api.get("/api/events/export", params=query).content.decode("utf-8-sig")
    assert [row["text"] for row in csv.DictReader(exported.splitlines())] == [moved["text"]]


def test_question_is_answered_as_of_its_timestamp_with_follow_ups(server, hall):
    def ask(question, **more):
        return server.api.post("/api/ask", json={"question": question, **more}).json()

    assert ask("where is the cup?", at=format_iso(hall.start + 5))["objects"][0]["zone"] == "left"
    now = ask("where is the cup?", conversation="a")
    assert (now["answered_by"], now["objects"][0]["zone"], now["evidence"][0]["source"]) == ("direct", "right", "hall")
    assert ask("where was it before?", conversation="a")["objects"][0]["zone"] == "left"
    assert ask("where was it before?", conversation="b")["objects"] == []


def test_malformed_request_gets_a_specific_error(server, hall):
    def post(body, kind="json"):
        return server.api.post("/api/ask", content=body, headers={"content-type": f"application/{kind}"}).json()

    assert "application/json" in post('{"question": "hi"}', "x-www-form-urlencoded")["detail"]
    assert "JSON object" in post("{question: hi}")["detail"]
    assert "The question is empty" in post('{"question": " "}')["detail"]
    assert post(f'{{"question": "where is the cup?", "at": {hall.start + 5}}}')["objects"][0]["zone"] == "left"


def test_frame_is_the_displayed_one_with_its_timestamp_header(server, hall):
    reply = server.api.get("/api/frame", params={"source": "hall", "time": format_iso(hall.start + 12.34)})
    assert (reply.headers["content-type"], read_frame_number(from_jpeg(reply.content))) == ("image/jpeg", 123)
    assert datetime.fromisoformat(reply.headers["argus-frame-time"]).timestamp() == pytest.approx(
        hall.start + 12.3, abs=0.01
    )


def test_unrecorded_or_unparsable_time_gives_a_one_line_error(server, hall):
    for time in (format_iso(hall.start - 3600), "whenever"):
        reply = server.api.get("/api/frame", params={"source": "hall", "time": time})
        assert (reply.status_code, len(reply.json()["detail"].splitlines())) == (400, 1)


def test_clip_is_an_mp4_of_the_range(server, hall, tmp_path):
    reply = server.api.get(
        "/api/clip", params={"source": "hall", "start": format_iso(hall.start + 4), "end": format_iso(hall.start + 9)}
    )
    (tmp_path / "clip.mp4").write_bytes(reply.content)
    assert probe(tmp_path / "clip.mp4").duration == pytest.approx(5, abs=0.7)


def test_clip_header_gives_its_actual_start(server, hall):
    reply = server.api.get(
        "/api/clip", params={"source": "hall", "start": format_iso(hall.start - 9), "end": format_iso(hall.start + 2)}
    )
    assert reply.headers["argus-clip-start"] == format_iso(hall.start)


def test_video_file_is_served_only_if_unchanged_and_not_partly_erased(server, hall, container, tmp_path):
    def fetch(source):
        return server.api.get("/api/video", params={"source": source}, headers={"range": "bytes=4-11"})

    conversation, shift = (
        VideoImporter(container.app_context).register(write_numbered_clip(tmp_path / f"{name}.mp4", frames), None)
        for name, frames in (("talk", 20), ("shift", 30))
    )
    assert [(fetch(name).status_code, fetch(name).content[:4]) for name in ("talk", "shift")] == [(206, b"ftyp")] * 2
    container.recording_reader.erase_range("talk", conversation.started + 0.5, conversation.started + 1)
    Path(shift.location).write_text("Something private, saved under the same name.")
    assert [fetch(name).status_code for name in ("talk", "shift", "hall")] == [204] * 3


def test_burst_of_events_drops_no_notice(server, hall, app_context):
    with server.api.stream("GET", "/api/events/stream") as response:
        stream = iter_sse_messages(response)
        next(stream)
        app_context.publish_notice("A notice.")
        event = log_now(hall, app_context)
        for _ in range(5000):
            app_context.events.send(event)
        assert {item.get("event") for item in islice(stream, 2)} == {"notice", None}


def test_conversation_of_an_open_stream_is_not_evicted(server, hall, app_context):
    with server.api.stream("GET", "/api/events/stream?conversation=wall") as response:
        stream = iter_sse_messages(response)
        next(stream)
        for number in range(MAX_CONVERSATIONS + 1):
            with server.api.stream("GET", f"/api/events/stream?conversation={number}") as other:
                next(iter_sse_messages(other))
            app_context.notices.send("A notice.")
            next(stream)
        server.api.post("/api/ask", json={"question": "where is the cup?", "conversation": "wall"})
        assert next(stream) == {"event": "question", "data": {"text": "where is the cup?"}}


def test_stream_resumes_with_nothing_lost_or_repeated(server, hall, app_context):
    with server.api.stream("GET", "/api/events/stream") as response:
        stream = iter_sse_messages(response)
        assert next(stream)["event"] == "ready"
        first = log_now(hall, app_context)
        assert next(stream)["id"] == str(first.id)
    missed = [log_now(hall, app_context).id for _ in range(3)]
    with server.api.stream("GET", "/api/events/stream?after=0", headers={"last-event-id": str(first.id)}) as response:
        stream = islice(iter_sse_messages(response), 1, None)
        caught_up = [item["data"]["id"] for item in islice(stream, 3)]
        hall.log_builder.put("written by another process", MIDDLE, 1)
        assert (caught_up, next(stream)["data"]["label"]) == (missed, "written by another process")


def test_watch_fires_on_the_stream_until_it_is_cancelled(server, hall, app_context):
    watch = server.api.post("/api/watches", json={"what": "book", "kinds": [EventType.APPEARED]}).json()
    assert server.api.get("/api/watches").json() == [watch]
    with server.api.stream("GET", "/api/events/stream") as response:
        stream = iter_sse_messages(response)
        next(stream)
        event = log_now(hall, app_context)
        assert next(item for item in stream if item.get("event") == "alert")["data"]["event"]["id"] == event.id
    assert server.api.delete(f"/api/watches/{watch['id']}").status_code == 204
    assert server.api.get("/api/watches").json() == []


def test_metrics_use_the_prometheus_format(server, hall):
    assert re.search(r"^# TYPE argus_\w+ ", server.api.get("/metrics").text, re.MULTILINE)


def test_every_route_is_in_the_manual_and_no_viewer_loads_a_cdn(server):
    paths = server.api.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {re.sub(r'{[a-z_]+}', '{id}', path)}" for path in paths for method in paths[path]}
    assert routes == set(re.findall(r"^\| `([A-Z]+ /[^`?]*)", MANUAL, re.MULTILINE))
    assert [server.api.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_manuals_example_runs(server, hall, tmp_path):
    [script] = re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)
    variables = {"ARGUS": server.url, "ARGUS_TOKEN": server.token, "PATH": str(Path(require_program("curl")).parent)}
    printed = subprocess.check_output([require_program("sh"), "-ec", script], cwd=tmp_path, env=variables, text=True)
    assert '"answered_by":"direct"' in printed and "cup moved from left to right" in printed
    assert len((tmp_path / "events.csv").read_text().splitlines()) == 8


def test_generated_requests_never_break_the_server_or_its_schema(server, hall):
    assert fuzz_api(server, hall, examples=3) > 80
