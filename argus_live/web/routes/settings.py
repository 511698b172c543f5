"""Owner-only routes for settings, storage and erasure. Secrets are write-only."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from argus_live.agent.model_catalog import CatalogEntry, search_models
from argus_live.core.settings_updates import change_settings
from argus_live.core.time import format_iso
from argus_live.maintenance.erasure import ErasurePreview
from argus_live.queries.sources import get_source
from argus_live.recording.retention import GIGABYTE
from argus_live.settings.editable import EDITABLE_SECTIONS, require_editable
from argus_live.settings.loader import get_config_path
from argus_live.settings.losses import describe_losses
from argus_live.settings.privacy import describe_outbound_data
from argus_live.web.dependencies import OWNER_ONLY, Context, Name, NameField, OptionalName, OptionalTime

router = APIRouter(prefix="/api", tags=["Settings"], dependencies=[OWNER_ONLY])


class ErasureRequest(BaseModel):
    start: NameField
    end: NameField
    source: NameField | None = None


@dataclass
class OverviewResponse:
    video_bytes: int
    picture_bytes: int
    cap_bytes: int
    replay_from: str | None
    leaves: list[str]
    settings_file: str
    tool_token: str


@dataclass
class ErasureResponse:
    events: int


@router.get("/settings")
def get_settings(context: Context) -> dict[str, Any]:
    """A secret that is set reads as asterisks."""
    return context.app_context.settings.model_dump(mode="json", include=EDITABLE_SECTIONS)


@router.patch("/settings", status_code=204)
def update_settings(context: Context, changes: dict[str, dict[str, Any]]) -> None:
    """Apply nested changes now, and save them. Null deletes."""
    change_settings(context.app_context, require_editable(changes))


@router.post("/settings/preview")
def preview_changes(context: Context, changes: dict[str, dict[str, Any]]) -> list[str]:
    """A sentence for each thing that these changes would discard. Nothing is changed."""
    used_gb = context.services.recording_reader.get_usage().used / GIGABYTE
    return describe_losses(context.app_context.settings, require_editable(changes), used_gb)


@router.get("/settings/overview")
def get_overview(context: Context) -> OverviewResponse:
    """Storage, what leaves the machine, and the token for other tools."""
    usage = context.services.recording_reader.get_usage()
    oldest = None if usage.oldest is None else format_iso(usage.oldest)
    outbound_data = describe_outbound_data(context.app_context.settings)
    return OverviewResponse(
        usage.video,
        usage.pictures,
        usage.cap,
        oldest,
        outbound_data,
        str(get_config_path()),
        context.credentials.tool_token,
    )


@router.post("/settings/test/llm")
def test_llm(context: Context) -> list[str]:
    """Send the language model a tiny request, holding nothing from any camera."""
    from argus_live.agent.connection_check import check_connection

    return [check_connection(context.app_context.settings.llm)]


@router.post("/settings/test/voice")
def test_voice(context: Context) -> list[str]:
    """Try each voice provider that is chosen."""
    from argus_live.inference.speech_providers import check_providers

    return check_providers(context.app_context.settings.voice)


@router.get("/catalogue")
def search_catalog(context: Context, query: OptionalName = None) -> list[CatalogEntry]:
    """Search the list of providers and models, which is fetched from models.dev only by this."""
    return search_models(context.app_context.settings.cache, query or "")


@router.get("/forget")
def preview_erasure(
    context: Context, start: OptionalTime = None, end: OptionalTime = None, source: OptionalName = None
) -> ErasurePreview:
    """How much of one source, or of all, lies in a range. Either end may be left out. Nothing is changed."""
    name = context.require_source(source).name if source else None
    return context.services.erasure.preview_range(
        *context.app_context.parse_open_range(start or None, end or None, name), name
    )


@router.post("/forget")
def erase_range(context: Context, body: ErasureRequest) -> ErasureResponse:
    """Erase a time range of one source or of all: its events, video, pictures and derived text."""
    source = get_source(context.app_context, body.source)
    return ErasureResponse(
        context.services.erasure.erase_range(*context.parse_range(body.start, body.end, source), body.source)
    )


@router.delete("/sources")
def erase_source(context: Context, name: Name) -> ErasureResponse:
    """Erase all that is known from a camera or a video."""
    return ErasureResponse(context.services.erasure.erase_source(name))
