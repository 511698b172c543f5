"""Suspends the cyclic garbage collector during imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def suspend_garbage_collection() -> Iterator[None]:
    """Imports create many objects and almost no garbage, and collections would take a tenth of their time.

    It affects the whole process, so only commands use it, and never the Python API.
    """
    gc.disable()
    try:
        yield
    finally:
        # This pair moves the new objects to the oldest generation without traversing them.
        gc.freeze()
        gc.unfreeze()
        gc.enable()
