"""MQTT and webhook settings."""

import re

from pydantic import Field, SecretStr, field_validator

from argus_live.settings.base import Section

TOPIC = r"^[\w-]+(/[\w-]+)*$"


class MqttSettings(Section):
    """The MQTT broker, if any, that is sent events, alerts and the place of each taught thing."""

    host: str | None = Field(default=None, pattern=r"^[\w.:-]+$", max_length=253)
    """The broker's name or address. Without one, nothing is published."""
    port: int = Field(default=1883, ge=1, le=65535)
    """The broker's port, usually 8883 with `tls`."""
    tls: bool = False
    """Encrypt the connection, and check the broker's certificate."""
    username: str | None = None
    """The login at the broker."""
    password: SecretStr | None = None
    """The password at the broker."""
    topic: str = Field(default="argus", pattern=TOPIC, max_length=100)
    """What Argus's topics begin with. Give each Argus on one broker its own."""
    discovery_prefix: str = Field(default="homeassistant", pattern=TOPIC, max_length=100)
    """Where Home Assistant looks for new sensors."""


class WebhookSettings(Section):
    """Where fired watches are posted."""

    url: SecretStr | None = None
    """An HTTP or HTTPS address that is sent each alert as JSON. It is treated as a secret."""
    token: SecretStr | None = None
    """Sent with each alert as `Authorization: Bearer`."""

    @field_validator("url")
    @classmethod
    def _validate_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.fullmatch(r"https?://[^\s/]+\S*", url.get_secret_value()):
            raise ValueError("it should begin with http:// or https://")
        return url
