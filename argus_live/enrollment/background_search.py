"""Searches background snapshots for enrolled objects that were already in view when a source started."""

import math
import threading
from contextlib import suppress

from argus_live.core.context import AppContext
from argus_live.enrollment.classifier import EnrollmentClassifier
from memory.association.name_assignment import NameAssigner
from memory.association.object_state import ObjectStateStore
from memory.association.reid import find_overlapping_object
from memory.errors import ArgusError
from memory.geometry import SAME_OBJECT_IOU, Box
from memory.labels import FURNITURE, MOVERS, UNNAMED
from memory.models import EventType, Object, State
from memory.observations import AppearanceDescriptor, BackgroundSnapshot, ObjectDetection
from memory.repositories.backgrounds import BackgroundRepository
from memory.repositories.enrollment_examples import ExampleRepository
from memory.repositories.event_writer import EventWriter
from processors.imaging.photometry import is_same_content
from processors.media.images import from_jpeg, from_png
from processors.media.packets import Image
from processors.recognition.embedder import Embedder
from processors.recognition.localization import ObjectLocalizer

MAX_SEARCHED_VIEWS = 8
"""How many of the most recently active sources are searched after an enrollment."""
MIN_VIEW_DURATION_S = 120.0
"""A new view is searched only if the previous one lasted this long, which skips a camera that is being carried."""
LOGGED_OBJECT_IOU = 0.25
"""A match with this IoU with a logged object is that object. The threshold is low because its box is approximate."""
DEFAULT_CONFIDENCE = 0.7
"""Assigned to an object that was found by search or selected by the user, and so has no detector score."""


class _SearchCancelled(Exception):
    """The camera has moved or been erased, or the process is exiting."""


class BackgroundSearch:
    def __init__(self, app_context: AppContext, embedder: Embedder, recognizer: EnrollmentClassifier) -> None:
        self._app_context, self._embedder, self._classifier = app_context, embedder, recognizer
        self._examples = ExampleRepository(app_context.database)
        self._view_start_times: dict[str, float] = {}

    def get_snapshots(self) -> dict[str, BackgroundSnapshot]:
        return self._examples.load_snapshots(MAX_SEARCHED_VIEWS)

    def handle_snapshot(self, source: str, view: BackgroundSnapshot) -> None:
        """Search a camera's new view on a background thread. A file's view is searched after indexing instead."""
        previous_view_duration = view.time - self._view_start_times.get(source, -math.inf)
        self._view_start_times[source] = view.time
        if previous_view_duration > MIN_VIEW_DURATION_S and self._is_live(source) and self._examples.load_classifiers():
            threading.Thread(target=self._search_after_commit, args=(source, view), name="finder", daemon=False).start()

    def search(self, source: str, view: BackgroundSnapshot, only: int | None = None) -> None:
        """Search `view` for each enrollment (or for `only`) whose object is not already located in the log."""
        classifiers, view_start = self._examples.load_classifiers(), self._get_view_start(source)
        if not classifiers or view_start is None:
            return

        def check_cancelled() -> None:
            if not threading.main_thread().is_alive() or self._get_view_start(source) != view_start:
                raise _SearchCancelled

        image = from_jpeg(view.jpeg)
        search = ObjectLocalizer(image, self._embedder, check_cancelled)
        with suppress(_SearchCancelled):
            for enrollment_id, classifier in classifiers.items():
                if only not in (None, enrollment_id) or self._is_already_located(enrollment_id, source, view_start):
                    continue
                cutouts = [from_png(cutout) for cutout in self._examples.load_cutouts(enrollment_id)]
                if cutouts and (match := search.find(cutouts, classifier)):
                    with self._app_context.publisher.transaction():
                        check_cancelled()
                        self._classifier.classify_objects(
                            [self.register_object(source, match.box, match.descriptor, view.time, image)]
                        )

    def register_object(
        self, source: str, box: Box, descriptor: AppearanceDescriptor, time: float, image: Image
    ) -> int:
        """Return the id of the object at `box` in `image`, the frame of `time`.

        If there is none, create one. It dates from the view's start only if the first frame shows it.
        """
        with self._app_context.database.transaction():
            if existing := self.find_object_at(source, box, time):
                EventWriter(self._app_context.database).add_descriptor(existing.id, time, descriptor)
                return existing.id
            detection = ObjectDetection(box, UNNAMED, DEFAULT_CONFIDENCE, descriptor)
            initial_view = BackgroundRepository(self._app_context.database, source).get_initial_view()
            is_original = initial_view is None or is_same_content(from_jpeg(initial_view[1]), image, box)
            objects = ObjectStateStore(self._app_context.database, source)
            objects.zones = self._app_context.get_zones(source)
            if state := find_overlapping_object(detection, objects.list_static_objects(), SAME_OBJECT_IOU):
                return state.id
            if is_original:
                return objects.add_backdated(detection, until=None)
            return objects.add_detection(detection, EventType.APPEARED, time, None)

    def find_object_at(self, source: str, box: Box, time: float) -> Object | None:
        present = self._app_context.event_log.list_present_objects(time, source=source)
        objects = [
            obj for obj in present if obj.label not in MOVERS | FURNITURE and obj.box.iou(box) > LOGGED_OBJECT_IOU
        ]
        return max(objects, key=lambda obj: obj.box.iou(box), default=None)

    def _get_view_start(self, source: str) -> float | None:
        initial_view = BackgroundRepository(self._app_context.database, source).get_initial_view()
        return initial_view[0] if initial_view else None

    def _search_after_commit(self, source: str, view: BackgroundSnapshot) -> None:
        try:
            with self._app_context.database.transaction():
                pass  # This waits for the transaction that is storing the view.
            self.search(source, view)
        except ArgusError as error:
            self._app_context.publish_notice(str(error))

    def _is_live(self, source: str) -> bool:
        return bool((existing := self._app_context.sources.get(source)) and existing.live)

    def _is_already_located(self, enrollment_id: int, source: str, view_start: float) -> bool:
        """Whether the object is confirmed visible on a camera now, or has an event in this view."""
        event_log, now = self._app_context.event_log, self._app_context.now()
        named_objects = filter(
            None,
            (
                event_log.get_object(object_id, now)
                for object_id in NameAssigner(self._app_context.database).list_named_objects(enrollment_id)
            ),
        )
        return any(
            (obj.state is State.VISIBLE and self._is_live(source) and self._is_live(obj.source))
            or event_log.list_events(object_id=obj.id, source=source, since=view_start, limit=1)
            for obj in named_objects
            if not obj.probable
        )
