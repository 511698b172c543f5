"""The MQTT connection: it publishes events and alerts, and keeps the retained sensor messages current."""

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

import aiomqtt

from argus_live.alerts.inbox import AlertInbox
from argus_live.alerts.serializers import build_alert_record
from argus_live.core.context import AppContext
from argus_live.core.serializers import serialize_event
from argus_live.integrations.home_assistant import Topics, build_retained_messages
from argus_live.queries.events import has_event
from argus_live.settings.integrations import MqttSettings
from memory.errors import ArgusError
from memory.models import Event
from memory.repositories.alerts import Alert

T = TypeVar("T")

REFRESH_INTERVAL_S = 1.0
"""How often the sensors are compared with the log, since another process may enroll or erase an object."""

RETRY_DELAY_S = 3.0
TIMEOUT_S = 5.0
SHUTDOWN_TIMEOUT_S = 0.5
"""How long a shutdown waits for the broker to acknowledge `offline`."""


async def maintain_connection(app_context: AppContext, inbox: AlertInbox, settings: MqttSettings) -> None:
    """Run until cancelled. An outage is reported once, and the newest events and alerts are queued during it."""
    topics, is_error_reported = Topics(settings), False

    def read_event(event: Event) -> Mapping[str, object] | None:
        return serialize_event(event) if has_event(app_context, event.id) else None

    def read_alert(alert: Alert) -> Mapping[str, object] | None:
        return build_alert_record(alert) if inbox.has_alert(alert.id) else None

    with app_context.events.queue() as events, inbox.announcements.queue() as alerts:
        while True:
            try:
                async with _create_client(
                    settings, aiomqtt.Will(topics.status, "offline", qos=1, retain=True)
                ) as client:
                    await client.publish(topics.status, "online", qos=1, retain=True)
                    is_error_reported = False
                    try:
                        async with asyncio.TaskGroup() as group:
                            group.create_task(_publish_queue(client, topics.events, events, read_event))
                            group.create_task(_publish_queue(client, topics.alerts, alerts, read_alert))
                            sensors = _SensorPublisher(client, app_context, topics)
                            group.create_task(sensors.collect_stale_topics())
                            group.create_task(sensors.synchronize_topics())
                    except asyncio.CancelledError:
                        with suppress(aiomqtt.MqttError):
                            await client.publish(
                                topics.status, "offline", qos=1, retain=True, timeout=SHUTDOWN_TIMEOUT_S
                            )
                        raise
            except* (aiomqtt.MqttError, ArgusError) as failures:
                if not is_error_reported:
                    app_context.publish_notice(_describe_error(settings, failures.exceptions[0]))
                is_error_reported = True
            await asyncio.sleep(RETRY_DELAY_S)


async def check_login(settings: MqttSettings) -> None:
    try:
        async with _create_client(settings):
            pass
    except aiomqtt.MqttError as error:
        raise ArgusError(_describe_error(settings, error)) from None


def _create_client(settings: MqttSettings, will: aiomqtt.Will | None = None) -> aiomqtt.Client:
    return aiomqtt.Client(
        settings.host or "",
        settings.port,
        username=settings.username,
        password=settings.password.get_secret_value() if settings.password else None,
        tls_params=aiomqtt.TLSParameters() if settings.tls else None,
        will=will,
        timeout=TIMEOUT_S,
    )


def _describe_error(settings: MqttSettings, error: Exception) -> str:
    broker = f"{settings.host}:{settings.port}"
    if isinstance(error, ArgusError):
        return str(error)
    if isinstance(error, aiomqtt.exceptions.MqttConnectError):
        return f"The MQTT broker at {broker} refused the login. Check mqtt.username and mqtt.password."
    return f"Cannot reach the MQTT broker at {broker} ({error}). Check mqtt.host, mqtt.port and mqtt.tls."


def _is_cancelled() -> bool:
    """On Python 3.11, aiomqtt's `wait_for` swallows a cancellation that coincides with the broker's reply."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


async def _publish_queue(
    client: aiomqtt.Client, topic: str, queue: asyncio.Queue[T], read_record: Callable[[T], Mapping[str, object] | None]
) -> None:
    """`read_record` returns None for an item that was erased while it was queued."""
    while not _is_cancelled():
        if record := await asyncio.to_thread(read_record, await queue.get()):
            await client.publish(topic, json.dumps(record), qos=1)


class _SensorPublisher:
    """Synchronizes the broker's retained messages with the log. An empty payload deletes one."""

    def __init__(self, client: aiomqtt.Client, app_context: AppContext, topics: Topics) -> None:
        self._client, self._app_context, self._topics = client, app_context, topics
        self._retained: dict[str, str] = {}

    async def collect_stale_topics(self) -> None:
        """Record the retained topics of earlier runs, whose objects may have been erased since."""
        patterns = (
            self._topics.get_discovery_topic("+"),
            self._topics.get_object_topic("+"),
            self._topics.get_region_topic("+"),
        )
        await self._client.subscribe([(pattern, 0) for pattern in patterns])
        async for message in self._client.messages:
            if message.retain:
                self._retained.setdefault(str(message.topic), "stale")

    async def synchronize_topics(self) -> None:
        while not _is_cancelled():
            expected = await asyncio.to_thread(build_retained_messages, self._app_context, self._topics)
            for topic in [topic for topic in self._retained if topic not in expected]:
                await self._client.publish(topic, "", qos=1, retain=True)
                del self._retained[topic]
            for topic, message in expected.items():
                if self._retained.get(topic) != message:
                    await self._client.publish(topic, message, qos=1, retain=True)
                    self._retained[topic] = message
            await asyncio.sleep(REFRESH_INTERVAL_S)
