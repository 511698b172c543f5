"""Indexing beside live cameras: one job at a time, in a low-priority process that exits afterwards."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from argus_live.core.context import AppContext
from argus_live.indexing.progress import Job, Progress
from argus_live.inference.priority import lower_process_priority
from argus_live.settings import Settings
from memory.errors import ArgusError
from memory.models import Event

MAX_QUEUED_JOBS = 100
MAX_LISTED_JOBS = 200

IndexFunction = Callable[[AppContext, str | Path, float | None, Progress, str | None], object]
"""Indexes a target, given its start time and a Ray address. It runs in the child process, so it must be picklable."""


class IndexingQueue:
    def __init__(
        self, app_context: AppContext, index: IndexFunction, get_ray_address: Callable[[], str | None]
    ) -> None:
        self._app_context, self._index, self._get_ray_address = app_context, index, get_ray_address
        self._pending = deque[tuple[str | Path, float | None]]()
        self._jobs: dict[str | Path, Job] = {}
        self._child: BaseProcess | None = None
        self._running: str | Path | None = None
        self._idle = threading.Event()
        """Set when the child process of `_running` has exited."""
        self._busy = self._stopped = False
        self._lock = threading.Lock()

    def submit(self, name: str, target: str | Path, start: float | None) -> None:
        with self._lock:
            if len(self._pending) >= MAX_QUEUED_JOBS:
                raise ArgusError(f"{MAX_QUEUED_JOBS} videos are already waiting. Add this one when some have finished.")
            if target in self._jobs and self._jobs[target].stage not in ("done", "failed"):
                return
            self._jobs.pop(target, None)
            self._jobs = dict([*self._jobs.items(), (target, Job(name, "waiting"))][-MAX_LISTED_JOBS:])
            self._pending.append((target, start))
            if not self._busy:
                self._busy = True
                threading.Thread(target=self._run_jobs, name="indexing", daemon=True).start()

    def list_jobs(self) -> list[Job]:
        with self._lock:
            return list(self._jobs.values())

    def cancel(self, name: str) -> None:
        """Remove the jobs with this name, in any stage. On return, none of them writes to the database."""
        with self._lock:
            cancelled = {target for target, job in self._jobs.items() if job.name == name}
            self._jobs = {target: job for target, job in self._jobs.items() if target not in cancelled}
            self._pending = deque(entry for entry in self._pending if entry[0] not in cancelled)
            if not (self._child and self._running in cancelled):
                return
            self._child.kill()
            idle = self._idle
        idle.wait()

    def stop(self) -> None:
        """Kill the running job, which is resumable."""
        with self._lock:
            self._stopped = True
            if self._child:
                self._child.kill()

    def _run_jobs(self) -> None:
        context = multiprocessing.get_context("spawn")
        while True:
            with self._lock:
                if self._stopped or not self._pending:
                    self._busy = False
                    return
                target, start = self._pending.popleft()
                self._running, self._idle = target, threading.Event()
                receiver, sender = context.Pipe(duplex=False)
                arguments = self._index, self._app_context.settings, target, start, self._get_ray_address(), sender
                self._child = child = context.Process(target=_run_child, args=arguments, daemon=True)
                child.start()
            sender.close()
            with receiver:
                error = self._relay_messages(target, receiver)
            child.join()
            if child.exitcode and not error:
                error = "Indexing stopped unexpectedly. Add the video again to go on from where it stopped."
            if job := self._jobs.get(target):
                self._update(target, Job(job.name, "failed" if error else "done", 1, 1, error=error))
            self._idle.set()

    def _relay_messages(self, target: str | Path, receiver: Connection) -> str | None:
        """Forward the child's messages until it exits, and return its error, if any."""
        error = None
        with suppress(EOFError, OSError):
            while True:
                match receiver.recv():
                    case Job() as job:
                        self._update(target, job)
                    case Event() as event:
                        self._app_context.events.send(event)
                    case ArgusError() as failure:
                        error = str(failure)
                    case notice:
                        self._app_context.notices.send(notice)
        return error

    def _update(self, target: str | Path, job: Job) -> None:
        with self._lock:
            if target in self._jobs:
                self._jobs[target] = replace(job, stage="stopped", error=None) if self._stopped else job


def _run_child(
    index: IndexFunction,
    settings: Settings,
    target: str | Path,
    start: float | None,
    ray: str | None,
    sender: Connection,
) -> None:
    """The child process. The parent decides when it stops, and it does not outlive the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lower_process_priority()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    lock = threading.Lock()

    def send(message: object) -> None:
        with lock, suppress(BrokenPipeError):
            sender.send(message)

    try:
        app_context = AppContext(settings)
        app_context.events.listen(send)
        app_context.notices.listen(send)
        index(app_context, target, start, send, ray)
    except ArgusError as error:
        send(ArgusError(str(error)))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
