"""Indexing settings."""

from typing import Literal

from pydantic import Field

from argus_live.settings.base import Section


class LibrarySettings(Section):
    """Indexing settings."""

    transcribe: Literal["whisper", "deepgram", "off"] = "whisper"
    """For videos with no captions: Whisper on this machine, Deepgram (which is sent their speech), or neither."""
    language: str | None = Field(default=None, pattern=r"^[a-z]{2,3}$")
    """The language of the speech and captions, as a code such as `de`. Without one, it is recognised."""
    read_screen: bool = True
    """Read the text on screen: slides, titles and signs."""
    evidence_frames: int = Field(default=600, ge=0, le=100_000)
    """The most pictures kept for one video, beside its events' thumbnails."""
    workers: int = Field(default=2, ge=1, le=64)
    """How many chunks of a video are examined at once on this machine."""
    max_gb: float = Field(default=20, gt=0, le=10_000)
    """The largest upload or download, in gigabytes."""
    playlist_limit: int = Field(default=200, ge=1, le=10_000)
    """The most videos taken from one playlist."""
