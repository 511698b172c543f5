"""Speech recognition and synthesis settings."""

from typing import Literal

from pydantic import Field, SecretStr

from argus_live.settings.base import Section

VoiceMode = Literal["auto", "hands-free", "push-to-talk", "wake-word"]

URL_PATTERN = r"^https?://[^\s/@]+(/\S*)?$"


class DeepgramSettings(Section):
    """Deepgram, used only where it is chosen as the speech-to-text provider."""

    api_key: SecretStr | None = None
    """The key. It is read from Argus's settings alone, never from `DEEPGRAM_API_KEY`."""
    model: str = Field(default="nova-3", pattern=r"^[\w.-]+$", max_length=60)
    """A Nova model."""
    base_url: str = Field(default="https://api.deepgram.com", pattern=URL_PATTERN, max_length=500)
    """The endpoint, for another region or a self-hosted Deepgram."""


class ElevenLabsSettings(Section):
    """ElevenLabs, used only where it is chosen as the text-to-speech provider."""

    api_key: SecretStr | None = None
    """The key. It is read from Argus's settings alone, never from `ELEVENLABS_API_KEY`."""
    voice: str | None = Field(default=None, pattern=r"^[\w-]+$", max_length=60)
    """The id of a voice. Without one, a voice of the account is used."""
    model: str = Field(default="eleven_flash_v2_5", pattern=r"^[\w.-]+$", max_length=60)
    """The model. The flash models start soonest."""
    base_url: str = Field(default="https://api.elevenlabs.io", pattern=URL_PATTERN, max_length=500)
    """The endpoint, for another region."""


class VoiceSettings(Section):
    """Speech recognition and synthesis settings."""

    stt: Literal["whisper", "deepgram"] = "whisper"
    """Speech to text: Whisper on this machine, or Deepgram, which is sent the microphone's speech."""
    tts: Literal["piper", "elevenlabs"] = "piper"
    """Text to speech: Piper on this machine, or ElevenLabs, which is sent the text of each reply."""
    mode: VoiceMode = "auto"
    """What addresses Argus. `auto` is `hands-free` in a browser and `wake-word` with `--talk`."""
    wake_word: str = Field(default="Argus", pattern=r"^\w+$", min_length=3, max_length=30)
    """The name that Argus answers to."""
    language: str = Field(default="en", pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,4})?$")
    """The language that is spoken to Argus, as a code such as `en`, `de` or `pt-BR`."""
    speed: float = Field(default=1.0, ge=0.7, le=1.2)
    """How fast Argus speaks; 1 is the voice's own pace."""
    whisper_model: str = Field(default="openai/whisper-base", min_length=1, max_length=200)
    """A Whisper model in Transformers format, by hub id or by its directory's name in `ARGUS_MODELS`."""
    piper_voice: str = Field(default="en_US-ljspeech-medium", pattern=r"^\w[\w.-]*$", max_length=100)
    """A voice of rhasspy/piper-voices, or the name of an `.onnx` voice in `ARGUS_MODELS`."""
    microphone: str | None = Field(default=None, min_length=1, max_length=200)
    """For `--talk`: part of the name of the input device, if not the system's default."""
    speaker: str | None = Field(default=None, min_length=1, max_length=200)
    """For `--talk`: part of the name of the output device, if not the system's default."""
    deepgram: DeepgramSettings = DeepgramSettings()
    elevenlabs: ElevenLabsSettings = ElevenLabsSettings()
