"""Background work for search: an embedding and a label for each logged object, and an inventory of each new view."""

import logging
import threading
from collections.abc import Callable

from argus_live.core.cpu_reservation import CpuReservation
from argus_live.enrollment.classifier import SMALL_CROP_PX
from argus_live.inference.open_vocabulary import OpenVocabularyProvider
from argus_live.inference.priority import lower_thread_priority
from argus_live.recording.reader import RecordingReader
from argus_live.search.registry import ObjectRegistry
from memory.database import Database
from memory.errors import ArgusError
from memory.labels import FURNITURE, PORTABLE, UNNAMED
from memory.observations import BackgroundSnapshot
from memory.repositories.backgrounds import BackgroundRepository
from memory.repositories.enrollments import BUILTIN_LABEL
from memory.repositories.object_embeddings import ObjectEmbeddingRepository, PendingCrop
from memory.repositories.revisions import RevisionRepository
from memory.repositories.scans import SCAN_QUALITY, SCAN_SIDE_PX, Scan, ScanRepository
from memory.repositories.sources import SourceRepository
from processors.background.registration import is_blank
from processors.media.images import from_jpeg, limit_longest_side, to_jpeg
from processors.media.packets import Image
from processors.open_vocabulary.scoring import CropEmbedding, PhraseScorer

INVENTORY_REGIONS = 16
"""Regions of a scan that are verified. The others stay searchable by phrase."""
INVENTORY_PROBABLE, INVENTORY_CERTAIN = 1.3, 1.7
"""Log-odds. The best of several hundred labels is right less often than one phrase that was asked for."""
CERTAIN_LABEL, PROBABLE_LABEL = 0.6, 0.18
"""Probabilities among the household vocabulary."""
REFUTED_LABEL = 0.02
"""The detector's label is overruled when its probability is under this fraction of the best label's."""
POLL_INTERVAL_S, RETRY_DELAY_S = 2.0, 600.0


class SearchIndexer:
    def __init__(
        self,
        database: Database,
        models: OpenVocabularyProvider,
        registry: ObjectRegistry,
        recordings: RecordingReader,
        publish_notice: Callable[[str], None],
        reservation: CpuReservation,
    ) -> None:
        """A scan waits for `reservation` between its inferences."""
        self._database, self._models, self._registry, self._publish_notice = database, models, registry, publish_notice
        self._embeddings, self._scans = ObjectEmbeddingRepository(database), ScanRepository(database)
        self._recordings, self._reservation = recordings, reservation
        self._erasure_revision = -1
        self._labeled_through = 0
        """Every descriptor up to this id has been considered."""
        self._attempted_views: dict[str, float] = {}
        self._stopping = threading.Event()

    def prepare_models(self) -> bool:
        """Whether the models are ready. A failure is reported to the user, and Argus continues without them."""
        try:
            self._models.prepare()
        except ArgusError as error:
            self._publish_notice(f"{error} Until then, objects cannot be found by description. Argus will retry.")
            return False
        return True

    def start(self) -> None:
        threading.Thread(target=self._run, name="search-indexer", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def index_pending(self, source: str | None = None) -> None:
        """Label the new objects, then scan the new view of `source`, or of one camera that has one."""
        if (scorer := self._models.get_scorer()) is None:
            return
        self._label_objects(scorer)
        for name in self._scans.list_unscanned_sources(source):
            if self._scan_view(scorer, name):
                return

    def _run(self) -> None:
        lower_thread_priority()
        while not self._stopping.wait(POLL_INTERVAL_S):
            try:
                if self._models.get_scorer() is None and not self.prepare_models():
                    self._stopping.wait(RETRY_DELAY_S)
                self.index_pending()
            except Exception:
                logging.getLogger(__name__).exception("Indexing objects for search failed. Please report it.")
                self._stopping.wait(RETRY_DELAY_S)

    def _label_objects(self, scorer: PhraseScorer) -> None:
        """Newest first, so that a recent arrival is labeled before the backlog of an older database."""
        revision = RevisionRepository(self._database).get_all()["erasures"]
        if revision != self._erasure_revision:  # The erased descriptor may have been its object's only embedded one.
            self._erasure_revision, self._labeled_through = revision, 0
        oldest_id = self._labeled_through
        newest_id = self._embeddings.get_last_descriptor_id()
        backlog_id = newest_id + 1
        while not self._stopping.is_set():
            latest_id = self._embeddings.get_last_descriptor_id()
            if (crop := self._embeddings.find_pending(latest_id + 1, newest_id)) is None:
                newest_id = latest_id
                if (crop := self._embeddings.find_pending(backlog_id, oldest_id)) is None:
                    self._labeled_through = newest_id
                    return
                backlog_id = crop.descriptor_id
            if not self._label_object(scorer, crop) and crop.descriptor_id > newest_id:
                newest_id, backlog_id = latest_id, crop.descriptor_id

    def _label_object(self, scorer: PhraseScorer, crop: PendingCrop) -> bool:
        """Returns whether the crop could be decoded."""
        try:
            image = from_jpeg(crop.jpeg)
        except ArgusError:
            logging.getLogger(__name__).warning("The stored crop of object %s is damaged", crop.object_id)
            return False
        embedding = scorer.embed_crop(image)
        # SigLIP sees no keys in a small crop, so it cannot overrule the classifier that does.
        is_small_keys = crop.label == BUILTIN_LABEL and max(image.shape) <= SMALL_CROP_PX
        with self._database.transaction():
            self._embeddings.add(crop.descriptor_id, embedding.vector, embedding.normalizer)
            if not is_small_keys and (choice := choose_label(embedding, crop.detector_label)):
                label, probability = choice
                if label not in FURNITURE | {UNNAMED} and (color := scorer.find_color(embedding)) and color != label:
                    label = f"{color} {label}"
                is_probable = probability < CERTAIN_LABEL and label != UNNAMED
                self._embeddings.set_label(crop.object_id, label, probability, is_probable=is_probable)
        return True

    def _scan_view(self, scorer: PhraseScorer, source: str) -> bool:
        """Returns whether a scan was run. It is tried once for each background: the frame may be blank, or erased."""
        background = BackgroundRepository(self._database, source).get_latest()
        if background is None or self._attempted_views.get(source) == background.time:
            return False
        self._attempted_views[source] = background.time
        time, image = self._read_latest_frame(source, background)
        if is_blank(image[..., 1]):
            return False
        self._reservation.wait_until_released()
        scan = Scan(source, time, to_jpeg(image, quality=SCAN_QUALITY), *scorer.scan(image))
        for match in scorer.list_objects(image, scan.boxes, scan.embeddings, INVENTORY_REGIONS):
            self._reservation.wait_until_released()
            if match.log_odds >= INVENTORY_PROBABLE and self._registry.is_unlogged_fixture(source, time, image, match):
                self._registry.register(source, time, image, match, is_probable=match.log_odds < INVENTORY_CERTAIN)
        self._scans.add(scan, is_inventory=True)
        return True

    def _read_latest_frame(self, source: str, background: BackgroundSnapshot) -> tuple[float, Image]:
        """The background image stands in where the recording is no longer kept."""
        time = max(SourceRepository(self._database).require(source).watched_until, background.time)
        try:
            return time, limit_longest_side(self._recordings.read_frame(source, time).image, SCAN_SIDE_PX)
        except ArgusError:
            return background.time, limit_longest_side(from_jpeg(background.jpeg), SCAN_SIDE_PX)


def choose_label(embedding: CropEmbedding, detector_label: str) -> tuple[str, float] | None:
    """The label that replaces `detector_label`, with its probability, or None if that stands."""
    probabilities = embedding.label_probabilities
    eligible = PORTABLE | FURNITURE if detector_label in FURNITURE else PORTABLE
    best = max(sorted(eligible), key=probabilities.__getitem__)
    if probabilities.get(detector_label, 0) >= REFUTED_LABEL * max(probabilities.values()):
        return None
    if probabilities[best] >= PROBABLE_LABEL:
        return best, probabilities[best]
    return (UNNAMED, probabilities[best]) if detector_label in probabilities else None
