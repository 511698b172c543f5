"""One run of `argus index`: each video is imported, analyzed, transcribed and embedded."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from argus_live.core.context import AppContext
from argus_live.core.time import format_video_position
from argus_live.enrollment.service import EnrollmentService
from argus_live.indexing.audio_stage import store_captions, store_speech
from argus_live.indexing.importer import PendingImport, VideoImporter
from argus_live.indexing.progress import Progress, ProgressMeter
from argus_live.indexing.track_stitching import TrackStitcher
from argus_live.indexing.video_stage import VideoStage
from argus_live.ingest.writer import ObservationWriter
from argus_live.queries.transcripts import embed_segments
from argus_live.recording.reader import RecordingReader
from argus_live.search.indexer import SearchIndexer
from memory.errors import ArgusError
from memory.repositories.videos import VideoFile, VideoRepository
from processors.downloads.ssrf_guard import is_url, redact_url
from processors.media.file_source import probe

if TYPE_CHECKING:
    from argus_live.ingest.ray_backend import Cluster


class IndexingJob:
    """One video's failure does not stop the others.

    The last error is raised at the end, and the others are published.
    """

    def __init__(
        self,
        app_context: AppContext,
        observation_writer: ObservationWriter,
        enrollment_service: EnrollmentService,
        search_indexer: SearchIndexer,
        recording_reader: RecordingReader,
        progress: Progress,
    ) -> None:
        self._app_context, self._progress = app_context, progress
        self._observation_writer, self._enrollment_service = observation_writer, enrollment_service
        self._search_indexer, self._recording_reader = search_indexer, recording_reader
        self._failures: list[ArgusError] = []

    def run(self, targets: Sequence[str | Path], start: float | None, mot: Path | None, ray: str | None) -> list[str]:
        """Index the targets, and return the names of their videos."""
        imports: list[PendingImport] = []
        for target_item in targets:
            with self._record_failure(
                redact_url(target_item) if isinstance(target_item, str) and is_url(target_item) else str(target_item)
            ):
                imports += VideoImporter(self._app_context).list_imports(target_item, start, self._progress)
        if mot and len(imports) > 1:
            raise ArgusError("--mot writes the tracks of one video. Index each video by itself.")
        # A file is appended to the recording that ends at its start, so earlier files are registered first.
        imports.sort(key=lambda pending_import: pending_import.name_time)
        names, tracks = list[str](), TrackStitcher(mot) if mot else None
        if imports:
            self._search_indexer.prepare_models()
        with (
            self._connect_cluster(ray) as cluster,
            VideoStage(self._app_context, self._observation_writer, cluster, tracks) as video_stage,
        ):
            for file in self._schedule_ahead(imports, video_stage):
                with self._record_failure(file.name):
                    self._index(file, video_stage, tracks)
                    names.append(file.name)
        for error in self._failures[:-1]:
            self._app_context.publish_notice(str(error))
        if self._failures:
            raise self._failures[-1]
        return names

    def _schedule_ahead(self, imports: list[PendingImport], video_stage: VideoStage) -> Iterator[VideoFile]:
        """Yield each video once, with the next few already scheduled, so that short ones keep all workers busy."""
        files = deque[VideoFile]()
        for file in self._register_all(imports):
            with self._record_failure(file.name):
                video_stage.schedule(file)
                files.append(file)
            if len(files) > video_stage.workers:
                yield files.popleft()
        yield from files

    def _register_all(self, imports: list[PendingImport]) -> Iterator[VideoFile]:
        """Yield each video once. Those with a timestamp in their name come last, since later files can extend them."""
        extensible, names = dict[str, VideoFile](), set[str]()
        for pending_import in imports:
            with self._record_failure(pending_import.name):
                file = pending_import.register()
                if file.name_time is not None:
                    extensible[file.name] = file
                elif file.name not in names:
                    names.add(file.name)
                    yield file
        yield from extensible.values()

    def _index(self, file: VideoFile, video_stage: VideoStage, tracks: TrackStitcher | None) -> None:
        app_context = self._app_context
        if not file.finished:
            store_captions(app_context, file)
        video_stage.write(file, ProgressMeter(file.name, "watching", self._progress))
        if tracks:
            tracks.write(probe(file.parts[0].path))
        if not file.finished:
            self._enrollment_service.search(file.name)
            self._search_indexer.index_pending(file.name)
            store_speech(app_context, file.name, ProgressMeter(file.name, "listening", self._progress))
            VideoRepository(app_context.database).mark_finished(file)
            self._recording_reader.trim()
        embed_segments(app_context, file.name)
        for part in file.parts:
            if (info := probe(part.path)).is_truncated:
                app_context.publish_notice(
                    f"{part.path.name} is cut off at {format_video_position(info.duration)}. "
                    "What could be read is indexed; copy it again for the rest."
                )

    def _connect_cluster(self, address: str | None) -> "Cluster | nullcontext[None]":
        if address is None:
            return nullcontext()
        from argus_live.ingest.ray_backend import Cluster

        return Cluster(address, self._app_context)

    @contextmanager
    def _record_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except ArgusError as failure:
            self._failures.append(failure)
        except Exception as error:  # Decoders and parsers raise almost any type on malformed input.
            logging.getLogger(__name__).debug("Indexing %s failed", name, exc_info=True)
            cause = error.strerror if isinstance(error, OSError) else f"{type(error).__name__}: {error}"
            self._failures.append(
                ArgusError(f"Could not index {name} ({cause}). Check the file, or convert it to MP4.")
            )
