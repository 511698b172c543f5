"""Loading the perception models at start-up. On a first start, this also downloads and converts them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from argus_live.cameras.worker import NICENESS
from argus_live.inference.priority import lower_thread_priority
from processors.recognition.embedder import Embedder

DEFERRED_NICENESS = 10
"""Added to `NICENESS`. Only a first start uses it, since a thread at this priority is slow to release its locks."""


def preload_perception_models(load_detector: Callable[[], object], embedder: Embedder, *, has_demand: bool) -> None:
    """Load both models concurrently. A converter process inherits the priority of the thread that starts it.

    Without `has_demand`, the calibration and the pretraining yield the CPU to the sample, which may be started next and
    needs neither.
    """

    is_deferrable = not has_demand and not embedder.is_pretrained()

    def run_step(step: Callable[[], object]) -> None:
        if is_deferrable:
            lower_thread_priority(DEFERRED_NICENESS)
        step()

    def load_embedder() -> None:
        embedder.dino.prepare()
        run_step(embedder.prepare)

    with ThreadPoolExecutor(2, initializer=partial(lower_thread_priority, NICENESS)) as executor:
        for future in [executor.submit(load_embedder), executor.submit(run_step, load_detector)]:
            future.result()
