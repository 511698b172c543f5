"""Test videos. A numbered frame encodes its index as stripes, so that a decoded frame can be identified."""

from fractions import Fraction

import av
import numpy as np

from processors.media.file_source import read_packets

BITS = 16


def draw_numbered_frame(number, size=(160, 96)):
    """Draw stripes in the top half, and a gray bottom half that shows the orientation."""
    width, height = size
    image = np.full((height, width, 3), 128, np.uint8)
    image[: height // 2] = ((number >> (np.arange(width) * BITS // width) & 1) * 255)[None, :, None]
    return image


def read_frame_number(image):
    height, width = image.shape[:2]
    assert abs(image[height * 3 // 4].mean() - 128) < 30, "the picture is not upright"
    return sum(int(image[height // 4, int((bit + 0.5) * width / BITS)].mean() > 128) << bit for bit in range(BITS))


def write_clip(
    path, images, *, fps=10, times=None, codec="libx264", keyframes=20, b_frames=0, rotation=0, **container_arguments
):
    """Encode upright BGR `images`, at `fps` or at the given `times` in seconds.

    `container_arguments` may hold `format` and `container_options`, and the encoder's `pix_fmt` and `options`.
    """
    options = {"g": str(keyframes), "bf": str(b_frames), "threads": "1"} | {
        "libx264": {"preset": "ultrafast", "sc_threshold": "0"},
        "libx265": {"preset": "ultrafast", "x265-params": f"log-level=none:pools=none:bframes={b_frames}"},
    }.get(codec, {})
    options |= container_arguments.pop("options", {})
    pix_fmt = container_arguments.pop("pix_fmt", "yuvj420p" if codec == "mjpeg" else "yuv420p")
    tick = Fraction(1, fps if times is None else 1000)
    with av.open(str(path), "w", **container_arguments) as container:
        stream = container.add_stream(codec, fps, options, pix_fmt=pix_fmt, time_base=tick)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(image, -rotation // 90)), "bgr24")
            if not index:
                stream.width, stream.height = frame.width, frame.height
            frame.pts, frame.time_base = index if times is None else round(times[index] * 1000), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_numbered_clip(path, count=60, size=(160, 96), first=0, **options):
    return write_clip(path, (draw_numbered_frame(first + number, size) for number in range(count)), **options)


def add_file(app_context, path, start, name=None):
    """Register a file as if it had been indexed, without running a model. Returns its name."""
    name = name or path.stem
    app_context.sources.add(name, live=False, location=str(path), started=start)
    app_context.sources.set_watched_until(name, max(packet.time for packet in read_packets(path, start)))
    return name


def record(app_context, name, packets, *, close=True):
    """Record packets as camera `name` would have, without running a model. Returns the recorder."""
    from argus_live.recording.recorder import Recorder
    from argus_live.recording.retention import RecordingRetention

    recorder, last = Recorder(name, RecordingRetention(app_context), app_context.publish_notice), None
    for packet in packets:
        if last is None:
            app_context.sources.add(name, live=True, location="rtsp://camera", started=packet.time)
        recorder.write(packet)
        last = max(last or 0, packet.time)
    app_context.sources.set_watched_until(name, last)
    if close:
        recorder.close()
    return recorder
