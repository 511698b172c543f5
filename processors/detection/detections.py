"""Runs the detector. Perception stages exchange supervision's `Detections`, with boxes from 0 to 1."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from memory.geometry import Box
from processors.detection.detectors import Detector
from processors.media.images import crop_image
from processors.media.packets import Image

if TYPE_CHECKING:
    import supervision as sv

CROP_INPUT_PX, WHOLE_INPUT_PX = 320, 640
MIN_CROP_SIDE = 0.45
"""Of the frame. YOLO needs more context than a small window has."""
SCREENS = frozenset({"tv"})
DUPLICATE_IOU = 0.7


class Detection(NamedTuple):
    """One row of a `Detections`."""

    box: Box
    label: str
    score: float


def detect_objects(detector: Detector, image: Image, size: int) -> "sv.Detections":
    """The detections in `image`, by descending score."""
    import supervision as sv

    detections = detector.detect(image, size)
    if detections.confidence is None or not len(detections):
        return sv.Detections.empty()
    order = np.argsort(-detections.confidence, kind="stable")
    ranked = cast("sv.Detections", detections[order[np.flatnonzero(detections.box_area[order])]])
    ranked.xyxy = ranked.xyxy / (image.shape[1::-1] * 2)
    return ranked


def detect_around(detector: Detector, image: Image, window: Box) -> "sv.Detections":
    """The detections in a crop that contains `window`. It has the frame's aspect ratio, which is compiled already."""
    side = min(max(window.width, window.height, MIN_CROP_SIDE), 1)
    left, top = (min(max(center - side / 2, 0), 1 - side) for center in window.center)
    detections = detect_objects(detector, crop_image(image, Box(left, top, left + side, top + side)), CROP_INPUT_PX)
    detections.xyxy = detections.xyxy * side + (left, top) * 2
    return detections


def list_rows(detections: "sv.Detections") -> list[Detection]:
    if detections.confidence is None or not len(detections):
        return []
    rows = zip(detections.xyxy.tolist(), detections.data["class_name"], detections.confidence.tolist(), strict=True)
    return [Detection(Box(*box), str(label), score) for box, label, score in rows]


def select_distinct(detections: "sv.Detections", predicate: Callable[[Detection], bool]) -> "sv.Detections":
    """The rows that pass `predicate`, after class-agnostic NMS: the detector may label one object both cup and bowl."""
    indices = [index for index, row in enumerate(list_rows(detections)) if predicate(row)]
    selected = cast("sv.Detections", detections[indices])
    return selected.with_nms(DUPLICATE_IOU, class_agnostic=True) if len(indices) > 1 else selected
