"""The settings, database and event buses of one data directory."""

import math
import sys
import time
from collections import deque

from argus_live.core import data_directory
from argus_live.core.cpu_reservation import CpuReservation
from argus_live.core.event_bus import EventBus
from argus_live.core.event_publisher import EventPublisher
from argus_live.core.redaction import redact_secrets
from argus_live.core.time import parse_timestamp
from argus_live.settings import Settings
from argus_live.settings.validation import find_key
from memory.database import Database
from memory.models import Event, Zone
from memory.repositories.events import EventRepository
from memory.repositories.sources import SourceRepository
from processors.model_cache import ModelCache

UTTERANCE_RESERVATION_S = 3.0
"""Long enough for a typical question, and renewed at each pause."""
REPLY_RESERVATION_S = 0.6
"""Long enough for recognition, a direct answer and its first audio."""


class AppContext:
    def __init__(self, settings: Settings, *, is_sample: bool = False) -> None:
        self.settings = settings
        self.is_sample = is_sample
        """The sample's data directory is temporary, and changes to its settings are not saved."""
        data_directory.prepare(settings.data)
        self.database = Database(settings.data / data_directory.DATABASE)
        self.event_log = EventRepository(self.database)
        self.sources = SourceRepository(self.database)
        self.model_notices = EventBus[str]()
        """The subset of `notices` about downloading and converting models."""
        self.model_notices.listen(self.publish_notice)
        self.models = ModelCache(settings.cache, settings.models, self.model_notices.send)
        self.events = EventBus[Event]()
        """Each event that this process logs, once it is committed."""
        self.publisher = EventPublisher(self.database, self.events)
        self.notices = EventBus[str]()
        """Status messages for the user: progress, camera errors and overload."""
        self.recent_notices = deque[str](maxlen=32)
        """Replayed to a page that opens during a download."""
        self.notices.listen(self.recent_notices.append)
        self.settings_changed = EventBus[Settings]()
        self.utterance_reservation = CpuReservation(UTTERANCE_RESERVATION_S)
        """Held from the start of speech. Background scans wait for it, since one inference can take a second."""
        self.reply_reservation = CpuReservation(REPLY_RESERVATION_S)
        """Held from a pause in speech. The cameras' analysis waits for it, while their packets are queued."""

    def publish_notice(self, notice: str) -> None:
        notice = redact_secrets(notice)
        print(notice, file=sys.stderr)
        self.notices.send(notice)

    def now(self, source: str | None = None) -> float:
        """Return the current time or, if `source` selects only indexed files, the end of the newest one."""
        sources = self.sources.select(source)
        if sources and not any(source.live for source in sources):
            return max(source.watched_until for source in sources)
        return time.time()

    def parse_timestamp(self, text: str, source: str | None = None) -> float:
        """Parse a TIME argument. `12:40` can be an offset into `source`, or into the only indexed file."""
        selected = [candidate for candidate in self.sources.list_all() if source in (None, candidate.name)]
        return parse_timestamp(text, self.now(), selected[0] if len(selected) == 1 else None)

    def parse_open_range(self, start: str | None, end: str | None, source: str | None) -> tuple[float, float]:
        """Parse two TIME arguments, which can be offsets into `source`. A missing one is unbounded."""
        now, video = self.now(), self.sources.get(source) if source else None
        return (
            -math.inf if start is None else parse_timestamp(start, now, video),
            math.inf if end is None else parse_timestamp(end, now, video),
        )

    def get_masks(self, source: str) -> list[list[tuple[float, float]]]:
        masks = self.settings.masks
        return list(masks.get(find_key(masks, source), {}).values())

    def get_zones(self, source: str) -> list[Zone]:
        zones_by_source = self.settings.zones
        return [
            Zone(name, tuple(points))
            for name, points in zones_by_source.get(find_key(zones_by_source, source), {}).items()
        ]
