"""Encodes raw frames to H.264, for video that is uncompressed or in a codec that cannot be relayed."""

from fractions import Fraction

import av
from av.video.frame import PictureType

from processors.media.packets import Packet, VideoFormat

TICKS_PER_S = 90_000
"""The clock of RTP video, and of the MP4 that Argus writes."""

KEYFRAME_INTERVAL_S = 2.0
"""Bounds a new viewer's delay, and the video that is decoded to reach one frame."""


class Encoder:
    """Returns each frame's packet without delay, and restarts when the resolution changes."""

    def __init__(self, *, lossless: bool = False, sample_aspect_ratio: Fraction | None = None) -> None:
        self._sample_aspect_ratio = sample_aspect_ratio
        self._quality = {"qp": "0"} if lossless else {"crf": "25"}
        self._context: av.VideoCodecContext | None = None
        self._format = VideoFormat("h264", 0, 0)
        self._last_keyframe = float("-inf")
        self._frame_count = 0

    def encode(self, frame: av.VideoFrame, time: float, rotation: int = 0) -> Packet:
        # 4:2:0 has one chroma sample per four pixels, so both sides must be even.
        width, height = max(frame.width & ~1, 2), max(frame.height & ~1, 2)
        required_format = VideoFormat("h264", width, height, rotation=rotation)
        if self._context is None or required_format != self._format:
            self._context, self._format = self._create_context(width, height), required_format
        frame = frame.reformat(width, height, "yuv420p", dst_color_range="MPEG", threads=1)
        self._frame_count += 1
        frame.pts, frame.time_base = self._frame_count, self._context.time_base
        frame.pict_type = PictureType.I if time - self._last_keyframe >= KEYFRAME_INTERVAL_S else PictureType.NONE
        [encoded] = self._context.encode(frame)
        if encoded.is_keyframe:
            self._last_keyframe = time
        return Packet(bytes(encoded), time, time, encoded.is_keyframe, self._format)

    def _create_context(self, width: int, height: int) -> av.VideoCodecContext:
        context = av.CodecContext.create("libx264", "w")
        context.width, context.height, context.pix_fmt = width, height, "yuv420p"
        context.time_base, context.thread_count = Fraction(1, 25), 1
        if self._sample_aspect_ratio:
            context.sample_aspect_ratio = self._sample_aspect_ratio
        context.options = {"preset": "ultrafast", "tune": "zerolatency", "forced-idr": "1", **self._quality}
        return context
