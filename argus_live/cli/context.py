"""Builds the container for a command."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from argus_live.app.container import Container


def create_container(**flags: object) -> "Container":
    """Open the data directory. `flags` override the settings, and are nested like them; None means unset."""
    from argus_live.app.container import Container
    from argus_live.core.context import AppContext
    from argus_live.settings.loader import load_settings

    return Container(AppContext(load_settings(**flags)))
