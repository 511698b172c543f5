"""Routes for importing videos, and for browsing a source's tree and transcript."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from anyio import from_thread
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from argus_live.core.time import format_iso
from argus_live.queries.transcripts import search_lexical
from argus_live.web.dependencies import (
    MAX_PAGE_SIZE,
    MAX_URL_CHARS,
    NOT_IN_SAMPLE,
    OWNER_ONLY,
    Context,
    Name,
    OptionalName,
    OptionalTime,
    ServerContext,
)
from memory.errors import ArgusError
from memory.repositories.transcripts import TranscriptFilter
from memory.repositories.video_tree import Level

UNLIMITED = 2**63
"""An upload's limit is the setting `library.max_gb`, which can change while Argus runs."""

RAW_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}

router = APIRouter(prefix="/api", tags=["Videos"])


class ImportRequest(BaseModel):
    url: str = Field(max_length=MAX_URL_CHARS, pattern=r"^https?://\S+$")


@dataclass
class JobRecord:
    name: str
    stage: str
    done: float
    total: float
    seconds_left: float | None
    error: str | None


@dataclass
class NodeRecord:
    kind: Level
    title: str
    start: str
    end: str
    picture: int | None
    opens: bool


@dataclass
class SegmentRecord:
    kind: str
    text: str
    start: str
    end: str


@router.post(
    "/videos/upload",
    status_code=202,
    max_body_size=UNLIMITED,
    dependencies=[OWNER_ONLY, NOT_IN_SAMPLE],
    openapi_extra=RAW_BODY,
)
def upload_video(context: Context, request: Request, filename: Name) -> None:
    """Store the request body as a video, and index it."""
    context.services.indexing_service.submit(_store_request_body(context, request, filename))


@router.post(
    "/videos/relink", status_code=204, max_body_size=UNLIMITED, dependencies=[OWNER_ONLY], openapi_extra=RAW_BODY
)
def relink_video(context: Context, request: Request, source: Name, filename: Name) -> None:
    """Store the request body as the replacement of a moved video file. Its content must be the same."""
    context.services.indexing_service.relink(
        context.require_source(source).name, _store_request_body(context, request, filename)
    )


@router.post("/videos/import", status_code=202, dependencies=[OWNER_ONLY, NOT_IN_SAMPLE])
def import_link(context: Context, body: ImportRequest) -> None:
    """Download a video or a playlist, and index it."""
    context.services.indexing_service.submit(body.url)


@router.get("/jobs")
def list_jobs(context: Context) -> list[JobRecord]:
    """The progress of each import."""
    return [
        JobRecord(job.name, job.stage, job.done, job.total, job.seconds_left, job.error)
        for job in context.services.indexing_service.list_jobs()
    ]


@router.delete("/jobs", status_code=204, dependencies=[OWNER_ONLY])
def cancel_job(context: Context, name: Name) -> None:
    """Stop an import, or dismiss one that failed."""
    context.services.indexing_service.cancel_job(name)


@router.get("/tree")
def get_tree(
    context: Context, source: Name, start: OptionalTime = None, end: OptionalTime = None, below: Level | None = None
) -> list[NodeRecord]:
    """The top of a source's tree; or, given a node's `start`, `end` and kind (as `below`), that node's children."""
    name, indexing_service = context.require_source(source).name, context.services.indexing_service
    nodes = indexing_service.list_tree_nodes(
        name, context.parse_optional_timestamp(start), context.parse_optional_timestamp(end), below=below
    )
    return [
        NodeRecord(node.kind, node.title, format_iso(node.start), format_iso(node.end), node.picture, node.opens)
        for node in nodes
    ]


@router.get("/transcript")
def get_transcript(context: Context, source: Name, search: OptionalName = None) -> list[SegmentRecord]:
    """Speech and on-screen text in time order; or the segments that match the stems of `search`."""
    name = context.require_source(source).name
    if search:
        segments = search_lexical(context.app_context, search, TranscriptFilter(math.inf, source=name), MAX_PAGE_SIZE)
    else:
        segments = context.services.indexing_service.get_transcript(name)
    return [
        SegmentRecord(segment.kind, segment.text, format_iso(segment.start), format_iso(segment.end))
        for segment in segments
    ]


def _store_request_body(context: ServerContext, request: Request, filename: str) -> Path:
    limit = context.app_context.settings.library.max_gb
    if int(request.headers.get("content-length", 0)) > limit * 1e9:
        raise HTTPException(413, f"That video is over {limit:g} GB. Raise library.max_gb, or use `argus index`.")
    return context.services.indexing_service.store_upload(filename, _iter_request_body(request))


def _iter_request_body(request: Request) -> Iterator[bytes]:
    """Yield the request body as it arrives. Runs on a worker thread."""
    body = request.stream()

    async def read_chunk() -> bytes:
        return await anext(body, b"")

    try:
        yield from iter(lambda: from_thread.run(read_chunk), b"")
    except ClientDisconnect:
        raise ArgusError("The upload was cut short. Send the file again.") from None
