// Confirming an erasure, with how much it deletes.

import { getJson, sendDelete } from "../api.js";
import { refreshSources } from "../event_stream.js";
import { formatDuration } from "../format.js";
import { confirmAction } from "./forms.js";

export const countEvents = (count) => `${count.toLocaleString()} event${count === 1 ? "" : "s"}`;

const MAX_COUNTED_EVENTS = 1000; // the largest page of /api/events

/** Return how many events match `filters`, as text. */
export async function describeEventCount(filters) {
  const { length } = await getJson("events", { ...filters, limit: MAX_COUNTED_EVENTS });
  return (length === MAX_COUNTED_EVENTS ? "at least " : "") + countEvents(length);
}

/** `range` has any of `start`, `end` and `source`. */
export async function describeErasure(range) {
  const { event_count: eventCount, video_seconds: seconds, sources } = await getJson("forget", range);
  const origin = sources.length ? ` from ${sources.join(", ")}` : "";
  const amount = `${countEvents(eventCount)} and ${formatDuration(seconds)} of video${origin}`;
  return `This deletes ${amount}, with their pictures and text, and clears every conversation. It cannot be undone.`;
}

export async function confirmSourceErasure({ name, live }, verb) {
  const consequence = await describeErasure({ source: name });
  const note = live ? "" : " Your own file is not deleted, only a copy that Argus keeps.";
  confirmAction(`${verb} ${name}?`, consequence + note, verb, () =>
    sendDelete("sources", { name }).then(refreshSources),
  );
}
