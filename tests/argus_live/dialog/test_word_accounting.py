"""An open question is answered directly only if each of its content words fills a slot."""

import pytest

from argus_live.dialog.intent_router import IntentRouter
from argus_live.nlu.parser import parse_turn
from argus_live.nlu.tagger import Tagger
from tests.argus_live.dialog.scene import END

UNSUPPORTED_QUESTIONS = {
    "preposition": ("What did he come with?", "What did he go for?", "How long was the laptop on?"),
    "particle": ("What did he take off?", "When was the laptop set up?", "What did he put away?"),
    "bound_filler": ("How many people came late?", "What stayed in the same place?", "How many bottles are mine?"),
    "second_verb": ("What was taken and put back?", "Is the exit blocked?", "How many people came and took something?"),
    "manner": ("When was the phone stolen?", "When did the cup drop?", "How long did the dog walk?"),
    "perception": ("What did he read?", "How many people looked at the laptop?", "Who saw the dog?"),
    "role": ("What did the dog take?", "What moved the cup?", "When did he pick up the dog?", "What kind of dog came?"),
    "identity": ("How many people are missing?", "How many new people came?", "When did Mum take the phone?"),
    "ordinal": ("Where is the third bottle?", "How many bottles did the first person take?", "When did he start?"),
    "place": ("What is behind the laptop?", "How many people came from the left?", "What moved to the left?"),
}  # fmt: skip

OPEN_QUESTIONS = (
    "how many people came", "when did the dog leave", "what was taken", "what moved", "who came",
    "what is on the table", "when did the cup move", "how long has the cup been there",
    "how many times did the cup move", "how many bottles are there",
)  # fmt: skip
CONTENT_PHRASES = (
    "late", "again", "fast", "twice", "together", "with", "for me to take", "with the dog", "for the book", "off",
    "and stayed", "and waited", "and looked", "and was covered", "under the table", "behind the laptop", "a little",
    "in the same place", "to get something", "sitting down",
)  # fmt: skip


@pytest.mark.parametrize("kind", UNSUPPORTED_QUESTIONS)
def test_question_with_an_unsupported_word_is_not_answered_directly(container, room, kind):
    answers = {question: IntentRouter(container).answer(question, END) for question in UNSUPPORTED_QUESTIONS[kind]}
    assert {question: answer.text for question, answer in answers.items() if answer} == {}


@pytest.mark.parametrize("question", OPEN_QUESTIONS)
def test_appended_phrase_changes_the_query_or_rejects_it(app_context, room, question):
    tagger = Tagger(app_context, END)
    original = parse_turn(question, tagger, None)
    results = {phrase: parse_turn(f"{question} {phrase}", tagger, None) for phrase in CONTENT_PHRASES}
    assert original.is_complete
    assert [
        phrase for phrase, result in results.items() if result.is_complete and result.questions == original.questions
    ] == []


@pytest.mark.parametrize(
    ("question", "expected_text"),
    [
        ("What is to the left of the book?", "I can see a laptop to the left of the book."),
        ("When did the cup move from the center?", "I haven't seen the cup move"),
        ("How long was the cup on the left?", "The cup was there for at least 17 minutes"),
        ("What did he take?", "I don't recognise who people are."),
        ("How many people were on the table?", "I can't be sure."),
    ],
)
def test_relation_direction_and_actor_reach_the_reply(room, ask, question, expected_text):
    assert ask(question).text.startswith(expected_text)
