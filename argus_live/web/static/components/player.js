// The video player. An imported video plays from its original file if the browser supports the format.
// Other sources are fetched as short clips, so seek time is independent of the recording's length.

import { ApiError, fetchChecked, buildApiUrl } from "../api.js";
import { setChildren, h, createIcon, createIconButton } from "../dom.js";
import { findSource } from "../event_stream.js";
import { toIsoString, formatDatetimeLocal, formatSourceTime, toMilliseconds } from "../format.js";
import { openDialog, createField, createForm, createInput, createSubmitButton } from "./forms.js";
import { createPicture } from "./overlay.js";

const CLIP_MS = 20000;
const LEAD_IN_MS = 2000; // played before a cited timestamp
const SKIP_MS = 10000;
const END_MARGIN_MS = 1000; // a seek is clamped to this far before the end
const MAX_EXPORT_MS = 300000;
const SLIDER_RADIUS_MS = 30000; // a camera's slider spans this far to each side of the seek target

const buildClipUrl = (source, start, end) =>
  buildApiUrl("clip", { source, start: toIsoString(start), end: toIsoString(end) });

/** The player that is part of the page, if any: `{ source, element, playMoment, pause }`. */
let pagePlayer = null;

/** Create a player that `openPlayer` reuses for `source`, until `signal` aborts. */
export function createPagePlayer(source, signal, options) {
  const created = (pagePlayer = { source, ...createPlayer(source, signal, options) });
  signal.addEventListener("abort", () => pagePlayer === created && (pagePlayer = null));
  return created;
}

/** `onTime` receives the playback position. `fallbackImage` is shown if the recording is unavailable. */
export function createPlayer(source, signal, { onTime = () => {}, fallbackImage } = {}) {
  const { live, started, ended } = findSource(source);
  const video = h("video", { playsinline: true, "aria-label": `Recording of ${source}`, onclick: togglePlayback });
  const [statusOverlay, timeLabel, fallbackContainer] = [
    h(".status-overlay", { role: "status" }),
    h("span.clock"),
    h(".fallback-image"),
  ];
  const slider = h("input", { type: "range", min: 0, max: 0, step: 100, "aria-label": "Position" });
  const playButton = createIconButton("play", "Play", togglePlayback);
  const muteButton = createIconButton("sound", "Sound off", () => (video.muted = !video.muted));
  const canPlayOriginal = !live && openOriginal(video, source);
  const getTimeLimits = () => [toMilliseconds(started), live ? Date.now() : toMilliseconds(ended)];
  /** The loaded video's start time, the playback position, and the pending seek's controller. */
  let [origin, currentTime, seekController] = [toMilliseconds(started), toMilliseconds(started), new AbortController()];
  /** The start of the cited range. It is the default export start until the user seeks. */
  let momentStart = null;

  function playMoment(time) {
    seek(toMilliseconds(time) - LEAD_IN_MS, true);
    momentStart = currentTime;
  }

  function seek(time, play) {
    momentStart = null;
    return loadPosition(time, play);
  }

  async function loadPosition(time, play = !video.paused) {
    seekController.abort();
    seekController = new AbortController();
    const seekSignal = AbortSignal.any([signal, seekController.signal]);
    const [first, last] = getTimeLimits();
    const from = Math.max(Math.min(toMilliseconds(time), last - END_MARGIN_MS), first);
    video.pause();
    showPosition(from);
    setChildren(statusOverlay, "Loading…").hidden = false;
    try {
      muteButton.hidden = !(await canPlayOriginal);
      seekSignal.throwIfAborted();
      if (await canPlayOriginal) video.currentTime = (from - origin) / 1000;
      else await loadClip(from, seekSignal);
      [statusOverlay.hidden, video.hidden] = [true, false];
      setChildren(fallbackContainer);
      if (play) startPlayback();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      setChildren(statusOverlay, h("p", error.message));
      setChildren(fallbackContainer, fallbackImage);
      video.hidden = Boolean(fallbackImage);
    }
  }

  async function loadClip(from, seekSignal) {
    const response = await fetchChecked(buildClipUrl(source, from, from + CLIP_MS), { signal: seekSignal });
    const clip = await response.blob();
    URL.revokeObjectURL(video.src);
    video.src = URL.createObjectURL(clip);
    origin = toMilliseconds(response.headers.get("argus-clip-start"));
    showPosition(origin);
  }

  function showPosition(time) {
    currentTime = time;
    const [first, last] = getTimeLimits();
    if (!live) Object.assign(slider, { min: first, max: last });
    else if (time < slider.min || time > slider.max) {
      Object.assign(slider, {
        min: Math.max(time - SLIDER_RADIUS_MS, first),
        max: Math.min(time + SLIDER_RADIUS_MS, last),
      });
    }
    if (!slider.matches(":active")) slider.value = time;
    slider.ariaValueText = setChildren(timeLabel, formatSourceTime(time, source)).textContent;
    onTime(time);
  }

  /** The autoplay policy may reject `play()`. The Play button then stays visible. */
  function startPlayback() {
    video.play().catch(() => {});
  }

  function togglePlayback() {
    if (!statusOverlay.hidden) loadPosition(currentTime, true);
    else if (video.paused) startPlayback();
    else video.pause();
  }

  function updateButtons() {
    const setButton = (button, name, label) =>
      Object.assign(setChildren(button, createIcon(name)), { ariaLabel: label, title: label });
    setButton(playButton, ...(video.paused ? ["play", "Play"] : ["pause", "Pause"]));
    setButton(muteButton, ...(video.muted ? ["silent", "Sound on"] : ["sound", "Sound off"]));
  }

  for (const type of ["play", "pause", "emptied", "volumechange"]) video.addEventListener(type, updateButtons);
  video.addEventListener("timeupdate", () => statusOverlay.hidden && showPosition(origin + video.currentTime * 1000));
  video.addEventListener("ended", () => {
    const isFullClip = video.duration * 1000 > CLIP_MS - END_MARGIN_MS;
    if (isFullClip && currentTime < getTimeLimits()[1] - END_MARGIN_MS) loadPosition(currentTime, true);
  });
  video.addEventListener("error", () => {
    if (statusOverlay.hidden)
      setChildren(statusOverlay, h("p", "This browser cannot play the clip. Export it instead.")).hidden = false;
  });
  slider.addEventListener("input", () => setChildren(timeLabel, formatSourceTime(slider.valueAsNumber, source)));
  slider.addEventListener("change", () => seek(slider.valueAsNumber));
  slider.addEventListener("keydown", (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    seek(currentTime + (direction * SKIP_MS) / 2);
  });
  signal.addEventListener("abort", () => {
    URL.revokeObjectURL(video.src);
    video.removeAttribute("src");
    video.load();
  });

  muteButton.hidden = true;
  const screen = h(".screen", video, fallbackContainer, statusOverlay);
  const controls = h(
    ".row.transport",
    createIconButton("back", "Back 10 seconds", () => seek(currentTime - SKIP_MS)),
    playButton,
    createIconButton("forward", "Forward 10 seconds", () => seek(currentTime + SKIP_MS)),
    h(".grow", timeLabel),
    muteButton,
    createIconButton("download", "Export clip", () =>
      exportClip(source, momentStart ?? currentTime, getTimeLimits()[1]),
    ),
    document.fullscreenEnabled && createIconButton("enlarge", "Full screen", () => screen.requestFullscreen()),
  );
  return { element: h(".stack.player", screen, slider, controls), seek, playMoment, pause: () => video.pause() };
}

/** Load the original file, and resolve to whether the browser can decode it and seek in it. */
function openOriginal(video, source) {
  return new Promise((resolve) => {
    video.onloadedmetadata = () => resolve(video.videoWidth > 0 && Number.isFinite(video.duration));
    video.onerror = () => resolve(false);
    video.src = buildApiUrl("video", { source });
  });
}

export function openPlayer(source, time, { title = source, thumbnail, box } = {}) {
  if (!findSource(source)) throw new ApiError(`${source} has been forgotten.`);
  if (pagePlayer?.source === source && pagePlayer.element.isConnected) {
    pagePlayer.element.scrollIntoView({ block: "center" });
    return pagePlayer.playMoment(time);
  }
  pagePlayer?.pause();
  const buildContent = (_, signal) => {
    const { element, playMoment } = createPlayer(source, signal, {
      fallbackImage: thumbnail && createPicture([thumbnail], box),
    });
    playMoment(time);
    return element;
  };
  openDialog(title, buildContent, "wide");
}

/** The range is typed on the source's own clock: times of day for a camera, positions for a video. */
function exportClip(source, defaultStart, lastTime) {
  const { live, started } = findSource(source);
  const parsePosition = (text) => text.split(":").reduce((seconds, part) => seconds * 60 + Number(part), 0);
  const parseTime = (text) => (live ? toMilliseconds(text) : toMilliseconds(started) + parsePosition(text) * 1000);
  const createTimeInput = (name, time) =>
    createInput(name, {
      required: true,
      ...(live
        ? { type: "datetime-local", step: 1, value: formatDatetimeLocal(time) }
        : { pattern: "\\d+(:\\d\\d?){0,2}", title: "A position such as 1:05", value: formatSourceTime(time, source) }),
    });
  openDialog("Export a clip", (close) =>
    createForm(
      async (values) => {
        const [start, end] = [values.start, values.end].map(parseTime);
        if (end <= start) throw new ApiError("“To” must be after “From”.");
        if (end - start > MAX_EXPORT_MS) throw new ApiError("A clip may be at most five minutes long.");
        const clip = await (await fetchChecked(buildClipUrl(source, start, end))).blob();
        const href = URL.createObjectURL(clip);
        h("a", { href, download: `${source} ${formatSourceTime(start, source).replaceAll(":", ".")}.mp4` }).click();
        setTimeout(URL.revokeObjectURL, 60000, href);
        close();
      },
      h(
        ".columns",
        createField("From", createTimeInput("start", defaultStart)),
        createField("To", createTimeInput("end", Math.min(defaultStart + CLIP_MS, lastTime + 999))),
      ),
      h("p.muted", "An MP4 of up to five minutes, without sound."),
      h(".row.end", createSubmitButton("Download")),
    ),
  );
}
