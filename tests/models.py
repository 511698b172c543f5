"""`python -m tests.models` prepares every model that the tests load, so that they can run without a network."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from argus_live.core.context import AppContext
from argus_live.demo.clip import get_sample_clip
from argus_live.inference.required_models import list_required_models
from argus_live.settings import Settings
from processors.detection.detectors import FALLBACK_MODEL, prepare_detector
from processors.speech.piper import prepare_piper

WORKER_COUNT = 2
"""A conversion mostly uses one core, and takes up to a few gigabytes of memory."""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data, ThreadPoolExecutor(WORKER_COUNT) as executor:
        app_context = AppContext(Settings(data=data))
        # The open-vocabulary models are listed last and take the longest, so they start first.
        *other_steps, longest_step = list_required_models(app_context.settings).values()
        steps = [
            longest_step,
            *other_steps,
            partial(prepare_detector, model=FALLBACK_MODEL),
            lambda models: prepare_piper(models, "en_US-john-medium"),
            lambda _: get_sample_clip(app_context),
        ]
        list(executor.map(lambda prepare: prepare(app_context.models), steps))
        app_context.database.close()
