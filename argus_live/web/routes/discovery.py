"""Camera discovery and checks. They are owner-only, and the network is scanned only on request."""

from base64 import b64encode
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from argus_live.cameras.assessment import assess_camera
from argus_live.settings.cameras import CameraSettings
from argus_live.web.dependencies import MAX_NAME_CHARS, MAX_URL_CHARS, OWNER_ONLY, Context, NameField
from argus_live.web.routes.sources import CameraConnection
from memory.errors import ArgusError
from processors.discovery.onvif_client import StreamAddresses, query_streams
from processors.discovery.ws_discovery import OnvifDevice, discover_devices
from processors.media.webcam_devices import list_webcams

router = APIRouter(prefix="/api", tags=["Sources"], dependencies=[OWNER_ONLY])


def _require_listed_webcam(source: str) -> str:
    if source not in [webcam.source for webcam in list_webcams()]:
        raise ArgusError("That webcam was not found. Plug it in, and reload the page.")
    return source


class WebcamSelection(BaseModel):
    source: Annotated[str, Field(max_length=MAX_URL_CHARS), AfterValidator(_require_listed_webcam)]


class NewWebcam(WebcamSelection):
    name: NameField


class OnvifLogin(BaseModel):
    address: NameField
    username: NameField | None = None
    password: SecretStr | None = Field(None, max_length=MAX_NAME_CHARS)


@dataclass
class WebcamRecord:
    name: str
    source: str


@dataclass
class AssessmentRecord:
    frame: str
    """A JPEG in Base64."""
    summary: str
    warnings: list[str]


def _build_assessment_record(settings: CameraSettings) -> AssessmentRecord:
    assessment = assess_camera(settings)
    return AssessmentRecord(b64encode(assessment.jpeg).decode(), assessment.summary, assessment.warnings)


@router.get("/webcams")
def get_webcams() -> list[WebcamRecord]:
    """The webcams of the machine that runs Argus. None is switched on."""
    return [WebcamRecord(webcam.name, webcam.source) for webcam in list_webcams()]


@router.post("/webcams/check")
def check_webcam(body: WebcamSelection) -> AssessmentRecord:
    """A frame from a listed webcam, and whether its picture is good enough."""
    return _build_assessment_record(CameraSettings(**body.model_dump()))


@router.post("/webcams", status_code=204)
def add_webcam(context: Context, body: NewWebcam) -> None:
    """Watch a listed webcam from now on, and save it to the settings file."""
    context.services.cameras.save(body.name, CameraSettings(**body.model_dump(exclude={"name"})))


@router.post("/cameras/discover")
def discover_cameras() -> list[OnvifDevice]:
    """Search the local network for ONVIF cameras, which takes a few seconds."""
    return discover_devices()


@router.post("/cameras/streams")
def find_streams(body: OnvifLogin) -> StreamAddresses:
    """Ask an ONVIF camera for the addresses of its main stream and its sub-stream."""
    return query_streams(body.address, body.username, body.password.get_secret_value() if body.password else None)


@router.post("/cameras/check")
def check_camera(body: CameraConnection) -> AssessmentRecord:
    """A frame from a network camera, and whether its picture and keyframe interval are good enough."""
    return _build_assessment_record(CameraSettings(**body.model_dump()))
