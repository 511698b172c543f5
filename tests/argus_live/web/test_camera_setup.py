"""Adding a discovered camera and a listed webcam in the dashboard."""

import re

import av
from av.device import DeviceInfo
from playwright.sync_api import expect

from argus_live.web.routes import discovery
from processors.discovery.ws_discovery import OnvifDevice
from processors.media import webcam_source
from tests.browser import click_button, get_top_dialog
from tests.clips import write_numbered_clip
from tests.onvif_camera import PASSWORD, USERNAME, serve_onvif
from tests.rtsp import RtspServer


def test_discovered_camera_is_filled_in_assessed_and_added(dashboard, tmp_path, monkeypatch):
    with (
        RtspServer(tmp_path, PASSWORD) as rtsp,
        serve_onvif(rtsp.port) as address,
        dashboard("add", failing=True) as page,
    ):
        monkeypatch.setattr(discovery, "discover_devices", lambda: [OnvifDevice(address, "<b>Hall</b>")])
        for path, size in {"main": (1280, 720), "sub": (640, 360)}.items():
            rtsp.publish(write_numbered_clip(tmp_path / f"{path}.mp4", 50, size, keyframes=5), path)
        page.get_by_role("button", name="Add a network camera").click()
        form = get_top_dialog(page)
        click_button(form, "Search my network")
        click_button(form, f"<b>Hall</b> at {address}")
        form.get_by_label("User name").fill(USERNAME)
        form.get_by_label("Password").fill(PASSWORD)
        click_button(form, "Test")
        expect(form.get_by_alt_text("A frame from the camera")).to_have_js_property("naturalWidth", 640)
        expect(form).to_contain_text("Set the sub-stream to 720p")
        expect(form.get_by_role("status")).to_be_in_viewport()
        expect(form.get_by_label("Sub-stream address")).to_have_value(rtsp.url("sub"))
        form.get_by_label("Sub-stream address").fill(rtsp.url("missing"))
        click_button(form, "Test")
        expect(form.get_by_role("status")).to_contain_text(re.compile("sub-?stream", re.IGNORECASE))
        expect(form.get_by_role("status")).not_to_contain_text("The camera works")
        form.get_by_label("Sub-stream address").fill(rtsp.url("sub"))
        click_button(form, "Add camera")
        expect(form).to_be_hidden()
    assert rtsp.url("main") in (tmp_path / "argus.toml").read_text()


def test_only_a_listed_webcam_can_be_added(dashboard, tmp_path, monkeypatch):
    monkeypatch.setattr(av, "enumerate_input_devices", lambda _: [DeviceInfo("/dev/video9", "Desk", False, ["video"])])
    monkeypatch.setattr(webcam_source, "_open_device", lambda *_: av.open("testsrc=s=1280x720:d=3", format="lavfi"))
    with dashboard("add") as page:
        for source in ("0", str(tmp_path), "webcam:Capture screen 0"):
            response = page.request.post(page.url.split("#")[0] + "api/webcams", data={"name": "x", "source": source})
            assert "webcam was not found" in response.text()
        page.get_by_role("button", name="Desk").wait_for()
        page.get_by_role("button", name="Desk").click()
        click_button(get_top_dialog(page), "Test")
        expect(get_top_dialog(page).get_by_role("status")).to_contain_text("1280×720. That is good enough.")
        click_button(get_top_dialog(page), "Add camera")
        expect(get_top_dialog(page)).to_be_hidden()
    assert "webcam:Desk" in (tmp_path / "argus.toml").read_text()
