// The page for adding a source, which is also shown on first run.

import { getJson } from "../api.js";
import { h, createIcon } from "../dom.js";
import { refreshSources, sources, publish } from "../event_stream.js";
import { openNetworkCameraDialog, openWebcamDialog } from "../components/camera_setup.js";
import { startCamera } from "../components/media_devices.js";
import {
  createCheckbox,
  openDialog,
  createField,
  createForm,
  createInput,
  createSubmitButton,
} from "../components/forms.js";
import { addVideos, chooseFiles, enableFileDrop } from "../components/imports.js";
import { startSample } from "../components/sample.js";

export function createAddSourcePage() {
  const createChoice = (name, label, text, onclick) =>
    h("button.card.choice", { onclick }, createIcon(name), h("span.strong", label), h("span.muted", text));
  const choices = h(
    ".choices",
    createChoice(
      "live",
      "Use this device’s camera",
      "It watches for as long as this tab is open.",
      openDeviceCameraDialog,
    ),
    createChoice("network", "Add a network camera", "Search for one, or give its address.", () =>
      openNetworkCameraDialog(showLivePage),
    ),
    createChoice("upload", "Drop a video file", "Or choose one. Then ask what happened in it.", () =>
      chooseFiles(addVideos),
    ),
    createChoice("sample", "Try the sample", "A drawn room in which someone moves the keys.", handleSampleClick),
  );
  const createWebcamChoice = (webcam) =>
    createChoice("live", webcam.name, "A webcam on the computer that runs Argus. It needs no open tab.", () =>
      openWebcamDialog(webcam, showLivePage),
    );
  getJson("webcams").then(
    (webcams) => choices.append(...webcams.map(createWebcamChoice)),
    () => {}, // The page already reports a server that does not answer.
  );
  return enableFileDrop(
    h(
      ".first-run",
      h("h1", { tabindex: -1 }, sources.length ? "Add something to watch" : "Give Argus something to watch"),
      h(
        "p.muted",
        "It remembers what comes, moves and goes, so that you can ask where things are. No account is needed.",
      ),
      choices,
    ),
  );
}

async function handleSampleClick({ currentTarget: button }) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  await startSample().finally(() => (button.ariaBusy = null));
}

async function showLivePage() {
  await refreshSources();
  if (location.hash.startsWith("#/add")) location.hash = "#/live";
  else publish("reload");
}

export function openDeviceCameraDialog() {
  const defaultName = localStorage.getItem("camera") ?? (matchMedia("(pointer: coarse)").matches ? "phone" : "webcam");
  openDialog("Use this device’s camera", (close) =>
    createForm(
      async ({ name, microphone }) => {
        await startCamera(name, Boolean(microphone));
        localStorage.setItem("camera", name);
        close();
        await showLivePage();
      },
      createField(
        "Name",
        createInput("name", { required: true, maxlength: 60, value: defaultName }),
        "Answers use it, so a room’s name works well.",
      ),
      createCheckbox("microphone", "Listen for spoken questions too", true),
      h(".row.end", createSubmitButton("Start")),
    ),
  );
}
