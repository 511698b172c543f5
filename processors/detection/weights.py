"""Locating and downloading Ultralytics weights."""

import time
from contextlib import suppress
from pathlib import Path

from memory.errors import ArgusError
from processors.model_cache import ModelCache

DEFAULT_MODEL = "yolo26n.pt"
RELEASE_URL = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
FAILURE_COOLDOWN_S = 3600
"""After a failed download of `DEFAULT_MODEL`, starts within this interval use the fallback without a new attempt."""


def find_weights(models: ModelCache, name: str, *, ignore_cooldown: bool = False) -> Path | None:
    """Return the weights file. None if `name` is a hub id, or is `DEFAULT_MODEL` and cannot be downloaded."""
    if not name.endswith(".pt"):
        return None
    if found := models.find_local(name) or (Path(name).expanduser().is_file() and Path(name).expanduser()):
        return found
    if Path(name).name != name:
        raise ArgusError(f"There are no weights at {name}. Check the setting detect.model.")
    failure_marker = models.cache / f"{name}.failed"
    with suppress(FileNotFoundError):
        if not ignore_cooldown and time.time() - failure_marker.stat().st_mtime < FAILURE_COOLDOWN_S:
            return None
    try:
        directory = models.prepare(name, "processors.detection.download:download_weights", RELEASE_URL, name)
    except ArgusError:
        if name != DEFAULT_MODEL:
            raise
        failure_marker.touch()
        return None
    failure_marker.unlink(missing_ok=True)
    return directory / name
