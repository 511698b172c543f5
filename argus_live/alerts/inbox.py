"""Storing alerts with their pending deliveries, and announcing them once they are committed."""

import threading
from collections.abc import Iterable
from dataclasses import replace

from argus_live.alerts.responses import summarize_rule
from argus_live.core.context import AppContext
from argus_live.core.event_bus import EventBus
from argus_live.queries.entity_resolver import Vocabulary
from memory.repositories.alert_rules import AlertRule
from memory.repositories.alerts import Alert, AlertRepository, DeliveryChannel


class AlertInbox:
    def __init__(self, app_context: AppContext) -> None:
        self._app_context = app_context
        self._repository = AlertRepository(app_context.database)
        self.list_alerts = self._repository.list_alerts
        self._announced_id = self._repository.get_last_id()
        self._announce_lock = threading.Lock()
        self.announcements = EventBus[Alert]()
        """Each alert that this process raises, once it is committed."""

    def add_alert(self, alert: Alert, rule: AlertRule | None = None, not_before: float = 0.0) -> None:
        """Store `alert` in the caller's transaction. No channel delivers it earlier than `not_before`."""
        settings = self._app_context.settings
        urls = {DeliveryChannel.APPRISE: settings.alerts.url, DeliveryChannel.WEBHOOK: settings.webhook.url}
        if rule:
            rule_text = summarize_rule(rule.spec, Vocabulary(self._app_context))
            alert = replace(
                alert, rule_id=rule.id, rule_text=rule_text, ignores_quiet_hours=rule.spec.schedule.has_times
            )
        self._repository.add_alert(alert, [channel for channel, url in urls.items() if url], not_before)

    def has_alert(self, alert_id: int) -> bool:
        return self._repository.has_alert(alert_id)

    def count_unread(self) -> int:
        return self._repository.count_unread()

    def mark_read(self, alerts: Iterable[Alert]) -> None:
        self._repository.mark_read([alert.id for alert in alerts])

    def mark_read_through(self, last_id: int) -> None:
        self._repository.mark_read_through(last_id)

    def announce_new_alerts(self) -> None:
        """Call this outside any transaction."""
        with self._announce_lock:
            for alert in self._repository.list_alerts(after=self._announced_id):
                self._announced_id = alert.id
                self.announcements.send(alert)
