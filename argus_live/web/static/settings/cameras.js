// The list of cameras and videos, and editing a network camera.

import { sendPost, sendDelete, sendRequest } from "../api.js";
import { h, createIcon, reconcileList } from "../dom.js";
import { subscribe, refreshSources, sources } from "../event_stream.js";
import { capitalize } from "../format.js";
import { confirmSourceErasure } from "../components/erasure.js";
import {
  createCheckbox,
  confirmAction,
  openDialog,
  createField,
  createForm,
  createInput,
  createSubmitButton,
} from "../components/forms.js";
import { createCoverPicture } from "../components/overlay.js";
import { createSection } from "./form.js";
import { editZones } from "./zone_editor.js";

export function createCamerasSection(signal) {
  const list = h("ul.lines.sources");
  const getKey = (source) => [source.name, source.state, source.problem, source.location, Boolean(source.picture)];
  const render = () =>
    reconcileList(
      list,
      sources.toSorted((a, b) => b.live - a.live),
      getKey,
      createSourceRow,
    );
  subscribe("sources", render, signal);
  render();
  return createSection(
    "Cameras and zones",
    "Draw a zone and name it, and answers will say “on the hall table”.",
    list,
    h(".row", h("a.button", { href: "#/add" }, createIcon("plus"), "Add a camera")),
  );
}

function createSourceRow(source) {
  const { name, state } = source;
  const createButton = (label, onclick, kind = "small") =>
    h(`button.${kind}`, { onclick, "aria-label": `${label}: ${name}` }, label);
  const togglePause = () => sendPost("cameras/pause", { name, paused: state !== "paused" }).then(refreshSources);
  const confirmRemoval = () =>
    confirmAction(`Remove ${name}?`, "Argus stops watching it. What it has seen is kept.", "Remove", () =>
      sendDelete("cameras", { name }).then(refreshSources),
    );
  const confirmErasure = () => confirmSourceErasure(source, "Forget");
  const isWatched = source.live && state !== "stopped";
  return h(
    "li",
    h(".thumb", createCoverPicture(source)),
    h(
      ".what",
      h(".row", h("span.strong", name), h("span.state", { "data-state": state }, capitalize(state))),
      h(source.problem ? "small.problem" : "small.muted", source.problem ?? source.location),
    ),
    h(
      ".row",
      createButton("Zones", () => editZones(name)),
      source.editable && createButton("Edit", () => editCamera(source)),
      isWatched && createButton(state === "paused" ? "Resume" : "Pause", togglePause),
      isWatched
        ? createButton("Remove", confirmRemoval, "small.danger")
        : createButton("Forget", confirmErasure, "small.danger"),
    ),
  );
}

/** The saved addresses and login are write-only, so an empty field means no change. */
function editCamera({ name, location }) {
  const createTextField = (label, getKey, attributes, hint) =>
    createField(label, createInput(getKey, { placeholder: "Unchanged", spellcheck: "false", ...attributes }), hint);
  openDialog(`Edit ${name}`, (close) =>
    createForm(
      async ({ removeSubstream, ...values }) => {
        const changes = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
        await sendRequest("PATCH", "cameras", { name, ...changes, ...(removeSubstream && { substream: null }) });
        await refreshSources();
        close();
      },
      createTextField(
        "Address",
        "source",
        { inputmode: "url" },
        `Now at ${location}. For another host, give the password again.`,
      ),
      h(
        ".columns",
        createTextField("User name", "username"),
        createTextField("Password", "password", { type: "password", autocomplete: "new-password" }),
      ),
      createTextField("Sub-stream address", "substream", { inputmode: "url" }),
      createCheckbox("removeSubstream", "Use no sub-stream"),
      h(".row.end", createSubmitButton("Save")),
    ),
  );
}
