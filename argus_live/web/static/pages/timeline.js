// The Timeline page: the filtered event list, activity charts, the daily brief and visits by zone.

import { getJson, buildApiUrl } from "../api.js";
import {
  coalesceCalls,
  createEmptyState,
  runPeriodically,
  setChildren,
  h,
  createHeading,
  createIcon,
  reconcileList,
} from "../dom.js";
import { subscribe, findSource, sources } from "../event_stream.js";
import {
  capitalize,
  formatTimeOfDay,
  formatDuration,
  toIsoString,
  formatDatetimeLocal,
  toMilliseconds,
} from "../format.js";
import { createBrief } from "../components/brief.js";
import { createEventList } from "../components/event_list.js";
import { createField, createInput, createSelect } from "../components/forms.js";
import { createActivityChart } from "../components/activity_chart.js";

const HOUR_MS = 3600000;
const PERIODS = [
  ["1", "Last hour"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["custom", "Between…"],
];
const KINDS = [
  "appeared",
  "moved",
  "held",
  "hidden",
  "revealed",
  "disappeared",
  "reappeared",
  "offline",
  "online",
  "state_changed",
];
const MIN_RANGE_MS = 60000;
const MAX_ZONE_ROWS = 8;
const MAX_VIDEO_CHARTS = 8;
const BAR_WIDTH_PX = 8;
const MAX_CHART_WIDTH_PX = 1440;

export async function createTimelinePage(signal, parameters) {
  const { names, labels, zones } = await getJson("vocabulary");
  const setAriaLabel = (label, control) => Object.assign(control, { ariaLabel: label });
  const createFilterSelect = (label, name, anyLabel, options) =>
    setAriaLabel(label, createSelect(name, [["", anyLabel], ...options], parameters.get(name)));
  const createTimeInput = (name, time) =>
    createInput(name, { type: "datetime-local", step: 1, value: parameters.get(name) ?? formatDatetimeLocal(time) });
  const customRange = h(
    ".between",
    createField("From", createTimeInput("from", Date.now() - HOUR_MS)),
    createField("To", createTimeInput("to", Date.now())),
  );
  const controls = h(
    "form.filters",
    { role: "search", onsubmit: (event) => event.preventDefault(), oninput: applyFilters },
    setAriaLabel(
      "Search",
      createInput("search", {
        type: "search",
        maxlength: 200,
        placeholder: "Search events",
        value: parameters.get("search"),
      }),
    ),
    h(
      ".pills",
      createFilterSelect("Time", "period", "Any time", PERIODS),
      createFilterSelect("Thing", "thing", "Anything", new Set([...names, ...labels])),
      createFilterSelect(
        "Kind",
        "kind",
        "Any kind",
        KINDS.map((kind) => [kind, capitalize(kind.replace("_", " "))]),
      ),
      createFilterSelect("Zone", "zone", "Anywhere", zones),
      createFilterSelect(
        "Camera",
        "source",
        "All cameras",
        sources.map((source) => source.name),
      ),
    ),
    customRange,
  );

  function getFilters() {
    const { period, from, to, ...rest } = Object.fromEntries(new FormData(controls));
    if (period === "custom") return { ...rest, since: from && toIsoString(from), until: to && toIsoString(to) };
    return { ...rest, since: period && toIsoString(Date.now() - period * HOUR_MS) };
  }

  if (!sources.length) {
    const addLink = h("a.button.primary", { href: "#/add" }, "Add a camera or a video");
    return h(
      ".stack.loose",
      createHeading("Timeline"),
      createEmptyState(
        "timeline",
        "Nothing has happened yet",
        "All that comes, moves and goes will be listed here.",
        addLink,
      ),
    );
  }
  const emptyState = createEmptyState("timeline", "No events", "Nothing that Argus has seen matches these filters.");
  const events = createEventList(signal, { getFilters, emptyState });
  const summaryViews = createSummaries(getFilters);
  const brief = createBrief(signal, () => controls.elements.source.value);
  const exports = ["csv", "json"].map((format) => {
    const link = h(
      "a.button.small",
      { href: buildApiUrl("events/export", { format }), download: true },
      createIcon("download"),
      format.toUpperCase(),
    );
    link.addEventListener("click", () => (link.href = buildApiUrl("events/export", { ...getFilters(), format })));
    return link;
  });

  let loadedRangeKey;
  function reload() {
    const { period, from, to, source } = controls.elements;
    const rangeKey = JSON.stringify([period, from, to, source].map((control) => control.value));
    customRange.hidden = period.value !== "custom";
    if (rangeKey !== loadedRangeKey) for (const load of [summaryViews.load, brief.reload]) load();
    loadedRangeKey = rangeKey;
    return events.reload();
  }

  /** The filters are stored in the URL, so they survive bookmarking and history navigation. */
  function applyFilters() {
    reload();
    const activeFilters = [...new FormData(controls)].filter(
      ([name, value]) => value && !(customRange.hidden && ["from", "to"].includes(name)),
    );
    history.replaceState(null, "", `#/timeline?${new URLSearchParams(activeFilters)}`);
  }

  let isStale = false;
  for (const change of ["event", "things"]) subscribe(change, () => (isStale = true), signal);
  runPeriodically(2, signal, () => isStale && ((isStale = false), summaryViews.load()));
  await reload();
  return h(
    ".stack.loose",
    createHeading("Timeline", exports),
    controls,
    summaryViews.activity,
    h(
      ".beside.even",
      h("section.card.padded.spacious", { "aria-label": "Events" }, events.element),
      h(".stack.loose", brief.element, summaryViews.visits),
    ),
  );
}

/** Without a time filter, the range is the last 24 hours of the cameras or, if there are none, of the videos. */
function getChartRange({ source, since, until }) {
  const cameras = sources.filter((each) => each.live);
  const chartedSources = findSource(source) ? [findSource(source)] : cameras.length ? cameras : sources;
  const end = until
    ? toMilliseconds(until)
    : since
      ? Date.now()
      : Math.max(...chartedSources.map((each) => (each.live ? Date.now() : toMilliseconds(each.ended))));
  const start = since
    ? toMilliseconds(since)
    : Math.max(end - 24 * HOUR_MS, Math.min(...chartedSources.map((each) => toMilliseconds(each.started))));
  return [Math.min(start, end - (!since && chartedSources.some((each) => each.live) ? MIN_RANGE_MS : 1000)), end];
}

function createSummaries(getFilters) {
  const [cameraTracks, videoTracks] = [h(".stack"), h(".stack")];
  const [axis, table, period] = [h(".axis.muted"), h("div"), h("small.muted")];
  const activity = h("section.card.padded.stack.tight", { "aria-label": "Activity" }, cameraTracks, axis, videoTracks);
  const visits = h(
    "section.card.padded.stack",
    { "aria-label": "Visits by zone" },
    h("div", h("h2", "Visits by zone"), period),
    table,
  );
  const chartsBySource = new Map();

  const load = coalesceCalls(async () => {
    const [since, until] = getChartRange(getFilters());
    const query = { since: toIsoString(since), until: toIsoString(until), source: getFilters().source };
    const isTimeChosen = Boolean(getFilters().since || getFilters().until);
    const bins = Math.round(Math.min(innerWidth, MAX_CHART_WIDTH_PX) / BAR_WIDTH_PX);
    // A video's chart spans that video, independently of the cameras' time range.
    const isSelected = ({ name, live, started, ended }) =>
      name === (query.source || name) &&
      (live || !isTimeChosen || (toMilliseconds(started) < until && toMilliseconds(ended) > since));
    const selected = sources.filter(isSelected);
    const cameras = selected.filter((source) => source.live);
    const videos = selected.filter((source) => !source.live).toReversed();
    const chartedSources = [...cameras, ...videos.slice(0, MAX_VIDEO_CHARTS)];
    async function renderChart({ name, live, started, ended }) {
      const [start, end] = live
        ? [since, until]
        : [toMilliseconds(started), Math.max(toMilliseconds(ended), toMilliseconds(started) + 1)];
      const [activity] = await getJson("activity", {
        source: name,
        since: toIsoString(start),
        until: toIsoString(end),
        bins,
      });
      if (!chartsBySource.has(name)) chartsBySource.set(name, createActivityChart(name));
      if (activity) chartsBySource.get(name).render(activity, start, end);
    }
    const [zoneVisits] = await Promise.all([getJson("visits", query), ...chartedSources.map(renderChart)]);
    for (const [list, members] of [
      [cameraTracks, cameras],
      [videoTracks, chartedSources.slice(cameras.length)],
    ]) {
      const getName = (source) => source.name;
      reconcileList(list, members, getName, (source) => chartsBySource.get(source.name).element);
      list.hidden = !members.length;
    }
    axis.hidden = !cameras.length;
    setChildren(
      axis,
      [since, (since + until) / 2, until].map((time) => h("small", formatTimeOfDay(time, until - since < HOUR_MS / 6))),
    );
    // A video's wall-clock time may be only that of its upload, so its visits are not counted among the cameras'.
    const rows = zoneVisits.filter((row) => !cameras.length || findSource(row.source)?.live);
    setChildren(period, `${formatTimeOfDay(since)} to ${formatTimeOfDay(until)}`);
    period.hidden = !cameras.length && !isTimeChosen;
    setChildren(table, createVisitTable(rows.slice(0, MAX_ZONE_ROWS)));
  });
  return { activity, visits, load };
}

function createVisitTable(rows) {
  if (!rows.length) return h("p.muted", "Nobody came by in this time.");
  const createCell = (row, measure, text) => {
    const width = `${(row[measure] / (Math.max(...rows.map((each) => each[measure])) || 1)) * 100}%`;
    return h("td", text, h(`.bar.${measure}`, { style: { width } }));
  };
  const createRow = (row) =>
    h(
      "tr",
      h("th", { scope: "row" }, row.zone, sources.length > 1 && h("small.muted", ` · ${row.source}`)),
      createCell(row, "visits", row.visits.toLocaleString()),
      createCell(row, "seconds", formatDuration(row.seconds)),
    );
  return h(
    "table.chart",
    h(
      "thead",
      h(
        "tr",
        ["Zone", "Visits", "Time there"].map((name) => h("th", { scope: "col" }, name)),
      ),
    ),
    h("tbody", rows.map(createRow)),
  );
}
