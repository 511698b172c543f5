// The server-sent event stream, the page's event bus, and the shared list of sources.

import { getJson, buildApiUrl } from "./api.js";
import { coalesceCalls } from "./dom.js";

const TURN_MESSAGE_TYPES = ["question", "words", "step", "budget", "usage", "answer", "aborted"];
const MESSAGE_TYPES = ["message", "ready", "alert", "notice", ...TURN_MESSAGE_TYPES];
const CHANGE_TOPICS = ["things", "watches", "settings"];
const RECONNECT_DELAY_MS = 1500;

const eventBus = new EventTarget();

/** Typed and spoken turns in this tab are one conversation, which the server replays after a reload. */
export const tabConversationId =
  sessionStorage.getItem("conversation") ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
sessionStorage.setItem("conversation", tabConversationId);

let followedConversationId = tabConversationId;
let stream, reconnectTimer, lastEventId, erasureRevision;

export let sources = [];
export let isConnected = false;
export let isSample = false;

export function subscribe(name, listener, signal) {
  eventBus.addEventListener(name, (event) => listener(event.detail), { signal });
}

export function publish(name, detail) {
  eventBus.dispatchEvent(new CustomEvent(name, { detail }));
}

export function findSource(name) {
  return sources.find((source) => source.name === name);
}

export const refreshSources = coalesceCalls(async () => {
  const currentSources = await getJson("sources");
  if (JSON.stringify(currentSources) === JSON.stringify(sources)) return;
  sources = currentSources;
  publish("sources");
});

/** Receive the turns of the conversation `id`, its earlier ones included. */
export function followConversation(id) {
  if (id === followedConversationId) return;
  followedConversationId = id;
  connectStream();
}

/** Open the stream. After an error it reconnects, resuming from `lastEventId`. */
export function connectStream() {
  clearTimeout(reconnectTimer);
  stream?.close();
  stream = new EventSource(
    buildApiUrl("events/stream", { conversation: followedConversationId, after: lastEventId, sync: true }),
  );
  stream.addEventListener("ready", ({ data }) => publishMissedChanges(JSON.parse(data)));
  stream.addEventListener("changed", ({ data }) => {
    const { topic } = JSON.parse(data);
    // An erasure also resets the conversation, which a new stream replays.
    if (topic === "erasures") connectStream();
    else publish(topic);
  });
  for (const name of MESSAGE_TYPES) {
    stream.addEventListener(name, (message) => {
      [lastEventId, isConnected] = [message.lastEventId, true];
      publish(name === "message" ? "event" : name, JSON.parse(message.data));
    });
  }
  stream.onerror = () => {
    stream.close();
    isConnected = false;
    publish("disconnected");
    reconnectTimer = setTimeout(connectStream, RECONNECT_DELAY_MS);
  };
}

/** Announce whatever may have changed while no stream was open. */
function publishMissedChanges({ revisions, sample }) {
  const previousRevision = erasureRevision;
  [erasureRevision, isSample] = [revisions.erasures, sample];
  if (previousRevision === undefined) return;
  if (previousRevision !== erasureRevision) publish("erased");
  for (const topic of CHANGE_TOPICS) publish(topic);
}
