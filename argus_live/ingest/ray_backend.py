"""Runs perception on a Ray cluster: packets are sent and observations returned. Storage stays on this machine."""

import logging
import socket
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, Self, cast
from urllib.parse import urlsplit

from argus_live.core.context import AppContext
from argus_live.core.extras import format_install_hint
from argus_live.inference.open_vocabulary import OpenVocabularyProvider
from argus_live.inference.priority import has_cameras, lower_process_priority
from argus_live.settings import Settings
from argus_live.settings.detect import DetectSettings
from memory.errors import ArgusError
from memory.observations import Observation
from memory.repositories.whitening_axes import pin_whitening_axes
from processors.detection.detectors import load_detector
from processors.environment import configure_environment
from processors.imaging.masks import Polygon
from processors.media.packets import Packet
from processors.model_cache import ModelCache
from processors.perception.chunks import Chunk, process_chunk
from processors.perception.pipeline import Pipeline
from processors.perception_models import PerceptionModels
from processors.recognition.embedder import Embedder
from processors.recognition.pretraining import load_pretrained

try:
    import ray
except ImportError:
    raise ArgusError(f"--ray needs Ray, here and on every node. {format_install_hint('ray')}") from None

CONNECT_TIMEOUT_S = 5
"""Ray itself would retry for minutes."""
MAX_IN_FLIGHT = 16
"""The maximum number of chunks being processed concurrently."""
MAX_RETRIES = 5
"""How often Ray runs a chunk again after its worker or node died."""
POLL_INTERVAL_S = 0.2


class Cluster:
    def __init__(self, address: str, app_context: AppContext) -> None:
        self.address, self._app_context = address, app_context
        self._submit_lock = threading.Lock()
        try:
            url = urlsplit(address if "://" in address else f"//{address}")
            if address != "auto":
                socket.create_connection((url.hostname or "", url.port or 0), CONNECT_TIMEOUT_S).close()
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except ray.exceptions.AuthenticationError:
            raise ArgusError(
                f"The Ray cluster at {address} refused this machine. Put its token in ~/.ray/auth_token here."
            ) from None
        except (OSError, ValueError, RuntimeError):
            raise ArgusError(
                f"Could not join a Ray cluster at {address}. Check the address, and that `ray start` has run on this "
                "machine too, with the same Python and Ray."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        ray.shutdown()

    @property
    def workers(self) -> int:
        return min(max(int(ray.cluster_resources().get("CPU", 0)), 1), MAX_IN_FLIGHT)

    def process_chunk(
        self, packets: Iterable[Packet], end: float, read_screen: bool, masks: Sequence[Polygon], stop: threading.Event
    ) -> Chunk:
        """Run `process_chunk` on a node that Ray selects. Blocks until it completes or `stop` is set."""
        with self._submit_lock:  # Holds one chunk at a time in this process. Ray's object store has the others.
            task = _process_chunk.remote(
                self._app_context.settings.detect,
                self._whitening_axes,
                list(packets),
                end,
                read_screen,
                masks,
                has_cameras(self._app_context),
            )
        while not ray.wait([task], timeout=POLL_INTERVAL_S)[0]:
            if stop.is_set():
                ray.cancel(task)
                raise ArgusError("Indexing was stopped. Index the video again to go on.")
        chunk: Chunk = _get_result(task)
        return chunk

    def create_pipeline(self, background: bytes | None, masks: Sequence[Polygon]) -> "RemotePipeline":
        return RemotePipeline(self._app_context.settings.detect, self._whitening_axes, background, masks)

    @cached_property
    def _whitening_axes(self) -> bytes:
        """Every node computes descriptors in the database's basis, whichever its own model cache has."""
        cached_axes = load_pretrained(self._app_context.models).whitening.encode_axes()
        return pin_whitening_axes(self._app_context.database, cached_axes)


class RemotePipeline:
    """A live camera's `Pipeline` in a Ray actor, which terminates when this object is garbage-collected.

    If the actor dies, the camera handles it like any failure: it logs the gap and creates a new pipeline.
    """

    def __init__(self, detect: DetectSettings, axes: bytes, background: bytes | None, masks: Sequence[Polygon]) -> None:
        self._actor = _PipelineActor.remote()  # type: ignore[attr-defined]
        self.interval: float = _get_result(self._actor.initialize.remote(detect, axes, background, masks))

    def feed(self, packet: Packet) -> list[Observation]:
        return cast(list[Observation], self._call("feed", packet))

    def catch_up(self) -> list[Observation]:
        return cast(list[Observation], self._call("catch_up"))

    def finish(self) -> list[Observation]:
        return cast(list[Observation], self._call("finish"))

    def _call(self, method: str, *arguments: object) -> object:
        return _get_result(self._actor.call.remote(self.interval, method, *arguments))


def _get_result(task: Any) -> Any:
    try:
        return ray.get(task)
    except ray.exceptions.RayActorError:
        raise ArgusError("Its worker on the Ray cluster died. Another is being started.") from None
    except ray.exceptions.RayError as error:
        cause = str(getattr(error, "cause", error)).strip().splitlines()[-1:]
        raise ArgusError(
            f"The Ray cluster failed ({''.join(cause)[:200]}). Check that every node has this Argus, and try again."
        ) from None


def _create_pipeline(
    detect: DetectSettings, axes: bytes, background: bytes | None, masks: Sequence[Polygon]
) -> Pipeline:
    return Pipeline(_load_models(detect, axes), every_frame=detect.every_frame, background=background, masks=masks)


@cache
def _load_models(detect: DetectSettings, axes: bytes) -> PerceptionModels:
    """Loaded once in each worker, from its node's model directories."""
    configure_environment()  # A worker is started by Ray, and inherits nothing from the driver.
    settings = Settings()
    models = ModelCache(settings.cache, settings.models)
    open_vocabulary = OpenVocabularyProvider(models, lambda: detect.open_vocabulary)
    with suppress(ArgusError):  # Perception works without these models, and the driver has reported the failure.
        open_vocabulary.prepare()
    detector = load_detector(models, detect.model, detect.device, detect.confidence)
    return PerceptionModels(detector, Embedder(models, resolve_axes=lambda _: axes), open_vocabulary.get_scorer)


@ray.remote(max_retries=MAX_RETRIES)  # type: ignore[untyped-decorator]
def _process_chunk(
    detect: DetectSettings,
    axes: bytes,
    packets: list[Packet],
    end: float,
    read_screen: bool,
    masks: Sequence[Polygon],
    has_live_cameras: bool,
) -> Chunk:
    if has_live_cameras:
        lower_process_priority()
    return process_chunk(_create_pipeline(detect, axes, None, masks), packets, end, read_screen)


# A camera reserves no CPU, so it never waits behind the chunks of a file.
@ray.remote(num_cpus=0, scheduling_strategy="SPREAD")
class _PipelineActor:
    def initialize(
        self, detect: DetectSettings, axes: bytes, background: bytes | None, masks: Sequence[Polygon]
    ) -> float:
        """Not `__init__`, where a model that cannot be loaded would only show as the actor's death."""
        self._pipeline = _create_pipeline(detect, axes, background, masks)
        return self._pipeline.interval

    def call(self, interval: float, method: str, *arguments: object) -> object:
        self._pipeline.interval = interval
        return getattr(self._pipeline, method)(*arguments)
