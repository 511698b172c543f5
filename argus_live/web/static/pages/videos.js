// Imported videos, and one of them (or a camera's past) with its tree and transcript beside the player.

import { getJson } from "../api.js";
import { coalesceCalls, createEmptyState, setChildren, h, createHeading, createIcon, reconcileList } from "../dom.js";
import { subscribe, findSource, sources, publish } from "../event_stream.js";
import { capitalize, formatDay, formatSourceTime, toMilliseconds, formatOffset } from "../format.js";
import { getChatPanel } from "../components/chat.js";
import { confirmSourceErasure } from "../components/erasure.js";
import { createInput } from "../components/forms.js";
import {
  addVideos,
  chooseFiles,
  enableFileDrop,
  openImportDialog,
  createJobList,
  uploadVideo,
} from "../components/imports.js";
import { createCoverPicture, createPicture, getThumbnailUrl } from "../components/overlay.js";
import { createPagePlayer } from "../components/player.js";

const INITIAL_REWIND_MS = 20000; // a camera's player opens this long before the end of its recording
const MAX_SEGMENT_COUNT = 2000;
const SEGMENT_KIND_LABELS = { screen: "On screen", description: "A model’s description" };

const getDurationSeconds = (source) => (toMilliseconds(source.ended) - toMilliseconds(source.started)) / 1000;

export function createVideosPage(signal, parameters) {
  const selectedSource = findSource(parameters.get("source"));
  if (selectedSource) return createVideoPage(selectedSource, signal);
  const [cards, footer] = [h("ul.videos"), h(".dropzone")];
  const render = () => {
    const sortedSources = sources.toSorted((a, b) => a.live - b.live);
    reconcileList(
      cards,
      sortedSources,
      (source) => [source.name, source.missing, Boolean(source.picture)],
      createVideoCard,
    );
    setChildren(
      footer,
      !sources.some((source) => !source.live) &&
        createEmptyState(
          "upload",
          "Drop a video here",
          "A lecture, a shift, a day from a security camera. Then ask what happened in it.",
        ),
    );
  };
  subscribe("sources", render, signal);
  render();
  const actions = [
    h("button", { onclick: openImportDialog }, "Import from a link"),
    h("button.primary", { onclick: () => chooseFiles(addVideos) }, createIcon("upload"), "Choose a file"),
  ];
  return enableFileDrop(h(".stack.loose", createHeading("Videos", actions), createJobList(signal), cards, footer));
}

function createRemoveButton(source) {
  const onclick = () => confirmSourceErasure(source, "Remove");
  return h("button.small.danger", { "aria-label": `Remove: ${source.name}`, onclick }, "Remove");
}

function createVideoCard(source) {
  const detail = source.missing
    ? h("small.problem", "The file has moved")
    : h("small.muted", source.live ? "Camera, day by day" : formatOffset(getDurationSeconds(source)));
  const href = `#/videos?${new URLSearchParams({ source: source.name })}`;
  return h(
    "li",
    h(
      "a.card.video",
      { href },
      h(".screen", createCoverPicture(source)),
      h("span.about", h("span.strong", source.name), detail),
    ),
    !source.live && createRemoveButton(source),
  );
}

async function createVideoPage(source, signal) {
  const { name, live, missing } = source;
  const transcriptView = createTranscriptView(name, (time) => seek(time, true));
  const { element, seek, playMoment } = createPagePlayer(name, signal, { onTime: transcriptView.highlightTime });
  const contents = h(".scrollable");

  async function load() {
    const [nodes, segments] = await Promise.all([
      getJson("tree", { source: name }),
      getJson("transcript", { source: name }),
    ]);
    setChildren(
      contents,
      nodes.length
        ? createTreeLevel(name, live ? nodes.toReversed() : nodes, { seek, playMoment })
        : h("p.muted", "Nothing has been examined yet."),
    );
    transcriptView.setSegments(segments, Boolean(findSource(name)?.indexing));
    transcriptView.element.hidden = live && !segments.length;
  }

  let wasIndexing = source.indexing;
  function followSource() {
    const current = findSource(name);
    if (!current) location.hash = "#/videos";
    else if (current.indexing !== wasIndexing) load();
    wasIndexing = current?.indexing;
  }
  subscribe("sources", followSource, signal);

  if (!missing)
    seek(live ? Math.min(toMilliseconds(source.ended), Date.now()) - INITIAL_REWIND_MS : source.started, false);
  await load();
  return h(
    ".stack.loose",
    createHeading(
      name,
      h("a.button.small", { href: "#/videos" }, createIcon("earlier"), "All videos"),
      !live && createRemoveButton(source),
    ),
    createJobList(signal, { sourceName: name, onProgress: () => findSource(name) && load() }),
    h(
      ".beside.even",
      h(
        ".stack.loose",
        missing ? createRelinkPrompt(name) : h("section.card.padded", { "aria-label": "Player" }, element),
        getChatPanel(live ? null : source),
      ),
      h(
        ".stack.loose",
        h("section.card.padded.stack", { "aria-label": "Contents" }, h("h2", "Contents"), contents),
        transcriptView.element,
      ),
    ),
  );
}

function createRelinkPrompt(name) {
  const uploadFile = ([file]) =>
    file && uploadVideo(file, "videos/relink", { source: name, filename: file.name }).then(() => publish("reload"));
  const findButton = h("button.primary", { onclick: () => chooseFiles(uploadFile, false) }, "Find the file");
  const instructions =
    "What Argus learned from it is safe. Choose the file again to keep a copy, or run “argus relink” to point at it where it is.";
  return h(".card", createEmptyState("videos", "The file has moved", instructions, findButton));
}

/** A node's children are fetched when it is first expanded. A node without siblings starts expanded. */
function createTreeLevel(source, nodes, player) {
  const createNode = (node) => {
    const thumbnail = node.picture && h(".thumb", createPicture([getThumbnailUrl(node.picture)]));
    const label = [
      thumbnail,
      h(
        "span.what",
        h("span", capitalize(node.title)),
        h("small.muted", node.kind === "day" ? formatDay(node.start) : formatSourceTime(node.start, source)),
      ),
    ];
    const play = () => player.playMoment(node.start);
    if (!node.opens) return h("li", h("button.event", { onclick: play }, label, createIcon("play")));
    const isWholePeriod = findSource(source).live && ["day", "chapter"].includes(node.kind); // may begin before the camera did
    const summary = h(
      "summary.event",
      { onclick: () => details.open || isWholePeriod || player.seek(node.start) },
      label,
    );
    const details = h("details", { open: nodes.length === 1 && node.kind !== "event" }, summary);
    const loadChildren = async () =>
      details.append(
        createTreeLevel(
          source,
          await getJson("tree", { source, start: node.start, end: node.end, below: node.kind }),
          player,
        ),
      );
    details.addEventListener("toggle", loadChildren, { once: true });
    return h("li", details);
  };
  return h("ol.tree", nodes.map(createNode));
}

function createTranscriptView(source, seek) {
  const list = h("ol.scrollable.passages");
  const searchInput = createInput("search", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search the transcript",
    maxlength: 200,
    oninput: () => runSearch(),
  });
  let [segments, visibleSegments, isIndexing] = [[], [], false];

  /** The server matches whole words in any inflection. A word that is still being typed matches as a substring. */
  const runSearch = coalesceCalls(async () => {
    const query = searchInput.value.trim();
    const getKey = ({ end, text }) => end + text;
    const matchKeys = new Set(query ? (await getJson("transcript", { source, search: query })).map(getKey) : []);
    const isMatch = (segment) =>
      matchKeys.has(getKey(segment)) || segment.text.toLowerCase().includes(query.toLowerCase());
    visibleSegments = segments.filter(isMatch).slice(0, MAX_SEGMENT_COUNT);
    render();
  });

  function render() {
    const emptyText = isIndexing ? "Argus is still going through this video." : "No speech or text was found.";
    const createRow = ({ start, kind, text }) =>
      h(
        "li",
        h(
          "button",
          { onclick: () => seek(start) },
          h("small.muted", formatSourceTime(start, source)),
          h("span", SEGMENT_KIND_LABELS[kind] && h("small.muted", `${SEGMENT_KIND_LABELS[kind]}: `), text),
        ),
      );
    setChildren(
      list,
      visibleSegments.length
        ? visibleSegments.map(createRow)
        : h("li.muted", segments.length ? "Nothing matches." : emptyText),
    );
  }
  function highlightTime(time) {
    const current = list.children[visibleSegments.findLastIndex(({ start }) => toMilliseconds(start) <= time + 50)];
    if (!current || current.ariaCurrent) return;
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    current.ariaCurrent = "true";
    if (!list.matches(":hover, :focus-within")) list.scrollTop = current.offsetTop - list.clientHeight / 3;
  }
  function setSegments(newSegments, indexing) {
    [segments, isIndexing] = [newSegments, indexing];
    searchInput.hidden = !segments.length;
    runSearch();
  }
  return {
    setSegments,
    highlightTime,
    element: h(
      "section.card.padded.stack",
      { "aria-label": "Transcript" },
      h(".heading", h("h2", "Transcript"), searchInput),
      list,
    ),
  };
}
