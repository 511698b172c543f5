"""The services that tools use."""

from typing import TYPE_CHECKING, Protocol

from argus_live.core.context import AppContext

if TYPE_CHECKING:
    from argus_live.enrollment.service import EnrollmentService
    from argus_live.ingest.writer import ObservationWriter
    from argus_live.recording.reader import RecordingReader
    from argus_live.search.lookup import ObjectLookup


class ToolContext(Protocol):
    @property
    def app_context(self) -> AppContext: ...

    @property
    def recording_reader(self) -> "RecordingReader": ...

    @property
    def enrollment_service(self) -> "EnrollmentService": ...

    @property
    def observation_writer(self) -> "ObservationWriter": ...

    @property
    def object_lookup(self) -> "ObjectLookup": ...
