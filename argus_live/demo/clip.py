"""The sample clip: keys are put on the hall table, stood in front of, and carried to the coffee table."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import av
import numpy as np

from argus_live.demo.room import HEIGHT, WIDTH, draw_person, draw_room
from processors.recognition.augmentation import paste_sprite, transform_cutout
from processors.recognition.synthetic_data import draw_keys

if TYPE_CHECKING:
    from argus_live.core.context import AppContext

FPS = 15
GOP_DURATION_S = 2
"""The keyframe interval."""
SCRIPT_DURATION_S = 38
LENGTH_S = 20 * 60
"""After the action the scene is static, which leaves time for questions."""

HALL_TABLE, COFFEE_TABLE = (290, 388), (780, 596)
KEY_POSITIONS = ((4.3, 24.3, HALL_TABLE, 10), (28.8, math.inf, COFFEE_TABLE, 140))
"""For each rest: its start and end in seconds, the position in pixels, and the rotation in degrees."""
WAYPOINTS = (
    (2, -140), (3.5, 290), (5, 290), (6.5, -140),
    (10, -140), (11.5, 290), (17, 290), (18.5, -140),
    (22, -140), (23.5, 290), (25, 290), (28, 780), (29.5, 780), (32.5, WIDTH + 140),
)  # fmt: skip
"""Waypoints of the person: seconds, and the x coordinate in pixels."""
STRIDE_PX = 245
"""Half the way between the tables, so that the person stands at both with their feet together."""
ZONES = {
    "hall table": [(0.05, 0.42), (0.34, 0.42), (0.34, 0.66), (0.05, 0.66)],
    "coffee table": [(0.5, 0.74), (0.8, 0.74), (0.8, 0.93), (0.5, 0.93)],
}


def get_sample_clip(app_context: "AppContext") -> Path:
    """Return the path of the clip, which is rendered into the cache directory on first use."""
    return app_context.models.prepare("sample-scene", f"{__name__}:render_clip", str(LENGTH_S)) / "sample.mp4"


def render_clip(directory: Path, seconds: str) -> None:
    with av.open(directory / "sample.mp4", "w") as video:
        options = {"crf": "20", "preset": "veryfast", "g": str(GOP_DURATION_S * FPS), "bf": "0", "sc_threshold": "0"}
        stream = video.add_stream("libx264", FPS, options)
        stream.width, stream.height = WIDTH, HEIGHT
        packets = [packet for frame in _iter_frames() for packet in stream.encode(frame)] + stream.encode()
        # The static part repeats the last GOP, so it needs no encoding.
        static_packets = packets[-GOP_DURATION_S * FPS :] * ((int(seconds) - SCRIPT_DURATION_S) // GOP_DURATION_S)
        for index, original in enumerate(packets + static_packets):
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, FPS), original.is_keyframe
            packet.pts = packet.dts = index
            video.mux(packet)


def _iter_frames() -> Iterator[av.VideoFrame]:
    """Most frames equal the previous one, and the person repeats the same poses, so each is rendered once."""
    room, keys = draw_room(), draw_keys(np.random.default_rng(4))
    get_person = cache(draw_person)
    seconds, positions = zip(*WAYPOINTS, strict=True)

    @lru_cache(1)
    def render_frame(key_poses: tuple[tuple[tuple[int, int], int], ...], person_x: float) -> av.VideoFrame:
        image = room.copy()
        for position, angle in key_poses:
            paste_sprite(image, transform_cutout(keys, 66, angle, vertical_scale=0.85), *position)
        if positions[0] < person_x < positions[-1]:
            stride = 2 * math.pi * (person_x - HALL_TABLE[0]) / STRIDE_PX
            paste_sprite(image, get_person(stride), person_x, 432 + 4 * abs(math.sin(stride)))
        return av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p")

    for index in range(SCRIPT_DURATION_S * FPS):
        time = index / FPS
        key_poses = tuple((position, angle) for start, end, position, angle in KEY_POSITIONS if start <= time < end)
        frame = render_frame(key_poses, round(float(np.interp(time, seconds, positions)), 6))
        frame.pts = index
        yield frame
