// This device's camera and microphone sessions, which persist across pages, and their header badge.

import { isSampleTab, ApiError } from "../api.js";
import { getMediaSupportError, startMediaSession } from "../webrtc.js";
import { setChildren, h, createIcon, showToast } from "../dom.js";
import { tabConversationId, subscribe, refreshSources, publish } from "../event_stream.js";
import { rewordForPage } from "../messages.js";

// The states in which a turn is in progress.
const TURN_STATES = ["hearing", "thinking", "speaking"];
// Lets the jitter buffer play the end of a reply before a muted session closes.
const CLOSE_DELAY_MS = 1000;

let [cameraSession, cameraName] = [null, null];
/** The session with the microphone track. It is `cameraSession` if both were started together. */
let voiceSession = null;
let voiceState, closeTimer;

const getMicrophoneTrack = () => voiceSession?.stream.getAudioTracks()[0];

export const isListening = () => Boolean(getMicrophoneTrack()?.enabled);

async function openSession(name, microphone) {
  let session;
  const onState = (state) => {
    if (microphone) {
      voiceState = state;
      publish("voice", state);
      scheduleClose();
    }
    if (state !== "closed") return;
    if (cameraSession === session) cameraSession = null;
    if (voiceSession === session) voiceSession = null;
    publish("device");
  };
  const onError = (text) => publish("session-error", rewordForPage(text));
  const handlers = { onState, onCaption: (text) => publish("caption", text), onError };
  session = await startMediaSession({ camera: name, microphone, conversation: tabConversationId, ...handlers }).catch(
    (error) => {
      throw new ApiError(error.message);
    },
  );
  return session;
}

/** Close a muted microphone-only session, which releases the device, once its turn has ended. */
function scheduleClose() {
  clearTimeout(closeTimer);
  if (voiceSession && voiceSession !== cameraSession && !isListening() && !TURN_STATES.includes(voiceState))
    closeTimer = setTimeout(voiceSession.stop, CLOSE_DELAY_MS);
}

export async function startCamera(name, microphone) {
  stopCamera();
  if (!isListening()) voiceSession?.stop();
  const sharesSession = microphone && !voiceSession && !isSampleTab;
  cameraSession = await openSession(name, sharesSession).catch(async (error) => {
    if (!sharesSession) throw error;
    // The browser does not report which of two devices failed. If it was the camera, this fails too.
    const cameraOnly = await openSession(name, false);
    showToast("The camera is on, but no microphone could be used. You can still type questions.", "problem");
    return cameraOnly;
  });
  if (cameraSession.stream.getAudioTracks().length) voiceSession = cameraSession;
  cameraName = name;
  saveCameraState();
  publish("device");
  await refreshSources();
}

function stopCamera() {
  sessionStorage.removeItem("camera");
  cameraSession?.stop();
}

/** A muted microphone is saved as off, so that a reload never turns it on. */
function saveCameraState() {
  sessionStorage.setItem(
    "camera",
    JSON.stringify({ name: cameraName, microphone: voiceSession === cameraSession && isListening() }),
  );
}

/** Start the camera that was on before this tab was reloaded. */
export async function resumeCamera() {
  const state = JSON.parse(sessionStorage.getItem("camera"));
  if (!state) return;
  await startCamera(state.name, state.microphone).catch((error) =>
    showToast(`The camera “${state.name}” did not start again. ${error.message}`, "alert"),
  );
}

export async function toggleMicrophone() {
  if (!voiceSession) {
    if (getMediaSupportError()) throw new ApiError(getMediaSupportError());
    voiceSession = await openSession(false, true);
  } else if (voiceState === "failed" && voiceSession !== cameraSession) {
    voiceSession.stop(); // Only a new session restarts the server's pipeline.
  } else {
    getMicrophoneTrack().enabled = !isListening();
    if (voiceSession === cameraSession) saveCameraState();
    scheduleClose();
  }
  publish("device");
}

export const setPushToTalk = (isPressed) => voiceSession?.setTalkPressed(isPressed);

/** Speak `text` unless a voice session does. Cloud-based synthesis voices are never used. */
export function speakAlert(text) {
  const voices = window.speechSynthesis?.getVoices() ?? [];
  const localVoice = voices.find((each) => each.localService && each.lang.startsWith("en"));
  if (!voiceSession && localVoice)
    speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(text), { voice: localVoice }));
}

export function createDeviceBadge() {
  const badge = h(".row");
  window.speechSynthesis?.getVoices(); // the first call only starts loading them
  subscribe("device", () =>
    setChildren(
      badge,
      cameraSession && h("button.small.recording", { onclick: stopCamera }, createIcon("live"), "Stop camera"),
      isListening() && h("button.small.recording", { onclick: toggleMicrophone }, createIcon("microphone"), "Mute"),
    ),
  );
  return badge;
}
