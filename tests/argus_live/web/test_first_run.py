"""From an empty data directory to a live view, for each of the four source types, with the real pipeline."""

import base64
import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from playwright.sync_api import expect

from argus_live.core.settings_updates import change_settings
from processors.media.images import from_jpeg
from tests.browser import PHONE, ask, click_button, get_top_dialog
from tests.clips import draw_numbered_frame, read_frame_number, write_clip, write_numbered_clip
from tests.polling import wait_until
from tests.rtsp import RtspServer

pytestmark = pytest.mark.usefixtures("shared")

INDEXING_TIMEOUT_MS = 200_000
"""Background jobs run at a low priority, so they are many times slower on a busy machine."""

CAPTIONS = "WEBVTT\n\n00:01.000 --> 00:03.000\nGood morning.\n\n00:06.000 --> 00:08.000\nThe kettle is on.\n"

DRAGGED = """(bytes) => {
  const dragged = new DataTransfer();
  dragged.items.add(new File([new Uint8Array(bytes)], "shift.mp4"));
  return dragged;
}"""


def choose_source_type(page, label):
    page.get_by_role("button", name=label).click()


def read_canvas_number(canvas):
    return read_frame_number(
        from_jpeg(base64.b64decode(canvas.evaluate("c => c.toDataURL('image/jpeg')").split(",")[1]))
    )


def test_sample_plays_with_overlays_and_its_keys_are_enrolled_by_a_box(dashboard, server, app_context):
    watch = server.api.post("/api/watches", json={"what": "anything", "kinds": ["appeared"], "once": True}).json()
    with dashboard(failing=True) as page:
        choose_source_type(page, "Try the sample")
        camera = page.get_by_role("region", name="sample")
        expect(camera.locator("canvas")).to_have_attribute("data-codec", "h264")
        expect(camera.get_by_text("hall table")).to_be_visible()
        click_button(page, "Where are my keys?")
        expect(camera.locator(".box.mover")).to_contain_text("person")
        expect(page.locator(".bubble.argus")).to_contain_text("hall table")
        expect(camera.locator(".box.named.visible")).to_contain_text("probably keys")
        expect(page.get_by_role("region", name="Just now").locator("img").first).to_be_visible()
        click_button(camera, "Teach a thing")
        area = get_top_dialog(page).get_by_role("application").bounding_box()
        page.mouse.move(area["x"] + area["width"] * 0.19, area["y"] + area["height"] * 0.48)
        page.mouse.down()
        page.mouse.move(area["x"] + area["width"] * 0.265, area["y"] + area["height"] * 0.6, steps=3)
        page.mouse.up()
        get_top_dialog(page).get_by_label("Name").fill("house keys")
        click_button(get_top_dialog(page), "Teach")
        expect(camera.locator(".box.named", has_text="house keys")).to_be_visible()
        expect(ask(page, "where are my house keys?")).to_contain_text("table")
        click_button(page, "Stop the sample")
        expect(page.get_by_role("heading", name="Give Argus something to watch")).to_be_visible()
    assert (app_context.sources.list_all(), server.api.get("/api/names").json()) == ([], {})
    assert [item["id"] for item in server.api.get("/api/watches").json()] == [watch["id"]]
    assert server.api.get("/api/events?sample=true").status_code == 410


@pytest.fixture
def lan(app_context):
    change_settings(app_context, {"server": {"lan": True}})


def test_phone_camera_streams_over_https_across_navigation_until_stopped(lan, dashboard):
    with dashboard(device=PHONE) as page:
        assert page.url.startswith("https://")
        choose_source_type(page, "Use this device’s camera")
        get_top_dialog(page).get_by_label("Name").fill("desk")
        get_top_dialog(page).get_by_label("Listen for spoken questions too").uncheck()
        click_button(page, "Start")
        expect(
            page.get_by_role("region", name="desk").locator("canvas[data-codec=h264], canvas[data-codec=vp8]")
        ).to_be_visible()
        page.get_by_role("link", name="Timeline").click()
        expect(page.get_by_text("desk came online")).to_be_visible()
        click_button(page, "Stop camera")
        expect(page.get_by_text("desk went offline")).to_be_visible()


def test_network_camera_is_tested_added_relayed_paused_and_removed(dashboard, container, tmp_path):
    container.cameras.start()
    settings = tmp_path / "argus.toml"
    with RtspServer(tmp_path, password="p@ss/word") as rtsp, dashboard(failing=True) as page:
        address = rtsp.publish(write_numbered_clip(tmp_path / "door.mp4", 600, (320, 192), keyframes=5))
        choose_source_type(page, "Add a network camera")
        form = get_top_dialog(page)
        for label, value in {"Name": "door", "Address": address, "User name": "admin", "Password": "wrong"}.items():
            form.get_by_label(label, exact=True).fill(value)
        click_button(form, "Test")
        expect(form.get_by_role("status")).to_contain_text("password")
        form.get_by_label("Password").fill("p@ss/word")
        click_button(form, "Test")
        expect(form.get_by_alt_text("A frame from the camera")).to_be_visible()
        click_button(form, "Add camera")
        canvas = page.locator("canvas")
        expect(canvas).to_have_attribute("data-codec", "h264")
        first = read_canvas_number(canvas)
        assert wait_until(lambda: read_canvas_number(canvas) > first)
        page.get_by_role("link", name="Settings").click()
        click_button(page, "Pause: door")
        expect(page.get_by_role("button", name="Resume: door")).to_be_visible()
        assert "paused = true" in settings.read_text()
        assert "p@ss" not in page.content()
        click_button(page, "Remove: door")
        click_button(get_top_dialog(page), "Remove")
        expect(page.get_by_role("button", name="Forget: door")).to_be_visible()
        assert "door" not in settings.read_text()


def test_unsupported_codec_falls_back_to_jpeg_and_a_rotated_camera_is_upright(dashboard, container, tmp_path):
    container.cameras.add(str(write_numbered_clip(tmp_path / "yard.mp4", 600, codec="libx265")))
    container.cameras.add(str(write_numbered_clip(tmp_path / "gate.mp4", 600, rotation=90)))
    with dashboard() as page:
        canvas = page.locator("canvas[data-codec=mjpeg]")
        first = read_canvas_number(canvas)
        assert wait_until(lambda: read_canvas_number(canvas) > first)
        assert wait_until(lambda: read_canvas_number(page.locator("canvas[data-codec=h264]"))) < 600


def test_rotation_setting_applies_to_the_live_view_and_the_zone_editor(dashboard, container, tmp_path):
    change_settings(container.app_context, {"rotation": {"gate": 90}})
    images = [np.ascontiguousarray(np.rot90(draw_numbered_frame(77), -1))] * 1200
    container.cameras.add(str(write_clip(tmp_path / "gate.mp4", images)))

    def assert_upright(canvas):
        expect(canvas).to_have_js_property("width", 160)
        bounds = canvas.bounding_box()
        assert (read_canvas_number(canvas), bounds["width"] / bounds["height"]) == (77, pytest.approx(160 / 96, 0.01))

    with dashboard(failing=True) as page:
        assert_upright(page.locator("canvas[data-codec]"))
        page.get_by_role("link", name="Settings").click()
        click_button(page, "Zones: gate")
        assert_upright(get_top_dialog(page).locator("canvas[data-codec]"))
        expect(page.get_by_role("button", name="Save zone")).to_be_in_viewport(ratio=1)


def test_rejected_websocket_falls_back_to_polling_still_images(dashboard, container, tmp_path):
    refused = "window.WebSocket = class extends WebSocket { constructor(to) { super(to.replace('/live', '/none')) } }"
    container.cameras.add(str(write_numbered_clip(tmp_path / "yard.mp4", 600)))
    with dashboard(init_script=refused, failing=True) as page:
        canvas = page.locator("canvas[data-codec=still]")
        first = read_canvas_number(canvas)
        assert wait_until(lambda: read_canvas_number(canvas) > first)


@pytest.fixture
def disable_text_indexing(app_context):
    change_settings(app_context, {"library": {"read_screen": False, "transcribe": "off"}})


@pytest.mark.usefixtures("disable_text_indexing")
def test_video_is_added_by_drop_or_url_and_a_non_video_is_rejected(dashboard, server, tmp_path):
    clip = write_numbered_clip(tmp_path / "shift.mp4", 20)
    write_numbered_clip(tmp_path / "lecture.mp4", 10)
    site = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
    # Without a GPU, the progress bar's animation competes with the indexing jobs for the CPU.
    with site, dashboard(failing=True, reduced_motion="reduce") as page:
        page.dispatch_event(
            ".first-run", "drop", {"dataTransfer": page.evaluate_handle(DRAGGED, list(clip.read_bytes()))}
        )
        expect(page.get_by_role("link", name="shift")).to_be_visible()
        with page.expect_file_chooser() as chooser:
            click_button(page, "Choose a file")
        chooser.value.set_files({"name": "notes.mp4", "mimeType": "video/mp4", "buffer": b"not a video"})
        expect(page.locator(".toast.problem")).to_contain_text("notes.mp4")
        for name in ("lecture", "nothing"):
            click_button(page, "Import from a link")
            get_top_dialog(page).get_by_label("Link").fill(f"http://127.0.0.1:{site.server_port}/{name}.mp4")
            click_button(get_top_dialog(page), "Import")
            expect(page.get_by_role("dialog")).to_have_count(0)
        expect(page.get_by_role("link", name="lecture")).to_be_visible(timeout=INDEXING_TIMEOUT_MS)
        expect(page.get_by_role("list", name="Imports").locator(".problem")).to_contain_text("404")
        site.shutdown()
    assert sorted(job["stage"] for job in server.api.get("/api/jobs").json()) == ["done", "done", "failed"]


@pytest.mark.usefixtures("disable_text_indexing")
def test_moved_video_is_relinked_and_its_tree_and_transcript_drive_the_player(dashboard, container, tmp_path):
    clip = write_numbered_clip(tmp_path / "talk.mp4", 100)
    clip.with_suffix(".vtt").write_text(CAPTIONS)
    container.indexing_service.index(clip)
    moved = clip.rename(tmp_path / "elsewhere.mp4")
    with dashboard("videos") as page:
        page.get_by_role("link", name="The file has moved").click()
        with page.expect_file_chooser() as chooser:
            click_button(page, "Find the file")
        chooser.value.set_files(moved)
        expect(page.locator("video")).to_have_js_property("videoWidth", 160)
        expect(page.get_by_role("button", name="Sound off")).to_be_visible()
        contents = page.get_by_role("region", name="Contents")
        expect(contents.locator(".tree .tree li").first).to_be_visible()
        page.get_by_label("Search the transcript").fill("KETTLE")
        line = page.locator(".passages li")
        expect(line).to_have_text(["0:06The kettle is on."])
        line.get_by_role("button").click()
        expect(line).to_have_attribute("aria-current", "true")
        expect(page.locator(".clock")).to_have_text(re.compile("0:0[6-9]|0:10"))
