"""Tools that analyze recorded frames locally: OCR, counting, comparison and presence checks. Results are stored."""

from dataclasses import dataclass, replace
from statistics import fmean, median_low

from argus_live.queries.entity_resolver import Vocabulary
from argus_live.queries.notes import add_finding, find_measured_finding
from argus_live.tools.arguments import ObjectId, Region, ShortText, SourceName, Timestamp
from argus_live.tools.context import ToolContext
from argus_live.tools.video import get_rest_time, require_object
from argus_live.tools.video_range import NoFootageError, VideoRange
from memory.errors import ArgusError
from memory.geometry import Box
from memory.labels import MOVERS
from memory.models import Evidence, State
from memory.repositories.findings import Finding
from memory.zones import find_zone
from processors.detection.detections import Detection, detect_objects, list_rows, select_distinct
from processors.inspection.color_and_diff import compute_change_mask, find_component_boxes
from processors.media.images import crop_image
from processors.media.packets import Image
from processors.text.ocr import OcrLine, TextReader

OCR_SAMPLE_FRAMES = 4
"""Each takes about 0.5 s. The frame with the most legible text is kept."""

OCR_BOX_MARGIN = 0.02
"""As a fraction of the frame. The text detector misses characters that touch the crop's edge."""

COUNT_SAMPLE_FRAMES = 9
"""Enough for the median to ignore a few frames with missed detections."""

DETECT_SIDE_PX = 640
MAX_CHANGED_REGIONS = 6

MIN_MATCH_IOU = 0.3

MAX_CHANGED_FRACTION = 0.15
"""An object is present if less of its box than this has changed. Removing even a thin one changes more."""

PIXEL_DIFF_CONFIDENCE = 0.8
"""The fixed confidence of a pixel comparison, which has no score and is sensitive to shadows."""


@dataclass(frozen=True, slots=True)
class OcrResult:
    lines: tuple[str, ...]
    confidence: float
    evidence: Evidence
    finding: Finding | None
    """None if nothing was legible."""


@dataclass(frozen=True, slots=True)
class CountResult:
    usual: int
    most: int
    evidence: Evidence
    finding: Finding


@dataclass(frozen=True, slots=True)
class ChangedRegion:
    box: Box
    zone: str
    before: str | None
    after: str | None
    """The detector's label for the region, if any."""


@dataclass(frozen=True, slots=True)
class FrameComparison:
    differences: tuple[ChangedRegion, ...]
    finding: Finding


@dataclass(frozen=True, slots=True)
class PresenceCheck:
    there: bool | None
    """Whether the object is at its last position. None if the frame is inconclusive."""
    agrees: bool | None
    """Whether `there` agrees with the event log."""
    evidence: Evidence
    finding: Finding | None = None


def read_text(
    context: ToolContext,
    as_of: float,
    source: SourceName,
    time: Timestamp,
    box: Region | None = None,
    end: Timestamp | None = None,
) -> OcrResult:
    """Read the text in one frame, or in the most legible of a few from `time` to `end`. `box` narrows it. Free."""
    video_range = VideoRange(context, as_of, source, time, end)
    subject = f"region {[round(edge, 2) for edge in box]}" if box else "picture"
    candidates, previous = [], None
    for frame in video_range.sample_frames(OCR_SAMPLE_FRAMES):
        image = crop_image(frame.image, box and box.expand(OCR_BOX_MARGIN))
        if previous is not None and not compute_change_mask(previous, image).any():
            continue
        previous, template = image, Finding(source, frame.time, frame.time, subject, "text", "", 0, "RapidOCR", "")
        existing = find_measured_finding(context.app_context, template)
        candidates.append(existing or _build_ocr_finding(template, TextReader().read(image)))
    best = max(candidates, key=_score_legibility)
    if not best.claim:
        return OcrResult((), 0, video_range.span, None)
    if not best.id:
        best = add_finding(
            context.app_context, replace(best, limits="Small or blurred letters may be misread." + video_range.limits)
        )
    return OcrResult(tuple(best.claim.splitlines()), best.confidence, best.evidence, best)


def count_objects(
    context: ToolContext,
    as_of: float,
    source: SourceName,
    label: ShortText,
    start: Timestamp,
    end: Timestamp | None = None,
) -> CountResult:
    """Count things of one detector class, such as person, car or bottle, in one frame or through a range. Free."""
    label = resolve_detector_label(context, label)
    video_range = VideoRange(context, as_of, source, start, end)
    detections = [
        detect_confident_objects(context, frame.image, label)
        for frame in video_range.sample_frames(COUNT_SAMPLE_FRAMES)
    ]
    counts = [len(detected) for detected in detections]
    scores = [detection.score for detected in detections for detection in detected]
    median_count, max_count = median_low(counts), max(counts)
    finding = store_measurement(
        context, video_range, label, "count",
        f"{median_count}" if median_count == max_count else f"usually {median_count}, at most {max_count}",
        confidence=fmean(scores or [context.observation_writer.detector.confidence]),
        method=f"detector on {len(detections)} frames", limits="Small or covered things may be missed.",
    )  # fmt: skip
    return CountResult(median_count, max_count, finding.evidence, finding)


def compare_frames(
    context: ToolContext, as_of: float, source: SourceName, start: Timestamp, end: Timestamp
) -> FrameComparison:
    """Find where the picture at `end` differs from that at `start`, and what the detector names there. Free."""
    first, last = VideoRange(context, as_of, source, start), VideoRange(context, as_of, source, end)
    before, after = first.read_first_frame(), last.read_first_frame()
    boxes = find_component_boxes(compute_change_mask(before.image, after.image))[:MAX_CHANGED_REGIONS]
    detections_by_frame = [detect_confident_objects(context, frame.image) if boxes else [] for frame in (before, after)]
    zones = context.app_context.get_zones(source)
    differences = tuple(
        ChangedRegion(
            box,
            find_zone(box, zones),
            _find_label_at(box, detections_by_frame[0]),
            _find_label_at(box, detections_by_frame[1]),
        )
        for box in boxes
    )
    claim = "; ".join(
        f"{candidate.zone}: {candidate.before or 'unnamed'} to {candidate.after or 'unnamed'}"
        for candidate in differences
    )
    finding = store_measurement(
        context, last, "picture", "change", claim or "no change", method="difference of two frames",
        limits="Nothing between the two frames was examined.",
        span=Evidence(source, *sorted((before.time, after.time))),
    )  # fmt: skip
    return FrameComparison(differences, finding)


def look_again(context: ToolContext, as_of: float, object_id: ObjectId) -> PresenceCheck:
    """Check in the newest frame whether a logged object is at its last known place. Free."""
    target = require_object(context, as_of, object_id)
    video_range = VideoRange(
        context, as_of, target.source, target.last_seen if target.state is State.UNWATCHED else as_of
    )
    frame = video_range.read_first_frame()
    evidence = Evidence(target.source, frame.time, frame.time)
    is_present = (
        None if target.label in MOVERS else _is_box_unchanged(context, as_of, object_id, frame.time, frame.image)
    )
    confidence, method = PIXEL_DIFF_CONFIDENCE, "comparison with the frame in which it came to rest"
    if not is_present:
        detections = detect_confident_objects(context, frame.image)
        is_mover = target.label in MOVERS
        matches = [
            candidate
            for candidate in detections
            if candidate.label == target.label and (is_mover or candidate.box.iou(target.box) > MIN_MATCH_IOU)
        ]
        if matches:
            # Another instance of the same class is no evidence that this object has returned.
            is_present, confidence, method = None if target.state is State.GONE else True, matches[0].score, "detector"
        elif is_mover:
            is_present, method = False, "detector"
        elif target.state is State.HIDDEN or (
            target.state is not State.GONE
            and any(
                candidate.label in MOVERS and target.box.fraction_inside(candidate.box) > 0.5
                for candidate in detections
            )
        ):
            is_present = None
    if is_present is None:
        return PresenceCheck(None, None, evidence)
    finding = store_measurement(
        context, video_range, target.name or target.label, "presence", "present" if is_present else "not present",
        confidence=confidence, method=method, limits="Only its last known place was checked.", span=evidence,
        object_id=target.id,
    )  # fmt: skip
    return PresenceCheck(is_present, is_present == (target.state not in (State.GONE, State.HELD)), evidence, finding)


def resolve_detector_label(context: ToolContext, label: str) -> str:
    """Return the detector class for `label`. Raises otherwise, since zero detections would not show absence."""
    label, existing = label.strip().casefold(), set(context.observation_writer.detector.labels)
    matching_labels = {label} & existing or Vocabulary(context.app_context).resolve(label).labels & existing
    if len(matching_labels) != 1:
        choices = ", ".join(sorted(matching_labels or existing)[:100])
        raise ArgusError(f"The detector cannot name {label[:40]!r}. Choose from: {choices}.")
    return min(matching_labels)


def detect_confident_objects(context: ToolContext, image: Image, label: str | None = None) -> list[Detection]:
    detector = context.observation_writer.detector
    detections = detect_objects(detector, image, DETECT_SIDE_PX)
    return list_rows(
        select_distinct(detections, lambda row: row.score >= detector.confidence and label in (None, row.label))
    )


def store_measurement(
    context: ToolContext,
    video_range: VideoRange,
    subject: str,
    aspect: str,
    claim: str,
    *,
    method: str,
    limits: str,
    confidence: float = PIXEL_DIFF_CONFIDENCE,
    span: Evidence | None = None,
    object_id: int | None = None,
) -> Finding:
    """Store a finding about `video_range`, or about `span` within it."""
    span = span or video_range.span
    return add_finding(
        context.app_context,
        Finding(
            span.source, span.start, span.end, subject, aspect, claim, round(confidence, 2), method,
            limits + video_range.limits, object=object_id,
        )
    )  # fmt: skip


def _is_box_unchanged(context: ToolContext, as_of: float, object_id: int, time: float, image: Image) -> bool | None:
    """Whether the object's box matches the frame in which it came to rest. None if that frame is unavailable."""
    target = require_object(context, as_of, object_id)
    try:
        rest_frame = VideoRange(context, as_of, target.source, get_rest_time(context, as_of, target)).read_first_frame()
    except NoFootageError:
        return None
    if rest_frame.time >= time:
        return None
    mask = compute_change_mask(rest_frame.image, image)
    return bool(crop_image(mask, target.box).mean() < MAX_CHANGED_FRACTION)


def _build_ocr_finding(template: Finding, lines: list[OcrLine]) -> Finding:
    confidence = round(fmean([line.confidence for line in lines] or [0]), 2)
    return replace(template, claim="\n".join(line.text for line in lines), confidence=confidence)


def _score_legibility(finding: Finding) -> float:
    return len(finding.claim) * finding.confidence**4


def _find_label_at(box: Box, detections: list[Detection]) -> str | None:
    return next((detected.label for detected in detections if detected.box.iou(box) > MIN_MATCH_IOU), None)
