"""Decodes packets to frames, whose conversions are computed lazily."""

from functools import cached_property
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from processors.media.images import to_jpeg
from processors.media.packets import Image, Packet, VideoFormat

LARGEST_SIDE_PX = 1920
"""Larger frames are analyzed at this size. Replay still has the full resolution."""
THUMBNAIL_WIDTH_PX = 480
MICROSECONDS = 1_000_000
MAX_PIXEL_ELONGATION = 4
"""A sample aspect ratio beyond this, or its reciprocal, is a damaged header and is ignored."""


def compute_display_size(width: int, height: int, sample_aspect_ratio: float) -> tuple[int, int]:
    """Return the size in square pixels. One side is stretched, so that no resolution is lost."""
    if not 1 / MAX_PIXEL_ELONGATION <= sample_aspect_ratio <= MAX_PIXEL_ELONGATION:
        return width, height
    return round(width * max(sample_aspect_ratio, 1)), round(height / min(sample_aspect_ratio, 1))


class DecodedFrame:
    def __init__(
        self,
        frame: av.VideoFrame,
        time: float,
        rotation: int,
        scalers: tuple[VideoReformatter, ...],
        sample_aspect_ratio: float = 1.0,
    ) -> None:
        self.time, self.sample_aspect_ratio = time, sample_aspect_ratio
        self.is_keyframe, self.is_corrupt = frame.key_frame, frame.is_corrupt
        self.coded_size = frame.width, frame.height
        self._display_size = compute_display_size(frame.width, frame.height, sample_aspect_ratio)
        self._frame, self._quarter_turns, self._scalers = frame, round(rotation / 90) % 4, scalers

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright image, in square pixels."""
        return self._display_size[::-1] if self._quarter_turns % 2 else self._display_size

    @cached_property
    def image(self) -> Image:
        return self._resize_frame(min(max(self.size), LARGEST_SIDE_PX), self._scalers[0], "BILINEAR")

    @property
    def full(self) -> Image:
        """The image at full resolution."""
        return self._resize_frame(max(self.size), self._scalers[0], "BILINEAR")

    @cached_property
    def small(self) -> Image:
        """The motion gate's input. A 30 px object is still 5 px wide, and most sensor noise is averaged out."""
        return self._resize_frame(320 if max(self.size) <= 1400 else 480, self._scalers[1], "AREA")

    @cached_property
    def gray(self) -> Image:
        return cast(Image, cv2.cvtColor(self.small, cv2.COLOR_BGR2GRAY))

    @cached_property
    def thumbnail(self) -> bytes:
        scale = min(THUMBNAIL_WIDTH_PX / self.image.shape[1], 1)
        return to_jpeg(cast(Image, cv2.resize(self.image, None, fx=scale, fy=scale)))

    def _resize_frame(self, side: int, scaler: VideoReformatter, method: str) -> Image:
        scale = side / max(self.size)
        width, height = (max(round(length * scale), 2) for length in self._display_size)
        scaled = scaler.reformat(self._frame, width, height, "bgr24", interpolation=method, threads=1)
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), self._quarter_turns), np.uint8)


class Decoder:
    """Handles format changes, and skips corrupt packets."""

    def __init__(self) -> None:
        self._format: VideoFormat | None = None
        self._context: av.VideoCodecContext | None = None
        self._scalers = (VideoReformatter(), VideoReformatter())

    def decode(self, packet: Packet, *, skip_unreferenced: bool = False) -> list[DecodedFrame]:
        """Return the frames that this packet completes, in presentation order."""
        frames = []
        if packet.format != self._format or self._context is None:
            frames = self.drain()
            self._format, self._context = packet.format, _create_decoder_context(packet.format)
        self._context.skip_frame = "NONREF" if skip_unreferenced else "DEFAULT"
        coded = cast("av.Packet[av.VideoStream]", av.Packet(packet.data))
        coded.pts = round(packet.time * MICROSECONDS)
        return frames + self._decode_packet(coded)

    def drain(self) -> list[DecodedFrame]:
        """Return the frames still buffered for reordering. The next packet must be a keyframe."""
        frames = self._decode_packet(None)
        if self._context:
            self._context.flush_buffers()
        return frames

    def _decode_packet(self, coded: "av.Packet[av.VideoStream] | None") -> list[DecodedFrame]:
        if self._context is None or self._format is None:
            return []
        try:
            frames = self._context.decode(coded)
        except av.FFmpegError:
            return []
        rotation = self._format.rotation
        aspect_ratio = self._format.sample_aspect_ratio or float(self._context.sample_aspect_ratio or 1)
        return [
            DecodedFrame(frame, frame.pts / MICROSECONDS, rotation, self._scalers, aspect_ratio)
            for frame in frames
            if frame.pts is not None
        ]


def _create_decoder_context(video: VideoFormat) -> av.VideoCodecContext:
    context = cast(av.VideoCodecContext, av.CodecContext.create(video.codec, "r"))
    context.width, context.height, context.extradata = video.width, video.height, video.extradata or None
    context.thread_count = 1
    if len(video.tag) == 4:
        context.codec_tag = video.tag
    return context
