"""Every phrasing gets the expected answer or none."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from argus_live.dialog.intent_router import IntentRouter
from argus_live.nlu.keywords import AUXILIARIES, DETERMINERS, KEYWORD_TAGS, RELATIONS
from tests.argus_live.dialog.scene import END, load_phrasings, matches_expected

shared_log_settings = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)


@pytest.mark.parametrize("path", ["phrasings.txt", "second_set.txt", "paraphrases.txt"])
def test_every_phrasing_is_answered_without_the_fallback(container, room, path):
    missed = {}
    for conversation, expected in load_phrasings(path):
        router = IntentRouter(container)
        for question in conversation.split(" >> "):
            answer = router.answer(question, END)
        if not matches_expected(answer, expected, room):
            missed[conversation] = answer and answer.text
    assert missed == {}


@pytest.mark.parametrize(("question", "expected"), list(load_phrasings("fallback_only.txt")))
def test_rejected_phrasing_gets_the_expected_fallback_reply(room, ask, question, expected):
    assert matches_expected(ask(question), expected, room)


@pytest.mark.parametrize(
    ("question", "opening"),
    [
        ("How many battles are there?", 'I took "battles" to mean bottle. I can see two'),
        ("Is the laptop charging?", "I can't tell that from my log. The laptop is at"),
        ("Is there a wet bottle?", "I can't tell. I haven't recognised a wet bottle"),
        ("What hasn't moved?", "I can't tell that from my log. Ask me"),
        ("That's my fault", "I can't tell that from my log. Ask me"),
    ],
)
def test_unparsed_question_is_deferred_or_declined(container, room, question, opening):
    router = IntentRouter(container)
    assert router.answer(question, END) is None
    assert router.answer_fallback(question, END).text.startswith(opening)


def test_incomplete_sentence_is_not_a_question(container, room):
    router = IntentRouter(container)
    router.answer("Where are my keys?", END)
    fragments = (
        "Where, Where is, Where is my, Where did I put, When did, When did the cup, How many, How many people,"
        " Is there, Tell me when, Tell me when the bag, Did anyone, Have you seen, Is the laptop, What is on,"
        " What did I, This is my"
    )
    questions = (
        "Where is the cup, Where did I put my keys, When did the cup move, How many people came, Is there a dog,"
        " What do you see, What moved, And before that, Tell me when the bag moves, These are my keys, Are you sure,"
        " Is anyone there, Have you seen my keys, What happened today, Where is it"
    )
    assert [words for words in fragments.split(", ") if router.is_complete_request(words)] == []
    assert [words for words in questions.split(", ") if not router.is_complete_request(words)] == []
    assert container.alert_rules.list_rules() == []


NAMED = "keys, mug, bottles, someone, dog, table, stapler, left, ten minutes ago, since noon, at 12:30, 2, second, ?, ."
OPENINGS = "where is, when did, what, how many, how long, is, did, who, and, tell me when, stop watching"
words = st.one_of(
    st.sampled_from(NAMED.split(", ")),
    st.sampled_from(sorted(AUXILIARIES | DETERMINERS | RELATIONS.keys() | {"and", "before", "after", "when", "it"})),
    st.sampled_from(sorted(phrase for phrase, cue in KEYWORD_TAGS.items() if cue not in ("READ", "FILLER", "BEYOND"))),
)
random_questions = st.tuples(st.sampled_from(OPENINGS.split(", ")), st.lists(words, max_size=6)).map(
    lambda parts: " ".join([parts[0], *parts[1]])
)


@pytest.mark.slow
@shared_log_settings
@given(
    turns=st.lists(random_questions | st.text(max_size=40), min_size=1, max_size=3),
    ago=st.sampled_from([0, 1000, 4000]),
)
def test_any_input_gets_a_sentence_and_no_future_evidence(container, room, turns, ago):
    router, at = IntentRouter(container), END - ago
    for question in turns:
        router.is_complete_request(question)
        answer = router.answer(question, at) or router.answer_fallback(question, at)
        assert answer.text[-1] in '.?"'
        assert not any(flaw in answer.text for flaw in ("  ", " .", " ,", "{", "None"))
        assert all(evidence_range.start <= evidence_range.end <= at for evidence_range in answer.evidence)
        assert all(found.since <= at for found in answer.objects + answer.candidates)


@pytest.mark.slow
@shared_log_settings
@given(
    case=st.sampled_from([case for case in load_phrasings("phrasings.txt") if case[1] != "passes"]),
    opening=st.sampled_from(["", "um, ", "Hey Argus, ", "OK so ", "  "]),
    closing=st.sampled_from(["", " please", ", thanks", "??"]),
    spelling=st.sampled_from([str.lower, str.upper, lambda text: text.replace("'", "’")]),
)
def test_politeness_case_and_punctuation_do_not_change_the_answer(container, room, case, opening, closing, spelling):
    question, expected = case
    router, decorated = IntentRouter(container), spelling(opening + question.rstrip("?.") + closing)
    assert matches_expected(router.answer(decorated, END) or router.answer_fallback(decorated, END), expected, room)
