"""Tools that search a range locally for when a condition holds, and for the paths of objects."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean

from argus_live.core.time import format_iso
from argus_live.recording.reader import Frame
from argus_live.tools.arguments import Region, ShortText, SourceName, Timestamp
from argus_live.tools.context import ToolContext
from argus_live.tools.inspection import (
    DETECT_SIDE_PX,
    detect_confident_objects,
    resolve_detector_label,
    store_measurement,
)
from argus_live.tools.video import Interval
from argus_live.tools.video_range import FootageGap, VideoRange
from memory.errors import ArgusError
from memory.geometry import Box
from memory.models import Evidence
from memory.repositories.findings import Finding
from memory.zones import find_zone
from processors.detection.detections import detect_objects, select_distinct
from processors.inspection import predicates
from processors.inspection.color_and_diff import Color, compute_color_mask, find_component_boxes
from processors.inspection.temporal_search import TemporalSearch
from processors.media.images import crop_image, limit_width
from processors.media.packets import Image
from processors.tracking.bytetrack import ByteTrack, Track

MAX_SEARCH_S = 3600
"""An hour at 720p takes a minute or more to decode."""

SEARCH_WIDTH_PX = 1920
"""The frames around a boundary are held in memory together, which at 4K would take almost 1 GB."""

BACKGROUND_SAMPLE_FRAMES = 9
"""Sampled across the range to separate a colored object from the background."""

MAX_INTERVALS = 12

MAX_TRACK_S = 120
TRACK_INTERVAL_S = 0.25
"""`MAX_TRACK_S` at this interval takes about 15 s of detection."""

TRACK_TIMEOUT_S = 3.0
"""A track without a detection for this long is dropped."""


@dataclass(frozen=True, slots=True)
class OccurrenceResult:
    first: float | None
    last: float | None
    already_at_start: bool
    still_at_end: bool
    breaks: int
    """The number of interruptions between `first` and `last`."""
    roughly: tuple[Interval, ...]
    """With interruptions, the first intervals in which the condition held. They may be of different objects."""
    gaps: tuple[FootageGap, ...]
    finding: Finding


@dataclass(frozen=True, slots=True)
class Trajectory:
    start: float
    end: float
    zones: tuple[str, ...]
    first_box: Box
    last_box: Box


@dataclass(frozen=True, slots=True)
class TrackingResult:
    paths: tuple[Trajectory, ...]
    finding: Finding


def find_first_and_last(
    context: ToolContext,
    as_of: float,
    source: SourceName,
    start: Timestamp,
    end: Timestamp,
    colour: Color | None = None,
    label: ShortText | None = None,
    text: ShortText | None = None,
    unlike: Timestamp | None = None,
    box: Region | None = None,
) -> OccurrenceResult:
    """Find the first and last frame of a range at which something holds, from coarse to fine. Free and exact, so use
    it instead of paging through pictures. Give exactly one of:

    colour: the largest thing of this colour is in view, clothes included. Scenery counts only if nothing else does.
    label: the detector sees this class, such as person or cup.
    text: these words can be read.
    unlike: the picture differs from how it was at this time.

    `box` limits the search to part of the picture.
    """
    if [bool(colour), bool(label), bool(text), unlike is not None].count(True) != 1:
        raise ArgusError("Give exactly one of colour, label, text and unlike.")
    if min(end, as_of) - start > MAX_SEARCH_S:
        raise ArgusError(f"At most {MAX_SEARCH_S // 60} minutes can be searched at once. Narrow it with the log first.")
    video_range = VideoRange(context, as_of, source, start, end)

    def crop_frame(frame: Frame) -> Image:
        return limit_width(crop_image(frame.image, box), SEARCH_WIDTH_PX)

    def read_frames(start: float, end: float, interval_s: float) -> Iterator[tuple[float, Image]]:
        return ((frame.time, crop_frame(frame)) for frame in video_range.iter_frames(interval_s, start, end))

    if colour:
        samples = [crop_frame(frame) for frame in video_range.sample_frames(BACKGROUND_SAMPLE_FRAMES)]
        subject, condition = f"{colour} patch", predicates.build_color_predicate(colour, samples)
    elif label:
        name = resolve_detector_label(context, label)
        subject = name
        condition = predicates.build_detection_predicate(
            lambda image: bool(detect_confident_objects(context, image, name))
        )
    elif unlike is not None:
        reference = VideoRange(context, as_of, source, unlike).read_first_frame()
        subject = f"change since {format_iso(reference.time)}"
        condition = predicates.build_change_predicate(crop_frame(reference))
    else:
        subject, condition = f"text {text!r}", predicates.build_text_predicate(text or "")

    full_span = video_range.span
    result = TemporalSearch(read_frames, condition).search(full_span.start, full_span.end)
    if (
        colour
        and not result.intervals
        and all(find_component_boxes(compute_color_mask(samples[edge], colour)) for edge in (0, -1))
    ):
        result = replace(result, intervals=((full_span.start, full_span.end),), from_start=True, to_end=True)
    first = last = None
    claim, span, breaks = "not seen", full_span, max(len(result.intervals) - 1, 0)
    if result.intervals:
        first, last = result.intervals[0][0], result.intervals[-1][1]
        claim = f"from {format_iso(first)} to {format_iso(last)}" + (", on and off" if breaks else "")
        span = Evidence(source, first, last)
    limits = f"A spell under {result.stride:g} s may be missed." if result.stride else "Only part of it was examined."
    finding = store_measurement(
        context, video_range, subject + (f" in {[round(edge, 2) for edge in box]}" if box else ""), "when", claim,
        method=f"narrowing over {result.examined_count} frames", span=span,
        limits=f"Searched {format_iso(full_span.start)} to {format_iso(full_span.end)}. {limits}"
        + (" It may be anything of that colour." if colour else ""),
    )  # fmt: skip
    intervals = tuple(Interval(*interval) for interval in result.intervals[:MAX_INTERVALS] if breaks)
    return OccurrenceResult(first, last, result.from_start, result.to_end, breaks, intervals, video_range.gaps, finding)


def track_objects(
    context: ToolContext, as_of: float, source: SourceName, label: ShortText, start: Timestamp, end: Timestamp
) -> TrackingResult:
    """Follow each thing of one detector class through up to two minutes, and give the zones that it passed. Free."""
    if min(end, as_of) - start > MAX_TRACK_S:
        raise ArgusError(f"At most {MAX_TRACK_S} seconds can be tracked at once. Shorten the range.")
    label = resolve_detector_label(context, label)
    detector = context.observation_writer.detector
    zones = context.app_context.get_zones(source)
    video_range, tracker = VideoRange(context, as_of, source, start, end), ByteTrack(detector.confidence)
    zones_by_track: dict[Track, list[str]] = {}
    for frame in video_range.iter_frames(TRACK_INTERVAL_S):
        tracker.tracks = [track for track in tracker.tracks if frame.time - track.last_seen < TRACK_TIMEOUT_S]
        detections = select_distinct(
            detect_objects(detector, frame.image, DETECT_SIDE_PX), lambda row: row.label == label
        )
        tracker.update(detections, frame.time, lambda detection: True)
        for track in tracker.tracks:
            zones_by_track.setdefault(track, []).append(find_zone(track.box, zones))
    tracks = [track for track in zones_by_track if track.is_confirmed]
    paths = tuple(
        Trajectory(
            track.first_seen,
            track.last_seen,
            tuple(zone for zone, _ in groupby(zones_by_track[track])),
            track.first_box,
            track.box,
        )
        for track in tracks
    )
    finding = store_measurement(
        context, video_range, label, "paths", "; ".join(" to ".join(path.zones) for path in paths) or "none seen",
        confidence=fmean([track.score for track in tracks] or [detector.confidence]), method="detector and ByteTrack",
        limits=f"One that is covered for {TRACK_TIMEOUT_S:g} s is counted twice.",
    )  # fmt: skip
    return TrackingResult(paths, finding)
