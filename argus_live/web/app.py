"""The ASGI application: middleware, routes and static files."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from argus_live.core.redaction import redact_secrets
from argus_live.dialog.conversation import Conversations
from argus_live.enrollment.errors import NameConflictError
from argus_live.web.dependencies import ServerContext
from argus_live.web.middleware import AccessControlMiddleware
from argus_live.web.routes import (
    alerts,
    ask,
    brief,
    discovery,
    events,
    live,
    media,
    objects,
    page,
    search,
    settings,
    sources,
    sse,
    states,
    videos,
    watches,
)
from argus_live.web.services import SampleFactory, WebServices
from argus_live.web.tokens import Credentials, load_access_token
from argus_live.web.validation import reject_unknown_input
from memory.errors import ArgusError

MAX_BODY_BYTES = 256 * 1024
"""The request size limit. Photo and video routes have their own."""

ERROR_DESCRIPTIONS = {
    400: "Argus cannot do that; `detail` says why and what to do.",
    401: "The token is missing or wrong.",
    403: "A foreign Host or Origin, or a route that only the dashboard may use.",
    404: "No such source, object or picture.",
    409: "The `object` already has the taught `name`.",
    413: "The body is larger than this route accepts.",
    422: "A parameter is unknown, malformed or past its limit.",
    429: "Too many requests.",
}

ERROR_CONTENT = {
    "application/json": {
        "schema": {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
    }
}
"""Explicit, because FastAPI would give a model the media type of each route's response, such as JPEG."""


def create_app(
    services: WebServices,
    create_sample: SampleFactory,
    conversations: Conversations | None = None,
    stopping: asyncio.Event | None = None,
) -> FastAPI:
    credentials = Credentials(load_access_token(services.app_context.settings))
    context = ServerContext(
        services, create_sample, conversations or Conversations(services), credentials, stopping or asyncio.Event()
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await context.close()

    app = FastAPI(
        title="Argus Live",
        version=version("argus-live"),
        docs_url=None,  # both of FastAPI's viewers load from a CDN
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        lifespan=lifespan,
        max_body_size=MAX_BODY_BYTES,
        responses={
            status: {"content": ERROR_CONTENT, "description": description}
            for status, description in ERROR_DESCRIPTIONS.items()
        },
        exception_handlers={
            NameConflictError: _handle_name_conflict,
            ArgusError: _handle_argus_error,
            RequestValidationError: _handle_validation_error,
        },
    )
    app.state.context = context
    app.add_middleware(AccessControlMiddleware, credentials=credentials, settings=services.app_context.settings.server)
    declared_bearer = Depends(HTTPBearer(auto_error=False))  # For the schema only: the middleware checks the token.
    routes = (
        ask,
        brief,
        events,
        sse,
        objects,
        search,
        media,
        live,
        sources,
        discovery,
        videos,
        watches,
        alerts,
        states,
        settings,
    )
    for module in routes:
        app.include_router(module.router, dependencies=[declared_bearer, Depends(reject_unknown_input)])
    app.include_router(page.router)
    mimetypes.add_type("text/javascript", ".js")  # Windows may map it to text/plain, which browsers reject.
    app.mount("/static", StaticFiles(directory=page.STATIC))
    return app


async def _handle_argus_error(_: Request, error: ArgusError) -> JSONResponse:
    return JSONResponse({"detail": redact_secrets(str(error))}, 400)


async def _handle_name_conflict(_: Request, error: NameConflictError) -> JSONResponse:
    return JSONResponse({"detail": str(error), "object": error.object_id, "name": error.current_name}, 409)


async def _handle_validation_error(_: Request, error: RequestValidationError) -> JSONResponse:
    """Return a one-line error that, unlike FastAPI's own, does not echo the input, which may be a key."""
    first = error.errors()[0]
    if first["type"] == "json_invalid" or first["loc"] == ("body",):
        return JSONResponse({"detail": "Send a JSON object, with Content-Type: application/json."}, 422)
    location = ".".join(map(str, first["loc"][1:])) or first["loc"][0]
    return JSONResponse({"detail": f"{location}: {first['msg']}."}, 422)
