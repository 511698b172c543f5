"""A video of what perception saw and decided: foreground, tracks, candidates and their reasons."""

from collections import deque
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import supervision as sv

from memory.geometry import Box
from processors.config import CHANGES
from processors.imaging.masks import resize_to_match
from processors.media.decoder import DecodedFrame
from processors.media.images import resize_image
from processors.media.packets import Image, Packet
from processors.perception.frame_processor import FrameProcessor
from processors.perception.pipeline import Pipeline
from processors.static_objects.detector import Decision

SIDE_PX = 960
DECISION_SHOWN_S = 1.5
TIME_BASE = Fraction(1, 1000)
FOREGROUND, TRACK, REJECTED, TENTATIVE, ACCEPTED = range(5)
PALETTE = sv.ColorPalette.from_hex(["#d03cd0", "#2f7fe0", "#707070", "#d08a00", "#18a038"])


def write_debug_video(pipeline: Pipeline, packets: Iterable[Packet], start: float, output_path: Path) -> None:
    """Run `pipeline`, and write each frame that it processes at its own position in the video."""
    decisions = deque[Decision]()
    with av.open(output_path, "w", format="mp4") as container:
        stream = container.add_stream("libx264", options={"preset": "veryfast"})
        stream.codec_context.time_base = TIME_BASE

        def write_frame(frame: DecodedFrame) -> None:
            if pipeline.processor is None:
                return
            decisions.extend(decision for decision in pipeline.processor.decisions if decision.time == frame.time)
            while decisions and decisions[0].time < frame.time - DECISION_SHOWN_S:
                decisions.popleft()
            image = _annotate(
                resize_image(frame.image, SIDE_PX / max(frame.image.shape)), pipeline.processor, decisions
            )
            if not stream.codec_context.is_open:
                stream.height, stream.width = (side // 2 * 2 for side in image.shape[:2])
            encoded = av.VideoFrame.from_ndarray(image, format="bgr24")
            encoded.pts, encoded.time_base = round((frame.time - start) / TIME_BASE), TIME_BASE
            container.mux(stream.encode(encoded))

        pipeline.on_frame = write_frame
        for packet in packets:
            pipeline.feed(packet)
        pipeline.finish()
        container.mux(stream.encode())


def _annotate(image: Image, processor: FrameProcessor, decisions: Iterable[Decision]) -> Image:
    mask = resize_to_match(processor.foreground, image, cv2.INTER_NEAREST).astype(bool)[None]
    foreground = sv.Detections(sv.mask_to_xyxy(mask), mask, class_id=np.array([FOREGROUND]))
    image = sv.MaskAnnotator(PALETTE, opacity=0.3).annotate(image, foreground)
    rows = [(track.box, TRACK, f"{track.label} {track.track_id}") for track in processor.tracks]
    for decision in decisions:
        candidate = decision.candidate
        if candidate.probability >= CHANGES.negligible_probability:
            outcome = ACCEPTED if candidate.probability >= CHANGES.accept_probability else TENTATIVE
            text = f"{'arrival' if candidate.is_arrival else 'removal'} {candidate.probability:.2f} {candidate.reason}"
            rows.append((candidate.box, outcome if decision.is_reported else REJECTED, text))
    return _draw_boxes(image, sorted(rows, key=lambda row: row[1])) if rows else image


def _draw_boxes(image: Image, rows: Sequence[tuple[Box, int, str]]) -> Image:
    boxes, class_ids, labels = zip(*rows, strict=True)
    detections = sv.Detections(np.array(boxes) * (image.shape[1::-1] * 2), class_id=np.array(class_ids))
    image = sv.BoxAnnotator(PALETTE).annotate(image, detections)
    annotated: Image = sv.LabelAnnotator(PALETTE, text_scale=0.4, text_padding=3).annotate(
        image, detections, list(labels)
    )
    return annotated
