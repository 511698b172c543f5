"""All settings. Flags override `ARGUS_*` variables, which override the TOML file."""

from pathlib import Path
from typing import Annotated

from platformdirs import user_cache_path, user_data_path
from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from argus_live.settings.alerts import AlertSettings
from argus_live.settings.cameras import CameraSettings, Polygon, StorageSettings
from argus_live.settings.detect import DetectSettings
from argus_live.settings.integrations import MqttSettings, WebhookSettings
from argus_live.settings.library import LibrarySettings
from argus_live.settings.llm import LlmSettings
from argus_live.settings.server import ServerSettings
from argus_live.settings.voice import VoiceSettings

Directory = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ARGUS_",
        env_nested_delimiter="__",
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        env_ignore_empty=True,
    )

    data: Directory = user_data_path("argus-live", appauthor=False) / "memory"
    """The directory of the database and recordings."""
    models: Directory | None = None
    """A directory, possibly read-only, that is searched for weights before any download."""
    cache: Directory = user_cache_path("argus-live", appauthor=False)
    """The directory of converted models."""
    token: SecretStr | None = None
    """The access token. Without one, Argus generates one and stores it in the data directory."""
    cameras: dict[str, CameraSettings] = {}
    """The cameras to watch, by name."""
    zones: dict[str, dict[str, Polygon]] = {}
    """For each camera or file, its named polygons, with corners from 0 to 1."""
    masks: dict[str, dict[str, Polygon]] = {}
    """For each camera or file, named polygons in which nothing is detected, such as a television or a mirror."""
    rotation: dict[str, Annotated[int, Field(ge=0, le=270, multiple_of=90)]] = {}
    """For each camera or file, the degrees anticlockwise that make it upright. Without one, Argus detects it."""
    detect: DetectSettings = DetectSettings()
    storage: StorageSettings = StorageSettings()
    voice: VoiceSettings = VoiceSettings()
    llm: LlmSettings = LlmSettings()
    server: ServerSettings = ServerSettings()
    library: LibrarySettings = LibrarySettings()
    alerts: AlertSettings = AlertSettings()
    mqtt: MqttSettings = MqttSettings()
    webhook: WebhookSettings = WebhookSettings()
