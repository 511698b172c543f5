"""DINOv2, the feature extractor for recognition."""

import os
import threading
from pathlib import Path
from typing import Any

from processors.compiled_graph import CompiledGraph
from processors.media.packets import Image
from processors.model_cache import ModelCache
from processors.recognition.arrays import Vectors, normalize_vectors

MODEL = "facebook/dinov2-small"
EMBEDDING_SIZE = 384
PATCH_PX = 14
"""The side of the square that the model turns into one token."""
CPU_OPTIONS = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}


class Dino:
    """Runs on one CPU thread, and is loaded on first use. Thread-safe."""

    def __init__(self, models: ModelCache) -> None:
        self._models = models
        self._lock = threading.Lock()
        self._graph: CompiledGraph | None = None

    def embed_image(self, image: Image) -> Vectors:
        """A unit vector for a whole image."""
        return normalize_vectors(self._compute_tokens(image)[0])

    def embed_patches(self, image: Image) -> Vectors:
        """A unit vector for each `PATCH_PX` square of an image, in rows and columns."""
        rows, columns = image.shape[0] // PATCH_PX, image.shape[1] // PATCH_PX
        return normalize_vectors(self._compute_tokens(image[: rows * PATCH_PX, : columns * PATCH_PX])[1:]).reshape(
            rows, columns, -1
        )

    def prepare(self) -> Path:
        """Download and convert the model if that has not been done."""
        return self._models.prepare("dinov2-small", f"{__name__}:convert", str(self._models.find_local(MODEL) or MODEL))

    def _compute_tokens(self, image: Image) -> Vectors:
        with self._lock:
            if self._graph is None:
                self._graph = CompiledGraph(self.prepare() / "model.xml", CPU_OPTIONS, allow_gpu=False)
        return self._graph.run_inference([image], image.shape[0] * image.shape[1] // PATCH_PX**2)[0]


def convert(directory: Path, weights: str) -> None:
    """Build the OpenVINO model: BGR pixels of any size in, tokens out, weights in eight bits."""
    # For a model this small, compiling NNCF's kernels takes longer than NumPy takes to compute the same weights.
    os.environ["NNCF_DISABLE_OPTIMIZED_COMPRESSION"] = "1"
    import nncf
    import openvino
    import torch
    from transformers import AutoModel

    class OnPixels(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = AutoModel.from_pretrained(weights)

        def forward(self, pixels: Any) -> Any:
            mean, std = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
            return self.model(((pixels.flip(3) / 255 - mean) / std).permute(0, 3, 1, 2)).last_hidden_state

    example = torch.zeros(1, 10 * PATCH_PX, 11 * PATCH_PX, 3)
    traced = torch.jit.trace(OnPixels().eval(), example, check_trace=False)  # The check would trace a second time.
    model = openvino.convert_model(traced, example_input=example, input=[1, -1, -1, 3])
    openvino.save_model(nncf.compress_weights(model), directory / "model.xml")
