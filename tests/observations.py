"""Synthetic observations, for testing the memory layer without a camera. Times are seconds after `START`."""

import numpy as np

from memory.geometry import Box
from memory.observations import (
    OCCLUSION_GRID,
    AppearanceDescriptor,
    BackgroundSnapshot,
    HandheldDetection,
    ObjectDetection,
    Presence,
    ScanResult,
    SceneChange,
    StaticChange,
    TrackSnapshot,
    TrackUpdate,
)
from tests.event_log_builder import START

THUMBNAIL = b"jpeg"


def make_detection(appearance_id, box, label="object"):
    """Objects with the same `appearance_id` have equal descriptors, and others orthogonal ones."""
    vector = np.eye(16, dtype=np.float32)[appearance_id]
    return ObjectDetection(box, label, 0.9, AppearanceDescriptor(vector, vector, THUMBNAIL))


def make_snapshot(offset_s=0, *, is_new_view=True, camera_shift=None, jpeg=THUMBNAIL):
    return BackgroundSnapshot(START + offset_s, jpeg, 640, 360, is_new_view, camera_shift, THUMBNAIL)


def make_scripted_image(box, presence):
    """An image for which `check_scripted_presence` returns `presence` in `box`."""
    return f"{presence.name} {box}".encode()


def check_scripted_presence(reference_jpeg, jpeg, box):
    if jpeg == reference_jpeg:
        return Presence.IDENTICAL
    return next((presence for presence in Presence if jpeg == make_scripted_image(box, presence)), Presence.PRESENT)


def make_scan_result(offset_s, *objects, is_camera_stable=True):
    return ScanResult(START + offset_s, objects, () if is_camera_stable else objects, THUMBNAIL, is_camera_stable)


def make_static_change(offset_s, *, removals=(), arrivals=(), is_tentative=False, is_attended=True):
    removed = tuple(StaticChange(item, START + offset_s, is_tentative, is_attended) for item in removals)
    return SceneChange(
        START + offset_s + 0.8, removed, tuple(StaticChange(item, START + offset_s) for item in arrivals), THUMBNAIL
    )


def make_handheld(offset_s, held):
    return HandheldDetection(START + offset_s, held, THUMBNAIL)


def make_track(track, box, offset_s, since, *, partial=False, label="person"):
    return TrackSnapshot(track, label, box, 0.9, START + offset_s, START + since, box, partial)


def make_track_update(offset_s, *tracks, covered=()):
    occlusion_mask = np.zeros(OCCLUSION_GRID, bool)
    for box in [*covered, *(track.box for track in tracks)]:
        occlusion_mask[box.to_slices(*OCCLUSION_GRID[::-1])] = True
    return TrackUpdate(START + offset_s, tracks, occlusion_mask, THUMBNAIL)


def make_standing_updates(start, end, box=Box(0, 0.1, 0.1, 0.9), track=1, since=None, **options):
    """Track updates for a person who stands in `box` from `start` to `end`."""
    since = start if since is None else since
    return [
        make_track_update(offset_s, make_track(track, box, offset_s, since, **options))
        for offset_s in np.arange(start, end, 0.4).tolist()
    ]


def make_empty_updates(start, end):
    return [make_track_update(offset_s) for offset_s in np.arange(start, end, 0.4).tolist()]
