"""The sample clip, played as a camera into a temporary data directory."""

import os
import shutil
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.demo.clip import ZONES, get_sample_clip
from argus_live.settings import Settings
from memory.errors import ArgusError
from memory.repositories.enrollments import BUILTIN_LABEL

SAMPLE = "sample"

INHERITED_SETTINGS = ("models", "cache", "token", "detect", "storage", "voice", "llm", "server", "library")
"""Every other setting has its default, so the sample reaches none of the user's cameras or integrations."""

DIRECTORY_PREFIX = "argus-sample-"

FIRST_EVENT_TIMEOUT_S = 45.0
"""Until this long after the sample is requested, a question waits for the keys to be put down."""
POLL_INTERVAL_S = 0.1


class SampleContainer(Container):
    """`stop` deletes its data directory."""

    def __init__(self, user_settings: Settings) -> None:
        _delete_stale_directories()
        data_directory = Path(tempfile.mkdtemp(prefix=f"{DIRECTORY_PREFIX}{os.getpid()}-"))
        inherited = {name: getattr(user_settings, name) for name in INHERITED_SETTINGS}
        # `model_construct` reads no ARGUS_ variable.
        settings = Settings.model_construct(data=data_directory, zones={SAMPLE: ZONES}, **inherited)
        super().__init__(AppContext(settings, is_sample=True))
        self._first_event_deadline = time.monotonic() + FIRST_EVENT_TIMEOUT_S
        self._stopped = threading.Event()

    def play_clip(self) -> None:
        threading.Thread(target=self._preload_models, name="sample-models", daemon=True).start()
        clip = get_sample_clip(self.app_context)
        if not self._stopped.is_set():
            self._first_event_deadline = time.monotonic() + FIRST_EVENT_TIMEOUT_S
            self.start_monitoring()
            self.cameras.add(f"{SAMPLE}={clip}")
            self.app_context.publish_notice('Playing the sample. Ask "Where are my keys?"')

    def _preload_models(self) -> None:
        """On a first start, the models are converted while the clip is rendered."""
        from argus_live.app.preloading import preload_perception_models

        with suppress(ArgusError):  # The camera's worker fails for the same reason, and reports it.
            writer = self.observation_writer
            preload_perception_models(lambda: writer.detector, self.enrollment_service.embedder, has_demand=True)

    def catch_up(self) -> None:
        """The scene opens on an empty room, so the suggested question has no answer in its first seconds."""
        while time.monotonic() < self._first_event_deadline and not self.app_context.event_log.list_recent_objects(
            time.time(), [BUILTIN_LABEL]
        ):
            if self._stopped.wait(POLL_INTERVAL_S):
                return
        self._first_event_deadline = 0.0
        super().catch_up()

    def stop(self) -> None:
        self._stopped.set()
        super().stop()
        self.app_context.database.close()
        shutil.rmtree(self.app_context.settings.data, ignore_errors=True)


def _delete_stale_directories() -> None:
    """Delete the data directories of samples whose process was killed."""
    for directory in Path(tempfile.gettempdir()).glob(f"{DIRECTORY_PREFIX}*-*"):
        process_id = directory.name.removeprefix(DIRECTORY_PREFIX).partition("-")[0]
        if process_id.isdecimal() and not psutil.pid_exists(int(process_id)):
            shutil.rmtree(directory, ignore_errors=True)
