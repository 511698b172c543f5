// An object's card, and the dialog with its history and actions.

import { getJson, sendPost, sendRequest, buildApiUrl } from "../api.js";
import { coalesceCalls, setChildren, h, createIcon, showToast } from "../dom.js";
import { findSource, sources, publish, subscribe } from "../event_stream.js";
import { capitalize, formatObjectHeading, formatSourceTime, getObjectName, formatObjectTitle } from "../format.js";
import { describeEventCount } from "./erasure.js";
import { createEventList } from "./event_list.js";
import { confirmAction, openDialog, createForm, createSubmitButton } from "./forms.js";
import { createNameField, teachObject } from "./teach.js";

const STATE_LABELS = {
  visible: "In view",
  held: "Being held",
  hidden: "Covered",
  gone: "Gone",
  unwatched: "Not watched",
};
const FINAL_STATE_LABELS = { visible: "In view at end", held: "Held at end", hidden: "Covered at end" };

export function createPortrait(object) {
  const image = h("img", {
    src: buildApiUrl(`objects/${object.id}/portrait`),
    alt: "",
    loading: "lazy",
    onerror: () => image.remove(),
  });
  return h(".portrait", h(".placeholder", createIcon("photo")), image);
}

/** A video's objects are in the state in which it ends. */
function createStateBadge({ state, source }) {
  const label = (!findSource(source)?.live && FINAL_STATE_LABELS[state]) || STATE_LABELS[state];
  return h("span.state", { "data-state": state }, label);
}

function createLocationLines(object) {
  const live = findSource(object.source)?.live;
  const time = formatSourceTime(object.since, object.source, false) + (live ? "" : " into the video");
  const locationText = object.state === "visible" ? capitalize(object.place) : `Last ${object.place}`;
  return [h("span", locationText), h("small.muted", `Since ${time}`, sources.length > 1 && ` · ${object.source}`)];
}

export function createObjectCard(object, onclick = () => openObjectDialog(object)) {
  const description = h("span.about", h("span.strong", formatObjectHeading(object)), createLocationLines(object));
  return h(
    "li",
    h("button.card.thing", { type: "button", onclick }, createPortrait(object), description, createStateBadge(object)),
  );
}

/** The card of an enrolled name that no object has yet. */
export function createUnseenCard(name) {
  const createButton = (label, action, kind) =>
    h(`button.${kind}`, { onclick: () => action({ name }, () => publish("things")) }, label);
  return h(
    "li.card.padded.stack.tight",
    h("span.strong", name),
    h(
      ".row",
      createButton("Rename", renameObject, "small"),
      createButton("Forget", confirmNameErasure, "small.danger"),
    ),
  );
}

export function openObjectDialog(object) {
  openDialog(formatObjectHeading(object), (close, signal) => {
    const onDone = (text) => {
      if (text) showToast(text);
      close();
      publish("things");
    };
    const history = createEventList(signal, { getFilters: () => ({ object: object.id }), pageSize: 10 });
    const details = h(".stack", createObjectDetails(object, [], onDone));
    // `last_seen` changes on every request, and is not shown.
    const getKey = (record, aliases) => JSON.stringify([{ ...record, last_seen: null }, aliases]);
    let renderedKey = getKey(object, []);

    const refresh = coalesceCalls(async () => {
      const [[current], names] = await Promise.all([getJson("things", { id: object.id }), getJson("names")]);
      if (signal.aborted) return;
      if (!current) return close();
      const aliases = Object.keys(names).filter((name) => names[name] === current.name && name !== current.name);
      // Unchanged details are not redrawn, which would take the focus from their buttons.
      if (getKey(current, aliases) === renderedKey) return;
      renderedKey = getKey(current, aliases);
      setChildren(details, createObjectDetails(current, aliases, onDone));
      setChildren(details.closest("dialog").querySelector("h2"), formatObjectHeading(current));
    });
    subscribe("things", refresh, signal);
    subscribe("event", (event) => event.object === object.id && refresh(), signal);
    refresh();
    history.reload();
    return [details, h("h3", "History"), history.element];
  });
}

function createObjectDetails(object, aliases, onDone) {
  const createButton = (label, action, kind = "small") =>
    h(`button.${kind}`, { onclick: () => action(object, onDone) }, label);
  const isTaught = object.name && !object.probable;
  return [
    h(
      ".summary",
      createPortrait(object),
      h(
        ".stack.tight",
        createStateBadge(object),
        createLocationLines(object),
        aliases.length > 0 && h("p.muted", `Also called ${aliases.join(", ")}`),
        h("small.muted", `Object #${object.id}`),
      ),
    ),
    h(
      ".row",
      isTaught
        ? [createButton("Rename", renameObject), createButton("Add another name", addAlias)]
        : createButton("Name it", teachName, "small.primary"),
      getObjectName(object) && createButton(`This is not “${getObjectName(object)}”`, rejectName),
      createButton("Merge", openMergeDialog),
      object.can_unmerge && createButton("Undo merge", undoMerge),
      createButton("Forget", confirmObjectErasure, "small.danger"),
      isTaught && createButton("Forget the name", confirmNameErasure, "small.danger"),
    ),
  ];
}

function openNameDialog(heading, value, buttonLabel, action) {
  openDialog(heading, (close) =>
    createForm(
      ({ name }) => action(name).then(close),
      createNameField("Name", value),
      h(".row.end", createSubmitButton(buttonLabel)),
    ),
  );
}

function teachName(object, onDone) {
  openNameDialog("What is this?", getObjectName(object), "Teach", async (name) => {
    await teachObject(`objects/${object.id}/teach`, { name });
    onDone();
  });
}

function renameObject(object, onDone) {
  openNameDialog(`Rename “${object.name}”`, object.name, "Save", (to) =>
    sendPost("names/rename", { name: object.name, to }).then(() => onDone()),
  );
}

function addAlias(object, onDone) {
  openNameDialog(`Another name for “${object.name}”`, "", "Save", async (to) => {
    await sendPost("names/alias", { name: object.name, to });
    onDone(`“${to}” now means “${object.name}” too.`);
  });
}

async function rejectName(object, onDone) {
  await sendPost(`objects/${object.id}/correct`, { name: getObjectName(object) });
  onDone(`Argus will not take that for “${getObjectName(object)}” again.`);
}

function openMergeDialog(object, onDone) {
  openDialog(
    "Which one is the same thing?",
    (close) => {
      const choices = h("ul.things");
      const confirmMerge = async (other) => {
        const { warning } = await getJson(`objects/${object.id}/merge`, { other: other.id });
        confirmAction(
          "Merge these two?",
          `${warning ?? ""} Their histories become one, under “${formatObjectTitle(object)}”. Its card can undo that.`,
          warning ? "Merge anyway" : "Merge",
          async () => {
            await sendPost(`objects/${object.id}/merge`, { other: other.id });
            close();
            onDone("Merged.");
          },
        );
      };
      getJson("things").then((objects) => {
        const others = objects.filter((other) => other.id !== object.id);
        setChildren(
          choices,
          others.length
            ? others.map((other) => createObjectCard(other, () => confirmMerge(other)))
            : h("li.muted", "There is nothing else yet."),
        );
      });
      return choices;
    },
    "wide",
  );
}

async function undoMerge(object, onDone) {
  await sendRequest("DELETE", `objects/${object.id}/merge`);
  onDone("They are two things again.");
}

async function confirmObjectErasure(object, onDone) {
  confirmAction(
    `Forget ${formatObjectTitle(object)}?`,
    `This deletes ${await describeEventCount({ object: object.id })} and its pictures. Recordings stay.`,
    "Forget",
    async () => {
      await sendRequest("DELETE", `objects/${object.id}`);
      onDone("Forgotten.");
    },
  );
}

function confirmNameErasure(object, onDone) {
  confirmAction(
    `Forget the name “${object.name}”?`,
    "What Argus learned from you about it is deleted. The log stays.",
    "Forget",
    async () => {
      await sendPost("names/forget", { name: object.name });
      onDone("Forgotten.");
    },
  );
}
