"""Cameras, their zones, and what is kept of their footage."""

from typing import Annotated

from pydantic import Field, SecretStr

from argus_live.settings.base import Section

UnitInterval = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[list[tuple[UnitInterval, UnitInterval]], Field(min_length=3, max_length=64)]


class CameraSettings(Section):
    source: SecretStr = Field(min_length=1, max_length=2048)
    """A webcam number or device, an RTSP or HTTP URL, or a file to play at its own speed."""
    username: str | None = Field(default=None, max_length=256)
    """The camera's login, if it is not in the URL."""
    password: SecretStr | None = Field(default=None, max_length=256)
    """The camera's password, if it is not in the URL."""
    substream: SecretStr | None = Field(default=None, max_length=2048)
    """A smaller stream of the same camera to detect on. The main stream is then only recorded."""
    paused: bool = False
    """Neither watch nor record this camera."""


class StorageSettings(Section):
    max_gb: float = Field(default=10, gt=0, le=1_000_000)
    """The most that recordings and pictures may take, in gigabytes."""
