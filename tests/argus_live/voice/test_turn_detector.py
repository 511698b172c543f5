"""Scripted conversations on a virtual clock. The recognizer is scripted too: it returns the words spoken so far."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from argus_live.settings.voice import VoiceSettings
from argus_live.voice.text_rules import is_filler, normalize_text
from argus_live.voice.turn_detector import PRE_ROLL_CHUNKS, SubmitQuestion, TurnAction, TurnDetector
from processors.speech.protocols import Transcript
from processors.speech.vad import CHUNK_DURATION_S

PARSEABLE = {"where are my keys", "where is the cup", "who came in", "who came in this morning", "the bottle"}


class TurnScript:
    def __init__(self, mode="hands-free", recognition=0.1):
        self.detector = TurnDetector(VoiceSettings(mode=mode), lambda words: normalize_text(words) in PARSEABLE)
        self.now, self.log = 0.0, []
        self._recognition, self._words, self._start, self._due, self._playback_end = recognition, "", 0, [], 0

    def add_speech(self, words, seconds=1.0):
        self._words = f"{self._words} {words}".strip()
        return self._advance(seconds, speech=True)

    def add_silence(self, seconds=3.0):
        return self._advance(seconds, speech=False)

    def play_reply(self, text, seconds=5.0):
        """Start playback for `seconds`. It is suspended while an utterance pauses it."""
        self.detector.reply_text, self._playback_end = text, self.now + seconds
        return self

    def set_button(self, down):
        self._record_actions(self.detector.set_button(down))
        return self

    @property
    def questions(self):
        return [action.question for _, action in self.log if isinstance(action, SubmitQuestion)]

    def list_times(self, kind):
        return [time for time, action in self.log if action is kind or type(action) is kind]

    def _advance(self, seconds, speech):
        for _ in range(round(seconds / CHUNK_DURATION_S)):
            self.now += CHUNK_DURATION_S
            is_paused = len(self.list_times(TurnAction.PAUSE_PLAYBACK)) and self.detector.is_open
            self._record_actions(self.detector.process_chunk(speech, self.now < self._playback_end and not is_paused))
            while self._due and self._due[0][0] <= self.now:
                self._record_actions(self.detector.process_transcript(self._due.pop(0)[1]))
        return self

    def _record_actions(self, actions):
        for action in actions:
            self.log.append((self.now, action))
            if action is TurnAction.BEGIN:
                self._start = self.now - PRE_ROLL_CHUNKS * CHUNK_DURATION_S
            elif action in (TurnAction.REQUEST_PARTIAL, TurnAction.FLUSH):
                self._due.append((self.now + self._recognition, Transcript(self._words, self.now - self._start)))
            elif action is TurnAction.END:
                self._words, self._due = "", []


@pytest.mark.parametrize(
    ("words", "min_delay", "max_delay"),
    [
        ("Where are my keys?", 0.1, 0.2),
        ("Who came in?", 0.1, 0.2),
        ("What colour was that mug?", 0.35, 0.5),
        ("Describe the mug.", 0.6, 0.8),
        ("Where are my", 1.7, 2.0),
        ("Where did I put?", 1.7, 2.0),
        ("Who came in...", 1.7, 2.0),
    ],
)
def test_endpointing_timeout_depends_on_sentence_completeness(words, min_delay, max_delay):
    script = TurnScript().add_speech(words).add_silence()
    assert script.questions == [words]
    assert min_delay <= script.list_times(SubmitQuestion)[0] - 1 <= max_delay


def test_a_pause_in_mid_sentence_is_not_cut_off():
    assert TurnScript().add_speech("Where are my").add_silence(1.5).add_speech(
        "keys?", 0.4
    ).add_silence().questions == ["Where are my keys?"]


def test_recognition_starts_with_the_pause_and_captions_come_during_long_speech():
    script = TurnScript().add_speech("Tell me about everything that", 3)
    assert script.detector.caption == "Tell me about everything that"
    assert script.add_silence(0.04).list_times(TurnAction.REQUEST_PARTIAL)[-1] == script.now
    assert script.questions == []


def test_a_slow_recognizer_delays_the_turn_but_loses_no_word():
    script = (
        TurnScript(recognition=2).add_speech("Who came in").add_silence(0.1).add_speech("this morning?").add_silence(5)
    )
    assert script.questions == ["Who came in this morning?"]


@pytest.mark.parametrize(
    ("more", "second"), [("this morning?", "Who came in this morning?"), ("Where is the cup?", "Where is the cup?")]
)
def test_continuation_joins_the_question_unless_it_parses_alone(more, second):
    script = TurnScript().add_speech("Who came in?").add_silence(0.5).add_speech(more).add_silence()
    assert script.questions == ["Who came in?", second]


def test_barge_in_pauses_playback_immediately_and_becomes_the_next_turn():
    script = (
        TurnScript()
        .play_reply("Six people came by.")
        .add_silence(1)
        .add_speech("What colour was that mug?", 1.5)
        .add_silence()
    )
    assert script.list_times(TurnAction.PAUSE_PLAYBACK)[0] - 1 < 0.07
    assert len(script.list_times(TurnAction.BARGE_IN)) == 1
    assert script.questions == ["What colour was that mug?"]


@pytest.mark.parametrize(
    "words", ["Stop.", "Okay, stop talking please.", "Wait, stop talking.", "Never mind.", "Argus, wait!"]
)
def test_stop_interrupts_and_gets_no_reply(words):
    script = TurnScript().play_reply("Six people came by.").add_silence(1).add_speech(words, 0.4).add_silence()
    assert (len(script.list_times(TurnAction.BARGE_IN)), script.questions) == (1, [])


@pytest.mark.parametrize("words", ["", "Mm-hmm.", "Right.", "The bottle", "is on the", "Marble"])
def test_playback_resumes_after_a_cough_a_backchannel_or_an_echo(words):
    script = TurnScript().play_reply("The bottle is on the left.").add_silence(1).add_speech(words, 0.4).add_silence(1)
    assert [action for _, action in script.log if action not in (TurnAction.REQUEST_PARTIAL, TurnAction.FLUSH)] == [
        TurnAction.BEGIN,
        TurnAction.PAUSE_PLAYBACK,
        TurnAction.END,
    ]


@pytest.mark.parametrize("words", ["Thank you.", "you", "Thanks for watching!", "Uh...", "Hmm", "Bye. Bye.", "."])
def test_whisper_hallucination_is_no_turn(words):
    assert TurnScript().add_speech(words, 0.4).add_silence().questions == []


@pytest.mark.parametrize(
    ("reply", "words", "wait", "echo"),
    [
        ("The bottle is on the left, next to the cup.", "Bottle is on the left next to the cop.", 1, True),
        ("They are in the center, on the hall camera.", "And the center of the whole camera.", 1, True),
        ("The bottle is on the left, next to the cup.", "Next to the cup?", 1, False),
        ("Show them, and say: these are my keys.", "These are my keys.", 5, False),
        ("Is it the one on the left?", "The one on the left.", 1.5, False),
    ],
)
def test_undetected_echo_is_rejected_by_text_similarity(reply, words, wait, echo):
    assert TurnScript().play_reply(reply, 1.2).add_silence(wait).add_speech(words, 2).add_silence().questions == [
        words
    ] * (not echo)


@pytest.mark.parametrize(
    ("reply", "expected_questions"), [("It is on the left.", []), ("Shall I look further?", ["Okay, great."])]
)
def test_backchannel_gets_no_reply_unless_it_answers_a_question(reply, expected_questions):
    assert (
        TurnScript().play_reply(reply, 1).add_silence(2).add_speech("Okay, great.").add_silence().questions
        == expected_questions
    )


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Wear are my keys?", False),
        ("Where are my keys?", True),
        ("Hey Argus, where are my keys?", True),
        ("Argus.", True),
        ("Never mind.", True),
        ("Mm-hmm.", True),
        ("Where are my?", True),
    ],
)
def test_speech_is_expected_if_it_parses_needs_no_reply_or_is_unfinished(words, expected):
    assert TurnScript().detector.is_expected(words) == expected


@pytest.mark.parametrize(
    ("echo_detected", "words", "expected_questions"),
    [(False, "For 19 p.m.", 1), (True, "For 19 p.m.", 0), (True, "What colour is it?", 1)],
)
def test_fragment_after_playback_is_no_turn_once_echo_is_detected(echo_detected, words, expected_questions):
    script = TurnScript().play_reply("It has been there since 4:19 pm.", 1)
    script.detector.echo_detected = echo_detected
    assert len(script.add_silence(1.5).add_speech(words).add_silence().questions) == expected_questions


@pytest.mark.parametrize(
    ("delay", "words", "expected_questions"), [(0, "For 19?", 1), (1.5, "For 19?", 0), (1.5, "Who came in?", 1)]
)
def test_only_intentional_speech_is_a_turn_within_the_echo_delay(delay, words, expected_questions):
    script = TurnScript().play_reply("It has been there since 4:19 pm.", 1)
    script.detector.echo_delay = delay
    assert len(script.add_silence(2).add_speech(words, 0.6).add_silence().questions) == expected_questions


def test_repeated_hesitations_are_filler():
    assert is_filler("Mm-hmm. " * 200) and not is_filler("Mm-hmm. " * 200 + "Where?")


@pytest.mark.parametrize(("first", "expected"), [("Pass the salt.", False), ("Argus, pass the salt.", True)])
def test_a_continuation_is_addressed_only_if_the_previous_turn_was(first, expected):
    script = TurnScript().add_speech(first).add_silence(0.8).add_speech("And the pepper.").add_silence()
    assert [action.is_addressed for _, action in script.log if isinstance(action, SubmitQuestion)] == [expected] * 2


def test_single_speech_chunk_starts_no_utterance():
    assert TurnScript().add_speech("", CHUNK_DURATION_S).add_silence().log == []


def test_yes_overlapping_the_end_of_a_prompt_is_a_turn():
    assert TurnScript().play_reply("Shall I look further?", 1).add_silence(0.9).add_speech(
        "Yes.", 0.3
    ).add_silence().questions == ["Yes."]


def test_speech_that_never_pauses_is_cut_to_fit_the_recognizer():
    script = TurnScript().add_speech("and so on and so forth", 40).add_silence()
    assert 27 < script.list_times(SubmitQuestion)[0] < 30


def test_provider_endpoint_ends_a_parsed_question_immediately():
    script = TurnScript().add_speech("")
    assert script.detector.process_transcript(Transcript("Where are my", 1.3, is_endpoint=True)) == [
        TurnAction.BARGE_IN
    ]
    assert script.detector.process_transcript(Transcript("Where are my keys?", 1.3, is_endpoint=True))[
        -1
    ] == SubmitQuestion("Where are my keys?", is_addressed=False)
    assert script.add_speech("", 0.1).add_silence().list_times(TurnAction.BEGIN) == pytest.approx(
        [2 * CHUNK_DURATION_S]
    )


def test_push_to_talk_utterance_lasts_while_the_button_is_pressed():
    script = TurnScript("push-to-talk").add_speech("").add_silence()
    assert script.log == []
    script.set_button(True).add_speech("Who came in").add_silence(4).add_speech("this morning?").set_button(
        False
    ).add_silence(0.4)
    assert script.questions == ["Who came in this morning?"]
    assert script.list_times(TurnAction.BARGE_IN)[0] == pytest.approx(4, abs=0.05)


def test_pressing_the_button_and_saying_nothing_is_no_turn():
    script = TurnScript("push-to-talk").set_button(True).add_silence(1).set_button(False).add_silence(1)
    assert (script.questions, script.detector.is_open, script.list_times(TurnAction.FLUSH)) == ([], False, [])


@pytest.mark.parametrize(
    ("words", "expected_questions"),
    [
        ("Argus, where are my keys?", ["where are my keys?"]),
        ("Hey Argos. Where are my keys?", ["Where are my keys?"]),
        ("Where are my keys?", []),
        ("August was hot.", []),
        ("Angus, where are my keys?", []),
        ("Argue all you like.", []),
        ("I told Argus about it.", []),
    ],
)
def test_wake_word_mode_requires_the_wake_word(words, expected_questions):
    assert TurnScript("wake-word").add_speech(words).add_silence().questions == expected_questions


def test_unaddressed_speech_causes_no_barge_in_or_caption_in_wake_word_mode():
    script = TurnScript("wake-word").play_reply("Six people came by.").add_speech("Pass the salt, would you?", 2)
    assert (
        script.detector.caption,
        script.list_times(TurnAction.PAUSE_PLAYBACK),
        script.list_times(TurnAction.BARGE_IN),
    ) == (
        "",
        [],
        [],
    )
    assert script.add_silence().add_speech("Argus, stop.").add_silence().list_times(TurnAction.BARGE_IN)


@pytest.mark.parametrize(("wait", "expected_questions"), [(2, ["Where is the cup?"]), (10, [])])
def test_wake_word_alone_or_a_prompt_opens_the_follow_up_window(wait, expected_questions):
    assert (
        TurnScript("wake-word")
        .add_speech("Argus?", 0.5)
        .add_silence(wait)
        .add_speech("Where is the cup?")
        .add_silence()
        .questions
        == expected_questions
    )
    assert (
        TurnScript("wake-word")
        .play_reply("Which one?", 1)
        .add_silence(wait)
        .add_speech("Where is the cup?")
        .add_silence()
        .questions
        == expected_questions
    )


STEP = st.one_of(
    st.tuples(
        st.just("add_speech"), st.sampled_from(["", "Argus", "Stop", "my", "Where are my keys?"]), st.floats(0, 2)
    ),
    st.tuples(st.just("add_silence"), st.floats(0, 2)),
    st.tuples(st.just("play_reply"), st.just("Which one?"), st.floats(0, 2)),
    st.tuples(st.just("set_button"), st.booleans()),
)


@given(st.sampled_from(["hands-free", "push-to-talk", "wake-word"]), st.floats(0, 1), st.lists(STEP, max_size=12))
def test_every_utterance_ends_so_playback_never_stays_paused(mode, recognition, steps):
    script = TurnScript(mode, recognition)
    for name, *arguments in steps:
        getattr(script, name)(*arguments)
    script.set_button(False).add_silence(4)
    edges = [action for _, action in script.log if action in (TurnAction.BEGIN, TurnAction.END)]
    assert edges == [TurnAction.BEGIN, TurnAction.END] * (len(edges) // 2)
    assert all(question.strip() for question in script.questions)
