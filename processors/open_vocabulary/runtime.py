"""OpenVINO execution of the exported transformer towers."""

import math
from pathlib import Path

import cv2
import numpy as np

from processors.compiled_graph import CompiledGraph
from processors.media.packets import Image
from processors.recognition.arrays import Vectors

CPU_OPTIONS = {"NUM_STREAMS": 1, "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False, "SNIPPETS_MODE": "DISABLE"}
"""Snippets are fused kernels, which take 14 MB for each tower and save no time."""


class Tower(CompiledGraph):
    """An encoder whose first input is a sequence of tokens. It runs on a GPU, or else on one CPU thread."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, CPU_OPTIONS, allow_gpu=True)

    def infer(self, *inputs: Vectors) -> list[Vectors]:
        return self.run_inference(inputs, len(inputs[0]))


def split_into_patches(image: Image, rows: int, columns: int, patch_px: int) -> Vectors:
    """The image resized to `rows` by `columns` patches, one flattened patch per row of the result."""
    size = columns * patch_px, rows * patch_px
    method = cv2.INTER_AREA if size[0] * size[1] < image.shape[0] * image.shape[1] else cv2.INTER_CUBIC
    pixels = cv2.resize(image, size, interpolation=method).reshape(rows, patch_px, columns, patch_px, 3)
    return pixels.swapaxes(1, 2).reshape(rows * columns, -1).astype(np.float32)


def resize_positions(positions: Vectors, rows: int, columns: int) -> Vectors:
    """The square grid of position embeddings, interpolated to `rows` by `columns`."""
    side = math.isqrt(len(positions))
    identity = np.eye(side, dtype=np.float32)
    vertical, horizontal = (cv2.resize(identity, (side, n), interpolation=cv2.INTER_CUBIC) for n in (rows, columns))
    resized: Vectors = horizontal @ (vertical @ positions.reshape(side, -1)).reshape(rows, side, -1)
    return resized.reshape(rows * columns, -1)
