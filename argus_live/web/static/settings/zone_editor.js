// Drawing a source's polygons: zones, which answers name, and masks, in which nothing is detected.

import { getJson, ApiError } from "../api.js";
import { coalesceCalls, setChildren, h, createIconButton, svg } from "../dom.js";
import { subscribe, findSource } from "../event_stream.js";
import {
  createCheckbox,
  openDialog,
  createField,
  createForm,
  createInput,
  createSubmitButton,
} from "../components/forms.js";
import { streamLiveVideo } from "../components/live_decoder.js";
import {
  createCoverPicture,
  setBoundingBox,
  createPointPicker,
  setAspectRatio,
  createZoneLayer,
} from "../components/overlay.js";
import { saveSettings } from "./form.js";

const MAX_CORNERS = 64;

export function editZones(sourceName) {
  openDialog(`Zones of ${sourceName}`, (_, signal) => buildEditor(sourceName, signal), "wide");
}

function buildEditor(sourceName, signal) {
  const [zones, masks, draft, chips] = [h(".layer"), h(".layer.masks"), h(".layer.draft"), h("ul.row")];
  const nameInput = createInput("name", { required: true, maxlength: 60, placeholder: "hall table" });
  const maskOption = createCheckbox("isMask", "Ignore this area, as for a television or a mirror");
  let corners = [];

  const savePolygon = (section, name, points) => saveSettings({ [section]: { [sourceName]: { [name]: points } } });

  function buildChip(section, name) {
    const deleteButton = createIconButton("close", `Delete ${name}`, () => savePolygon(section, name, null));
    return h("li.chip", section === "masks" ? `Ignored: ${name}` : name, deleteButton);
  }

  const renderSaved = coalesceCalls(async () => {
    const settings = await getJson("settings");
    const layers = Object.entries({ zones, masks });
    const buildChips = ([section, layer]) => {
      const polygons = getPolygons(settings[section], sourceName);
      setChildren(layer, createZoneLayer(polygons));
      return Object.keys(polygons).map((name) => buildChip(section, name));
    };
    setChildren(chips, layers.map(buildChips));
  });

  function renderDraft() {
    const polygon = svg("polygon", { points: corners.join(" ") });
    setChildren(
      draft,
      svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, polygon),
      corners.map((corner) => setBoundingBox(h(".corner"), [...corner, ...corner])),
    );
  }

  async function addPolygon({ name, isMask }) {
    if (corners.length < 3) throw new ApiError("Mark at least three corners on the picture first.");
    if (!(await savePolygon(isMask ? "masks" : "zones", name, corners))) return "Nothing was changed.";
    [corners, nameInput.value] = [[], ""];
    renderDraft();
    return isMask ? "Saved. Argus ignores that area from now on." : "Saved.";
  }

  const addCorner = (point) => corners.length < MAX_CORNERS && corners.push(point) && renderDraft();
  const picker = createPointPicker("Picture. Move with the arrow keys, and press Enter at each corner.", addCorner);
  const undoButton = h("button", { type: "button", onclick: () => (corners.pop(), renderDraft()) }, "Undo corner");
  const frame = buildBackground(findSource(sourceName), signal);
  frame.append(zones, masks, draft, picker);
  subscribe("settings", renderSaved, signal);
  renderSaved();
  return [
    h("p.muted", "Mark the corners of a place, then name it. Answers will use that name."),
    h(".screen.zone-editor", frame),
    chips,
    createForm(
      addPolygon,
      maskOption,
      h(".inline", createField("Zone name", nameInput), undoButton, createSubmitButton("Save zone")),
    ),
  ];
}

/** The settings file may spell a source's name in another case, or with `_` for a hyphen. */
function getPolygons(polygonsBySource, sourceName) {
  const foldName = (name) => name.normalize().toLowerCase().replaceAll("-", "_");
  return Object.entries(polygonsBySource).find(([name]) => foldName(name) === foldName(sourceName))?.[1] ?? {};
}

/** The live video if `source` is online, else its newest thumbnail. */
function buildBackground(source, signal) {
  if (source.state !== "online") return createCoverPicture(source);
  const canvas = h("canvas");
  const frame = h(".picture", canvas);
  streamLiveVideo(source.name, canvas, signal, {
    onFrame: () => setAspectRatio(frame, canvas.width, canvas.height),
    onMovers: () => {},
  });
  return frame;
}
