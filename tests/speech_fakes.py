"""Loopback servers that speak Deepgram's and ElevenLabs' documented protocols to their real SDKs.

    with FakeDeepgram(["Where are my keys?"]) as deepgram, FakeElevenLabs() as elevenlabs:
        home = AppContext(Settings(voice=deepgram.settings | elevenlabs.settings))

They understand no speech: Deepgram's gives the next scripted text for each stretch of loud sound, and ElevenLabs' hums.
"""

import json
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from processors.speech.audio import from_pcm, to_pcm
from tests.loopback import LoopbackServer

KEY = "speech-key-from-argus-settings"
MAX_KEYTERM_TOKENS = 500
METADATA = {"request_id": "1", "model_uuid": "1", "model_info": {"name": "general", "version": "1", "arch": "nova-3"}}


def _query(path):
    """`keyterm` is repeated for each term, so it stays a list."""
    return {name: values if name == "keyterm" else values[0] for name, values in parse_qs(urlsplit(path).query).items()}


class FakeDeepgram:
    """The streaming API. `refusals` are statuses for the next handshakes, and `drops` counts streams to cut short.

    Like a regional endpoint, it rejects `Configure`. A token is counted as one UTF-8 byte, the worst case.
    It hears a pause after the `endpointing` that was asked for, or after `pause` seconds if that is given.
    """

    def __init__(self, texts, *, refusals=(), drops=0, pause=None, idle_limit=10, answers_finalize=True):
        self.texts, self.refusals, self.drops = list(texts), list(refusals), drops
        self.pause, self.idle_limit, self.answers_finalize = pause, idle_limit, answers_finalize
        self.queries, self.controls, self.seconds, self.open = [], [], [], 0
        """For each stream its query and the seconds of sound sent; every text message; the streams now open."""
        self._server = serve(self._stream, "127.0.0.1", 0, process_request=self._handshake, max_queue=None)
        url = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}"
        self.settings = {"stt": "deepgram", "deepgram": {"api_key": KEY, "base_url": url}}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()

    def _handshake(self, connection, request):
        if request.headers.get("Authorization") != f"Token {KEY}":
            return connection.respond(HTTPStatus.UNAUTHORIZED, '{"err_code": "INVALID_AUTH"}')
        if urlsplit(request.path).path != "/v1/listen":
            return connection.respond(HTTPStatus.NOT_FOUND, "")
        query = _query(request.path)
        keyterms = "".join(query.get("keyterm", []))
        if len(keyterms.encode()) > MAX_KEYTERM_TOKENS or (keyterms and not query["model"].startswith("nova-3")):
            return connection.respond(HTTPStatus.BAD_REQUEST, '{"err_code": "INVALID_QUERY_PARAMETER"}')
        return connection.respond(HTTPStatus(self.refusals.pop(0)), "{}") if self.refusals else None

    def _stream(self, socket):
        self.queries.append(_query(socket.request.path))
        self.seconds.append(0.0)
        self.open += 1
        try:
            self._follow(socket, self.queries[-1])
        except TimeoutError:
            socket.close(1011, "NET-0001")
        except ConnectionClosed:
            pass
        finally:
            self.open -= 1

    def _follow(self, socket, query):
        pause = self.pause if self.pause is not None else int(query["endpointing"]) / 1000
        start, now, loud_at = 0.0, 0.0, None

        def result(text, **flags):
            channel = {"alternatives": [{"transcript": text, "confidence": 0.99, "words": []}]}
            times = {"start": round(start, 4), "duration": round(now - start, 4), "channel_index": [0, 1]}
            flags = {"is_final": False, "speech_final": False, "from_finalize": False} | flags
            socket.send(json.dumps({"type": "Results", "channel": channel, "metadata": METADATA, **times, **flags}))

        while True:
            message = socket.recv(self.idle_limit)
            if isinstance(message, str):
                self.controls.append(json.loads(message))
                if self.controls[-1]["type"] not in ("Finalize", "KeepAlive", "CloseStream"):
                    socket.send(json.dumps({"type": "Error", "variant": "SchemaError", "description": message}))
                elif self.controls[-1]["type"] == "Finalize" and self.answers_finalize:
                    result("" if loud_at is None else self._next_text(), is_final=True, from_finalize=True)
                    start, loud_at = now, None
                continue
            sound = from_pcm(message)
            now = self.seconds[-1] = now + len(sound) / int(query["sample_rate"])
            if self.drops and now > 0.8:
                self.drops -= 1
                socket.close(1011, "NET-0000")
                return
            if np.abs(sound).max() > 0.02:
                if loud_at is None:
                    result(self.texts[0].split()[0])
                loud_at = now
            elif loud_at is not None and now - loud_at >= pause:
                result(self._next_text(), is_final=True, speech_final=True)
                start, loud_at = now, None

    def _next_text(self):
        return self.texts.pop(0) if len(self.texts) > 1 else self.texts[0]


class _BaseHandler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def reply(self, status, body, length=None):
        self.send_response(status)
        self.send_header("Content-Type", "audio/pcm" if isinstance(body, bytes) else "application/json")
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.close_connection = length is not None
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class FakeDeepgramFiles(LoopbackServer):
    """The pre-recorded API. Each request gets `phrases`, which are (start, end, text), or else `status`."""

    def __init__(self, phrases, *, language="en", status=200):
        super().__init__(_FilesHandler)
        self.phrases, self.language, self.status = phrases, language, status
        self.settings = {"deepgram": {"api_key": KEY, "base_url": self.url}}


class _FilesHandler(_BaseHandler):
    def do_POST(self):
        fake = self.server
        fake.requests.append((_query(self.path), self.body()))
        status = fake.status if self.headers["Authorization"] == f"Token {KEY}" else 401
        if status != 200:
            return self.reply(status, {"err_code": "FAILED", "err_msg": "Scripted failure.", "request_id": "1"})
        utterances = []
        for start, end, text in fake.phrases:
            edges = np.linspace(start, end, len(text.split()) + 1).tolist()
            words = [
                {"word": word.lower().strip(".,?"), "punctuated_word": word, "start": edges[i], "end": edges[i + 1]}
                for i, word in enumerate(text.split())
            ]
            utterances.append({"start": start, "end": end, "transcript": text, "words": words, "channel": 0})
        channel = {"alternatives": [{"transcript": ""}], "detected_language": fake.language}
        metadata = METADATA | {"sha256": "", "created": "2026-01-01T00:00:00Z", "duration": 1, "channels": 1}
        results = {"channels": [channel], "utterances": utterances}
        return self.reply(200, {"metadata": metadata | {"models": ["1"]}, "results": results})


class FakeElevenLabs(LoopbackServer):
    """`failures` are for the next requests: "quota", "busy", or "cut" for a stream that breaks off.

    `voices` maps the account's voice ids to their `voice_type`. Any other id is unknown, and a free account is refused
    a community voice.
    """

    SECONDS_A_WORD = 0.25

    def __init__(self, failures=(), voices=(("own", "personal"),), is_free=True, can_list_voices=True):
        super().__init__(_SpeechHandler)
        self.voices, self.is_free, self.can_list_voices = dict(voices), is_free, can_list_voices
        self.failures = list(failures)
        self.settings = {"tts": "elevenlabs", "elevenlabs": {"api_key": KEY, "base_url": self.url}}

    @property
    def texts(self):
        return [body["text"] for _, body in self.requests]


class _SpeechHandler(_BaseHandler):
    REFUSALS = (
        ("key", 401, "invalid_api_key"),
        ("quota", 401, "quota_exceeded"),
        ("busy", 429, "too_many_concurrent_requests"),
    )

    def do_GET(self):
        fake = self.server
        if self.headers["xi-api-key"] != KEY:
            return self.reply(401, {"detail": {"status": "invalid_api_key", "message": "Invalid API key"}})
        if not fake.can_list_voices:
            message = "The API key you used is missing the permission voices_read to execute this operation."
            return self.reply(401, {"detail": {"status": "missing_permissions", "message": message}})
        assert urlsplit(self.path).path == "/v2/voices"
        requested = _query(self.path)["voice_type"]
        types = ("personal", "workspace") if requested == "non-community" else (requested,)
        voices = [{"voice_id": voice} for voice, voice_type in fake.voices.items() if voice_type in types]
        return self.reply(200, {"voices": voices, "has_more": False, "total_count": len(voices)})

    def do_POST(self):
        fake, body = self.server, json.loads(self.body())
        fake.requests.append((self.path, body))
        failure = "key" if self.headers["xi-api-key"] != KEY else fake.failures.pop(0) if fake.failures else None
        for name, status, code in self.REFUSALS:
            if failure == name:
                return self.reply(status, {"detail": {"status": code, "message": "Scripted failure."}})
        voice_type = fake.voices.get(self.path.split("/")[3])
        if voice_type is None:
            return self.reply(404, {"detail": {"status": "voice_not_found", "message": "No such voice."}})
        if voice_type == "community" and fake.is_free:
            message = "Free users cannot use library voices via the API."
            return self.reply(402, {"detail": {"code": "paid_plan_required", "message": message}})
        rate = int(_query(self.path)["output_format"].removeprefix("pcm_"))
        time = np.arange(round(len(body["text"].split()) * fake.SECONDS_A_WORD * rate)) / rate
        pcm = to_pcm(0.3 * np.sin(2 * np.pi * 220 * time))
        return self.reply(200, pcm[:4001], len(pcm)) if failure == "cut" else self.reply(200, pcm)
