"""Captions and chapters that came with a video, in a sidecar file or in its container."""

import html
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import chardet
from av.container import InputContainer
from av.stream import Disposition
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from memory.errors import ArgusError
from processors.media.file_source import open_media
from processors.text.segments import TextSegment

MAX_BYTES = 20_000_000
"""Twenty times the captions of a ten-hour video."""

ROLL_UP_GAP_S = 0.1
"""Automatic captions scroll: a cue that starts this soon after the previous one repeats that cue's last row."""

FORMAT_SIGNATURES = {"WEBVTT": "webvtt", "[Script Info]": "ass"}
"""The format is chosen by content, because one format is often saved under another's suffix."""

TELEMETRY_NUMBER_FRACTION = 0.5
"""In telemetry each label has a value, so at least half of the tokens are numbers."""

TELEMETRY_TEMPLATE_FRACTION = 0.25
"""Verbose telemetry instead repeats a few templates, in which only the numbers change."""

_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
_TERMINAL_ESCAPE = re.compile(r"\x1b(\[[0-9;]*[A-Za-z])?")
_WORD = re.compile(r"[^\W\d_]+")
_SOUND_DESCRIPTION = re.compile(r"\[[^\]]*\]|\([^)]*\)")


def read_sidecar(path: Path, start: float) -> list[TextSegment]:
    """Return the cues of a caption file, for a video whose first frame is at `start`."""
    lines = []
    with suppress(av.FFmpegError, OSError):
        if path.stat().st_size <= MAX_BYTES:
            data = path.read_bytes()
            text = data.decode(chardet.detect(data)["encoding"] or "utf-8", errors="replace")
            text = "\n".join(text.replace("\0", "").strip().splitlines())
            caption_format = next(
                (name for prefix, name in FORMAT_SIGNATURES.items() if text.startswith(prefix)), "srt"
            )
            with av.open(io.BytesIO(text.encode()), "r", format=caption_format) as container:
                lines = _read_lines(container, container.streams.subtitles[0], start)
    if not lines:
        raise ArgusError(
            f"{path.name} holds no captions that can be read, so it is left out. "
            f"Save it as SRT or WebVTT of under {MAX_BYTES // 10**6} MB."
        )
    if not is_speech(lines):
        raise ArgusError(f"{path.name} holds telemetry or other text that is not speech, so it is left out.")
    return lines


def read_embedded(video: Path, start: float) -> list[TextSegment]:
    """Return the cues of the first text track that is speech, preferring the default. Forced tracks are partial."""
    with open_media(video) as container:
        ranked_tracks = sorted(
            (Disposition.default not in track.disposition, index)
            for index, track in enumerate(container.streams.subtitles)
            if track.codec_context and track.codec.text_sub and Disposition.forced not in track.disposition
        )
    for _, index in ranked_tracks:
        with open_media(video) as container:
            lines = _read_lines(container, container.streams.subtitles[index], start - get_clock_origin(container))
        if is_speech(lines):
            return lines
    return []


def is_speech(lines: list[TextSegment]) -> bool:
    """False for the telemetry of drones and dashcams, thumbnail tracks, and tracks that only describe sounds."""
    text = " ".join(line.text for line in lines)
    if not _WORD.search(_SOUND_DESCRIPTION.sub("", text)):
        return False
    number_count, word_count = len(_NUMBER.findall(text)), len(_WORD.findall(text))
    if number_count < 3 * len(lines):  # A clock alone has three.
        return True
    template_count = len({_NUMBER.sub("0", line.text) for line in lines})
    is_templated = len(lines) > 1 and template_count <= max(TELEMETRY_TEMPLATE_FRACTION * len(lines), 1)
    return not is_templated and number_count < TELEMETRY_NUMBER_FRACTION * (number_count + word_count)


def read_chapters(video: Path) -> dict[float, str]:
    """Return each chapter's title by its start, in seconds into the video."""
    with open_media(video) as container:
        return {
            float(chapter["start"] * (chapter["time_base"] or 0)): chapter["metadata"].get("title", "")
            for chapter in container.chapters()
        }


def get_clock_origin(container: InputContainer) -> float:
    """Return the container's timestamp of the first video frame, in seconds."""
    stream = container.streams.video[0]
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _read_lines(container: InputContainer, track: SubtitleStream, start: float) -> list[TextSegment]:
    lines: list[TextSegment] = []
    last_row, last_end = "", 0.0
    for begin, end, rows in _decode_cues(container, track):
        is_repeated = rows[0] == last_row and abs(begin - last_end) <= ROLL_UP_GAP_S
        last_row, last_end = rows[-1], end
        if text := " ".join(rows[1:] if is_repeated else rows):
            lines.append(TextSegment(start + begin, start + end, text))
    return lines


def _decode_cues(container: InputContainer, track: SubtitleStream) -> Iterator[tuple[float, float, list[str]]]:
    """Yield start, end and rows of plain text. A damaged cue is skipped, and a demuxing error ends the track."""
    with suppress(av.FFmpegError):
        for packet in container.demux(track):
            if packet.pts is None or packet.time_base is None:
                continue
            with suppress(av.FFmpegError):
                parts = [part.dialogue for part in track.decode(packet) if isinstance(part, AssSubtitle)]
                text = _TERMINAL_ESCAPE.sub("", html.unescape(b"\n".join(parts).decode(errors="replace")))
                if rows := [" ".join(words) for row in text.splitlines() if (words := row.split())]:
                    begin = float(packet.pts * packet.time_base)
                    yield begin, begin + float((packet.duration or 0) * packet.time_base), rows
