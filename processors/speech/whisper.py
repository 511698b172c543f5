"""Transcription of recordings: Whisper in int8 on CTranslate2."""

from collections.abc import Iterator
from pathlib import Path

from faster_whisper import WhisperModel

from processors.model_cache import ModelCache
from processors.speech.audio import AudioSamples
from processors.speech.protocols import Phrase, Word
from processors.speech.whisper_models import DEFAULT_MODEL, get_language_code


def prepare_whisper(models: ModelCache, model: str = DEFAULT_MODEL) -> Path:
    return models.prepare(f"{model}-int8", f"{__name__}:convert_model", str(models.find_local(model) or model))


def convert_model(directory: Path, model: str) -> None:
    """Runs in the child process of `ModelCache.prepare`."""
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(model, copy_files=["tokenizer.json", "preprocessor_config.json"])
    converter.convert(str(directory), quantization="int8", force=True)


class Whisper:
    """Thread-safe. Its worker threads inherit the priority of the constructing thread."""

    def __init__(self, models: ModelCache, model: str = DEFAULT_MODEL, threads: int = 2) -> None:
        directory = str(prepare_whisper(models, model))
        self._model = WhisperModel(directory, device="cpu", compute_type="int8", cpu_threads=threads)

    def transcribe(self, samples: AudioSamples, language: str | None = None) -> Iterator[Phrase]:
        """Transcribe a recording at `INPUT_SAMPLE_RATE`. Without `language`, it is detected."""
        code = language and get_language_code(language, self._model.supported_languages)
        segments, info = self._model.transcribe(
            samples, code, beam_size=1, vad_filter=True, word_timestamps=True, condition_on_previous_text=False,
            language_detection_segments=4,
        )  # fmt: skip
        for segment in segments:
            words = tuple(Word(float(word.start), float(word.end), word.word.strip()) for word in segment.words)
            yield Phrase(float(segment.start), float(segment.end), segment.text.strip(), info.language, words)
