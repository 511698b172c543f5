"""Enrollment, transcript and verification commands."""

import cv2
import numpy as np
import pytest

from argus_live.dialog.intent_router import IntentRouter
from memory.geometry import Box
from memory.repositories.transcripts import TranscriptRepository
from memory.repositories.videos import VideoRepository
from tests.appearances import write_appearance_clip
from tests.argus_live.enrollment.test_service import KEYS, OTHER_KEYS, SOFA, TABLE, TOY, EnrollmentScene
from tests.clips import add_file, write_clip
from tests.event_log_builder import START, EventLogBuilder

pytestmark = pytest.mark.slow


def test_enrollment_correction_and_renaming_commands(container, ask):
    hall = EnrollmentScene(container)
    first = hall.drop(OTHER_KEYS, SOFA, 5)
    assert ask("These are my Car keys.", 8).text.startswith("I've learnt your Car keys.")
    assert ask("Where are the car keys?", 9).objects[0].id == first
    assert ask("That's not my car keys", 10).text == "Sorry. I won't take that for your Car keys again."
    assert ask("Where are the car keys?", 11).objects == ()

    second = hall.drop(KEYS, TABLE, 20)
    container.app_context.database.execute("update objects set label = 'remote', probable = 0 where id = ?", [second])
    ask("that remote is my house key", 22)
    assert ask("Rename my house key to the spare set", 23).text == "I'll call it your spare set."
    assert ask("Where is the spare set?", 24).objects[0].id == second


def test_unknown_name_is_enrolled_from_the_confirmation(container, ask):
    hall = EnrollmentScene(container)
    older, newer = hall.drop(TOY, SOFA, 5), hall.drop(TOY[::-1].copy(), TABLE, 9)
    answer = ask("Where's my dongle?", 20)
    assert answer.text.endswith("I don't know what it looks like yet. Could it be the thing on the left?")
    assert (answer.objects, [candidate.id for candidate in answer.candidates]) == ((), [newer, older])
    assert [candidate.id for candidate in ask("No", 21).candidates] == [older]
    ask("Yes, that's it", 22)
    assert ask("Where's my dongle?", 23).objects[0].id == older


def test_candidate_is_selected_by_ordinal_or_location(container, ask):
    hall = EnrollmentScene(container)
    hall.drop(TOY, SOFA, 5)
    hall.drop(TOY[::-1].copy(), TABLE, 9)
    for name, choice in (("dongle", "The second one"), ("widget", "the one on the left")):
        ask(f"Where's my {name}?", 20)
        ask(choice, 21)
    assert hall.list_names() == ["dongle", "widget"]


def test_overheard_speech_starts_no_enrollment(container, room, ask):
    for words in (
        "That's ours",
        "It's my pleasure",
        "This is amazing",
        "That's my point",
        "this is a test",
        "It is the best",
        "Are these my keys?",
        "yes",
        "That's wrong",
    ):
        ask(words)
    assert ask("This is my wife").text == "People stay anonymous, so I don't learn who they are."
    assert not container.has("enrollment_service")


@pytest.fixture
def talk(app_context):
    VideoRepository(app_context.database).add("talk", "talk.mp4", "fingerprint", START, 900)
    app_context.sources.set_watched_until("talk", START + 900)
    lines = {
        65: "The boiler is due a check.",
        400: "The sea is calm.",
        760: "So call about the boiler.",
        800: "Tell me when the bag moves.",
    }
    TranscriptRepository(app_context.database).add_speech(
        "talk", "captions", [(START + s, START + s + 3, t, []) for s, t in lines.items()]
    )
    TranscriptRepository(app_context.database).add_screen_text("talk", [(START + 130, START + 150, "Fire safety", [])])


@pytest.mark.parametrize(
    ("question", "second"),
    [
        ("When do they mention the boiler?", 65),
        ("Does anyone talk about boilers?", 65),
        ("At what point is the boiler discussed?", 65),
        ("When do they last mention the boiler?", 760),
        ("When do they mention the sea?", 400),
        ("Find the part about the boiler", 65),
        ("What was said at 12:41 into the video?", 760),
        ("What do they say?", 65),
        ("What is said in the talk video?", 65),
        ("When is fire safety on screen?", 130),
        ('When does the word "safety" appear on the screen?', 130),
    ],
)
def test_transcript_segments_are_found(talk, ask, question, second):
    assert ask(question, 900).evidence[0].start == START + second


def test_segments_are_quoted_with_file_positions_and_never_executed(container, talk, ask):
    assert ask("When do they mention the boiler?", 900).text == (
        'At 1:05 into the video, someone says "The boiler is due a check." It also comes up at 12:40.'
    )
    assert ask("When do they mention zebras?", 900).text == 'I didn\'t find "zebras" in what is said.'
    assert "Tell me when the bag moves" in ask("When do they mention the bag?", 900).text
    assert container.alert_rules.list_rules() == []


def test_object_on_screen_is_looked_up_in_the_log(app_context, talk, ask):
    EventLogBuilder(app_context, "talk", live=False, length=900).visit(300, 320, label="dog")
    assert ask("When is the dog on screen?", 900).text.startswith("The dog arrived at 5:00 into the video")


def test_ocr_and_verification_use_the_recording(app_context, ask, tmp_path):
    empty = np.full((360, 640, 3), 120, np.uint8)
    boxed = empty.copy()
    boxed[120:240, 200:440] = 250
    cv2.putText(boxed, "FRAGILE", (225, 195), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 3)
    # The log has missed that it was taken after six seconds.
    EventLogBuilder(app_context, live=False, length=8).put("object", Box(0.31, 0.33, 0.69, 0.67), 1.2, name="parcel")
    add_file(app_context, write_clip(tmp_path / "hall.mp4", [empty] * 10 + [boxed] * 50 + [empty] * 20, fps=10), START)

    ask("Where is my parcel?", 5)
    assert ask("Are you sure?", 5).text == "Yes. I looked again, and your parcel is there."
    assert ask("What does it say?", 5).text == 'I read this on your parcel: "FRAGILE"'
    ask("Where is my parcel?", 7.5)
    assert ask("Really?", 7.5).text == "No. I looked again, and your parcel is no longer at that place."


def test_color_search_runs_only_without_an_llm(container, ask, tmp_path):
    add_file(container.app_context, write_appearance_clip(tmp_path / "yard_cam_2.mp4", [(3.3, 6)], seconds=10), START)
    question = "When did the red thing appear in the yard video?"
    assert IntentRouter(container).answer(question, START + 10) is None
    assert ask(question, 10).text == (
        "Something red came into view at 0:03 into the video. I last saw it at 0:05 into the video."
    )


def test_verification_reports_a_missing_recording(room, ask):
    ask("Where are my keys?")
    assert ask("Are you sure?").text.endswith("I can't look again, as I have no recording of that time.")


def test_notes_are_kept_and_found(room, ask):
    ask("Remember that the spare key is under the mat")
    assert ask("Where's the spare key?").text == 'You told me: "the spare key is under the mat"'
