"""Thumbnails, exact frames, clips and whole videos."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import FileResponse, Response, StreamingResponse

from argus_live.core.time import format_iso
from argus_live.queries import events as event_queries
from argus_live.web.dependencies import DECODING, Context, Id, JpegResponse, Name, Time

MAX_WIDTH_PX = 8192

BROWSER_TYPES = {".m4v": "mp4", ".mkv": "webm", ".mov": "mp4", ".mp4": "mp4", ".webm": "webm"}
"""The suffixes that a browser may play directly, with the media subtype to serve each as."""

router = APIRouter(prefix="/api", tags=["Pictures"])


class Mp4Response(StreamingResponse):
    media_type = "video/mp4"


@router.get("/pictures/{picture_id}", response_class=JpegResponse)
def get_picture(context: Context, picture_id: Id) -> JpegResponse:
    """The thumbnail that an event's `picture` names: the whole view, with nothing drawn on it."""
    if (jpeg := event_queries.get_picture(context.app_context, picture_id)) is None:
        raise HTTPException(404, "That picture is no longer kept.")
    return JpegResponse(jpeg)


@router.get("/frame", response_class=JpegResponse, dependencies=[DECODING])
def get_frame(
    context: Context, source: Name, time: Time, width: Annotated[int | None, Query(ge=16, le=MAX_WIDTH_PX)] = None
) -> JpegResponse:
    """The frame displayed at `time`. The header `Argus-Frame-Time` gives its exact timestamp."""
    from processors.media.images import to_jpeg

    frame = context.services.recording_reader.read_frame(
        source, context.parse_timestamp(time, context.require_source(source))
    )
    headers = {
        "argus-frame-time": format_iso(frame.time),
        "argus-frame-estimated": str(frame.estimated).lower(),
    }
    return JpegResponse(to_jpeg(frame.image, width), headers=headers)


@router.get("/clip", response_class=Mp4Response, dependencies=[DECODING])
def get_clip(context: Context, source: Name, start: Time, end: Time) -> Mp4Response:
    """Up to five minutes as an H.264 MP4, without sound. The header `Argus-Clip-Start` says when it begins."""
    reader = context.services.recording_reader
    first, last = context.parse_range(start, end, context.require_source(source))
    content = reader.stream_clip(source, first, last)
    return Mp4Response(content, headers={"argus-clip-start": format_iso(reader.find_clip_start(source, first, last))})


@router.get(
    "/video",
    response_class=FileResponse,
    responses={
        200: {"content": {"video/mp4": {}, "video/webm": {}}},
        204: {"description": "It is a camera, or is moved, split, partly forgotten or of another format. Use clips."},
    },
)
def get_video(context: Context, source: Name) -> Response:
    """An imported video's own file, with its sound. Byte ranges are served."""
    path = context.services.indexing_service.get_playable_path(context.require_source(source))
    if path is None or path.suffix.lower() not in BROWSER_TYPES:
        return Response(status_code=204)
    return FileResponse(path, media_type=f"video/{BROWSER_TYPES[path.suffix.lower()]}")
