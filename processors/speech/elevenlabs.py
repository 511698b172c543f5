"""Text to speech with ElevenLabs, streamed one clause at a time."""

from collections.abc import AsyncGenerator
from http import HTTPStatus

import httpx
from elevenlabs.client import AsyncElevenLabs
from elevenlabs.core.api_error import ApiError
from elevenlabs.types.voice_settings import VoiceSettings

from memory.errors import ArgusError
from processors.speech.audio import AudioSamples, from_pcm
from processors.speech.errors import build_provider_error, validate_api_key

PROVIDER = "ElevenLabs"

TIMEOUT_S = 10
"""The read timeout. The SDK's default is 240 s."""
KEEP_ALIVE_S = 120
"""How long an idle connection is kept, which saves the next clause a TLS handshake."""
BLOCK_BYTES = 1920
"""20 ms of audio, and a whole number of samples."""
VOICE_TYPES = ("non-community", "default", "community")
"""In order of preference. Default voices are being retired, and community voices need a paid plan."""


class ElevenLabs:
    """A `SpeechSynthesizer`. If `voice` is None, it uses one of the account's voices."""

    def __init__(self, key: str | None, voice: str | None, model: str, base_url: str, speed: float = 1.0) -> None:
        key = validate_api_key(PROVIDER, key)
        transport = httpx.AsyncHTTPTransport(retries=2, limits=httpx.Limits(keepalive_expiry=KEEP_ALIVE_S))
        self._http_client = httpx.AsyncClient(transport=transport, timeout=TIMEOUT_S)
        client = AsyncElevenLabs(
            api_key=key, base_url=base_url.rstrip("/"), timeout=TIMEOUT_S, httpx_client=self._http_client
        )
        self._speech, self._voices = client.text_to_speech, client.voices
        self._voice, self._model, self._voice_settings = voice, model, VoiceSettings(speed=speed)

    async def synthesize(self, text: str) -> AsyncGenerator[AudioSamples, None]:
        try:
            self._voice = self._voice or await self._select_voice()
            async with self._speech.with_raw_response.stream(
                self._voice, text=text, model_id=self._model, output_format="pcm_48000",
                voice_settings=self._voice_settings, request_options={"chunk_size": BLOCK_BYTES},
            ) as response:  # fmt: skip
                async for pcm in response.data:
                    yield from_pcm(pcm[: len(pcm) // 2 * 2])
        except ApiError as error:
            raise _translate_error(error) from None
        except httpx.HTTPError:
            raise build_provider_error(PROVIDER, None) from None

    async def aclose(self) -> None:
        await self._http_client.aclose()

    async def _select_voice(self) -> str:
        for voice_type in VOICE_TYPES:
            if voices := (await self._voices.search(voice_type=voice_type, page_size=1)).voices:
                return str(voices[0].voice_id)
        raise ArgusError("The ElevenLabs account has no voice. Add one to My Voices, or choose the local model.")


def _translate_error(error: ApiError) -> ArgusError:
    """The status is ambiguous: 401 is also a spent quota or a restricted key, and 402 a voice outside the plan."""
    body = str(error.body)
    if "paid_plan_required" in body or "library voices" in body:
        return ArgusError(
            "ElevenLabs allows that voice only on a paid plan. Set voice.elevenlabs.voice to a voice of the "
            "account's own, upgrade the plan, or choose the local model."
        )
    if "voices_read" in body:
        return ArgusError(
            "The ElevenLabs key may not list voices. Grant it voices_read, or set voice.elevenlabs.voice."
        )
    if "voice_not_found" in body:
        return ArgusError("ElevenLabs has no such voice. Correct voice.elevenlabs.voice, or leave it empty.")
    status = HTTPStatus.PAYMENT_REQUIRED if "quota_exceeded" in body else error.status_code
    return build_provider_error(PROVIDER, status)
