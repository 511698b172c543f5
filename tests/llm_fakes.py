"""Loopback servers that speak the OpenAI, Anthropic and Gemini streaming protocols, and follow a script.

    with FakeLlm("openai", [Call("extract_frame_at", time=3), Say("It was red [P1].")]) as fake:
        home = AppContext(Settings(llm=fake.settings))
        ...
        assert fake.requests[-1].pictures

A step is `Say`, `Call`, a list of those (one reply), `Fail`, `Hang`, `Cut`, `LengthLimit`, or
a function from the `Request` to one.
The last step repeats. Argus drops a sentence that cites nothing it retrieved: `request.refs("O")` lists what it may.
"""

import base64
import json
import re
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler
from itertools import count

from tests.loopback import LoopbackServer
from tests.polling import TIMEOUT_S

PROTOCOLS = ("openai", "anthropic", "gemini")
KEY = "key-from-argus-settings"


@dataclass
class Say:
    text: str


class Call:
    def __init__(self, tool, raw=None, /, **arguments):
        """`raw` stands for the arguments' JSON text, which may then be malformed."""
        self.tool, self.arguments, self.json = tool, arguments, raw or json.dumps(arguments)


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    location: str = ""
    """Where a redirect points."""
    details: dict = field(default_factory=dict)
    """Further fields of the error object."""


@dataclass
class Hang:
    """Send `text`, then nothing until the client disconnects."""

    text: str = ""


@dataclass
class Cut:
    """Send `text`, then end the stream without a closing event."""

    text: str = ""


@dataclass
class LengthLimit:
    """End the reply with no text, as a model does when its reasoning uses all the output tokens."""


@dataclass
class Message:
    role: str
    """`system`, `user`, `assistant` or `tool`."""
    text: str
    pictures: list = field(default_factory=list)


@dataclass
class Request:
    """One raw request, and its protocol-independent form."""

    path: str
    headers: dict
    body: dict
    messages: list
    tools: list

    @property
    def text(self):
        return "\n".join(message.text for message in self.messages)

    @property
    def pictures(self):
        return [image for message in self.messages for image in message.pictures]

    @property
    def results(self):
        return [json.loads(message.text) for message in self.messages if message.role == "tool"]

    def refs(self, letter):
        """The references of one kind that were given to the model, in order."""
        given = " ".join(message.text for message in self.messages if message.role in ("user", "tool"))
        return list(dict.fromkeys(re.findall(rf"\b{letter}\d+\b", given)))


class FakeLlm(LoopbackServer):
    """`responses` is a fourth protocol, which Argus uses for OpenAI's own endpoint."""

    def __init__(self, protocol, script, tokens=(1000, 50)):
        super().__init__(_Handler)
        self.protocol, self.script, self.tokens = protocol, list(script), tokens
        self._context = None
        self.hung_up = threading.Event()
        self.url += "/v1" if protocol in ("openai", "responses") else ""
        self.settings = {"provider": protocol, "model": "fake-model", "base_url": self.url, "api_key": KEY}

    def emulate_context(self, server, context_tokens):
        """Report real token counts. "llama.cpp" rejects an oversized request, and "ollama" silently truncates it."""
        self._context = server, context_tokens

    def reply_to(self, request):
        """Return the step and the (input, output) token counts to report."""
        self.requests.append(request)
        step = self.script[min(len(self.requests), len(self.script)) - 1]
        if problem := _find_protocol_error(self.protocol, request):
            return Fail(400, problem), self.tokens
        tokens = self.tokens
        if self._context:
            server, context_tokens = self._context
            if server == "llama.cpp" and count_tokens(request) > context_tokens:
                details = {"type": "exceed_context_size_error", "n_ctx": context_tokens}
                return Fail(400, "the request exceeds the available context size", details=details), tokens
            while count_tokens(request) > context_tokens and len(request.messages) > 2:
                request = replace(request, messages=[request.messages[0], *request.messages[2:]])
            tokens = min(count_tokens(request), context_tokens), tokens[1]
        return step(request) if callable(step) else step, tokens


def count_tokens(request):
    """Count a token for each digit and for every three other characters, and 768 for each picture."""
    text = json.dumps(request.body.get("tools", [])) + request.text
    digit_count = sum(map(str.isdigit, text))
    return digit_count + (len(text) - digit_count) // 3 + 768 * len(request.pictures)


def _find_protocol_error(protocol, request):
    """Return the message with which the real service rejects this request, if it does."""
    body = request.body
    if not all(re.fullmatch(r"[\w-]{1,64}", name) for name in request.tools):
        return "invalid tool name"
    if "tool_choice" in body and not request.tools:
        return "'tool_choice' is only allowed when 'tools' are specified"
    if protocol == "anthropic":
        if any(int(number) >= 2**63 for number in re.findall(r"\d+", json.dumps(body.get("tools", [])))):
            return "tools.0.custom.input_schema: int too big to convert"
        blocks = [block for message in body["messages"] for block in message["content"]]
        call_ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
        result_ids = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
    elif protocol == "openai":
        call_ids = [call["id"] for message in body["messages"] for call in message.get("tool_calls", [])]
        result_ids = [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]
    else:
        return None
    return None if sorted(call_ids) == sorted(result_ids) else "each call must have exactly one result"


class _Handler(BaseHTTPRequestHandler):
    timeout = 20
    disable_nagle_algorithm = True

    def do_POST(self):
        read, write = _WIRE[self.server.protocol]
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        step, tokens = self.server.reply_to(Request(self.path, headers, body, *read(body)))
        if isinstance(step, Fail):
            kind = "rate_limit_error" if step.status == 429 else "api_error"
            error = {
                "type": "error",
                "error": {"type": kind, "code": step.status, "message": step.message} | step.details,
            }
            self._begin(step.status, "application/json", step.location)
            self.wfile.write(json.dumps(error).encode())
            return
        self._begin(200, "text/event-stream")
        unfinished = isinstance(step, Hang | Cut)
        parts = [Say(step.text)] if unfinished else step if isinstance(step, list) else [step]
        if isinstance(step, LengthLimit):
            events, closing = write([], *tokens)
            closing = json.loads(json.dumps(closing).replace(*_LENGTH_REASONS[self.server.protocol]))
        else:
            events, closing = write(parts, *tokens)
        for event in events if unfinished else events + closing:
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())
        if isinstance(step, Hang):
            self.connection.settimeout(TIMEOUT_S)  # A busy client can take longer than `timeout` to disconnect.
            self.rfile.read(1)
            self.server.hung_up.set()

    def _begin(self, status, content_type, location=""):
        self.send_response(status)
        if location:
            self.send_header("location", location)
        self.send_header("content-type", content_type)
        self.send_header("retry-after-ms", "1")
        self.end_headers()

    def log_message(self, *arguments):
        pass


_ids = count(1)


def _split_into_deltas(text):
    """Split without regard to words or brackets, as a tokenizer does."""
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def _build_message(role, content):
    """Build a message from a string, or from any protocol's list of text and image blocks."""
    blocks = [{"text": content}] if isinstance(content, str) else content or []
    pictures = []
    for block in blocks:
        image_block = block.get("image_url") or block.get("source") or block.get("inlineData")
        if image_block:
            data = image_block if isinstance(image_block, str) else image_block.get("url") or image_block["data"]
            pictures.append(base64.urlsafe_b64decode(data.rpartition(",")[2]))
    return Message(role, "\n".join(block["text"] for block in blocks if "text" in block), pictures)


def _read_openai(body):
    messages = [_build_message(message["role"], message.get("content")) for message in body["messages"]]
    return messages, [tool["function"]["name"] for tool in body.get("tools", [])]


def _write_openai(parts, input_tokens, output_tokens):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "fake-model"}

    def build_chunk(delta, finish=None):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    events, calls = [build_chunk({"role": "assistant"})], 0
    for part in parts:
        if isinstance(part, Say):
            events += [build_chunk({"content": piece}) for piece in _split_into_deltas(part.text)]
            continue
        call = {"index": calls, "id": f"call_{next(_ids)}", "type": "function", "function": {"name": part.tool}}
        deltas = [
            call,
            *({"index": calls, "function": {"arguments": piece}} for piece in _split_into_deltas(part.json)),
        ]
        events += [build_chunk({"tool_calls": [delta]}) for delta in deltas]
        calls += 1
    usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}
    usage["total_tokens"] = input_tokens + output_tokens
    return events, [
        build_chunk({}, "tool_calls" if calls else "stop"),
        head | {"choices": [], "usage": usage},
        "[DONE]",
    ]


def _read_responses(body):
    messages = [
        Message("tool", item["output"]) if "output" in item else _build_message(item["role"], item["content"])
        for item in body["input"]
        if "output" in item or "role" in item
    ]
    return messages, [tool["name"] for tool in body.get("tools", [])]


def _write_responses(parts, input_tokens, output_tokens):
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "fake-model", "output": []}
    events = [{"type": "response.created", "response": head | {"status": "in_progress"}}]
    for index, part in enumerate(parts):
        where = {"output_index": index, "item_id": f"item_{next(_ids)}"}
        if isinstance(part, Say):
            item = {"type": "message", "role": "assistant", "content": []}
            delta, text = {"type": "response.output_text.delta", "content_index": 0, "logprobs": []}, part.text
        else:
            item = {"type": "function_call", "call_id": f"call_{next(_ids)}", "name": part.tool, "arguments": ""}
            delta, text = {"type": "response.function_call_arguments.delta"}, part.json
        events.append(
            {"type": "response.output_item.added", "output_index": index, "item": item | {"id": where["item_id"]}}
        )
        events += [delta | where | {"delta": piece} for piece in _split_into_deltas(text)]
    usage = {"input_tokens": input_tokens, "output_tokens": output_tokens, "total_tokens": input_tokens + output_tokens}
    return events, [{"type": "response.completed", "response": head | {"status": "completed", "usage": usage}}]


def _read_anthropic(body):
    messages = [_build_message("system", body["system"])]
    for message in body["messages"]:
        results = [block for block in message["content"] if block["type"] == "tool_result"]
        messages += [_build_message("tool", block["content"]) for block in results]
        messages.append(_build_message(message["role"], message["content"]))
    return messages, [tool["name"] for tool in body.get("tools", [])]


def _write_anthropic(parts, input_tokens, output_tokens):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "fake-model", "content": []}
    events = [
        {"type": "message_start", "message": head | {"usage": {"input_tokens": input_tokens, "output_tokens": 1}}}
    ]
    for index, part in enumerate(parts):
        if isinstance(part, Say):
            block = {"type": "text", "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in _split_into_deltas(part.text)]
        else:
            block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": part.tool, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _split_into_deltas(part.json)]
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    reason = "tool_use" if any(isinstance(part, Call) for part in parts) else "end_turn"
    closing = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": output_tokens}}
    return events, [closing, {"type": "message_stop"}]


def _read_gemini(body):
    messages = [_build_message("system", body["systemInstruction"]["parts"])]
    for content in body["contents"]:
        results = [part["functionResponse"]["response"] for part in content["parts"] if "functionResponse" in part]
        messages += [Message("tool", *result.values()) for result in results]
        messages.append(_build_message({"model": "assistant", "user": "user"}[content["role"]], content["parts"]))
    return messages, [tool["name"] for group in body.get("tools", []) for tool in group["functionDeclarations"]]


def _write_gemini(parts, input_tokens, output_tokens):
    def build_chunk(part, **more):
        return {"modelVersion": "fake-model", "candidates": [{"content": {"role": "model", "parts": [part]}, **more}]}

    events = []
    for part in parts:
        if isinstance(part, Say):
            events += [build_chunk({"text": piece}) for piece in _split_into_deltas(part.text)]
        else:
            events.append(build_chunk({"functionCall": {"name": part.tool, "args": part.arguments}}))
    usage = {"promptTokenCount": input_tokens, "candidatesTokenCount": output_tokens}
    return events, [build_chunk({"text": ""}, finishReason="STOP") | {"usageMetadata": usage}]


_LENGTH_REASONS = {
    "openai": ('"stop"', '"length"'),
    "anthropic": ('"end_turn"', '"max_tokens"'),
    "gemini": ('"STOP"', '"MAX_TOKENS"'),
}
"""Each protocol's normal finish reason, and the one for reaching the output limit."""

_WIRE = {
    "openai": (_read_openai, _write_openai),
    "responses": (_read_responses, _write_responses),
    "anthropic": (_read_anthropic, _write_anthropic),
    "gemini": (_read_gemini, _write_gemini),
}
