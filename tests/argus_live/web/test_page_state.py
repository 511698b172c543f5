"""Pages follow the server, survive a reload, and ask before they discard anything."""

import csv
import re
import time
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from argus_live.cameras.capture import Camera
from argus_live.core.settings_updates import change_settings
from argus_live.indexing.importer import VideoImporter
from memory.association.merge_split import merge_histories
from memory.repositories.notes import NoteRepository
from memory.repositories.transcripts import TranscriptRepository
from memory.repositories.videos import VideoRepository
from processors.media.file_source import probe
from tests.browser import PHONE, ask, click_button, get_top_dialog
from tests.clips import write_numbered_clip
from tests.event_log_builder import LEFT, RIGHT, EventLogBuilder
from tests.llm_fakes import Fail, FakeLlm
from tests.names import enroll_name
from tests.rtsp import find_free_port

TRIANGLE = [[0, 0], [0.3, 0], [0.3, 1]]

NO_MICROPHONE = """const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = (constraints) =>
  constraints.audio ? Promise.reject(new DOMException("", "NotFoundError")) : getUserMedia(constraints);"""

IS_COMPOSER_ABOVE_TABS = """() => document.querySelector(".composer").getBoundingClientRect().bottom
  <= document.querySelector("nav").getBoundingClientRect().top"""


def get_event_rows(page):
    return page.locator(".events .what > span")


def draw_triangle(page):
    for x, y in ((20, 20), (120, 20), (120, 120)):
        page.get_by_role("application").click(position={"x": x, "y": y})


def test_conversation_survives_a_reload_and_follows_changes_made_elsewhere(dashboard, hall, app_context, container):
    with dashboard(failing=True) as page:
        ask(page, "where is the cup?")
        page.reload()
        expect(page.locator(".bubble.argus img")).to_be_visible()
        expect(ask(page, "where was it before?")).to_contain_text("left")

        with FakeLlm("openai", [Fail(401), Fail(400)]) as fake:
            change_settings(app_context, {"llm": fake.settings | {"always": True}})
            for _ in range(2):
                error = ask(page, "where is the cup?").locator(".problem")
                expect(error).to_contain_text("provider")
                expect(error).not_to_contain_text(re.compile(r"llm\.|ARGUS_|[{`]"))
        change_settings(app_context, {"llm": None})

        container.erasure.erase_range(hall.start, time.time())
        expect(page.locator(".bubble, main img")).to_have_count(0)
        expect(ask(page, "say that again")).not_to_contain_text("cup")


def test_settings_confirm_a_destructive_change_and_sync_across_devices(dashboard, hall, app_context, container):
    llm = {"model": "any", "base_url": "http://127.0.0.1:9/v1", "api_key": "hunter2"}
    change_settings(app_context, {"zones": {"hall": {"shelf": TRIANGLE}}, "llm": llm})
    with dashboard("settings", failing=True) as page:
        storage, model = (page.get_by_role("region", name=name) for name in ("Storage", "Language model"))
        cap = storage.get_by_label("Cap, in gigabytes")
        model.get_by_label("Endpoint").fill("http://localhost:9/v1")
        change_settings(app_context, {"storage": {"max_gb": 50}})
        expect(cap).to_have_value("50")
        expect(storage).to_contain_text("of 50 GB used")

        saved_settings = app_context.settings
        for card, cap_text, warning in [
            (model, "50", "“API key” is removed"),
            (storage, "", "from 50 GB to the default of 10 GB"),
            (storage, "0.000001", "of video and pictures is deleted"),
        ]:
            cap.fill(cap_text)
            click_button(card, "Save")
            expect(get_top_dialog(page)).to_contain_text(warning)
            click_button(get_top_dialog(page), "Cancel")
            expect(card.get_by_role("status")).to_have_text("Nothing was changed.")
        assert app_context.settings == saved_settings
        click_button(storage, "Save")
        click_button(get_top_dialog(page), "Save anyway")
        expect(storage.get_by_role("status")).to_have_text("Saved.")
        container.recording_reader.trim()
        expect(storage).to_contain_text("Nothing has been recorded")

        click_button(page, "Zones: hall")
        editor = page.get_by_role("dialog").first
        draw_triangle(page)
        for name, expected in [("   ", "needs a name"), ("Shelf ", "“shelf” of hall is replaced")]:
            page.get_by_label("Zone name").fill(name)
            click_button(page, "Save zone")
            expect(get_top_dialog(page)).to_contain_text(expected)
        click_button(get_top_dialog(page), "Cancel")
        page.get_by_label("Zone name").fill(" door ")
        click_button(page, "Save zone")
        expect(editor.locator(".chip")).to_have_text(["shelf", "door"])
        assert app_context.settings.zones["hall"]["shelf"] == saved_settings.zones["hall"]["shelf"]
        page.keyboard.press("Escape")

        hall.log_builder.put("book", LEFT, time.time() - hall.start)
        click_button(page, "Forget…")
        expect(get_top_dialog(page)).to_contain_text("to now. This deletes 8 events")
        click_button(get_top_dialog(page), "Forget")
        expect(page.get_by_text("Forgotten, with 8 events.")).to_be_visible()


def test_source_to_erase_changes_only_when_the_user_changes_it(dashboard, hall, app_context):
    def add_camera(name):
        app_context.sources.add(name, live=True, location="", started=time.time())

    add_camera("porch")
    with dashboard("settings") as page:
        source_select = page.get_by_label("Camera or video")
        expect(source_select.get_by_role("option")).to_have_count(3)
        expect(source_select).to_have_value("")
        source_select.select_option("hall")
        add_camera("yard")
        expect(source_select.get_by_role("option")).to_have_count(4)
        expect(source_select).to_have_value("hall")


def test_open_object_follows_a_new_zone_a_name_and_a_merge_made_elsewhere(dashboard, hall, app_context):
    book = hall.log_builder.put("book", LEFT, 25)
    with dashboard("things") as page:
        page.locator("main .thing", has_text="book").click()
        dialog = get_top_dialog(page)
        expect(get_event_rows(dialog)).to_have_text(["Book appeared at left"])
        change_settings(app_context, {"zones": {"hall": {"shelf": [[0, 0], [0.3, 0], [0.3, 1], [0, 1]]}}})
        expect(get_event_rows(dialog)).to_have_text(["Book appeared at shelf"])
        expect(dialog.locator(".summary")).to_contain_text("shelf")
        app_context.database.execute("update objects set name = 'diary' where id = ?", [book])
        expect(dialog.get_by_role("heading", level=2)).to_have_text("diary")
        expect(dialog.get_by_role("button", name="Rename")).to_be_visible()
        with app_context.database.transaction():
            merge_histories(app_context.database, hall.bottle, book)
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(page.locator("main .thing:visible")).to_have_count(2)


def test_video_visits_and_objects_are_not_presented_as_current(dashboard, hall, app_context):
    video = EventLogBuilder(app_context, "shift", live=False, start=hall.start, length=30)
    video.visit(2, 9)
    video.put("book", LEFT, 5)
    with dashboard("timeline") as page:
        visit_rows = page.get_by_role("region", name="Visits by zone").get_by_role("rowheader")
        expect(visit_rows).to_have_text(["center · hall"])
        page.get_by_label("Camera", exact=True).select_option("shift")
        expect(visit_rows).to_have_text(["center · shift"])
        page.get_by_role("link", name="Things").click()
        expect(page.locator("main .thing", has_text="book").locator(".state")).to_have_text("In view at end")


def test_camera_credentials_can_be_edited(dashboard, app_context, container, monkeypatch):
    monkeypatch.setattr(Camera, "start", lambda _, after: after)
    change_settings(
        app_context, {"cameras": {"door": {"source": "rtsp://127.0.0.1:9/a", "username": "a", "password": "b"}}}
    )
    container.cameras.start()
    with dashboard("settings") as page:
        click_button(page, "Edit: door")
        get_top_dialog(page).get_by_label("Password").fill("right")
        click_button(get_top_dialog(page), "Save")
        expect(page.get_by_role("dialog")).to_have_count(0)
    camera = app_context.settings.cameras["door"]
    assert (camera.username, camera.password.get_secret_value()) == ("a", "right")
    assert camera.source.get_secret_value() == "rtsp://127.0.0.1:9/a"


def test_videos_are_searched_played_exported_and_removed_with_their_own_positions(
    dashboard, app_context, container, tmp_path
):
    start = time.time() - 7200
    for name, frame_count, label, offset in (("talk", 300, "cup", 0), ("shift", 200, "object", 1)):
        VideoImporter(app_context).register(write_numbered_clip(tmp_path / f"{name}.mp4", frame_count), start + offset)
        log = EventLogBuilder(app_context, name, live=False, start=start + offset, length=frame_count / 10)
        app_context.sources.add(name, live=False, location=str(tmp_path / f"{name}.mp4"), started=start)
        log.move(log.put(label, LEFT, 5), RIGHT, 12)
    with dashboard("videos?source=talk", failing=True) as page:
        segments = page.locator(".passages li")
        expect(segments).to_have_text("Argus is still going through this video.")
        lines = [(start + 1, start + 2, "Good morning.", []), (start + 8, start + 9, "The budgets for next year.", [])]
        TranscriptRepository(app_context.database).add_speech("talk", "captions", lines)
        VideoRepository(app_context.database).mark_finished(VideoRepository(app_context.database).get("talk"))
        for query in ("budget year", "", "What is the budget?"):
            page.get_by_label("Search the transcript").fill(query)
            expect(segments).to_have_count(1 if query else 2)

        ask(page, "where is the cup?").get_by_role("button", name="Play").last.click()
        page.wait_for_function("() => document.querySelector('video').currentTime > 13")
        expect(page.locator("video")).to_have_count(1)
        click_button(page, "Export clip")
        expect(page.get_by_label("From")).to_have_value("0:10")
        page.get_by_label("To", exact=True).fill("0:14")
        with page.expect_download() as download:
            click_button(page, "Download")
        assert probe(download.value.path()).duration == pytest.approx(4, abs=1)
        page.evaluate("location.hash = '#/videos?source=shift'")
        expect(page.get_by_text("Ask about this video")).to_be_visible()

        page.get_by_role("link", name="Timeline").click()
        expect(page.locator(".events small")).to_have_text(
            ["0:12 · shift", "0:05 · shift", "0:12 · talk", "0:05 · talk"]
        )
        expect(page.locator(".strip .heading small")).to_have_text(["2 events · 0:20 long", "2 events · 0:30 long"])
        page.get_by_label("Search").fill("something moved from left")
        expect(get_event_rows(page)).to_have_text(["Something moved from left to right"])
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        [row] = csv.DictReader(Path(download.value.path()).read_text(encoding="utf-8-sig").splitlines())
        assert row["position"] == "0:12"

        container.indexing_service.submit(f"http://127.0.0.1:{find_free_port()}/missing.mp4")
        page.get_by_role("link", name="Videos", exact=True).click()
        click_button(page, "Remove: talk")
        expect(get_top_dialog(page)).to_contain_text("2 events and 30 s of video")
        click_button(get_top_dialog(page), "Remove")
        page.get_by_role("list", name="Imports").get_by_role("button", name="Dismiss").click()
        expect(page.locator(".jobs li")).to_have_count(0)
        assert container.indexing_service.list_jobs() == []
        container.indexing_service.stop()  # The next job stays queued, so it cannot finish before it is cancelled.
        container.indexing_service.submit(tmp_path / "shift.mp4")
        click_button(page, "Cancel: shift")
        click_button(get_top_dialog(page), "Remove")
        expect(page.get_by_text("Drop a video here")).to_be_visible()
    assert (
        container.indexing_service.list_jobs(),
        app_context.sources.list_all(),
        (tmp_path / "talk.mp4").exists(),
    ) == ([], [], True)


def test_camera_without_a_microphone_starts_and_resumes_after_a_reload(dashboard, shared):
    with dashboard(device=PHONE, init_script=NO_MICROPHONE, failing=True) as page:
        page.get_by_role("button", name="Use this device’s camera").click()
        get_top_dialog(page).get_by_label("Name").fill("kitchen ")
        click_button(page, "Start")
        expect(page.get_by_text("no microphone could be used")).to_be_visible()
        image = page.get_by_role("region", name="kitchen", exact=True).locator("canvas[data-codec]")
        expect(image).to_be_visible()
        assert page.locator(".camera h2").evaluate("name => name.scrollWidth <= name.clientWidth")
        page.reload()
        expect(page.get_by_role("button", name="Stop camera")).to_be_visible()
        expect(image).to_be_visible()
        expect(page.locator(".camera")).to_have_count(1)


def test_phone_layout_keeps_a_long_answer_in_view_and_the_input_uncovered_by_alerts(dashboard, hall):
    with dashboard(device=PHONE) as page:
        expect(ask(page, "where is the cup?").locator("img")).to_have_js_property("naturalWidth", 160)
        page.wait_for_function(IS_COMPOSER_ABOVE_TABS)
        page.evaluate(
            """async () => {
              const { publish } = await import("/static/event_stream.js");
              const { showToast } = await import("/static/dom.js");
              publish("question", { text: "What happened?" });
              publish("answer", { text: "The cup moved. ".repeat(200), objects: [], candidates: [], evidence: [] });
              showToast("The cup moved.", "alert");
            }"""
        )
        selectors = (".bubble.argus >> nth=-1", ".turns", ".toast.alert", ".composer")
        reply, log, alert, composer = (page.locator(selector).bounding_box() for selector in selectors)
        assert reply["height"] > log["height"] and 0 <= log["y"] <= reply["y"] < log["y"] + 50
        assert alert["y"] + alert["height"] < composer["y"]


def test_second_name_requires_confirmation(dashboard, hall, app_context, server):
    with dashboard("things", failing=True) as page:
        page.locator("main .thing", has_text="cup").click()
        click_button(page, "Name it")
        enroll_name(app_context, "mug")
        app_context.database.execute("update objects set name = 'mug' where id = ?", [hall.cup])
        get_top_dialog(page).get_by_role("textbox").fill("beaker")
        click_button(get_top_dialog(page), "Teach")
        expect(get_top_dialog(page)).to_contain_text("That is already “mug”")
        click_button(page, "Another name")
        expect(page.get_by_role("dialog")).to_have_count(0)
    assert server.api.get("/api/names").json() == {"mug": "mug", "beaker": "mug"}


def test_mask_is_drawn_and_a_search_falls_back_to_descriptions(dashboard, hall, app_context, server):
    [cup] = [item for item in server.api.get("/api/objects").json() if item["id"] == hall.cup]
    with dashboard("things") as page:
        # The search route has its own tests, with the real models.
        page.route("**/api/search?phrase=red+vessel*", lambda route: route.fulfill(json={"objects": [cup]}))
        page.get_by_label("Search things").fill("red vessel")
        expect(page.get_by_text("fits the description")).to_be_visible()
        expect(page.locator("main .thing .strong")).to_have_text(["Cup"])

        page.get_by_role("link", name="Settings").click()
        click_button(page, "Zones: hall")
        draw_triangle(page)
        page.get_by_label("Ignore this area").check()
        page.get_by_label("Zone name").fill("television")
        click_button(page, "Save zone")
        expect(get_top_dialog(page).locator(".chip")).to_have_text("Ignored: television")
    assert (list(app_context.settings.masks["hall"]), app_context.settings.zones) == (["television"], {})


def test_watch_gets_a_trimmed_name_and_its_row_follows_another_device(dashboard, hall, server):
    with dashboard() as page:
        rows = page.get_by_role("region", name="Watches").get_by_role("button", name="Cancel")
        click_button(page, "Add a watch")
        page.get_by_label("Who or what").fill(" My duck ")
        expect(page.locator(".readback .strong")).to_have_text("I'll tell you when the duck moves.")
        click_button(page, "Set watch")
        expect(rows).to_have_count(1)
        [watch] = server.api.get("/api/watches").json()
        assert watch["what"] == "duck"
        server.api.delete(f"/api/watches/{watch['id']}")
        expect(rows).to_have_count(0)


def test_search_finds_an_alias_people_and_an_inflected_note(dashboard, hall, app_context, server):
    enroll_name(app_context, "mug")
    app_context.database.execute("update objects set name = 'mug' where id = ?", [hall.cup])
    server.api.post("/api/names/alias", json={"name": "mug", "to": "beaker"}).raise_for_status()
    NoteRepository(app_context.database).add("The boxes are in the attic", hall.start)
    with dashboard("timeline") as page:
        for query, noun in (("beaker", "mug"), ("people", "person")):
            page.get_by_label("Search").fill(query)
            expect(get_event_rows(page)).to_have_text([re.compile(noun, re.IGNORECASE)] * 2)
        page.get_by_role("link", name="Live").click()
        expect(ask(page, "What did I ask you to remember about the box?")).to_contain_text("attic")


def test_camera_error_disappears_when_it_ends(dashboard, app_context, container, monkeypatch):
    monkeypatch.setattr(Camera, "start", lambda _, after: after)
    change_settings(app_context, {"cameras": {"door": {"source": "rtsp://127.0.0.1:9/a"}}})
    container.cameras.start()
    get_status, errors = Camera.get_status, ["The detector failed."]
    monkeypatch.setattr(Camera, "get_status", lambda camera: replace(get_status(camera), problem=errors[-1]))
    with dashboard("settings") as page:
        expect(page.get_by_text("The detector failed.")).to_be_visible()
        errors.append(None)
        expect(page.get_by_text("The detector failed.")).to_have_count(0)
