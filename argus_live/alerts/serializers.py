"""The JSON form of an alert, shared by HTTP, the event stream, MQTT and the webhook."""

from typing_extensions import TypedDict

from argus_live.core.serializers import EventRecord, serialize_event
from argus_live.core.time import format_iso
from memory.repositories.alerts import Alert


class RuleReference(TypedDict):
    id: int | None
    text: str


class AlertRecord(TypedDict):
    id: int
    time: str
    source: str | None
    text: str
    watch: RuleReference
    event: EventRecord | None
    picture: int | None
    read: bool


def build_alert_record(alert: Alert) -> AlertRecord:
    return AlertRecord(
        id=alert.id,
        time=format_iso(alert.time),
        source=alert.source,
        text=alert.text,
        watch=RuleReference(id=alert.rule_id, text=alert.rule_text),
        event=serialize_event(alert.event) if alert.event else None,
        picture=alert.picture,
        read=alert.read,
    )
