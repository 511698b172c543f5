"""The real clips that have labelled states, varied and scored. The tests and the benchmark share this."""

import itertools
import json
from dataclasses import dataclass

import av
import cv2
import numpy as np

from memory.geometry import Box
from tests.clips import add_file, write_clip
from tests.event_log_builder import START
from tests.requirements import SHARED

REAL = SHARED / "data" / "real"
FPS = 8
CLIPS = ("fridge_leftovers.mp4", "bedroom_door.mp4", "tidy_tv_off.mp4")
WALK_S = 8


@dataclass
class StateClip:
    name: str
    box: Box
    frames: list
    intervals: list
    """Each is a start, an end and a value. Examples are taken from the first `example_interval_count`."""
    example_interval_count: int

    @property
    def change_count(self):
        values = [value for _, _, value in self.intervals]
        return sum(first != second for first, second in itertools.pairwise(values))

    def list_examples(self, fraction=0.5):
        """Return one timestamp for each value, that far through its first interval."""
        intervals = reversed(self.intervals[: self.example_interval_count])
        return list({value: START + start + fraction * (end - start) for start, end, value in intervals}.items())


def read_frames(filename):
    frames = []
    with av.open(str(REAL / filename)) as container:
        for frame in container.decode(video=0):
            while frame.time >= len(frames) / FPS:
                frames.append(frame.to_ndarray(format="bgr24"))
    return frames


def load_clip(filename):
    [state] = json.loads((REAL / "truth.json").read_text())[filename]["states"]
    frames = read_frames(filename)
    intervals = [(start, min(end, (len(frames) - 1) / FPS), value) for start, end, value in state["intervals"]]
    return StateClip(state["name"], Box(*state["box"]), frames, intervals, len(intervals))


def append_dimmed_copy(clip, gain):
    """Play the clip again at `gain` times its brightness, with sensor noise."""
    generator, offset = np.random.default_rng(0), len(clip.frames) / FPS
    noise = [generator.normal(0, 3, clip.frames[0].shape).astype(np.float32) for _ in range(5)]
    dimmed = [
        cv2.addWeighted(frame, gain, noise[index % 5], 1, 0, dtype=cv2.CV_8U) for index, frame in enumerate(clip.frames)
    ]
    intervals = [*clip.intervals, *((start + offset, end + offset, value) for start, end, value in clip.intervals)]
    return StateClip(clip.name, clip.box, clip.frames + dimmed, intervals, clip.example_interval_count)


def append_passersby(clip):
    """For each value, show its example while a real person's cut-out crosses the region and pauses in front of it."""
    kitchen = read_frames(CLIPS[0])
    source = kitchen[round(14.9 * FPS)]
    changed = (cv2.absdiff(source, kitchen[0]).max(axis=2) > 25).astype(np.uint8)
    _, components, statistics, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    )
    largest = 1 + statistics[1:, cv2.CC_STAT_AREA].argmax()
    left, top, width, height, _ = statistics[largest]
    frames, intervals, (rows, columns) = list(clip.frames), list(clip.intervals), clip.frames[0].shape[:2]
    scale = rows / height
    for value, timestamp in clip.list_examples():
        background, start = clip.frames[round((timestamp - START) * FPS)], len(frames) / FPS
        for x in np.interp(np.arange(WALK_S * FPS) / FPS, [1, 3, 5, 7], [-1, 0, 0, 1]) + clip.box.center[0]:
            matrix = np.float32([[scale, 0, x * columns - (left + width / 2) * scale], [0, scale, -top * scale]])
            mask = cv2.warpAffine((components == largest).astype(np.uint8), matrix, (columns, rows))
            frames.append(np.where(mask[..., None], cv2.warpAffine(source, matrix, (columns, rows)), background))
        intervals.append((start + 0.5, start + 1, value))
    return StateClip(clip.name, clip.box, frames, intervals, clip.example_interval_count)


def register_clip(context, clip, directory):
    """Return the name of the source."""
    return add_file(context, write_clip(directory / f"{clip.name}.mp4", clip.frames, fps=FPS), START)


def score_clip(container, clip, source, fraction=0.5):
    """Teach the state, and return the fraction of each interval that is right, and the number of changes logged."""
    region = container.states.add_examples(clip.name, clip.list_examples(fraction), source, clip.box)
    list(container.states.apply_region(region))
    queries = container.state_queries
    accuracies = [
        float(
            np.mean(
                [queries.get_status(region, START + offset_s).value == value for offset_s in np.arange(start, end, 0.1)]
            )
        )
        for start, end, value in clip.intervals
    ]
    change_count = len(queries.list_change_times(region, None, 0, float("inf")))
    container.states.remove_region(clip.name)
    return accuracies, change_count
