"""The alert inbox, and the outbox of deliveries that are still pending."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from memory.database import Database
from memory.models import Event
from memory.repositories.event_query import Where, build_in_clause, encode_list
from memory.repositories.events import EventRepository

MAX_STORED_ALERTS = 10_000
"""Beyond this count the oldest are deleted. Their events stay in the log."""


class DeliveryChannel(StrEnum):
    APPRISE = "apprise"
    WEBHOOK = "webhook"


@dataclass(frozen=True, slots=True)
class Alert:
    text: str
    start: float
    time: float
    """`text` describes the range from `start` to `time`, which is the timestamp to replay."""
    source: str | None = None
    event: Event | None = None
    picture: int | None = None
    rule_id: int | None = None
    """None for the built-in alert about a camera that stays offline."""
    rule_text: str = ""
    ignores_quiet_hours: bool = False
    read: bool = False
    id: int = 0
    """0 until it is stored."""


class AlertRepository:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._events = EventRepository(database)

    def add_alert(self, alert: Alert, channels: Collection[DeliveryChannel] = (), not_before: float = 0.0) -> int:
        """Store `alert` with a pending delivery for each of `channels`, and return its id."""
        with self._database.transaction():
            alert_id = self._database.insert(
                "alerts", start=alert.start, time=alert.time, source=alert.source, text=alert.text, rule=alert.rule_id,
                rule_text=alert.rule_text, event=alert.event.id if alert.event else None, picture=alert.picture,
                ignores_quiet_hours=alert.ignores_quiet_hours,
            )  # fmt: skip
            for channel in channels:
                self._database.insert("alert_deliveries", alert=alert_id, channel=channel, not_before=not_before)
            self._database.execute("delete from alerts where id <= ?", [alert_id - MAX_STORED_ALERTS])
        return alert_id

    def amend_alert(self, alert_id: int, text: str, event: Event) -> None:
        """Make an alert describe `event`, the outcome of the movement that raised it, and release its deliveries."""
        self._database.execute(
            "update alerts set text = ?, time = ?, event = ?, picture = coalesce(?, picture) where id = ?",
            [text, event.time, event.id, event.picture, alert_id],
        )
        self._database.execute("update alert_deliveries set not_before = 0 where alert = ?", [alert_id])

    def list_alerts(
        self,
        *,
        after: int | None = None,
        limit: int = -1,
        newest_first: bool = False,
        unread_only: bool = False,
        since: float | None = None,
        until: float | None = None,
    ) -> list[Alert]:
        """`after` is the id of the last alert of the previous page, in either order. A negative `limit` returns all."""
        where = (
            Where().add("id < ?" if newest_first else "id > ?", after).add("time >= ?", since).add("time <= ?", until)
        )
        if unread_only:
            where.add("not read")
        sql = f"select * from alerts where {where} order by id {'desc' if newest_first else 'asc'} limit ?"
        return self._fetch_alerts(sql, [*where.values, limit])

    def find_by_events(self, event_ids: Collection[int]) -> list[Alert]:
        return self._fetch_alerts(
            f"select * from alerts where {build_in_clause('event')} order by id", [encode_list(event_ids)]
        )

    def has_alert(self, alert_id: int) -> bool:
        return self._database.fetch_one("select 1 from alerts where id = ?", [alert_id]) is not None

    def get_last_id(self) -> int:
        return int(self._database.fetch_all("select coalesce(max(id), 0) from alerts")[0][0])

    def count_unread(self) -> int:
        return int(self._database.fetch_all("select count(*) from alerts where not read")[0][0])

    def mark_read(self, alert_ids: Collection[int]) -> None:
        self._database.execute(f"update alerts set read = 1 where {build_in_clause('id')}", [encode_list(alert_ids)])

    def mark_read_through(self, last_id: int) -> None:
        self._database.execute("update alerts set read = 1 where not read and id <= ?", [last_id])

    def list_pending(self, channel: DeliveryChannel, now: float, *, quiet: bool = False) -> list[Alert]:
        """Return the alerts that are due on `channel`, oldest first; with `quiet`, those that ignore quiet hours."""
        return self._fetch_alerts(
            """select alerts.* from alert_deliveries join alerts on id = alert
            where channel = ? and not_before <= ? and (ignores_quiet_hours or not ?) order by id""",
            [channel, now, quiet],
        )

    def has_pending(self, channel: DeliveryChannel) -> bool:
        return (
            self._database.fetch_one("select 1 from alert_deliveries where channel = ? limit 1", [channel]) is not None
        )

    def remove_pending(self, channel: DeliveryChannel, alert_ids: Collection[int] | None = None) -> None:
        """With `alert_ids` None, remove every pending delivery of `channel`."""
        where = (
            Where()
            .add("channel = ?", channel)
            .add(build_in_clause("alert"), None if alert_ids is None else encode_list(alert_ids))
        )
        self._database.execute(f"delete from alert_deliveries where {where}", where.values)

    def erase_multi_source_alerts(self, start: float, end: float) -> None:
        """Delete the alerts that overlap the range and have no `source`, as they may describe any."""
        self._database.execute("delete from alerts where source is null and time >= ? and start <= ?", [start, end])

    def _fetch_alerts(self, sql: str, parameters: list[object]) -> list[Alert]:
        return [self._build_alert(row) for row in self._database.fetch_all(sql, parameters)]

    def _build_alert(self, row: sqlite3.Row) -> Alert:
        event = self._events.get_event(row["event"]) if row["event"] else None
        return Alert(
            row["text"], row["start"], row["time"], row["source"], event, row["picture"], row["rule"],
            row["rule_text"], bool(row["ignores_quiet_hours"]), bool(row["read"]), row["id"],
        )  # fmt: skip
