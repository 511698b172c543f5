"""Tools that return recorded frames and information about sources."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated

import cv2
from pydantic import Field

from argus_live.core.time import format_iso
from argus_live.queries.history import (
    find_last_event,
)
from argus_live.queries.object_listing import get_object
from argus_live.queries.sources import (
    get_oldest_recording_time,
    list_sources,
)
from argus_live.recording.reader import Frame
from argus_live.tools.arguments import ObjectId, Region, SourceName, Timestamp
from argus_live.tools.context import ToolContext
from argus_live.tools.video_range import FootageGap, VideoRange
from memory.errors import ArgusError
from memory.geometry import Box
from memory.models import Evidence, Object, Source
from memory.repositories.events import ARRIVALS
from processors.media.images import crop_image, resize_image, to_jpeg

PICTURE_SIDE_PX = 640
"""The longer side of a returned picture. `inspect_region` gives more detail."""

MAX_ZOOM = 4
"""Upscaling a small region further adds no information."""

MAX_PICTURES = 12
"""For one call. Models confuse the pictures of a longer sequence."""

MAX_FRAME_TIMES = 120
MAX_SPANS = 20
MAX_SOURCES = 30

SPAN_LOOKBACK_S = 3 * 3600
"""How far back a camera's spans are listed. A full disk holds tens of thousands of segments."""

SETTLE_DELAY_S = 0.5
"""The time after an arrival by which the hand has left the object."""

CAPTION_HEIGHT_PX = 18


@dataclass(frozen=True, slots=True)
class Picture:
    source: str
    time: float
    """The frame's actual timestamp, which may differ from the requested one."""
    jpeg: bytes
    estimated: bool
    box: Box | None = None

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.source, self.time, self.time)

    @property
    def caption(self) -> str:
        return f"{self.source} at {format_iso(self.time)}" + (" (estimated)" if self.estimated else "")


@dataclass(frozen=True, slots=True)
class PictureSet:
    pictures: tuple[Picture, ...]
    gaps: tuple[FootageGap, ...] = ()


@dataclass(frozen=True, slots=True)
class Interval:
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class SourceInfo:
    name: str
    live: bool
    start: float
    until: float
    replayable: tuple[Interval, ...]
    """For a camera, only the newest spans."""
    oldest_footage: float | None
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class FrameList:
    times: tuple[float, ...]
    more: bool
    estimated: bool
    gaps: tuple[FootageGap, ...]


def get_video_info(context: ToolContext, as_of: float, source: SourceName | None = None) -> list[SourceInfo]:
    """The cameras and newest videos, and what of each can be replayed. For one source, its size and rate too."""
    sources = [
        candidate
        for candidate in list_sources(context.app_context)
        if source in (None, candidate.name) and candidate.started <= as_of
    ]
    sources.sort(key=lambda source: (source.live, source.started), reverse=True)
    return [
        _build_source_info(context, as_of, candidate, measure=source is not None) for candidate in sources[:MAX_SOURCES]
    ]


def extract_frames(
    context: ToolContext,
    as_of: float,
    source: SourceName,
    start: Timestamp,
    end: Timestamp,
    fps: Annotated[float, Field(gt=0, le=60)] | None = None,
) -> PictureSet:
    """See up to 12 frames of a range, `fps` each second. Without `fps`, 6 spread over the range."""
    video_range = VideoRange(context, as_of, source, start, end)
    if fps and (frame_count := int(video_range.length * fps + 1.001)) > MAX_PICTURES:
        raise ArgusError(
            f"That is {frame_count} frames, and the limit is {MAX_PICTURES}. Lower fps, or shorten the range."
        )
    frames = video_range.iter_frames(1 / fps) if fps else video_range.sample_frames(MAX_PICTURES // 2)
    return PictureSet(tuple(render_picture(source, frame) for frame in frames), video_range.gaps)


def extract_frame_at(context: ToolContext, as_of: float, source: SourceName, time: Timestamp) -> PictureSet:
    """See the frame of one moment."""
    return PictureSet((render_picture(source, VideoRange(context, as_of, source, time).read_first_frame()),))


def inspect_region(context: ToolContext, as_of: float, source: SourceName, time: Timestamp, box: Region) -> PictureSet:
    """Zoom in on part of one frame, cut from its full resolution."""
    return PictureSet((render_picture(source, VideoRange(context, as_of, source, time).read_first_frame(), box),))


def inspect_object(context: ToolContext, as_of: float, object_id: ObjectId) -> PictureSet:
    """Zoom in on a logged object where it last came to rest: to describe it, name it, or compare it with another."""
    target = require_object(context, as_of, object_id)
    margin = max(target.box.width, target.box.height) / 4
    return inspect_region(
        context, as_of, target.source, get_rest_time(context, as_of, target), target.box.expand(margin)
    )


def list_frames(context: ToolContext, as_of: float, source: SourceName, start: Timestamp, end: Timestamp) -> FrameList:
    """The true times of the first 120 frames of a short range, with no pictures."""
    video_range = VideoRange(context, as_of, source, start, min(end, start + MAX_FRAME_TIMES))
    times = tuple(frame.time for frame in islice(video_range.iter_frames(0), MAX_FRAME_TIMES + 1))
    return FrameList(times[:MAX_FRAME_TIMES], len(times) > MAX_FRAME_TIMES, video_range.estimated, video_range.gaps)


def require_object(context: ToolContext, as_of: float, object_id: int) -> Object:
    if (target := get_object(context.app_context, object_id, as_of)) is None:
        raise ArgusError(f"There is no object {object_id}. Look it up by name first.")
    return target


def get_rest_time(context: ToolContext, as_of: float, target: Object) -> float:
    """Return the time of the object's latest unoccluded arrival."""
    arrival = find_last_event(context.app_context, target.id, as_of, ARRIVALS)
    return min(arrival.time + SETTLE_DELAY_S, as_of) if arrival else min(target.since, target.last_seen)


def render_picture(source: str, frame: Frame, box: Box | None = None) -> Picture:
    """Crop `frame` to `box`, scale it for a model, and add its timestamp."""
    image = crop_image(frame.image, box)
    scale = min(PICTURE_SIDE_PX / max(image.shape[:2]), MAX_ZOOM if box else 1)
    scaled = resize_image(image, scale)
    rows, columns = scaled.shape[:2]
    # The timestamp goes in a border below the picture, so that it occludes nothing.
    stamped = cv2.copyMakeBorder(
        scaled, 0, CAPTION_HEIGHT_PX, 0, max(16 * CAPTION_HEIGHT_PX - columns, 0), cv2.BORDER_CONSTANT
    )
    stamp = ("~" if frame.estimated else "") + format_iso(frame.time)
    cv2.putText(stamped, stamp, (4, rows + CAPTION_HEIGHT_PX - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255))
    return Picture(source, frame.time, to_jpeg(stamped.astype("uint8"), quality=80), frame.estimated, box)


def _build_source_info(context: ToolContext, as_of: float, source: Source, measure: bool) -> SourceInfo:
    until = min(source.watched_until, as_of)
    oldest = get_oldest_recording_time(context.app_context, source)
    info = SourceInfo(source.name, source.live, source.started, until, (), oldest)
    try:
        recent = context.recording_reader.list_recorded_ranges(
            source.name, until - SPAN_LOOKBACK_S if source.live else 0, as_of
        )
        info = replace(
            info,
            replayable=(
                spans := tuple(
                    Interval(range_start, min(range_end, as_of)) for range_start, range_end in recent[-MAX_SPANS:]
                )
            ),
        )
        if not (measure and spans):
            return info
        frames = context.recording_reader.read_frames(
            source.name, max(spans[-1].start, spans[-1].end - 1), spans[-1].end, 0
        )
        shapes = {frame.time: frame.image.shape for frame in frames}
    except ArgusError as error:
        return replace(info, problem=str(error))
    if len(shapes) < 2:
        return info
    height, width, _ = shapes[max(shapes)]
    return replace(info, width=width, height=height, fps=(len(shapes) - 1) / (max(shapes) - min(shapes)))
