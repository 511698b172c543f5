"""Enrolling objects that no change has revealed, with the real pipeline on short synthetic clips."""

from dataclasses import dataclass

import pytest

from argus_live.demo.room import HEIGHT, WIDTH, draw_person
from argus_live.dialog.conversation import Conversation
from memory.errors import ArgusError
from memory.geometry import Box
from processors.media.file_source import read_packets
from processors.recognition.augmentation import paste_sprite, transform_cutout
from tests.argus_live.enrollment.photos import COFFEE_TABLE, KEYS, OTHER_KEYS, SOFA, TABLE, render_photo
from tests.polling import wait_until
from tests.recordings import START, record_room


@dataclass(frozen=True, eq=False)
class Prop:
    sprite: object
    position: tuple[int, int]
    start: float = 0
    end: float = 99

    def draw(self, frame, time):
        paste_sprite(frame, self.sprite, *self.position)


def contains_point(box, position):
    return (
        box.area < 0.02 and box.left < position[0] / WIDTH < box.right and box.top < position[1] / HEIGHT < box.bottom
    )


@pytest.fixture(scope="module")
def still_room(tmp_path_factory):
    props = Prop(transform_cutout(KEYS, 64, 70), TABLE), Prop(transform_cutout(OTHER_KEYS, 64, 200), SOFA)
    return record_room(tmp_path_factory.mktemp("clips") / "still.mp4", 2, props, width=WIDTH)


def test_enrollment_finds_an_object_that_was_static_throughout_a_video(container, still_room):
    container.indexing_service.index(still_room, START)
    [keys] = container.enrollment_service.teach("keys", [render_photo(KEYS)]).objects
    assert contains_point(keys.box, TABLE)
    assert keys.since == START


def test_new_camera_is_searched_for_enrolled_objects(container, still_room):
    app_context = container.app_context
    assert not container.enrollment_service.teach("car keys", [render_photo(OTHER_KEYS)]).objects
    app_context.sources.add("hall", live=True, location="rtsp://camera", started=START)
    container.observation_writer.write(
        "hall",
        container.observation_writer.create_pipeline("hall", is_live=True).feed(next(read_packets(still_room, START))),
    )
    wait_until(lambda: app_context.event_log.list_present_objects(START + 1, ["car keys"]))
    assert contains_point(app_context.event_log.list_present_objects(START + 1, ["car keys"])[0].box, SOFA)


def test_loose_box_enrolls_the_object_inside_it_and_an_empty_box_is_rejected(container, still_room):
    container.indexing_service.index(still_room, START)
    [keys] = container.enrollment_service.teach_box("keys", "still", Box(0.185, 0.47, 0.27, 0.6), START + 1).objects
    assert contains_point(keys.box, TABLE)
    assert not keys.probable
    with pytest.raises(ArgusError, match="I see nothing there"):
        container.enrollment_service.teach_box("hat", "still", Box(0.3, 0.03, 0.37, 0.1), START + 1)


def test_keys_enrolled_in_hand_are_recognized_when_put_down(container, tmp_path):
    props = (
        Prop(draw_person(0), (520, 432), 1, 10),
        Prop(transform_cutout(KEYS, 100, 10), (520, 330), 6, 10),
        Prop(transform_cutout(OTHER_KEYS, 64, 0), TABLE, 22),
        Prop(transform_cutout(KEYS, 64, 150), COFFEE_TABLE, 24),
    )
    container.indexing_service.index(record_room(tmp_path / "hall.mp4", 28, props, width=WIDTH), START)
    conversation = Conversation(container)
    assert "learnt your house keys" in conversation.ask("These are my house keys", START + 8).text
    assert contains_point(conversation.ask("Where are my house keys?", START + 27).objects[0].box, COFFEE_TABLE)
    assert container.enrollment_service.identify_handheld(START + 8) == "house keys"
    assert container.enrollment_service.identify_handheld(START + 5) is None
