"""Reading a video's audio tracks as mono samples on the video's timeline."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from processors.media.discontinuities import ContinuousClock
from processors.media.file_source import open_media, probe
from processors.speech.audio import INPUT_SAMPLE_RATE, AudioSamples
from processors.text.captions import get_clock_origin
from processors.text.sidecars import parse_language

MAX_DRIFT_S = 0.1
"""Frames are concatenated until their timestamps differ from the concatenated position by this much."""

ACTIVE_CHANNEL_ENERGY = 0.01
"""A channel with less than this fraction of the loudest channel's energy does not attenuate the downmix."""

SECONDARY_DISPOSITIONS = Disposition.comment | Disposition.visual_impaired


def list_audio_tracks(video: Path, language: str | None) -> list[tuple[int, str | None]]:
    """Return each decodable track's stream index and language: those in `language` first, then the default track."""
    with open_media(video) as container:
        ranked = []
        for stream in container.streams.audio:
            if stream.codec_context is not None:
                track_language = parse_language(stream.language or "")
                rank = (
                    bool(stream.disposition & SECONDARY_DISPOSITIONS),
                    language is not None and track_language != language,
                    Disposition.default not in stream.disposition,
                )
                ranked.append((rank, stream.index, track_language))
    ranked.sort()
    # A commentary track is not the video's own speech, so it is used only if there is no other.
    return [(index, track_language) for rank, index, track_language in ranked if rank[0] == ranked[0][0][0]]


def read_audio(video: Path, stream_index: int, begin: float, end: float) -> AudioSamples:
    """Return the samples from `begin` to `end`, in seconds into the video. Missing or damaged audio is silence."""
    sample_count, position = round((end - begin) * INPUT_SAMPLE_RATE), None
    channels: list[AudioSamples] = []
    is_discontinuous = probe(video).is_discontinuous
    with open_media(video) as container:
        origin = get_clock_origin(container) + begin
        if begin and not is_discontinuous:
            with suppress(av.FFmpegError):
                container.seek(int((origin - 1) * av.time_base))
        for time, block in _decode_blocks(container, stream_index, origin - 1, is_discontinuous):
            expected_position = round((time - origin) * INPUT_SAMPLE_RATE)
            if position is None or abs(expected_position - position) > MAX_DRIFT_S * INPUT_SAMPLE_RATE:
                position = expected_position
            if position >= sample_count:
                break
            channels += [np.zeros(sample_count, np.float32) for _ in range(len(block) - len(channels))]
            for channel, samples in zip(channels, block[:, max(-position, 0) : sample_count - position], strict=False):
                channel[max(position, 0) :][: len(samples)] = samples
            position += block.shape[1]
    return _downmix(channels) if channels else np.zeros(sample_count, np.float32)


def _downmix(channels: list[AudioSamples]) -> AudioSamples:
    """A standard downmix drops the LFE channel, and cancels a microphone that is wired with opposite polarities."""
    energies = [float(channel @ channel) for channel in channels]
    loudest, mix = channels[int(np.argmax(energies))], np.zeros_like(channels[0])
    for channel in channels:
        mix += channel if channel @ loudest >= 0 else -channel
    mix /= sum(energy >= ACTIVE_CHANNEL_ENERGY * max(energies) for energy in energies)
    return mix


def _decode_blocks(
    container: InputContainer, stream_index: int, start_time: float, is_discontinuous: bool
) -> Iterator[tuple[float, AudioSamples]]:
    """Yield the time and the samples of each frame from `start_time`, with one row for each channel."""
    # Broadcasts switch between stereo and surround midway, and a resampler accepts one frame format.
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
    clock, time, duration = ContinuousClock(container.format.name), 0.0, 0.0
    stream = next(stream for stream in container.streams.audio if stream.index == stream_index)
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    if frame.time is None:
                        time += duration
                    else:
                        time = frame.time + (clock.get_offset(frame.time, duration) if is_discontinuous else 0)
                    duration = frame.samples / frame.sample_rate
                    if time + duration < start_time:
                        continue
                    frame_format = frame.format.name, frame.layout.name, frame.sample_rate
                    if frame_format not in resamplers:
                        resamplers[frame_format] = av.AudioResampler("s16", frame.layout, INPUT_SAMPLE_RATE)
                    for block in resamplers[frame_format].resample(frame):
                        samples = block.to_ndarray().reshape(block.samples, -1).T
                        yield time, samples.astype(np.float32) / np.float32(32768)
