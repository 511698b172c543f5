"""The model cache. Each model is downloaded and converted once, in a child process."""

import gc
import json
import os
import queue
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from memory.errors import ArgusError
from processors.model_progress import PreparationProgress

MANIFEST_NAME = "sizes.json"
MAX_HUB_TIMEOUT_S = 600
"""huggingface_hub's HTTP client raises OverflowError on a timeout above about 24 days, which some environments set."""
CHILD_GC_THRESHOLD = 200_000
"""Allocations between garbage collections. Importing PyTorch creates millions of objects, and almost no garbage."""


def _is_complete(directory: Path) -> bool:
    """A power failure or an interrupted copy can leave truncated files."""
    try:
        sizes = json.loads((directory / MANIFEST_NAME).read_text(encoding="utf-8"))
        return all((directory / name).stat().st_size == size for name, size in sizes.items())
    except (FileNotFoundError, ValueError):
        return False


def _build_child_environment() -> dict[str, str]:
    timeouts = {
        name: str(min(int(os.environ[name]), MAX_HUB_TIMEOUT_S))
        for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT")
        if os.environ.get(name)
    }
    return os.environ | timeouts | {"PYTHONUTF8": "1", "TQDM_POSITION": "-1", "TQDM_MININTERVAL": "1"}


def _poll_lines(stream: Iterable[str]) -> Iterator[str]:
    """Yield the lines of `stream`, and an empty string after each second without one."""
    lines = queue.SimpleQueue[str | None]()

    def read_lines() -> None:
        for line in stream:
            lines.put(line)
        lines.put(None)

    threading.Thread(target=read_lines, daemon=True).start()
    while True:
        try:
            line = lines.get(timeout=1)
        except queue.Empty:
            line = ""
        if line is None:
            return
        yield line


def _print_to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class ModelCache:
    cache: Path
    """The directory of converted models."""
    weights_directory: Path | None = None
    """The user's weights directory, which is searched before any download and never written to."""
    report: Callable[[str], None] = field(default=_print_to_stderr, compare=False)
    """Called with each progress message."""
    before_build: Callable[[], None] = field(default=lambda: None, compare=False)
    """Called before a model is downloaded or converted. It may raise to prevent that."""

    def find_local(self, name: str) -> Path | None:
        """Return the path of `name` in the user's weights directory. A hub id also matches by its last component."""
        candidates = (
            [self.weights_directory / name, self.weights_directory / Path(name).name] if self.weights_directory else []
        )
        return next((path for path in candidates if path.exists()), None)

    def contains(self, key: str) -> bool:
        return _is_complete(self._get_directory(key))

    def prepare(self, key: str, builder: str, *arguments: str) -> Path:
        """Return the cache directory for `key`, filled on first use by `builder(directory, *arguments)`.

        `builder` is `module:function`. It runs in a child process, so this one never imports PyTorch. Its directory is
        renamed into place only when complete, so a partial model is never loaded.
        """
        model_directory = self._get_directory(key)
        if _is_complete(model_directory):
            return model_directory
        self.cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{model_directory}.lock"):
            if not _is_complete(model_directory):
                staging_directory = Path(f"{model_directory}.draft")
                if model_directory.exists():
                    self.report(f"The cached copy of {key} is incomplete.")
                for directory in (model_directory, staging_directory):
                    shutil.rmtree(directory, ignore_errors=True)
                staging_directory.mkdir()
                self.before_build()
                self.report(f"Preparing {key}. This happens once.")
                self._build(key, builder, staging_directory, arguments)
                files = (path for path in staging_directory.rglob("*") if path.is_file())
                sizes = {path.relative_to(staging_directory).as_posix(): path.stat().st_size for path in files}
                (staging_directory / MANIFEST_NAME).write_text(json.dumps(sizes), encoding="utf-8")
                staging_directory.rename(model_directory)
                self.report(f"{key} is ready.")
        return model_directory

    def _get_directory(self, key: str) -> Path:
        return self.cache / re.sub(r"[^\w.-]+", "-", key)

    def _build(self, key: str, builder: str, staging_directory: Path, arguments: tuple[str, ...]) -> None:
        command = [sys.executable, "-P", "-m", __name__, json.dumps([builder, str(staging_directory), *arguments])]
        last_line, progress = "", PreparationProgress(key, time.monotonic())
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            encoding="utf-8", errors="replace", env=_build_child_environment(),
        ) as child:  # fmt: skip
            for line in _poll_lines(child.stdout or ()):
                last_line = line.strip() or last_line
                if notice := progress.update(line, time.monotonic()):
                    self.report(notice)
        if child.returncode:
            shutil.rmtree(staging_directory)
            raise ArgusError(
                f"Could not prepare {key} ({last_line[:200]}). "
                "Check the connection and the free disk space, or put the model in the ARGUS_MODELS directory."
            )


if __name__ == "__main__":
    gc.set_threshold(CHILD_GC_THRESHOLD)
    builder, directory, *arguments = json.loads(sys.argv[1])
    module, function = builder.split(":")
    getattr(import_module(module), function)(Path(directory), *arguments)
    gc.freeze()  # Otherwise the interpreter's shutdown traverses every object several times.
