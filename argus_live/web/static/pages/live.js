// The Live page: camera tiles, the chat panel, recent events, watches and states.

import { createEmptyState, h, createHeading, createIcon } from "../dom.js";
import { subscribe, sources, publish } from "../event_stream.js";
import { createCameraTile } from "../components/camera.js";
import { getChatPanel } from "../components/chat.js";
import { createEventList } from "../components/event_list.js";
import { createStatesCard } from "../components/states.js";
import { createWatchesCard } from "../components/watches.js";
import { createAddSourcePage, openDeviceCameraDialog } from "./add_source.js";

export function createLivePage(signal) {
  const listCameraNames = () =>
    sources.filter((source) => source.live && source.state !== "stopped").map((source) => source.name);
  const cameraNames = listCameraNames();
  subscribe("sources", () => String(listCameraNames()) !== String(cameraNames) && publish("reload"), signal);
  if (!sources.length) return createAddSourcePage();

  const recentEvents = createEventList(signal, {
    getFilters: () => ({ cameras_only: true }),
    pageSize: 6,
    isPaginated: false,
    emptyState: h("p.muted", "Nothing yet. Put something down in view, or move it."),
  });
  recentEvents.reload();
  const startButton = h("button.primary", { onclick: openDeviceCameraDialog }, "Use this device’s camera");
  const emptyState = h(
    ".card",
    createEmptyState("live", "No camera is on", "You can still ask about what Argus has seen.", startButton),
  );
  return h(
    "div",
    createHeading("Live", h("a.button.small", { href: "#/add" }, createIcon("plus"), "Add a camera")),
    h(
      ".beside",
      h(".cameras", cameraNames.length ? cameraNames.map((name) => createCameraTile(name, signal)) : emptyState),
      getChatPanel(),
      h(
        ".activity-cards",
        h(
          "section.card.padded",
          { "aria-label": "Just now" },
          h(".heading", h("h2", "Just now"), h("a", { href: "#/timeline" }, "All events")),
          recentEvents.element,
        ),
        h(".stack", createWatchesCard(signal), createStatesCard(signal)),
      ),
    ),
  );
}
