"""The downloads and uploads that Argus stores: one directory each, renamed into place when complete."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from memory.errors import ArgusError
from processors.text.sidecars import SUFFIXES

ORPHAN_AGE_S = 60
"""A complete directory is registered at once. One that is unregistered at this age was left by a crash."""


class VideoFileStore:
    def __init__(self, data: Path) -> None:
        self._directory = data.resolve() / "videos"

    def find(self, key: str) -> Path | None:
        return next((path for path in self._get_directory(key).glob("*") if path.suffix not in SUFFIXES), None)

    @contextmanager
    def create_draft(self) -> Iterator[Path]:
        """Yield an empty directory, deleted afterwards unless `put` has stored it."""
        try:
            self._directory.mkdir(mode=0o700, exist_ok=True)
            with tempfile.TemporaryDirectory(
                prefix=f"{os.getpid()}.", suffix=".draft", dir=self._directory
            ) as directory:
                yield Path(directory)
        except OSError as error:
            raise ArgusError(
                f"Cannot keep the video in {self._directory} ({error.strerror}). Check the free space and permissions."
            ) from None

    def put(self, video: Path, key: str) -> Path:
        """Store a draft's video with its sidecars, and return its permanent path."""
        return self.find(key) or video.parent.rename(self._get_directory(key)) / video.name

    def contains(self, video: Path) -> bool:
        return video.parent.parent == self._directory

    def discard(self, video: Path) -> None:
        """Delete the video if it is in this store. The user's own files are never touched."""
        if self.contains(video):
            shutil.rmtree(video.parent, ignore_errors=True)

    def delete_orphans(self, in_use: Collection[Path]) -> None:
        """Delete the drafts and unregistered directories left by a crash."""
        for directory in self._directory.glob("[0-9]*.draft"):
            if not psutil.pid_exists(int(directory.name.partition(".")[0])):
                shutil.rmtree(directory, ignore_errors=True)
        names = {video.parent.name for video in in_use}
        for directory in self._directory.glob("[0-9a-f]" * 16):
            if directory.name not in names and time.time() - directory.stat().st_ctime > ORPHAN_AGE_S:
                shutil.rmtree(directory, ignore_errors=True)

    def _get_directory(self, key: str) -> Path:
        return self._directory / hashlib.sha256(key.encode()).hexdigest()[:16]
