"""Alert notification settings."""

import re

from pydantic import Field, SecretStr, field_validator

from argus_live.settings.base import Section

_TIME_OF_DAY = r"((?:[01]?\d|2[0-3]):[0-5]\d)"


class AlertSettings(Section):
    """Notifications through Apprise, and the built-in alert."""

    url: SecretStr | None = None
    """An Apprise URL, such as `ntfys://ntfy.sh/TOPIC`, that is sent each alert. It is treated as a secret."""
    pictures: bool = True
    """Attach the alert's picture."""
    quiet_hours: str | None = None
    """Such as `22:00-07:00`. Notifications wait until they end, except those of a watch that names its own times."""
    group_s: float = Field(default=30, ge=0, le=3600)
    """Alerts that follow a notification within this many seconds are sent together."""
    offline_after_s: float = Field(default=120, ge=0, le=86_400)
    """A camera that is offline or covered for this many seconds raises an alert. 0 turns that off."""

    @field_validator("url")
    @classmethod
    def _validate_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.fullmatch(r"[A-Za-z0-9]+://\S+", url.get_secret_value()):
            raise ValueError("it should be one Apprise URL, such as ntfys://ntfy.sh/TOPIC")
        return url

    @field_validator("quiet_hours")
    @classmethod
    def _normalize_quiet_hours(cls, hours: str | None) -> str | None:
        if hours is None:
            return None
        match = re.fullmatch(rf"{_TIME_OF_DAY} ?(?:-|–|to) ?{_TIME_OF_DAY}", hours.strip())
        if match is None or match[1].zfill(5) == match[2].zfill(5):
            raise ValueError("it should be two different times, such as 22:00-07:00")
        return f"{match[1]}-{match[2]}"
