"""Distinguishes people in posters and framed photos from real people."""

import supervision as sv

from memory.geometry import Box
from processors.detection.detections import list_rows
from processors.media.packets import Image
from processors.open_vocabulary.scoring import PhraseScorer, crop_with_context

MIN_LOG_ODDS = 1.0
MIN_DETECTION_SCORE, MAX_CHECKED, MAX_AREA = 0.3, 3, 0.1
"""Only this many confident detections under this area are checked, which bounds the cost of a crowd."""
FRAME_MARGIN = 0.2
"""Of the person's height: how far an image's frame may lie outside their box."""


def find_depictions(scorer: PhraseScorer | None, image: Image, detections: sv.Detections) -> list[Box]:
    """The boxes of the detected people who are only depicted."""
    people = [
        box
        for box, label, score in list_rows(detections)
        if label == "person" and score >= MIN_DETECTION_SCORE and box.area < MAX_AREA
    ]
    if scorer is None or len(people) > MAX_CHECKED:
        return []
    crops = (scorer.embed_crop(crop_with_context(image, box.expand(FRAME_MARGIN * box.height))) for box in people)
    return [
        box.expand(0.01) for box, crop in zip(people, crops, strict=True) if scorer.score_depiction(crop) > MIN_LOG_ODDS
    ]
