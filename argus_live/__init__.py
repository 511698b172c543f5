"""Argus Live: a camera with a memory."""

from typing import TYPE_CHECKING

from memory.errors import ArgusError

if TYPE_CHECKING:
    from argus_live.api import Argus

__all__ = ["Argus", "ArgusError"]


def __getattr__(name: str) -> object:
    """Import `Argus` on first use, so that `argus --help` loads none of it."""
    if name != "Argus":
        raise AttributeError(name)
    from argus_live.api import Argus

    return Argus
