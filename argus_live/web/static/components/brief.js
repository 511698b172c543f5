// The brief of one day, with a picture for each item, the unusual first.

import { getJson } from "../api.js";
import { coalesceCalls, runPeriodically, setChildren, h, createIcon, reconcileList } from "../dom.js";
import { subscribe } from "../event_stream.js";
import { openEvent } from "./event_list.js";
import { createPicture, getThumbnailUrl } from "./overlay.js";

const REFRESH_INTERVAL_S = 10;

/** `getSource()` returns the name of the source to limit it to, or "". Call `reload` when that changes. */
export function createBrief(signal, getSource) {
  const [overview, list, omitted] = [h("p"), h("ol.brief-items"), h("small.muted")];
  const dayInput = h("input", { type: "date", "aria-label": "Day of the brief", min: "1971-01-01", max: "2099-12-31" });
  let [selectedDay, isStale] = ["", false];

  const reload = coalesceCalls(async () => {
    isStale = false;
    const requestedDay = selectedDay;
    const brief = await getJson("brief", { day: requestedDay, source: getSource() });
    if (!requestedDay && document.activeElement !== dayInput) dayInput.value = brief.day;
    setChildren(overview, brief.overview);
    reconcileList(list, brief.items, (item) => [item.event.id, item.text], createItem);
    list.hidden = !brief.items.length;
    setChildren(omitted, brief.omitted > 0 && `${brief.omitted} more among the events`);
    omitted.hidden = !brief.omitted;
  });

  dayInput.addEventListener("change", () => {
    if (!dayInput.validity.valid) return;
    selectedDay = dayInput.value;
    reload();
  });
  for (const type of ["event", "things"]) subscribe(type, () => (isStale = true), signal);
  runPeriodically(REFRESH_INTERVAL_S, signal, () => isStale && reload());

  const header = h(".brief-header", h("h2", "Daily brief"), dayInput);
  const element = h(
    "section.card.padded.spacious.stack",
    { "aria-label": "Daily brief" },
    header,
    overview,
    list,
    omitted,
  );
  return { element, reload };
}

function createItem({ event, text, unusual }) {
  const thumbnail = h(".thumb", createPicture([getThumbnailUrl(event.picture)], event.box));
  const description = h("span.what", unusual && h("small.brief-flag", "Worth a look"), h("span", text));
  return h("li", h("button.event", { onclick: () => openEvent(event) }, thumbnail, description, createIcon("play")));
}
