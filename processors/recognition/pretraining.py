"""Parameters fitted once to synthetic images and stored in the model cache: the whitening and a keys classifier."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from processors.model_cache import ModelCache
from processors.model_progress import print_progress
from processors.recognition.arrays import Vectors
from processors.recognition.augmentation import augment_cutout, sample_negative
from processors.recognition.classifier import train_classifier
from processors.recognition.descriptors import Appearance, extract_features
from processors.recognition.dino import Dino
from processors.recognition.synthetic_data import draw_keys, draw_other, draw_surface
from processors.recognition.whitening import Whitening


class SampleCounts(NamedTuple):
    keys: int
    others: int
    negatives: int


CACHE_KEY, FULL_COUNTS = "drawings", SampleCounts(220, 340, 80)
REDUCED_CACHE_KEY, REDUCED_COUNTS = "drawings-reduced", SampleCounts(28, 42, 10)
"""An eighth of the inference, which takes a CPU minute for `FULL_COUNTS`."""
VIEWS_PER_OBJECT = 2
MAX_THREADS = 4
"""Each thread compiles its own model. With more, the sequential generation of images limits the rate."""
PARAMETERS_FILE = "learnt.npz"


@dataclass(frozen=True, slots=True, eq=False)
class PretrainedFeatures:
    whitening: Whitening
    negative_rows: Vectors
    """The rows of all synthetic samples, which are negatives for every enrollment."""
    keys_classifier: Vectors

    def rotate_to_axes(self, encoded_axes: bytes) -> "PretrainedFeatures":
        """The same parameters in another fit's basis. Every similarity and score is unchanged."""
        if encoded_axes == self.whitening.encode_axes():
            return self
        rotation = self.whitening.compute_rotation(encoded_axes)
        return PretrainedFeatures(
            Whitening(self.whitening.mean, self.whitening.matrix @ rotation),
            self.negative_rows @ rotation,
            np.concatenate([self.keys_classifier[:-1] @ rotation, self.keys_classifier[-1:]]),
        )


def load_pretrained(models: ModelCache, *, allow_reduced: bool = False) -> PretrainedFeatures:
    """With `allow_reduced`, parameters fitted to `REDUCED_COUNTS` are used if the full ones are not in the cache.

    The two whitenings are incompatible, so `allow_reduced` is only for a database that is deleted when the run ends.
    """
    Dino(models).prepare()
    if allow_reduced and not models.contains(CACHE_KEY):
        key, counts = REDUCED_CACHE_KEY, REDUCED_COUNTS
    else:
        key, counts = CACHE_KEY, FULL_COUNTS
    directory = models.prepare(key, f"{__name__}:fit_parameters", str(models.cache), *map(str, counts))
    with np.load(directory / PARAMETERS_FILE) as arrays:
        return PretrainedFeatures(Whitening(arrays["centre"], arrays["matrix"]), arrays["things"], arrays["keys"])


def fit_parameters(output_directory: Path, cache_directory: str, *sample_counts: str) -> None:
    """A `ModelCache` builder. `sample_counts` are the fields of `SampleCounts`."""
    counts = SampleCounts(*map(int, sample_counts))
    view_count = VIEWS_PER_OBJECT * (counts.keys + counts.others)
    rows = _extract_rows(
        ModelCache(Path(cache_directory)), _generate_appearances(counts), view_count + counts.negatives
    )
    whitening = Whitening.fit(rows[:view_count].reshape(-1, VIEWS_PER_OBJECT, rows.shape[1]))
    whitened, key_view_count = whitening.apply(rows), VIEWS_PER_OBJECT * counts.keys
    keys = train_classifier([whitened[:key_view_count]], [whitened[key_view_count:]])
    np.savez(
        output_directory / PARAMETERS_FILE, centre=whitening.mean, matrix=whitening.matrix, things=whitened, keys=keys
    )


def _generate_appearances(counts: SampleCounts) -> Iterator[Appearance]:
    """Yield the views of keys, then those of other objects, then the negatives."""
    random = np.random.default_rng(0)
    for index in range(counts.keys + counts.others):
        cutout = draw_keys(random) if index < counts.keys else draw_other(random)
        for _ in range(VIEWS_PER_OBJECT):
            yield augment_cutout(cutout, random)
    for _ in range(counts.negatives):
        yield sample_negative(draw_surface(random, 120), random)


def _extract_rows(models: ModelCache, appearances: Iterator[Appearance], row_count: int) -> Vectors:
    """Extract features on a thread pool, and print the progress. The result is independent of the thread count."""
    get_dino, completed_counts = cache(lambda _thread_id: Dino(models)), count(1)

    def extract_row(appearance: Appearance) -> Vectors:
        row = extract_features(get_dino(threading.get_ident()), *appearance)
        print_progress(next(completed_counts), row_count)
        return row

    cv2.setNumThreads(0)  # On small images, OpenCV's threads only compete with the pool.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as executor:
        return np.stack(list(executor.map(extract_row, appearances)))
