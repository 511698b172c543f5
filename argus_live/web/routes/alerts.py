"""The alert inbox, and the test notification."""

from dataclasses import dataclass

from fastapi import APIRouter
from pydantic import BaseModel, Field

from argus_live.alerts.serializers import AlertRecord, build_alert_record
from argus_live.integrations.apprise_client import send_test_notification
from argus_live.web.dependencies import MAX_ID, OWNER_ONLY, After, Context, Limit

router = APIRouter(prefix="/api", tags=["Alerts"])


class ReadMarker(BaseModel):
    through: int = Field(ge=0, le=MAX_ID, description="The id of the newest alert that has been seen.")


@dataclass
class UnreadCount:
    unread: int


@router.get("/alerts")
def list_alerts(
    context: Context, limit: Limit = 100, after: After = 0, newest_first: bool = False, unread: bool = False
) -> list[AlertRecord]:
    """The stored alerts, oldest first."""
    inbox = context.services.inbox
    alerts = inbox.list_alerts(after=after or None, limit=limit, newest_first=newest_first, unread_only=unread)
    return [build_alert_record(alert) for alert in alerts]


@router.get("/alerts/unread")
def count_unread(context: Context) -> UnreadCount:
    """How many alerts are unread."""
    return UnreadCount(context.services.inbox.count_unread())


@router.post("/alerts/read", status_code=204)
def mark_read(context: Context, body: ReadMarker) -> None:
    """Mark an alert and all earlier ones as read."""
    context.services.inbox.mark_read_through(body.through)


@router.post("/settings/test/alerts", dependencies=[OWNER_ONLY])
def test_notification(context: Context) -> list[str]:
    """Send a test notification, which holds nothing from any camera."""
    return [send_test_notification(context.app_context.settings.alerts)]
