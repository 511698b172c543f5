"""The result types and the interface that all speech recognizers share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from processors.speech.audio import AudioSamples


@dataclass(frozen=True, slots=True)
class Word:
    start: float
    end: float
    text: str


@dataclass(frozen=True, slots=True)
class Phrase:
    """A segment of a recording's speech. Times are seconds from the start of the transcribed samples."""

    start: float
    end: float
    text: str
    language: str
    words: tuple[Word, ...]


@dataclass(frozen=True, slots=True)
class Hypothesis:
    text: str
    log_prob: float
    """The log-probability of its words, summed over their capitalizations and punctuations."""
    log_prior: float = 0.0
    """What is added to `log_prob` for the plausibility of its words."""

    @property
    def score(self) -> float:
        return self.log_prob + self.log_prior


@dataclass(frozen=True, slots=True)
class WordScore:
    key: tuple[str, ...]
    """Texts with the same key count as one hypothesis."""
    log_prior: float = 0.0


TextScorer = Callable[[str, bool], WordScore]
"""A language model. It receives a text, and whether the text is complete."""


@dataclass(frozen=True, slots=True)
class RecognitionBias:
    hints: Sequence[str] = ()
    """Names towards which recognition is biased, in order of priority."""
    example_text: str = ""
    """Typical utterances. Only Whisper uses this and `score_text`."""
    score_text: TextScorer | None = None


NO_BIAS = RecognitionBias()


@dataclass(frozen=True, slots=True)
class Transcript:
    """The best hypothesis for the current utterance."""

    text: str
    final_duration: float
    """The seconds of the utterance for which `text` is final."""
    is_endpoint: bool = False
    """Whether the provider detected the end of speech after `text`."""
    hypotheses: tuple[Hypothesis, ...] = ()
    """Best first. Empty if the provider reports no log-probabilities."""


class SpeechRecognizer(Protocol):
    """Streaming recognition of one microphone, an utterance at a time."""

    def set_bias(self, bias: RecognitionBias) -> None:
        """Blocks, and may be called from any thread."""

    def reset(self) -> None:
        """Discard the utterance and its pending transcripts. The next samples start a new one."""

    def add(self, samples: AudioSamples) -> None:
        """Append samples at `INPUT_SAMPLE_RATE` to the utterance."""

    def request_partial(self) -> None:
        """Request an interim transcript, unless that would lower the final one's accuracy."""

    def flush(self) -> None:
        """Require a transcript, possibly empty, that is final for all samples so far."""

    async def run(self, on_transcript: Callable[[Transcript], None], on_error: Callable[[str], None]) -> None:
        """Deliver transcripts and user-facing error messages until cancelled."""
