// The camera tile: live video with overlays for objects, tracks and zones.

import { getJson, sendPost } from "../api.js";
import { coalesceCalls, setChildren, h, createIcon, createIconButton, reconcileList } from "../dom.js";
import { subscribe, refreshSources, findSource } from "../event_stream.js";
import { capitalize, formatObjectTitle } from "../format.js";
import { setBoundingBox, setAspectRatio, createZoneLayer } from "./overlay.js";
import { streamLiveVideo } from "./live_decoder.js";
import { teachFromPicture } from "./teach.js";
import { openObjectDialog } from "./object_card.js";

const TRACK_TIMEOUT_MS = 3000;
const OVERLOAD_MESSAGE =
  "This machine cannot keep up, so the picture is examined less often. It is all still recorded.";
const STATE_MESSAGES = {
  connecting: "Connecting…",
  online: "Waiting for the picture…",
  offline: "Offline",
  paused: "Paused",
};

export function createCameraTile(name, pageSignal) {
  const canvas = h("canvas", { role: "img", "aria-label": `Live picture from ${name}` });
  const [zoneContainer, objectLayer, trackLayer, statusOverlay, state] = [
    h(".layer"),
    h(".layer"),
    h(".layer"),
    h(".status-overlay"),
    h("span.state"),
  ];
  const frame = h(".picture", canvas, zoneContainer, trackLayer, objectLayer);
  let [frameTime, streamController, trackTimer, renderedKey] = [];
  const teachButton = h(
    "button.small",
    { disabled: true, onclick: () => teachFromPicture(name, canvas, frameTime) },
    createIcon("frame"),
    "Teach a thing",
  );
  const [screen, warningLine] = [h(".screen", frame, statusOverlay), h("p.warning-line")];
  const labelsButton = createIconButton(
    "labels",
    "Names and zones",
    () => (labelsButton.ariaPressed = String(!frame.classList.toggle("unmarked"))),
  );
  labelsButton.ariaPressed = "true";
  const fullScreenButton =
    document.fullscreenEnabled && createIconButton("enlarge", "Full screen", () => screen.requestFullscreen());
  const resumeButton = h(
    "button.small",
    { onclick: () => sendPost("cameras/pause", { name, paused: false }).then(refreshSources) },
    "Resume",
  );
  const tile = h(
    "section.card.camera",
    { "aria-label": name },
    screen,
    h("footer", h("h2", name), state, labelsButton, fullScreenButton, teachButton),
    warningLine,
  );

  function onFrame(time) {
    frameTime = time;
    if (!statusOverlay.hidden || frame.dataset.width != canvas.width)
      setAspectRatio(frame, (frame.dataset.width = canvas.width), canvas.height);
    statusOverlay.hidden = true;
    teachButton.disabled = findSource(name)?.state !== "online";
  }

  function onMovers(records) {
    reconcileList(
      trackLayer,
      records,
      (mover) => mover.track,
      (mover) => h(".box.mover", h("span", mover.label, h("small", ` track ${mover.track}`))),
    );
    records.forEach((mover, index) => setBoundingBox(trackLayer.children[index], mover.box));
    clearTimeout(trackTimer);
    trackTimer = setTimeout(setChildren, TRACK_TIMEOUT_MS, trackLayer);
  }

  const loadObjects = coalesceCalls(async () => {
    const records = findSource(name)?.state === "online" ? await getJson("objects/in-view", { source: name }) : [];
    reconcileList(
      objectLayer,
      records,
      (object) => [object.id, formatObjectTitle(object), object.state, object.box],
      createObjectBox,
    );
  });

  function renderSource() {
    const source = findSource(name);
    setChildren(warningLine, source?.state === "online" && (source.problem ?? (source.slowed && OVERLOAD_MESSAGE)));
    const key = JSON.stringify([source?.state, source?.problem, source?.zones]);
    if (key === renderedKey) return;
    renderedKey = key;
    // A file sends its first frame while it is still waiting for the models.
    if (!["connecting", "online"].includes(source?.state)) {
      streamController?.abort();
      streamController = null;
    } else if (!streamController) {
      streamController = new AbortController();
      streamLiveVideo(name, canvas, AbortSignal.any([pageSignal, streamController.signal]), { onFrame, onMovers });
    }
    if (!STATE_MESSAGES[source?.state]) return;
    setChildren(zoneContainer, createZoneLayer(source.zones));
    setChildren(state, source.state === "online" ? "Live" : capitalize(source.state)).dataset.state = source.state;
    setChildren(
      statusOverlay,
      h("p.strong", STATE_MESSAGES[source.state]),
      source.problem && h("p", source.problem),
      source.state === "paused" && resumeButton,
    ).hidden = false;
    teachButton.disabled = true;
    loadObjects();
  }

  subscribe("sources", renderSource, pageSignal);
  subscribe("event", (event) => event.source === name && loadObjects(), pageSignal);
  for (const change of ["things", "answer"]) subscribe(change, loadObjects, pageSignal);
  renderSource();
  return tile;
}

function createObjectBox(object) {
  const [left, top] = object.box;
  const edge = [top < 0.08 && ".below", left > 0.75 && ".align-right"].filter(Boolean).join("");
  const label = h(
    "button",
    { onclick: () => openObjectDialog(object) },
    formatObjectTitle(object),
    h("small", ` #${object.id}`),
  );
  return setBoundingBox(
    h(
      `.box.${object.furniture && !object.name ? "furniture" : object.name || object.probable ? "named" : "plain"}.${object.state}${edge}`,
      label,
    ),
    object.box,
  );
}
