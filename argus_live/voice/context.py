"""The services that a voice session uses."""

from collections.abc import Callable
from dataclasses import dataclass

from argus_live.core.context import AppContext
from argus_live.core.event_bus import EventBus
from memory.repositories.alerts import Alert


@dataclass(frozen=True, slots=True)
class VoiceContext:
    app_context: AppContext
    alerts: EventBus[Alert]
    catch_up: Callable[[], None]
    """Processes the cameras' pending frames, so that the event log is current. Blocks."""
