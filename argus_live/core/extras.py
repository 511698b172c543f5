"""Optional dependencies."""

from importlib.util import find_spec

from memory.errors import ArgusError

MODULES = {"mcp": "mcp", "mqtt": "aiomqtt", "youtube": "yt_dlp"}
"""The module that each extra installs."""


def require(extra: str, cause: str) -> None:
    """Raise an `ArgusError` with `cause` and the install command, unless `extra` is installed."""
    if find_spec(MODULES[extra]) is None:
        raise ArgusError(f"{cause}. {format_install_hint(extra)}")


def format_install_hint(extra: str) -> str:
    return f"Install Argus again with it: pip install '.[{extra}]'"
