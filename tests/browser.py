"""Real Chromium, through Playwright. A page fails on any console error and on any request to another origin.

with launch_chromium(camera="clip.y4m") as browser, open_dashboard(browser, server) as page: ...
"""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.requirements import require_program

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}

TIMEOUT_MS = 60_000
"""Generous, so that a busy machine does not fail a test. Only a failing test waits this long."""

DISABLED_FEATURES = [
    "WebRtcHideLocalIpsWithMdns",
    # Each browser context would preload the address bar's pop-ups and a spare renderer, for 1.5 s of CPU time.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "SpareRendererForSitePerProcess",
]
FLAGS = [
    "--allow-loopback-in-peer-connection",
    "--autoplay-policy=no-user-gesture-required",
    "--disable-background-networking",
    "--disable-component-update",
    f"--disable-features={','.join(DISABLED_FEATURES)}",
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
]

expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def launch_chromium(camera=None, microphone=None, flags=()):
    """`camera` is a Y4M or MJPEG file, and `microphone` a WAV file (add `%noloop` to play it once)."""
    files = {"video": camera, "audio": microphone}
    fakes = [f"--use-file-for-fake-{kind}-capture={path}" for kind, path in files.items() if path]
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=require_program("chromium"), args=[*FLAGS, *fakes, *flags]
        )
        try:
            yield launched
        finally:
            launched.close()


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, asyncio tests cannot."""
    with launch_chromium() as launched:
        yield launched


@contextmanager
def open_dashboard(browser, server, path="", *, device=DESKTOP, failing=False, init_script=None, **options):
    """Open the dashboard, signed in. With `failing`, console errors about failed requests are expected."""
    context = browser.new_context(**device, locale="en-GB", ignore_https_errors=True, **options)
    context.set_default_timeout(TIMEOUT_MS)
    page, errors = context.new_page(), []
    if init_script:
        page.add_init_script(init_script)

    def on_console_message(message):
        expected = failing and message.text.startswith(("Failed to load resource", "WebSocket connection"))
        if message.type == "error" and not expected:
            errors.append(f"{message.text} ({message.location['url']})")

    def on_request(request):
        address = request.url.removeprefix("blob:").replace("ws", "http", request.url.startswith("ws"))
        if not address.startswith((f"{server.url}/", "data:")):
            errors.append(f"a request to {request.url}")

    page.on("console", on_console_message)
    page.on("pageerror", lambda error: errors.append(error.stack or error.message))
    page.on("websocket", on_request)
    context.on("request", on_request)
    try:
        page.goto(f"{server.link}#/{path}")
        yield page
    except Exception as error:
        error.add_note(f"The page's faults: {errors}")
        raise
    else:
        assert not errors
    finally:
        context.close()


def click_button(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def get_top_dialog(page):
    return page.get_by_role("dialog").last


def ask(page, question):
    """Type a question, and return the reply's bubble once it is complete."""
    replies = page.locator(".bubble.argus:not([aria-busy])")
    before = replies.count()
    page.get_by_label("Ask a question").fill(question)
    page.keyboard.press("Enter")
    expect(replies).to_have_count(before + 1)
    return replies.nth(before)
