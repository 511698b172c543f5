"""Live view: a camera's packets are relayed unchanged for the browser to decode, with the boxes of tracked people.

Each frame is a binary message: its timestamp, a keyframe flag, then its data. Other messages are JSON.
"""

import asyncio
import struct
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from argus_live.core.serializers import serialize_box
from argus_live.web.dependencies import Context, Name, run_until_first_completes
from argus_live.web.live_stream import MAX_QUEUED_PACKETS, Packets, iter_live_packets, transcode_to_jpeg
from memory.errors import ArgusError

if TYPE_CHECKING:
    from argus_live.ingest.writer import ObservationWriter


HEADER = struct.Struct(">d?")

router = APIRouter(prefix="/api")


@router.websocket("/live")
async def stream_live_view(context: Context, socket: WebSocket, source: Name, jpeg: bool = False) -> None:
    await socket.accept()
    cameras = await asyncio.to_thread(lambda: context.services.cameras)
    packets = iter_live_packets(cameras, source)
    async with aclosing(transcode_to_jpeg(packets, context.transcoders) if jpeg else packets) as output:
        with suppress(WebSocketDisconnect, ArgusError):
            disconnect = socket.receive()  # The client sends nothing else.
            await run_until_first_completes(
                _send_packets(socket, output),
                _send_tracks(socket, context.services.observation_writer, source),
                disconnect,
            )


async def _send_packets(socket: WebSocket, packets: Packets) -> None:
    sent_format = None
    async for packet in packets:
        if packet.format != sent_format:
            sent_format = packet.format
            await socket.send_json({"codec": sent_format.codec, "rotation": sent_format.rotation})
        await socket.send_bytes(HEADER.pack(packet.time, packet.keyframe) + packet.data)


async def _send_tracks(socket: WebSocket, observation_writer: "ObservationWriter", source: str) -> None:
    with observation_writer.activity.queue(MAX_QUEUED_PACKETS) as queue:
        while True:
            name, update = await queue.get()
            if name == source:
                tracks = [
                    {"track": track.track_id, "label": track.label, "box": serialize_box(track.box)}
                    for track in update.tracks
                ]
                await socket.send_json({"movers": tracks})
