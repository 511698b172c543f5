// The storage, privacy and erasure sections.

import { sendPost } from "../api.js";
import { setChildren, h, reconcileList, showToast } from "../dom.js";
import { subscribe, sources } from "../event_stream.js";
import {
  formatTimeOfDay,
  formatDuration,
  toIsoString,
  formatDatetimeLocal,
  toMilliseconds,
  formatByteCount,
} from "../format.js";
import { countEvents, describeErasure } from "../components/erasure.js";
import {
  confirmAction,
  createField,
  createForm,
  createInput,
  createSelect,
  createSubmitButton,
} from "../components/forms.js";
import { createFieldBuilders, createSection, createSettingsForm } from "./form.js";

const HOUR_MS = 3600000;

export function createStorageSection(settings, overview, signal) {
  const usage = h(".stack.tight");
  const render = ({ video_bytes: video, picture_bytes: pictures, cap_bytes: cap, replay_from: from }) =>
    setChildren(
      usage,
      h(
        "p",
        h("span.strong", `${formatByteCount(video + pictures)} of ${formatByteCount(cap)} used`),
        h("span.muted", ` · ${formatByteCount(video)} video, ${formatByteCount(pictures)} pictures`),
      ),
      h("progress", { value: video + pictures, max: cap, "aria-label": "Storage used" }),
      h(
        "p.muted",
        from
          ? `Replay reaches back ${formatDuration((Date.now() - toMilliseconds(from)) / 1000)}, to ${formatTimeOfDay(from)}.`
          : "Nothing has been recorded yet.",
      ),
    );
  subscribe("overview", render, signal);
  render(overview);
  const cap = createFieldBuilders(settings).createNumberField("storage.max_gb", "Cap, in gigabytes");
  return createSection(
    "Storage",
    "At the cap, footage in which nothing happened goes first. Events stay until you forget them.",
    usage,
    createSettingsForm(settings, null, cap),
  );
}

export function createPrivacySection(overview, signal) {
  const statement = h("div");
  const render = ({ leaves }) =>
    setChildren(
      statement,
      leaves.length
        ? h(
            "ul.bullets",
            leaves.map((line) => h("li", line)),
          )
        : h("p.strong", "Nothing. No picture, sound or word is sent anywhere."),
    );
  subscribe("overview", render, signal);
  render(overview);
  return createSection(
    "What leaves this machine",
    "Only what you choose to send.",
    statement,
    h(
      "p.muted",
      "Models are downloaded once, when first needed. People are never identified, and live sound is not stored.",
    ),
  );
}

export function createErasureSection(signal) {
  const createTimeInput = (name, attributes) => createInput(name, { type: "datetime-local", step: 1, ...attributes });
  const sourceSelect = createSelect("source", []);
  const renderSources = () => {
    // The chosen source stays listed after it is removed, so that the choice never widens to "All".
    const selectedName = sourceSelect.value;
    const names = new Set(["", ...sources.map((source) => source.name), selectedName]);
    reconcileList(sourceSelect, [...names], String, (name) => h("option", { value: name }, name || "All"));
    sourceSelect.value = selectedName;
  };
  subscribe("sources", renderSources, signal);
  renderSources();

  async function confirmErasure({ start, end, source }) {
    const range = { start: toIsoString(start), end: end ? toIsoString(end) : "now", source: source || null };
    const period = `From ${formatTimeOfDay(start, true)} to ${end ? formatTimeOfDay(end, true) : "now"}.`;
    confirmAction("Forget this time?", `${period} ${await describeErasure(range)}`, "Forget", async () => {
      const { events } = await sendPost("forget", range);
      showToast(`Forgotten, with ${countEvents(events)}.`);
    });
  }
  return createSection(
    "Forget a time",
    "Deletes its events, video and pictures, and all text drawn from them.",
    createForm(
      confirmErasure,
      h(
        ".columns",
        createField(
          "From",
          createTimeInput("start", { required: true, value: formatDatetimeLocal(Date.now() - HOUR_MS) }),
        ),
        createField("To", createTimeInput("end"), "Leave it empty for now."),
      ),
      createField("Camera or video", sourceSelect),
      h(".row", createSubmitButton("Forget…", "danger")),
    ),
  );
}
