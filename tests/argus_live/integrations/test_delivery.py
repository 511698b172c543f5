"""Delivery through Apprise and httpx themselves, to receivers on loopback."""

import email
import email.policy
import json
import socket
from email.header import decode_header, make_header
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import pytest
from aiosmtpd.controller import Controller

from argus_live.alerts.inbox import AlertInbox
from argus_live.core.context import AppContext
from argus_live.core.settings_updates import change_settings
from argus_live.integrations.delivery import NotificationDispatcher, WebhookDispatcher
from argus_live.settings.privacy import describe_outbound_data
from memory.errors import ArgusError
from memory.models import EventType
from memory.repositories.alert_rules import RuleSpec, Schedule
from memory.repositories.alerts import Alert, AlertRepository, DeliveryChannel
from memory.repositories.event_writer import EventWriter
from tests.command import get_error_line, run_argus
from tests.event_log_builder import LEFT, START, EventLogBuilder
from tests.loopback import LoopbackServer
from tests.polling import wait_until
from tests.server import start_argus_process
from tests.virtual_clock import VirtualClock, new_york, parse_local  # noqa: F401

JPEG = b"\xff\xd8 a picture \xff\xd9"


@pytest.fixture
def receiver():
    """Replies with the statuses in `.statuses`, then with `.status`. `.accepted` holds what it replied 200 to."""

    class WebhookHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = (self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if server.statuses else server.status
            server.requests.append(request)
            if status == 200:
                server.accepted.append(request)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with LoopbackServer(WebhookHandler) as server:
        server.accepted, server.statuses, server.status = [], [], 200
        server.ntfy_url = f"ntfy://127.0.0.1:{server.server_port}/s3cret"
        yield server


def list_ntfy_messages(receiver):
    """ntfy takes a message as an RFC 2047 header beside an attachment, and otherwise as JSON."""
    return [
        str(make_header(decode_header(headers["X-Message"]))) if "X-Message" in headers else json.loads(body)["message"]
        for path, headers, body in receiver.accepted
        if "hook" not in path
    ]


@pytest.fixture
def raise_alert(app_context):
    EventLogBuilder(app_context)

    def add(text, timestamp=START, rule=None):
        picture = EventWriter(app_context.database).add_picture("hall", timestamp, JPEG)
        AlertInbox(app_context).add_alert(Alert(text, timestamp, timestamp, "hall", picture=picture), rule)

    return add


def test_ntfy_receives_the_text_and_the_picture(app_context, receiver, raise_alert):
    raise_alert("Raised before a destination was named.")
    change_settings(app_context, {"alerts": {"url": receiver.ntfy_url}})
    raise_alert("Your <b>clé</b> moved.")
    NotificationDispatcher(app_context, VirtualClock(START)).poll()
    [(path, _, body)] = receiver.accepted
    assert (urlsplit(path).path, body) == ("/s3cret", JPEG)
    assert list_ntfy_messages(receiver) == ["Your <b>clé</b> moved."]
    [line] = describe_outbound_data(app_context.settings)
    assert "with its picture" in line and "s3cret" not in line + repr(app_context.settings)


def test_email_has_the_picture_attached_and_markup_stays_text(app_context, raise_alert):
    messages = []

    class SmtpHandler:
        async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
            messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    controller = Controller(SmtpHandler(), hostname="127.0.0.1", port=port, server_hostname="localhost")
    controller.start()
    try:
        url = f"mailto://127.0.0.1:{port}?from=argus@example.com&to=me@example.com"
        change_settings(app_context, {"alerts": {"url": url}})
        raise_alert("Your <img src=x> moved.")
        NotificationDispatcher(app_context, VirtualClock(START)).poll()
    finally:
        controller.stop()
    [message] = messages
    assert [part.get_content() for part in message.iter_attachments()] == [JPEG]
    assert message.get_body(["html"]) is None and "<img src=x>" in message.get_body(["plain"]).get_content()


def test_burst_is_grouped_after_its_first_alert(app_context, receiver, raise_alert):
    change_settings(app_context, {"alerts": {"url": receiver.ntfy_url, "pictures": False}})
    dispatcher = NotificationDispatcher(app_context, clock := VirtualClock(START))
    for second in range(40):
        clock.now = START + second
        if second < 15:
            raise_alert(f"Alert {second}.", clock.now)
        dispatcher.poll()
    first, group = list_ntfy_messages(receiver)
    assert (first, group.count("Alert"), "And 4 earlier alerts" in group) == ("Alert 0.", 10, True)
    assert not any(JPEG in body for _, _, body in receiver.accepted)


@pytest.mark.usefixtures("new_york")
def test_quiet_hours_defer_alerts_except_from_scheduled_rules(app_context, container, receiver, raise_alert):
    change_settings(app_context, {"alerts": {"url": receiver.ntfy_url, "quiet_hours": "22:00-07:00"}})
    spec = RuleSpec("person", frozenset({EventType.APPEARED}), schedule=Schedule(start_minute=1320))
    dispatcher = NotificationDispatcher(app_context, clock := VirtualClock(parse_local("03-07 23:00")))
    raise_alert("The cup moved.", clock.now)
    raise_alert("Someone arrived.", clock.now, container.alert_rules.add_rule(spec))
    counts = []
    for timestamp in ("03-07 23:00", "03-08 06:59", "03-08 07:00"):
        clock.now = parse_local(timestamp)
        dispatcher.poll()
        counts.append(len(receiver.accepted))
    assert (counts, list_ntfy_messages(receiver)) == ([1, 1, 2], ["Someone arrived.", "Sat 11 pm: The cup moved."])


def test_minute_of_downtime_is_reported_once_and_loses_nothing(app_context, receiver, raise_alert):
    change_settings(app_context, {"alerts": {"url": receiver.ntfy_url}, "webhook": {"url": f"{receiver.url}/hook"}})
    clock, receiver.status = VirtualClock(START), 503
    dispatchers = [NotificationDispatcher(app_context, clock), WebhookDispatcher(app_context, clock)]
    for second in range(100):
        clock.now, receiver.status = START + second, 503 if second < 60 else 200
        if second in (0, 30):
            raise_alert(f"Alert {second}.", clock.now)
        for dispatcher in dispatchers:
            dispatcher.poll()
    [message] = list_ntfy_messages(receiver)
    assert "Alert 0." in message and "Alert 30." in message
    assert [json.loads(body)["text"] for path, _, body in receiver.accepted if "hook" in path] == [
        "Alert 0.",
        "Alert 30.",
    ]
    assert len({headers["Idempotency-Key"] for path, headers, _ in receiver.requests if "hook" in path}) == 2
    assert len(app_context.recent_notices) == 2 and "s3cret" not in "".join(app_context.recent_notices)


def test_pending_alert_survives_sigkill(app_context, container, receiver):
    change_settings(app_context, {"alerts": {"url": receiver.ntfy_url}, "webhook": {"url": f"{receiver.url}/hook"}})
    container.alert_rules.add_rule(RuleSpec("cup", frozenset({EventType.APPEARED})))
    log, receiver.status = EventLogBuilder(app_context), 503
    with start_argus_process("run") as running:
        log.put("cup", LEFT, at=9, picture=EventWriter(app_context.database).add_picture("hall", START + 9, JPEG))
        wait_until(lambda: len({urlsplit(path).path for path, _, _ in receiver.requests}) == 2)
        running.process.kill()
        running.process.wait()
    receiver.status, outbox = 200, AlertRepository(AppContext(app_context.settings).database)
    with start_argus_process("run") as running:
        wait_until(lambda: not any(map(outbox.has_pending, DeliveryChannel)))
        [record] = running.api.get("/api/alerts").json()
    bodies = {urlsplit(path).path: body for path, _, body in receiver.accepted}
    assert (len(receiver.accepted), bodies["/s3cret"], json.loads(bodies["/hook"])) == (2, JPEG, record)
    assert (record["watch"]["text"], record["event"]["kind"]) == ("cup appears", "appeared")


@pytest.mark.parametrize("status", [307, 404])
def test_webhook_rejection_is_reported_and_later_alerts_are_delivered(app_context, receiver, raise_alert, status):
    change_settings(app_context, {"webhook": {"url": f"{receiver.url}/s3cret", "token": "t0ken"}})
    receiver.statuses.append(status)
    for text in ("First.", "Second."):
        raise_alert(text)
    WebhookDispatcher(app_context).poll()
    [(_, headers, body)] = receiver.accepted
    assert (headers["Authorization"], json.loads(body)["text"]) == ("Bearer t0ken", "Second.")
    assert list(app_context.recent_notices) == [
        f"The webhook did not take an alert (HTTP {status}). Check webhook.url and webhook.token."
    ]


def test_test_notification_reports_success_or_failure_without_the_url(app_context, receiver):
    change_settings(app_context, {"alerts": {"url": receiver.ntfy_url}})
    receiver.statuses.append(403)
    message = get_error_line(run_argus("alerts", "--test"))
    assert "not delivered to ntfy" in message and "s3cret" not in message
    assert run_argus("alerts", "--test").stdout == "A test notification was sent.\n"
    assert receiver.accepted[0][2].startswith(b"\xff\xd8")


@pytest.mark.parametrize("changes", [{"url": "s3cret"}, {"quiet_hours": "late"}, {"quiet_hours": "7:00-07:00"}])
def test_invalid_setting_is_rejected(app_context, changes):
    with pytest.raises(ArgusError, match="it should be") as raised:
        change_settings(app_context, {"alerts": changes})
    assert "s3cret" not in str(raised.value)
