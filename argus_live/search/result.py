"""The result of an object search, and the notification that one has started. Imports no model."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from memory.models import Object

video_search_listener = ContextVar[Callable[[], object]]("video_search_listener", default=lambda: None)
"""Called when a search starts to scan the video, which takes seconds."""


@dataclass(frozen=True, slots=True)
class SearchResult:
    objects: tuple[Object, ...] = ()
    """Best first, as they were at the time asked about. `probable` marks those that are not certain."""
    candidates: tuple[Object, ...] = ()
    """Too doubtful to state, likeliest first."""
    looked: bool = False
    """Whether a frame was searched."""
    is_ready: bool = True
    """False while the models are still to be prepared."""
