"""OCR with the models bundled in RapidOCR."""

import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from memory.geometry import Box
from processors.media.packets import Image

MIN_CONFIDENCE = 0.6
"""Below this, RapidOCR's results are mostly false positives on texture."""

MIN_SINGLE_CHARACTER_CONFIDENCE = 0.98
"""For a line of one character, which any handle or corner resembles."""

MIN_ROW_CONFIDENCE = 0.8
"""Higher, since no text detector has confirmed the row."""

SEARCH_SIDE_PX = 480
"""Smaller images are upscaled to this short side for text detection. RapidOCR's default of 736 costs twice as much."""

MAX_SIDE_PX = 1600
"""Larger images are downscaled to this. Smaller print can be read by cropping a region."""

_engine_lock = threading.Lock()
"""One OCR call uses a few hundred megabytes."""


@dataclass(frozen=True, slots=True)
class OcrLine:
    """One line of text."""

    text: str
    box: Box
    confidence: float


class TextReader:
    """Thread-safe and cheap to construct: all readers share one engine, which is loaded on first use."""

    def read(self, image: Image) -> list[OcrLine]:
        """Return the lines of text in `image`, in reading order."""
        with _engine_lock:
            result = _get_engine()(_pad_image(image), use_det=True, use_cls=True)
        # With nothing legible, RapidOCR returns an object of whichever stage it reached.
        if getattr(result, "txts", None) is None or getattr(result, "boxes", None) is None:
            return []
        size = image.shape[1::-1]
        lines = []
        for text, corners, score in zip(result.txts, result.boxes, result.scores, strict=True):
            normalized_corners = np.clip(corners / size, 0, 1)
            lines.append(
                OcrLine(
                    text.strip(),
                    Box(*normalized_corners.min(0).tolist(), *normalized_corners.max(0).tolist()),
                    float(score),
                )
            )
        return _sort_in_reading_order(
            [line for line in lines if len(line.text) > 1 or line.confidence >= MIN_SINGLE_CHARACTER_CONFIDENCE]
        )

    def read_row(self, image: Image) -> str:
        """Recognize an image of exactly one row of text, at a thirtieth of the cost of `read`. Empty if illegible."""
        with _engine_lock:
            result = _get_engine()(image, use_det=False, use_cls=False)
        return str(result.txts[0]) if getattr(result, "txts", None) and result.scores[0] >= MIN_ROW_CONFIDENCE else ""


def _pad_image(image: Image) -> Any:
    """A thin strip, upscaled until its short side is `SEARCH_SIDE_PX`, would cost as much as ten frames."""
    rows, columns = image.shape[:2]
    side = min(max(rows, columns) // 2, SEARCH_SIDE_PX)
    below, right = max(side - rows, 0), max(side - columns, 0)
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=cv2.mean(image))


def _sort_in_reading_order(lines: list[OcrLine]) -> list[OcrLine]:
    """RapidOCR sorts by top edge, which puts small print after a large title directly below it."""
    rows: list[list[OcrLine]] = []
    for line in sorted(lines, key=lambda line: line.box.center[1]):
        above = rows[-1][0].box if rows else None
        if above and line.box.center[1] - above.center[1] < min(line.box.height, above.height) / 2:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [line for row in rows for line in sorted(row, key=lambda line: line.box.left)]


@cache
def _get_engine() -> Any:
    """The engine keeps `use_det` and `use_cls` between calls, so every call passes both."""
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "error",
            "Global.text_score": MIN_CONFIDENCE,
            "Global.max_side_len": MAX_SIDE_PX,
            "Det.limit_side_len": SEARCH_SIDE_PX,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )
