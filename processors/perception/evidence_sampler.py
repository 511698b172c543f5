"""Selects a file's representative frames, reads their text, and records which time ranges were processed.

It uses only frames that the pipeline has already decoded.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, cast, get_args

import cv2

from memory.labels import UNNAMED
from memory.observations import Observation, SceneChange, StaticChange
from processors.config import SAMPLING
from processors.media.decoder import DecodedFrame, Decoder
from processors.media.packets import Image, Packet
from processors.text.segments import TextSegment
from processors.text.text_regions import is_covered
from processors.text.video_ocr import ScreenTextTracker

Reason = Literal["cut", "text", "activity", "anchor"]
"""Why a frame is sampled, in descending priority."""

COVERAGE_S = 10.0
"""The maximum interval between two samples."""
ANCHOR_INTERVAL_S = COVERAGE_S - SAMPLING.max_decode_gap_s
"""The first frame after each multiple of this is an anchor, so that chunks agree on them."""
ACTIVITY_INTERVAL_S = 3.0
"""The interval between samples during motion."""
SIGNATURE_SIZE_PX = (48, 27)
MIN_CUT_DIFFERENCE, MAX_CUT_CORRELATION = 12, 0.5
"""At a cut, two frames' signatures differ by more gray levels than the first, and correlate less than the second."""
MIN_CUT_INTERVAL_S = 1.5
"""Limits the sampling rate during rapid cuts or camera shake."""
TEXT_TIME_MARGIN_S, TEXT_BOX_MARGIN = 2.0, 0.005
"""How far a change may lie outside a text region, in seconds and as a fraction of the frame, and count as text."""
REPLAY_S = 3 * SAMPLING.max_decode_gap_s
"""Packets are buffered for this long, to find when text appeared between two processed frames."""
REPLAY_PACKETS = 1000
"""A file with hardly any keyframes is decoded in full by the pipeline, so nothing needs replaying."""


@dataclass(frozen=True, slots=True)
class Sample:
    time: float
    reason: Reason
    jpeg: bytes


def select_sample_times(samples: list[Sample], count: int) -> set[float]:
    """The times of at most `count` samples, by the priority of their reason, evenly spaced within each reason."""
    selected: set[float] = set()
    for reason in get_args(Reason):
        times = [sample.time for sample in samples if sample.reason == reason]
        quota = min(count - len(selected), len(times))
        selected |= {times[n * len(times) // quota] for n in range(quota)}
    return selected


class EvidenceSampler:
    def __init__(self, *, read_screen: bool) -> None:
        self.samples: list[Sample] = []
        self.processed_ranges: list[tuple[float, float]] = []
        """The time ranges in which a change would have been detected."""
        self._screen = ScreenTextTracker(self._decode_range) if read_screen else None
        self._gops = deque[list[Packet]]()
        self._time = self._cut_at = -math.inf
        self._was_camera_stable = False
        self._signature: Image | None = None

    def buffer_packet(self, packet: Packet) -> None:
        """Call this with each packet before the pipeline receives it."""
        if packet.keyframe:
            self._gops.append([packet])
        elif self._gops and len(self._gops[-1]) < REPLAY_PACKETS:
            self._gops[-1].append(packet)
        while len(self._gops) > 1 and self._gops[1][0].time < packet.time - REPLAY_S:
            self._gops.popleft()

    def process_frame(self, frame: DecodedFrame, *, is_camera_stable: bool, has_motion: bool) -> None:
        if frame.time <= self._time:
            return
        if is_camera_stable:
            is_contiguous = self._was_camera_stable and frame.time - self._time <= COVERAGE_S
            self.processed_ranges.append((self.processed_ranges.pop()[0] if is_contiguous else frame.time, frame.time))
        cut = (
            (self._detect_cut(frame) or not is_camera_stable)
            and self._was_camera_stable
            and frame.time - self._cut_at >= MIN_CUT_INTERVAL_S
        )
        self._time, self._was_camera_stable, self._cut_at = (
            frame.time,
            is_camera_stable,
            frame.time if cut else self._cut_at,
        )
        elapsed_s = frame.time - self.samples[-1].time if self.samples else math.inf
        reasons: dict[Reason, bool] = {
            "cut": cut,
            "text": self._screen is not None and self._screen.update(frame),
            "activity": has_motion and elapsed_s >= ACTIVITY_INTERVAL_S,
            "anchor": not self.samples or frame.time // ANCHOR_INTERVAL_S > self.samples[-1].time // ANCHOR_INTERVAL_S,
        }
        if reason := next((reason for reason, applies in reasons.items() if applies), None):
            self.samples.append(Sample(frame.time, reason, frame.thumbnail))

    def list_text_segments(self) -> list[TextSegment]:
        return self._screen.list_lines(self._time) if self._screen else []

    def drop_text_changes(self, observations: list[Observation]) -> list[Observation]:
        """Remove the static changes that are on-screen text, such as a title.

        An object with a printed label is kept.
        """
        rows = self._screen.list_rows(self._time) if self._screen else []

        def is_object(change: StaticChange) -> bool:
            boxes = [
                row.box.expand(TEXT_BOX_MARGIN)
                for row in rows
                if row.start - TEXT_TIME_MARGIN_S < change.time < row.end + TEXT_TIME_MARGIN_S
            ]
            return change.detection.label != UNNAMED or not is_covered(change.detection.box, boxes)

        return [
            replace(
                observation,
                removals=tuple(filter(is_object, observation.removals)),
                arrivals=tuple(filter(is_object, observation.arrivals)),
            )
            if isinstance(observation, SceneChange)
            else observation
            for observation in observations
        ]

    def _detect_cut(self, frame: DecodedFrame) -> bool:
        """Whether `frame` starts a new shot. An illumination change alone preserves the correlation."""
        before, self._signature = self._signature, cast(Image, cv2.resize(frame.gray, SIGNATURE_SIZE_PX))
        if before is None or cv2.mean(cv2.absdiff(before, self._signature))[0] < MIN_CUT_DIFFERENCE:
            return False
        return bool(cv2.matchTemplate(before, self._signature, cv2.TM_CCOEFF_NORMED)[0, 0] < MAX_CUT_CORRELATION)

    def _decode_range(self, start: float, end: float) -> Iterator[DecodedFrame]:
        gops, decoder = list(self._gops), Decoder()
        first = max((index for index, gop in enumerate(gops) if gop[0].time <= start), default=0)
        for packet in (packet for gop in gops[first:] for packet in gop):
            for frame in decoder.decode(packet):
                if frame.time >= end:
                    return
                if frame.time > start:
                    yield frame
