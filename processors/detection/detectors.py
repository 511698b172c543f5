"""The object detector, on OpenVINO for a CPU and through Ultralytics for a GPU.

supervision takes most of a second to import, so this module and `detections` import it on first use.
"""

import json
import math
import os
import platform
import shutil
import threading
import zlib
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import cv2
import numpy as np

from memory.errors import ArgusError
from processors.detection.weights import DEFAULT_MODEL, find_weights
from processors.detection.yolo import load_yolo
from processors.media.packets import Image
from processors.model_cache import ModelCache
from processors.resident_memory import trim_heap

if TYPE_CHECKING:
    import supervision as sv

FALLBACK_MODEL = "facebook/detr-resnet-50"
EXPORT_VERSION = 2
"""Part of the cache key. Increment it when `convert_ultralytics` produces a different model."""
MIN_SCORE = 0.12
"""ByteTrack keeps a track alive on detections this weak."""
NMS_IOU = 0.6
STRIDE = 32
PADDING_LEVEL = 114
"""The gray with which YOLO was trained to be letterboxed."""
ASPECTS = (9 / 16, 3 / 4, 1)
"""An image is padded to one of these, so that there are few shapes to compile."""
MAX_FIXED_STRETCH = 1.4
"""A model with a fixed input shape misplaces boxes beside padding, so images are stretched by up to this factor."""
SINGLE_THREAD_OPTIONS = {"NUM_STREAMS": 1, "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
EXPORT_MODULE = "processors.detection.export"
COCO_SPELLINGS = {"motorbike": "motorcycle", "aeroplane": "airplane", "sofa": "couch", "tvmonitor": "tv"}

Shape = tuple[int, int]


class Detector(Protocol):
    confidence: float
    """The threshold for accepting a detection. Detections with lower scores are returned too."""
    labels: frozenset[str]

    def prepare(self, width: int, height: int, size: int) -> None:
        """Compile the model for frames of this size, so that the first detection is not delayed."""

    def detect(self, image: Image, size: int = 640) -> "sv.Detections":
        """Pixel boxes, with names in `data["class_name"]`, from the image scaled to `size` on its longer side."""


class OpenVinoDetector:
    """One inference thread for each request, and as many requests as cores, shared by every camera.

    The model is compiled for each shape of input: one that takes any shape is a third slower, and far larger.
    """

    def __init__(self, directory: Path, confidence: float) -> None:
        import openvino as ov

        self.confidence = confidence
        names = json.loads((directory / "names.json").read_text(encoding="utf-8"))
        self._names = np.array([COCO_SPELLINGS.get(name, name) for name in names])
        self.labels = frozenset(self._names.tolist())
        self._core, self._directory = ov.Core(), directory
        shape = self._core.read_model(directory / "model.xml").input().get_partial_shape()
        self._fixed_shape = tuple(shape.to_shape())[1:3] if shape.is_static else None
        self._compiled: dict[Shape, Any] = {}
        self._idle_requests: defaultdict[Shape, list[Any]] = defaultdict(list)
        self._compile_lock, self._request_semaphore = threading.Lock(), threading.Semaphore(os.cpu_count() or 1)

    def prepare(self, width: int, height: int, size: int) -> None:
        self._compile(self._select_input_shape(width, height, size))

    def detect(self, image: Image, size: int = 640) -> "sv.Detections":
        import supervision as sv

        height, width = image.shape[:2]
        shape = self._select_input_shape(width, height, size)
        scale = min(shape[0] / height, shape[1] / width)
        scale *= MAX_FIXED_STRETCH if self._fixed_shape else 1
        rows, columns = (
            min(max(round(side * scale), 1), limit) for side, limit in zip((height, width), shape, strict=True)
        )
        canvas = np.full((1, *shape, 3), PADDING_LEVEL, np.uint8)
        canvas[0, :rows, :columns] = cv2.resize(image, (columns, rows))
        model, idle = self._compile(shape), self._idle_requests[shape]
        with self._request_semaphore:
            with self._compile_lock:
                request = idle.pop() if idle else model.create_infer_request()
            boxes, scores, classes = _decode_output(request.infer(canvas, share_inputs=True, share_outputs=True)[0][0])
            idle.append(request)
        boxes = (boxes * ([width / columns, height / rows] * 2)).clip(0, [width, height, width, height])
        return sv.Detections(boxes, None, scores, classes, data={"class_name": self._names[classes]})

    def _select_input_shape(self, width: int, height: int, size: int) -> Shape:
        if self._fixed_shape:
            return self._fixed_shape[0], self._fixed_shape[1]
        aspect = next(aspect for aspect in ASPECTS if min(width, height) / max(width, height) <= aspect + 0.02)
        long, short = (math.ceil(side / STRIDE) * STRIDE for side in (size, size * aspect))
        return (short, long) if width > height else (long, short)

    def _compile(self, shape: Shape) -> Any:
        with self._compile_lock:
            if shape not in self._compiled:
                model = self._core.read_model(self._directory / "model.xml")
                model.reshape([1, *shape, 3])
                options = SINGLE_THREAD_OPTIONS | {"CACHE_DIR": str(self._directory / "compiled")}
                if not _is_arm():  # Recent x86 CPUs default to bfloat16, which is too coarse for box coordinates.
                    options["INFERENCE_PRECISION_HINT"] = "f32"
                self._compiled[shape] = self._core.compile_model(model, "CPU", options)
                trim_heap()
            return self._compiled[shape]


def _decode_output(output: Any) -> tuple[Any, Any, Any]:
    """Decode either Ultralytics layout: rows of corners, score and class, or columns of center, size and scores."""
    import supervision as sv

    if output.shape[1] == 6:
        rows = output[output[:, 4] >= MIN_SCORE]
        boxes, scores, classes = rows[:, :4], rows[:, 4], rows[:, 5].astype(int)
    else:
        rows = output[:, output[4:].max(0) >= MIN_SCORE].T
        boxes, scores, classes = sv.xcycwh_to_xyxy(rows[:, :4]), rows[:, 4:].max(1), rows[:, 4:].argmax(1)
    keep = np.array(cv2.dnn.NMSBoxesBatched(sv.xyxy_to_xywh(boxes).tolist(), scores, classes, 0, NMS_IOU), np.intp)
    return boxes[keep], scores[keep], classes[keep]


class UltralyticsDetector:
    def __init__(self, weights: Path, device: str, confidence: float) -> None:
        self.confidence = confidence
        self._yolo, self._device, self._lock = load_yolo(weights), device, threading.Lock()
        self.labels = frozenset(self._yolo.names.values())

    def prepare(self, width: int, height: int, size: int) -> None:
        self.detect(np.zeros((height, width, 3), np.uint8), size)

    def detect(self, image: Image, size: int = 640) -> "sv.Detections":
        import supervision as sv

        with self._lock:
            [result] = self._yolo.predict(
                image, imgsz=size, conf=MIN_SCORE, iou=NMS_IOU, device=self._device, verbose=False
            )
        return sv.Detections.from_ultralytics(result)


def load_detector(
    models: ModelCache, model: str, device: str, confidence: float, *, allow_float: bool = False
) -> Detector:
    """The named detector. If that is the default and its weights cannot be fetched, the fallback, with a notice.

    With `allow_float`, the slower float model is used if the int8 one, which takes longer to convert, is not cached.
    """
    weights = find_weights(models, model)
    if weights and (gpu := _select_gpu(device)):
        try:
            detector = UltralyticsDetector(weights, gpu, confidence)
            # PyTorch reports a GPU as available even if its build has no kernels for that architecture.
            detector.prepare(STRIDE, STRIDE, STRIDE)
            return detector
        except (RuntimeError, OSError) as error:
            first_line = str(error).partition("\n")[0]
            cause = f"The detector cannot run on the {gpu} device ({first_line})"
            if device != "auto":
                raise ArgusError(f"{cause}. Set detect.device to auto.") from None
            models.report(f"{cause}, so Argus uses the CPU.")
    directory = _convert(models, model, weights, allow_float=allow_float)
    # DETR-style scores cluster near 1, so the equivalent threshold is higher.
    return OpenVinoDetector(directory, confidence if weights else 1 - (1 - confidence) / 3)


def prepare_detector(models: ModelCache, model: str) -> Path:
    """Return the directory of the CPU model. This is an explicit request, so a failed download is always retried."""
    return _convert(models, model, find_weights(models, model, ignore_cooldown=True))


def _convert(models: ModelCache, model: str, weights: Path | None, *, allow_float: bool = False) -> Path:
    if weights:
        suffix = f"v{EXPORT_VERSION}-{zlib.crc32(weights.read_bytes()):08x}"
        skip_calibration = allow_float and not models.contains(f"{weights.stem}-int8-{suffix}")
        precision = "float" if _is_arm() or skip_calibration else "int8"
        key = f"{weights.stem}-{precision}-{suffix}"
        return models.prepare(key, f"{EXPORT_MODULE}:convert_ultralytics", str(weights), precision)
    if model == DEFAULT_MODEL:
        models.report(
            f"{model} could not be fetched, so Argus uses the slower {FALLBACK_MODEL}; put it in ARGUS_MODELS."
        )
        model = FALLBACK_MODEL
    return models.prepare(model, f"{EXPORT_MODULE}:convert_transformers", str(models.find_local(model) or model))


def _is_arm() -> bool:
    """On ARM, OpenVINO simulates int8 in floating point, so a float model at the default precision is faster."""
    return platform.machine().lower() in ("arm64", "aarch64")


def _select_gpu(device: str) -> str | None:
    """The GPU to use. PyTorch is slow to import, so it is queried only if the machine may have one."""
    may_have_gpu = shutil.which("nvidia-smi") or (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if device == "cpu" or (device == "auto" and not may_have_gpu):
        return None
    import torch

    present = [
        name
        for name, is_available in (("cuda", torch.cuda.is_available()), ("mps", torch.mps.is_available()))
        if is_available
    ]
    if device != "auto" and device not in present:
        raise ArgusError(f"This machine has no {device} device that PyTorch can use. Set detect.device to auto.")
    return next((name for name in present if device in ("auto", name)), None)
