"""Routes for listing sources, and for adding, pausing and removing cameras."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from argus_live.settings.cameras import CameraSettings
from argus_live.web.dependencies import (
    MAX_NAME_CHARS,
    MAX_URL_CHARS,
    NOT_IN_SAMPLE,
    OWNER_ONLY,
    Context,
    JpegResponse,
    Name,
    NameField,
    RootContext,
)
from argus_live.web.source_records import SourceRecord, build_source_records
from memory.errors import ArgusError
from processors.media.camera_url import NetworkCamera, parse_address

router = APIRouter(prefix="/api", tags=["Sources"])


def _validate_network_address(address: SecretStr) -> SecretStr:
    if not isinstance(parse_address(address.get_secret_value()), NetworkCamera):
        raise ArgusError("That address must begin with rtsp:// or http://. Give a file or a webcam to `argus run`.")
    return address


NetworkAddress = Annotated[SecretStr, Field(max_length=MAX_URL_CHARS), AfterValidator(_validate_network_address)]


class CameraConnection(BaseModel):
    """A camera given over HTTP, which must not be a local file or device."""

    source: NetworkAddress
    substream: NetworkAddress | None = None
    username: NameField | None = None
    password: SecretStr | None = Field(None, max_length=MAX_NAME_CHARS)


class NewCamera(CameraConnection):
    name: NameField


class CameraUpdate(BaseModel):
    """A field that is left out keeps its value. Null deletes it."""

    name: NameField
    source: NetworkAddress | None = None
    substream: NetworkAddress | None = None
    username: NameField | None = None
    password: SecretStr | None = Field(None, max_length=MAX_NAME_CHARS)


class PauseRequest(BaseModel):
    name: NameField
    paused: bool


@router.get("/sources")
def list_sources(context: Context) -> list[SourceRecord]:
    """Every camera and video. A camera's `state` is `connecting`, `online`, `offline`, `paused` or `stopped`."""
    statuses, videos = context.services.cameras.list_statuses(), context.services.indexing_service.list_videos()
    return build_source_records(context.app_context, statuses, videos)


@router.post("/cameras/test", response_class=JpegResponse, dependencies=[OWNER_ONLY])
def test_camera(context: Context, body: CameraConnection) -> JpegResponse:
    """One frame from a network camera that is not yet added."""
    return JpegResponse(context.services.cameras.capture_test_image(CameraSettings(**body.model_dump())))


@router.post("/cameras", status_code=204, dependencies=[OWNER_ONLY, NOT_IN_SAMPLE])
def add_camera(context: Context, body: NewCamera) -> None:
    """Watch a network camera from now on, and save it to the settings file."""
    context.services.cameras.save(body.name, CameraSettings(**body.model_dump(exclude={"name"})))


@router.patch("/cameras", status_code=204, dependencies=[OWNER_ONLY])
def update_camera(context: Context, body: CameraUpdate) -> None:
    """Change a network camera's addresses or login. A new host deletes the saved password."""
    context.services.cameras.update(body.name, body.model_dump(exclude={"name"}, exclude_unset=True))


@router.post("/cameras/pause", status_code=204, dependencies=[OWNER_ONLY])
def pause_camera(context: Context, body: PauseRequest) -> None:
    """Stop or resume watching and recording."""
    context.services.cameras.pause(body.name, body.paused)


@router.delete("/cameras", status_code=204, dependencies=[OWNER_ONLY])
def remove_camera(context: Context, name: Name) -> None:
    """Stop and remove a camera. Its events and recordings are kept."""
    context.services.cameras.remove(name)


@router.post("/demo", status_code=204, dependencies=[OWNER_ONLY])
async def start_sample(root: RootContext) -> None:
    """Play the sample scene into a temporary memory. Requests with `sample=true` then address that memory."""
    await root.start_sample()


@router.delete("/demo", status_code=204, dependencies=[OWNER_ONLY])
async def stop_sample(root: RootContext) -> None:
    """Stop the sample and delete its memory."""
    await root.stop_sample()
