"""Each model is loaded once per test process, and runs once per distinct input in a test run.

Many tests index the same clips and enroll the same photos. Every result is the real model's, from this run. Child
processes are not patched.
"""

import hashlib
import pickle
import uuid
from contextlib import contextmanager

import numpy as np
import pytest

from processors.detection.detectors import OpenVinoDetector
from processors.open_vocabulary.runtime import Tower
from processors.recognition.dino import Dino
from processors.text.ocr import TextReader

MODELS = [
    (Dino, lambda dino: dino._models.cache, ["embed_image", "embed_patches"]),
    (OpenVinoDetector, lambda detector: detector._directory, ["detect"]),
    (TextReader, lambda reader: None, ["read"]),
    (Tower, lambda tower: tower._path, ["infer"]),
]
"""Each class, the function that identifies an instance's weights, and the methods that depend on nothing else."""


@contextmanager
def memoize_inference(directory):
    """`directory` holds the results, and may be shared between processes."""
    directory.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        for model_class, get_weights_key, method_names in MODELS:
            instances = {}
            for name in method_names:
                method = _memoize_method(getattr(model_class, name), get_weights_key, instances, directory)
                patch.setattr(model_class, name, method)
        detectors, compile_shape = {}, OpenVinoDetector._compile
        patch.setattr(
            OpenVinoDetector,
            "_compile",
            lambda detector, shape: compile_shape(detectors.setdefault(detector._directory, detector), shape),
        )
        yield


def _memoize_method(method, get_weights_key, instances, directory):
    def get_result(model, *arguments, **options):
        weights_key = get_weights_key(model)
        path = directory / _compute_digest(method.__qualname__, weights_key, *arguments, options)
        # The first call always loads the model, so that a warm-up still prevents a delay later.
        if weights_key in instances and path.exists():
            return pickle.loads(path.read_bytes())
        result = method(instances.setdefault(weights_key, model), *arguments, **options)
        staging_path = directory / uuid.uuid4().hex
        staging_path.write_bytes(pickle.dumps(result))
        staging_path.replace(path)
        return result

    return get_result


def _compute_digest(*values):
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(repr((value.shape, value.dtype)).encode() + value.tobytes())
        else:
            digest.update(repr(value).encode())
    return digest.hexdigest()
