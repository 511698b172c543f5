"""Describes the outbound data flows that the settings enable."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from argus_live.settings import Settings


def describe_outbound_data(settings: Settings) -> list[str]:
    """Return one sentence per flow. Model downloads, which send no user data, are omitted."""
    voice, llm, mqtt = settings.voice, settings.llm, settings.mqtt
    deepgram, elevenlabs = _parse_host(voice.deepgram.base_url), _parse_host(voice.elevenlabs.base_url)
    flows: list[tuple[str, str]] = []
    if llm.model:
        questions = "Every question" if llm.always else "Each question that Argus cannot answer by itself"
        pictures = " and the frames that it asks to see" if llm.vision else ""
        provider = _parse_host(llm.base_url) if llm.base_url else llm.provider
        flows.append((f"{questions} goes to {provider}, with the conversation, parts of the log{pictures}.", provider))
    if voice.stt == "deepgram":
        flows.append((f"Speech from the microphone, and the names of things and zones, go to {deepgram}.", deepgram))
    if voice.tts == "elevenlabs":
        flows.append((f"The text of each spoken reply goes to {elevenlabs}.", elevenlabs))
    if settings.library.transcribe == "deepgram":
        flows.append((f"The speech of each video that you index goes to {deepgram}, unless it has captions.", deepgram))
    if mqtt.host:
        flows.append(
            (f"Events, alerts, states and where taught things are go to the MQTT broker at {mqtt.host}.", mqtt.host)
        )
    if settings.webhook.url:
        host = _parse_host(settings.webhook.url.get_secret_value())
        flows.append((f"Each alert goes to the webhook at {host}, without a picture.", host))
    lines = [line for line, host in flows if not _is_loopback(host)]
    if settings.alerts.url:
        # Only the scheme is named: the host part of many Apprise URLs is a token or a topic.
        service = settings.alerts.url.get_secret_value().partition("://")[0]
        pictures = "with its picture" if settings.alerts.pictures else "without a picture"
        lines.append(f"Each alert goes to your {service}:// notification service, {pictures}.")
    if settings.server.lan:
        lines.append("Devices on your network that have the token can see and hear all that the dashboard can.")
    return lines


def _parse_host(url: str) -> str:
    try:
        return urlsplit(url).hostname or "an unknown host"
    except ValueError:
        return "an unknown host"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
