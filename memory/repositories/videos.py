"""Indexed video files and their indexing checkpoints."""

import sqlite3
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from memory.database import Database
from memory.names import find_name
from memory.repositories.sources import SourceRepository

StartOrigin = Literal["argument", "metadata", "name", "mtime"]


@dataclass(frozen=True, slots=True)
class FilePart:
    """One file on disk. A recorder that splits its output gives a recording several."""

    path: Path
    fingerprint: str
    begin: float
    end: float
    """Both in seconds into the recording. Each part ends where the next begins."""


@dataclass(frozen=True, slots=True)
class VideoFile:
    name: str
    location: str
    """Of the first part."""
    started: float
    duration: float
    chunks_done: int
    handover: float
    """The timestamp from which the next chunk's observations are logged."""
    transcribed_s: float
    """The offset in seconds up to which speech is transcribed."""
    finished: bool
    start_origin: StartOrigin | None
    name_time: float | None
    """The timestamp in the name of the first part."""
    parts: tuple[FilePart, ...]


class VideoRepository:
    _ALL = "select * from files join sources on sources.name = files.source"

    def __init__(self, database: Database) -> None:
        self._database, self._sources = database, SourceRepository(database)
        self._data_directory = database.path.parent.resolve()

    def list_all(self) -> list[VideoFile]:
        return [self._build_file(row) for row in self._database.fetch_all(f"{self._ALL} order by started, name")]

    def get(self, name: str) -> VideoFile | None:
        row = self._database.fetch_one(f"{self._ALL} where name = ?", [name])
        return self._build_file(row) if row else None

    def get_estimated_start_names(self) -> set[str]:
        """Return the videos whose start time is derived from the file's modification time."""
        return {row[0] for row in self._database.fetch_all("select source from files where start_origin = 'mtime'")}

    def find_by_fingerprint(self, fingerprint: str) -> VideoFile | None:
        sql = f"{self._ALL} where fingerprint = ?1 or name = (select source from file_parts where fingerprint = ?1)"
        row = self._database.fetch_one(sql, [fingerprint])
        return self._build_file(row) if row else None

    def find_ending_at(self, series: str, name_time: float, tolerance: float) -> list[VideoFile]:
        """Return the recordings of `series` that end within `tolerance` seconds of `name_time`."""
        sql = f"{self._ALL} where series = ?1 and name_time < ?2 and abs(name_time + duration - ?2) <= ?3"
        return [self._build_file(row) for row in self._database.fetch_all(sql, [series, name_time, tolerance])]

    def add(
        self,
        stem: str,
        location: str,
        fingerprint: str,
        started: float,
        duration: float,
        start_origin: StartOrigin = "argument",
        series: str | None = None,
        name_time: float | None = None,
    ) -> VideoFile:
        """Register a file as `stem`, or `stem-2` and so on where another source has that name."""
        with self._database.transaction():
            names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
            existing_names = [source.name for source in self._sources.list_all()]
            name = next(name for name in names if find_name(name, existing_names) is None)
            self._sources.add(name, live=False, location=location, started=started)
            self._database.insert(
                "files", source=name, fingerprint=fingerprint, duration=duration, handover=started,
                start_origin=start_origin, series=series, name_time=name_time,
            )  # fmt: skip
            return self._get_existing(name)

    def append_part(self, name: str, part: FilePart, chunks_done: int) -> VideoFile:
        """Extend a recording, whose indexing then resumes after at most `chunks_done` chunks."""
        with self._database.transaction():
            location = self._format_location(part.path)
            self._database.insert(
                "file_parts", source=name, start_offset=part.begin, location=location, fingerprint=part.fingerprint
            )
            self._database.execute(
                "update files set duration = ?, chunks_done = min(chunks_done, ?), finished = false where source = ?",
                [part.end, chunks_done, name],
            )
            return self._get_existing(name)

    def relocate_part(self, file: VideoFile, part: FilePart, path: Path) -> VideoFile:
        if part == file.parts[0]:
            self._sources.add(file.name, live=False, location=str(path), started=file.started)
        else:
            sql = "update file_parts set location = ? where fingerprint = ?"
            self._database.execute(sql, [self._format_location(path), part.fingerprint])
        return self.get(file.name) or file

    def save_video_checkpoint(self, name: str, chunks_done: int, handover: float) -> None:
        self._database.execute(
            "update files set chunks_done = ?, handover = ? where source = ?", [chunks_done, handover, name]
        )

    def save_audio_checkpoint(self, name: str, seconds: float) -> None:
        self._database.execute("update files set heard = ? where source = ?", [seconds, name])

    def mark_finished(self, file: VideoFile) -> None:
        """No effect if a part has been appended since `file` was read."""
        sql = "update files set finished = true where source = ? and duration = ?"
        self._database.execute(sql, [file.name, file.duration])

    def _get_existing(self, name: str) -> VideoFile:
        file = self.get(name)
        assert file
        return file

    def _format_location(self, path: Path) -> str:
        """Relative within the data directory, so that a restored backup finds its own copy."""
        return str(path.relative_to(self._data_directory) if path.is_relative_to(self._data_directory) else path)

    def _build_file(self, row: sqlite3.Row) -> VideoFile:
        sql = "select location, fingerprint, start_offset from file_parts where source = ? order by start_offset"
        starts = [(Path(row["location"]), row["fingerprint"], 0.0)] + [
            (self._data_directory / location, fingerprint, offset)
            for location, fingerprint, offset in self._database.fetch_all(sql, [row["name"]])
        ]
        ends = [*(offset for *_, offset in starts[1:]), row["duration"]]
        return VideoFile(
            row["name"], row["location"], row["started"], row["duration"], row["chunks_done"], row["handover"],
            row["heard"], bool(row["finished"]), row["start_origin"], row["name_time"],
            tuple(FilePart(path, digest, begin, end) for (path, digest, begin), end in zip(starts, ends, strict=True)),
        )  # fmt: skip
