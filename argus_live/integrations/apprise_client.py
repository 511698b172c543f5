"""Sending one notification through Apprise."""

import logging
from collections.abc import Sequence

from argus_live.settings.alerts import AlertSettings
from memory.errors import ArgusError

TITLE = "Argus"
TIMEOUT_S = 30
TEST_CARD_COLORS = ((0, 192, 192), (192, 192, 0), (0, 192, 0), (192, 0, 192), (0, 0, 192), (192, 0, 0))


def send_notification(settings: AlertSettings, body: str, pictures: Sequence[bytes] = ()) -> None:
    """Raise `ArgusError` unless the service at `settings.url` accepts the message."""
    import apprise
    from apprise.attachment.memory import AttachMemory

    if settings.url is None:
        raise ArgusError("No destination is set. Give alerts.url a notification URL, such as ntfys://ntfy.sh/TOPIC.")
    # Its records can contain the URL.
    logging.getLogger("apprise").propagate = False
    # Without the image URLs, no message makes a phone or a mail client fetch Apprise's logo.
    asset = apprise.AppriseAsset(app_id=TITLE, app_desc=TITLE, image_url_mask="", image_url_logo="", async_mode=False)
    service = apprise.Apprise.instantiate(settings.url.get_secret_value(), asset=asset)
    if service is None:
        raise ArgusError("Apprise cannot use that notification URL. Check alerts.url against its service's format.")
    attachments = [
        AttachMemory(content=jpeg, name=f"argus-{index}.jpg", mimetype="image/jpeg")
        for index, jpeg in enumerate(pictures if settings.pictures and service.attachment_support else (), 1)
    ]
    result = apprise.Apprise(service, asset=asset).notify(
        body, TITLE, body_format=apprise.NotifyFormat.TEXT, attach=attachments or None, timeout=TIMEOUT_S
    )
    if not result:
        raise ArgusError(
            f"The notification was not delivered to {service.service_name}. Check alerts.url and the network."
        )


def send_test_notification(settings: AlertSettings) -> str:
    """Send a generated picture, and nothing from any camera."""
    import numpy as np

    from processors.media.images import to_jpeg

    test_card = np.tile(np.array(TEST_CARD_COLORS, np.uint8).repeat(60, axis=0), (200, 1, 1))
    send_notification(settings, "This is a test. Alerts will arrive here.", [to_jpeg(test_card)])
    return "A test notification was sent."
