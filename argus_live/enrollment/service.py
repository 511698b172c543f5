"""Enrollment from photos, a box or an utterance, and its corrections. Each change is one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from argus_live.core.context import AppContext
from argus_live.enrollment.background_search import BackgroundSearch
from argus_live.enrollment.classifier import EnrollmentClassifier
from argus_live.enrollment.errors import NameConflictError
from argus_live.enrollment.referent import ReferentResolver
from argus_live.enrollment.size_check import build_size_warning
from argus_live.nlg.events import ResponseGenerator
from memory.association.merge_split import have_cooccurred, list_presence_intervals, merge_histories, split_object
from memory.association.name_assignment import CERTAIN_LOG_ODDS, LIKELY_LOG_ODDS, NameAssigner
from memory.errors import ArgusError
from memory.geometry import Box
from memory.labels import MOVERS
from memory.models import Event, Object
from memory.observations import AppearanceDescriptor, BackgroundSnapshot, Observation
from memory.repositories.alert_rules import AlertRuleRepository
from memory.repositories.enrollment_examples import Example, ExampleRepository
from memory.repositories.enrollments import EnrollmentRepository, clean_name
from memory.repositories.erasure import purge_deleted_data
from memory.repositories.event_writer import EventWriter
from memory.repositories.merge_snapshots import MergeSnapshotRepository
from memory.repositories.revisions import RevisionRepository
from memory.repositories.whitening_axes import pin_whitening_axes
from processors.media.images import from_jpeg, to_png
from processors.media.packets import Image
from processors.recognition.augmentation import augment_cutout, sample_negative
from processors.recognition.classifier import build_feature_row
from processors.recognition.embedder import Embedder
from processors.recognition.photos import read_photo
from processors.recognition.segmentation import apply_mask, crop_mask, extract_subject, is_featureless, segment_box

if TYPE_CHECKING:
    from argus_live.recording.reader import RecordingReader

MAX_PHOTOS = 12
AUGMENTATION_COUNT = 84
"""Augmented views per enrollment call, divided among its photos."""
NEGATIVE_PATCH_COUNT = 24
"""Background patches per enrollment call, used as negative examples."""
MAX_TIMESTAMP = 1e12


@dataclass(frozen=True, slots=True)
class Enrollment:
    name: str
    objects: tuple[Object, ...]
    """The objects that now have the name."""
    warning: str | None
    text: str
    """The reply to the user, including the warning."""


class EnrollmentService:
    def __init__(self, app_context: AppContext, recording_reader: "RecordingReader") -> None:
        self._app_context, self._recording_reader, self._database = app_context, recording_reader, app_context.database
        self.embedder = Embedder(
            app_context.models,
            allow_reduced=app_context.is_sample,
            resolve_axes=partial(pin_whitening_axes, app_context.database),
        )
        self._enrollments, self._examples, self._name_assigner = (
            EnrollmentRepository(app_context.database),
            ExampleRepository(app_context.database),
            NameAssigner(app_context.database),
        )
        self._snapshots = MergeSnapshotRepository(app_context.database)
        self._classifier = EnrollmentClassifier(app_context, self.embedder)
        self._background_search = BackgroundSearch(app_context, self.embedder, self._classifier)
        self._referent_resolver = ReferentResolver(app_context, recording_reader, self.embedder)

    def prepare(self) -> None:
        """Download and convert the recognition models, if necessary."""
        self.embedder.prepare()

    def recognize(self, source: str, observations: Sequence[Observation], events: Sequence[Event]) -> None:
        """Classify the objects of newly logged `events`, and search a camera's new view for enrolled objects."""
        self._classifier.classify_objects(
            {event.object for event in events if event.object and event.label not in MOVERS}
        )
        for observation in observations:
            if isinstance(observation, BackgroundSnapshot) and observation.is_new_view:
                self._background_search.handle_snapshot(source, observation)

    def search(self, source: str) -> None:
        """Search a newly indexed video for enrolled objects that were stationary throughout."""
        if view := self._examples.load_snapshots(1, source).get(source):
            self._background_search.search(source, view)

    def teach(self, name: str, photos: Sequence[Path | bytes]) -> Enrollment:
        """Enroll from photos whose main subject is the object. An existing `name` gets additional examples."""
        clean_name(name)
        if not 0 < len(photos) <= MAX_PHOTOS:
            raise ArgusError(f"Teaching takes 1 to {MAX_PHOTOS} photos at a time. Two or three sides are enough.")
        cutouts = []
        for photo, image in [(photo, read_photo(photo)) for photo in photos]:
            if (cutout := extract_subject(image, self.embedder.dino)) is None:
                photo_name = photo if isinstance(photo, Path) else "the photo"
                raise ArgusError(
                    f"Nothing stands out in {photo_name}. Put the thing in the middle, with some room around it."
                )
            cutouts.append(cutout)
        return self._enroll(name, self._build_augmented_examples(cutouts), search=True)

    def teach_box(self, name: str, source: str, box: Box, time: float) -> Enrollment:
        """Enroll from `box` in the frame of `source` at `time`."""
        clean_name(name)
        if not box.is_in_picture:
            raise ArgusError("That box is empty or outside the picture. Draw it around the thing.")
        image = self._recording_reader.read_frame(source, time).image
        if is_featureless(image, box):
            raise ArgusError("I see nothing there. Draw the box around the thing.")
        frame_mask = segment_box(image, box, self.embedder.dino)
        tight_box, mask = crop_mask(frame_mask)
        descriptor, examples = (
            self.embedder.compute_descriptor(image, tight_box, mask),
            self._build_augmented_examples([apply_mask(image, frame_mask)]),
        )
        with self._database.transaction():
            overlaps_person = any(
                box.fraction_inside(obj.box) > 0.5 for obj in self._referent_resolver.list_people(time, source)
            )
            is_handheld = overlaps_person and not self._background_search.find_object_at(source, tight_box, time)
            object_id = (
                None
                if is_handheld
                else self._background_search.register_object(source, tight_box, descriptor, time, image)
            )
            if object_id is not None:
                self._check_name_conflict(name, object_id)
        return self._enroll(name, [*examples, _build_feedback_example([descriptor], is_positive=True)], object_id)

    def teach_object(self, name: str, object_id: int, *, replace: bool = False) -> Enrollment:
        """Enroll a logged object. If it already has another name, `replace` is required."""
        clean_name(name)
        if not replace:
            self._check_name_conflict(name, object_id)
        if not (descriptors := EventWriter(self._database).list_descriptors(self._require_non_person(object_id).id)):
            raise ArgusError(f"No picture of object {object_id} was kept. Teach from a photo or a box instead.")
        examples = self._build_augmented_examples([self.embedder.extract_cutout(descriptors[0])])
        return self._enroll(name, [*examples, _build_feedback_example(descriptors, is_positive=True)], object_id)

    def teach_recent(self, name: str, as_of: float) -> Enrollment:
        """For "these are my keys": enroll the object that is being shown, or else was last put down."""
        clean_name(name)
        referent = self._referent_resolver.resolve_referent(as_of)
        if isinstance(referent, int):
            return self.teach_object(name, referent)
        return self._enroll(name, self._build_augmented_examples([referent]))

    def identify_handheld(self, as_of: float) -> str | None:
        """Return the enrolled name of the object that someone has just lifted into view, if any."""
        if (
            not self._enrollments.get_name_map()
            or (cutout := self._referent_resolver.find_lifted_cutout(as_of)) is None
        ):
            return None
        return self._classifier.predict_name(
            self.embedder.compute_feature_rows([(cutout[..., :3], cutout[..., 3] > 0)]), LIKELY_LOG_ODDS
        )

    def correct(self, name: str, object_id: int) -> None:
        """For "that's not my keys": exclude the object from `name`, and add its descriptors as negative examples."""
        self.prepare()

        def reject_object() -> None:
            enrollment_id = self._enrollments.open(name)
            rejected_id = split_object(
                self._database,
                self._require_non_person(object_id).id,
                force=self._name_assigner.is_confirmed(object_id),
            )
            self._name_assigner.reject_match(enrollment_id, rejected_id)
            if descriptors := EventWriter(self._database).list_descriptors(rejected_id):
                self._examples.add(enrollment_id, _build_feedback_example(descriptors, is_positive=False))

        self._classifier.apply_and_retrain(reject_object)

    def rename(self, old: str, new: str) -> None:
        with self._database.transaction():
            enrollment_id = self._enrollments.require_id(old)
            AlertRuleRepository(self._database).rename(self._enrollments.get_name(enrollment_id), clean_name(new))
            self._enrollments.rename(enrollment_id, new)

    def add_alias(self, name: str, alias: str) -> None:
        self._enrollments.add_alias(self._enrollments.require_id(name), alias)

    def get_merge_warning(self, keep_id: int, other_id: int) -> str | None:
        """Return why the two objects are probably not one, if there is a reason. Changes nothing."""
        self._check_mergeable(keep_id, other_id)
        if not have_cooccurred(
            list_presence_intervals(self._database, keep_id), list_presence_intervals(self._database, other_id)
        ):
            return None
        return (
            "These two were in view at the same time, in different places, so they are probably two things. "
            "Merging deletes the events that disagree, and logs a move from one place to the other."
        )

    def merge(self, keep_id: int, other_id: int) -> None:
        """Merge `other_id` into `keep_id`. If both have names, the second becomes an alias."""
        self._check_mergeable(keep_id, other_id)
        self.prepare()

        def merge_objects() -> None:
            names = [name for count in (keep_id, other_id) if (name := self._require_non_person(count).name)]
            enrollments = list(dict.fromkeys(map(self._enrollments.require_id, names)))
            snapshot = self._snapshots.capture([keep_id, other_id], enrollments[1:])
            merge_histories(self._database, keep_id, other_id)
            if len(enrollments) == 2:
                self._enrollments.merge(*enrollments)
            if enrollments:
                self._name_assigner.confirm_match(enrollments[0], keep_id)
            self._snapshots.save(keep_id, other_id, snapshot)
            RevisionRepository(self._database).increment("things")

        self._classifier.apply_and_retrain(merge_objects)

    def undo_merge(self, object_id: int) -> int:
        """Restore both objects of the last merge into `object_id`, and return the other's id."""
        self._require_object(object_id)
        self.prepare()

        def restore_objects() -> int:
            if (other_id := self._snapshots.restore(object_id)) is None:
                raise ArgusError(
                    f"Object {object_id} has no merge to undo. Forgetting or renaming makes a merge final."
                )
            RevisionRepository(self._database).increment("things")
            return other_id

        return self._classifier.apply_and_retrain(restore_objects)

    def _check_mergeable(self, keep_id: int, other_id: int) -> None:
        if self._require_non_person(keep_id).id == self._require_non_person(other_id).id:
            raise ArgusError("That is the same object twice. Choose two different ones.")

    def forget(self, name: str) -> None:
        """Delete an enrollment with its examples or, if `name` is an alias, only the alias."""
        with self._database.transaction():
            enrollment_id = self._enrollments.require_id(name)
            if clean_name(name).casefold() == self._enrollments.get_name(enrollment_id).casefold():
                self._enrollments.delete(enrollment_id)
                self._name_assigner.assign_names()
            else:
                self._enrollments.remove_alias(name)
        purge_deleted_data(self._database)

    def forget_name_or_object(self, name_or_id: str) -> None:
        """Digits select an object by id, unless they are an enrolled name."""
        if name_or_id.isdecimal() and name_or_id not in self._enrollments.get_name_map():
            self.forget_object(int(name_or_id))
        else:
            self.forget(name_or_id)

    def forget_object(self, object_id: int) -> None:
        """Erase an object and its events. Its name stays enrolled."""
        with self._database.transaction():
            self._require_object(object_id)
            self._name_assigner.erase_object(object_id)
            self._name_assigner.assign_names()
        purge_deleted_data(self._database)

    def _build_augmented_examples(self, cutouts: Sequence[Image]) -> list[Example]:
        """Embed augmented views of `cutouts`. This is the slow step, so it runs outside any transaction."""
        self.prepare()
        random, count = np.random.default_rng(0), max(AUGMENTATION_COUNT // len(cutouts), 12)
        backgrounds = [from_jpeg(view.jpeg) for view in self._background_search.get_snapshots().values()]
        examples = [
            Example(
                True,
                self.embedder.compute_feature_rows(augment_cutout(cutout, random, backgrounds) for _ in range(count)),
                to_png(cutout),
            )
            for cutout in cutouts
        ]
        if backgrounds:
            patches = (
                sample_negative(background, random) for background in islice(cycle(backgrounds), NEGATIVE_PATCH_COUNT)
            )
            examples.append(Example(False, self.embedder.compute_feature_rows(patches)))
        return examples

    def _enroll(
        self, name: str, examples: Sequence[Example], object_id: int | None = None, *, search: bool = False
    ) -> Enrollment:
        def add_examples() -> int:
            new_id = self._enrollments.open(name)
            for example in examples:
                self._examples.add(new_id, example)
            if object_id is not None:
                self._name_assigner.confirm_match(new_id, self._require_object(object_id).id)
            return new_id

        similar_name = self._classifier.predict_name(examples[0].vectors, CERTAIN_LOG_ODDS)
        enrollment_id = self._classifier.apply_and_retrain(add_examples)
        views = self._background_search.get_snapshots()
        for source, view in views.items() if search else ():
            self._background_search.search(source, view, enrollment_id)
        name, now = self._enrollments.get_name(enrollment_id), self._app_context.now()
        objects = tuple(
            filter(
                None,
                (
                    self._app_context.event_log.get_object(named_id, now)
                    for named_id in self._name_assigner.list_named_objects(enrollment_id)
                ),
            )
        )
        similarity_warning = (
            f"It looks much like your {similar_name}, so I may mix them up."
            if similar_name not in (None, name)
            else None
        )
        cameras = {source.name for source in self._app_context.sources.list_all() if source.live}
        camera_views = {source: view for source, view in views.items() if source in cameras}
        warning = " ".join(filter(None, [build_size_warning(name, objects, camera_views), similarity_warning])) or None
        location = ResponseGenerator(self._app_context, now).describe_location(objects[0]) if objects else None
        text = " ".join(filter(None, [f"I've learnt your {name}.", location, warning]))
        return Enrollment(name, objects, warning, text)

    def _check_name_conflict(self, name: str, object_id: int) -> None:
        obj = self._require_non_person(object_id)
        if obj.name and not obj.probable and self._enrollments.find(name) != self._enrollments.find(obj.name):
            raise NameConflictError(object_id, obj.name, clean_name(name))

    def _require_object(self, object_id: int) -> Object:
        if (
            not 0 < object_id < 2**63
            or (obj := self._app_context.event_log.get_object(object_id, MAX_TIMESTAMP)) is None
        ):
            raise ArgusError(f"There is no object {object_id}. `argus objects` lists them.")
        return obj

    def _require_non_person(self, object_id: int) -> Object:
        if (obj := self._require_object(object_id)).label == "person":
            raise ArgusError("People stay anonymous: Argus neither names them nor matches them. Choose a thing.")
        return obj


def _build_feedback_example(descriptors: Sequence[AppearanceDescriptor], *, is_positive: bool) -> Example:
    """Build an example from the stored descriptors of an object that the user confirmed or rejected."""
    return Example(is_positive, np.stack([build_feature_row(descriptor) for descriptor in descriptors]))
