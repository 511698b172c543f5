"""Storing the speech of a file: from its captions if it has any, else by transcription."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from argus_live.core.context import AppContext
from argus_live.indexing.importer import MAX_JOIN_ERROR_S
from argus_live.indexing.progress import ProgressMeter
from memory.errors import ArgusError
from memory.repositories.transcripts import TranscriptRepository
from memory.repositories.videos import FilePart, VideoFile, VideoRepository
from processors.media.file_source import probe
from processors.text.captions import read_embedded, read_sidecar
from processors.text.segments import TextSegment
from processors.text.sidecars import find_sidecars

if TYPE_CHECKING:
    from processors.speech.audio import AudioSamples
    from processors.speech.protocols import Phrase

WINDOW_S = 150.0
"""The audio that is held in memory, and the most that a killed job transcribes twice."""


def store_captions(app_context: AppContext, file: VideoFile) -> None:
    """Store the first part's captions, so that they are searchable while the video is still being indexed."""
    if not file.transcribed_s:
        _store_part_captions(app_context, file, file.parts[0])


def store_speech(app_context: AppContext, name: str, meter: ProgressMeter) -> None:
    """Transcribe the rest of the file, from its audio checkpoint."""
    library, files = app_context.settings.library, VideoRepository(app_context.database)
    get_transcriber = cache(lambda: _create_transcriber(app_context))
    while (file := files.get(name)) and file.transcribed_s < file.duration:
        part = next(part for part in file.parts if file.transcribed_s < part.end)
        # An appended part can begin shortly before the previous one ended.
        if (
            file.transcribed_s <= part.begin + MAX_JOIN_ERROR_S
            and part.begin
            and _store_part_captions(app_context, file, part)
        ):
            continue
        if library.transcribe == "off" or not probe(part.path).has_audio:
            if part == file.parts[-1]:
                return
            _store_lines(app_context, file, library.transcribe, [], part.end)
            continue
        from processors.text.transcription import transcribe_window

        meter(file.transcribed_s, file.duration)
        begin, end = file.transcribed_s - part.begin, min(file.transcribed_s + WINDOW_S, part.end) - part.begin
        lines, reached = transcribe_window(
            part.path, file.started + part.begin, begin, end, lambda audio: get_transcriber()(audio), library.language
        )
        is_complete = reached >= part.end - part.begin
        _store_lines(app_context, file, library.transcribe, lines, part.end if is_complete else part.begin + reached)


def _store_part_captions(app_context: AppContext, file: VideoFile, part: FilePart) -> bool:
    if lines := _read_captions(app_context, part.path, file.started + part.begin):
        _store_lines(app_context, file, "captions", lines, part.end)
    return bool(lines)


def _read_captions(app_context: AppContext, video: Path, start: float) -> list[TextSegment]:
    for sidecar in find_sidecars(video, app_context.settings.library.language):
        try:
            return read_sidecar(sidecar, start)
        except ArgusError as error:
            app_context.publish_notice(str(error))
    return read_embedded(video, start)


def _store_lines(app_context: AppContext, file: VideoFile, method: str, lines: list[TextSegment], end: float) -> None:
    """Nothing is stored if another job has advanced the audio checkpoint since `file` was read."""
    files = VideoRepository(app_context.database)
    with app_context.database.transaction():
        if (current := files.get(file.name)) and current.transcribed_s == file.transcribed_s:
            TranscriptRepository(app_context.database).add_speech(file.name, method, lines)
            files.save_audio_checkpoint(file.name, end)


def _create_transcriber(app_context: AppContext) -> Callable[["AudioSamples"], Iterable["Phrase"]]:
    library, voice = app_context.settings.library, app_context.settings.voice
    if library.transcribe == "deepgram":
        from argus_live.inference.speech_providers import create_deepgram_client

        deepgram = create_deepgram_client(voice)
        return lambda audio: deepgram.transcribe(audio, library.language)
    from processors.speech.whisper import Whisper

    whisper = Whisper(app_context.models, voice.whisper_model, threads=library.workers)
    return lambda audio: whisper.transcribe(audio, library.language)
