"""The videos of a page or playlist, YouTube's among them, through yt-dlp and with no FFmpeg program."""

import heapq
import logging
import re
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import av
from yt_dlp import YoutubeDL
from yt_dlp.networking._urllib import UrllibRH
from yt_dlp.utils import YoutubeDLError

from memory.errors import ArgusError
from processors.downloads.http_file import sanitize_file_name
from processors.downloads.ssrf_guard import TIMEOUT_S, SsrfGuard, is_url, redact_url
from processors.media.file_source import open_media

_NATIVE_PROTOCOLS = "[protocol~='^(https?|m3u8_native|http_dash_segments)$']"
FORMAT = f"bv*{_NATIVE_PROTOCOLS}+ba{_NATIVE_PROTOCOLS}/b{_NATIVE_PROTOCOLS}/bv*{_NATIVE_PROTOCOLS}"
"""Only what yt-dlp fetches itself. Other protocols go to external programs, which `SsrfGuard` cannot check."""
NO_FFMPEG = str(Path(__file__) / "none")
"""A path that cannot exist, so that yt-dlp never falls back on an FFmpeg program."""
FORMAT_SORT = ["res:1080", "vcodec:h264", "acodec:aac"]
"""Sharp enough for slides, cheap to decode, and playable in a browser."""


@dataclass(frozen=True, slots=True)
class PlaylistEntry:
    key: str
    """Stable across reads of the playlist."""
    info: dict[str, Any]
    """yt-dlp's info dictionary for the entry."""


class SiteDownloader:
    def __init__(self, guard: SsrfGuard, language: str | None, report: Callable[[str], None]) -> None:
        self._guard, self._language, self._report = guard, language, report

    def list_entries(self, limit: int) -> list[PlaylistEntry]:
        """Return up to `limit` videos at the guard's origin, without downloading them."""
        url = self._guard.origin
        with self._open_client() as client:
            result = client.extract_info(url, download=False, process=False)
            while result.get("_type") == "url" and limit:
                result, limit = client.extract_info(result["url"], download=False, process=False), limit - 1
            origin = {key: result[key] for key in ("extractor", "extractor_key", "webpage_url") if key in result}
            infos = [origin | info for info in islice(result.get("entries", [result]), limit) if info]
        if not infos:
            raise ArgusError(f"{redact_url(url)} lists no video. Check the address.")
        return [
            PlaylistEntry(info["url"] if "ie_key" in info else f"{url} {info.get('id')} {info.get('url')}", info)
            for info in infos
        ]

    def fetch(self, entry: PlaylistEntry, directory: Path) -> tuple[Path, dict[float, str]]:
        """Save the video with its captions beside it. Return its path, and its chapter titles by start time."""
        with self._open_client() as client:
            info = client.process_ie_result(dict(entry.info), download=False)
            title = str(info.get("title") or "video")
            if "entries" in info or info.get("is_live"):
                raise ArgusError(f"{title[:80]} is a live stream or another playlist. Add it by its own address.")
            path = directory / sanitize_file_name(f"{title.replace('/', '_')}.{info['ext']}")
            if tracks := info.pop("requested_formats", None):
                parts = [
                    _download_track(client, info | track, directory / f".track{index}")
                    for index, track in enumerate(tracks)
                ]
                path = _mux_tracks(parts, path.with_suffix(".mkv"))
            else:
                _download_track(client, info, path)
        if captions := self._select_captions(info):
            self._save_captions(captions, path.with_suffix(f".{captions['ext']}"))
        return path, {float(part["start_time"]): part.get("title", "") for part in info.get("chapters") or ()}

    def _save_captions(self, captions: dict[str, Any], path: Path) -> None:
        """Sites rate-limit captions separately from video, so a failure here does not discard the video."""
        try:
            with self._open_client() as client:
                _download_track(client, captions, path, subtitle=True)
        except ArgusError as error:
            for incomplete in (path, path.with_name(f"{path.name}.part")):
                incomplete.unlink(missing_ok=True)
            self._report(f"The captions of {path.stem} are left out. {error}")

    def _select_captions(self, info: dict[str, Any]) -> dict[str, Any] | None:
        """The author's captions before the site's automatic ones, in the spoken language before any other."""
        language = (self._language or info.get("language") or "en").split("-")[0]
        authored, automatic = info.get("subtitles") or {}, info.get("automatic_captions") or {}
        choices = [tracks for code, tracks in [*authored.items(), *automatic.items()] if code.split("-")[0] == language]
        usable = (
            track for tracks in [*choices, *authored.values()] for track in tracks if is_url(track.get("url", ""))
        )
        return next((track for track in usable if track.get("ext") in ("vtt", "srt")), None)

    @contextmanager
    def _open_client(self) -> Iterator[Any]:
        guard, guard_errors = self._guard, list[ArgusError]()

        class AddressCheckHandler(urllib.request.BaseHandler):
            def default_open(self, request: urllib.request.Request) -> None:
                """urllib calls this first for every request, whatever its scheme, and again for each redirect."""
                guard.check_address(request.full_url)

        class GuardedRH(UrllibRH):  # type: ignore[misc]
            def _create_instance(self, *arguments: Any, **options: Any) -> Any:
                opener = super()._create_instance(*arguments, **options)
                opener.add_handler(AddressCheckHandler())
                return opener

            def _send(self, request: Any) -> Any:
                try:
                    with guard.enforce():
                        return super()._send(request)
                except ArgusError as guard_error:
                    guard_errors.append(guard_error)  # yt-dlp wraps it in a generic error.
                    raise

        class Client(YoutubeDL):  # type: ignore[misc]
            def build_request_director(self, handlers: Any, preferences: Any = None) -> Any:
                return super().build_request_director([GuardedRH])

        def on_progress(status: dict[str, Any]) -> None:
            guard.check_size(status.get("downloaded_bytes") or 0, status.get("total_bytes") or 0)

        null_logger = logging.Logger(__name__, logging.CRITICAL)
        options = {
            "format": FORMAT, "format_sort": FORMAT_SORT, "noplaylist": True, "extract_flat": "in_playlist",
            "logger": null_logger, "noprogress": True, "color": "never", "cachedir": False, "socket_timeout": TIMEOUT_S,
            "retries": 2, "fragment_retries": 2, "skip_unavailable_fragments": False, "progress_hooks": [on_progress],
            "ffmpeg_location": NO_FFMPEG,
        }  # fmt: skip
        try:
            with Client(options) as client:
                yield client
        except YoutubeDLError as error:
            cause = re.sub(r"^ERROR: |\S*://\S+", "", str(error).splitlines()[0]).strip()[:160]
            failure = ArgusError(
                f"Could not download from {redact_url(guard.origin)} ({cause}). Check it, and try again."
            )
            raise (guard_errors[0] if guard_errors else failure) from None


def _download_track(client: Any, info: dict[str, Any], path: Path, subtitle: bool = False) -> Path:
    if not client.dl(str(path), info, subtitle)[0]:
        raise YoutubeDLError("it broke off")
    return path


def _mux_tracks(parts: list[Path], path: Path) -> Path:
    """Remux separate video and audio files into `path`."""
    with ExitStack() as stack:
        inputs = [stack.enter_context(open_media(part)) for part in parts]
        try:
            with av.open(path, "w") as output:
                tracks = [*inputs[0].streams.video[:1], *inputs[-1].streams.audio[:1]]
                copies = [_copy_packets(track, output.add_stream_from_template(track)) for track in tracks]
                for packet in heapq.merge(*copies, key=lambda packet: (packet.dts or 0) * (packet.time_base or 0)):
                    output.mux(packet)
        except av.FFmpegError:
            raise YoutubeDLError("its picture and sound could not be joined") from None
    for part in parts:
        part.unlink()
    return path


def _copy_packets(track: Any, output_stream: Any) -> Iterator[Any]:
    for packet in track.container.demux(track):
        if packet.size:
            packet.stream = output_stream
            yield packet
