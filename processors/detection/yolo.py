"""Loading an Ultralytics checkpoint. This imports PyTorch when called."""

from pathlib import Path
from typing import Any


def load_yolo(weights: Path) -> Any:
    """Return the `YOLO` model, predicting with its one-to-one head if the checkpoint has one.

    The score thresholds are calibrated on that head, and Ultralytics defaults to the one-to-many head. Its `nms=False`
    would also add a top-k stage that emits several classes for one box, so the branches are replaced instead.
    """
    from ultralytics import YOLO

    yolo = YOLO(weights)
    if yolo.task != "detect":
        raise ValueError(f"these are {yolo.task} weights, and Argus needs detection weights")
    head = yolo.model.model[-1]
    if getattr(head, "one2one_cv2", None) is not None:
        head.cv2, head.cv3 = head.one2one_cv2, head.one2one_cv3
        head.one2one_cv2 = head.one2one_cv3 = None
    return yolo
