"""Long fixed-camera recordings with known events and words. Each distinct group of frames is encoded only once."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from argus_live.demo.room import HEIGHT, WIDTH, draw_person, draw_room
from processors.recognition.augmentation import paste_sprite
from processors.speech.audio import INPUT_SAMPLE_RATE, to_frame

GROUP_S = 2
START, ISO_START = 1_772_452_800.0, "2026-03-02T12:00:00+00:00"


@dataclass(frozen=True)
class Parcel:
    """A patterned box, different for each `number`, at `position` (normalized coordinates) for an interval."""

    start: float
    end: float
    position: tuple[float, float]
    number: int = 0
    side: int = 70

    def draw(self, frame, time):
        random = np.random.default_rng(self.number)
        colors = cv2.cvtColor(
            np.uint8([[(random.integers(180), 220, level) for level in (230, 90)]]), cv2.COLOR_HSV2BGR
        )
        pattern = colors[0][random.permutation(16).reshape(4, 4) % 2]
        x, y = (
            round(fraction * length - self.side / 2)
            for fraction, length in zip(self.position, (WIDTH, HEIGHT), strict=True)
        )
        frame[y : y + self.side, x : x + self.side] = cv2.resize(pattern, (self.side,) * 2, interpolation=0)

    def is_at(self, box):
        return (
            box is not None
            and box.area < 0.05
            and box.left < self.position[0] < box.right
            and box.top < self.position[1] < box.bottom
        )


@dataclass(frozen=True)
class TextProp:
    start: float
    end: float
    text: str
    size: int = 40
    position: tuple[float, float] = (0.36, 0.03)

    def draw(self, frame, time):
        image = Image.fromarray(frame)
        corner = self.position[0] * WIDTH, self.position[1] * HEIGHT
        ImageDraw.Draw(image).text(corner, self.text, "black", ImageFont.load_default(self.size))
        frame[:] = image


@dataclass(frozen=True)
class Walk:
    """Someone crosses the room from left to right."""

    start: float
    end: float

    def draw(self, frame, time):
        x = np.interp(time, (self.start, self.end), (-140, WIDTH + 140))
        paste_sprite(frame, draw_person(x / 40), x, 432)


PARCELS = (Parcel(20.4, 700, (0.2, 0.8), 1), Parcel(298.4, 301.6, (0.6, 0.78), 2), Parcel(305.2, 309, (0.75, 0.3), 3))
"""One spans two chunk boundaries, one straddles a boundary, and one lies at the handover time."""


def render_frame(props, time=0):
    frame = _get_background().copy()
    for prop in props:
        prop.draw(frame, time)
    return frame


_get_background = cache(draw_room)


def record_room(path, seconds, props, *, width=640, fps=5, noise=0.0, takes=1, sounds=()):
    """H.264 with a keyframe every two seconds. A static interval cycles through `takes` groups, with different noise.

    `sounds` are pairs of a time and what is heard from then, at 16 kHz.
    """
    size, random = (width, width * HEIGHT // WIDTH), np.random.default_rng(0)
    noise_fields = [random.normal(0, noise, (size[1] + 64, size[0] + 64, 1)).round().astype(np.int16) for _ in range(4)]

    @cache
    def render_clean_frame(visible_props, time):
        return cv2.resize(render_frame(visible_props, time), size, interpolation=cv2.INTER_AREA)

    @cache
    def encode_gop(frames, take):
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt = *size, "yuv420p"
        encoder.time_base, encoder.framerate = Fraction(1, fps), fps
        encoder.options = {"preset": "superfast", "crf": "25", "bf": "0", "sc_threshold": "0", "threads": "1"}
        packets = []
        for index, (visible_props, time) in enumerate(frames):
            image = render_clean_frame(visible_props, time)
            if noise:
                x, y, noise_index = random.integers((64, 64, len(noise_fields)))
                image = np.clip(image + noise_fields[noise_index][y : y + size[1], x : x + size[0]], 0, 255).astype(
                    np.uint8
                )
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = index
            packets += encoder.encode(frame)
        render_clean_frame.cache_clear()
        return [bytes(packet) for packet in packets + encoder.encode()]

    def get_scene_state(time):
        visible_props = tuple(prop for prop in props if prop.start <= time < prop.end)
        return visible_props, time if any(isinstance(prop, Walk) for prop in visible_props) else 0

    with av.open(str(path), "w") as video:
        stream = video.add_mux_stream("h264", rate=fps, width=size[0], height=size[1])
        audio = video.add_stream("aac", INPUT_SAMPLE_RATE, layout="mono") if sounds else None
        for number in range(int(seconds / GROUP_S)):
            first = number * GROUP_S * fps
            frames = tuple(get_scene_state(index / fps) for index in range(first, first + GROUP_S * fps))
            for index, data in enumerate(encode_gop(frames, number % takes), first):
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, fps), index == first
                packet.pts, packet.dts, packet.duration = index, index, 1
                video.mux(packet)
            if audio:
                video.mux(audio.encode(_mix_audio_frame(sounds, number * GROUP_S * INPUT_SAMPLE_RATE)))
        if audio:
            video.mux(audio.encode())
    return path


def _mix_audio_frame(sounds, position):
    samples = np.zeros(GROUP_S * INPUT_SAMPLE_RATE, np.float32)
    for time, sound in sounds:
        offset = round(time * INPUT_SAMPLE_RATE) - position
        if offset < len(samples):
            part = sound[max(-offset, 0) : len(samples) - offset]
            samples[max(offset, 0) :][: len(part)] += part
    return to_frame(samples, INPUT_SAMPLE_RATE, position)


def summarize_events(app_context):
    """Return the log in a form that is comparable across data directories."""
    return [
        (event.source, event.time, event.kind, event.object, event.label, event.box)
        for event in app_context.event_log.list_events()
    ]
