"""Turn detection: a state machine without I/O, whose clock advances by one audio chunk at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from math import inf

from argus_live.nlu.yes_no import parse_yes_no
from argus_live.settings.voice import VoiceSettings
from argus_live.voice import text_rules
from processors.speech.protocols import Transcript
from processors.speech.vad import CHUNK_DURATION_S

ONSET_CHUNKS = 2
"""The consecutive speech chunks that start an utterance. A single one is often a click."""
PRE_ROLL_CHUNKS = 12
"""The earlier chunks that are included in it, since the VAD is late on soft consonants."""

MIN_ECHO_SIMILARITY = 85
"""The similarity to the reply, out of 100, from which a transcript is an echo: one wrong word in five."""
MIN_GARBLED_ECHO_SIMILARITY = 70
"""The same for four or more words that do not parse, since the echo gate passes only fragments."""

# The endpointing timeouts count from when the VAD reports silence, about 0.08 s after it starts.
PARSED_TIMEOUT_S = 0.12
"""After a question that parses. Recognition takes about this long anyway."""
QUESTION_TIMEOUT_S = 0.4
"""After any other question."""
SENTENCE_TIMEOUT_S = 0.7
"""After any other complete sentence."""
UNFINISHED_TIMEOUT_S = 1.8
"""After an unfinished sentence."""
CONTINUATION_WINDOW_S = 0.9
"""Speech that resumes within this time continues the previous turn."""
PARTIAL_INTERVAL_S = 1.2
"""Between interim transcripts. Each decodes the whole utterance again."""
FLUSH_DELAY_S = 0.5
"""The silence after which a provider that has not detected an endpoint is flushed."""
VAD_LAG_S = 0.3
"""How long the VAD may report speech after a provider's endpoint."""
BUTTON_LAG_S = 0.15
"""The button's release message arrives before the audio that preceded it."""
ECHO_TAIL_S = 0.8
"""How long after playback ends its echo can still arrive."""
REVERB_S = 0.5
"""The reverberation that follows a delayed echo."""
MAX_UNDETECTED_ECHO_DELAY_S = 2.0
"""The delay up to which an echo that the gate missed is recognized by its text."""
FOLLOW_UP_WINDOW_S = 6.0
"""How long speech counts as addressed after the wake word alone, or after a reply that is a question."""
MAX_UTTERANCE_S = 28.0
"""An utterance is ended at this length, to fit Whisper's window."""


class TurnAction(Enum):
    BEGIN = auto()
    """An utterance starts, including the last `PRE_ROLL_CHUNKS` chunks."""
    PAUSE_PLAYBACK = auto()
    """A possible barge-in: pause the reply."""
    REQUEST_PARTIAL = auto()
    FLUSH = auto()
    BARGE_IN = auto()
    """A confirmed barge-in: cancel the reply."""
    END = auto()
    """The utterance has ended. A paused reply resumes."""


@dataclass(frozen=True, slots=True)
class SubmitQuestion:
    question: str
    is_addressed: bool = True
    """False for hands-free speech that may be meant for someone else."""
    is_follow_up: bool = False
    """Whether it started during a reply, or within `FOLLOW_UP_WINDOW_S` of one."""


TurnActions = list[TurnAction | SubmitQuestion]


@dataclass(slots=True)
class _Utterance:
    start: float
    is_addressed: bool
    """Whether the button or a follow-up window addresses it to Argus, without the wake word."""
    previous_text: str
    """The text of the turn that it may continue."""
    speech_end: float
    last_partial_time: float
    last_flush_time: float = -inf
    forced_end: float | None = None
    """The time at which the button's release or `MAX_UTTERANCE_S` ends it."""
    has_barged_in: bool = False
    transcript: Transcript = field(default=Transcript("", 0))


class TurnDetector:
    def __init__(self, settings: VoiceSettings, can_parse: Callable[[str], bool]) -> None:
        self.reply_text = ""
        """The text of the current or last reply."""
        self.echo_detected = False
        """Whether this session has had an echo. Speech just after playback must then be clearly intentional."""
        self.echo_delay = 0.0
        """The estimated echo delay in seconds."""
        self._settings, self._parse = settings, can_parse
        self._parse_cache: dict[str, bool] = {}
        self._now, self._speech_chunks, self._is_pressed = 0.0, 0, False
        self._playback_end = self._wake_word_time = self._question_end = -inf
        self._question, self._was_addressed = "", False
        self._is_hands_free = settings.mode in ("auto", "hands-free")
        self._utterance: _Utterance | None = None

    @property
    def is_open(self) -> bool:
        """Whether the latest chunk is part of an utterance."""
        return self._utterance is not None

    @property
    def caption(self) -> str:
        """The transcript so far, if it may be a turn."""
        return self._get_turn_text(self._utterance) if self._utterance else ""

    def process_chunk(self, is_speech: bool, is_playback: bool = False) -> TurnActions:
        """Advance by one chunk. `is_playback` says whether a reply was being played during it."""
        self._now += CHUNK_DURATION_S
        self._speech_chunks = self._speech_chunks + 1 if is_speech else 0
        if is_playback:
            self._playback_end = self._now
        if not self._utterance:
            is_onset = self._speech_chunks == ONSET_CHUNKS and self._settings.mode != "push-to-talk"
            return self._begin_utterance() if is_onset or self._is_pressed else []
        if is_speech and (self._utterance.forced_end is None or self._now <= self._utterance.forced_end):
            self._utterance.speech_end = self._now
        return self._schedule_recognition(self._utterance, is_speech) + self._update_turn(self._utterance)

    def process_transcript(self, transcript: Transcript) -> TurnActions:
        """Update the current utterance with `transcript`."""
        if not self._utterance:
            return []
        final_duration = max(transcript.final_duration, self._utterance.transcript.final_duration)
        self._utterance.transcript = Transcript(transcript.text, final_duration, transcript.is_endpoint)
        return self._update_turn(self._utterance)

    def is_expected(self, text: str) -> bool:
        """Whether `text`, without any wake word, parses, needs no reply, or is unfinished."""
        request = text_rules.strip_wake_word(text, self._settings.wake_word)
        request = text if request is None else request
        is_ignored = text_rules.is_filler(request) or text_rules.is_backchannel(request)
        is_unfinished = text_rules.ends_with(request, text_rules.NEVER_FINAL)
        return is_ignored or is_unfinished or text_rules.is_stop_command(request) or self._can_parse(request)

    def set_button(self, is_pressed: bool) -> TurnActions:
        """While the talk button is down, all speech is addressed to Argus and no pause ends the turn."""
        was_pressed, self._is_pressed = self._is_pressed, is_pressed
        if is_pressed and self._utterance:
            self._utterance.is_addressed, self._utterance.forced_end = True, None
        elif was_pressed and self._utterance:
            self._utterance.forced_end = self._now + BUTTON_LAG_S
        return [TurnAction.BARGE_IN] if is_pressed else []

    def _begin_utterance(self) -> TurnActions:
        is_prompted = self._is_reply_a_question and self._now - self._playback_end < FOLLOW_UP_WINDOW_S
        is_continuation = not self._is_pressed and self._now - self._question_end < CONTINUATION_WINDOW_S
        follows_wake_word = self._now - self._wake_word_time < FOLLOW_UP_WINDOW_S
        is_addressed = self._is_pressed or is_prompted or follows_wake_word or (is_continuation and self._was_addressed)
        self._parse_cache.clear()
        self._utterance = _Utterance(
            start=self._now - PRE_ROLL_CHUNKS * CHUNK_DURATION_S,
            is_addressed=is_addressed,
            previous_text=self._question if is_continuation else "",
            speech_end=self._now if self._speech_chunks else -inf,
            last_partial_time=self._now,
        )
        return (
            [TurnAction.BEGIN, TurnAction.PAUSE_PLAYBACK] if is_addressed or self._is_hands_free else [TurnAction.BEGIN]
        )

    def _schedule_recognition(self, utterance: _Utterance, is_speech: bool) -> TurnActions:
        """Request transcripts early, so that one is ready when the timeout expires."""
        if utterance.forced_end is None and self._now - utterance.start >= MAX_UTTERANCE_S:
            utterance.forced_end = self._now
        if utterance.speech_end == -inf or self._is_transcript_final(utterance):
            return []
        if utterance.forced_end is not None:
            is_due = self._now >= utterance.forced_end
        else:
            is_due = self._now - utterance.speech_end >= FLUSH_DELAY_S
        if is_due and utterance.last_flush_time < utterance.speech_end:
            utterance.last_flush_time = self._now
            return [TurnAction.FLUSH]
        if (
            self._now - utterance.last_partial_time >= PARTIAL_INTERVAL_S
            if is_speech
            else utterance.last_partial_time <= utterance.speech_end
        ):
            utterance.last_partial_time = self._now
            return [TurnAction.REQUEST_PARTIAL]
        return []

    def _update_turn(self, utterance: _Utterance) -> TurnActions:
        actions: TurnActions = []
        turn_text = self._get_turn_text(utterance)
        if turn_text and not utterance.has_barged_in:
            utterance.has_barged_in = True
            actions.append(TurnAction.BARGE_IN)
        if not self._has_ended(utterance, turn_text):
            return actions
        self._utterance = None
        if self._is_wake_word_only(utterance):
            self._wake_word_time = self._now
            return [TurnAction.BARGE_IN, TurnAction.END]
        if not turn_text or text_rules.is_stop_command(turn_text):
            return [*actions, TurnAction.END]
        self._question, self._wake_word_time = turn_text, -inf
        self._question_end = utterance.speech_end if utterance.forced_end is None else -inf
        self._was_addressed = utterance.is_addressed or self._has_wake_word(utterance)
        is_follow_up = utterance.start - self._playback_end < FOLLOW_UP_WINDOW_S
        return [*actions, TurnAction.END, SubmitQuestion(turn_text, self._was_addressed, is_follow_up)]

    def _has_ended(self, utterance: _Utterance, turn_text: str) -> bool:
        if utterance.forced_end is not None:
            return self._now >= utterance.forced_end and self._is_transcript_final(utterance)
        if self._is_pressed:
            return False
        timeout = self._get_timeout(turn_text)
        if (
            timeout == PARSED_TIMEOUT_S
            and utterance.transcript.is_endpoint
            and self._is_transcript_final(utterance, VAD_LAG_S)
        ):
            return True
        return self._now - utterance.speech_end >= timeout and self._is_transcript_final(utterance)

    def _get_timeout(self, turn_text: str) -> float:
        if text_rules.ends_with(turn_text, text_rules.NEVER_FINAL):
            return UNFINISHED_TIMEOUT_S
        if turn_text and not text_rules.has_continuation_mark(turn_text) and self._can_parse(turn_text):
            return PARSED_TIMEOUT_S
        if text_rules.has_continuation_mark(turn_text) or text_rules.ends_with(turn_text, text_rules.RARELY_FINAL):
            return UNFINISHED_TIMEOUT_S
        return QUESTION_TIMEOUT_S if turn_text.endswith("?") else SENTENCE_TIMEOUT_S

    def _is_transcript_final(self, utterance: _Utterance, tolerance: float = CHUNK_DURATION_S / 2) -> bool:
        """Whether the transcript is final for all the speech."""
        return utterance.start + utterance.transcript.final_duration + tolerance >= utterance.speech_end

    def _has_wake_word(self, utterance: _Utterance) -> bool:
        return text_rules.strip_wake_word(utterance.transcript.text, self._settings.wake_word) is not None

    def _is_wake_word_only(self, utterance: _Utterance) -> bool:
        return text_rules.strip_wake_word(utterance.transcript.text, self._settings.wake_word) == ""

    def _extract_request(self, utterance: _Utterance, text: str) -> str:
        """Return `text` without the wake word, or "" if it lacks a required one."""
        if (request := text_rules.strip_wake_word(text, self._settings.wake_word)) is not None:
            return request
        return text if utterance.is_addressed or self._is_hands_free else ""

    def _get_turn_text(self, utterance: _Utterance) -> str:
        """Return the text of this turn: empty for filler, an echo, or speech without a required wake word."""
        text = self._extract_request(utterance, utterance.transcript.text.strip())
        is_backchannel = text_rules.is_backchannel(text) and not self._is_reply_a_question
        if is_backchannel or text_rules.is_filler(text) or self._is_echo(utterance, text):
            return ""
        turn_text = self._join_continuation(utterance.previous_text, text)
        overlaps_playback = utterance.speech_end <= self._playback_end + max(ECHO_TAIL_S, self.echo_delay + REVERB_S)
        if overlaps_playback and not (self._has_wake_word(utterance) or self._is_intentional(text, turn_text)):
            return ""
        return turn_text

    def _is_echo(self, utterance: _Utterance, text: str) -> bool:
        """A transcript of a different sentence type may legitimately repeat the reply's words."""
        is_outside_echo_window = utterance.start > self._playback_end + max(
            MAX_UNDETECTED_ECHO_DELAY_S, self.echo_delay
        )
        if text.endswith("?") != self._is_reply_a_question or is_outside_echo_window:
            return False
        is_garbled = len(text.split()) >= 4 and not self._can_parse(text)
        threshold = MIN_GARBLED_ECHO_SIMILARITY if is_garbled else MIN_ECHO_SIMILARITY
        if text_rules.compute_similarity(text, self.reply_text) >= threshold:
            self.echo_detected = True
            return True
        is_explicit = self._has_wake_word(utterance) or self._is_pressed or utterance.forced_end
        return self.echo_detected and not (is_explicit or self._is_intentional(text, text))

    @property
    def _is_reply_a_question(self) -> bool:
        return self.reply_text.rstrip().endswith("?")

    def _join_continuation(self, previous_text: str, text: str) -> str:
        joined = f"{previous_text.rstrip('.?!')} {text}"
        is_independent = (
            not previous_text
            or text_rules.is_stop_command(text)
            or (self._can_parse(text) and not self._can_parse(joined))
        )
        return text if is_independent else joined

    def _is_intentional(self, text: str, turn_text: str) -> bool:
        """Whether a short utterance during playback is intentional, rather than an echo or a backchannel."""
        normalized = text_rules.normalize_text(text)
        is_answer = parse_yes_no(text) is not None and (
            self._is_reply_a_question or normalized.startswith(("yes", "no"))
        )
        is_meaningful = text_rules.is_stop_command(text) or is_answer or self._can_parse(turn_text)
        return is_meaningful and f" {normalized} " not in f" {text_rules.normalize_text(self.reply_text)} "

    def _can_parse(self, turn_text: str) -> bool:
        if turn_text not in self._parse_cache:
            self._parse_cache[turn_text] = self._parse(turn_text)
        return self._parse_cache[turn_text]
