"""Downloads Ultralytics weights. Only the model cache's child process imports this module."""

from pathlib import Path

import httpx
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm  # type: ignore[import-untyped]

DOWNLOAD_ATTEMPTS = 3
DOWNLOAD_TIMEOUT = httpx.Timeout(30, connect=5)


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_server_error or error.response.status_code == httpx.codes.TOO_MANY_REQUESTS
    return isinstance(error, httpx.TransportError)


@retry(
    retry=retry_if_exception(_is_transient),
    stop=stop_after_attempt(DOWNLOAD_ATTEMPTS),
    wait=wait_exponential(0.5),
    reraise=True,
)
def download_weights(output_directory: Path, release_url: str, name: str) -> None:
    """A `ModelCache` builder. Ultralytics' own downloader is not used: it strips apostrophes from the target path."""
    with httpx.stream("GET", f"{release_url}/{name}", follow_redirects=True, timeout=DOWNLOAD_TIMEOUT) as response:
        if not response.is_success:
            message = f"status {response.status_code} for {name}"
            raise httpx.HTTPStatusError(message, request=response.request, response=response)
        total_bytes = int(response.headers.get("content-length", 0))
        with (output_directory / name).open("wb") as file, tqdm(total=total_bytes, unit="B", unit_scale=True) as bar:
            for chunk in response.iter_bytes():
                bar.update(file.write(chunk))
