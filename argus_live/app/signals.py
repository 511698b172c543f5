"""Waking a selector event loop when a signal arrives."""

import asyncio
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def wake_on_signal(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """Python runs signal handlers on the main thread, once `select` returns. Call this on that thread.

    A signal does not interrupt `select` on Windows, nor anywhere if it is delivered to another thread.
    """
    reader, writer = socket.socketpair()
    with reader, writer:
        reader.setblocking(False)
        writer.setblocking(False)
        loop.add_reader(reader, reader.recv, 64)
        previous_descriptor = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous_descriptor)
            loop.remove_reader(reader)
