"""The transaction wrapper through which live events are logged and published."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from argus_live.core.event_bus import EventBus
from memory.database import Database
from memory.models import Event
from memory.repositories.events import EventRepository


class EventPublisher:
    def __init__(self, database: Database, events: EventBus[Event]) -> None:
        self._database, self._event_log, self._events = database, EventRepository(database), events
        self._local = threading.local()
        self.before_commit = EventBus[None]()
        """Sent inside each transaction that has logged events, so that listeners' writes commit with them."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One transaction, which may be nested. Its events are published after the outermost has committed."""
        if getattr(self._local, "is_open", False):
            yield
            return
        self._local.is_open = True
        try:
            with self._database.transaction():
                last_id = self._event_log.get_last_id()
                yield
                if events := self._event_log.list_events_after(last_id, limit=-1):
                    self.before_commit.send(None)
        finally:
            self._local.is_open = False
        for event in events:
            self._events.send(event)
