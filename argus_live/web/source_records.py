"""The JSON form of a source, which combines its row, its camera's status and its video's indexing state."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from argus_live.core.context import AppContext
from argus_live.core.time import format_iso
from argus_live.queries.sources import find_thumbnail_id, list_sources
from memory.models import Source

if TYPE_CHECKING:
    from argus_live.cameras.capture import CameraStatus
    from argus_live.indexing.service import Video


@dataclass
class SourceRecord:
    name: str
    live: bool
    state: str
    problem: str | None
    slowed: bool
    location: str
    started: str
    ended: str
    missing: bool
    indexing: bool
    """Whether it is a video whose indexing has not finished."""
    editable: bool
    """Whether it is a network camera in the settings file."""
    picture: int | None
    zones: dict[str, list[tuple[float, float]]]


def build_source_records(
    app_context: AppContext, statuses: "list[CameraStatus]", videos: "list[Video]"
) -> list[SourceRecord]:
    """A camera that has never connected has a status but no row, and is listed last."""
    statuses_by_name = {status.name: status for status in statuses}
    videos_by_name = {video.source.name: video for video in videos}
    sources = {source.name: source for source in list_sources(app_context)}
    for name in statuses_by_name:
        if name not in sources:
            sources[name] = Source(name, True, "", app_context.now(), app_context.now())
    return [
        _build_record(app_context, source, statuses_by_name.get(name), videos_by_name.get(name))
        for name, source in sources.items()
    ]


def _build_record(
    app_context: AppContext, source: Source, status: "CameraStatus | None", video: "Video | None"
) -> SourceRecord:
    camera_settings = app_context.settings.cameras.get(source.name)
    return SourceRecord(
        name=source.name,
        live=source.live,
        state=status.state if status else "stopped" if source.live else "video",
        problem=status.problem if status else None,
        slowed=bool(status and status.slowdown > 1),
        location=source.location if "://" in source.location else Path(source.location).name,
        started=format_iso(source.started),
        ended=format_iso(source.started + video.duration if video else source.watched_until),
        missing=bool(video and video.missing),
        indexing=bool(video and not video.finished),
        editable=bool(camera_settings and "://" in camera_settings.source.get_secret_value()),
        picture=find_thumbnail_id(app_context, source.name),
        zones={zone.name: list(zone.points) for zone in app_context.get_zones(source.name)},
    )
