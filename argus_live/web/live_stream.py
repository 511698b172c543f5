"""The packet stream of one live viewer: relayed unchanged, or transcoded to JPEG."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from argus_live.cameras.supervisor import CameraSupervisor
    from processors.media.packets import Packet

Packets = AsyncGenerator["Packet", None]

MAX_QUEUED_PACKETS = 90
"""A few seconds of packets. A viewer that lags this far skips to the next keyframe."""

JPEG_INTERVAL_S, JPEG_WIDTH_PX, JPEG_QUALITY = 0.19, 960, 70
"""For a browser that cannot decode the camera's codec: about five small JPEGs per second."""


async def iter_live_packets(cameras: "CameraSupervisor", source: str) -> Packets:
    """Yield packets from the last keyframe, so that the viewer can decode immediately."""
    from processors.media.packets import PacketRotator

    rotator = PacketRotator()
    with cameras.get_packet_bus(source).queue(MAX_QUEUED_PACKETS) as queue:
        gop = cameras.get_current_gop(source)
        for packet in gop:
            yield rotator.rotate(packet, cameras.get_rotation(source))
        sent_until, needs_keyframe = gop[-1].decode_time if gop else 0.0, not gop
        while True:
            packet = await queue.get()
            if queue.qsize() >= MAX_QUEUED_PACKETS - 1:
                needs_keyframe = True
                while not queue.empty():
                    queue.get_nowait()
            elif packet.decode_time > sent_until and (packet.keyframe or not needs_keyframe):
                needs_keyframe = False
                yield rotator.rotate(packet, cameras.get_rotation(source))


async def transcode_to_jpeg(packets: Packets, semaphore: asyncio.Semaphore) -> Packets:
    from processors.media.decoder import Decoder
    from processors.media.images import to_jpeg
    from processors.media.packets import Packet, VideoFormat

    decoder, last_output_time = Decoder(), 0.0

    def convert_packet(packet: Packet) -> Packet | None:
        frames = decoder.decode(packet)
        if not frames or (frame := frames[-1]).time < last_output_time + JPEG_INTERVAL_S:
            return None
        jpeg = to_jpeg(frame.image, JPEG_WIDTH_PX, JPEG_QUALITY)
        return Packet(jpeg, frame.time, frame.time, True, VideoFormat("mjpeg", *frame.size))

    async with semaphore, aclosing(packets):
        async for packet in packets:
            if converted := await asyncio.to_thread(convert_packet, packet):
                last_output_time = converted.time
                yield converted
