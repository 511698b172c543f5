import re

import pytest

from argus_live.core.time import format_iso
from argus_live.web.webrtc import list_media_kinds


def test_misspelt_source_erases_nothing(server, hall, app_context):
    body = {"start": format_iso(hall.start), "end": "now", "camera": "yard"}
    response = server.owner.post("/api/forget", json=body)
    assert (response.status_code, len(app_context.event_log.list_events())) == (422, 7)
    assert "'camera'" in response.json()["detail"] and "source" in response.json()["detail"]


@pytest.mark.slow
def test_every_route_that_changes_state_rejects_unknown_input(server):
    paths = server.api.get("/openapi.json").json()["paths"]
    operations = [(method, path) for path in paths for method in paths[path] if method != "get"]
    assert len(operations) > 25
    for method, path in operations:
        address = re.sub(r"{\w+}", "1", path)
        response = server.owner.request(method, address, params={"unexpected": "1"})
        assert (response.status_code, "unexpected" in response.text) == (422, True), path
        content_types = paths[path][method].get("requestBody", {}).get("content", {})
        if "multipart/form-data" in content_types:
            assert "unexpected" in server.owner.request(method, address, files={"unexpected": b""}).text, path
        elif "application/octet-stream" not in content_types:
            response = server.owner.request(method, address, json={"unexpected": {}})
            assert response.is_client_error and re.search("unexpected|takes no body", response.text), path


def test_bundle_only_section_counts_and_a_disabled_one_does_not():
    audio, video = "m=audio 9 UDP/TLS/RTP/SAVPF 109\r\na=mid:0\r\n", "m=video 0 UDP/TLS/RTP/SAVPF 126\r\na=mid:1\r\n"
    channel = "m=application 0 UDP/DTLS/SCTP webrtc-datachannel\r\na=bundle-only\r\n"
    assert list_media_kinds(f"v=0\r\n{audio}{video}a=bundle-only\r\n{channel}") == ["audio", "video", "application"]
    assert list_media_kinds(f"v=0\r\n{audio}{video}{channel}") == ["audio", "application"]
