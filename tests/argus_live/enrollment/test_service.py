"""Enrollment of synthetic objects, on a log seeded with the descriptors that perception would store."""

import sqlite3

import numpy as np
import pytest

from argus_live.demo.room import HEIGHT, WIDTH, draw_room
from argus_live.dialog.conversation import Conversation
from argus_live.enrollment import classifier
from argus_live.settings import Settings
from memory.association.name_assignment import NameAssigner
from memory.errors import ArgusError
from memory.models import EventType
from memory.observations import BackgroundSnapshot
from memory.repositories.backgrounds import BackgroundRepository
from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.event_writer import EventWriter
from processors.media.images import to_jpeg
from processors.model_cache import ModelCache
from processors.recognition.augmentation import paste_sprite, transform_cutout
from processors.recognition.embedder import Embedder
from processors.recognition.segmentation import crop_mask
from tests.argus_live.enrollment.photos import COFFEE_TABLE, FLOOR, KEYS, OTHER_KEYS, SOFA, TABLE, TOY, render_photo
from tests.event_log_builder import START, EventLogBuilder

pytestmark = pytest.mark.slow

ROOM = draw_room()


class EnrollmentScene(EventLogBuilder):
    def __init__(self, container, source="hall"):
        super().__init__(container.app_context, source, live=False, length=100)
        self.enrollment_service = container.enrollment_service

    def drop(self, obj, position, at, size=64):
        """Paste `obj` at a rotation, and log it as a new object."""
        image = ROOM.copy()
        paste_sprite(image, transform_cutout(obj, size, at * 50), *position)
        box, mask = crop_mask((image != ROOM).any(2))
        object_id = self.put("object", box, at)
        EventWriter(self.app_context.database).add_descriptor(
            object_id, START + at, self.enrollment_service.embedder.compute_descriptor(image, box, mask)
        )
        self.enrollment_service.recognize(self.source, [], self.app_context.event_log.list_events(object_id=object_id))
        return object_id

    def list_names(self):
        return [obj.name for obj in self.app_context.event_log.list_objects(START + 100)]

    def get(self, obj):
        return self.app_context.event_log.get_object(obj, START + 100)


@pytest.fixture(scope="module")
def embedder():
    return Embedder(ModelCache(Settings().cache))


@pytest.fixture
def container(container, embedder, monkeypatch):
    """The model is loaded once for all these tests."""
    monkeypatch.setattr("argus_live.enrollment.service.Embedder", lambda *_, **__: embedder)
    return container


@pytest.fixture
def room(container):
    return EnrollmentScene(container)


def test_enrollment_names_past_objects_and_later_ones_on_another_camera(room, container):
    room.drop(OTHER_KEYS, SOFA, 5)
    room.drop(TOY, FLOOR, 6)
    keys = room.drop(KEYS, TABLE, 10)
    room.take(keys, 20)

    enrollment = room.enrollment_service.teach("my keys", [render_photo(KEYS)])
    assert [obj.id for obj in enrollment.objects] == [keys]

    EnrollmentScene(container, "kitchen").drop(KEYS, COFFEE_TABLE, 30)
    assert room.list_names() == [None, None, "keys"]
    assert [event.kind for event in room.app_context.event_log.list_events(object_id=keys)][-2:] == [
        EventType.DISAPPEARED,
        EventType.REAPPEARED,
    ]
    assert room.get(keys).source == "kitchen"


def test_guessed_keys_can_be_rejected_permanently(room):
    keys, toy = room.drop(KEYS, TABLE, 5), room.drop(TOY, FLOOR, 6)
    assert (room.get(keys).label, room.get(keys).probable, room.get(toy).label) == ("keys", True, "object")

    room.enrollment_service.correct("keys", keys)
    room.enrollment_service.recognize(room.source, [], room.app_context.event_log.list_events())
    assert (room.get(keys).label, room.get(keys).probable) == ("object", False)
    assert EnrollmentRepository(room.app_context.database).get_name_map() == {}


def test_two_sets_of_keys_are_enrolled_by_name_and_distinguished(room):
    house = room.drop(KEYS, TABLE, 5)
    room.enrollment_service.teach_recent("my keys", START + 8)
    car = room.drop(OTHER_KEYS, SOFA, 20)
    room.enrollment_service.teach_recent("the car keys", START + 23)
    room.take(house, 30)
    room.take(car, 30)

    room.drop(OTHER_KEYS, TABLE, 41)
    assert room.list_names() == ["keys", "car keys"]
    assert [room.get(item).state for item in (house, car)] == ["gone", "visible"]


def test_correction_splits_the_false_match_from_the_object_history(room):
    keys = room.drop(KEYS, TABLE, 5)
    room.enrollment_service.teach_object("keys", keys)
    room.take(keys, 10)
    room.enrollment_service.merge(keys, room.drop(OTHER_KEYS, SOFA, 20))

    room.enrollment_service.correct("keys", keys)
    assert room.list_names() == ["keys", None]
    assert room.get(keys).state == "gone"

    room.drop(OTHER_KEYS, FLOOR, 40)
    assert room.list_names() == ["keys", None, None]


@pytest.mark.parametrize(
    ("reply", "expected_names", "expected_name"),
    [
        ("Another name", {"duck": "duck", "wallet": "duck"}, "duck"),
        ("Replace it", {"duck": "duck", "wallet": "wallet"}, "wallet"),
        ("Don't replace it", {"duck": "duck"}, "duck"),
    ],
)
def test_second_name_for_an_enrolled_object_requires_confirmation(
    room, container, reply, expected_names, expected_name
):
    room.enrollment_service.teach_object("duck", room.drop(TOY, FLOOR, 5))
    conversation = Conversation(container)
    assert "another name, or a replacement?" in conversation.ask("This is my wallet", START + 8).text
    assert room.list_names() == ["duck"]
    conversation.ask(reply, START + 9)
    assert (EnrollmentRepository(room.app_context.database).get_name_map(), room.list_names()) == (
        expected_names,
        [expected_name],
    )


def test_merging_cooccurring_objects_warns_and_can_be_undone(room):
    keys, toy = room.drop(KEYS, TABLE, 5), room.drop(TOY, FLOOR, 6)
    room.enrollment_service.teach_object("keys", keys)
    room.enrollment_service.teach_object("toy", toy)
    room.take(keys, 20)
    enrollments = EnrollmentRepository(room.app_context.database)

    def read_state():
        return (
            room.app_context.event_log.list_events(),
            room.app_context.event_log.list_objects(START + 99),
            enrollments.get_name_map(),
            enrollments.get_crop(toy),
        )

    expected = read_state()
    assert "at the same time" in room.enrollment_service.get_merge_warning(keys, toy)
    room.enrollment_service.merge(keys, toy)
    assert (room.list_names(), len(room.app_context.event_log.list_events())) == (["keys"], 2)
    assert room.enrollment_service.undo_merge(keys) == toy
    assert read_state() == expected and room.app_context.database.is_consistent()

    room.enrollment_service.merge(keys, toy)
    room.enrollment_service.forget_object(room.put("cup", room.get(keys).box, 50))
    with pytest.raises(ArgusError, match="no merge to undo"):
        room.enrollment_service.undo_merge(keys)


def test_training_holds_no_lock_and_a_recorded_video_gets_no_size_warning(room, monkeypatch):
    lock_states, train = [], classifier.train_classifier
    BackgroundRepository(room.app_context.database, "hall").save_snapshot(
        BackgroundSnapshot(START, to_jpeg(ROOM), 160, 90, is_new_view=True)
    )

    def record_lock_state(*arguments):
        lock_states.append(room.app_context.database.db.conn.in_transaction)
        return train(*arguments)

    monkeypatch.setattr(classifier, "train_classifier", record_lock_state)
    assert room.enrollment_service.teach_object("keys", room.drop(KEYS, TABLE, 5)).warning is None
    assert lock_states == [False]


def test_duplicate_of_an_enrolled_object_gives_a_warning_and_stays_distinct(room):
    room.enrollment_service.teach_object("keys", room.drop(KEYS, TABLE, 5))
    enrollment = room.enrollment_service.teach_object("spare keys", room.drop(KEYS, COFFEE_TABLE, 6))
    assert "looks much like your keys" in enrollment.warning
    assert room.list_names() == ["keys", "spare keys"]


def test_name_can_be_renamed_aliased_and_erased(room):
    toy, enrollments = room.drop(TOY, FLOOR, 5, size=24), EnrollmentRepository(room.app_context.database)
    room.enrollment_service.teach_object("toy", toy)
    room.enrollment_service.rename("TOY", "Rex")
    room.enrollment_service.add_alias("rex", "the dinosaur")
    assert (room.list_names(), enrollments.get_name_map()) == (["Rex"], {"Rex": "Rex", "dinosaur": "Rex"})

    room.enrollment_service.forget("Rex")
    assert (room.list_names(), enrollments.get_name_map()) == ([None], {})
    room.enrollment_service.forget_object(toy)
    assert room.app_context.event_log.list_events() == []


def test_failed_enrollment_is_rolled_back(room, monkeypatch):
    room.drop(KEYS, TABLE, 5)

    def fail(_):
        raise sqlite3.OperationalError

    monkeypatch.setattr(NameAssigner, "assign_names", fail)
    with pytest.raises(sqlite3.OperationalError):
        room.enrollment_service.teach("keys", [render_photo(KEYS)])
    assert EnrollmentRepository(room.app_context.database).find("keys") is None
    assert not room.app_context.database.fetch_all("select * from examples")


def test_invalid_enrollment_is_rejected(room):
    person = room.visit(1, 2)
    for attempt, message in (
        (lambda: room.enrollment_service.teach_object("Sam", person), "anonymous"),
        (lambda: room.enrollment_service.teach_object("keys", 99), "no object 99"),
        (lambda: room.enrollment_service.teach_recent("keys", START + 50), "can't tell which"),
        (lambda: room.enrollment_service.teach("keys", []), "1 to 12 photos"),
        (
            lambda: room.enrollment_service.teach("keys", [to_jpeg(np.full((HEIGHT, WIDTH, 3), 90, np.uint8))]),
            "Nothing stands",
        ),
        (lambda: room.enrollment_service.rename("keys", "fob"), "Nothing has been taught"),
    ):
        with pytest.raises(ArgusError, match=message):
            attempt()
