"""Constructs the recognizer and the synthesizer that the settings name. A provider's SDK is imported only then."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator
from concurrent.futures import Executor
from contextlib import aclosing
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol

from pydantic import SecretStr

from argus_live.settings.voice import VoiceSettings
from processors.model_cache import ModelCache
from processors.resident_memory import trim_heap
from processors.speech.audio import AudioSamples
from processors.speech.protocols import SpeechRecognizer

if TYPE_CHECKING:
    from processors.speech.deepgram import Deepgram
    from processors.speech.elevenlabs import ElevenLabs
    from processors.speech.piper import Piper
    from processors.speech.utterance_whisper import UtteranceWhisper

MODEL_THREADS = min(max((os.cpu_count() or 1) // 2, 2), 4)
"""Half the logical cores, and at least two, since the cameras' analysis pauses for a reply."""

_load_lock = threading.Lock()
"""Prevents two sessions that start together from each loading a model."""


class SpeechSynthesizer(Protocol):
    def synthesize(self, text: str) -> AsyncGenerator[AudioSamples, None]:
        """Yield `text` as blocks at `OUTPUT_SAMPLE_RATE`, as they are generated."""

    async def aclose(self) -> None: ...


def create_recognizer(settings: VoiceSettings, models: ModelCache, executor: Executor) -> SpeechRecognizer:
    """Blocks while a model or an SDK loads."""
    if settings.stt == "deepgram":
        from processors.speech.deepgram import DeepgramRecognizer

        return DeepgramRecognizer(create_deepgram_client(settings), settings.language)
    from processors.speech.whisper_recognizer import WhisperRecognizer

    with _load_lock:
        whisper = _load_whisper(models, settings.whisper_model, settings.language)
    return WhisperRecognizer(whisper, executor)


def create_synthesizer(settings: VoiceSettings, models: ModelCache, executor: Executor) -> SpeechSynthesizer:
    """Blocks while a model or an SDK loads."""
    if settings.tts == "elevenlabs":
        return _create_elevenlabs(settings)
    from processors.speech.piper import PiperSynthesizer

    with _load_lock:
        return PiperSynthesizer(_load_piper(models, settings.piper_voice), settings.speed, executor)


def create_deepgram_client(settings: VoiceSettings) -> "Deepgram":
    from processors.speech.deepgram import Deepgram

    return Deepgram(_reveal_secret(settings.deepgram.api_key), settings.deepgram.model, settings.deepgram.base_url)


def check_providers(settings: VoiceSettings) -> list[str]:
    """Send a request to each selected paid provider, and return a status line each for STT and TTS. Blocks."""
    return asyncio.run(_check_providers(settings))


async def _check_providers(settings: VoiceSettings) -> list[str]:
    stt_status, tts_status = (
        f"{settings.whisper_model} on this machine",
        f"Piper's {settings.piper_voice} on this machine",
    )
    if settings.stt == "deepgram":
        async with create_deepgram_client(settings).open_stream(settings.language):
            stt_status = f"Deepgram's {settings.deepgram.model}, which accepts the key"
    if settings.tts == "elevenlabs":
        async with aclosing(_create_elevenlabs(settings)) as elevenlabs:
            async for _ in elevenlabs.synthesize("Hello."):
                tts_status = f"ElevenLabs' {settings.elevenlabs.model}, which accepts the key"
    return [f"Speech to text: {stt_status}.", f"Text to speech: {tts_status}."]


def _create_elevenlabs(settings: VoiceSettings) -> "ElevenLabs":
    from processors.speech.elevenlabs import ElevenLabs

    account = settings.elevenlabs
    return ElevenLabs(_reveal_secret(account.api_key), account.voice, account.model, account.base_url, settings.speed)


def _reveal_secret(key: SecretStr | None) -> str | None:
    return key.get_secret_value() if key else None


@lru_cache(maxsize=1)
def _load_whisper(models: ModelCache, model: str, language: str) -> "UtteranceWhisper":
    """Shared by all sessions."""
    from processors.speech.utterance_whisper import UtteranceWhisper

    whisper = UtteranceWhisper(models, model, language, MODEL_THREADS)
    trim_heap()
    return whisper


@lru_cache(maxsize=1)
def _load_piper(models: ModelCache, voice: str) -> "Piper":
    from processors.speech.piper import Piper

    piper = Piper(models, voice, MODEL_THREADS)
    trim_heap()
    return piper
