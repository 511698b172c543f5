"""A video file at a URL."""

import re
from pathlib import Path, PurePosixPath

import httpx

from memory.errors import ArgusError
from processors.downloads.ssrf_guard import TIMEOUT_S, SsrfGuard, redact_url

MAX_STEM_BYTES = 150
"""With a caption file's suffixes, within every file system's 255."""

_PAGE_CONTENT_TYPE = re.compile(r"html|xml|json|mpegurl", re.IGNORECASE)
"""Content types that describe videos instead of being one."""


def sanitize_file_name(untrusted_name: str) -> str:
    """Return a name that is valid on any file system and has no directory part."""
    path = PurePosixPath(re.sub(r"[^\w .()&+,/-]+", "_", untrusted_name.replace("\\", "/")))
    stem = path.stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore").strip(" .")
    return (stem or "video") + path.suffix[:10].rstrip(" .")


def download_file(url: str, directory: Path, guard: SsrfGuard) -> Path | None:
    """Save the file in `directory`. Return None if `url` is a page or a playlist."""
    hooks = {"request": [lambda request: guard.check_address(str(request.url))]}
    try:
        with (
            guard.enforce(),
            httpx.Client(follow_redirects=True, timeout=TIMEOUT_S, event_hooks=hooks) as client,
            client.stream("GET", url) as response,
        ):
            if not response.is_success:
                raise ArgusError(f"{redact_url(url)} answered with status {response.status_code}. Check the address.")
            if _PAGE_CONTENT_TYPE.search(response.headers.get("content-type", "")):
                return None
            total = int(response.headers.get("content-length", 0))
            guard.check_size(0, total)
            path = directory / sanitize_file_name(response.url.path)
            with path.open("wb") as file:
                for chunk in response.iter_bytes():
                    guard.check_size(file.tell() + len(chunk), total)
                    file.write(chunk)
            return path
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        is_unreachable = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL)
        cause = (
            f"Could not reach {redact_url(url)}" if is_unreachable else f"The download of {redact_url(url)} broke off"
        )
        raise ArgusError(f"{cause}. Check the address, and try again.") from None
