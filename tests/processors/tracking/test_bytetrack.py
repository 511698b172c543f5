import numpy as np
import pytest
import supervision as sv

from memory.geometry import Box
from processors.detection.detections import Detection
from processors.tracking.bytetrack import ByteTrack


def make_walker(x, score=0.8, label="person"):
    return Detection(Box(x - 0.03, 0.3, x + 0.03, 0.7), label, score)


def run_tracker(frames):
    tracker = ByteTrack(0.4)
    for time, rows in frames:
        boxes, labels, scores = map(np.array, zip(*rows, strict=True))
        detections = sv.Detections(boxes, confidence=scores, data={"class_name": labels})
        tracker.update(detections, time, lambda _: True)
    return {track.track_id: round(track.box.center[0], 2) for track in tracker.tracks if track.is_confirmed}


@pytest.mark.parametrize("times", [range(21), [0, 1, 2, 3, 6, 7, 9, 12, 13, 17, 20]])
def test_crossing_people_keep_their_tracks_at_any_frame_rate(times):
    frames = [(step / 5, [make_walker(0.2 + 0.03 * step), make_walker(0.8 - 0.03 * step)]) for step in times]
    assert run_tracker(frames) == {1: 0.8, 2: 0.2}


def test_low_score_detections_keep_a_track_but_start_none():
    frames = [
        (step / 5, [make_walker(0.2 + 0.01 * step, 0.8 if step < 3 else 0.2), make_walker(0.8, 0.2)])
        for step in range(11)
    ]
    assert run_tracker(frames) == {1: 0.3}


def test_abrupt_movement_keeps_the_track():
    positions = [0.5] * 5 + [0.36, 0.24, 0.12]
    assert run_tracker([(0.4 * step, [make_walker(x)]) for step, x in enumerate(positions)]) == {1: 0.12}


def test_dog_detection_is_not_assigned_to_a_person_track():
    frames = [(step / 5, [make_walker(0.5, label="person" if step < 4 else "dog")]) for step in range(8)]
    assert list(run_tracker(frames)) == [1, 2]
