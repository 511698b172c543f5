// Taught states: their current values, correcting one, and teaching one from a box and two moments.

import { getJson, sendPost, ApiError, sendDelete, buildApiUrl } from "../api.js";
import {
  coalesceCalls,
  runPeriodically,
  setChildren,
  h,
  createIcon,
  createIconButton,
  reconcileList,
  showToast,
} from "../dom.js";
import { subscribe, findSource, sources, publish } from "../event_stream.js";
import { capitalize, toIsoString, formatDatetimeLocal, formatSourceTime, toMilliseconds } from "../format.js";
import { createBoxPicker } from "./box_picker.js";
import { countEvents } from "./erasure.js";
import {
  confirmAction,
  openDialog,
  createField,
  createForm,
  createInput,
  createSelect,
  createSubmitButton,
} from "./forms.js";
import { setBoundingBox, setAspectRatio } from "./overlay.js";

const REFRESH_INTERVAL_S = 3; // a region becomes unknown without an event
const SLIDER_RANGE_MS = 5 * 60000; // for a camera; its time field reaches further back
const RECORDING_LAG_MS = 1000;
const PREVIEW_WIDTH_PX = 640;

export function createStatesCard(signal) {
  const list = h("ul.lines");
  const hint = h("p.muted", "None yet. Teach a door, a lamp or a stove, then ask “is the door open?”");
  const load = coalesceCalls(async () => {
    const states = await getJson("states");
    reconcileList(list, states, JSON.stringify, (state) => createStateRow(state, load));
    hint.hidden = states.length > 0;
  });
  for (const change of ["answer", "event"]) subscribe(change, load, signal);
  runPeriodically(REFRESH_INTERVAL_S, signal, load);
  load();
  const addButton = h("button.small", { onclick: () => openTeachDialog(load) }, createIcon("plus"), "Add a state");
  const heading = h(".heading", h("h2", "States"), addButton);
  return h("section.card.padded", { "aria-label": "States" }, heading, list, hint);
}

function createStateRow(state, onChange) {
  const { name, value, values, since, source } = state;
  let status = value ? `${capitalize(value)} since ${formatSourceTime(since, source, false)}` : "Unknown";
  if (values.length < 2) status = `Needs an example other than “${values[0]}”`;
  async function confirmRemoval() {
    const { events } = await getJson("states/removal", { name });
    const consequence = `This deletes ${countEvents(events)}, its examples and its watches. It cannot be undone.`;
    confirmAction(`Remove ${name}?`, consequence, "Remove", async () => {
      await sendDelete("states", { name });
      await onChange();
      publish("things");
    });
  }
  const openCorrection = () => openExampleDialog(state, onChange);
  return h(
    "li",
    createIcon("frame"),
    h("span.what", capitalize(name), h("small.muted", status)),
    h("button.small", { onclick: openCorrection, "aria-label": `Add an example: ${name}` }, "Add example"),
    createIconButton("close", `Remove: ${name}`, confirmRemoval),
  );
}

function openExampleDialog({ name, source, box, values }, onChange) {
  const example = createExampleEditor(
    findSource(source),
    "What it is",
    values.join(" or "),
    setBoundingBox(h(".ring"), box),
  );
  const buildContent = (close) =>
    createForm(
      async () => {
        await sendPost("states", { name, examples: [example.getExample()] });
        await onChange();
        close();
      },
      h("p.muted", "Choose a moment that Argus got wrong, or could not tell."),
      example.element,
      h(".row.end", createSubmitButton("Add example")),
    );
  openDialog(`Add an example of ${name}`, buildContent, "wide");
}

function openTeachDialog(onChange) {
  const editors = h(".columns");
  const sourceSelect = createSelect(
    "source",
    sources.map((source) => source.name),
    sources.find((source) => source.state === "online")?.name,
  );
  let [picker, examples] = [];

  function showSource() {
    const [source, ring] = [findSource(sourceSelect.value), h(".ring", { hidden: true })];
    picker = createBoxPicker((box) => (setBoundingBox(ring, box).hidden = false));
    examples = [
      createExampleEditor(source, "First value", "closed", picker.layers),
      createExampleEditor(source, "Second value", "open", ring),
    ];
    setChildren(
      editors,
      examples.map((example) => example.element),
    );
  }
  async function teachState({ name, source }) {
    if (!picker.getBox()) throw new ApiError("Drag across it in the first picture.");
    const completeExamples = examples.map((example) => example.getExample()).filter((example) => example.value);
    if (!completeExamples.length) throw new ApiError("Say what it is in each picture, such as closed and open.");
    const state = await sendPost("states", { name, source, box: picker.getBox(), examples: completeExamples });
    showToast(`Argus now knows “${state.name}”.`);
    await onChange();
  }
  sourceSelect.addEventListener("change", showSource);
  showSource();
  openDialog(
    "Teach a state",
    (close) =>
      createForm(
        (values) => teachState(values).then(close),
        h(
          ".columns",
          createField("Name", createInput("name", { required: true, maxlength: 60, placeholder: "fridge" })),
          createField("Camera or video", sourceSelect),
        ),
        h("p.muted", "Drag a box round it in the first picture. Then choose a moment that shows each value."),
        editors,
        h(".row.end", createSubmitButton("Teach")),
      ),
    "wide",
  );
}

/** A frame with `overlay` on it, controls that choose its moment, and a field for the value that it shows. */
function createExampleEditor(source, label, placeholder, overlay) {
  const last = toMilliseconds(source.ended) - (source.live ? RECORDING_LAG_MS : 0);
  const first = Math.max(toMilliseconds(source.started), source.live ? last - SLIDER_RANGE_MS : 0);
  const errorLabel = h("small.problem", { hidden: true }, "That moment was not recorded.");
  const image = h("img", { alt: `The picture for: ${label}`, draggable: "false" });
  const frame = h(".picture", image, overlay);
  const slider = h("input", { type: "range", min: 0, max: last - first, step: 100, value: last - first });
  slider.ariaLabel = `${label}: moment`;
  const timeInput = h("input", { type: source.live ? "datetime-local" : "text", step: 1, readonly: !source.live });
  const valueInput = h("input", { maxlength: 60, placeholder, autocomplete: "off" });
  let time;

  const loadFrame = coalesceCalls(async () => {
    image.src = buildApiUrl("frame", { source: source.name, time: toIsoString(time), width: PREVIEW_WIDTH_PX });
    errorLabel.hidden = await image.decode().then(
      () => true,
      () => false,
    );
    if (errorLabel.hidden) setAspectRatio(frame, image.naturalWidth, image.naturalHeight);
  });
  function setTime(newTime) {
    time = newTime;
    loadFrame();
  }
  function readSlider() {
    setTime(first + Number(slider.value));
    timeInput.value = source.live ? formatDatetimeLocal(time) : formatSourceTime(time, source.name);
  }
  slider.addEventListener("input", readSlider);
  timeInput.addEventListener("change", () => timeInput.value && setTime(toMilliseconds(timeInput.value)));
  readSlider();
  const fields = h(".stack.tight", createField(label, valueInput), createField("Moment", timeInput));
  return {
    element: h(".stack.tight.example", h(".screen", frame), slider, errorLabel, fields),
    getExample: () => ({ value: valueInput.value.trim(), time: toIsoString(time) }),
  };
}
