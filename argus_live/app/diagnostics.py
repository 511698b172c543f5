"""`argus doctor`: one result per precondition. A failed check does not stop the others."""

import asyncio
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, NoReturn

from argus_live.app.container import Container
from argus_live.cameras.assessment import assess_camera
from argus_live.cameras.spec import build_camera_spec
from argus_live.core.context import AppContext
from argus_live.inference.required_models import list_required_models
from argus_live.recording.retention import GIGABYTE, RESERVE_BYTES
from argus_live.settings import Settings
from argus_live.settings.cameras import CameraSettings
from argus_live.settings.loader import get_config_path
from argus_live.settings.privacy import describe_outbound_data
from memory.errors import ArgusError
from processors.model_cache import ModelCache


@dataclass(frozen=True, slots=True)
class Check:
    status: Literal["ok", "warn", "fail"]
    subject: str
    text: str


class _CheckWarning(Exception):
    """A problem that does not prevent Argus from running."""


def run_diagnostics(settings: Settings, *, download: bool = False) -> Iterator[Check]:
    """Yield each check's result. Only configured hosts are contacted, and the model hub if `download` is set."""
    yield _run_check("settings", _check_settings_file)
    try:
        container = Container(AppContext(settings))
    except ArgusError as error:
        yield Check("fail", "data", str(error))
        return
    for subject, check in _list_checks(container, download):
        yield _run_check(subject, check)
    for line in describe_outbound_data(settings) or ["Nothing leaves this machine, model downloads aside."]:
        yield Check("ok", "privacy", line)


def _list_checks(container: Container, download: bool) -> Iterator[tuple[str, Callable[[], str]]]:
    app_context, settings = container.app_context, container.app_context.settings
    yield "data", partial(_check_data_directory, app_context)
    yield "disk", partial(_check_disk, container)
    models = app_context.models
    if not download:
        models = replace(models, report=_raise_warning, before_build=_reject_download)
    for purpose, prepare in list_required_models(settings).items():
        yield purpose, partial(_check_model, models, prepare)
    for name, camera in settings.cameras.items():
        yield f"camera {name}", partial(_check_camera, container, name, camera)
    yield "voice", partial(_check_voice, settings)
    yield "llm", partial(_check_llm, settings)
    if settings.mqtt.host:
        yield "mqtt", partial(_check_mqtt_broker, settings)


def _run_check(subject: str, check: Callable[[], str]) -> Check:
    try:
        return Check("ok", subject, check())
    except _CheckWarning as warning:
        return Check("warn", subject, str(warning))
    except ArgusError as error:
        return Check("fail", subject, str(error))


def _check_settings_file() -> str:
    path = get_config_path()
    return str(path) if path.exists() else f"The defaults: there is no {path}"


def _check_data_directory(app_context: AppContext) -> str:
    directory = app_context.settings.data
    if not os.access(directory, os.W_OK):
        raise ArgusError(
            f"The data directory {directory} is read-only. Change its permissions, or set ARGUS_DATA to another."
        )
    if not app_context.database.is_consistent():
        raise ArgusError(f"The log in {directory} is damaged. Move the directory aside, and run `argus restore`.")
    if os.name == "posix" and directory.stat().st_mode & 0o077:
        raise _CheckWarning(f"Other users can look into {directory}. Run chmod 700 on it.")
    return f"The log is sound, in {directory}"


def _check_disk(container: Container) -> str:
    usage = container.recording_reader.get_usage()
    free_bytes = shutil.disk_usage(container.app_context.settings.data).free
    text = f"{usage.used / GIGABYTE:.1f} of {usage.cap / GIGABYTE:g} GB used, and {free_bytes / GIGABYTE:.1f} GB free."
    if free_bytes < RESERVE_BYTES:
        raise ArgusError(f"{text} That is too little to record. Free some space.")
    if free_bytes < usage.cap - usage.used:
        raise _CheckWarning(f"{text} The disk will fill before the cap is reached, and the oldest video will then go.")
    return text


def _check_model(models: ModelCache, prepare: Callable[[ModelCache], object]) -> str:
    prepare(models)
    return "The model is ready."


def _raise_warning(notice: str) -> NoReturn:
    """A complete cached model reports nothing, so any notice describes a problem."""
    raise _CheckWarning(notice)


def _reject_download() -> NoReturn:
    raise _CheckWarning("Not downloaded yet. That happens on first use, or now with `argus doctor --download`.")


def _check_camera(container: Container, name: str, camera: CameraSettings) -> str:
    if camera.paused:
        return "Paused, so not tried."
    # A webcam, like many network cameras, accepts only one connection.
    if (
        container.app_context.sources.get(name)
        and container.app_context.event_log.get_unwatched_start(name, container.app_context.now()) is None
    ):
        return "Being watched now."
    if isinstance(build_camera_spec(camera).stream, Path):
        container.cameras.capture_test_image(camera)
        return "It sends a picture."
    assessment = assess_camera(camera)
    if assessment.warnings:
        raise _CheckWarning(" ".join([assessment.summary, *assessment.warnings]))
    return assessment.summary


def _check_voice(settings: Settings) -> str:
    from argus_live.inference.speech_providers import check_providers

    return " ".join(check_providers(settings.voice))


def _check_llm(settings: Settings) -> str:
    if not settings.llm.model:
        return "None is set, so questions are answered from the log alone."
    from argus_live.agent.connection_check import check_connection

    return check_connection(settings.llm)


def _check_mqtt_broker(settings: Settings) -> str:
    from argus_live.integrations.mqtt import check_installed

    check_installed()
    from argus_live.integrations.mqtt_client import check_login

    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(check_login(settings.mqtt))
    return f"{settings.mqtt.host} accepts the login."
