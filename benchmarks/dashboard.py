"""The dashboard in real Chromium, and the API under generated requests.

python -m benchmarks.dashboard [first-answer] [large-log] [reconnects] [fuzz]
"""

import statistics
import sys
import time

import psutil
from playwright.sync_api import expect

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.core.time import format_iso
from argus_live.core.time.time_range import DAY
from argus_live.demo.room import draw_room
from argus_live.settings import Settings
from benchmarks.endurance import RECONNECTS, WARM_UP, ResourceUsage, targets
from benchmarks.memory import populate_database
from benchmarks.parts import select_parts
from benchmarks.rig import create_temporary_directory
from memory.repositories.event_writer import EventWriter
from processors.media.images import to_jpeg
from tests.browser import ask, launch_chromium, open_dashboard
from tests.event_log_builder import LEFT, EventLogBuilder
from tests.fuzzing import fuzz_api
from tests.hall import populate_hall
from tests.server import serve_in_thread, start_argus_process

EVENT_COUNT, PICTURE_COUNT, ROUND_COUNT = 1_000_000, 5000, 4

TIMING_SCRIPT = """
let [pending, answered] = [0, 0];
const [plainFetch, plainJson] = [fetch, Response.prototype.json];
window.fetch = (...given) => (pending++, plainFetch(...given));
Response.prototype.json = function () {
  return plainJson.call(this).finally(() => (pending--, (answered += this.url.includes("/api/events?"))));
};
const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
window.untilDrawn = async (began, before = answered) => {
  while (answered === before || pending) await new Promise((resolve) => setTimeout(resolve, 1));
  await frame();
  return performance.now() - began;
};
window.loaded = untilDrawn(0);
window.whenListed = (text) => new Promise((resolve) => {
  const watcher = new MutationObserver(() => {
    if (!document.querySelector(".events .what")?.textContent.includes(text)) return;
    watcher.disconnect();
    frame().then(() => resolve(Date.now()));
  });
  watcher.observe(document.body, { childList: true, subtree: true });
});
"""
"""`untilDrawn` ends with the first frame painted after the list, the strips and the chart have all been answered."""

OPEN_TIMELINE_SCRIPT = (
    "() => { const began = performance.now(); location.hash = '#/timeline'; return untilDrawn(began) }"
)
FILTER_SCRIPT = """(values) => {
  const [form, began] = [document.querySelector("form.filters"), performance.now()];
  form.reset();
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  form.dispatchEvent(new Event("input"));
  return untilDrawn(began);
}"""
RECONNECT_SCRIPT = """async (number) => {
  const events = new EventSource(`/api/events/stream?conversation=${number}`);
  const video = new WebSocket(`ws://${location.host}/api/live?source=sample&jpeg=${number % 4 === 1}`);
  await Promise.all([
    new Promise((resolve) => events.addEventListener("ready", resolve)),
    new Promise((resolve) => (video.onmessage = ({ data }) => data instanceof Blob && resolve())),
  ]);
  events.close();
  video.close();
  await new Promise((resolve) => (video.onclose = resolve));
}"""


def report_latency(description, times, target):
    print(f"{description}: median {statistics.median(times):.0f} ms")
    targets.check(f"  the slowest of {len(times)}", max(times), target, " ms")


def measure_first_answer():
    """Time from starting the command on an empty data directory, through "Try the sample", to the keys' location."""
    with create_temporary_directory(), launch_chromium() as browser:
        start_time = time.monotonic()
        with start_argus_process("run") as server, open_dashboard(browser, server) as page:
            page.get_by_role("button", name="Try the sample").click()
            expect(page.locator(".box.named")).to_contain_text("keys")
            expect(ask(page, "Where are my keys?")).to_contain_text("table")
            targets.check("from the command to the first answer", time.monotonic() - start_time, 120, " s")


def measure_large_log():
    """A year's log, its newest events with thumbnails."""
    with create_temporary_directory():
        container = Container(app_context := AppContext(Settings()))
        populate_database(app_context, EVENT_COUNT)
        picture = EventWriter(app_context.database).add_picture("hall", time.time(), to_jpeg(draw_room(), 640))
        app_context.database.execute(
            "update events set picture = ? where id > ?", [picture, EVENT_COUNT - PICTURE_COUNT]
        )
        print(f"{app_context.event_log.get_last_id():,} events")
        with serve_in_thread(container) as server, launch_chromium() as browser:
            time_timeline(browser, server)
            time_events(browser, server)
        container.stop()


def time_timeline(browser, server):
    old_range = {"from": format_iso(time.time() - 200 * DAY)[:16], "to": format_iso(time.time() - 170 * DAY)[:16]}
    filters = [
        {"source": "porch"},
        {"thing": "keys"},
        {"thing": "person"},
        {"kind": "offline"},
        {"zone": "top-left"},
        {"period": "168"},
        {"period": "custom", **old_range},
        {"search": "cup moved"},
        {"search": "zebra"},
        {"source": "hall", "thing": "bottle", "kind": "disappeared", "zone": "center"},
        {"thing": "person", "kind": "hidden"},
    ]
    with open_dashboard(browser, server, "timeline", init_script=TIMING_SCRIPT) as page:
        print(f"the very first load of the whole page: {page.evaluate('loaded'):.0f} ms")
        open_times, filter_times = [], {}
        for _ in range(ROUND_COUNT):
            page.get_by_role("link", name="Things").click()
            expect(page.get_by_role("heading", name="Things")).to_be_visible()
            page.wait_for_timeout(500)
            open_times.append(page.evaluate(OPEN_TIMELINE_SCRIPT))
            expect(page.locator(".events > li")).to_have_count(30)
            for values in filters:
                page.wait_for_timeout(300)
                filter_times.setdefault(str(values), []).append(page.evaluate(FILTER_SCRIPT, values))
    for values, times in filter_times.items():
        print(f"  {values}: {statistics.median(times):.0f} ms")
    report_latency("opening the timeline", open_times, 300)
    report_latency("changing its filters", [time for times in filter_times.values() for time in times], 300)


def time_events(browser, server):
    """From before the event's transaction to the first frame that shows its row."""
    log_builder = EventLogBuilder(server.container.app_context, "desk", start=time.time())
    for name in ("live", "timeline"):
        with open_dashboard(browser, server, name, init_script=TIMING_SCRIPT) as page:
            expect(page.locator(".events > li").first).to_be_visible()
            times = []
            for number in range(25):
                label = f"parcel {name} {number}"
                page.evaluate("text => { window.listed = whenListed(text) }", label[1:])
                page.wait_for_timeout(300)
                start_time = time.time()
                with server.container.observation_writer.batch():
                    log_builder.put(label, LEFT, start_time - log_builder.start)
                times.append(page.evaluate("listed") - start_time * 1000)
            report_latency(f"an event to the {name} page", times, 200)


def measure_reconnections():
    """A page's two connections, the event stream and a camera's video, are opened, used and dropped."""
    with (
        create_temporary_directory(),
        start_argus_process("demo") as server,
        launch_chromium() as browser,
        open_dashboard(browser, server, "things") as page,
    ):
        expect(page.get_by_text("On the coffee table")).to_be_visible(timeout=300_000)
        process, usages = psutil.Process(server.process.pid), []
        for number in range(WARM_UP + RECONNECTS):
            page.evaluate(RECONNECT_SCRIPT, number)
            usages.append(ResourceUsage.from_process(process))
        usages[-1].check_against(usages[WARM_UP - 1])
        page.get_by_role("link", name="Live").click()
        expect(ask(page, "Where are my keys?")).to_contain_text("table")


def run_fuzzing():
    with create_temporary_directory() as directory:
        container = Container(AppContext(Settings(server={"requests_per_second": 10_000})))
        hall = populate_hall(container.app_context, directory)
        with serve_in_thread(container) as server:
            print(f"{fuzz_api(server, hall, examples=50)} generated requests, and no failure")
        container.stop()


if __name__ == "__main__":
    parts = {
        "first-answer": measure_first_answer,
        "large-log": measure_large_log,
        "reconnects": measure_reconnections,
        "fuzz": run_fuzzing,
    }
    for name in select_parts(parts):
        print(f"\n{name}", flush=True)
        parts[name]()
    sys.exit(targets.missed)
