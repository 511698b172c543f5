// The application shell: routing, connection status and notices.

import { isSampleTab, ApiError } from "./api.js";
import { createEmptyState, runPeriodically, setChildren, h, createIcon, showToast } from "./dom.js";
import { connectStream, isSample, subscribe, refreshSources } from "./event_stream.js";
import { capitalize } from "./format.js";
import { rewordForPage } from "./messages.js";
import { createAddSourcePage } from "./pages/add_source.js";
import { createLivePage } from "./pages/live.js";
import { createSettingsPage } from "./pages/settings.js";
import { createObjectsPage } from "./pages/objects.js";
import { createTimelinePage } from "./pages/timeline.js";
import { createVideosPage } from "./pages/videos.js";
import { createInboxButton } from "./components/alerts.js";
import { createDeviceBadge, resumeCamera } from "./components/media_devices.js";
import { showProgress } from "./components/progress.js";
import { showSampleBanner, stopSample } from "./components/sample.js";

const TABS = {
  live: createLivePage,
  things: createObjectsPage,
  timeline: createTimelinePage,
  videos: createVideosPage,
  settings: createSettingsPage,
};
const PAGES = new Map([...Object.entries(TABS), ["add", createAddSourcePage]]);
const SOURCES_REFRESH_INTERVAL_S = 3;

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const banner = document.getElementById("connection");
let pageController = new AbortController();
let hasConnected = false;

/** A page is `async (signal, parameters) => element`, and stops its work when `signal` aborts. */
async function renderPage(event) {
  pageController.abort();
  const { signal } = (pageController = new AbortController());
  const [path, query] = location.hash.slice(2).split("?");
  const name = PAGES.has(path) ? path : "live";
  if (name === "add" && isSampleTab) return stopSample("#/add");
  for (const link of nav.children) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  document.title = `${capitalize(name)} · Argus Live`;
  const page = await refreshSources()
    .then(() => PAGES.get(name)(signal, new URLSearchParams(query)))
    .catch((error) => {
      if (!(error instanceof ApiError)) throw error;
      return createEmptyState(
        "network",
        "This page could not be loaded",
        error.message,
        h("button", { onclick: renderPage }, "Try again"),
      );
    });
  if (signal.aborted) return;
  setChildren(main, page);
  if (event) {
    scrollTo(0, 0);
    main.querySelector("h1")?.focus({ preventScroll: true });
  }
}

setChildren(
  nav,
  Object.keys(TABS).map((name) => h("a", { href: `#/${name}` }, createIcon(name), capitalize(name))),
);
document.getElementById("device").append(createDeviceBadge(), createInboxButton());

subscribe("disconnected", () => {
  if (banner.hidden)
    setChildren(banner, "Argus is not answering. This page will carry on when it is back.").hidden = false;
});
subscribe("ready", ({ notices }) => {
  banner.hidden = true;
  notices.forEach(showProgress);
  // Render after the stream opens, so that no event is missed between the query and the subscription.
  if (main.querySelector("h1")) refreshSources();
  else renderPage();
  if (hasConnected) return;
  hasConnected = true;
  if (isSample) showSampleBanner();
  resumeCamera();
});
subscribe("erased", () => {
  for (const alert of document.querySelectorAll(".toast.alert")) alert.remove();
  // Every dialog that shows recorded pictures is wide or has an event list.
  for (const dialog of document.querySelectorAll("dialog.wide, dialog:has(.events)")) dialog.close();
  // Settings shows no erased content, and may hold unsaved input.
  if (!location.hash.startsWith("#/settings")) renderPage();
});
subscribe("settings", refreshSources);
subscribe("event", (event) => event.object === null && refreshSources());
subscribe("notice", ({ text }) => showProgress(text) || showToast(rewordForPage(text)));
subscribe("reload", renderPage);
addEventListener("hashchange", renderPage);
for (const type of ["error", "unhandledrejection"]) {
  addEventListener(type, (event) => {
    const failure = event.reason ?? event.error;
    if (!(failure instanceof ApiError) && failure?.name !== "AbortError") return;
    event.preventDefault();
    if (failure instanceof ApiError && banner.hidden) showToast(failure.message, "problem");
  });
}

runPeriodically(SOURCES_REFRESH_INTERVAL_S, new AbortController().signal, refreshSources);
connectStream();
