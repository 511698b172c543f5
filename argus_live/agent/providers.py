"""Streamed requests to OpenAI, compatible servers, Anthropic and Gemini. Only this module imports their SDKs."""

import asyncio
import re
import ssl
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import cache

import httpx2
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from argus_live.agent.budget import Budget
from argus_live.agent.context_window import MIN_OUTPUT_TOKENS, RequestSize, measure_request
from argus_live.agent.errors import ContextOverflowError, UnsupportedCapabilityError
from argus_live.agent.messages import ImageBatch, Message, ModelReply, ToolCall, ToolResult, ToolSpec, UserMessage
from argus_live.settings.llm import ENDPOINTS, LlmSettings
from memory.errors import ArgusError

RESERVED_OUTPUT_TOKENS = 500
"""Reserved from the budget for each reply until its usage is reported."""

MAX_RETRIES = 1
"""After a rate limit or a server error. The user is waiting, and the intent router is the fallback."""

PROTOCOL_HEADERS = re.compile(r"host|connection|user-agent|accept.*|content-.*|anthropic-(version|beta)")
"""The SDKs add headers from variables such as `OPENAI_ORG_ID`. All headers but these are removed."""

KEY_HEADERS = {
    "openai": ("authorization", "Bearer "),
    "anthropic": ("x-api-key", ""),
    "gemini": ("x-goog-api-key", ""),
}

PLACEHOLDER_KEY = "unset"
"""Prevents each SDK from reading a key from the environment. It is never sent."""

ERROR_HINTS: tuple[tuple[type[Exception], str], ...] = (
    (exceptions.ModelAuthenticationError, "refused the key. Check llm.api_key."),
    (exceptions.ModelNotFoundError, "does not have that model. Check llm.model and llm.base_url."),
    (exceptions.ModelQuotaExceededError, "says that the account's quota is spent. Top it up, or choose another."),
    (exceptions.ModelRateLimitError, "is limiting requests. Try again in a minute."),
    (exceptions.ModelTimeoutError, "did not reply in time. Try again, or raise llm.timeout_s."),
    (exceptions.ModelRequestTimeout, "did not reply in time. Try again, or raise llm.timeout_s."),
    (exceptions.ModelConnectionError, "could not be reached, or hung up. Check llm.base_url and the connection."),
)


CONTEXT_OVERFLOW = re.compile(r"exceed_context_size|exceeds the available context|maximum context length", re.I)
CONTEXT_SIZE = re.compile(r"(?:n_ctx\W{1,4}|maximum context length is |context size \()(\d+)")
"""As llama.cpp and vLLM state it in an overflow error."""


class LlmClient:
    """An open connection, bound to the event loop on which it was opened."""

    def __init__(self, settings: LlmSettings, model: Model, budget: Budget) -> None:
        self._settings = settings
        self._model = model
        self._budget = budget

    async def request(
        self,
        instructions: str,
        history: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        allow_tool_calls: bool = True,
        context_tokens: int | None = None,
        on_text: Callable[[str], object] = lambda text: None,
    ) -> ModelReply:
        """Send one request within the budget. `on_text` receives the reply's text as it streams."""
        size = measure_request(instructions, history, tools)
        options = self._build_options(size, context_tokens)
        if tools and not allow_tool_calls:
            options["tool_choice"] = "none"
        self._budget.reserve(size.total_tokens, RESERVED_OUTPUT_TOKENS)
        try:
            response = await self._stream(_convert_messages(instructions, history), tools, options, on_text)
        except Exception as error:  # Each SDK raises its own exception types on a malformed response.
            self._budget.adjust_reservation(-size.total_tokens, -RESERVED_OUTPUT_TOKENS)
            raise self._translate_error(error, bool(tools), bool(size.picture_count)) from None
        usage = response.usage
        if usage.input_tokens:
            self._budget.adjust_reservation(
                usage.input_tokens - size.total_tokens, usage.output_tokens - RESERVED_OUTPUT_TOKENS
            )
        if response.finish_reason == "length":
            raise ArgusError(
                f"The language model's reply was cut off after {usage.output_tokens:,} tokens, reasoning included. "
                "Raise llm.max_output_tokens, or for a local model its context and llm.context_tokens."
            )
        calls = tuple(
            ToolCall(part.tool_call_id, part.tool_name, part.args_as_json_str()) for part in response.tool_calls
        )
        return ModelReply(response.text or "", calls, usage.input_tokens, usage.output_tokens, response)

    def _build_options(self, size: RequestSize, context_tokens: int | None) -> ModelSettings:
        max_tokens, timeout = self._settings.max_output_tokens, self._settings.timeout_s
        if context_tokens:
            # vLLM rejects a request whose prompt and `max_tokens` together exceed the context.
            max_tokens = min(max_tokens, max(context_tokens - size.total_tokens, MIN_OUTPUT_TOKENS))
        return ModelSettings(
            max_tokens=max_tokens, max_retries=MAX_RETRIES, first_event_timeout=timeout, request_timeout=5 * timeout
        )

    async def _stream(
        self,
        history: list[messages.ModelMessage],
        tools: Sequence[ToolSpec],
        options: ModelSettings,
        on_text: Callable[[str], object],
    ) -> messages.ModelResponse:
        definitions = [
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=dict(tool.schema), strict=False
            )
            for tool in tools
        ]
        parameters = ModelRequestParameters(function_tools=definitions)
        async with model_request_stream(
            self._model, history, model_settings=options, model_request_parameters=parameters
        ) as stream:
            async for event in stream:
                match event:
                    case messages.PartStartEvent(part=messages.TextPart(content=text)):
                        on_text(text)
                    case messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text)):
                        on_text(text)
            response = stream.get()
        if response.state != "complete" and response.finish_reason != "length":
            raise exceptions.ModelConnectionError(response.model_name or "", "the stream ended early")
        return response

    def _translate_error(self, error: Exception, has_tools: bool, has_pictures: bool) -> ArgusError:
        body = getattr(error, "body", None) or error
        detail = " ".join(_extract_message(body).split())
        if self._settings.api_key:
            detail = detail.replace(self._settings.api_key.get_secret_value(), "…")
        if isinstance(error, exceptions.ModelContextWindowExceededError) or CONTEXT_OVERFLOW.search(str(body)):
            return ContextOverflowError(int(match[1]) if (match := CONTEXT_SIZE.search(str(body))) else None)
        if isinstance(error, exceptions.ModelHTTPError):
            if re.search(r"max_(completion_|output_)?tokens", detail):
                detail = f"lower llm.max_output_tokens: {detail}"
            # No protocol reports a model's capabilities. Ollama, llama.cpp, vLLM and OpenRouter use free-text errors.
            elif re.search(r"support|require|not a multimodal", detail, re.I):
                if has_pictures and re.search(r"image|vision|multi-?modal", detail, re.I):
                    return UnsupportedCapabilityError("vision")
                if has_tools and re.search(r"\btool", detail, re.I):
                    return UnsupportedCapabilityError("tools")
        hint = next((hint for error_type, hint in ERROR_HINTS if isinstance(error, error_type)), None)
        hint = hint or f"failed ({detail[:160]}). Run `argus doctor` to test it."
        return ArgusError(f"The LLM provider at {httpx2.URL(self._settings.endpoint).host} {hint}")


def _extract_message(body: object) -> str:
    """Return the text of an error response. Providers nest it under `error` and `message`, Gemini also in a list."""
    if isinstance(body, dict):
        return _extract_message(body.get("error") or body.get("message") or body.get("detail") or [*body.values()])
    return " ".join(map(_extract_message, body)) if isinstance(body, list) else str(body)


@asynccontextmanager
async def open_client(settings: LlmSettings, budget: Budget) -> AsyncGenerator[LlmClient, None]:
    if not settings.model:
        raise ArgusError("No LLM is set. Name one with ARGUS_LLM__MODEL, or in the dashboard's settings.")
    if not (settings.api_key or settings.base_url):
        raise ArgusError(
            "The LLM has no key. Set llm.api_key (ARGUS_LLM__API_KEY), or llm.base_url for a local server."
        )

    async def set_headers(request: httpx2.Request) -> None:
        for name in [name for name in request.headers if not PROTOCOL_HEADERS.fullmatch(name)]:
            del request.headers[name]
        if settings.api_key:
            name, prefix = KEY_HEADERS[settings.provider]
            request.headers[name] = prefix + settings.api_key.get_secret_value()

    async with httpx2.AsyncClient(
        verify=await asyncio.to_thread(_create_ssl_context),
        timeout=httpx2.Timeout(settings.timeout_s, connect=min(settings.timeout_s, 10)),
        event_hooks={"request": [set_headers]},
        # Requests to a loopback endpoint must not use a proxy from the environment.
        trust_env=httpx2.URL(settings.endpoint).host not in ("localhost", "127.0.0.1", "::1"),
    ) as client:
        yield LlmClient(settings, await asyncio.to_thread(_create_model, settings, client), budget)


@cache
def _create_ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _create_model(settings: LlmSettings, client: httpx2.AsyncClient) -> Model:
    """Each SDK takes most of a second to import, so only the selected provider's is imported."""
    name, url = settings.model or "", settings.endpoint
    if settings.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        # pydantic-ai configures the API to drop signed thinking blocks that pruning has invalidated.
        return AnthropicModel(
            name, provider=AnthropicProvider(api_key=PLACEHOLDER_KEY, base_url=url, http_client=client)
        )
    if settings.provider == "gemini":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(name, provider=GoogleProvider(api_key=PLACEHOLDER_KEY, base_url=url, http_client=client))

    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    if url == ENDPOINTS["openai"]:
        # OpenAI's reasoning models accept tools only through the Responses API, which stores requests by default.
        provider = OpenAIProvider(api_key=PLACEHOLDER_KEY, base_url=url, http_client=client)
        return OpenAIResponsesModel(name, provider=provider, settings=OpenAIResponsesModelSettings(openai_store=False))
    # Ollama ignores `max_completion_tokens`, and hosted gateways to OpenAI's reasoning models reject `max_tokens`.
    profile = OpenAIModelProfile(
        openai_chat_streaming_requires_finish_reason=True,
        openai_chat_supports_max_completion_tokens=url.startswith("https:"),
    )
    gateway = OpenAICompatibleProvider(
        "compatible", base_url=url, api_key=PLACEHOLDER_KEY, http_client=client, profile=profile
    )
    return OpenAIChatModel(name, provider=gateway)


def _convert_messages(instructions: str, history: Sequence[Message]) -> list[messages.ModelMessage]:
    converted: list[messages.ModelMessage] = []
    parts: list[messages.ModelRequestPart] = [messages.SystemPromptPart(instructions)]
    for message in history:
        match message:
            case UserMessage(text):
                parts.append(messages.UserPromptPart(text))
            case ImageBatch(pictures):
                pairs = [(text, messages.BinaryContent(jpeg, media_type="image/jpeg")) for text, jpeg in pictures]
                parts.append(messages.UserPromptPart([part for pair in pairs for part in pair]))
            case ToolResult(call, text):
                parts.append(messages.ToolReturnPart(call.tool, text, call.id))
            case ModelReply(text, original=original):
                if not isinstance(original, messages.ModelResponse):
                    original = messages.ModelResponse([messages.TextPart(text)])
                converted += [messages.ModelRequest(parts), original]
                parts = []
    return [*converted, messages.ModelRequest(parts)]
