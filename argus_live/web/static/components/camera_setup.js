// The dialogs that add a network camera or one of this machine's webcams.

import { sendPost } from "../api.js";
import { setChildren, h } from "../dom.js";
import { findSource } from "../event_stream.js";
import { openDialog, createField, createForm, createInput, createSubmitButton } from "./forms.js";
import { createPicture } from "./overlay.js";

const createNameInput = (name) =>
  createInput("name", { required: true, maxlength: 60, value: findSource(name) ? "" : name });

/** Show the frame and the warnings of `request`'s assessment in `preview`, and return the line for the form. */
async function showAssessment(preview, request, signal) {
  preview.hidden = true;
  const { frame, summary, warnings } = await request;
  const bytes = Uint8Array.from(atob(frame), (character) => character.charCodeAt(0));
  const frameUrl = URL.createObjectURL(new Blob([bytes], { type: "image/jpeg" }));
  signal.addEventListener("abort", () => URL.revokeObjectURL(frameUrl));
  const screen = h(".screen", createPicture([frameUrl], null, "A frame from the camera"));
  setChildren(
    preview,
    screen,
    warnings.map((warning) => h("p", warning)),
  ).hidden = false;
  // The verdict is below the frame, whose height is known once it has loaded.
  const scrollToVerdict = () => preview.closest("form").lastChild.scrollIntoView({ block: "nearest" });
  screen.querySelector("img").addEventListener("load", scrollToVerdict);
  preview.scrollIntoView({ block: "start" });
  return `The camera works. ${summary}${warnings.length ? "" : " That is good enough."}`;
}

export function openWebcamDialog({ name: title, source }, onAdded) {
  const preview = h(".stack", { hidden: true });
  openDialog(title, (close, signal) =>
    createForm(
      async ({ name }, button) => {
        if (button === "Test") return showAssessment(preview, sendPost("webcams/check", { source }), signal);
        await sendPost("webcams", { name, source });
        close();
        await onAdded();
      },
      createField("Name", createNameInput("webcam"), "Answers use it, so a room’s name works well."),
      preview,
      h(".row.end", createSubmitButton("Test", "plain"), createSubmitButton("Add camera")),
    ),
  );
}

/** A button that searches for ONVIF cameras, and the list of what it finds. */
function createCameraFinder(onSelect) {
  const results = h(".stack", { "aria-live": "polite" });
  const createResult = (device) =>
    h("button", { type: "button", onclick: () => onSelect(device) }, `${device.name} at ${device.address}`);

  async function searchCameras({ currentTarget: button }) {
    button.disabled = true;
    setChildren(results, h("p.muted", "Searching…"));
    try {
      const devices = await sendPost("cameras/discover");
      const advice = "No camera answered. Switch on ONVIF in its settings, or type its address below.";
      setChildren(results, devices.length ? devices.map(createResult) : h("p.muted", advice));
    } catch (error) {
      setChildren(results, h("p.problem", error.message));
    } finally {
      button.disabled = false;
    }
  }
  return [h(".row", h("button", { type: "button", onclick: searchCameras }, "Search my network")), results];
}

export function openNetworkCameraDialog(onAdded) {
  const preview = h(".stack", { hidden: true });
  const addressOptions = { inputmode: "url", spellcheck: "false" };
  const source = createInput("source", { ...addressOptions, required: true, placeholder: "192.168.1.20" });
  const [substream, username] = [createInput("substream", addressOptions), createInput("username")];
  const substreamDetails = h(
    "details",
    h("summary", "Use less CPU"),
    createField("Sub-stream address", substream, "Argus then watches this smaller stream, and records the main one."),
  );

  function selectDevice({ address }) {
    [source.value, substream.value, preview.hidden] = [address, "", true];
    username.focus();
  }

  /** An address with no scheme and no path is an ONVIF host, which is asked for its streams. */
  async function resolveStreams({ source: address, substream: typedSubstream, ...login }) {
    if (address.includes("/")) return { source: address, substream: typedSubstream, ...login };
    const streams = await sendPost("cameras/streams", { address, ...login });
    [source.value, substream.value] = [streams.source, typedSubstream ?? streams.substream ?? ""];
    substreamDetails.open = Boolean(substream.value);
    return { source: source.value, substream: substream.value || undefined, ...login };
  }

  openDialog("Add a network camera", (close, signal) =>
    createForm(
      async ({ name, ...values }, button) => {
        const camera = await resolveStreams(Object.fromEntries(Object.entries(values).filter(([, value]) => value)));
        if (button === "Test") return showAssessment(preview, sendPost("cameras/check", camera), signal);
        await sendPost("cameras", { name, ...camera });
        close();
        await onAdded();
      },
      createCameraFinder(selectDevice),
      createField("Name", createNameInput("camera")),
      createField("Address", source, "An ONVIF camera’s IP address, or a whole rtsp:// or http:// address."),
      h(
        ".columns",
        createField("User name", username),
        createField("Password", createInput("password", { type: "password", autocomplete: "new-password" })),
      ),
      substreamDetails,
      preview,
      h(".row.end", createSubmitButton("Test", "plain"), createSubmitButton("Add camera")),
    ),
  );
}
