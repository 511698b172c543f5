"""Indexing a file's video: chunks are analyzed in parallel, and written in order, one transaction each."""

import math
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from argus_live.core.context import AppContext
from argus_live.indexing.progress import REPORT_INTERVAL_S, ProgressMeter
from argus_live.indexing.track_stitching import TrackStitcher
from argus_live.ingest.orientation import SourceOrientation
from argus_live.ingest.writer import ObservationWriter
from argus_live.recording.file_pieces import list_file_pieces
from memory.errors import ArgusError
from memory.repositories.coverage import CoverageRepository
from memory.repositories.rotations import RotationRepository
from memory.repositories.transcripts import TranscriptRepository
from memory.repositories.videos import VideoFile, VideoRepository
from processors.media.file_source import SAME_TIME_S
from processors.media.packets import Packet
from processors.media.seek import Piece, read_piece_packets
from processors.perception.chunks import OVERRUN_S, Chunk, list_chunk_ranges, process_chunk
from processors.perception.evidence_sampler import select_sample_times

if TYPE_CHECKING:
    from argus_live.ingest.ray_backend import Cluster


@dataclass(eq=False)
class _Task:
    """One chunk to examine. Its times are seconds into the file."""

    file: VideoFile
    pieces: list[Piece]
    number: int
    begin: float
    end: float
    done: float = 0.0
    cancelled: threading.Event = field(default_factory=threading.Event)
    result: Future[Chunk] | None = None


class VideoStage:
    """Prefetches chunks, also of the next files, but holds only one chunk more than there are workers."""

    def __init__(
        self,
        app_context: AppContext,
        writer: ObservationWriter,
        cluster: "Cluster | None",
        tracks: TrackStitcher | None,
    ) -> None:
        """With `tracks`, chunks that are done are examined again, but not written again."""
        self._app_context, self._writer, self._cluster, self._tracks = app_context, writer, cluster, tracks
        self.workers = cluster.workers if cluster else app_context.settings.library.workers
        self._pool = ThreadPoolExecutor(self.workers, "chunk")
        self._tasks = deque[_Task]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancelled.set()
        self._pool.shutdown(cancel_futures=True)

    def schedule(self, file: VideoFile) -> None:
        """Begin on the file's chunks as soon as workers are free."""
        pieces = list_file_pieces(file)
        if not file.chunks_done:
            SourceOrientation(file.name, self._app_context, lambda: self._writer.detector).orient_file(pieces)
        rotation = RotationRepository(self._app_context.database).get_rotation(file.name)
        pieces = [replace(piece, rotation=rotation) for piece in pieces]
        tasks = [_Task(file, pieces, number, *span) for number, span in enumerate(list_chunk_ranges(file.duration))]
        self._tasks += tasks if self._tracks else tasks[file.chunks_done :]
        self._submit_tasks()

    def write(self, file: VideoFile, meter: ProgressMeter) -> None:
        """Wait for the chunks of the file that was scheduled first, and log them."""
        file_tasks = [task for task in self._tasks if task.file is file]
        is_from_start = self._tracks is not None or file.handover == file.started
        since = file.started - SAME_TIME_S if is_from_start else file.handover
        try:
            for task in file_tasks:
                assert task.result
                while True:
                    meter(file_tasks[0].begin + sum(task.done for task in file_tasks), file.duration)
                    if wait([task.result], REPORT_INTERVAL_S).done:
                        break
                chunk = task.result.result().slice_by_time(since, math.inf)
                since, task.result = max(since, chunk.handover), None
                self._tasks.remove(task)
                self._submit_tasks()
                self._commit(task, chunk, since)
                if self._tracks:
                    self._tracks.add(chunk)
        finally:
            for task in file_tasks:
                task.cancelled.set()
            self._tasks = deque(task for task in self._tasks if task.file is not file)
            self._submit_tasks()

    def _submit_tasks(self) -> None:
        for task in list(self._tasks)[: self.workers + 1]:
            task.result = task.result or self._pool.submit(self._examine, task)

    def _examine(self, task: _Task) -> Chunk:
        arguments = (
            self._read_packets(task),
            task.file.started + task.end,
            self._app_context.settings.library.read_screen,
        )
        if self._cluster:
            chunk = self._cluster.process_chunk(*arguments, self._app_context.get_masks(task.file.name), task.cancelled)
        else:
            chunk = process_chunk(self._writer.create_pipeline(task.file.name, is_live=False), *arguments)
        task.done = task.end - task.begin
        return chunk

    def _read_packets(self, task: _Task) -> Iterator[Packet]:
        file = task.file
        start, end = file.started + task.begin, file.started + task.end + OVERRUN_S[-1] + 1
        for packet in read_piece_packets(task.pieces, start, end):
            if packet.keyframe and not self._cluster:
                task.done = min(max(packet.time - file.started, task.begin), task.end) - task.begin
            if task.cancelled.is_set():
                raise ArgusError("Indexing was stopped. Index the video again to go on.")
            yield packet

    def _commit(self, task: _Task, chunk: Chunk, handover: float) -> None:
        """Store the chunk with its checkpoint, unless another job has already advanced the checkpoint."""
        app_context, file = self._app_context, task.file
        files, coverage = VideoRepository(app_context.database), CoverageRepository(app_context.database)
        images_per_second = app_context.settings.library.evidence_frames / file.duration
        selected_times = select_sample_times(
            chunk.samples, round(images_per_second * task.end) - round(images_per_second * task.begin)
        )
        with self._writer.batch():
            if (current := files.get(file.name)) is None:
                raise ArgusError(f"{file.name} was forgotten while being indexed. Index it again to bring it back.")
            if (current.chunks_done, current.duration) != (task.number, file.duration):
                return
            self._writer.resume(file.name)
            # After a part is appended, `--mot` examines the former last chunk from its beginning.
            chunk = chunk.slice_by_time(current.handover, math.inf) if current.handover > file.started else chunk
            self._writer.write(file.name, chunk.observations)
            for sample in chunk.samples:
                coverage.add_sample(
                    file.name, sample.time, sample.reason, sample.jpeg if sample.time in selected_times else None
                )
            for start, end in chunk.processed_ranges:
                coverage.add_examined(file.name, start, end)
            TranscriptRepository(app_context.database).add_screen_text(file.name, chunk.text)
            files.save_video_checkpoint(file.name, task.number + 1, handover)
            app_context.sources.set_watched_until(
                file.name, file.started + task.end if task.end == file.duration else handover
            )
