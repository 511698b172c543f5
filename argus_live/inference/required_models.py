"""The models that given settings need. Each would also be fetched on its first use."""

from collections.abc import Callable

from argus_live.settings import Settings
from processors.detection.detectors import prepare_detector
from processors.model_cache import ModelCache
from processors.open_vocabulary.vocabulary import load_open_vocabulary
from processors.recognition.embedder import Embedder
from processors.speech.piper import prepare_piper
from processors.speech.utterance_whisper import prepare_utterance_whisper
from processors.speech.whisper import prepare_whisper
from processors.text.embedder import SentenceEmbedder


def list_required_models(settings: Settings) -> dict[str, Callable[[ModelCache], object]]:
    """For each task, the function that prepares its model."""
    voice = settings.voice
    calls: dict[str, Callable[[ModelCache], object]] = {
        "detection": lambda models: prepare_detector(models, settings.detect.model),
        "recognition": lambda models: Embedder(models).prepare(),
        "search": lambda models: SentenceEmbedder(models).embed(["ready"]),
    }
    if voice.stt == "whisper":
        calls["hearing"] = lambda models: prepare_utterance_whisper(models, voice.whisper_model, voice.language)
    if settings.library.transcribe == "whisper":
        calls["transcribing"] = lambda models: prepare_whisper(models, voice.whisper_model)
    if voice.tts == "piper":
        calls["speaking"] = lambda models: prepare_piper(models, voice.piper_voice)
    if settings.detect.open_vocabulary:
        calls["finding by description"] = load_open_vocabulary
    return calls
