"""Speech to text with Deepgram: streaming for voice sessions, and one request for each segment of a recording."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus

import httpx
from deepgram import AsyncDeepgramClient, DeepgramClient
from deepgram.core.api_error import ApiError
from deepgram.environment import DeepgramClientEnvironment
from deepgram.listen.v1.socket_client import AsyncV1SocketClient
from deepgram.listen.v1.types import ListenV1Results
from deepgram.types import ListenV1Response
from websockets.exceptions import WebSocketException

from memory.errors import ArgusError
from processors.speech.audio import INPUT_SAMPLE_RATE, AudioSamples, to_pcm
from processors.speech.errors import build_provider_error, validate_api_key
from processors.speech.protocols import Phrase, RecognitionBias, Transcript, Word

PROVIDER = "Deepgram"

KEEP_ALIVE_INTERVAL_S = 4.0
"""Deepgram asks for a message every 3 to 5 s, and closes the stream after 10 s without one."""
ENDPOINTING_MS = 250
"""The silence after which Deepgram finalizes its transcript."""
FINALIZE_TIMEOUT_S = 1.5
"""Deepgram does not guarantee a response to `Finalize`. After this timeout the interim transcript is final."""
RETRY_DELAYS_S = (0.0, 0.3, 1.0)
"""The delay before each reconnection. After the last, the utterance is abandoned."""
REQUEST_TIMEOUT_S = 120
"""For one segment of a recording."""


class Deepgram:
    """The API client. Every request opts out of Deepgram's use of the audio for training."""

    def __init__(self, key: str | None, model: str, base_url: str) -> None:
        self._key, self._model = validate_api_key(PROVIDER, key), model
        http_url = base_url.rstrip("/")
        ws_url = "ws" + http_url.removeprefix("http")
        self._environment = DeepgramClientEnvironment(
            base=http_url, production=ws_url, agent=ws_url, agent_rest=http_url
        )
        self._async_client = AsyncDeepgramClient(api_key=self._key, environment=self._environment)
        self.supports_keyterms = model.startswith("nova-3")

    def transcribe(self, samples: AudioSamples, language: str | None = None) -> Iterator[Phrase]:
        """Transcribe a recording at `INPUT_SAMPLE_RATE`. Without `language`, it is detected."""
        try:
            with httpx.Client(timeout=REQUEST_TIMEOUT_S) as http_client:
                client = DeepgramClient(api_key=self._key, environment=self._environment, httpx_client=http_client)
                response = client.listen.v1.media.transcribe_file(
                    request=to_pcm(samples), encoding="linear16", model=self._model, language=language,
                    detect_language=not language, utterances=True, punctuate=True, mip_opt_out=True,
                    request_options={"additional_query_parameters": {"sample_rate": INPUT_SAMPLE_RATE}},
                )  # fmt: skip
        except ApiError as error:
            raise build_provider_error(PROVIDER, error.status_code) from None
        except httpx.HTTPError:
            raise build_provider_error(PROVIDER, None) from None
        if not isinstance(response, ListenV1Response):
            raise build_provider_error(PROVIDER, HTTPStatus.BAD_GATEWAY)
        language = language or response.results.channels[0].detected_language or ""
        for utterance in response.results.utterances or ():
            words = [Word(word.start or 0, word.end or 0, word.punctuated_word or "") for word in utterance.words or ()]
            yield Phrase(utterance.start or 0, utterance.end or 0, utterance.transcript or "", language, tuple(words))

    @asynccontextmanager
    async def open_stream(self, language: str, keyterms: Sequence[str] = ()) -> AsyncIterator[AsyncV1SocketClient]:
        """Any failure of the stream is raised as `StreamError`."""
        try:
            async with self._async_client.listen.v1.connect(
                model=self._model, language=language, encoding="linear16", sample_rate=INPUT_SAMPLE_RATE, channels=1,
                interim_results="true", punctuate="true", endpointing=ENDPOINTING_MS, mip_opt_out="true",
                keyterm=list(keyterms) or None,
            ) as socket:  # fmt: skip
                yield socket
        except* ApiError as group:
            [error] = group.exceptions
            raise StreamError(getattr(error, "status_code", None)) from None
        except* (OSError, WebSocketException):
            raise StreamError(None) from None


class StreamError(ArgusError):
    def __init__(self, status: int | None) -> None:
        super().__init__(str(build_provider_error(PROVIDER, status)))
        self.is_retryable = status is None or status == HTTPStatus.TOO_MANY_REQUESTS or status >= 500


class DeepgramRecognizer:
    """A `SpeechRecognizer` that sends only utterances, and resends the current one after a reconnection."""

    def __init__(self, deepgram: Deepgram, language: str) -> None:
        self._hints: Sequence[str] = ()
        self._deepgram, self._language = deepgram, language
        self._work_available = asyncio.Event()
        self._stream_duration = 0.0
        """The seconds of audio sent on this connection, which is the time base of Deepgram's results."""
        self._failure_count, self._finalize_deadline = 0, 0.0
        self.reset()

    def set_bias(self, bias: RecognitionBias) -> None:
        self._hints = bias.hints

    def reset(self) -> None:
        self._utterance: list[AudioSamples] = []
        self._utterance_duration = 0.0
        self._flush_duration: float | None = None
        """The seconds of the utterance for which `flush` awaits a transcript."""
        self._is_abandoned = False
        self._rewind_utterance()

    def add(self, samples: AudioSamples) -> None:
        self._utterance.append(samples)
        self._utterance_duration += len(samples) / INPUT_SAMPLE_RATE
        self._work_available.set()

    def request_partial(self) -> None:
        """Deepgram sends interim results without a request."""

    def flush(self) -> None:
        self._flush_duration, self._finalize_sent = self._utterance_duration, False
        self._work_available.set()

    async def run(self, on_transcript: Callable[[Transcript], None], on_error: Callable[[str], None]) -> None:
        while True:
            keyterms = self._get_keyterms()
            try:
                async with self._deepgram.open_stream(self._language, keyterms) as socket, asyncio.TaskGroup() as tasks:
                    self._stream_duration = 0.0
                    self._rewind_utterance()
                    receiver = tasks.create_task(self._receive_loop(socket, on_transcript))
                    await self._send_loop(socket, keyterms, on_transcript)
                    receiver.cancel()
            except StreamError as error:
                if error.is_retryable and self._failure_count < len(RETRY_DELAYS_S):
                    await asyncio.sleep(RETRY_DELAYS_S[self._failure_count])
                    self._failure_count += 1
                else:
                    on_error(str(error))
                    await self._skip_utterance(on_transcript)

    def _rewind_utterance(self) -> None:
        self._sent_chunk_count, self._utterance_offset, self._finalize_sent = 0, self._stream_duration, False
        self._final, self._interim = "", ""

    async def _skip_utterance(self, on_transcript: Callable[[Transcript], None]) -> None:
        """Deliver empty transcripts for this utterance, and return when the next begins."""
        self._is_abandoned, self._failure_count = True, 0
        while self._is_abandoned or not self._utterance:
            if self._flush_duration is not None:
                self._flush_duration = None
                on_transcript(Transcript("", self._utterance_duration))
            self._work_available.clear()
            await self._work_available.wait()

    def _get_keyterms(self) -> list[str]:
        return sorted(self._hints) if self._deepgram.supports_keyterms else []

    async def _send_loop(
        self, socket: AsyncV1SocketClient, keyterms: list[str], on_transcript: Callable[[Transcript], None]
    ) -> None:
        """Return when `keyterms` is stale, which takes a new connection: regional endpoints have no `Configure`."""
        while keyterms == self._get_keyterms():
            self._work_available.clear()
            while self._sent_chunk_count < len(self._utterance):
                samples = self._utterance[self._sent_chunk_count]
                self._sent_chunk_count += 1
                self._stream_duration += len(samples) / INPUT_SAMPLE_RATE
                await socket.send_media(to_pcm(samples))
            if self._flush_duration is not None and not self._finalize_sent:
                self._finalize_sent = True
                self._finalize_deadline = asyncio.get_running_loop().time() + FINALIZE_TIMEOUT_S
                await socket.send_finalize()
            await self._wait_for_work(socket, on_transcript)

    async def _wait_for_work(self, socket: AsyncV1SocketClient, on_transcript: Callable[[Transcript], None]) -> None:
        """Wait for more to send. Meanwhile send `KeepAlive`, and time out an unanswered `Finalize`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(KEEP_ALIVE_INTERVAL_S if self._flush_duration is None else FINALIZE_TIMEOUT_S):
                await self._work_available.wait()
        if (
            self._finalize_sent
            and self._flush_duration is not None
            and asyncio.get_running_loop().time() > self._finalize_deadline
        ):
            final_duration, self._flush_duration = self._flush_duration, None
            on_transcript(Transcript(self._text, final_duration))
        elif not self._work_available.is_set():
            await socket.send_keep_alive()
            self._failure_count = 0

    async def _receive_loop(self, socket: AsyncV1SocketClient, on_transcript: Callable[[Transcript], None]) -> None:
        async for result in socket:
            if not isinstance(result, ListenV1Results) or result.start + result.duration <= self._utterance_offset:
                continue
            text, final_duration = result.channel.alternatives[0].transcript, 0.0
            if result.is_final:
                self._final, self._interim = f"{self._final} {text}", ""
                final_duration, self._failure_count = result.start + result.duration - self._utterance_offset, 0
            else:
                self._interim = text
            if self._flush_duration is not None and (result.from_finalize or final_duration >= self._flush_duration):
                final_duration, self._flush_duration = max(final_duration, self._flush_duration), None
            on_transcript(Transcript(self._text, final_duration, bool(result.speech_final)))
        raise ConnectionResetError

    @property
    def _text(self) -> str:
        return " ".join(f"{self._final} {self._interim}".split())
