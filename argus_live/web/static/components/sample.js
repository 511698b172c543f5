// Starting and stopping the sample, and the banner that marks it.

import { isSampleTab, sendPost, sendDelete, setSampleTab } from "../api.js";
import { setChildren, h } from "../dom.js";

export async function startSample() {
  await sendPost("demo");
  setSampleTab(true);
}

/** `hash` is the page to open afterwards. */
export async function stopSample(hash) {
  await sendDelete("demo", { sample: null });
  setSampleTab(false, hash);
}

export function showSampleBanner() {
  const stopControl = isSampleTab
    ? h("button.small", { onclick: () => stopSample() }, "Stop the sample")
    : h("span", "Start “argus run” for your own cameras.");
  const text = h("span", "This is the sample. It has a memory of its own, and nothing here is saved.");
  setChildren(document.getElementById("sample"), text, stopControl).hidden = false;
}
