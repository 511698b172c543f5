"""Posting an alert to the user's webhook."""

from argus_live.alerts.serializers import build_alert_record
from argus_live.settings.integrations import WebhookSettings
from memory.errors import ArgusError
from memory.repositories.alerts import Alert

TIMEOUT_S = 10.0
_TRANSIENT_STATUSES = (408, 425, 429)


class PermanentDeliveryError(ArgusError):
    """The receiver rejected the request, and would reject it again."""


def post_alert(settings: WebhookSettings, alert: Alert) -> None:
    """Raise `ArgusError` unless the receiver accepts `alert`."""
    import httpx

    url = settings.url.get_secret_value() if settings.url else ""
    headers = {"Idempotency-Key": f"argus-alert-{alert.id}-{alert.start:.0f}"}
    if settings.token:
        headers["Authorization"] = f"Bearer {settings.token.get_secret_value()}"
    try:
        with httpx.stream("POST", url, json=build_alert_record(alert), headers=headers, timeout=TIMEOUT_S) as response:
            if response.is_success:
                return
        cause = f"HTTP {response.status_code}"
        is_transient = response.is_server_error or response.status_code in _TRANSIENT_STATUSES
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        # The text of the exception may contain the URL, which is a secret.
        cause, is_transient = type(error).__name__, True
    error_type = ArgusError if is_transient else PermanentDeliveryError
    raise error_type(f"The webhook did not take an alert ({cause}). Check webhook.url and webhook.token.")
