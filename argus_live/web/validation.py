"""Rejecting unknown input on every route that changes state, where a misspelt field would take its default."""

import json

from fastapi import HTTPException, Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.requests import HTTPConnection

from argus_live.web.dependencies import OWNER_ONLY

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
MAX_QUOTED_CHARS = 64


async def reject_unknown_input(request: HTTPConnection) -> None:
    """A dependency of every router, so that no request model has to opt in."""
    if not isinstance(request, Request) or request.method in SAFE_METHODS:
        return
    route: APIRoute = request.scope["route"]
    if OWNER_ONLY in route.dependencies and not request.state.owner:
        return  # That dependency runs next, and its 403 takes precedence.
    parameters = [param for param in get_flat_params(route.dependant) if isinstance(param.field_info, params.Query)]
    _check_names("query parameter", set(request.query_params), {parameter.alias for parameter in parameters})
    if route.body_field is None:
        if "requestBody" not in (route.openapi_extra or {}) and (await request.body()).strip() not in (b"", b"{}"):
            raise HTTPException(422, "This route takes no body. Nothing was changed.")
        return
    model = route.body_field.field_info.annotation
    if isinstance(route.body_field.field_info, params.Form):
        _check_names("field", set(await request.form()), {param.alias for param in route.dependant.body_params})
    elif isinstance(model, type) and issubclass(model, BaseModel):
        _check_json_fields(model, await request.body())


def _check_json_fields(model: type[BaseModel], body: bytes) -> None:
    """FastAPI reports every error other than an unknown field."""
    try:
        fields = json.loads(body)
    except ValueError:
        return
    if not isinstance(fields, dict):
        return
    _check_names("field", set(fields), {field.alias or name for name, field in model.model_fields.items()})
    try:
        model.model_validate(fields, extra="forbid")
    except ValidationError as error:
        if nested := [error for error in error.errors() if error["type"] == "extra_forbidden"]:
            raise RequestValidationError([{**item, "loc": ("body", *item["loc"])} for item in nested]) from None


def _check_names(kind: str, given: set[str], known: set[str]) -> None:
    if unknown := given - known:
        name, accepted = min(unknown)[:MAX_QUOTED_CHARS], ", ".join(sorted(known)) or "none"
        raise HTTPException(422, f"Unknown {kind} {name!a}. Nothing was changed. This route takes: {accepted}.")
