// Formatting of times, sizes and names. A `time` parameter is in milliseconds or an ISO 8601 string.

import { findSource } from "./event_stream.js";

export const toMilliseconds = (time) => new Date(time).getTime();
export const toIsoString = (time) => new Date(time).toISOString();

const TIME_FORMAT = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const SHORT_TIME_FORMAT = new Intl.DateTimeFormat([], { timeStyle: "short" });
const DAY_FORMAT = new Intl.DateTimeFormat([], { day: "numeric", month: "short" });

const isToday = (time) => new Date(time).toDateString() === new Date().toDateString();

export const formatDay = (time) => (isToday(time) ? "Today" : DAY_FORMAT.format(toMilliseconds(time)));

export function formatTimeOfDay(time, withSeconds = false) {
  return (
    (isToday(time) ? "" : `${formatDay(time)}, `) +
    (withSeconds ? TIME_FORMAT : SHORT_TIME_FORMAT).format(toMilliseconds(time))
  );
}

/** 12:40, or 1:02:03. */
export function formatOffset(seconds) {
  const wholeSeconds = Math.max(Math.floor(seconds), 0);
  const [hours, minutes] = [Math.floor(wholeSeconds / 3600), Math.floor(wholeSeconds / 60) % 60];
  const padTwoDigits = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${padTwoDigits(minutes)}` : minutes}:${padTwoDigits(wholeSeconds % 60)}`;
}

/** Format `time` as the time of day for a camera, or as the offset from the start for a video. */
export function formatSourceTime(time, name, withSeconds = true) {
  const source = findSource(name);
  return source && !source.live
    ? formatOffset((toMilliseconds(time) - toMilliseconds(source.started)) / 1000)
    : formatTimeOfDay(time, withSeconds);
}

export function formatDuration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 360) / 10} h` : `${Math.round(seconds / 86400)} days`;
}

export function formatByteCount(bytes) {
  if (bytes < 1e6) return `${Math.round(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${Math.round(bytes / 1e8) / 10} GB`;
}

export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Return the taught name, else the guessed label, else null. */
export const getObjectName = (object) => object.name ?? (object.probable ? object.label : null);

export function formatObjectTitle(object) {
  const name = object.name ?? (object.label === "object" ? "something" : object.label);
  return object.probable ? `probably ${name}` : name;
}

/** The capitalized title. A taught name keeps its original case. */
export const formatObjectHeading = (object) =>
  object.name && !object.probable ? object.name : capitalize(formatObjectTitle(object));

/** The value of a `datetime-local` input. */
export function formatDatetimeLocal(time) {
  return toIsoString(toMilliseconds(time) - new Date(time).getTimezoneOffset() * 60000).slice(0, 19);
}
