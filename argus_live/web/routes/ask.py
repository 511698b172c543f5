"""Routes for typed and spoken questions."""

import asyncio
from importlib import import_module
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from argus_live.core.serializers import AnswerRecord, serialize_answer
from argus_live.dialog.conversation import MAX_QUESTION_CHARS, Conversation
from argus_live.web.dependencies import MAX_NAME_CHARS, Context, run_until_first_completes
from memory.errors import ArgusError

MAX_SDP_CHARS = 64 * 1024
"""A browser's offer for a camera and a microphone has about 8,000 characters."""

router = APIRouter(prefix="/api", tags=["Asking"])


class AskRequest(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # `at` may be Unix seconds

    question: str = Field(max_length=MAX_QUESTION_CHARS)
    at: str | None = Field(None, max_length=MAX_NAME_CHARS, description="Ask as if it were this moment.")
    source: str | None = Field(None, max_length=MAX_NAME_CHARS, description="Answer from this camera or video alone.")
    llm: bool = Field(False, description="Skip the direct answerer.")
    conversation: str | None = Field(
        None, max_length=MAX_NAME_CHARS, description="Any id. Questions that share one follow on."
    )


class OfferRequest(BaseModel):
    sdp: str = Field(max_length=MAX_SDP_CHARS)
    type: Literal["offer"]
    conversation: str | None = Field(
        None, max_length=MAX_NAME_CHARS, description="The conversation that the audio joins."
    )
    camera: str | None = Field(None, max_length=MAX_NAME_CHARS, description="A name for the video track.")


class OfferResponse(BaseModel):
    sdp: str
    type: Literal["answer"] = "answer"


@router.post("/ask")
async def answer_question(context: Context, body: AskRequest, request: Request) -> AnswerRecord:
    """Answer a question, with evidence. Disconnecting cancels the LLM request and any decoding."""
    as_of = await asyncio.to_thread(context.parse_optional_timestamp, body.at, body.source)
    conversation = context.conversations.get(body.conversation) if body.conversation else Conversation(context.services)
    answer_task = asyncio.create_task(conversation.answer(body.question, as_of=as_of, llm=body.llm, source=body.source))
    await run_until_first_completes(answer_task, request.receive(), context.stopping.wait())
    if answer_task.cancelled():
        raise ArgusError("Argus stopped before it had an answer. Ask again when it is back.")
    return serialize_answer(answer_task.result())


@router.post("/webrtc")
async def accept_offer(context: Context, body: OfferRequest) -> OfferResponse:
    """Open a peer connection. A video track is a camera; an audio track is a conversation."""
    await asyncio.to_thread(import_module, "argus_live.web.webrtc")  # aiortc takes a second to load
    return OfferResponse(sdp=await context.peers.answer(body.sdp, body.conversation, body.camera))
