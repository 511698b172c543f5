"""Indexing hours of video: `python -m benchmarks.long_video [throughput] [phrase-search]`.

The recordings are generated on the first run and kept in the cache directory, where they take 6 GB.
"""

import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from itertools import pairwise

import numpy as np
import psutil

from argus_live.core.context import AppContext
from argus_live.queries.transcripts import search_segments
from argus_live.settings import Settings
from benchmarks.parts import select_parts
from benchmarks.rig import MEGABYTE, TargetReport, create_temporary_directory
from memory.models import EventType
from memory.repositories.coverage import CoverageRepository
from memory.repositories.transcripts import TranscriptFilter
from tests.command import ARGUS
from tests.recordings import ISO_START, START, Parcel, TextProp, record_room
from tests.sounds import make_noise, synthesize_speech

HOURS_S, SHORTER_S, PARCEL_COUNT = 7200, 1800, 20
CAMERA_OPTIONS = {"width": 1280, "fps": 10, "noise": 3, "takes": 4}

SPOKEN = (
    "The delivery comes on Thursday", "Leave the garden gate open", "Our budget for October is spent",
    "Somebody should water the tomatoes", "The second pump is leaking again", "Remember to lock the window",
)  # fmt: skip
WRITTEN = (
    "Boiler room safety",
    "Quarterly results",
    "Gate 12 is closed",
    "Questions and answers",
    "Thank you",
    "Lunch",
)


def generate_parcels():
    """Each stays for 3 to 40 s, two of them across a chunk boundary."""
    random = np.random.default_rng(7)
    starts = (np.arange(PARCEL_COUNT) + random.uniform(0.1, 0.8, PARCEL_COUNT)) * HOURS_S / PARCEL_COUNT
    starts[[2, 9]] = 898.5, 3598.9
    durations = np.resize([3, 3.4, 5, 12, 40], PARCEL_COUNT)
    positions = random.uniform((0.1, 0.15), (0.9, 0.85), (PARCEL_COUNT, 2)).tolist()
    return [
        Parcel(round(start, 1), round(start + duration, 1), tuple(position), number, int(random.integers(40, 110)))
        for number, (start, duration, position) in enumerate(zip(starts, durations, positions, strict=True))
    ]


def get_cached_recording(name, write_recording):
    path = Settings().cache / "benchmarks" / f"{name}.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_recording(path.with_suffix(".part.mp4")).rename(path)
    return path


def get_fixed_camera_clip(seconds):
    return get_cached_recording(
        f"fixed-{seconds}", lambda path: record_room(path, seconds, generate_parcels(), **CAMERA_OPTIONS)
    )


@contextmanager
def index_clip(clip):
    """Run `argus index`, and yield the context with the command's wall time, CPU time and peak megabytes."""
    with create_temporary_directory():
        start_time, cpu, peak = time.monotonic(), 0, 0
        with psutil.Popen([*ARGUS, "index", clip, "--start", ISO_START], stdout=subprocess.DEVNULL) as job:
            while job.poll() is None:
                with suppress(psutil.Error):
                    cpu, peak = sum(job.cpu_times()[:4]), max(peak, job.memory_info().rss / MEGABYTE)
                time.sleep(0.02)
        seconds, app_context = time.monotonic() - start_time, AppContext(Settings())
        assert job.returncode == 0
        with closing(app_context.database):
            yield app_context, seconds, cpu, peak


def measure_long_recording(targets):
    shorter, clip = get_fixed_camera_clip(SHORTER_S), get_fixed_camera_clip(HOURS_S)
    with index_clip(shorter) as (*_, shorter_peak):
        pass
    with index_clip(clip) as (app_context, seconds, cpu, peak):
        events = app_context.event_log.list_events(
            since=START + 2, kinds=(EventType.APPEARED, EventType.REAPPEARED, EventType.MOVED, EventType.DISAPPEARED)
        )
        errors = []
        for parcel in generate_parcels():
            for is_removal, timestamp in ((False, parcel.start), (True, parcel.end)):
                matches = [
                    candidate
                    for candidate in events
                    if parcel.is_at(candidate.box) and (candidate.kind == EventType.DISAPPEARED) == is_removal
                ]
                if event := next(
                    (candidate for candidate in matches if abs(candidate.time - START - timestamp) <= 1), None
                ):
                    errors.append(abs(event.time - START - timestamp))
                    events.remove(event)
        samples = CoverageRepository(app_context.database).get_samples(clip.stem, START, START + HOURS_S)
        [[pictures]] = app_context.database.fetch_all("select count(picture) from samples")
    print(f"{clip.stat().st_size / MEGABYTE:.0f} MB of video: {HOURS_S / seconds:.0f}x real time, {cpu:.1f} CPU s")
    targets.check("Time for two hours", seconds, HOURS_S / 50, " s")
    targets.check(f"Arrivals and removals missed, of {2 * PARCEL_COUNT}", 2 * PARCEL_COUNT - len(errors), 0)
    targets.check("Largest error in time", max(errors), 1, " s")
    targets.check("False events", len(events), 0)
    targets.check("Peak memory", peak, 1000, " MB")
    targets.check(f"Peak memory over that of half an hour ({shorter_peak:.0f} MB)", peak / shorter_peak, 1.15)
    targets.check("Longest time with no sample", max(b - a for a, b in pairwise(samples)), 10, " s")
    targets.check("Evidence frames", pictures, 600)


def measure_phrase_search(targets):
    """Fifteen minutes with low-frequency noise. One phrase of each kind crosses a chunk boundary."""
    spoken = dict(zip(SPOKEN, (31.3, 150.8, 299.2, 444.4, 610.1, 871.7), strict=True))
    written = dict(zip(WRITTEN, (12.7, 201.1, 390.5, 598.3, 702.9, 850.2), strict=True))

    def write_recording(path):
        sounds = [
            (0, make_noise(900, 0.01, tilt=2)),
            *((offset_s, synthesize_speech(text)) for text, offset_s in spoken.items()),
        ]
        props = [
            TextProp(offset_s, offset_s + 4, text, size)
            for (text, offset_s), size in zip(written.items(), (24, 40, 64) * 2, strict=True)
        ]
        return record_room(path, 900, props, sounds=sounds, **CAMERA_OPTIONS)

    with index_clip(get_cached_recording("phrases", write_recording)) as (app_context, _, cpu, peak):
        print(f"{cpu:.1f} CPU s, and {peak:.0f} MB at the peak, with Whisper and OCR loaded")
        for kind, expected_times in (("speech", spoken), ("screen", written)):
            found = {
                text: search_segments(app_context, text, TranscriptFilter(app_context.now(), kind))
                for text in expected_times
            }
            errors = [
                abs(segments[0].start - START - expected_times[text]) if segments else np.inf
                for text, segments in found.items()
            ]
            targets.check(f"Largest error in time of {len(expected_times)} phrases, {kind}", max(errors), 1, " s")


if __name__ == "__main__":
    parts, report = {"throughput": measure_long_recording, "phrase-search": measure_phrase_search}, TargetReport()
    for name in select_parts(parts):
        parts[name](report)
    sys.exit(report.missed)
