"""The services that routes use. They are properties so that the server starts before the models are imported."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from argus_live.dialog.services import DialogServices
from argus_live.settings import Settings

if TYPE_CHECKING:
    from argus_live.cameras.supervisor import CameraSupervisor
    from argus_live.indexing.service import IndexingService
    from argus_live.integrations.metrics import MetricsCollector
    from argus_live.maintenance.erasure import ErasureService
    from argus_live.voice.context import VoiceContext


class WebServices(DialogServices, Protocol):
    @property
    def cameras(self) -> "CameraSupervisor": ...

    @property
    def indexing_service(self) -> "IndexingService": ...

    @property
    def erasure(self) -> "ErasureService": ...

    @property
    def metrics(self) -> "MetricsCollector": ...

    @property
    def voice_context(self) -> "VoiceContext": ...

    def stop(self) -> None: ...


class SampleServices(WebServices, Protocol):
    def play_clip(self) -> None: ...


SampleFactory = Callable[[Settings], SampleServices]
"""Creates a second set of services on a temporary data directory, given the user's settings."""
