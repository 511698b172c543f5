"""The Python API."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import chain
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Self

from threadpoolctl import threadpool_limits

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.core.messages import Answer
from argus_live.core.time import parse_timestamp
from argus_live.core.time.parser import EARLIEST, LATEST
from argus_live.core.time.time_range import DAY
from argus_live.dialog.conversation import Conversation
from argus_live.queries.events import EventFilter, list_events
from argus_live.queries.object_listing import list_objects
from argus_live.queries.sources import get_source, validate_source_name
from argus_live.settings.loader import load_settings
from memory.errors import ArgusError
from memory.geometry import Box
from memory.models import Event, Object, Source
from processors.environment import configure_environment

if TYPE_CHECKING:
    from argus_live.enrollment.service import Enrollment
    from argus_live.recording.reader import Frame
    from memory.repositories.alerts import Alert

TimeArgument = str | datetime | float
"""A phrase ("ten minutes ago"), ISO 8601, a datetime (local if naive), or Unix seconds."""

Photo = str | PathLike[str] | bytes
"""An image file's path or content."""


class Argus:
    """One memory. It may be opened while `argus run` is using it. Bad input raises `ArgusError`.

    Settings are read as the command reads them, with the keywords on top:

        with Argus("my-memory", detect={"device": "cpu"}) as argus:
            argus.index("hall.mp4")
            print(argus.ask("Where are my keys?").text)
    """

    def __init__(self, data: str | PathLike[str] | None = None, **settings: object) -> None:
        configure_environment()
        self._app_context = AppContext(load_settings(data=data and fspath(data), **settings))
        self._container = Container(self._app_context)
        self._conversation = Conversation(self._container)
        # NumPy is already imported, so OPENBLAS_NUM_THREADS does not affect it.
        self._blas_limits = threadpool_limits(1, "blas")

    def index(self, video: str | PathLike[str], start: TimeArgument | None = None) -> list[Source]:
        """Index a video file, a directory or a URL. `start` is the timestamp of its first frame."""
        return self._container.indexing_service.index(
            fspath(video), None if start is None else _to_unix_seconds(start, time.time())
        )

    def ask(
        self, question: str, at: TimeArgument | None = None, llm: bool = False, source: str | None = None
    ) -> Answer:
        """Answer `question` as of the time `at`. All questions to one `Argus` share one conversation."""
        # A notebook's thread already runs an event loop, so this needs another thread.
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(
                self._conversation.ask, question, self._resolve_time(at, source), llm, source
            ).result()

    def events(
        self, since: TimeArgument | None = None, until: TimeArgument | None = None, source: str | None = None,
        search: str | None = None,
    ) -> list[Event]:  # fmt: skip
        """Return the events, oldest first. `search` keeps those whose text contains its words."""
        source = validate_source_name(self._app_context, source)
        start, end = self._resolve_time(since, source), self._resolve_time(until, source)
        return list_events(self._app_context, EventFilter(start, end, source, search))

    def objects(self, at: TimeArgument | None = None) -> list[Object]:
        """Return every object in its current state, or its state at the time `at`."""
        timestamp = self._resolve_time(at)
        return list_objects(self._app_context, self._app_context.now() if timestamp is None else timestamp)

    def teach(self, name: str, *photos: Photo | Iterable[Photo]) -> "Enrollment":
        """Enroll an object from photos, given as arguments or in a list. The name also applies to past events."""
        flattened = chain.from_iterable(
            [argument] if isinstance(argument, str | PathLike | bytes) else argument for argument in photos
        )
        return self._container.enrollment_service.teach(
            name, [photo if isinstance(photo, bytes) else Path(photo) for photo in flattened]
        )

    def teach_state(
        self, name: str, examples: Iterable[tuple[str, TimeArgument]], source: str | None = None,
        box: tuple[float, float, float, float] | None = None,
    ) -> int:  # fmt: skip
        """Teach a state from (value, time) pairs, apply it to the recording, and return the number of changes found.

        A new state requires `source` and `box`, which is (left, top, right, bottom), each from 0 to 1.
        """
        service = self._container.states
        registered_source = get_source(self._app_context, source or service.get_region(name).source)
        now = self._app_context.now()
        timed_examples = [(value, _to_unix_seconds(timestamp, now, registered_source)) for value, timestamp in examples]
        region = service.add_examples(name, timed_examples, source, Box(*box) if box else None)
        list(service.apply_region(region))
        return self._container.state_queries.count_changes(region)

    def alerts(self, unread: bool = False) -> list["Alert"]:
        """Return the stored alerts, oldest first."""
        return self._container.inbox.list_alerts(unread_only=unread)

    def frames(self, source: str, start: TimeArgument, end: TimeArgument, every: float = 1.0) -> Iterator["Frame"]:
        """Yield the frame at `start` and then one per `every` seconds (all frames for 0), as upright BGR arrays."""
        return self._container.recording_reader.read_frames(source, *self._resolve_range(start, end, source), every)

    def forget(self, start: TimeArgument, end: TimeArgument, source: str | None = None) -> int:
        """Erase a non-empty time range of one source or of all. Return the number of erased events."""
        return self._container.erasure.erase_range(*self._resolve_range(start, end, source), source)

    def close(self) -> None:
        self._container.stop()
        self._app_context.database.close()
        self._blas_limits.restore_original_limits()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _resolve_time(self, timestamp: TimeArgument | None, source: str | None = None) -> float | None:
        if isinstance(timestamp, str):
            return self._app_context.parse_timestamp(timestamp, source)
        return None if timestamp is None else _to_unix_seconds(timestamp, self._app_context.now())

    def _resolve_range(self, start: TimeArgument, end: TimeArgument, source: str | None) -> tuple[float, float]:
        """For an indexed file, "12:40" can be an offset into it."""
        now, registered_source = self._app_context.now(), get_source(self._app_context, source)
        return _to_unix_seconds(start, now, registered_source), _to_unix_seconds(end, now, registered_source)


def _to_unix_seconds(timestamp: TimeArgument, now: float, source: Source | None = None) -> float:
    if isinstance(timestamp, str):
        return parse_timestamp(timestamp, now, source)
    seconds = timestamp.timestamp() if isinstance(timestamp, datetime) else timestamp
    if not -DAY <= seconds <= LATEST:
        raise ArgusError(f"{timestamp} is not a time that Argus can use. Give a datetime, Unix seconds or words.")
    return max(seconds, EARLIEST)
