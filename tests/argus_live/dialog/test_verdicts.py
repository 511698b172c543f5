"""A yes or a no is given only when the log proves it."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from argus_live.dialog.intent_router import IntentRouter
from argus_live.nlu.parser import parse_turn
from argus_live.nlu.tagger import Tagger
from memory.geometry import Box
from memory.models import EventType
from tests.argus_live.dialog.scene import END, load_phrasings
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder, make_box

PROVEN = (
    "Are there two bottles?", "Are there fewer than three bottles?", "Is any bottle missing?", "Is anything missing?",
    "Did the cup move before the keys?", "Did the phone disappear after the dog left?", "Is the cup on the table?",
    "Is the laptop left of the backpack?", "Is the book next to the laptop?", "Was there a dog?", "Has everyone left?",
    "Did anyone stay more than 35 seconds?", "Is there a laptop or a banana?", "Did someone take my phone?",
    "Is the laptop still where it was?", "Did anyone leave a book behind?", "Did I leave my keys on the table?",
    "Did more than three people come?", "Are both the cup and the laptop there?", "Was the right bottle taken?",
    "Did the cup move only once?", "Are any bottles left?",
)  # fmt: skip
REFUTED = (
    "Are all the bottles there?", "Are all three bottles back?", "Is everything back?", "Are all the bottles gone?",
    "Are there more than two bottles?", "Did the keys move before the cup?", "Is the laptop right of the backpack?",
    "Is the backpack next to the laptop?", "Did anyone stay longer than a minute?", "Did the cup and the laptop move?",
    "Is the cup where it was?", "Was the left bottle taken?", "Is the first person still here?", "Is there a dog?",
    "Did more than ten people come?", "Was my phone put back?", "Did anyone come in the last two minutes?",
    "Did the cup move twice?", "Were there ever two people at once?",
)  # fmt: skip
UNDECIDABLE = (
    "Was the oven left on?", "Is Mum OK?", "Did Kimberly take my phone?", "Did she take her pills?", "Is anyone home?",
    "Did a stranger come in?", "Did anyone steal my phone?", "Did he drop the cup?", "Is there a banana?",
    "Is the red cup on the table?", "Is the cup on the floor?", "Is anyone sitting on the table?", "Is there water?",
    "Did anyone come after 10 pm?", "Did anyone come before 9 am?", "Did anyone come yesterday?", "Did nobody come?",
    "Didn't the cup move?", "Did anyone touch the laptop?", "Is the remote still there?",
    "Did the same person come back?", "Did the dog take my phone?", "Did the cup move secretly?",
    "Did the bottles move?",
    "Is my phone in the backpack?", "Did anyone else come?", "Did he take my phone?", "Is the cup under the table?",
)  # fmt: skip


def get_verdict(answer):
    verdict = re.match(r"(Yes|No)\b", answer.text)
    return verdict and verdict[1]


@pytest.mark.parametrize(("questions", "expected"), [(PROVEN, "Yes"), (REFUTED, "No"), (UNDECIDABLE, None)])
def test_verdict_follows_the_evidence(container, room, questions, expected):
    answers = {}
    for question in questions:
        router = IntentRouter(container)
        answers[question] = router.answer(question, END) or router.answer_fallback(question, END)
    assert {question: answer.text for question, answer in answers.items() if get_verdict(answer) != expected} == {}


@pytest.mark.parametrize(
    "question", ["Is Mum OK?", "Did Kimberly take my phone?", "Is there a banana?", "How many women came?"]
)
def test_undecidable_question_is_deferred_to_a_model_or_shown_with_a_picture(container, room, question):
    router = IntentRouter(container)
    assert router.answer(question, END) is None
    assert router.answer_fallback(question, END).evidence


def test_handling_of_medicine_is_reported_without_a_verdict(app_context, ask):
    kitchen = EventLogBuilder(app_context)
    bottle = kitchen.put("pill bottle", LEFT, 0)
    kitchen.take(bottle, 300, heading="left")
    kitchen.bring_back(bottle, LEFT, 360)
    answer = ask("Did she take her pills?")
    assert answer.text == (
        "I can't tell that from my log. The pill bottle was taken from the left at 12:05 pm."
        " It was put back at 12:06 pm."
    )
    assert answer.evidence[0].end == START + 300


@pytest.mark.parametrize(
    "question", ["Is the laptop plugged in?", "Did he take the cup down?", "Is the cup safe on the table?"]
)
def test_predicate_is_not_absorbed_into_a_noun_phrase(app_context, room, question):
    parse_result = parse_turn(question, Tagger(app_context, END), None)
    assert not any(query.proposition for query in parse_result.questions)


def test_unnamed_object_does_not_refute_a_named_one(app_context, ask):
    hall = EventLogBuilder(app_context)
    hall.visit(10, 30)
    hall.put("object", MIDDLE, 20)
    assert get_verdict(ask("Did he leave a bag behind?", 60)) is None
    assert get_verdict(ask("Did he leave anything behind?", 60)) == "Yes"


def test_low_confidence_label_proves_nothing(app_context, ask):
    mouse = EventLogBuilder(app_context).put("mouse", MIDDLE, 0)
    app_context.database.execute("update objects set confidence = 0.6 where id = ?", [mouse])
    assert get_verdict(ask("Is there a mouse?")) is None


def test_relation_between_two_small_objects_is_not_symmetric(app_context, ask):
    desk = EventLogBuilder(app_context)
    desk.put("coaster", Box(0.4, 0.6, 0.6, 0.7), 0)
    desk.put("cup", Box(0.44, 0.48, 0.56, 0.67), 0)
    assert get_verdict(ask("Is the mug on the coaster?")) == "Yes"
    assert get_verdict(ask("Is the coaster on the mug?")) is None


def test_rank_compares_an_object_with_its_peers(app_context, ask):
    shelf = EventLogBuilder(app_context)
    for bbox, second in ((LEFT, 10), (RIGHT, 20)):
        shelf.take(shelf.put("bottle", bbox, 0), second)
    assert get_verdict(ask("Was the left bottle taken first?")) == "Yes"
    assert get_verdict(ask("Was the bottle on the right taken first?")) == "No"


def test_track_fragments_of_an_animal_are_one_stay(app_context, ask):
    hall = EventLogBuilder(app_context)
    for start, end in ((10, 20), (24, 40), (43, None)):
        hall.visit(start, end, make_box(0.5, 0.8, 0.2), "dog")
    assert ask("How many dogs came?", 60).count == ask("How many times did the dog come?", 60).count == 1
    assert get_verdict(ask("Did the dog leave?", 60)) == "No"


def test_covered_object_may_have_moved(app_context, ask):
    hall = EventLogBuilder(app_context)
    hall.log(hall.put("cup", LEFT, 0), EventType.HIDDEN, 10)
    assert get_verdict(ask("Did the cup move?")) is None


def test_follow_up_keeps_the_predicate(room, ask):
    turns = ("Did the cup move?", "What about the laptop?", "Is it on the table?", "And the cup?")
    assert [get_verdict(ask(turn)) for turn in turns] == ["Yes", "No", None, "Yes"]


@pytest.mark.parametrize("question", ["¿Dónde están mis llaves?", "Wo ist der Laptop?", "Где мои ключи?", "鍵はどこ"])
def test_foreign_question_is_deferred_or_declined(container, room, question):
    router = IntentRouter(container)
    assert router.answer(question, END) is None
    assert router.answer_fallback(question, END).text == "I only understand English without a language model."


_NOUN = re.compile(r"\b(?:(?:the|my|an?|any) )?(?=(?:cup|mug|keys|bottles?|phone|laptop|book|dog|cat|people|person)\b)")
_AUXILIARY = re.compile(r"^(?:(?:where|when|what) )?(?:is|are|was|were|did|has|have)\b")
_SEEDS = [
    question.lower().rstrip("?")
    for question in (*PROVEN, *REFUTED, *(item for item, _ in load_phrasings("second_set.txt")))
    if _NOUN.search(question.lower())
]


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300, derandomize=True)
@given(
    question=st.sampled_from(_SEEDS),
    kind=st.sampled_from(["negation", "quantifier", "unknown word"]),
    quantifier=st.sampled_from(["all", "both", "no", "every", "none of", "only one of", "seven of", "neither of"]),
    word=st.sampled_from(["purple", "zorbly", "secretly", "upstairs", "kimberly", "quibbling"]),
    position=st.integers(0, 12),
)
def test_added_word_changes_the_query_or_rejects_it(app_context, room, question, kind, quantifier, word, position):
    words, noun = question.split(), _NOUN.search(question)
    index = position % (len(words) + 1)
    if kind == "negation" and (auxiliary := _AUXILIARY.match(question)):
        changed = f"{auxiliary[0]} not{question[auxiliary.end() :]}"
    elif kind == "quantifier" and not re.search(r"\b(all|both)\b", question):
        changed = f"{question[: noun.start()]}{quantifier} {question[noun.start() :]}"
    else:
        changed = " ".join([*words[:index], "not" if kind == "negation" else word, *words[index:]])
    tagger = Tagger(app_context, END)
    parse_result = parse_turn(changed, tagger, None)
    assert not parse_result.is_complete or parse_result.questions != parse_turn(question, tagger, None).questions
