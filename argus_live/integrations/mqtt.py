"""Running the MQTT client for the broker in the settings."""

from functools import partial

from argus_live.alerts.inbox import AlertInbox
from argus_live.core.context import AppContext
from argus_live.core.extras import require
from argus_live.core.settings_updates import restart_on_change
from argus_live.settings.integrations import MqttSettings
from memory.errors import ArgusError


async def run_publisher(app_context: AppContext, inbox: AlertInbox) -> None:
    """Run until cancelled, reconnecting whenever the MQTT settings change."""
    await restart_on_change(
        app_context, lambda settings: settings.mqtt, partial(_connect_if_configured, app_context, inbox)
    )


def check_installed() -> None:
    require("mqtt", "MQTT needs an extra")


async def _connect_if_configured(app_context: AppContext, inbox: AlertInbox, settings: MqttSettings) -> None:
    if settings.host is None:
        return
    try:
        check_installed()
    except ArgusError as error:
        app_context.publish_notice(str(error))
        return
    from argus_live.integrations.mqtt_client import maintain_connection

    await maintain_connection(app_context, inbox, settings)
