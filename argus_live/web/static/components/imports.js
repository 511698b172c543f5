// Video uploads and URL imports, and their progress.

import { getJson, sendPost, sendDelete, uploadFile } from "../api.js";
import { coalesceCalls, runPeriodically, setChildren, h, createIconButton } from "../dom.js";
import { subscribe, refreshSources, findSource, publish } from "../event_stream.js";
import { formatDuration } from "../format.js";
import { confirmSourceErasure } from "./erasure.js";
import { openDialog, createField, createForm, createInput, createSubmitButton } from "./forms.js";

const STAGE_LABELS = {
  waiting: "Waiting",
  downloading: "Downloading",
  watching: "Watching",
  listening: "Listening",
  stopped: "Stopped",
};
const IDLE_STAGES = ["waiting", "stopped"];

/** The uploaded fraction of each file in progress. */
const uploads = new Map();

export async function uploadVideo(file, path = "videos/upload", query = { filename: file.name }) {
  const reportProgress = (fraction) => publish("uploads", uploads.set(file, fraction));
  reportProgress(0);
  try {
    await uploadFile(path, query, file, reportProgress);
  } finally {
    publish("uploads", uploads.delete(file));
  }
  await refreshSources();
}

export async function addVideos(files) {
  if (!files.length) return;
  location.hash = "#/videos";
  for (const file of [...files]) await uploadVideo(file).catch(reportError);
}

export function chooseFiles(onChosen, multiple = true) {
  const fileInput = h("input", { type: "file", multiple, onchange: () => onChosen(fileInput.files) });
  fileInput.click();
}

/** Let videos be dropped on `element`. */
export function enableFileDrop(element) {
  element.addEventListener("dragover", (event) => {
    event.preventDefault();
    element.classList.add("dropping");
  });
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", (event) => {
    event.preventDefault();
    element.classList.remove("dropping");
    addVideos(event.dataTransfer.files);
  });
  return element;
}

export function openImportDialog() {
  openDialog("Import from a link", (close) =>
    createForm(
      async ({ url }) => {
        await sendPost("videos/import", { url });
        publish("uploads");
        close();
      },
      createField(
        "Link",
        createInput("url", { type: "url", required: true, placeholder: "https://" }),
        "A video file, or a YouTube video or playlist. Argus keeps a copy.",
      ),
      h(".row.end", createSubmitButton("Import")),
    ),
  );
}

/** The unfinished jobs, or only that of `sourceName`. `onProgress` is called when a job's stage changes. */
export function createJobList(signal, { sourceName, onProgress } = {}) {
  const list = h("ul.stack.jobs", { "aria-label": "Imports" });
  let [jobs, renderedContent] = [[], null];
  const createRow = (name, status, bar) =>
    h("li.card.padded.stack.tight", h(".heading", h("span.strong", name), status), bar);
  const bar = (name, value, max) => h("progress", { "aria-label": name, ...(value && max ? { value, max } : {}) });

  function createJobRow(job) {
    const dismiss = () => sendDelete("jobs", { name: job.name }).then(load);
    // A partly indexed video would be resumed at the next start, so it is removed with its job.
    const cancel = () => (findSource(job.name) ? confirmSourceErasure(findSource(job.name), "Remove") : dismiss());
    if (job.error)
      return createRow(job.name, createIconButton("close", `Dismiss ${job.name}`, dismiss), h("p.problem", job.error));
    const remainingText = job.seconds_left ? ` · ${formatDuration(job.seconds_left)} left` : "";
    return createRow(
      job.name,
      h(
        ".row",
        h("span.muted", STAGE_LABELS[job.stage] + remainingText),
        h("button.small", { "aria-label": `Cancel: ${job.name}`, onclick: cancel }, "Cancel"),
      ),
      IDLE_STAGES.includes(job.stage) ? null : bar(job.name, job.done, job.total),
    );
  }

  const load = coalesceCalls(async () => {
    const uploadRows = [...uploads].map(([file, fraction]) =>
      createRow(file.name, h("span.muted", "Uploading"), bar(file.name, fraction, 1)),
    );
    const getStagesKey = () => String(jobs.map((job) => job.stage));
    const previousStagesKey = getStagesKey();
    jobs = (await getJson("jobs")).filter((job) => job.stage !== "done" && job.name === (sourceName ?? job.name));
    // An unchanged list is not redrawn, which would take the focus from its buttons.
    const content = JSON.stringify([jobs, [...uploads.values()]]);
    if (content !== renderedContent) setChildren(list, uploadRows, jobs.map(createJobRow));
    renderedContent = content;
    if (previousStagesKey && getStagesKey() !== previousStagesKey) refreshSources().then(onProgress);
  });
  subscribe("uploads", load, signal);
  runPeriodically(1, signal, load);
  load();
  return list;
}
