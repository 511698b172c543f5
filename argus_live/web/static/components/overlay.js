// Images with overlays. Coordinates are normalized to 0..1 and applied as CSS percentages.

import { buildApiUrl } from "../api.js";
import { setChildren, h, createIcon, svg } from "../dom.js";

const toPercentage = (fraction) => `${fraction * 100}%`;

export function setBoundingBox(element, [left, top, right, bottom]) {
  const [width, height] = [toPercentage(right - left), toPercentage(bottom - top)];
  Object.assign(element.style, { left: toPercentage(left), top: toPercentage(top), width, height });
  return element;
}

export function setAspectRatio(frame, width, height) {
  frame.style.setProperty("--ratio", width / height);
}

/** An image at its own aspect ratio, with `box` highlighted. The first of `urls` that loads is shown. */
export function createPicture(urls, box, description = "") {
  const left = urls.filter(Boolean);
  const frame = h(".picture");
  const onerror = () =>
    left.length ? (image.src = left.shift()) : setChildren(frame, h(".placeholder", createIcon("photo")));
  const onload = () => setAspectRatio(frame, image.naturalWidth, image.naturalHeight);
  const image = h("img", { alt: description, loading: "lazy", draggable: "false", onload, onerror });
  setChildren(frame, image, box && setBoundingBox(h(".ring"), box));
  onerror();
  return frame;
}

export const getThumbnailUrl = (id) => id && buildApiUrl(`pictures/${id}`);

/** A source's newest thumbnail, or the first frame of a video that has none. */
export function createCoverPicture({ name, picture: newest, live, missing, started }) {
  return createPicture([
    getThumbnailUrl(newest),
    !live && !missing && buildApiUrl("frame", { source: name, time: started, width: 640 }),
  ]);
}

/** `zones` maps each name to its polygon's vertices. */
export function createZoneLayer(zones) {
  const shapes = Object.values(zones).map((corners) => svg("polygon", { points: corners.join(" ") }));
  const names = Object.entries(zones).map(([name, corners]) => {
    const [x, y] = corners.reduce((best, corner) => (corner[1] - corner[0] > best[1] - best[0] ? corner : best));
    return h("span.zone-name", { style: { left: toPercentage(x), top: toPercentage(y) } }, name);
  });
  return h(
    ".layer.zones",
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" }, shapes),
    names,
  );
}

const clampFraction = (fraction) => Math.min(Math.max(Math.round(fraction * 1000) / 1000, 0), 1);

/** Return the position of `event` in `element`, normalized to 0..1. */
export function getRelativePoint(element, event) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [clampFraction((event.clientX - left) / width), clampFraction((event.clientY - top) / height)];
}

/** A layer on which points are picked: by pointer, or with the arrow keys and Enter. */
export function createPointPicker(label, onPoint, onMove = () => {}) {
  const cursor = h(".cursor");
  let point = [0.5, 0.5];
  const moveCursor = (to) => {
    point = to;
    setBoundingBox(cursor, [...point, ...point]);
    onMove(point);
  };
  const onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (step)
      moveCursor(point.map((fraction, axis) => clampFraction(fraction + step[axis] * (event.shiftKey ? 0.1 : 0.01))));
    else if (event.key === "Enter" || event.key === " ") onPoint(point, event);
    else return;
    event.preventDefault();
  };
  const layer = h(".layer.picker", { tabindex: 0, role: "application", "aria-label": label, onkeydown }, cursor);
  layer.addEventListener("pointermove", (event) => moveCursor(getRelativePoint(layer, event)));
  layer.addEventListener("pointerdown", (event) => {
    layer.setPointerCapture(event.pointerId);
    moveCursor(getRelativePoint(layer, event));
    onPoint(point, event);
  });
  setBoundingBox(cursor, [...point, ...point]);
  return layer;
}
