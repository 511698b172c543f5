// The alert inbox: a button with the unread count on every page, and the list that it opens.

import { getJson, sendPost } from "../api.js";
import {
  coalesceCalls,
  createEmptyState,
  runPeriodically,
  setChildren,
  h,
  createIcon,
  createIconButton,
  reconcileList,
  showToast,
} from "../dom.js";
import { subscribe, sources } from "../event_stream.js";
import { formatTimeOfDay } from "../format.js";
import { openDialog } from "./forms.js";
import { speakAlert } from "./media_devices.js";
import { createPicture, getThumbnailUrl } from "./overlay.js";
import { openPlayer } from "./player.js";

const PAGE_SIZE = 30;
const MAX_ROWS = 1000;
const MAX_SHOWN_COUNT = 99;
const REFRESH_INTERVAL_S = 10; // another device may have read the alerts

export function createInboxButton() {
  const badge = h("span.badge", { hidden: true });
  const button = createIconButton("bell", "Alerts", () => openInbox(refreshCount));
  button.classList.add("inbox");
  button.append(badge);
  const refreshCount = coalesceCalls(async () => {
    const { unread } = await getJson("alerts/unread");
    setChildren(badge, unread > MAX_SHOWN_COUNT ? `${MAX_SHOWN_COUNT}+` : unread).hidden = !unread;
    button.ariaLabel = unread ? `Alerts, ${unread} unread` : "Alerts";
  });
  for (const change of ["ready", "alert", "answer", "erased"]) subscribe(change, refreshCount);
  runPeriodically(REFRESH_INTERVAL_S, new AbortController().signal, refreshCount);
  subscribe("alert", showAlert);
  return button;
}

function showAlert(alert) {
  const playButton = alert.source && createIconButton("play", "Play that moment", () => playAlert(alert));
  showToast(alert.text, "alert", h("small", formatTimeOfDay(alert.time)), playButton);
  speakAlert(alert.text);
}

function playAlert({ source, time, text, picture: pictureId, event }) {
  openPlayer(source, time, { title: text, thumbnail: getThumbnailUrl(pictureId), box: event?.box });
}

/** Listing the alerts marks them as read. Those that were unread stay highlighted until the list is closed. */
function openInbox(onRead) {
  const [list, footer, unreadIds] = [h("ol.events.alerts"), h(".foot"), new Set()];
  let limit = PAGE_SIZE;
  const load = coalesceCalls(async () => {
    const alerts = await getJson("alerts", { newest_first: true, limit });
    for (const alert of alerts) if (!alert.read) unreadIds.add(alert.id);
    const createRow = (alert) => createAlertRow(alert, unreadIds.has(alert.id));
    reconcileList(list, alerts, (alert) => [alert.id, alert.text], createRow);
    const showEarlier = () => ((limit = Math.min(limit + PAGE_SIZE, MAX_ROWS)), load());
    setChildren(
      footer,
      !alerts.length && createEmptyState("bell", "No alerts", "When a watch fires, its alert is kept here."),
      alerts.length === limit && limit < MAX_ROWS && h("button", { onclick: showEarlier }, "Show earlier"),
    );
    if (alerts.length) await sendPost("alerts/read", { through: alerts[0].id }).then(onRead);
  });
  openDialog("Alerts", (_, signal) => {
    for (const change of ["alert", "event"]) subscribe(change, load, signal);
    load();
    return h("div", list, footer);
  });
}

function createAlertRow(alert, isUnread) {
  const thumbnail = alert.picture
    ? createPicture([getThumbnailUrl(alert.picture)], alert.event?.box)
    : createIcon("bell");
  const details = h(
    "small.muted",
    isUnread && h("span.unread", "New · "),
    h("time", { datetime: alert.time }, formatTimeOfDay(alert.time)),
    sources.length > 1 && alert.source && ` · ${alert.source}`,
  );
  const content = [h(".thumb", thumbnail), h("span.what", h("span", alert.text), details)];
  if (!alert.source) return h("li", h(".event", content));
  return h("li", h("button.event", { onclick: () => playAlert(alert) }, content, createIcon("play")));
}
