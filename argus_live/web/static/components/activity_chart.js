// A source's event histogram with hatched coverage gaps and a scrub handle.

import { buildApiUrl } from "../api.js";
import { setChildren, h, svg } from "../dom.js";
import { findSource } from "../event_stream.js";
import { formatDuration, toIsoString, formatSourceTime, toMilliseconds } from "../format.js";
import { createPicture, getRelativePoint } from "./overlay.js";
import { openPlayer } from "./player.js";

const PREVIEW_DELAY_MS = 150;
const KEY_STEP_FRACTION = 0.01;

/** Returns `element` and `render(activity, start, end)`. */
export function createActivityChart(source) {
  const chart = svg("svg", { preserveAspectRatio: "none", "aria-hidden": "true" });
  const [gaps, label, previewImage, summary] = [h(".layer"), h("span"), h("div"), h("small.muted")];
  const handle = h(".handle", h(".preview", previewImage, label));
  const track = h(
    ".track",
    {
      tabindex: 0,
      role: "slider",
      "aria-label": `Scrub ${source}; Enter plays`,
      "aria-valuemin": 0,
      "aria-valuemax": 100,
      "aria-valuenow": 100,
    },
    gaps,
    chart,
    handle,
  );
  let [since, until, fraction, unwatched, recorded, timer] = [0, 0, 1, [], []];
  const getScrubTime = () => since + (until - since) * fraction;
  const isWithin = (ranges) =>
    ranges.some(([start, end]) => toMilliseconds(start) <= getScrubTime() && getScrubTime() <= toMilliseconds(end));

  function scrubTo(to) {
    fraction = Math.min(Math.max(to, 0), 1);
    handle.style.setProperty("--at", fraction);
    const text = formatSourceTime(getScrubTime(), source) + (isWithin(unwatched) ? " · not watching" : "");
    Object.assign(track, { ariaValueNow: Math.round(fraction * 100), ariaValueText: text });
    setChildren(label, text);
    clearTimeout(timer);
    if (isWithin(recorded))
      timer = setTimeout(
        () =>
          setChildren(
            previewImage,
            createPicture([buildApiUrl("frame", { source, time: toIsoString(getScrubTime()), width: 320 })]),
          ),
        PREVIEW_DELAY_MS,
      );
    else setChildren(previewImage);
  }

  for (const type of ["pointerdown", "pointermove"])
    track.addEventListener(type, (event) => scrubTo(getRelativePoint(track, event)[0]));
  track.addEventListener("pointerup", () => openPlayer(source, getScrubTime()));
  track.addEventListener("focus", () => scrubTo(fraction));
  track.addEventListener("keydown", (event) => {
    const to = {
      ArrowLeft: fraction - KEY_STEP_FRACTION,
      ArrowRight: fraction + KEY_STEP_FRACTION,
      PageDown: fraction - 0.1,
      PageUp: fraction + 0.1,
      Home: 0,
      End: 1,
    }[event.key];
    if (to !== undefined) scrubTo(to);
    else if (event.key === "Enter") openPlayer(source, getScrubTime());
    else return;
    event.preventDefault();
  });

  function renderActivity(activity, start, end) {
    [since, until, unwatched, recorded] = [start, end, activity.unwatched, activity.recorded];
    const { counts } = activity;
    const maxCount = Math.max(...counts);
    const buildBarPath = (count, index) => {
      const height = 0.15 + 0.75 * Math.sqrt(count / maxCount);
      return count > 0 ? `M${index + 0.12} 1v${-height}h0.76V1z` : "";
    };
    setChildren(chart, svg("path", { d: counts.map(buildBarPath).join("") })).setAttribute(
      "viewBox",
      `0 0 ${counts.length} 1`,
    );
    const toPercentage = (length) => `${(length / (until - since)) * 100}%`;
    setChildren(
      gaps,
      unwatched.map(([from, to]) =>
        h(".gap", {
          style: {
            left: toPercentage(toMilliseconds(from) - since),
            width: toPercentage(toMilliseconds(to) - toMilliseconds(from)),
          },
        }),
      ),
    );
    const total = counts.reduce((sum, count) => sum + count, 0);
    const unwatchedMs = unwatched.reduce((sum, [from, to]) => sum + toMilliseconds(to) - toMilliseconds(from), 0);
    setChildren(
      summary,
      `${total.toLocaleString()} event${total === 1 ? "" : "s"}`,
      findSource(source)?.live === false && ` · ${formatSourceTime(until, source)} long`,
      unwatchedMs >= 1000 && ` · not watching for ${formatDuration(unwatchedMs / 1000)}`,
    );
  }

  return { element: h(".strip", h(".heading", h("span.strong", source), summary), track), render: renderActivity };
}
