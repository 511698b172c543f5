"""The inbox, the watch form and the state editor, over HTTP and in a browser."""

import time

from playwright.sync_api import expect

from memory.models import EventType
from memory.repositories.event_writer import EventWriter
from processors.media.file_source import read_packets
from processors.media.images import to_jpeg
from tests.browser import PHONE, ask, click_button, get_top_dialog
from tests.clips import draw_numbered_frame, record
from tests.command import run_argus
from tests.drawn_door import DOOR, write_door_clip
from tests.event_log_builder import LEFT, EventLogBuilder
from tests.polling import wait_until


def test_alert_raised_while_no_page_is_open_is_found_and_played(dashboard, server, hall, app_context):
    with dashboard() as page:
        expect(ask(page, "Tell me when the cup moves")).to_have_text("I'll tell you when the cup moves.")
    hall.log_builder.move(
        hall.cup,
        LEFT,
        20,
        picture=EventWriter(app_context.database).add_picture("hall", 0, to_jpeg(draw_numbered_frame(200))),
    )
    wait_until(lambda: server.api.get("/api/alerts").json())
    with dashboard(device=PHONE) as page:
        click_button(page, "Alerts, 1 unread")
        row = get_top_dialog(page).get_by_role("button", name="The cup moved")
        expect(row.locator("img")).to_have_js_property("naturalWidth", 160)
        expect(page.locator(".inbox .badge")).to_be_hidden()
        row.click()
        page.wait_for_function("() => document.querySelector('dialog video').currentTime > 0")
    assert server.api.get("/api/alerts", params={"unread": True}).json() == []


def test_alerts_are_paged(server, hall):
    server.api.post("/api/watches", json={"what": "book", "kinds": [EventType.APPEARED]})
    for second in (20, 21, 22):
        hall.log_builder.put("book", LEFT, second)
    wait_until(lambda: server.api.get("/api/alerts/unread").json() == {"unread": 3})
    first, second = server.api.get("/api/alerts", params={"limit": 2}).json()
    assert [item["id"] for item in server.api.get("/api/alerts", params={"after": second["id"]}).json()] == [3]
    assert server.api.get("/api/alerts", params={"after": second["id"], "newest_first": True}).json() == [first]


def test_form_http_and_command_describe_a_rule_identically(dashboard, server, hall):
    sentence = "I'll tell you when someone stays in view for two minutes between 10 pm and 6 am on weekdays."
    body = {"what": "person", "duration_s": 120, "after": "10pm", "days": ["weekdays"]}
    assert server.api.post("/api/watches/preview", json=body).json()["description"] == sentence
    assert server.api.post("/api/watches", json=body | {"after": "25:00"}).status_code == 400
    options = ("--for", "2m", "--after", "22:00", "--days", "weekdays", "--dry-run")
    assert run_argus("watch", "person", *options).stdout == f"{sentence}\n"
    with dashboard() as page:
        click_button(page, "Add a watch")
        page.get_by_label("Who or what").fill("person")
        page.get_by_label("Tell me when", exact=True).select_option("duration")
        page.get_by_label("Only from").fill("22:00")
        page.get_by_label("Days").select_option("weekdays")
        expect(page.locator(".readback")).to_have_text(sentence)
        assert server.api.get("/api/watches").json() == []
        click_button(page, "Set watch")
        expect(page.get_by_role("region", name="Watches")).to_contain_text("When someone stays in view for two minutes")
    assert [watch["description"] for watch in server.api.get("/api/watches").json()] == [sentence]


def test_state_is_taught_by_a_box_and_two_timestamps(dashboard, app_context, shared, tmp_path):
    start = time.time() - 12
    record(
        app_context, "hall", read_packets(write_door_clip(tmp_path / "door.mp4", [("closed", 5), ("open", 5)]), start)
    )
    EventLogBuilder(app_context, start=start, length=10)
    with dashboard() as page:
        click_button(page, "Add a state")
        page.get_by_label("Name", exact=True).fill("door")
        page.get_by_label("First value: moment").fill("2000")
        page.get_by_label("First value", exact=True).fill("closed")
        page.get_by_label("Second value", exact=True).fill("open")
        expect(page.get_by_alt_text("The picture for: First value")).to_have_js_property("naturalWidth", 320)
        area = get_top_dialog(page).get_by_role("application").bounding_box()
        for (x, y), action in ((DOOR[:2], page.mouse.down), (DOOR[2:], page.mouse.up)):
            page.mouse.move(area["x"] + x * area["width"], area["y"] + y * area["height"])
            action()
        click_button(get_top_dialog(page), "Teach")
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(page.get_by_role("region", name="States")).to_contain_text("Door")
        reply = ask(page, "When was the door last opened?")
        expect(reply).to_contain_text("The door was last opened")
        expect(reply.locator("img")).to_have_js_property("naturalWidth", 320)
        click_button(page, "Remove: door")
        expect(get_top_dialog(page)).to_contain_text("This deletes 1 event,")


def test_typed_watch_with_a_condition_is_set_by_the_yes_button(dashboard, server, hall):
    with dashboard() as page:
        reply = ask(page, "Tell me if anyone comes after 10 pm")
        expect(reply).to_contain_text("Shall I tell you when someone appears between 10 pm and 6 am?")
        assert server.api.get("/api/watches").json() == []
        click_button(reply, "Yes")
        expect(page.get_by_role("region", name="Watches")).to_contain_text("between 10 pm and 6 am")
