// A paginated event list, newest first, that refreshes on each new event.

import { getJson } from "../api.js";
import { coalesceCalls, setChildren, h, createIcon, reconcileList } from "../dom.js";
import { subscribe, sources } from "../event_stream.js";
import { capitalize, formatSourceTime } from "../format.js";
import { createPicture, getThumbnailUrl } from "./overlay.js";
import { openPlayer } from "./player.js";

const MAX_ROW_COUNT = 1000; // per request. A list that is paginated beyond this is no longer refreshed.

/** `getFilters()` returns the query parameters. Call `reload` when they change. */
export function createEventList(signal, { getFilters, pageSize = 30, isPaginated = true, emptyState }) {
  const [list, footer] = [h("ol.events"), h(".foot")];
  let [events, rowLimit] = [[], pageSize];

  /** Up to `limit` events that follow `lastEvent`, group by group. */
  async function fetchPage(limit, lastEvent) {
    const query = { ...getFilters(), newest_first: true };
    const groups = query.source || query.object || query.cameras_only ? [{}] : listSourceGroups();
    const firstIndex = Math.max(
      groups.findIndex((group) => lastEvent && group.source === lastEvent.source),
      0,
    );
    const records = [];
    for (const [index, group] of groups.slice(firstIndex).entries()) {
      const after = index === 0 ? lastEvent?.id : null;
      records.push(...(await getJson("events", { ...query, ...group, limit: limit - records.length, after })));
      if (records.length === limit) break;
    }
    return records;
  }

  function renderEvents(records, requestedCount, receivedCount = records.length) {
    events = records;
    reconcileList(list, events, (event) => [event.id, event.text], createEventRow);
    setChildren(
      footer,
      !events.length && emptyState,
      isPaginated && receivedCount === requestedCount && h("button", { onclick: loadOlderEvents }, "Show earlier"),
    );
  }

  const refresh = coalesceCalls(async () => {
    const requestedCount = rowLimit;
    if (requestedCount <= MAX_ROW_COUNT) renderEvents(await fetchPage(requestedCount), requestedCount);
  });

  async function loadOlderEvents() {
    const records = await fetchPage(pageSize, events.at(-1));
    rowLimit += pageSize;
    renderEvents([...events, ...records], pageSize, records.length);
  }

  for (const change of ["event", "things"]) subscribe(change, refresh, signal);
  const reload = () => ((rowLimit = pageSize), refresh());
  return { element: h("div", list, footer), reload };
}

/** Cameras share a clock. Each video has its own, so its events are listed together, after the cameras'. */
function listSourceGroups() {
  const videos = sources.filter((source) => !source.live).map(({ name }) => ({ source: name }));
  return videos.length ? [{ cameras_only: true }, ...videos.toReversed()] : [{}];
}

function formatEventText(event) {
  return event.name || event.object === null ? event.text : capitalize(event.text.replace(/^object /, "something "));
}

export function openEvent(event) {
  openPlayer(event.source, event.time, {
    title: formatEventText(event),
    thumbnail: getThumbnailUrl(event.picture),
    box: event.box,
  });
}

function createEventRow(event) {
  const thumbnail =
    event.box === null ? createIcon("live") : createPicture([getThumbnailUrl(event.picture)], event.box);
  const notes = [sources.length > 1 && event.box !== null && event.source, event.doubtful && "could be a look-alike"];
  const time = h("time", { datetime: event.time }, formatSourceTime(event.time, event.source));
  const description = h(
    "span.what",
    h("span", formatEventText(event)),
    h(
      "small.muted",
      time,
      notes.filter(Boolean).map((note) => ` · ${note}`),
    ),
  );
  const attributes = { "data-kind": event.kind, onclick: () => openEvent(event) };
  return h("li", h("button.event", attributes, h(".thumb", thumbnail), description, createIcon("play")));
}
