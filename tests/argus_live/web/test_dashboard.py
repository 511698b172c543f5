"""End-to-end flows in a dashboard that already has a log."""

import csv
import json
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from argus_live.core.settings_updates import change_settings
from argus_live.core.time import format_iso
from argus_live.demo.room import draw_room
from argus_live.enrollment import service as enrollment_service
from argus_live.enrollment.background_search import BackgroundSearch
from argus_live.web.routes.page import STATIC
from memory.geometry import Box
from memory.observations import BackgroundSnapshot
from memory.repositories.backgrounds import BackgroundRepository
from memory.repositories.event_writer import EventWriter
from processors.media.file_source import probe
from processors.media.images import to_jpeg
from tests.browser import DESKTOP, PHONE, ask, click_button, get_top_dialog, open_dashboard
from tests.clips import add_file, write_numbered_clip
from tests.event_log_builder import LEFT, RIGHT
from tests.llm_fakes import Call, FakeLlm, Hang, Say
from tests.polling import wait_until
from tests.server import serve_in_thread

MARKUP = "<img src=x onerror=alert(1)>"
PAGES = ("live", "things", "timeline", "videos", "settings", "add")


def publish_last_event(app_context):
    [event] = app_context.event_log.list_events_after(app_context.event_log.get_last_id() - 1)
    app_context.events.send(event)


def get_event_rows(page):
    return page.locator(".events .what > span")


def test_answer_highlights_the_object_and_its_citation_plays(dashboard, hall):
    with dashboard() as page:
        reply = ask(page, "where is the cup?")
        expect(reply).to_contain_text("right")
        expect(reply.locator("img")).to_have_js_property("naturalWidth", 160)
        image, ring = reply.locator("img").bounding_box(), reply.locator(".ring").bounding_box()
        assert (ring["x"] - image["x"]) / image["width"] == pytest.approx(RIGHT.left, abs=0.01)
        with page.expect_request("**/api/clip?*") as request_info:
            reply.get_by_role("button", name="Play").last.click()
        assert format_iso(hall.start + 10)[14:19].replace(":", "%3A") in request_info.value.url
        page.wait_for_function("() => document.querySelector('video').currentTime > 0")
        click_button(page, "Export clip")
        with page.expect_download() as download:
            click_button(page, "Download")
        assert probe(download.value.path()).duration == pytest.approx(20, abs=1)


def test_agent_steps_frames_and_cost_are_shown_and_more_budget_can_be_approved(dashboard, hall, app_context):
    look = Call("extract_frames", source="hall", start=format_iso(hall.start), end=format_iso(hall.start + 4))
    with FakeLlm("openai", [look, Say("The cup is on the right [O1].")]) as fake, dashboard() as page:
        change_settings(
            app_context, {"llm": fake.settings | {"always": True, "max_frames": 1, "input_price": 9, "output_price": 9}}
        )
        ask(page, "what did the cup look like?")
        assert not fake.requests[-1].pictures
        click_button(page, "Allow more")
        work = page.locator(".work").last
        expect(work.locator("summary")).to_have_text(re.compile(r"1 step · \d+ frames · \$0\.0\d\d"))
        work.locator("summary").click()
        expect(work.locator("img").first).to_have_js_property("naturalWidth", 160)
        expect(page.get_by_role("button", name="Allow more")).to_be_disabled()


def test_stop_button_cancels_the_llm_request(dashboard, hall, app_context):
    with FakeLlm("openai", [Hang()]) as fake, dashboard() as page:
        change_settings(app_context, {"llm": fake.settings | {"always": True}})
        page.get_by_role("button", name="What do you see?").click()
        wait_until(lambda: page.wait_for_timeout(20) or fake.requests)
        click_button(page, "Stop")
        assert fake.hung_up.wait(30)
        expect(page.locator(".bubble:not(.you)")).to_have_count(0)


def test_question_and_its_replay_need_only_the_keyboard(dashboard, hall):
    def tab_to(control, key="Tab"):
        expect(control).to_be_visible()
        assert any(page.keyboard.press(key) or control.evaluate("e => e === document.activeElement") for _ in range(30))

    with dashboard() as page:
        tab_to(page.get_by_label("Ask a question"))
        page.keyboard.type("where is the cup?\n")
        cited = page.get_by_role("log").get_by_role("button", name="Play").last
        tab_to(cited, "Shift+Tab")
        page.keyboard.press("Enter")
        tab_to(page.get_by_role("button", name="Pause"))
        page.keyboard.press("Space")
        expect(page.locator("video")).to_have_js_property("paused", True)
        page.keyboard.press("Escape")
        expect(cited).to_be_focused()


def test_rule_from_the_form_or_chat_is_listed_announced_and_cancelled(dashboard, hall, app_context):
    voices = """speechSynthesis.getVoices = () => [{ lang: "en" }, { lang: "en", localService: true }];
        window.SpeechSynthesisUtterance = class { constructor(text) { this.text = text } };
        speechSynthesis.speak = (said) => (window.said = [said.text, said.voice.localService]);"""
    with dashboard(init_script=voices) as page:
        watches = page.get_by_role("region", name="Watches").get_by_role("button", name="Cancel")
        click_button(page, "Add a watch")
        page.get_by_label("Who or what").fill("cup")
        click_button(page, "Set watch")
        expect(watches).to_have_count(1)
        expect(page.get_by_role("dialog")).to_have_count(0)
        ask(page, "tell me if anyone comes")
        expect(watches).to_have_count(2)
        hall.log_builder.move(hall.cup, LEFT, 89)
        publish_last_event(app_context)
        expect(page.locator(".toast.alert")).to_contain_text("The cup moved")
        expect(get_event_rows(page).first).to_have_text("Cup moved from right to left")
        assert page.evaluate("said") == [page.locator(".toast.alert span").inner_text(), True]
        watches.first.click()
        expect(watches).to_have_count(1)


def test_timeline_filters_searches_exports_and_scrubs(dashboard, hall):
    hall.log_builder.log_outage(20, 26)
    with dashboard("timeline") as page:
        expect(get_event_rows(page)).to_have_count(9)
        expect(page.get_by_role("row", name="center")).to_have_text("center18 s")
        expect(page.locator(".strip")).to_contain_text("9 events · not watching for 6 s")
        for label, value, count in [
            ("Thing", "cup", 2),
            ("Kind", "offline", 1),
            ("Zone", "right", 1),
            ("Camera", "hall", 9),
        ]:
            page.get_by_label(label, exact=True).select_option(value)
            expect(get_event_rows(page)).to_have_count(count)
            page.get_by_label(label, exact=True).select_option("")
        page.get_by_label("Time", exact=True).select_option("custom")
        page.get_by_label("From").fill(format_iso(hall.start + 11)[:19].removesuffix(":00"))
        page.get_by_label("To", exact=True).fill(format_iso(hall.start + 19)[:19].removesuffix(":00"))
        expect(get_event_rows(page)).to_have_count(3)
        page.get_by_label("Search").fill("bot")
        expect(get_event_rows(page)).to_have_text(["Bottle disappeared from center"])
        page.reload()
        expect(get_event_rows(page)).to_have_text(["Bottle disappeared from center"])
        with page.expect_download() as download:
            page.get_by_role("link", name="JSON").click()
        assert [load["label"] for load in json.loads(Path(download.value.path()).read_text())] == ["bottle"]
        page.get_by_role("slider").press("Home")
        expect(page.locator(".preview img")).to_have_js_property("naturalWidth", 160)
        page.keyboard.press("Enter")
        page.wait_for_function("() => document.querySelector('video')?.currentTime > 0")
        page.keyboard.press("Escape")
        expect(page.get_by_role("slider")).to_be_focused()


@pytest.fixture
def fast_enrollment(shared, monkeypatch):
    """Embed few views, and skip the background search, which has its own tests. No result depends on a score."""
    monkeypatch.setattr(BackgroundSearch, "search", lambda *_: None)
    monkeypatch.setattr(enrollment_service, "AUGMENTATION_COUNT", 12)
    monkeypatch.setattr(enrollment_service, "NEGATIVE_PATCH_COUNT", 2)


def get_card_titles(page):
    return page.locator("main .thing:visible .strong")


def run_card_action(page, card, *buttons, name=None):
    page.locator("main .thing", has_text=card).click()
    for button in buttons:
        if name and button == buttons[-1]:
            get_top_dialog(page).get_by_role("textbox").fill(name)
        click_button(get_top_dialog(page), button)
    expect(page.get_by_role("dialog")).to_have_count(0)


@pytest.mark.usefixtures("fast_enrollment")
def test_object_is_taught_renamed_found_by_its_alias_and_corrected(dashboard, hall, app_context, server):
    """Only the cup has a descriptor, so the classifier cannot name another object."""
    embedder = server.container.enrollment_service.embedder
    descriptor = embedder.compute_descriptor(draw_room(), Box(0.68, 0.76, 0.77, 0.85), None)
    EventWriter(app_context.database).add_descriptor(hall.cup, hall.start, descriptor)
    with dashboard("things") as page:
        cards = get_card_titles(page)
        expect(cards).to_have_text(["Bottle", "Cup"])
        run_card_action(page, "cup", "Name it", "Teach", name="tea mug")
        expect(cards).to_have_text(["tea mug", "Bottle"])
        run_card_action(page, "tea mug", "Rename", "Save", name="best mug")
        run_card_action(page, "best mug", "Add another name", "Save", name="beaker")
        assert server.api.get("/api/names").json() == {"best mug": "best mug", "beaker": "best mug"}
        for query in ("beaker", "", "my mug ", ""):
            page.get_by_label("Search things").fill(query)
            expect(cards).to_have_text(["best mug"] if query else ["best mug", "Bottle"])
        run_card_action(page, "best mug", "This is not “best mug”")
        expect(cards).to_have_text(["Bottle", "Cup"])


@pytest.mark.usefixtures("shared")
def test_objects_are_merged_separated_and_erased(dashboard, hall):
    hall.log_builder.put("book", LEFT, 25)
    with dashboard("things") as page:
        cards = get_card_titles(page)
        page.locator("main .thing", has_text="book").click()
        click_button(page, "Merge")
        get_top_dialog(page).get_by_role("button", name="bottle").click()
        click_button(page.get_by_role("dialog", name="Merge these two?"), "Merge")
        expect(cards).to_have_text(["Book", "Cup"])
        page.locator("main .thing", has_text="cup").click()
        click_button(page, "Merge")
        get_top_dialog(page).get_by_role("button", name="book").click()
        expect(get_top_dialog(page)).to_contain_text("in view at the same time")
        click_button(get_top_dialog(page), "Merge anyway")
        expect(cards).to_have_text(["Cup"])
        run_card_action(page, "cup", "Undo merge")
        expect(cards).to_have_text(["Book", "Cup"])
        page.locator("main .thing", has_text="book").click()
        click_button(get_top_dialog(page), "Forget")
        expect(get_top_dialog(page)).to_contain_text(re.compile(r"This deletes \d+ event"))
        click_button(get_top_dialog(page), "Forget")
        expect(cards).to_have_text(["Cup"])


@pytest.mark.usefixtures("fast_enrollment")
def test_photo_is_taught_without_a_warning_about_a_small_video(dashboard, hall, app_context, shared, tmp_path):
    """No object has a descriptor, so none can match the photo."""
    add_file(app_context, write_numbered_clip(tmp_path / "small.mp4", 5), hall.start)
    image = to_jpeg(draw_room())
    snapshot = BackgroundSnapshot(hall.start, image, 160, 96, is_new_view=True, thumbnail=image)
    BackgroundRepository(app_context.database, "small").save_snapshot(snapshot)
    with dashboard("things") as page:
        unseen_section = page.locator("section", has_text="Taught, and not seen yet")
        click_button(page, "Teach a thing")
        page.get_by_label("Name").fill("duck")
        page.get_by_label("Photos").set_input_files(shared / "data/photos/things/duck/teach1.jpg")
        with page.expect_response("**/api/teach") as response:
            click_button(page, "Teach")
        expect(page.get_by_text("Argus now knows “duck”")).to_be_visible()
        assert response.value.json()["warning"] is None
        expect(unseen_section).to_contain_text("duck")
        page.get_by_text("Furniture").click()
        expect(get_card_titles(page)).to_have_text(["Bottle", "Cup", "Couch"])
        page.get_by_label("Search things").fill("my duck ")
        expect(get_card_titles(page)).to_have_count(0)
        expect(unseen_section).to_be_visible()


def test_settings_apply_immediately_and_keep_the_file_comments(dashboard, hall, app_context, tmp_path):
    file = tmp_path / "argus.toml"
    file.write_text("# Mine.\n[storage]\nmax_gb = 10 # plenty\n")
    with FakeLlm("openai", [Say("OK")]) as fake, dashboard("settings") as page:
        click_button(page, "Zones: hall")
        page.get_by_role("application").click(position={"x": 5, "y": 5})
        for key in [*["Shift+ArrowRight"] * 3, "Enter", *["Shift+ArrowDown"] * 9, "Enter"]:
            page.get_by_role("application").press(key)
        page.get_by_label("Zone name").fill("shelf")
        click_button(page, "Save zone")
        expect(page.locator(".zone-name")).to_have_text("shelf")
        [zone] = app_context.get_zones("hall")
        assert (len(zone.points), zone.points[2]) == (3, pytest.approx((0.3, 0.9), abs=0.03))
        page.keyboard.press("Escape")

        storage = page.get_by_role("region", name="Storage")
        expect(storage).to_contain_text("Replay reaches back")
        storage.get_by_label("Cap, in gigabytes").fill("2")
        click_button(storage, "Save")
        expect(storage).to_contain_text("of 2 GB used")

        llm = page.get_by_role("region", name="Language model")
        for label, value in {"Model": "fake-model", "Endpoint": fake.url, "API key": "hunter2"}.items():
            llm.get_by_label(label, exact=True).fill(value)
        click_button(llm, "Save and test")
        expect(llm.get_by_role("status")).to_contain_text("fake-model")
        assert fake.requests[0].headers["authorization"] == "Bearer hunter2"
        expect(llm.get_by_label("API key", exact=True)).to_have_value("")

        leaves, voice = page.get_by_role("region", name="What leaves"), page.get_by_role("region", name="Voice")
        expect(leaves).to_contain_text("Nothing.")
        voice.get_by_label("Speaking").select_option("elevenlabs")
        click_button(voice, "Save")
        expect(leaves).to_contain_text("api.elevenlabs.io")

        click_button(page, "Forget…")
        click_button(page.get_by_role("dialog", name="Forget this time?"), "Forget")
        expect(page.get_by_text("Forgotten, with 7 events.")).to_be_visible()
        expect(storage).to_contain_text("Nothing has been recorded")
    assert file.read_text().startswith("# Mine.\n[storage]\nmax_gb = 2 # plenty\n")


def test_model_list_is_loaded_lazily_and_fills_the_form(dashboard, app_context, tmp_path):
    models = {"seer": {"name": "Seer", "modalities": {"input": ["text", "image"]}}, "talker": {"name": "Talker"}}
    listed = {
        "acme": {"name": "Acme", "npm": "@ai-sdk/openai-compatible", "api": "http://acme.invalid/v1", "models": models}
    }
    (tmp_path / "models.dev.json").write_text(json.dumps(listed))
    app_context.settings = app_context.settings.model_copy(update={"cache": tmp_path})
    with dashboard("settings") as page:
        expect(page.get_by_role("heading", name="Language model")).to_be_visible()
        assert "catalogue" not in page.evaluate("performance.getEntries().map((each) => each.name).join()")
        click_button(page, "Browse models")
        expect(get_top_dialog(page).get_by_role("listitem")).to_have_text(["SeerAcmeVision", "TalkerAcme"])
        get_top_dialog(page).get_by_role("button", name="Talker").click()
        expect(page.get_by_label("Endpoint")).to_have_value("http://acme.invalid/v1")
        expect(page.get_by_label("It may be sent pictures")).not_to_be_checked()


def test_markup_and_formulas_in_names_stay_text(dashboard, hall, app_context):
    change_settings(app_context, {"zones": {"hall": {MARKUP: [[0, 0], [0.3, 0], [0.3, 1], [0, 1]]}}})
    hall.log_builder.put("object", LEFT, 20, name=MARKUP)
    hall.log_builder.put("object", RIGHT, 21, name="=1+1")
    with dashboard() as page:
        expect(ask(page, f"what do you see? {MARKUP}")).to_be_visible()
        for name in ("Live", "Things", "Timeline"):
            page.get_by_role("link", name=name, exact=True).click()
            expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
            expect(page.locator("main button", has_text=MARKUP).first).to_be_visible()
            expect(page.locator("img[src=x]")).to_have_count(0)
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        lines = Path(download.value.path()).read_text(encoding="utf-8-sig").splitlines()
        assert [row["name"] for row in csv.DictReader(lines)][-2:] == [MARKUP, "'=1+1"]


def test_no_script_turns_text_into_markup():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|eval\(")
    assert [path.name for path in STATIC.rglob("*.js") if sinks.search(path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize(("device", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "phone"])
def test_every_page_fits_the_viewport_and_labels_every_control(dashboard, hall, device, scheme):
    hall.log_builder.put("object", LEFT, 20, name="x" * 60)
    with dashboard(device=device, color_scheme=scheme) as page:
        expect(page.get_by_role("heading", name="Live")).to_be_visible()
        for name in PAGES:
            page.evaluate(
                "name => { document.querySelector('main').replaceChildren(); location.hash = `#/${name}?` }", name
            )
            expect(page.get_by_role("heading", level=1)).to_be_focused()
            assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"], name
            unnamed = r"- (button|link|textbox|searchbox|combobox|checkbox|slider|spinbutton|img)(:| \[|$)"
            assert not re.findall(unnamed, page.locator("body").aria_snapshot(), re.MULTILINE), name


def test_download_started_before_page_load_shows_its_progress(dashboard, app_context):
    app_context.models.report("Preparing detector. This happens once.")
    with dashboard() as page:
        bar = page.get_by_role("progressbar", name="Preparing detector")
        expect(bar).to_be_visible()
        app_context.models.report("Preparing detector: 40%")
        expect(bar).to_have_attribute("value", "40")
        app_context.models.report("detector is ready.")
        expect(bar).to_have_count(0)


def test_page_reports_a_disconnection_and_resynchronizes_on_reconnect(browser, container, hall):
    with (
        ExitStack() as first,
        open_dashboard(browser, server := first.enter_context(serve_in_thread(container)), failing=True) as page,
    ):
        expect(get_event_rows(page)).to_have_count(6)
        first.close()
        expect(page.get_by_role("alert")).to_contain_text("Argus is not answering")
        page.get_by_label("Ask a question").fill("where is the cup?")
        page.keyboard.press("Enter")
        expect(page.locator(".bubble.problem")).to_be_visible()
        expect(page.get_by_label("Ask a question")).to_have_value("where is the cup?")
        hall.log_builder.put("book", LEFT, 28)
        with serve_in_thread(container, port=int(server.url.rpartition(":")[2])):
            expect(get_event_rows(page).first).to_have_text("Book appeared at left")
            expect(page.get_by_role("alert")).to_be_hidden()


def test_plain_http_disables_the_microphone_with_a_reason_but_not_typing(dashboard, hall):
    with dashboard(init_script="Object.defineProperty(window, 'isSecureContext', { value: false })") as page:
        click_button(page, "Microphone")
        expect(page.locator(".bubble.problem")).to_contain_text("--lan")
        expect(ask(page, "where is the cup?")).to_contain_text("right")


def test_browser_without_the_link_can_paste_the_token(dashboard, server):
    with dashboard(failing=True) as page:
        page.context.clear_cookies()
        page.goto(server.url)
        page.get_by_label("Access token").fill("wrong")
        click_button(page, "Open the dashboard")
        expect(page.get_by_text("That token was not accepted")).to_be_visible()
        page.get_by_label("Access token").fill(server.token)
        click_button(page, "Open the dashboard")
        expect(page.get_by_role("heading", name="Give Argus something to watch")).to_be_visible()
        assert server.token not in page.url
