// The progress panel for model downloads and conversions, parsed from the server's notices.

import { setChildren, h } from "../dom.js";

const PROGRESS_TIMEOUT_MS = 120000;
const models = new Map();
const panel = h(".toast.stack");

/** Update the panel, and return whether `notice` was a progress message. */
export function showProgress(notice) {
  const [, ready] = notice.match(/^(.+) is ready\.$/) ?? [];
  const [, failed] = notice.match(/Could not prepare (.+?) \(/) ?? [];
  const [, name, status] = notice.match(/^Preparing (.+?)(?:: (.+)|\. This happens once\.)$/) ?? [];
  const isShown = models.has(ready);
  if (ready ?? failed) removeModel(ready ?? failed);
  if (!name) return isShown;
  clearTimeout(models.get(name)?.timer);
  models.set(name, { status, timer: setTimeout(removeModel, PROGRESS_TIMEOUT_MS, name) });
  renderPanel();
  return true;
}

function removeModel(name) {
  clearTimeout(models.get(name)?.timer);
  models.delete(name);
  renderPanel();
}

function renderPanel() {
  if (!models.size) return panel.remove();
  const rows = [...models].map(([name, { status }]) => [
    h("small.muted", status ? `${name}: ${status}` : name),
    h("progress", { max: 100, value: status?.match(/^(\d+)%/)?.[1], "aria-label": `Preparing ${name}` }),
  ]);
  setChildren(panel, h("span", "Getting ready. This happens once."), rows);
  if (!panel.isConnected) document.getElementById("toasts").append(panel);
}
