"""A reply claims no more than the labels and tracks behind it support."""

import pytest

from memory.geometry import Box
from memory.models import FOUND_BY_SEARCH, EventType
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, EventLogBuilder, make_box
from tests.names import enroll_name


@pytest.fixture
def hall(app_context):
    return EventLogBuilder(app_context)


@pytest.fixture
def relabel(app_context):
    def set_open_vocabulary_score(object_id, confidence, detector_label="object"):
        app_context.database.execute(
            "update objects set confidence = ?, detector_label = ? where id = ?",
            [confidence, detector_label, object_id],
        )

    return set_open_vocabulary_score


def set_confidence(app_context, object_id, confidence):
    app_context.database.execute("update objects set confidence = ? where id = ?", [confidence, object_id])


def test_open_vocabulary_label_needs_a_higher_score_to_prove_existence(hall, relabel, ask):
    relabel(hall.put("whiteboard", LEFT, 0), 0.85)
    relabel(hall.put("tripod", RIGHT, 0), 0.95)
    hall.put("cup", make_box(0.22, 0.5), 0)
    assert ask("Is there a whiteboard?").text.startswith("I can't be sure.")
    assert ask("Is there a tripod?").text.startswith("Yes.")
    assert ask("Did the whiteboard move?").text.startswith("No.")
    assert ask("What do you see?").text == "I can see a cup, a tripod and what may be a whiteboard."
    assert "whiteboard" not in ask("Where is the cup?").text


@pytest.mark.parametrize(("has_moved", "expected_count"), [(False, 1), (True, 2)])
def test_disputed_label_counts_only_if_the_object_changed(hall, relabel, ask, has_moved, expected_count):
    hall.put("bottle", LEFT, 0)
    relabel(disputed := hall.put("blue bottle", MIDDLE, 0), 0.65, "sink")
    if has_moved:
        hall.move(disputed, RIGHT, 10)
    assert ask("How many bottles are there?").count == expected_count


def test_definite_phrase_denotes_the_match_with_a_trusted_label(hall, ask):
    hall.put("cup", LEFT, 0)
    hall.put("cup", RIGHT, 0, probable=True)
    assert ask("Is the cup on the left?").text.startswith("Yes.")
    assert ask("Are there two cups?").text.startswith("I can't be sure.")


def test_furniture_behind_a_couch_is_not_on_it(hall, ask):
    hall.put("couch", Box(0.1, 0.4, 0.7, 0.9), 0)
    hall.put("coffee table", Box(0.3, 0.35, 0.4, 0.45), 0)
    hall.put("book", make_box(0.5, 0.6), 0)
    assert ask("What is on the couch?").text == "I can see a book on the couch."


def test_brief_track_within_another_is_no_visit_and_refutes_nothing(hall, ask):
    hall.visit(10)
    hall.visit(20, 21.5)
    assert [ask(question, 60).count for question in ("How many people came?", "How many people left?")] == [1, 0]
    assert ask("Did anyone leave?", 60).text.startswith("I can't be sure.")


def test_visit_count_is_stated_as_an_upper_bound_on_people(room, ask):
    assert ask("How many people came?").text.startswith("Up to five people came")


def test_unmatched_keys_are_mentioned_but_not_identified_as_the_enrolled_ones(app_context, hall, ask):
    enroll_name(app_context, "keys")
    hall.take(own_id := hall.put("object", LEFT, 0, name="keys"), 10)
    hall.put("keys", RIGHT, 20, probable=True)
    answer = ask("Where are my keys?", 60)
    assert [obj.id for obj in answer.objects] == [own_id]
    assert answer.text.endswith("I can see some keys on the right, but they don't look like yours.")


def test_brief_loss_of_a_track_is_no_departure(hall, ask):
    person_id = hall.visit(10, 20)
    hall.bring_back(person_id, MIDDLE, 20.5)
    assert ask("How many people came?", 30).text == "One person came, 20 seconds ago."
    assert ask("How long did he stay?", 30).text == "Someone has been there for 20 seconds."
    assert ask("Did anyone leave?", 30).text.startswith("I can't be sure.")


def test_guessed_label_is_hedged_in_an_event(hall, ask):
    hall.move(hall.put("towel", LEFT, 0, probable=True), RIGHT, 10)
    assert ask("What moved?", 30).text == "What may be a towel moved to the right 20 seconds ago."


def test_open_vocabulary_labels_prove_no_exact_count(hall, relabel, ask):
    relabel(hall.put("box", LEFT, 0), 0.95)
    assert ask("Is there only one box?").text.startswith("I can't be sure.")


def test_object_that_a_search_found_did_not_arrive(hall, ask):
    hall.visit(5)
    hall.put("microwave", LEFT, 50, reason=FOUND_BY_SEARCH)
    assert [ask(question, 60).objects for question in ("What appeared?", "What was left behind?")] == [(), ()]
    for question in ("Did he bring anything?", "Did the microwave move?", "Is the microwave where it was?"):
        assert ask(question, 60).text.startswith("I can't be sure.")


def test_overlapping_track_with_a_low_score_may_be_a_duplicate(app_context, hall, ask):
    hall.visit(0)
    set_confidence(app_context, hall.visit(5, 40), 0.55)
    set_confidence(app_context, hall.visit(6), 0.3)
    assert ask("How many people are there?", 20).text == "I can see between one and three people."
    assert ask("Are there at least two people?", 20).text.startswith("I can't be sure.")
    assert ask("What's the most people there were at once?", 60).text.endswith("was one or two people.")
    assert ask("When did someone leave?", 60).text.startswith("I think someone left")
    assert ask("Is he OK?", 20).text == "I can't tell that from my log. I can see someone."


def test_occlusion_without_a_track_prevents_a_no(hall, ask):
    cup = hall.put("cup", LEFT, 0)
    hall.log(cup, EventType.HIDDEN, 10)
    hall.log(cup, EventType.REVEALED, 14)
    for question, second in (("Did anyone come?", 60), ("Is anyone there?", 11), ("Did the cup move?", 60)):
        assert ask(question, second).text.startswith("I can't be sure.")
    assert ask("Is anyone there?", 60).text.startswith("No.")


def test_track_that_just_ended_proves_no_departure(hall, ask):
    hall.visit(5, 20)
    assert [ask("Did anyone leave?", second).text[:4] for second in (21, 25)] == ["I ca", "Yes."]


def test_removed_object_is_not_claimed_to_be_in_a_hand(hall, ask):
    hall.visit(5)
    hall.log(hall.put("cup", LEFT, 0), EventType.HELD, 10, reason="attended")
    assert ask("Where is the cup?", 30).text == (
        "The cup was picked up on the left 20 seconds ago. I haven't seen it put down."
    )
    assert "holding" not in ask("What is he holding?", 30).text


def test_change_beside_a_person_in_view_may_be_an_incomplete_move(hall, ask):
    hall.visit(0)
    hall.take(hall.put("cup", LEFT, 0), 10, heading="left")
    hall.put("book", RIGHT, 12)
    for question in ("Is anything missing?", "Did he leave anything behind?", "Did he bring a book?"):
        assert ask(question, 40).text.startswith("I can't be sure.")
    assert "went" not in ask("Where is the cup?", 40).text


def test_reply_keeps_the_noun_of_the_question(hall, ask):
    hall.put("suitcase", LEFT, 0)
    assert ask("Where is the bag?").text == "The bag is on the left."


def test_object_is_not_described_as_its_own_content(hall, ask):
    hall.put("handbag", LEFT, 0)
    assert ask("Is my purse in the handbag?").text == "I can't be sure."


def test_person_has_no_usual_location(hall, ask):
    person_id = hall.visit(5)
    for second in (10, 15, 20):
        hall.move(person_id, LEFT, second)
    hall.take(person_id, 25)
    assert "usually" not in ask("Where did he go?", 60).text


def test_uncertain_open_vocabulary_label_proves_no_move(hall, relabel, ask):
    relabel(plate := hall.put("plate", LEFT, 0), 0.8)
    hall.move(plate, RIGHT, 10)
    assert ask("Did the plate move?", 30).text.startswith("I can't be sure. I think the plate moved")


def test_present_animal_outranks_its_ended_track(hall, ask):
    dog_id = hall.visit(0, label="dog")
    hall.visit(20, 28, label="dog")
    assert ask("Where did the dog go?", 60).objects[0].id == dog_id


def test_uncertain_furniture_is_a_hedged_location(app_context, hall, ask):
    set_confidence(app_context, hall.put("couch", Box(0.7, 0.4, 1, 0.7), 0), 0.6)
    hall.put("cup", RIGHT, 0)
    assert ask("Where is the cup?").text == "The cup is on the right, probably on the couch."


def test_unlikely_label_is_not_volunteered(hall, relabel, ask):
    relabel(hall.put("bench", Box(0.6, 0.4, 1, 0.7), 0, probable=True), 0.8)
    relabel(tomato := hall.put("tomato", LEFT, 0, probable=True), 0.4)
    hall.move(tomato, RIGHT, 10)
    assert ask("What moved?", 30).text == "Something moved to the right 20 seconds ago."
    assert "tomato" not in ask("What do you see?", 30).text
