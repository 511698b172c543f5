"""Routes for objects and their enrollment."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, File, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field

from argus_live.core.serializers import ObjectRecord, serialize_object
from argus_live.nlg.locations import describe_zone
from argus_live.queries import object_listing
from argus_live.queries.names import search_names
from argus_live.settings.cameras import UnitInterval
from argus_live.web.dependencies import (
    DECODING,
    MAX_ID,
    MAX_NAME_CHARS,
    OWNER_ONLY,
    After,
    Context,
    Id,
    JpegResponse,
    Limit,
    Name,
    NameField,
    OptionalName,
    OptionalTime,
    ServerContext,
)
from memory.geometry import Box
from memory.labels import FURNITURE
from memory.models import Object

if TYPE_CHECKING:
    from argus_live.enrollment.service import Enrollment

MAX_PHOTOS = 8
MAX_PHOTO_BYTES = 64_000_000
"""The total for one request: eight phone photos."""

router = APIRouter(prefix="/api", tags=["Things"])


class ObjectDetailRecord(ObjectRecord):
    furniture: bool
    place: str
    can_unmerge: bool


class NameRequest(BaseModel):
    name: NameField


class TeachObjectRequest(NameRequest):
    replace: bool = Field(False, description="Take the place of a taught name that the object already has.")


class RenameRequest(NameRequest):
    to: NameField


class TeachBoxRequest(NameRequest):
    source: NameField
    box: tuple[UnitInterval, UnitInterval, UnitInterval, UnitInterval]
    time: NameField = "now"


class MergeRequest(BaseModel):
    other: int = Field(ge=0, le=MAX_ID)


@dataclass
class MergePreview:
    warning: str | None


@dataclass
class TeachResponse:
    name: str
    warning: str | None


@router.get("/objects")
def list_objects(context: Context, after: After = 0, limit: Limit = 100, at: OptionalTime = None) -> list[ObjectRecord]:
    """Objects in order of id, in their current state or their state at the time `at`."""
    objects = object_listing.list_objects(
        context.app_context, context.parse_timestamp(at or "now"), after=after, limit=limit
    )
    return [serialize_object(obj) for obj in objects]


@router.get("/objects/in-view")
def list_objects_in_view(context: Context, source: Name) -> list[ObjectDetailRecord]:
    """The stationary objects in one camera's current view."""
    return _serialize_objects(context, object_listing.list_static_objects(context.app_context, source))


@router.get("/things")
def browse_objects(
    context: Context,
    search: OptionalName = None,
    limit: Limit = 60,
    object_id: Annotated[int | None, Query(alias="id", ge=0, le=MAX_ID, description="Only this object.")] = None,
) -> list[ObjectDetailRecord]:
    """Objects in browsing order: taught ones, then the most recently moved, then furniture."""
    app_context = context.app_context
    return _serialize_objects(
        context,
        object_listing.browse_objects(app_context, app_context.now(), search=search, limit=limit, object_id=object_id),
    )


@router.get(
    "/objects/{object_id}/portrait", response_class=JpegResponse, responses={204: {"description": "There is none."}}
)
def get_object_crop(context: Context, object_id: Id) -> Response:
    """The object's latest crop. None is stored for people."""
    jpeg = object_listing.get_object_crop(context.app_context, object_id)
    return JpegResponse(jpeg) if jpeg else Response(status_code=204)


@router.get("/names")
def list_names(context: Context, search: OptionalName = None) -> dict[str, str]:
    """Each taught name and alias, mapped to its canonical name."""
    return search_names(context.app_context, search or "")


@router.post("/teach", max_body_size=MAX_PHOTO_BYTES, dependencies=[DECODING])
def teach_photos(
    context: Context,
    name: Annotated[str, Form(max_length=MAX_NAME_CHARS)],
    photos: Annotated[list[UploadFile], File(max_length=MAX_PHOTOS)],
) -> TeachResponse:
    """Teach a name from photos."""
    return _build_teach_response(
        context.services.enrollment_service.teach(name, [photo.file.read() for photo in photos])
    )


@router.post("/teach/box", dependencies=[DECODING])
def teach_box(context: Context, body: TeachBoxRequest) -> TeachResponse:
    """Teach a name from a box in a camera's or a video's picture."""
    time, box = context.parse_timestamp(body.time, context.require_source(body.source)), Box(*body.box)
    return _build_teach_response(context.services.enrollment_service.teach_box(body.name, body.source, box, time))


@router.post("/objects/{object_id}/teach")
def teach_object(context: Context, object_id: Id, body: TeachObjectRequest) -> TeachResponse:
    """Name an object that is already in the log."""
    return _build_teach_response(
        context.services.enrollment_service.teach_object(body.name, object_id, replace=body.replace)
    )


@router.post("/objects/{object_id}/correct", status_code=204)
def correct_object(context: Context, object_id: Id, body: NameRequest) -> None:
    """Record permanently that this object does not have that name."""
    context.services.enrollment_service.correct(body.name, object_id)


@router.post("/names/rename", status_code=204)
def rename_enrollment(context: Context, body: RenameRequest) -> None:
    """Change a taught name, in the past as well."""
    context.services.enrollment_service.rename(body.name, body.to)


@router.post("/names/alias", status_code=204)
def add_alias(context: Context, body: RenameRequest) -> None:
    """Give a taught thing another name."""
    context.services.enrollment_service.add_alias(body.name, body.to)


@router.post("/objects/{object_id}/merge", status_code=204, dependencies=[OWNER_ONLY])
def merge_objects(context: Context, object_id: Id, body: MergeRequest) -> None:
    """Merge the other object's history into this one's."""
    context.services.enrollment_service.merge(object_id, body.other)


@router.get("/objects/{object_id}/merge")
def preview_merge(context: Context, object_id: Id, other: Annotated[int, Query(ge=0, le=MAX_ID)]) -> MergePreview:
    """Why the two objects should not be merged, if there is a reason."""
    return MergePreview(context.services.enrollment_service.get_merge_warning(object_id, other))


@router.delete("/objects/{object_id}/merge", status_code=204, dependencies=[OWNER_ONLY])
def undo_merge(context: Context, object_id: Id) -> None:
    """Undo the last merge into this object."""
    context.services.enrollment_service.undo_merge(object_id)


@router.delete("/objects/{object_id}", status_code=204, dependencies=[OWNER_ONLY])
def forget_object(context: Context, object_id: Id) -> None:
    """Delete an object and its events."""
    context.services.enrollment_service.forget_object(object_id)


@router.post("/names/forget", status_code=204, dependencies=[OWNER_ONLY])
def forget_name(context: Context, body: NameRequest) -> None:
    """Delete what was taught under a name. Its objects stay, unnamed."""
    context.services.enrollment_service.forget(body.name)


def _serialize_objects(context: ServerContext, objects: list[Object]) -> list[ObjectDetailRecord]:
    merged_ids = object_listing.list_merged_object_ids(context.app_context)
    return [
        ObjectDetailRecord(
            **serialize_object(obj),
            furniture=obj.name is None and obj.label in FURNITURE,
            place=describe_zone(obj.zone),
            can_unmerge=obj.id in merged_ids,
        )
        for obj in objects
    ]


def _build_teach_response(enrollment: "Enrollment") -> TeachResponse:
    return TeachResponse(enrollment.name, enrollment.warning)
