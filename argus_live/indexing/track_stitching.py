"""People's tracks through all the chunks of a file, for `--mot`."""

from dataclasses import replace
from pathlib import Path

from argus_live.indexing.importer import VIDEO_SUFFIXES
from memory.errors import ArgusError
from memory.observations import TrackSnapshot, TrackUpdate
from processors.media.file_source import VideoInfo
from processors.perception.chunks import MAX_LAG_S, Chunk
from processors.tracking.mot_export import write_mot

SAME_PERSON_IOU = 0.3
"""In consecutive samples, a walking person's boxes overlap by more than this."""


class TrackStitcher:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() in VIDEO_SUFFIXES:
            raise ArgusError(f"--mot would write text over the video {path}. Give it a name such as tracks.txt.")
        self._path = path
        self._updates: list[TrackUpdate] = []
        self._times: list[float] = []
        self._write_file()

    def add(self, chunk: Chunk) -> None:
        """A person in view at the chunk boundary keeps their track id."""
        self._times += chunk.frame_times
        updates = [observation for observation in chunk.observations if isinstance(observation, TrackUpdate)]
        previous_tracks: dict[int, TrackSnapshot] = {}
        if updates and self._updates and updates[0].time - self._updates[-1].time < MAX_LAG_S:
            pairs = [(old, new) for old in self._updates[-1].tracks for new in updates[0].tracks]
            for old, new in sorted(pairs, key=lambda pair: -pair[0].box.iou(pair[1].box)):
                if (
                    old.box.iou(new.box) >= SAME_PERSON_IOU
                    and new.track_id not in previous_tracks
                    and old not in previous_tracks.values()
                ):
                    previous_tracks[new.track_id] = old
        for update in updates:
            tracks = (
                replace(previous_tracks.get(new.track_id, new), box=new.box, last_seen=new.last_seen)
                for new in update.tracks
            )
            self._updates.append(replace(update, tracks=tuple(tracks), thumbnail=None))

    def write(self, video: VideoInfo) -> None:
        self._write_file(video.width, video.height)

    def _write_file(self, width: int = 0, height: int = 0) -> None:
        """Also called before indexing starts, so that an invalid path is rejected immediately."""
        try:
            write_mot(self._updates, sorted(self._times), width, height, self._path)
        except OSError as error:
            raise ArgusError(f"Cannot write {self._path} ({error.strerror}). Give --mot another path.") from None
