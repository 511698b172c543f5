"""Resolves a target (a file, directory, URL, playlist or upload) to registered files."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from argus_live.core.context import AppContext
from argus_live.core.extras import require
from argus_live.core.time import format_iso
from argus_live.indexing.file_names import parse_name_timestamp
from argus_live.indexing.file_store import VideoFileStore
from argus_live.indexing.progress import Progress, ProgressMeter
from memory.errors import ArgusError
from memory.repositories.video_tree import VideoTreeRepository
from memory.repositories.videos import FilePart, VideoFile, VideoRepository
from processors.downloads.ssrf_guard import SsrfGuard, create_size_error, is_url, redact_url
from processors.media.file_source import SAME_TIME_S, VideoInfo, probe
from processors.perception.chunks import list_chunk_ranges
from processors.text.captions import read_chapters

VIDEO_SUFFIXES = frozenset(
    """.264 .265 .3g2 .3gp .asf .avi .dav .divx .dv .f4v .flv .h264 .h265 .hevc .ivf .m2ts .m2v .m4v .mjpeg .mjpg .mkv
    .mod .mov .mp4 .mpeg .mpg .mts .mxf .nut .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m""".split()  # noqa: SIM905
)
"""The files that are imported from a directory. A file given by its own path may have any suffix."""

FINGERPRINT_BLOCK_COUNT, BLOCK_BYTES = 16, 1 << 16
"""The fingerprint covers the size and evenly spaced blocks, since hashing a day of footage would take minutes."""

MAX_JOIN_ERROR_S = 3.0
"""A file continues a recording that ends this near its start. Names have whole seconds, and splits are at keyframes."""


@dataclass(frozen=True, slots=True)
class PendingImport:
    name: str
    register: Callable[[], VideoFile]
    """Downloads the video if necessary, and registers it."""

    @property
    def name_time(self) -> float:
        """The timestamp in `name`, or 0."""
        timestamp = parse_name_timestamp(Path(self.name))
        return timestamp.time if timestamp else 0.0


def get_fingerprint(path: Path) -> str:
    status = path.stat()
    return _compute_fingerprint(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=4096)
def _compute_fingerprint(path: Path, size: int, mtime_ns: int) -> str:
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for block in range(FINGERPRINT_BLOCK_COUNT):
            file.seek(max(size - BLOCK_BYTES, 0) * block // (FINGERPRINT_BLOCK_COUNT - 1))
            digest.update(file.read(BLOCK_BYTES))
    return digest.hexdigest()


def has_content(path: Path, part: FilePart) -> bool:
    """Whether the file at `path` is the one that was indexed as `part`."""
    try:
        return path.is_file() and get_fingerprint(path) == part.fingerprint
    except OSError:
        return False


class VideoImporter:
    def __init__(self, app_context: AppContext) -> None:
        self._app_context, self._files = app_context, VideoRepository(app_context.database)
        self.file_store = VideoFileStore(app_context.settings.data)

    def list_imports(self, target: str | Path, start: float | None, progress: Progress) -> list[PendingImport]:
        """Return one import per video of `target`, so that one failure does not stop the others."""
        if not str(target).strip():
            raise ArgusError("No video was named. Give a file, a directory or a URL.")
        self.delete_orphans()
        if isinstance(target, str) and "://" in target:
            return self._list_url_imports(target, start, progress)
        path = Path(os.path.abspath(os.path.expanduser(target)))  # noqa: PTH100, PTH111  (links keep their names)
        videos = _list_videos(path) if path.is_dir() else [path]
        return [PendingImport(video.name, partial(self.register, video, start)) for video in videos]

    def register(
        self, path: Path, start: float | None = None, chapters: Mapping[float, str] | None = None
    ) -> VideoFile:
        """A file that is already known keeps its name and times, and is relinked if it has moved here."""
        info = probe(path)
        fingerprint, chapters = get_fingerprint(path), chapters or read_chapters(path)
        with self._app_context.database.transaction():
            if (file := self._files.find_by_fingerprint(fingerprint)) is None:
                file = self._add_file(path, fingerprint, info, start)
                origin = file.started + file.parts[-1].begin
                VideoTreeRepository(self._app_context.database).add_chapters(
                    file.name, {origin + timestamp: title for timestamp, title in chapters.items()}
                )
        part = next(part for part in file.parts if part.fingerprint == fingerprint)
        if start is not None and abs(start - file.started) > SAME_TIME_S:
            self._app_context.publish_notice(
                f"{file.name} keeps its start, {format_iso(file.started)}. To change that, forget the video first."
            )
        if part.path != path:
            if not has_content(part.path, part):
                return self.relink(file.name, path)
            self.file_store.discard(path)
        return file

    def relink(self, name: str, path: Path) -> VideoFile:
        """`path` may be any part of the recording. Its other parts are looked for in the same directory."""
        if (file := self._files.get(name)) is None:
            raise ArgusError(f"There is no indexed video named {name!r}. `argus videos` lists them.")
        if not any(has_content(path, part) for part in file.parts):
            raise ArgusError(f"{path} is not the video that was indexed as {name}. Give the path of the same file.")
        path = path.absolute()
        probe(path)
        for part in file.parts:
            sibling = path.with_name(part.path.name)
            if has_content(path, part):
                file = self._files.relocate_part(file, part, path)
            elif not has_content(part.path, part) and has_content(sibling, part):
                file = self._files.relocate_part(file, part, sibling)
        self._app_context.publish_notice(f"{name} is now read from {path}.")
        return file

    def _add_file(self, path: Path, fingerprint: str, info: VideoInfo, start: float | None) -> VideoFile:
        """Append the file to the recording that it continues, else add it as a source."""
        add = partial(self._files.add, path.stem, str(path), fingerprint, duration=info.duration)
        if start is not None:
            return add(start)
        # Each stored upload has a directory of its own, which does not identify its camera.
        timestamp = parse_name_timestamp(Path(path.name) if self.file_store.contains(path) else path)
        if timestamp:
            series = f"{timestamp.series} {info.width}x{info.height}"
            match self._files.find_ending_at(series, timestamp.time, MAX_JOIN_ERROR_S):
                case [VideoFile(name_time=float(first_time)) as file] if (
                    timestamp.time - first_time > file.parts[-1].begin
                ):
                    begin = timestamp.time - first_time
                    if begin + info.duration > file.duration:
                        # The former last chunk is examined again, and logged from where it ended.
                        complete_chunk_count = len(list_chunk_ranges(file.duration)) - 1
                        part = FilePart(path, fingerprint, begin, begin + info.duration)
                        return self._files.append_part(file.name, part, complete_chunk_count)
            add = partial(add, series=series, name_time=timestamp.time)
        if info.created:
            return add(info.created, start_origin="metadata")
        if timestamp:
            return add(timestamp.time, start_origin="name")
        # With a fractional start, the rounding of frame times would decide ties, and each copy would get another log.
        return add(math.floor(path.stat().st_mtime - info.duration), start_origin="mtime")

    def store_upload(self, filename: str, blocks: Iterable[bytes]) -> Path:
        """Store an upload. Raises `ArgusError` if it is too large or is not a video."""
        from processors.downloads.http_file import sanitize_file_name

        with self.file_store.create_draft() as directory:
            path = directory / sanitize_file_name(filename)
            with path.open("wb") as file:
                for block in blocks:
                    if file.tell() + len(block) > self._max_bytes:
                        raise create_size_error(path.name, self._max_bytes)
                    file.write(block)
            probe(path)
            return self.file_store.put(path, get_fingerprint(path))

    def delete_orphans(self) -> None:
        self.file_store.delete_orphans([part.path for file in self._files.list_all() for part in file.parts])

    @property
    def _max_bytes(self) -> int:
        return round(self._app_context.settings.library.max_gb * 1e9)

    def _list_url_imports(self, url: str, start: float | None, progress: Progress) -> list[PendingImport]:
        from processors.downloads.http_file import download_file

        if not is_url(url):
            raise ArgusError("Only http and https addresses can be indexed. To watch a camera, use `argus run`.")
        guard = SsrfGuard(url, self._max_bytes, ProgressMeter(redact_url(url), "downloading", progress))
        if (video := self.file_store.find(url)) is None:
            with self.file_store.create_draft() as directory:
                if downloaded := download_file(url, directory, guard):
                    probe(downloaded)
                    video = self.file_store.put(downloaded, url)
        return (
            [PendingImport(video.name, partial(self.register, video, start))]
            if video
            else self._list_site_imports(guard, start)
        )

    def _list_site_imports(self, guard: SsrfGuard, start: float | None) -> list[PendingImport]:
        require("youtube", f"{redact_url(guard.origin)} is a page, not a video file, and reading one needs an extra")
        from processors.downloads.ytdlp import PlaylistEntry, SiteDownloader

        settings = self._app_context.settings.library
        site = SiteDownloader(guard, settings.language, self._app_context.publish_notice)

        def import_entry(entry: PlaylistEntry) -> VideoFile:
            if stored := self.file_store.find(entry.key):
                return self.register(stored, start)
            with self.file_store.create_draft() as directory:
                video, chapters = site.fetch(entry, directory)
                probe(video)
                return self.register(self.file_store.put(video, entry.key), start, chapters)

        entries = site.list_entries(settings.playlist_limit + 1)
        if len(entries) > settings.playlist_limit:
            self._app_context.publish_notice(
                f"Taking the first {settings.playlist_limit} videos. Raise library.playlist_limit for more."
            )
        return [
            PendingImport(redact_url(guard.origin), partial(import_entry, entry))
            for entry in entries[: settings.playlist_limit]
        ]


def _list_videos(directory: Path) -> list[Path]:
    """Hidden files are skipped: macOS writes a `._` companion of every file on a memory card."""
    videos = sorted(
        path
        for path in directory.rglob("*")
        if path.suffix.lower() in VIDEO_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(directory).parts)
        and path.is_file()
    )
    if not videos:
        raise ArgusError(f"There is no video in the directory {directory}. Check the path, or name the file itself.")
    return videos
