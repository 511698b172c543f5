// The WebRTC client: it sends the camera and microphone tracks, and plays the synthesized reply.

import { buildApiUrl } from "./api.js";

const VIDEO_CONSTRAINTS = { width: { ideal: 1280 }, height: { ideal: 720 }, frameRate: { ideal: 15, max: 15 } };
const AUDIO_CONSTRAINTS = { channelCount: 1, echoCancellation: true, noiseSuppression: true, autoGainControl: true };

// Host candidates are gathered immediately. This bounds the wait for an unresponsive adapter.
const ICE_GATHERING_TIMEOUT_MS = 2000;
// The "disconnected" state often recovers within this time.
const RECOVERY_TIMEOUT_MS = 3000;
// The last delay repeats until the connection succeeds.
const RETRY_DELAYS_MS = [500, 1000, 2000, 5000];

const DEVICE_ERROR_MESSAGES = {
  NotAllowedError: (device) => `The browser is not allowed to use the ${device}. Allow it beside the address bar.`,
  NotFoundError: (device) => `No ${device} was found. Plug one in and try again.`,
  NotReadableError: (device) => `The ${device} is busy. Close the program that is using it and try again.`,
};

/** Return why media capture is unavailable on this page, or null if it is available. */
export function getMediaSupportError() {
  if (!window.isSecureContext) {
    return (
      "Browsers allow the microphone and camera only over HTTPS or on localhost. " +
      "Start Argus with “argus run --lan” and open the https link that it prints. Typing works here."
    );
  }
  if (!navigator.mediaDevices || !window.RTCPeerConnection) {
    return "This browser cannot send a microphone or camera. Use a current Chrome, Firefox or Safari. Typing works here.";
  }
  return null;
}

/**
 * Start a session that reconnects until it is stopped. It rejects with a user-facing message.
 *
 * `camera` is false or the source name. `onState` receives connecting, loading, listening, hearing, thinking,
 * speaking, failed, watching (without a microphone) or closed. `onCaption` receives the partial transcript,
 * and "" when the turn ends. `setTalkPressed` reports the push-to-talk button's state.
 */
export async function startMediaSession({ camera = false, microphone = true, conversation, ...listeners }) {
  const { onCaption = () => {}, onState = () => {}, onError = () => {} } = listeners;
  const stream = await openDevices(camera, microphone);
  const audioOutput = new Audio();
  let peer, channel, timer;
  let attemptCount = 0;
  let isTalkPressed = false;
  let isStopped = false;

  async function connectPeer() {
    onState("connecting");
    peer = new RTCPeerConnection({ iceServers: [], bundlePolicy: "max-bundle" });
    for (const track of stream.getTracks()) {
      peer.addTransceiver(track, { direction: track.kind === "audio" ? "sendrecv" : "sendonly" });
    }
    // The channel's close event is the fastest signal of a server shutdown, also in a camera-only session.
    channel = peer.createDataChannel("voice");
    channel.onopen = () => setTalkPressed(isTalkPressed);
    channel.onclose = scheduleReconnect;
    channel.onmessage = ({ data }) => dispatchMessage(JSON.parse(data));
    peer.ontrack = ({ track }) => playTrack(track);
    peer.onconnectionstatechange = handleConnectionState;
    await negotiateSession(peer, { conversation, camera: camera || undefined });
  }

  function handleConnectionState() {
    clearTimeout(timer);
    if (peer.connectionState === "connected") {
      attemptCount = 0;
      if (!microphone) onState("watching");
    } else if (peer.connectionState === "disconnected") {
      timer = setTimeout(scheduleReconnect, RECOVERY_TIMEOUT_MS);
    } else if (peer.connectionState === "failed") {
      onError("The call cannot reach Argus. A firewall or VPN may be blocking UDP between this device and it.");
      scheduleReconnect();
    }
  }

  function scheduleReconnect() {
    closePeer();
    if (isStopped) return;
    onState("connecting");
    const reconnect = () =>
      connectPeer().catch((error) => (error.final ? stopWithError(error.message) : scheduleReconnect()));
    timer = setTimeout(reconnect, RETRY_DELAYS_MS[Math.min(attemptCount++, RETRY_DELAYS_MS.length - 1)]);
  }

  function dispatchMessage({ state, caption, error }) {
    if (state !== undefined) onState(state);
    if (caption !== undefined) onCaption(caption);
    if (error !== undefined) onError(error);
  }

  function playTrack(track) {
    audioOutput.srcObject = new MediaStream([track]);
    audioOutput.play().catch(({ name }) => {
      if (name === "NotAllowedError") onError("The browser has muted Argus. Allow sound for this page.");
    });
  }

  function setTalkPressed(isPressed) {
    isTalkPressed = isPressed;
    if (channel.readyState === "open") channel.send(JSON.stringify({ talk: isPressed }));
  }

  function closePeer() {
    clearTimeout(timer);
    channel.onclose = peer.onconnectionstatechange = audioOutput.srcObject = null;
    peer.close();
    onCaption("");
  }

  function stopWithError(message) {
    stopSession();
    onError(message);
  }

  function stopSession() {
    if (isStopped) return;
    isStopped = true;
    closePeer();
    for (const track of stream.getTracks()) track.stop();
    removeEventListener("pagehide", stopSession);
    onState("closed");
  }

  for (const track of stream.getTracks()) {
    track.onended = () => stopWithError(`The ${track.kind === "audio" ? "microphone" : "camera"} was disconnected.`);
  }
  addEventListener("pagehide", stopSession);
  try {
    await connectPeer();
  } catch (error) {
    stopSession();
    throw error;
  }
  return { stream, setTalkPressed, stop: stopSession };
}

async function openDevices(camera, microphone) {
  const supportError = getMediaSupportError();
  if (supportError) throw new Error(supportError);
  try {
    const stream = await navigator.mediaDevices.getUserMedia({
      video: !!camera && VIDEO_CONSTRAINTS,
      audio: microphone && AUDIO_CONSTRAINTS,
    });
    // Under congestion the browser then lowers the frame rate and preserves the resolution.
    for (const track of stream.getVideoTracks()) track.contentHint = "detail";
    return stream;
  } catch (error) {
    const device = [camera && "camera", microphone && "microphone"].filter(Boolean).join(" or ");
    throw new Error(DEVICE_ERROR_MESSAGES[error.name]?.(device) ?? `The ${device} cannot be opened: ${error.message}`);
  }
}

// The server does not support trickle ICE, so the offer is sent after gathering completes.
async function negotiateSession(peer, details) {
  const gatheringComplete = new Promise((resolve) => {
    peer.onicegatheringstatechange = () => peer.iceGatheringState === "complete" && resolve();
    setTimeout(resolve, ICE_GATHERING_TIMEOUT_MS);
  });
  await peer.setLocalDescription();
  await gatheringComplete;
  const { sdp, type } = peer.localDescription;
  // A camera always records into the user's own memory.
  const response = await fetch(buildApiUrl("webrtc", details.camera && { sample: null }), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ sdp, type, ...details }),
  }).catch(() => {
    throw new Error("Argus cannot be reached. Check that it is still running.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) {
    const error = new Error(answer.detail ?? `Argus refused the call (status ${response.status}).`);
    throw Object.assign(error, { final: response.status < 500 && response.status !== 429 });
  }
  await peer.setRemoteDescription(answer);
}
