"""Runs a transformer on OpenVINO, and releases the memory that it no longer needs."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from processors.resident_memory import release_mapped_files, trim_heap

MAX_RETAINED_TOKENS = 400
"""After an input with more tokens than this, the working memory of tens of megabytes is released."""

_compile_locks: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)
"""OpenVINO writes a cache file in place, so one thread could otherwise truncate the file that another has mapped."""


class CompiledGraph:
    """Compiled on first use, and cached beside `path`. With `allow_gpu`, a GPU that OpenVINO supports is preferred.

    Thread-safe.
    """

    def __init__(self, path: Path, cpu_options: Mapping[str, object], *, allow_gpu: bool) -> None:
        self._path, self._cpu_options, self._allow_gpu = path, cpu_options, allow_gpu
        self._lock = threading.Lock()
        self._compiled: Any = None

    def run_inference(self, inputs: Sequence[NDArray[Any]], token_count: int) -> list[NDArray[np.float32]]:
        """The outputs for one example. Inputs and outputs have no batch axis."""
        with self._lock:
            if is_first_run := self._compiled is None:
                self._compiled = self._compile()
            outputs = self._compiled.create_infer_request().infer(
                [np.ascontiguousarray(item[None], np.float32) for item in inputs]
            )
            if is_first_run:
                release_mapped_files(self._path.parent)
            if is_first_run or token_count > MAX_RETAINED_TOKENS:
                self._compiled.release_memory()
                trim_heap()
        return [output[0] for output in outputs.values()]

    def unload(self) -> None:
        """Free the compiled graph. The next inference loads it again from OpenVINO's cache."""
        with self._lock:
            self._compiled = None
            trim_heap()

    def _compile(self) -> Any:
        import openvino

        trim_heap()
        core = openvino.Core()
        core.set_property({"CACHE_DIR": str(self._path.with_name("compiled"))})
        use_gpu = self._allow_gpu and any(device.startswith("GPU") for device in core.available_devices)
        with _compile_locks[self._path]:
            return core.compile_model(self._path, *(("GPU", {}) if use_gpu else ("CPU", self._cpu_options)))
