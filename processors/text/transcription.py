"""Transcribing the speech in a video, one window at a time."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from faster_whisper.vad import VadOptions, get_speech_timestamps

from processors.speech.audio import INPUT_SAMPLE_RATE, AudioSamples
from processors.speech.protocols import Phrase
from processors.text.audio_tracks import list_audio_tracks, read_audio
from processors.text.segments import TextSegment

SILENCE_PEAK = 1e-3
"""-60 dB. Audio with a lower peak skips voice activity detection."""
VAD_OPTIONS = VadOptions(
    min_silence_duration_ms=300, min_speech_duration_ms=150, max_speech_duration_s=30, speech_pad_ms=100
)
"""Speech is split at each pause for breath, and at the quietest point if there is none for 30 s."""
SPEECH_PEAK = 0.85
"""Speech is normalized to this peak. Whisper misidentifies even the language of a faint voice."""


def transcribe_window(
    video: Path,
    start: float,
    begin: float,
    end: float,
    transcribe: Callable[[AudioSamples], Iterable[Phrase]],
    language: str | None = None,
) -> tuple[list[TextSegment], float]:
    """Return the speech from `begin`, and the position reached: `end`, or the last pause if speech continues there.

    `start` is the Unix time of the first frame; `begin` and `end` are seconds into the video. `transcribe` is called
    only if there is speech.
    """
    samples, segments = _merge_speech(video, begin, end, language)
    if not segments:
        return [], end
    if len(segments) > 1 and segments[-1].stop == len(samples):
        samples, end = samples[: segments[-1].start], begin + segments[-1].start / INPUT_SAMPLE_RATE
    origin = start + begin
    lines = [
        TextSegment(
            origin + phrase.start,
            origin + phrase.end,
            phrase.text,
            tuple((origin + word.start, word.text) for word in phrase.words),
        )
        for phrase in transcribe(samples)
        if phrase.text
    ]
    return lines, end


def _merge_speech(video: Path, begin: float, end: float, language: str | None) -> tuple[AudioSamples, list[slice]]:
    """Return the first track that has speech, with other tracks' speech inserted in its pauses, and the segments.

    Recorders put each microphone on its own track. A track in another language is a dub, and is not inserted.
    """
    merged, merged_language, segments = np.zeros(0, np.float32), None, list[slice]()
    for stream_index, track_language in list_audio_tracks(video, language):
        if merged_language and track_language not in (None, merged_language):
            continue
        samples = read_audio(video, stream_index, begin, end)
        if not (detected := _detect_speech(samples)):
            continue
        peak = max(np.abs(samples[segment]).max(initial=SILENCE_PEAK) for segment in detected)
        samples = np.clip(samples * np.float32(SPEECH_PEAK / peak), -1, 1)
        if not segments:
            merged, merged_language = samples, track_language
        for segment in detected:
            if all(segment.stop <= other.start or other.stop <= segment.start for other in segments):
                merged[segment] = samples[segment]
                segments.append(segment)
    return merged, sorted(segments, key=lambda segment: segment.start)


def _detect_speech(samples: AudioSamples) -> list[slice]:
    if np.abs(samples).max(initial=0) <= SILENCE_PEAK:
        return []
    return [slice(segment["start"], segment["end"]) for segment in get_speech_timestamps(samples, VAD_OPTIONS)]
