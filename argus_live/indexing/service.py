"""Indexing, listing and relinking the imported videos."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from argus_live.core.context import AppContext
from argus_live.indexing.importer import VideoImporter, has_content
from argus_live.indexing.job_queue import IndexingQueue
from argus_live.indexing.progress import Job, Progress
from memory.errors import ArgusError
from memory.models import Source
from memory.repositories.recordings import RecordingRepository
from memory.repositories.rotations import RotationRepository
from memory.repositories.transcripts import TranscriptRepository, TranscriptSegment
from memory.repositories.video_tree import Level, Node, VideoTreeRepository
from memory.repositories.videos import VideoRepository
from processors.downloads.ssrf_guard import is_url, redact_url

if TYPE_CHECKING:
    from argus_live.indexing.job import IndexingJob
    from processors.perception.pipeline import Pipeline


@dataclass(frozen=True, slots=True)
class Video:
    source: Source
    duration: float
    missing: bool
    """Whether the file has been moved, deleted or changed since it was indexed."""
    finished: bool
    start_estimated: bool
    """Whether `source.started` is derived from the file's modification time."""


class IndexingService:
    def __init__(
        self,
        app_context: AppContext,
        queue: IndexingQueue,
        create_job: Callable[[Progress], "IndexingJob"],
        create_pipeline: Callable[[str], "Pipeline"],
    ) -> None:
        """The factories import the models, which listing and relinking do not need."""
        self._app_context, self._queue = app_context, queue
        self._create_job, self._create_pipeline = create_job, create_pipeline
        self._files, self._importer = VideoRepository(app_context.database), VideoImporter(app_context)

    def index(
        self,
        target: str | Path | Sequence[str | Path],
        start: float | None = None,
        mot: Path | None = None,
        progress: Progress | None = None,
        ray: str | None = None,
    ) -> list[Source]:
        """Index files, directories, URLs and playlists, resuming any interrupted job. Blocks until done."""
        job = self._create_job(progress or (lambda job: None))
        names = job.run([target] if isinstance(target, str | Path) else target, start, mot, ray)
        return [source for name in names if (source := self._app_context.sources.get(name))]

    def write_debug_video(self, sources: Sequence[Source], output_path: Path) -> None:
        """Run perception on one indexed video again, and draw what it sees and decides. The log is not changed."""
        from processors.media.file_source import read_packets
        from processors.media.packets import PacketRotator
        from processors.perception.debug_video import write_debug_video

        if len(sources) != 1:
            raise ArgusError(f"--debug-video draws one video, but {len(sources)} were given. Index each by itself.")
        [source] = sources
        path = Path(source.location)
        if output_path.exists():
            raise ArgusError(f"--debug-video does not overwrite files, and {output_path} exists. Choose another path.")
        pipeline = self._create_pipeline(source.name)
        rotator, degrees = PacketRotator(), RotationRepository(self._app_context.database).get_rotation(source.name)
        packets = (rotator.rotate(packet, degrees) for packet in read_packets(path, source.started))
        write_debug_video(pipeline, packets, source.started, output_path)

    def submit(self, target: str | Path, start: float | None = None) -> None:
        """Index in the background. Text is only ever taken as a web address, so a request cannot name a file."""
        if isinstance(target, Path):
            file = self._importer.register(target.absolute(), start)
            self._queue.submit(file.name, file.parts[-1].path, start)
        elif is_url(target):
            self._queue.submit(redact_url(target), target, start)
        else:
            raise ArgusError("That is not a web address. Give one that starts with http:// or https://.")

    def store_upload(self, filename: str, pieces: Iterable[bytes]) -> Path:
        """Store an upload, to `submit` next."""
        return self._importer.store_upload(filename, pieces)

    def resume(self) -> None:
        """Resume interrupted jobs in the background, and report the videos that have moved."""
        self._importer.delete_orphans()
        for video in self.list_videos():
            name, location = video.source.name, video.source.location
            if video.missing:
                self._app_context.publish_notice(
                    f"{name} is no longer at {location}. Run `argus relink {name} PATH` to replay it."
                )
            elif not video.finished:
                self._queue.submit(name, Path(location), None)

    def stop(self) -> None:
        self._queue.stop()

    def list_jobs(self) -> list[Job]:
        """What has been submitted since this process started, oldest first."""
        return self._queue.list_jobs()

    def cancel_job(self, name: str) -> None:
        self._queue.cancel(name)

    def assign_camera(self, sources: Iterable[Source], camera: str) -> None:
        """Group `sources` as footage of `camera`."""
        for source in sources:
            self._app_context.sources.assign_camera(source.name, camera)

    def list_videos(self) -> list[Video]:
        return [
            Video(
                source,
                file.duration,
                not all(has_content(part.path, part) for part in file.parts),
                file.finished,
                file.start_origin == "mtime",
            )
            for file in self._files.list_all()
            if (source := self._app_context.sources.get(file.name))
        ]

    def get_finished_names(self) -> set[str]:
        return {file.name for file in self._files.list_all() if file.finished}

    def get_estimated_start_names(self) -> set[str]:
        """Return the videos whose start time is derived from the file's modification time."""
        return self._files.get_estimated_start_names()

    def relink(self, name: str, path: Path) -> None:
        self._importer.relink(name, path)

    def discard(self, source: Source) -> None:
        """Delete an erased source's video if it is a download or an upload."""
        file = self._files.get(source.name)
        for path in [part.path for part in file.parts] if file else [Path(source.location)]:
            self._importer.file_store.discard(path)

    def get_playable_path(self, source: Source) -> Path | None:
        """Return the one file that holds all of an indexed video, unless it is moved, changed, rotated or cut."""
        file = self._files.get(source.name)
        if file is None or len(file.parts) > 1 or not has_content(file.parts[0].path, file.parts[0]):
            return None
        database = self._app_context.database
        erased_ranges = RecordingRepository(database).list_deleted_ranges(source.name, source.started, math.inf)
        return None if erased_ranges or RotationRepository(database).get_rotation(source.name) else file.parts[0].path

    def list_tree_nodes(
        self, source: str, start: float | None = None, end: float | None = None, below: Level | None = None
    ) -> list[Node]:
        """The top of a source's tree or, given a node's range and kind, that node's children."""
        return VideoTreeRepository(self._app_context.database).list_level(source, start, end, below)

    def get_transcript(self, source: str) -> list[TranscriptSegment]:
        return TranscriptRepository(self._app_context.database).list_in_range(source, -math.inf, math.inf)
