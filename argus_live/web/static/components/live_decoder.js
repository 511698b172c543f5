// Live video, decoded with WebCodecs. If the codec is unsupported, the server sends JPEG frames.

import { fetchChecked, buildApiUrl } from "../api.js";

const HEADER_BYTES = 9; // the time as a float64, then whether it is a keyframe
const RETRY_DELAY_MS = 1000;
const SNAPSHOT_WIDTH_PX = 960;
const MAX_QUEUE_SIZE_AT_KEYFRAME = 8; // above this decode queue size, the queue is dropped at the next keyframe
const MAX_QUEUE_SIZE = 600; // above this decode queue size, the decoder is reset immediately
const CODECS = { hevc: "hev1.1.6.L153.B0", vp8: "vp8", vp9: "vp09.00.10.08", av1: "av01.0.08M.08" };

/** Draw `source` on `canvas` until `signal` aborts. The socket is closed while the tab is hidden. */
export function streamLiveVideo(source, canvas, signal, { onFrame, onMovers }) {
  let usesJpeg = !("VideoDecoder" in window);
  let socket, decoder, format, timer;

  function openSocket() {
    closeSocket();
    if (signal.aborted || document.hidden) return;
    socket = new WebSocket(location.origin.replace("http", "ws") + buildApiUrl("live", { source, jpeg: usesJpeg }));
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) =>
      typeof data === "string" ? handleTextMessage(JSON.parse(data)) : decodePacket(data);
    socket.onclose = () => (timer = setTimeout(openSocket, RETRY_DELAY_MS));
    socket.onerror = () => showSnapshot().catch(() => {});
  }

  /** The fallback for proxies that block WebSockets, and for Safari with a self-signed certificate. */
  async function showSnapshot() {
    const response = await fetchChecked(buildApiUrl("frame", { source, time: "now", width: SNAPSHOT_WIDTH_PX }), {
      signal,
    });
    const bitmap = await createImageBitmap(await response.blob());
    if (socket.readyState === WebSocket.OPEN) return;
    format = { codec: "still", rotation: 0 };
    drawFrame(bitmap, Date.parse(response.headers.get("argus-frame-time")) / 1000);
  }

  function closeSocket() {
    clearTimeout(timer);
    resetDecoder();
    if (!socket) return;
    const previousSocket = socket;
    previousSocket.onclose = previousSocket.onmessage = previousSocket.onerror = null;
    // Closing a socket in the CONNECTING state logs a console error.
    if (previousSocket.readyState === WebSocket.CONNECTING) previousSocket.onopen = () => previousSocket.close();
    else previousSocket.close();
  }

  function resetDecoder() {
    if (decoder && decoder.state !== "closed") decoder.close();
    decoder = null;
  }

  function handleTextMessage(message) {
    if (message.movers) return onMovers(message.movers);
    format = message;
    resetDecoder();
  }

  function decodePacket(buffer) {
    const header = new DataView(buffer);
    const [time, isKeyframe, data] = [header.getFloat64(0), header.getUint8(8), new Uint8Array(buffer, HEADER_BYTES)];
    if (format.codec === "mjpeg") {
      return createImageBitmap(new Blob([data])).then(
        (bitmap) => drawFrame(bitmap, time),
        () => {},
      );
    }
    if (decoder?.decodeQueueSize > (isKeyframe ? MAX_QUEUE_SIZE_AT_KEYFRAME : MAX_QUEUE_SIZE)) resetDecoder();
    if (!decoder && !isKeyframe) return;
    try {
      decoder ??= createDecoder(data);
      decoder.decode(
        new EncodedVideoChunk({ type: isKeyframe ? "key" : "delta", timestamp: Math.round(time * 1e6), data }),
      );
    } catch {
      fallBackToJpeg();
    }
  }

  function createDecoder(keyframe) {
    const videoDecoder = new VideoDecoder({
      output: (frame) => drawFrame(frame, frame.timestamp / 1e6),
      error: fallBackToJpeg,
    });
    videoDecoder.configure({
      codec: format.codec === "h264" ? getH264CodecString(keyframe) : (CODECS[format.codec] ?? format.codec),
      optimizeForLatency: true,
    });
    return videoDecoder;
  }

  function fallBackToJpeg() {
    usesJpeg = true;
    openSocket();
  }

  function drawFrame(frame, time) {
    const [width, height] = [frame.displayWidth ?? frame.width, frame.displayHeight ?? frame.height];
    const [canvasWidth, canvasHeight] = format.rotation % 180 ? [height, width] : [width, height];
    if (canvas.width !== canvasWidth || canvas.height !== canvasHeight)
      Object.assign(canvas, { width: canvasWidth, height: canvasHeight });
    const context = canvas.getContext("2d", { alpha: false });
    context.setTransform(new DOMMatrix().translate(canvasWidth / 2, canvasHeight / 2).rotate(-format.rotation));
    context.drawImage(frame, -width / 2, -height / 2, width, height);
    frame.close();
    canvas.dataset.codec = format.codec;
    onFrame(time * 1000);
  }

  document.addEventListener("visibilitychange", openSocket, { signal });
  signal.addEventListener("abort", closeSocket);
  openSocket();
}

/** RFC 6381's name for an Annex B stream: the three bytes after the header of its sequence parameter set. */
function getH264CodecString(data) {
  const spsIndex = data.findIndex(
    (byte, i) => (byte & 31) === 7 && data[i - 1] === 1 && data[i - 2] === 0 && data[i - 3] === 0,
  );
  return `avc1.${[...data.subarray(spsIndex + 1, spsIndex + 4)].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}
