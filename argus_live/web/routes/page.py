"""The dashboard page, and sign-in by link."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from argus_live.web.dependencies import Context
from argus_live.web.tokens import matches_secret

STATIC = Path(__file__).parents[1] / "static"

COOKIE_MAX_AGE_S = 400 * 86400
"""The maximum that browsers allow."""

router = APIRouter(include_in_schema=False)


@router.get("/")
async def get_page(context: Context, request: Request, token: str = "") -> Response:
    """Exchange the token for an HttpOnly cookie, and redirect to remove it from the address bar."""
    if matches_secret(token.strip(), context.credentials.token):
        response = RedirectResponse("/", 303)
        secure = request.url.scheme == "https"
        response.set_cookie(
            context.credentials.cookie_name, context.credentials.cookie, COOKIE_MAX_AGE_S, secure=secure, httponly=True
        )
        return response
    if request.state.owner:
        return FileResponse(STATIC / "index.html")
    return FileResponse(STATIC / "locked.html", 401)
