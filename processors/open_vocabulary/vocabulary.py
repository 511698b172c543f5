"""Both models with the text embeddings of the household vocabulary, which are computed once into the model cache."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from memory.labels import COLORS, VOCABULARY, disambiguate_phrase
from processors.model_cache import ModelCache
from processors.open_vocabulary import owlvit, siglip
from processors.recognition.arrays import Vectors

DEPICTION_PHRASES = ("framed picture of a person on a wall", "person in a room")
_PHRASES = tuple(map(disambiguate_phrase, VOCABULARY))
CACHE_KEY = f"household-vocabulary-{zlib.crc32(','.join(_PHRASES + COLORS + DEPICTION_PHRASES).encode()):08x}"
EMBEDDINGS_FILE = "embeddings.npz"


@dataclass(frozen=True, eq=False)
class OpenVocabularyModels:
    detector: owlvit.OwlVit
    verifier: siglip.Siglip
    detector_labels: Vectors
    verifier_labels: Vectors
    """Each has one row for each label of `VOCABULARY`."""
    verifier_colors: Vectors
    verifier_depiction: Vectors
    """One row for each of `DEPICTION_PHRASES`."""


def is_prepared(cache: ModelCache) -> bool:
    return all((cache.cache / key).is_dir() for key in (owlvit.CACHE_KEY, siglip.CACHE_KEY, CACHE_KEY))


def load_open_vocabulary(cache: ModelCache) -> OpenVocabularyModels:
    """Download and convert what is missing. The graphs are compiled on first use."""
    detector_directory, verifier_directory = owlvit.prepare_owlvit(cache), siglip.prepare_siglip(cache)
    directory = cache.prepare(
        CACHE_KEY, f"{__name__}:embed_vocabulary", str(detector_directory), str(verifier_directory)
    )
    with np.load(directory / EMBEDDINGS_FILE) as stored:
        return OpenVocabularyModels(
            owlvit.OwlVit(detector_directory),
            siglip.Siglip(verifier_directory),
            stored["detector_labels"],
            stored["verifier_labels"],
            stored["verifier_colors"],
            stored["verifier_depiction"],
        )


def embed_vocabulary(directory: Path, detector_directory: str, verifier_directory: str) -> None:
    detector, verifier = owlvit.OwlVit(Path(detector_directory)), siglip.Siglip(Path(verifier_directory))
    detector_labels, verifier_labels = [], []
    for index, label in enumerate(_PHRASES):
        print(f"{index / len(VOCABULARY):.0%}", flush=True)  # The parent process reports this as progress.
        detector_labels.append(detector.embed_phrase(label))
        verifier_labels.append(verifier.embed_phrase(label))
    colors = [verifier.embed_phrase(f"{color} object") for color in COLORS]
    np.savez(
        directory / EMBEDDINGS_FILE,
        detector_labels=detector_labels,
        verifier_labels=verifier_labels,
        verifier_colors=colors,
        verifier_depiction=[verifier.embed_phrase(phrase) for phrase in DEPICTION_PHRASES],
    )
