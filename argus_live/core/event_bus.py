"""In-process publish and subscribe."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")


class EventBus(Generic[T]):
    """Listeners run on the sender's thread, so they must not block. An exception in one does not stop the others."""

    def __init__(self) -> None:
        self._listeners: dict[object, Callable[[T], object]] = {}

    @property
    def has_listeners(self) -> bool:
        return bool(self._listeners)

    def send(self, message: T) -> None:
        for listener in list(self._listeners.values()):
            try:
                listener(message)
            except Exception:
                logging.getLogger(__name__).exception("A listener failed")

    def listen(self, listener: Callable[[T], object]) -> Callable[[], object]:
        """Add a listener, and return the function that removes it."""
        key = object()
        self._listeners[key] = listener
        return lambda: self._listeners.pop(key, None)

    @contextmanager
    def queue(self, size: int = 256) -> Iterator[asyncio.Queue[T]]:
        """Yield a queue on the running event loop. When it holds `size` messages, the oldest is dropped."""
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[T](size)

        def enqueue_message(message: T) -> None:
            if queue.full():
                queue.get_nowait()
            queue.put_nowait(message)

        unsubscribe = self.listen(lambda message: loop.call_soon_threadsafe(enqueue_message, message))
        try:
            yield queue
        finally:
            unsubscribe()
