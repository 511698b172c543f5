"""Seeds an event log without running perception. Times are seconds after `START`.

builder = EventLogBuilder(app_context); keys = builder.put("object", LEFT, at=5); builder.move(keys, RIGHT, at=40)
"""

from datetime import UTC, datetime

from memory.geometry import Box
from memory.models import EventType
from memory.repositories.event_writer import EventWriter

START = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()


def make_box(x, y, size=0.06):
    return Box(x - size / 2, y - size / 2, x + size / 2, y + size / 2)


LEFT, MIDDLE, RIGHT = make_box(0.15, 0.5), make_box(0.5, 0.5), make_box(0.85, 0.5)


class EventLogBuilder:
    def __init__(self, app_context, source="hall", *, live=True, start=START, length=86_400):
        """A source that was watched for `length` seconds from `start`."""
        self.app_context, self.source, self.start = app_context, source, start
        self._event_writer = EventWriter(app_context.database)
        app_context.sources.add(source, live=live, location=source, started=start)
        app_context.sources.set_watched_until(source, start + length)

    def put(self, label, box, at, *, name=None, probable=False, **details):
        """Log the appearance of a new object, and return its id."""
        with self.app_context.database.transaction():
            obj = self._event_writer.create(self.source, label, 0.9, self.start + at)
            self.app_context.database.execute(
                "update objects set name = ?, probable = ? where id = ?", [name, probable, obj]
            )
            self.log(obj, EventType.APPEARED, at, box, **details)
        return obj

    def log(self, obj, kind, at, box=None, **details):
        """Any event, by default where the object last was. `details` are those of `EventWriter.record`."""
        time = self.start + at
        box = box or self.app_context.event_log.get_latest_event(obj, time).box
        zones = self.app_context.get_zones(self.source)
        return self._event_writer.record(obj, kind, time, self.source, box, zones=zones, **details)

    def move(self, obj, box, at, **details):
        return self.log(obj, EventType.MOVED, at, box, **details)

    def take(self, obj, at, **details):
        return self.log(obj, EventType.DISAPPEARED, at, **details)

    def bring_back(self, obj, box, at, **details):
        return self.log(obj, EventType.REAPPEARED, at, box, **details)

    def visit(self, start, end=None, box=Box(0.4, 0.1, 0.6, 0.9), label="person", **leaving):
        """Log a visitor's arrival and, if `end` is given, departure. Return the object id."""
        visitor = self.put(label, box, start)
        if end is not None:
            self.take(visitor, end, **leaving)
        return visitor

    def log_outage(self, start, end=None):
        self.app_context.sources.log_status(self.source, EventType.OFFLINE, self.start + start)
        if end is not None:
            self.app_context.sources.log_status(self.source, EventType.ONLINE, self.start + end)
