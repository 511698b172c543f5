// DOM construction. Strings always become text nodes, so user input is never parsed as HTML.

const ICONS = {
  live: "M3 7a2 2 0 0 1 2-2h9a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2zM16 10l5-3v10l-5-3",
  things: "M3 15.5a4.5 4.5 0 1 0 9 0 4.5 4.5 0 1 0-9 0M10.8 12.2 20 3M16.5 6.5l3 3M13.5 9.5l2 2",
  timeline: "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 7v5l3 2",
  videos: "M3 6a2 2 0 0 1 2-2h14a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2zM10 9l5 3-5 3z",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 1 0 4 0 2 2 0 1 0-4 0M7 17a2 2 0 1 0 4 0 2 2 0 1 0-4 0",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5 11a7 7 0 0 0 14 0M12 18v3",
  network: "M2 9a15 15 0 0 1 20 0M5.5 12.5a10 10 0 0 1 13 0M9 16a5 5 0 0 1 6 0M12 19.5v.1",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v2a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-2",
  download: "M12 4v12M7 11l5 5 5-5M4 16v2a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-2",
  sample: "M12 3l2.2 6.8L21 12l-6.8 2.2L12 21l-2.2-6.8L3 12l6.8-2.2z",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  send: "M12 19V5M6 11l6-6 6 6",
  play: "M8 5l11 7-11 7z",
  pause: "M8 5v14M16 5v14",
  back: "M4 4v5h5M4.5 9A8.2 8.2 0 1 1 4 14",
  forward: "M20 4v5h-5M19.5 9a8.2 8.2 0 1 0 .5 5",
  sound: "M4 9v6h3l5 4V5L7 9zM16 9a4 4 0 0 1 0 6M18.5 6a8 8 0 0 1 0 12",
  silent: "M4 9v6h3l5 4V5L7 9zM16 9.5l5 5M21 9.5l-5 5",
  enlarge: "M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6",
  labels: "M3 4h8l10 10-7 7L3 11zM7.5 8v.1",
  photo: "M3 6a2 2 0 0 1 2-2h14a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2zM3 17l6-6 8 9M14 16l3-3 4 4M16 8.5v.1",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6 6 18",
  earlier: "M15 5l-7 7 7 7",
  frame: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
};

const MAX_TOAST_COUNT = 3;
const COALESCE_DELAY_MS = 50; // between the runs of a coalesced load, so that a burst of events stays within the rate limit

/** `h("button.primary", { onclick }, "Save")`. Children may be nested lists; false and null ones are left out. */
export function h(selector, ...attributesAndChildren) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  return applyProperties(element, attributesAndChildren);
}

export function svg(tag, ...attributesAndChildren) {
  return applyProperties(document.createElementNS("http://www.w3.org/2000/svg", tag), attributesAndChildren);
}

export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function applyProperties(element, attributesAndChildren) {
  const attributes = attributesAndChildren[0]?.constructor === Object ? attributesAndChildren.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, attributesAndChildren);
}

export function createIcon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

export function createIconButton(name, label, onclick) {
  return h("button.round", { type: "button", "aria-label": label, title: label, onclick }, createIcon(name));
}

export function createHeading(title, ...actions) {
  return h(".heading", h("h1", { tabindex: -1 }, title), h(".row", actions));
}

export function createEmptyState(name, title, text, ...actions) {
  return h(".empty", createIcon(name), h("p.strong", title), text && h("p.muted", text), actions);
}

/** Show a toast. It times out unless `kind` is "alert". */
export function showToast(text, kind = "note", ...actions) {
  const container = document.getElementById("toasts");
  const toast = h(`.toast.${kind}`, kind === "alert" && createIcon("bell"), h("span", text), actions);
  if (kind !== "alert") dismissToast(text);
  toast.append(createIconButton("close", "Dismiss", () => toast.remove()));
  container.append(toast);
  if (container.children.length > MAX_TOAST_COUNT)
    (container.querySelector(".note") ?? container.querySelector(".problem, .alert"))?.remove();
  if (kind !== "alert") setTimeout(() => toast.remove(), kind === "problem" ? 12000 : 6000);
}

export function dismissToast(text) {
  for (const toast of document.querySelectorAll(".toast:not(.alert)")) if (toast.textContent === text) toast.remove();
}

/** Wrap the async `load` so that all calls made during a run are merged into one subsequent run. */
export function coalesceCalls(load) {
  let [currentRun, isPending] = [null, false];
  async function runWhilePending() {
    try {
      while (isPending) {
        isPending = false;
        await load();
        if (isPending) await new Promise((resolve) => setTimeout(resolve, COALESCE_DELAY_MS));
      }
    } finally {
      currentRun = null;
    }
  }
  return () => {
    isPending = true;
    return (currentRun ??= runWhilePending());
  };
}

export function runPeriodically(intervalSeconds, signal, callback) {
  const timer = setInterval(() => document.hidden || callback(), intervalSeconds * 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** Render `records` in `list`, reusing the element of each record whose `getKey` result is unchanged. */
export function reconcileList(list, records, getKey, createElement) {
  const elementsByKey = new Map([...list.children].map((child) => [child.dataset.key, child]));
  const elements = records.map((record) => {
    const element = elementsByKey.get(String(getKey(record))) ?? createElement(record);
    element.dataset.key = getKey(record);
    return element;
  });
  for (const child of elementsByKey.values()) if (!elements.includes(child)) child.remove();
  elements.forEach(
    (element, index) => list.children[index] === element || list.insertBefore(element, list.children[index] ?? null),
  );
}
