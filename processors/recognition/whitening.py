"""Within-class covariance normalization, which suppresses the variation between views of one object."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from processors.recognition.arrays import Vectors, normalize_vectors
from processors.recognition.dino import EMBEDDING_SIZE

REGULARIZATION = (3.0, 6.0)
"""For the embedding and the histogram, in mean variances. With less, opposite sides of an object no longer match."""


@dataclass(frozen=True, slots=True, eq=False)
class Whitening:
    mean: Vectors
    matrix: Vectors

    @classmethod
    def fit(cls, rows: Vectors) -> "Whitening":
        """Fit to `rows`, indexed by object and by view."""
        residuals = (rows - rows.mean(1, keepdims=True)).reshape(-1, rows.shape[2])
        blocks = []
        for part, regularization in zip(split_features(residuals), REGULARIZATION, strict=True):
            variances, axes = np.linalg.eigh(part.T @ part)
            blocks.append(axes / np.sqrt(variances + regularization * variances.mean()))
        return cls(rows.mean((0, 1)), block_diag(*blocks).astype(np.float32))

    def apply(self, rows: Vectors) -> Vectors:
        """The embedding and the color histogram are each L2-normalized in the result."""
        return np.concatenate(
            [normalize_vectors(part) for part in split_features((rows - self.mean) @ self.matrix)], -1
        )

    def encode_axes(self) -> bytes:
        """The orthonormal basis of the result. Its signs and order depend on rounding, and so on the CPU."""
        axes = self._compute_axes()
        blocks = axes[:EMBEDDING_SIZE, :EMBEDDING_SIZE], axes[EMBEDDING_SIZE:, EMBEDDING_SIZE:]
        return b"".join(block.astype("<f4").tobytes() for block in blocks)

    def compute_rotation(self, encoded_axes: bytes) -> Vectors:
        """The orthogonal matrix that maps whitened rows to the basis that another fit's `encode_axes` returned."""
        blocks = np.split(np.frombuffer(encoded_axes, "<f4"), [EMBEDDING_SIZE**2])
        target_axes = block_diag(*(block.reshape(math.isqrt(len(block)), -1) for block in blocks))
        rotation: Vectors = self._compute_axes().T @ target_axes
        return rotation

    def _compute_axes(self) -> Vectors:
        return normalize_vectors(self.matrix.T).T


def split_features(rows: Vectors) -> tuple[Vectors, Vectors]:
    """Return the embedding and the color histogram."""
    return rows[..., :EMBEDDING_SIZE], rows[..., EMBEDDING_SIZE:]
