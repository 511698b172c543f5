"""Short scripted videos of the sample room, and the events that the real pipeline logs for them."""

import math
from functools import cache

import cv2
import numpy as np

from argus_live.demo.room import draw_person, draw_room
from argus_live.inference.open_vocabulary import OpenVocabularyProvider
from argus_live.settings import Settings
from memory.association.associator import ObjectAssociator
from memory.geometry import Box
from memory.repositories.backgrounds import BackgroundRepository
from processors.detection.detectors import load_detector
from processors.imaging.presence import check_presence
from processors.media.file_source import read_packets
from processors.model_cache import ModelCache
from processors.perception.pipeline import Pipeline
from processors.perception_models import PerceptionModels
from processors.recognition.augmentation import paste_sprite, transform_cutout
from processors.recognition.embedder import Embedder
from processors.recognition.synthetic_data import draw_keys
from tests.clips import write_clip
from tests.event_log_builder import START

WIDTH, HEIGHT, FPS = 640, 360, 5
SHELF, TABLE, FLOOR = (145, 194), (390, 298), (235, 255)
CHANGES = ("appeared", "moved", "disappeared", "reappeared")


@cache
def render_room():
    return cv2.resize(draw_room(), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


@cache
def render_person():
    return cv2.resize(draw_person(1.0), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def render_keys(angle=10):
    return transform_cutout(draw_keys(np.random.default_rng(4)), 38, angle, vertical_scale=0.85)


def render_parcel(color, width=30, height=22):
    sprite = np.full((height, width, 4), (*color, 255), np.uint8)
    sprite[:, width // 3 : width // 2, :3] = np.array(color) // 3
    return sprite


class SyntheticVideo:
    """Each method adds to the script. `effects` take a frame and its time, and give the frame that the camera sends."""

    def __init__(self, seconds, *effects, noise=2.5):
        self.seconds, self._effects, self._objects, self._walks = seconds, effects, [], []
        self._noise = np.random.default_rng(0).normal(0, noise, (HEIGHT + 32, WIDTH + 32, 3)).astype(np.int16)

    def add_object(self, sprite, position, start=0, end=math.inf):
        self._objects.append((sprite, position, start, end))
        return self

    def add_walk(self, *stops):
        """Add a person who enters from the left, occludes each `(position, start, end)`, and leaves."""
        points = [(time, position[0]) for position, *times in stops for time in times]
        self._walks.append([(points[0][0] - 1.5, -70), *points, (points[-1][0] + 1.5, -70)])
        return self

    def write(self, path, fps=FPS):
        frames = (self._render_frame(number / fps) for number in range(round(self.seconds * fps)))
        return write_clip(path, frames, fps=fps, keyframes=2 * fps, options={"crf": "23", "preset": "superfast"})

    def _render_frame(self, time):
        frame = render_room().copy()
        for sprite, position, start, end in self._objects:
            if start <= time < end:
                paste_sprite(frame, sprite, *position)
        for walk in self._walks:
            if walk[0][0] < time < walk[-1][0]:
                paste_sprite(frame, render_person(), float(np.interp(time, *zip(*walk, strict=True))), 216)
        for effect in self._effects:
            frame = effect(frame, time)
        x, y = np.random.default_rng(round(time * 100)).integers(32, size=2)
        noise = self._noise[y : y + frame.shape[0], x : x + frame.shape[1]]
        return cv2.add(frame, noise, dtype=cv2.CV_8U)


def make_lamp_effect(on, off, strength=0.55):
    """A dim room, and a warm pool of light in it between two times."""
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    pool = np.exp(-((x - 0.3 * WIDTH) ** 2 + (y - 0.4 * HEIGHT) ** 2) / (0.35 * WIDTH) ** 2)
    lit = (0.5 + strength * pool[..., None] * (0.7, 0.9, 1)).astype(np.float32)
    unlit = np.full_like(lit, 0.5)
    return lambda frame, time: cv2.multiply(frame, lit if on <= time < off else unlit, dtype=cv2.CV_8U)


def make_daylight_effect(period_s, swing=0.3):
    return lambda frame, time: cv2.convertScaleAbs(frame, alpha=1 - swing * math.sin(math.pi * time / period_s) ** 2)


@cache
def _load_models(cache_directory, weights, use_open_vocabulary):
    models, detect = ModelCache(cache_directory, weights), Settings().detect
    open_vocabulary = OpenVocabularyProvider(models, lambda: use_open_vocabulary)
    detector = load_detector(models, detect.model, "cpu", detect.confidence)
    return PerceptionModels(detector, Embedder(models), open_vocabulary.get_scorer)


def load_models(app_context):
    return _load_models(
        app_context.models.cache, app_context.models.weights_directory, app_context.settings.detect.open_vocabulary
    )


def process_clips(app_context, *clips, start=START, source="room", **pipeline_options):
    """Feed the clips in order to a new pipeline that resumes from the source's stored background."""
    app_context.sources.add(source, live=True, location=source, started=start)
    background = BackgroundRepository(app_context.database, source).load_background()
    pipeline = Pipeline(load_models(app_context), background=background, **pipeline_options)
    associator = ObjectAssociator(app_context.database, source, check_presence)
    for clip in clips:
        for packet in read_packets(clip, start):
            associator.observe(pipeline.feed(packet))
        start = packet.time + 1 / FPS
    associator.observe(pipeline.finish())
    app_context.sources.set_watched_until(source, start)


def group_events_by_object(app_context, kinds=CHANGES):
    """Return the events of these kinds for each object that has an event after the initial scan."""
    by_object = {}
    for event in app_context.event_log.list_events(limit=10_000):
        if event.object and event.label != "person" and event.kind in kinds:
            by_object.setdefault(event.object, []).append(event)
    return [events for events in by_object.values() if events[-1].time > START]


def matches_events(events, *expected):
    """Whether the events match these `(kind, second, position)` tuples, to within 1.5 s."""
    return len(events) == len(expected) and all(
        event.kind == kind and abs(event.time - START - second) <= 1.5 and contains_point(event.box, position)
        for event, (kind, second, position) in zip(events, expected, strict=True)
    )


def contains_point(box, position):
    x, y = position[0] / WIDTH, position[1] / HEIGHT
    return box.intersection_area(Box(x, y, x, y).expand(0.01)) > 0 and box.area < 0.1
