"""Delivering the outbox. A delivery is deleted only after the receiver accepts it, so it is made at least once."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from argus_live.alerts.schedule import find_window, parse_time_of_day
from argus_live.core.context import AppContext
from argus_live.core.time.formatter import format_clock_time
from argus_live.core.time.time_range import to_local_datetime
from argus_live.integrations.apprise_client import send_notification
from argus_live.integrations.webhook import PermanentDeliveryError, post_alert
from argus_live.queries.events import get_picture
from memory.errors import ArgusError
from memory.repositories.alert_rules import Schedule
from memory.repositories.alerts import Alert, AlertRepository, DeliveryChannel

RETRY_DELAYS_S = (1.0, 5.0, 15.0, 30.0)
"""The last delay repeats until the receiver is back."""
MAX_LISTED_ALERTS = 10
"""In a grouped notification. The rest are counted."""
LATE_AFTER_S = 120.0
"""An older alert is sent with its time."""


class Dispatcher(ABC):
    """For one thread."""

    channel: DeliveryChannel

    def __init__(self, app_context: AppContext, clock: Callable[[], float] = time.time) -> None:
        self._app_context, self._clock = app_context, clock
        self._outbox = AlertRepository(app_context.database)
        self._failure_count, self._next_attempt_at = 0, -math.inf

    def poll(self) -> None:
        """Deliver what is due. Of consecutive failures, only the first is reported."""
        if self._clock() < self._next_attempt_at or not self._outbox.has_pending(self.channel):
            return
        try:
            self._deliver_pending(self._clock())
        except ArgusError as error:
            if not self._failure_count:
                self._app_context.publish_notice(f"{error} Argus keeps trying.")
            self._next_attempt_at = self._clock() + RETRY_DELAYS_S[min(self._failure_count, len(RETRY_DELAYS_S) - 1)]
            self._failure_count += 1
        else:
            self._failure_count = 0

    @abstractmethod
    def _deliver_pending(self, now: float) -> None: ...


class WebhookDispatcher(Dispatcher):
    """Posts each alert separately, in order."""

    channel = DeliveryChannel.WEBHOOK

    def _deliver_pending(self, now: float) -> None:
        if self._app_context.settings.webhook.url is None:
            self._outbox.remove_pending(self.channel)
        for alert in self._outbox.list_pending(self.channel, now):
            try:
                post_alert(self._app_context.settings.webhook, alert)
            except PermanentDeliveryError as error:
                self._app_context.publish_notice(str(error))
            self._outbox.remove_pending(self.channel, [alert.id])


class NotificationDispatcher(Dispatcher):
    """Sends the first alert of a burst at once, and those of the next `group_s` seconds as one message."""

    channel = DeliveryChannel.APPRISE

    def _deliver_pending(self, now: float) -> None:
        settings = self._app_context.settings.alerts
        if settings.url is None:
            self._outbox.remove_pending(self.channel)
        if alerts := self._outbox.list_pending(self.channel, now, quiet=_is_quiet(settings.quiet_hours, now)):
            # ntfy and others send each attachment as a message of its own, so a group has only its newest picture.
            pictures = (get_picture(self._app_context, alert.picture) for alert in reversed(alerts) if alert.picture)
            picture = next(filter(None, pictures), None)
            send_notification(settings, _format_body(alerts, now), [picture] if picture else [])
            self._outbox.remove_pending(self.channel, [alert.id for alert in alerts])
            self._next_attempt_at = now + settings.group_s


def _is_quiet(quiet_hours: str | None, now: float) -> bool:
    if quiet_hours is None:
        return False
    start_minute, end_minute = map(parse_time_of_day, quiet_hours.split("-"))
    return find_window(Schedule(start_minute=start_minute, end_minute=end_minute), now) is not None


def _format_body(alerts: Sequence[Alert], now: float) -> str:
    if len(alerts) == 1 and now - alerts[0].time < LATE_AFTER_S:
        return alerts[0].text
    lines = [f"{_format_time(alert.time, now)}: {alert.text}" for alert in alerts[-MAX_LISTED_ALERTS:]]
    if len(alerts) > MAX_LISTED_ALERTS:
        lines.append(f"And {len(alerts) - MAX_LISTED_ALERTS} earlier alerts, which are in the dashboard.")
    return "\n".join(lines)


def _format_time(timestamp: float, now: float) -> str:
    is_today = to_local_datetime(timestamp).date() == to_local_datetime(now).date()
    return (
        format_clock_time(timestamp)
        if is_today
        else f"{to_local_datetime(timestamp):%a} {format_clock_time(timestamp)}"
    )
