"""`argus mcp` as a process of its own, through the SDK's client."""

import base64
import json
import os
import select
import socket

import pytest
from mcp import Client, StdioServerParameters

from argus_live.tools.registry import TOOLS
from processors.media.images import from_jpeg
from tests.clips import add_file, read_frame_number, write_numbered_clip
from tests.command import ARGUS
from tests.event_log_builder import LEFT, START, EventLogBuilder

pytestmark = pytest.mark.slow


async def test_client_lists_the_tools_reads_the_log_sees_pictures_and_cannot_name_a_file_or_address(
    app_context, tmp_path
):
    EventLogBuilder(app_context, "clip", live=False, length=0).put("cup", LEFT, at=1)
    add_file(app_context, write_numbered_clip(tmp_path / "clip.mp4", size=(320, 96)), START)
    private = write_numbered_clip(tmp_path / "private.mp4")
    server = socket.create_server(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{server.getsockname()[1]}/clip.mp4"

    async with Client(
        StdioServerParameters(command=ARGUS[0], args=[*ARGUS[1:], "mcp"], env=dict(os.environ))
    ) as client:
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        located = await client.call_tool("get_object_locations", {"name": "mug"})
        shown = await client.call_tool("extract_frames", {"start": "2", "end": "3", "fps": 1})
        await client.call_tool("remember", {"text": "The mug is Ana's"})
        recalled = await client.call_tool("recall", {"query": "mug"})
        errors = [
            await client.call_tool("extract_frame_at", {"source": str(private), "time": "1"}),
            await client.call_tool("read_text", {"source": address, "time": "1"}),
            await client.call_tool("teach_thing", {"name": "keys", "photo": str(private)}),
            await client.call_tool("extract_frame_at", {"time": "2020-01-01T00:00Z"}),
        ]

    with server:
        assert not select.select([server], [], [], 0)[0]
    assert listed.keys() == TOOLS.keys()
    assert listed["search_memory"].annotations.read_only_hint and not listed["remember"].annotations.read_only_hint
    assert json.loads(located.content[0].text)[0]["object"]["zone"] == "left"
    assert [read_frame_number(from_jpeg(base64.b64decode(image.data))[:96]) for image in shown.content[1:]] == [20, 30]
    assert "Ana's" in recalled.content[0].text
    for error, reason in zip(errors, ["must be the name", "must be the name", "photo", "never recorded"], strict=True):
        assert error.is_error and reason in error.content[0].text
