"""The cost of a descriptor, and the time of `argus teach` with an almost empty log and with 100,000 objects."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from argus_live.core.context import AppContext
from argus_live.demo.room import draw_room
from argus_live.enrollment.classifier import EnrollmentClassifier
from argus_live.settings import Settings
from benchmarks.rig import MEGABYTE, TargetReport
from memory.geometry import Box
from memory.labels import UNNAMED
from memory.models import EventType
from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.event_writer import EventWriter
from processors.recognition.augmentation import paste_sprite, transform_cutout
from processors.recognition.embedder import Embedder
from processors.recognition.segmentation import crop_mask
from processors.recognition.synthetic_data import draw_other
from tests.argus_live.enrollment.photos import KEYS, TABLE, render_photo

OBJECTS, OBJECT_KIND_COUNT, KEYS_DETECTION_COUNT = 100_000, 60, 20
MOST_SECONDS = 5
BBOX = Box(0.4, 0.4, 0.45, 0.45)


def compute_descriptors(embedder, objects):
    """Describe each object in the synthetic room at a different angle, and print the CPU time."""
    room, scenes = draw_room(), []
    for number, obj in enumerate(objects):
        image = room.copy()
        paste_sprite(image, transform_cutout(obj, 64, 37 * number), *TABLE)
        scenes.append((image, *crop_mask((image != room).any(2))))
    resident, start_time = psutil.Process().memory_info().rss, time.process_time()
    embedder.compute_descriptor(*scenes[0])
    loaded = time.process_time()
    descriptors = [embedder.compute_descriptor(*scene) for scene in scenes]
    print(f"loading the embedder: {loaded - start_time:.2f} CPU s")
    print(f"one look: {(time.process_time() - loaded) / len(descriptors) * 1000:.0f} CPU ms")
    added = (psutil.Process().memory_info().rss - resident) / MEGABYTE
    print(f"resident memory added, OpenVINO's own included: {added:.0f} MB")
    return descriptors


def seed(app_context, count, keys, others):
    """Log consecutive objects, each with a real descriptor. A few of them are the keys."""
    event_writer = EventWriter(app_context.database)
    app_context.sources.add("hall", live=False, location="hall", started=0)
    app_context.sources.set_watched_until("hall", count * 60)
    with app_context.database.transaction():
        for index in range(count):
            obj = event_writer.create("hall", UNNAMED, 0.7, index * 60)
            event_writer.record(obj, EventType.APPEARED, index * 60, "hall", BBOX)
            event_writer.record(obj, EventType.DISAPPEARED, index * 60 + 30, "hall", BBOX)
            sighting, since = divmod(index, count // len(keys))
            event_writer.add_descriptor(obj, index * 60, others[index % len(others)] if since else keys[sighting])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path, help="a directory in which to keep the seeded logs for next time")
    options, verdict, random = parser.parse_args(), TargetReport(), np.random.default_rng(5)
    with tempfile.TemporaryDirectory() as temporary_directory:
        photo, directory = Path(temporary_directory, "keys.jpg"), options.logs or Path(temporary_directory)
        photo.write_bytes(render_photo(KEYS))
        app_contexts = {
            count: AppContext(Settings(data=directory / str(count))) for count in (KEYS_DETECTION_COUNT, OBJECTS)
        }
        embedder = Embedder(app_contexts[OBJECTS].models)
        embedder.prepare()
        descriptors = compute_descriptors(
            embedder, [KEYS] * KEYS_DETECTION_COUNT + [draw_other(random) for _ in range(OBJECT_KIND_COUNT)]
        )
        for count, app_context in app_contexts.items():
            if not app_context.sources.list_all():
                seed(app_context, count, descriptors[:KEYS_DETECTION_COUNT], descriptors[KEYS_DETECTION_COUNT:])
            command = [sys.executable, "-m", "argus_live", "teach", "keys", photo]
            start_time = time.perf_counter()
            subprocess.run(
                command,
                env=os.environ | {"ARGUS_DATA": str(app_context.settings.data)},
                check=True,
                capture_output=True,
            )
            taught = time.perf_counter()
            EnrollmentClassifier(app_context, embedder).apply_and_retrain(lambda: None)
            print(f"argus teach with {count} objects, as a whole process: {taught - start_time:.2f} s")
            verdict.check("  training and searching the past", time.perf_counter() - taught, MOST_SECONDS, " s")
            named = len(app_context.event_log.list_events(object_filter=["keys"], kinds=[EventType.DISAPPEARED]))
            verdict.check("  sightings missed or wrongly named", abs(named - KEYS_DETECTION_COUNT), 0)
            EnrollmentRepository(app_context.database).delete(
                EnrollmentRepository(app_context.database).require_id("keys")
            )
    sys.exit(verdict.missed)


if __name__ == "__main__":
    main()
