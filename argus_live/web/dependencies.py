"""FastAPI dependencies: the server's context, and validated parameter types."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, HTTPException, Path, Query, Response
from pydantic import Field
from starlette.requests import HTTPConnection

from argus_live.core.context import AppContext
from argus_live.core.time import parse_timestamp
from argus_live.dialog.conversation import Conversations
from argus_live.queries.sources import get_source
from argus_live.web.services import SampleFactory, WebServices
from argus_live.web.tokens import Credentials
from memory.errors import ArgusError
from memory.models import Source

if TYPE_CHECKING:
    from argus_live.web.webrtc import PeerRegistry

MAX_NAME_CHARS = 200
"""The length limit of a name, an id or a time."""
MAX_URL_CHARS = 2000
MAX_PAGE_SIZE = 1000
"""The maximum number of records in one response."""
MAX_ID = 2**63 - 1
"""SQLite's largest integer."""

MAX_DECODERS = 3
"""The number of requests that may hold decoded frames at once, which bounds memory use. Others wait."""
MAX_TRANSCODERS = 16
"""The number of live views that may be transcoded to JPEG at once, each with its own decoder. Others wait."""

Id = Annotated[int, Path(ge=0, le=MAX_ID)]
Name = Annotated[str, Query(min_length=1, max_length=MAX_NAME_CHARS)]
OptionalName = Annotated[str | None, Query(max_length=MAX_NAME_CHARS)]
Time = Annotated[str, Query(max_length=MAX_NAME_CHARS, description="ISO 8601, or words such as `10 minutes ago`.")]
OptionalTime = Annotated[str | None, Query(max_length=MAX_NAME_CHARS, description="ISO 8601, or words such as `noon`.")]
NameField = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS)]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)]
After = Annotated[int, Query(ge=0, le=MAX_ID, description="The `id` of the last record of the page before.")]


@dataclass
class ServerContext:
    services: WebServices
    create_sample: SampleFactory
    conversations: Conversations
    credentials: Credentials
    stopping: asyncio.Event
    """Set when the server is to stop, which ends every stream."""
    decoders: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_DECODERS))
    transcoders: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_TRANSCODERS))
    sample: "ServerContext | None" = None
    """The running sample, to which the query parameter `sample` directs a request."""
    _sample_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self.app_context.model_notices.listen(self._forward_to_sample)

    @property
    def app_context(self) -> AppContext:
        return self.services.app_context

    @cached_property
    def peers(self) -> "PeerRegistry":
        from argus_live.web.webrtc import PeerRegistry

        services = self.services
        return PeerRegistry(
            lambda: services.cameras,
            lambda: services.voice_context,
            self.conversations,
            self.app_context.publish_notice,
        )

    def parse_timestamp(self, text: str, source: Source | None = None) -> float:
        """If `source` is a video file, `12:40` is an offset into it."""
        return parse_timestamp(text, self.app_context.now(), source)

    def parse_optional_timestamp(self, text: str | None, source: str | None = None) -> float | None:
        return self.app_context.parse_timestamp(text, source) if text else None

    def parse_range(self, start: str, end: str, source: Source | None = None) -> tuple[float, float]:
        first, last = self.parse_timestamp(start, source), self.parse_timestamp(end, source)
        if last <= first:
            raise ArgusError("That range ends before it starts. Give the earlier time first.")
        return first, last

    def require_source(self, name: str) -> Source:
        """Return a registered source. `name` is never interpreted as a path or a URL."""
        if source := get_source(self.app_context, name):
            return source
        raise HTTPException(404, "There is no camera or video of that name. /api/sources lists them.")

    async def start_sample(self) -> None:
        async with self._sample_lock:
            if self.sample is None and not self.app_context.is_sample:
                services = await asyncio.to_thread(self.create_sample, self.app_context.settings)
                services.app_context.notices.listen(self._forward_progress)
                self.sample = ServerContext(
                    services, self.create_sample, Conversations(services), self.credentials, asyncio.Event()
                )
                try:
                    await asyncio.to_thread(services.play_clip)
                except BaseException:
                    await self.stop_sample()
                    raise

    async def stop_sample(self) -> None:
        if sample := self.sample:
            self.sample = None
            sample.stopping.set()
            await sample.close()
            await asyncio.to_thread(sample.services.stop)

    def _forward_to_sample(self, notice: str) -> None:
        """The sample shares the model cache, so it may be waiting for a model that this context is preparing."""
        if (sample := self.sample) and not self._sample_lock.locked():
            sample.app_context.notices.send(notice)

    def _forward_progress(self, notice: str) -> None:
        """The page that requested the sample follows this context until the sample's clip is ready."""
        if self._sample_lock.locked():
            self.app_context.notices.send(notice)

    async def close(self) -> None:
        await self.stop_sample()
        if "peers" in vars(self):
            await self.peers.close()


async def _get_root_context(request: HTTPConnection) -> ServerContext:
    context: ServerContext = request.app.state.context
    return context


RootContext = Annotated[ServerContext, Depends(_get_root_context)]


async def _select_context(
    root: RootContext, sample: Annotated[bool, Query(include_in_schema=False)] = False
) -> ServerContext:
    if not sample or root.app_context.is_sample:
        return root
    if root.sample is None:
        raise HTTPException(410, "The sample has been stopped.")
    return root.sample


async def _require_owner(request: HTTPConnection) -> None:
    if not request.state.owner:
        raise HTTPException(
            403, "Only the dashboard may do this, not a bearer token. Open the link that Argus printed."
        )


Context = Annotated[ServerContext, Depends(_select_context)]


async def _acquire_decoder(context: Context) -> AsyncIterator[None]:
    async with context.decoders:
        yield


async def _reject_in_sample(context: Context) -> None:
    if context.app_context.is_sample:
        raise ArgusError("The sample keeps nothing. Stop it, or use `argus run`, to add your own cameras and videos.")


NOT_IN_SAMPLE = Depends(_reject_in_sample)
DECODING = Depends(_acquire_decoder, scope="function")
OWNER_ONLY = Depends(_require_owner)
"""For routes that add a source, change settings or delete data."""


class JpegResponse(Response):
    media_type = "image/jpeg"


async def run_until_first_completes(*jobs: Awaitable[object]) -> None:
    """Run `jobs` concurrently until one ends, then cancel and await the rest. The first one's exception is raised."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    await asyncio.gather(*ended)
