// "Tell me when…": the watches that are set, and a form that reads a new one back before setting it.

import { getJson, sendPost, ApiError, sendRequest } from "../api.js";
import { coalesceCalls, setChildren, h, createIcon, createIconButton } from "../dom.js";
import { subscribe, sources } from "../event_stream.js";
import { capitalize } from "../format.js";
import { rewordForPage } from "../messages.js";
import {
  createCheckbox,
  openDialog,
  createField,
  createForm,
  createInput,
  generateId,
  createSelect,
  createSubmitButton,
} from "./forms.js";

const CONDITIONS = [
  ["event", "it happens"],
  ["duration", "it lasts"],
  ["deadline", "it has not happened by a time"],
  ["inactivity", "it has not happened for a while"],
  ["brief", "it is time for the daily brief"],
];
const ACTIONS = [
  ["held,moved,disappeared", "moves or goes"],
  ["appeared", "arrives"],
  ["disappeared", "goes"],
  ["held", "is picked up"],
];
const DAYS = [
  ["daily", "Every day"],
  ["weekdays", "Weekdays"],
  ["weekends", "Weekends"],
  ...["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
];

export function createWatchesCard(signal) {
  const list = h("ul.lines");
  const load = coalesceCalls(async () => {
    const watches = await getJson("watches");
    const createRow = (watch) => createWatchRow(watch, () => sendRequest("DELETE", `watches/${watch.id}`).then(load));
    setChildren(
      list,
      watches.length ? watches.map(createRow) : h("li.muted", "None yet. Try saying “tell me when the bag moves”."),
    );
  });
  for (const change of ["answer", "watches", "things", "settings"]) subscribe(change, load, signal);
  load();
  const addButton = h("button.small", { onclick: () => openWatchDialog(load) }, createIcon("plus"), "Add a watch");
  return h("section.card.padded", { "aria-label": "Watches" }, h(".heading", h("h2", "Watches"), addButton), list);
}

function createWatchRow({ description, doubts, text }, onCancel) {
  const label = h("span.what", capitalize(description.replace(/^I'll \w+ you /, "")), doubts.map(createWarning));
  return h("li", createIcon("bell"), label, createIconButton("close", `Cancel: ${text}`, onCancel));
}

const createWarning = (text) => h("small.muted", rewordForPage(text));

async function openWatchDialog(onAdded) {
  const [{ names, labels, zones }, states] = await Promise.all([getJson("vocabulary"), getJson("states")]);
  const suggestions = h(
    "datalist",
    { id: generateId() },
    [...new Set(["person", ...states.map((state) => state.name), ...names, ...labels])].map((value) =>
      h("option", { value }),
    ),
  );
  const zoneNames = [...new Set([...sources.flatMap((source) => Object.keys(source.zones)), ...zones])];
  const cameraNames = sources.filter((source) => source.live).map((source) => source.name);
  const whatInput = createInput("what", {
    required: true,
    maxlength: 80,
    list: suggestions.id,
    placeholder: "person, my keys, red parcel",
  });
  const fields = {
    what: createField("Who or what", whatInput),
    kinds: createField("Does what", createSelect("kinds", ACTIONS)),
    value: createField("Is", createSelect("value", [])),
    zone: createField("Where", createSelect("zone", [["", "Anywhere"], ...zoneNames])),
    source: createField("Camera", createSelect("source", [["", "Any camera"], ...cameraNames])),
    minutes: createField(
      "For how many minutes",
      createInput("minutes", { type: "number", min: 0.1, step: "any", value: 2 }),
    ),
    time: createField("Time", createInput("time", { type: "time", value: "09:00" })),
    days: createField("Days", createSelect("days", DAYS)),
    after: createField("Only from", createInput("after", { type: "time" })),
    before: createField("Only until", createInput("before", { type: "time" })),
  };
  const readBack = h(".stack.tight.readback", { "aria-live": "polite" });

  openDialog("Tell me when…", (close) => {
    const element = createForm(
      (values) => sendPost("watches", buildRequest(values)).then(onAdded).then(close),
      fields.what,
      suggestions,
      createField("Tell me when", createSelect("condition", CONDITIONS)),
      h(".columns", Object.values(fields).slice(1)),
      createCheckbox("once", "Only the next time"),
      readBack,
      h(".row.end", createSubmitButton("Set watch")),
    );
    const updateReadBack = coalesceCalls(async () => {
      const request = buildRequest(Object.fromEntries(new FormData(element)));
      if (!request.what && !request.brief_at) return setChildren(readBack);
      try {
        const { description, doubts } = await sendPost("watches/preview", request);
        setChildren(readBack, h("p.strong", description), doubts.map(createWarning));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        setChildren(readBack, h("p.problem", error.message));
      }
    });
    function updateForm() {
      const state = states.find(({ name }) => name.toLowerCase() === whatInput.value.trim().toLowerCase());
      showFields(fields, element.elements.condition.value, state);
      updateReadBack();
    }
    element.addEventListener("input", updateForm);
    updateForm();
    return element;
  });
}

/** A field that does not apply is hidden and disabled, which leaves it out of the form's data. */
function showFields(fields, condition, state) {
  const [hasTime, hasSubject] = [["deadline", "brief"].includes(condition), condition !== "brief"];
  const visibility = {
    what: hasSubject,
    kinds: hasSubject && !state && condition !== "duration",
    value: hasSubject && Boolean(state),
    zone: hasSubject && !state,
    source: hasSubject && !state,
    minutes: ["duration", "inactivity"].includes(condition),
    time: hasTime,
    after: hasSubject,
    before: !hasTime,
  };
  for (const [name, isVisible] of Object.entries(visibility)) {
    fields[name].hidden = fields[name].querySelector("[name]").disabled = !isVisible;
  }
  const valueSelect = fields.value.querySelector("select");
  if (state && valueSelect.dataset.state !== state.name) {
    setChildren(valueSelect, [...createSelect("", state.values).options]).dataset.state = state.name;
  }
}

function buildRequest({ what, condition, kinds, value, zone, source, minutes, time, after, before, days, once }) {
  const common = { days: [days], once: Boolean(once) };
  if (condition === "brief") return { ...common, brief_at: time || null };
  return {
    ...common,
    what: what.trim() || null,
    kinds: kinds?.split(","),
    value,
    zone: zone || null,
    source: source || null,
    after: after || null,
    before: time || before || null,
    duration_s: minutes === undefined ? null : minutes * 60,
    absent: ["deadline", "inactivity"].includes(condition),
  };
}
