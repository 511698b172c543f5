// The chat panel. Typed and spoken turns are both rendered from the event stream.

import { getJson, sendPost, buildApiUrl } from "../api.js";
import { dismissToast, setChildren, h, createIcon, showToast } from "../dom.js";
import {
  isConnected,
  tabConversationId,
  followConversation,
  isSample,
  subscribe,
  sources,
  publish,
} from "../event_stream.js";
import { toIsoString, formatSourceTime, toMilliseconds, formatObjectTitle } from "../format.js";
import { rewordForPage } from "../messages.js";
import { setPushToTalk, isListening, toggleMicrophone } from "./media_devices.js";
import { openEvent } from "./event_list.js";
import { createPicture, getThumbnailUrl } from "./overlay.js";
import { openPlayer } from "./player.js";
import { createPortrait } from "./object_card.js";

const MAX_TURN_COUNT = 60;
const MAX_CITATION_COUNT = 6;
const EVIDENCE_WIDTH_PX = 480;
const STEP_WIDTH_PX = 240;
const MAX_ID_CHARS = 200;
const SCROLL_MARGIN_PX = 8;
const SUGGESTIONS = {
  sample: ["Where are my keys?", "What do you see?", "What happened today?"],
  cameras: ["What do you see?", "Where are my keys?", "What happened today?"],
  video: ["What happened?", "What moved?", "How many people came?"],
};
const ORDINALS = ["first", "second", "third", "fourth", "fifth"];
const VOICE_STATE_LABELS = {
  connecting: "Connecting…",
  loading: "Getting ready to listen…",
  listening: "Listening",
  hearing: "Listening",
  thinking: "Thinking…",
  speaking: "Speaking",
  failed: "Voice is not working",
};

const welcome = h(".welcome");
const turns = h(".turns", { role: "log", "aria-label": "Conversation", tabindex: 0 }, welcome);
const [status, caption] = [h("span.state", { "data-state": "online" }), h("span.caption")];
const pushToTalkButton = h("button.small", { type: "button", hidden: true }, "Hold to talk");
const voiceLine = h(".voice-line", { hidden: true }, status, caption, pushToTalkButton);
const questionInput = h("input", {
  "aria-label": "Ask a question",
  placeholder: "Ask a question",
  maxlength: 2000,
  autocomplete: "off",
  enterkeyhint: "send",
});
const microphoneButton = h(
  "button.round.microphone",
  { type: "button", "aria-label": "Microphone", "aria-pressed": "false", onclick: handleMicrophoneClick },
  createIcon("microphone"),
);
const composer = h(
  "form.composer",
  { onsubmit },
  questionInput,
  microphoneButton,
  h("button.round.primary", { "aria-label": "Ask" }, createIcon("send")),
);
const panel = h("section.card.chat", { "aria-label": "Ask Argus" }, turns, voiceLine, composer);

const stopButton = h("button.link", { onclick: () => requestController?.abort() }, "Stop");

/** The reply in progress, the pending request's controller, and the video that questions are scoped to. */
let [reply, requestController, selectedVideo] = [null, null, null];

/** Return the singleton panel. With `video`, questions are scoped to that source. */
export function getChatPanel(video = null) {
  selectedVideo = video;
  followConversation(getConversationId());
  const chips = SUGGESTIONS[video ? "video" : isSample ? "sample" : "cameras"].map((text) =>
    h("button.chip", { onclick: () => askQuestion(text) }, text),
  );
  setChildren(
    welcome,
    h("p.strong", video ? "Ask about this video" : "Ask about anything Argus has seen"),
    h(".row", chips),
  );
  requestAnimationFrame(scrollToReply);
  return panel;
}

/** Each video has its own conversation. Spoken turns belong to the tab's, so that is shown while the microphone is on. */
function getConversationId() {
  return selectedVideo && !isListening()
    ? `${tabConversationId}/${selectedVideo.name}`.slice(0, MAX_ID_CHARS)
    : tabConversationId;
}

/** Scroll to the bottom, but never past the first line of a completed reply. */
function scrollToReply() {
  const completedReply = turns.querySelector(".argus:not([aria-busy]):last-child");
  turns.scrollTop = completedReply ? completedReply.offsetTop - SCROLL_MARGIN_PX : turns.scrollHeight;
  // On a phone the panel grows with the reply, which would push it below the screen.
  if (panel.matches(":focus-within")) composer.scrollIntoView({ block: "nearest" });
}

// An image changes the reply's height when it loads. `load` does not bubble, and the image's own listener runs later.
turns.addEventListener(
  "load",
  ({ target }) => target.closest(".argus:last-child .evidence") && requestAnimationFrame(scrollToReply),
  { capture: true },
);

function appendBubbles(...bubbles) {
  if (welcome.contains(document.activeElement)) turns.focus();
  welcome.remove();
  turns.append(...bubbles);
  while (turns.children.length > MAX_TURN_COUNT * 2) turns.firstChild.remove();
  scrollToReply();
}

function onsubmit(event) {
  event.preventDefault();
  if (questionInput.value.trim()) askQuestion(questionInput.value);
}

async function askQuestion(question) {
  questionInput.value = "";
  requestController?.abort();
  const controller = (requestController = new AbortController());
  try {
    const body = { question, conversation: getConversationId(), source: selectedVideo?.name };
    const answer = await sendPost("ask", body, controller.signal);
    if (isConnected) return;
    publish("question", { text: question });
    publish("answer", answer);
  } catch (error) {
    if (requestController === controller) finishReply();
    if (controller.signal.aborted) return;
    questionInput.value ||= question;
    appendBubbles(h(".bubble.problem", error.message));
  } finally {
    if (requestController === controller) requestController = null;
  }
}

async function handleMicrophoneClick() {
  if (microphoneButton.ariaBusy) return;
  microphoneButton.ariaBusy = "true";
  await toggleMicrophone().catch((error) => appendBubbles(h(".bubble.problem", error.message)));
  microphoneButton.ariaBusy = null;
}

/** Finalize the current reply, whether it completed or was interrupted. */
function finishReply() {
  stopButton.remove();
  if (reply && !reply.bubble.textContent) reply.bubble.remove();
  reply?.bubble.removeAttribute("aria-busy");
  reply = null;
}

// The server replays the conversation after each `ready`.
subscribe("ready", () => {
  finishReply();
  setChildren(turns, welcome);
});

subscribe("question", ({ text }) => {
  finishReply();
  for (const offer of turns.querySelectorAll(".offer button")) offer.disabled = true;
  const words = h("p");
  reply = {
    words,
    steps: [],
    work: h("details.work", h("summary"), h("ol")),
    bubble: h(".bubble.argus", { "aria-busy": "true" }, words, requestController && stopButton),
  };
  appendBubbles(h(".bubble.you", text), reply.bubble);
});

subscribe("aborted", finishReply);

subscribe("words", ({ text }) => {
  reply?.words.append(text);
  scrollToReply();
});

/** Show the step and frame counts of the current reply, followed by `costText`. */
function showTotals(costText) {
  const formatCount = (number, noun) => number > 0 && `${number} ${noun}${number === 1 ? "" : "s"}`;
  const frames = reply.steps.flatMap((each) => each.frames).length;
  const totals = [formatCount(reply.steps.length, "step"), formatCount(frames, "frame"), costText];
  setChildren(reply.work.firstChild, totals.filter(Boolean).join(" · "));
  reply.words.after(reply.work);
}

const formatCost = (dollars) => (dollars > 0 && dollars < 0.0005 ? "under $0.001" : `$${dollars.toFixed(3)}`);

subscribe("usage", (usage) => {
  if (!reply) return;
  const tokenCount = (usage.input_tokens + usage.output_tokens).toLocaleString();
  showTotals(usage.cost === null ? `${tokenCount} tokens, price unknown` : formatCost(usage.cost));
});

subscribe("step", (step) => {
  if (!reply) return;
  reply.steps.push(step);
  showTotals(step.cost !== null && formatCost(step.cost));
  reply.work.lastChild.append(
    h(
      "li",
      { title: step.tool },
      step.summary,
      h(
        ".frames",
        step.frames.map((frame) => createFrameButton(frame)),
      ),
    ),
  );
  scrollToReply();
});

subscribe("budget", ({ reason }) => {
  const buttons = [
    h("button.small.primary", { onclick: () => askQuestion("Yes") }, "Allow more"),
    h("button.small", { onclick: () => askQuestion("No") }, "Stop here"),
  ];
  reply?.bubble.append(h(".row.offer", { role: "group", "aria-label": reason }, buttons));
  scrollToReply();
});

subscribe("answer", (answer) => {
  if (!reply) return;
  const [object] = answer.objects;
  const citationsByKey = new Map(
    answer.evidence.map((each) => [[each.source, formatSourceTime(each.start, each.source)].join(), each]),
  );
  const [evidence] = answer.evidence;
  const isInstant = evidence && evidence.start === evidence.end;
  const evidenceImage = object
    ? createObjectEvidence(object)
    : isInstant && createFrameButton(evidence, EVIDENCE_WIDTH_PX);
  setChildren(reply.words, answer.text).after(
    ...(answer.error ? [h("small.problem", rewordForPage(answer.error))] : []),
    h(
      ".stack.evidence",
      evidenceImage,
      h(".row", [...citationsByKey.values()].slice(0, MAX_CITATION_COUNT).map(createCitation)),
    ),
    h(".candidates.offer", answer.candidates.slice(0, ORDINALS.length).map(createCandidateButton)),
  );
  if (answer.asks && !reply.bubble.querySelector(".row.offer")) reply.bubble.append(createYesNoButtons());
  if (answer.error) dismissToast(rewordForPage(answer.error));
  finishReply();
  scrollToReply();
});

function createYesNoButtons() {
  const yesButton = h("button.small.primary", { onclick: () => askQuestion("Yes") }, "Yes");
  return h(".row.offer", yesButton, h("button.small", { onclick: () => askQuestion("No") }, "No"));
}

/** The thumbnail of the last event that located `object`, with its bounding box. */
function createObjectEvidence(object) {
  const container = h("div");
  const kinds = object.state === "held" ? ["held"] : ["appeared", "moved", "reappeared"];
  const query = {
    object: object.id,
    kind: kinds,
    until: toIsoString(toMilliseconds(object.last_seen) + 1),
    newest_first: true,
    limit: 1,
  };
  getJson("events", query).then(([event]) => {
    if (!event?.picture) return;
    const evidenceImage = createPicture(
      [getThumbnailUrl(event.picture)],
      event.box,
      `${formatObjectTitle(object)}, ringed in the picture from ${event.source}`,
    );
    setChildren(container, h("button.unstyled", { onclick: () => openEvent(event) }, evidenceImage));
    scrollToReply();
  });
  return container;
}

function createCitation({ source, start }) {
  const text = formatSourceTime(start, source) + (sources.length > 1 ? ` · ${source}` : "");
  return h(
    "button.chip",
    { "aria-label": `Play ${text}`, onclick: () => openPlayer(source, start) },
    createIcon("play"),
    text,
  );
}

function createFrameButton({ source, start }, width = STEP_WIDTH_PX) {
  const evidenceImage = createPicture(
    [buildApiUrl("frame", { source, time: start, width })],
    null,
    `Frame at ${formatSourceTime(start, source)}`,
  );
  return h("button.unstyled", { onclick: () => openPlayer(source, start) }, evidenceImage);
}

function createCandidateButton(object, index) {
  return h(
    "button.unstyled",
    {
      "aria-label": `The ${ORDINALS[index]} one, at ${object.zone}`,
      onclick: () => askQuestion(`The ${ORDINALS[index]} one`),
    },
    createPortrait(object),
    h("small", object.zone.replace("-", " ")),
  );
}

subscribe("session-error", (text) => {
  if (!panel.isConnected) showToast(text, "problem");
  if (turns.lastChild.textContent !== text) appendBubbles(h(".bubble.problem", text));
});
subscribe("caption", (text) => setChildren(caption, text));
subscribe("voice", (state) => setChildren(status, VOICE_STATE_LABELS[state]));
subscribe("device", async () => {
  followConversation(getConversationId());
  microphoneButton.ariaPressed = String(isListening());
  voiceLine.hidden = !isListening();
  if (isListening()) pushToTalkButton.hidden = (await getJson("settings")).voice.mode !== "push-to-talk";
});

for (const [type, isPressed] of Object.entries({
  pointerdown: true,
  pointerup: false,
  pointerleave: false,
  blur: false,
})) {
  pushToTalkButton.addEventListener(type, () => setPushToTalk(isPressed));
}
for (const type of ["keydown", "keyup"]) {
  pushToTalkButton.addEventListener(
    type,
    (event) => event.key === " " && !event.repeat && setPushToTalk(type === "keydown"),
  );
}
