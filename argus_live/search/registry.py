"""Turns a region that a scan found into a logged object, dated only as far as stored frames show it."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from memory.association.object_state import ObjectStateStore
from memory.database import Database
from memory.geometry import CONTAINED_FRACTION, Box
from memory.labels import MOVERS, UNNAMED, WEARABLE
from memory.models import FOUND_BY_SEARCH, EventType, Object, State, Zone
from memory.observations import BackgroundSnapshot, ObjectDetection, Presence
from memory.repositories.backgrounds import BackgroundRepository
from memory.repositories.erasure import is_retained
from memory.repositories.events import EventRepository
from memory.repositories.object_embeddings import ObjectEmbeddingRepository
from processors.imaging.masks import Polygon, compute_fill_fraction, rasterize_polygons
from processors.imaging.photometry import is_same_content
from processors.imaging.presence import check_presence
from processors.media.decoder import THUMBNAIL_WIDTH_PX
from processors.media.images import from_jpeg, to_jpeg
from processors.media.packets import Image
from processors.open_vocabulary.scoring import RegionMatch
from processors.recognition.embedder import Embedder

OUTLINE_IOU = 0.5
MASK_SHAPE = (180, 320)
SEEN_FOR_S = 1.0
"""An object that the background model does not hold cannot be followed, and counts as watched for this long."""


class ObjectRegistry:
    def __init__(
        self,
        database: Database,
        embedder: Embedder,
        get_zones: Callable[[str], Sequence[Zone]],
        get_masks: Callable[[str], Sequence[Polygon]],
    ) -> None:
        self._database, self._embedder, self._get_zones = database, embedder, get_zones
        self._get_masks = get_masks
        self._event_log, self._embeddings = EventRepository(database), ObjectEmbeddingRepository(database)

    def list_resting(self, source: str, time: float) -> list[Object]:
        present = self._event_log.list_present_objects(time, source=source)
        return [obj for obj in present if obj.label not in MOVERS and obj.state is not State.HELD]

    def is_masked(self, source: str, box: Box) -> bool:
        if not (masks := self._get_masks(source)):
            return False
        return compute_fill_fraction(rasterize_polygons(masks, np.empty(MASK_SHAPE)), box) > CONTAINED_FRACTION

    def is_unlogged_fixture(self, source: str, time: float, image: Image, match: RegionMatch) -> bool:
        """Whether `match` has been where it is since the view opened, is not logged, and is not worn by someone."""
        if self.is_masked(source, match.box):
            return False
        opening, box = BackgroundRepository(self._database, source).get_initial_view(), match.box
        present = self._event_log.list_present_objects(time, source=source)
        is_part = any(
            box.is_nested(obj.box)
            and (obj.label.endswith(match.label) or (obj.label == "person" and match.label in WEARABLE))
            for obj in present
        )
        return bool(
            opening and not is_part and not find_at(box, present) and is_same_content(from_jpeg(opening[1]), image, box)
        )

    def register(self, source: str, time: float, image: Image, match: RegionMatch, *, is_probable: bool) -> int | None:
        """The id of a new object for `match` in the frame `image` of `time`. None if that time has been erased."""
        confidence, box = float(expit(match.log_odds)), match.box
        detection = ObjectDetection(box, UNNAMED, confidence, self._embedder.compute_descriptor(image, box, None))
        objects, backgrounds = ObjectStateStore(self._database, source), BackgroundRepository(self._database, source)
        objects.zones = self._get_zones(source)
        with self._database.transaction():
            opening, background = backgrounds.get_initial_view(), backgrounds.get_latest()
            if not opening or not background or not is_retained(self._database, source, time):
                return None
            if known := find_at(box, self.list_resting(source, time)):  # Another thread found it meanwhile.
                return known.id
            opened_at, opening_jpeg = opening
            is_this_view = opened_at <= time
            if is_this_view and is_same_content(from_jpeg(opening_jpeg), image, box):
                object_id = objects.add_backdated(detection, until=None)
            else:
                thumbnail = to_jpeg(image, THUMBNAIL_WIDTH_PX)
                object_id = objects.add_detection(detection, EventType.APPEARED, time, thumbnail, FOUND_BY_SEARCH)
            if not (is_this_view and _is_in_background(background, time, image, box)):
                objects.mark_unwatched(object_id, time + SEEN_FOR_S)
            self._embeddings.add(
                self._embeddings.get_last_descriptor_id(object_id), match.crop.vector, match.crop.normalizer
            )
            self._embeddings.set_label(object_id, match.label, confidence, is_probable=is_probable)
        return object_id

    def confirm(self, known: Object, time: float, match: RegionMatch, *, is_probable: bool) -> None:
        """`match` outlines `known` in the frame of `time`. An unlabeled object takes the phrase as its label."""
        if known.state is State.UNWATCHED:
            ObjectStateStore(self._database, known.source).extend_watched(known.id, time + SEEN_FOR_S)
        if known.label == UNNAMED:
            self._embeddings.set_label(known.id, match.label, float(expit(match.log_odds)), is_probable=is_probable)


def _is_in_background(background: BackgroundSnapshot, time: float, image: Image, box: Box) -> bool:
    """A later background must be identical: a loose box around a small object correlates even after it has gone."""
    if time < background.time:
        return check_presence(to_jpeg(image), background.jpeg, box) is Presence.IDENTICAL
    return is_same_content(from_jpeg(background.jpeg), image, box)


def find_at(box: Box, objects: Sequence[Object]) -> Object | None:
    """The one of `objects` that `box` outlines."""
    best = max(objects, key=lambda obj: obj.box.iou(box), default=None)
    return best if best and best.box.iou(box) >= OUTLINE_IOU else None
