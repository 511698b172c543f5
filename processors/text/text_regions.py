"""Stroke-based text region proposals and change detection, at a thousandth of the cost of OCR."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from memory.geometry import Box
from processors.media.packets import Image

Strokes = npt.NDArray[np.uint8]
"""1 where the image has a strong vertical edge."""

TEST_WIDTH_PX = 640
"""Letters 18 px high at 720p still show their strokes at this width."""
STROKE_THRESHOLD = 200
"""The Sobel response of a step of 50 gray levels. Sensor noise and wood grain stay well under it."""
LETTER_GAP_PX = 17
"""Strokes this close belong to one row of text."""
ROW_HEIGHTS_PX = range(5, 90)
MIN_FILL = 0.55
"""The fraction of its box that a row of text fills. Branches and slanted edges fill less."""
MIN_BOLD_DENSITY = 0.27
"""The fraction of a row that is strokes. Print is mostly above it, and hair, leaves and windows below."""
MIN_OVERLAP = 0.7
"""The overlap from which two rows, or their strokes, count as the same."""


class TextCandidate(NamedTuple):
    """A horizontal run of strokes that may be a row of text."""

    box: Box
    bold: bool


def detect_strokes(image: Image) -> Strokes:
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    rows, columns = gray.shape
    if columns > TEST_WIDTH_PX:
        gray = cv2.resize(gray, (TEST_WIDTH_PX, max(rows * TEST_WIDTH_PX // columns, 1)))
    return (cv2.convertScaleAbs(cv2.Sobel(gray, cv2.CV_16S, 1, 0)) > STROKE_THRESHOLD).view(np.uint8)


def find_candidates(strokes: Strokes, min_strokes: float) -> Iterator[TextCandidate]:
    """Yield the rows in which a horizontal line crosses at least `min_strokes` strokes."""
    joined = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, np.ones((1, LETTER_GAP_PX), np.uint8))
    joined = cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.ones((3, LETTER_GAP_PX), np.uint8))
    rows, columns = strokes.shape
    for contour in cv2.findContours(joined, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        region = slice(y, y + height), slice(x, x + width)
        if height in ROW_HEIGHTS_PX and width >= 2 * height and joined[region].mean() >= MIN_FILL:
            row = strokes[region]
            if np.count_nonzero(row[:, 1:] > row[:, :-1]) >= min_strokes * height:
                box = Box(x / columns, y / rows, (x + width) / columns, (y + height) / rows)
                yield TextCandidate(box, bool(row.mean() >= MIN_BOLD_DENSITY))


def are_strokes_similar(first: Strokes, second: Strokes) -> bool:
    """Compared block by block along the row, so that one changed word or number makes it a different row."""
    if first.shape != second.shape or not first.any():
        return False
    block_starts = np.arange(0, first.shape[1], 2 * first.shape[0])
    intersection, total = (
        np.add.reduceat(part.sum(axis=0, dtype=int), block_starts) for part in (first & second, first + second)
    )
    return bool((2 * intersection >= MIN_OVERLAP * total - first.shape[0]).all())


def is_covered(row: Box, boxes: Iterable[Box]) -> bool:
    return sum(row.fraction_inside(box) for box in boxes) >= MIN_OVERLAP
