"""Processes one chunk of a file with its own pipeline, so that chunks can run in parallel and be retried.

A new pipeline takes its first frame as the background, including any people. Each chunk therefore continues past its
end until the scene is idle, by which time the next chunk's background has converged, and hands over there.
"""

import gc
import math
from collections.abc import Iterable
from dataclasses import dataclass

from memory.observations import Observation, SceneChange, TrackUpdate
from processors.media.file_source import SAME_TIME_S
from processors.media.packets import Packet
from processors.perception.evidence_sampler import EvidenceSampler, Sample
from processors.perception.pipeline import Pipeline
from processors.text.segments import TextSegment

CHUNK_S = 300.0
MAX_LAG_S = 2.5
"""The pipeline's maximum lag behind the packets in a static scene. The handover is this long before it stops."""
MIN_IDLE_S = 2 * MAX_LAG_S
"""The scene is idle if nothing was reported within `MAX_LAG_S` on either side of the handover."""
OVERRUN_S = (7.5, 15.0, 40.0)
"""A chunk stops after the first overrun if idle, after the second if no change is recent, and at the third always."""


@dataclass(frozen=True, slots=True)
class Chunk:
    """The results of one chunk, up to the handover."""

    observations: list[Observation]
    samples: list[Sample]
    processed_ranges: list[tuple[float, float]]
    text: list[TextSegment]
    frame_times: list[float]
    handover: float

    def slice_by_time(self, start: float, end: float) -> "Chunk":
        return Chunk(
            [observation for observation in self.observations if start <= observation.time < end],
            [sample for sample in self.samples if start <= sample.time < end],
            [
                (max(start_time, start), min(end_time, end))
                for start_time, end_time in self.processed_ranges
                if end_time > start and start_time < end
            ],
            [
                line._replace(start=max(line.start, start), end=min(line.end, end))
                for line in self.text
                if line.end >= start and line.start < end
            ],
            [time for time in self.frame_times if start <= time < end],
            self.handover,
        )


def list_chunk_ranges(duration: float) -> list[tuple[float, float]]:
    """Each chunk's start and end, in seconds into the file. The last includes a remainder too short for a handover."""
    count = max(math.ceil((duration - OVERRUN_S[-1]) / CHUNK_S), 1)
    return [(n * CHUNK_S, (n + 1) * CHUNK_S if n + 1 < count else duration) for n in range(count)]


def process_chunk(pipeline: Pipeline, packets: Iterable[Packet], end: float, read_screen: bool) -> Chunk:
    """Run until the handover after the Unix time `end`.

    `packets` must extend to the longest overrun or the file's end.
    """
    # Earlier pipelines are reference cycles of few objects and large arrays, which rarely trigger a collection.
    gc.collect()
    sampler, observations, times = EvidenceSampler(read_screen=read_screen), list[Observation](), list[float]()
    last_motion_at = last_change_at = handover = -math.inf
    pipeline.on_frame = lambda frame: sampler.process_frame(
        frame, is_camera_stable=pipeline.is_camera_stable, has_motion=frame.time < last_motion_at + MAX_LAG_S
    )
    for packet in packets:
        sampler.buffer_packet(packet)
        times.append(packet.time)
        for observation in pipeline.feed(packet):
            observations.append(observation)
            last_motion_at = observation.time if isinstance(observation, TrackUpdate) else last_motion_at
            last_change_at = observation.time if isinstance(observation, SceneChange) else last_change_at
        now = packet.decode_time
        if now > end and _can_stop(now - end, now - last_motion_at, now - last_change_at):
            handover = now - MAX_LAG_S
            break
    else:
        observations += pipeline.finish()
        handover = max(times, default=end) + SAME_TIME_S
    observations = sampler.drop_text_changes(observations)
    chunk = Chunk(
        observations, sampler.samples, sampler.processed_ranges, sampler.list_text_segments(), times, handover
    )
    return chunk.slice_by_time(-math.inf, handover)


def _can_stop(overrun: float, motion_age_s: float, change_age_s: float) -> bool:
    idle_durations = (motion_age_s, change_age_s, math.inf)
    return any(
        overrun >= min_overrun and seconds >= MIN_IDLE_S
        for min_overrun, seconds in zip(OVERRUN_S, idle_durations, strict=True)
    )
