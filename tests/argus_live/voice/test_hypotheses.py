import pytest

from argus_live.voice.hints import MAX_HINT_BYTES, list_hints
from argus_live.voice.hypotheses import NameIndex, rank_hypotheses
from processors.speech.protocols import Hypothesis
from tests.event_log_builder import LEFT, EventLogBuilder


def make_hypotheses(texts, log_prob_gap=2.0, best_log_prob=-0.3):
    return [Hypothesis(text, best_log_prob - index * log_prob_gap) for index, text in enumerate(texts)]


@pytest.fixture
def names(app_context):
    log = EventLogBuilder(app_context)
    log.put("bottle", LEFT, at=5)
    log.put("cup", LEFT, at=5)
    log.put("object", LEFT, at=5, name="duck")
    return NameIndex(app_context)


@pytest.mark.parametrize(
    ("question", "alternative", "expected_names", "corrected"),
    [
        ("Where is the button?", "Where is the bottle?", ["the bottle", "the button"], "Where is the bottle?"),
        ("Where did my dock go?", "Where did my duck go?", ["duck", "dock"], "Where did my duck go?"),
        ("Is the Mud there?", "Is a mug there.", ["the mug", "the mud"], "Is the mug there?"),
    ],
)
def test_an_unknown_name_with_a_known_alternative_is_ambiguous(names, question, alternative, expected_names, corrected):
    choices = names.find_name_choices(question, make_hypotheses([question, alternative]))
    assert list(choices.items()) == list(zip(expected_names, [corrected, question], strict=True))


@pytest.mark.parametrize(
    "hypotheses",
    [
        ["Where is the button?"],
        ["Where is the button?", "Where is the baton?"],
        ["Where is the bottle?", "Where is the button?"],
        ["What moved in the last hour?", "What moved in the bottle?"],
    ],
)
def test_an_improbable_alternative_is_ignored(names, hypotheses):
    assert names.find_name_choices(hypotheses[0], make_hypotheses(hypotheses)) == {}


@pytest.mark.parametrize(
    ("texts", "expected_names"),
    [
        (["Where is the cup?", "Where is the cap?"], ["the cup", "the cap"]),
        (["Where is the sponge?", "Where is the spoon?"], ["the sponge", "the spoon"]),
        (["Where is the whisk?", "Where is the wisk?"], []),
        (["When did the cup move?", "When did a cup moved"], []),
    ],
)
def test_an_equally_probable_name_is_offered_unless_it_is_the_same_word(names, texts, expected_names):
    assert list(names.find_name_choices(texts[0], make_hypotheses(texts, 0.01))) == expected_names


def test_an_everyday_noun_is_offered_for_a_rare_name(names):
    texts = ["Where is the market?", "Where is the bucket?"]
    assert list(names.find_name_choices(texts[0], make_hypotheses(texts, 4))) == ["the market", "the bucket"]


@pytest.mark.parametrize(
    ("texts", "log_prob_gap", "best_log_prob", "expected"),
    [
        ([], 0, 0, False),
        (["Where is the cup?"], 0, -1.5, False),
        (["Where is the cup?"], 0, -4, True),
        (["Where is the virus?"], 0, -1.5, True),
        (["Where is the virus?"], 0, -0.1, False),
        (["When was the cup moved?", "Where was the cup moved?"], 0.2, -1, True),
        (["When was the cup moved?", "Where was the cup moved?"], 2, -1, False),
        (["What changed?", "What's changed?"], 0.2, -1, False),
        (["Where is the cup?", "Where is the cups?", "So where is the cup?"], 0.2, -1, False),
    ],
)
def test_an_improbable_or_contested_transcript_is_doubtful(names, texts, log_prob_gap, best_log_prob, expected):
    assert names.is_doubtful(make_hypotheses(texts, log_prob_gap, best_log_prob)) == expected


@pytest.mark.parametrize(("log_prob_gap", "expected"), [(2, "Where are my keys?"), (4, "Wear our mikeys")])
def test_a_hypothesis_that_parses_is_preferred_unless_it_is_improbable(log_prob_gap, expected):
    hypotheses = make_hypotheses(["Wear our mikeys", "Where are my keys?"], log_prob_gap)
    assert rank_hypotheses(hypotheses, lambda text: text.startswith("Where"))[0].text == expected


def test_hints_prefer_objects_in_view_and_are_bounded_in_bytes(app_context):
    log = EventLogBuilder(app_context)
    for index in range(40):
        log.take(log.put(f"a収納ケース {index}", LEFT, at=5), at=6)
    log.put("zither", LEFT, at=7)
    assert "zither" in list_hints(app_context) and len(", ".join(list_hints(app_context)).encode()) <= MAX_HINT_BYTES
