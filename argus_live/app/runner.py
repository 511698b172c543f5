"""The lifecycle of `argus run`: lock the data directory, start the cameras, serve, and shut down within a deadline."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import psutil

from argus_live.app.container import Container
from argus_live.app.signals import wake_on_signal
from argus_live.core import data_directory
from argus_live.core.garbage_collection import suspend_garbage_collection
from argus_live.web.addresses import open_listener
from memory.errors import ArgusError

SHUTDOWN_TIMEOUT_S = 2.5
"""A download or an inference call cannot be interrupted, and is abandoned after this timeout.

No stored data is lost.
"""


def run(
    container: Container,
    sources: Sequence[str],
    *,
    talk: bool = False,
    startup_task: Callable[[], None] | None = None,
    ray: str | None = None,
) -> NoReturn:
    """Run the configured cameras and `sources`, and serve the dashboard, until SIGINT or SIGTERM."""
    from processors.media.network_source import shorten_gil_switch_interval

    shorten_gil_switch_interval()
    app_context = container.app_context
    with (
        data_directory.lock_directory(app_context.settings.data),
        open_listener(app_context.settings) as listener,
        suppress(KeyboardInterrupt),
    ):
        try:
            _set_stop_handler(_raise_interrupt)
            if ray:
                from argus_live.ingest.ray_backend import Cluster

                container.observation_writer.cluster = Cluster(ray, app_context)
            with suspend_garbage_collection():
                container.inbox.announcements.listen(lambda alert: print(alert.text, flush=True))
                container.start_monitoring()
                _start_cameras(container, sources)
            # The selector loop is the default everywhere but on Windows, where MQTT needs it.
            with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
                runner.run(_serve(container, listener, talk, startup_task))
        finally:
            container.stop()
    _exit_immediately()


def _start_cameras(container: Container, sources: Sequence[str]) -> None:
    """An invalid source does not stop the others. If no camera remains, its error is raised."""
    container.cameras.start()
    errors = []
    for source in sources:
        try:
            container.cameras.add(source)
        except ArgusError as error:
            errors.append(error)
    fatal_error = errors.pop() if errors and not container.cameras.list_statuses() else None
    for skipped_error in errors:
        container.app_context.publish_notice(str(skipped_error))
    if fatal_error:
        raise fatal_error
    if container.cameras.list_statuses():
        # Imports hold the GIL. With this one first, the first frame is analyzed while the server is being imported.
        import_module("processors.perception.pipeline")


async def _serve(
    container: Container, listener: socket.socket, talk: bool, startup_task: Callable[[], None] | None
) -> None:
    with suspend_garbage_collection():
        from argus_live.app.sample import SampleContainer
        from argus_live.dialog.conversation import Conversations
        from argus_live.integrations import mqtt
        from argus_live.web.server import serve

    stop, loop, conversations = asyncio.Event(), asyncio.get_running_loop(), Conversations(container)
    _set_stop_handler(lambda: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
    coroutines: list[Coroutine[object, object, object]] = [mqtt.run_publisher(container.app_context, container.inbox)]
    coroutines += [
        asyncio.to_thread(_resume_interrupted_work, container),
        asyncio.to_thread(_preload_models, container),
    ]
    if startup_task:
        coroutines.append(asyncio.to_thread(startup_task))
    if talk:
        from argus_live.voice.audio_device import run_device_session

        coroutines.append(run_device_session(container.voice_context, conversations.get("room")))
    tasks = [asyncio.create_task(_run_background_task(container, coroutine)) for coroutine in coroutines]
    try:
        with wake_on_signal(loop):
            await serve(container, SampleContainer, stop, conversations=conversations, sock=listener)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(asyncio.to_thread(container.stop), asyncio.wait(tasks))


def _resume_interrupted_work(container: Container) -> None:
    """Erasures come first, so that a partly erased video is not indexed again."""

    container.erasure.complete_pending()
    container.indexing_service.resume()
    container.states.resume_backfills()


def _preload_models(container: Container) -> None:
    """The search models come last, because their 2 GB download and their conversion would delay the first event."""
    from argus_live.app.preloading import preload_perception_models

    writer = container.observation_writer
    try:
        if writer.cluster is None:
            has_demand = container.app_context.is_sample or bool(container.cameras.list_statuses())
            embedder = container.enrollment_service.embedder
            preload_perception_models(lambda: writer.detector, embedder, has_demand=has_demand)
    finally:
        container.search_indexer.start()


async def _run_background_task(container: Container, coroutine: Coroutine[object, object, object]) -> None:
    """Report a background task's failure without stopping the cameras or the server."""
    try:
        await coroutine
    except ArgusError as error:
        container.app_context.publish_notice(str(error))
    except Exception:
        logging.getLogger(__name__).exception("A background task failed. Please report it.")


def _set_stop_handler(begin_stopping: Callable[[], object]) -> None:
    def handle_signal(*_: object) -> None:
        deadline = threading.Timer(SHUTDOWN_TIMEOUT_S, _exit_immediately)
        deadline.daemon = True
        deadline.start()
        begin_stopping()

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handle_signal)


def _raise_interrupt() -> None:
    raise KeyboardInterrupt


def _exit_immediately() -> NoReturn:
    """Exit without interpreter teardown, which aborts if a thread is still inside a decoder or a model."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(0)
