"""Logistic regression on appearance descriptors, for enrolled names and guessed labels."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from memory.observations import AppearanceDescriptor
from processors.recognition.arrays import Vectors
from processors.recognition.dino import EMBEDDING_SIZE

COLOR_WEIGHT = 0.6
"""The weight of color relative to the embedding. Color separates similar objects, but varies with light and camera."""
L2_PENALTY = 4e-5
"""Relative to the mean loss, which keeps the scale of the scores independent of the number of examples."""


def build_feature_row(descriptor: AppearanceDescriptor) -> Vectors:
    return np.concatenate([descriptor.embedding, descriptor.color_histogram])


def train_classifier(positives: Sequence[Vectors], negatives: Sequence[Vectors]) -> Vectors:
    """Fit weights, followed by a bias, to groups of rows. The classes are balanced, so a score of 0 is even odds."""
    from scipy.optimize import minimize

    rows = np.pad(np.vstack([*positives, *negatives]), ((0, 0), (0, 1)), constant_values=1)
    scale = np.where(np.arange(rows.shape[1]) < EMBEDDING_SIZE, 1, COLOR_WEIGHT).astype(np.float32)
    scale[-1] = 10  # So that the bias is hardly penalized.
    signed, sample_weights = (
        rows * scale,
        np.concatenate([_compute_sample_weights(positives), _compute_sample_weights(negatives)]),
    )
    signed[sum(map(len, positives)) :] *= -1

    def compute_loss(weights: Vectors) -> tuple[float, Vectors]:
        margins = signed @ weights.astype(np.float32)
        gradient = L2_PENALTY * weights - (sample_weights * expit(-margins)) @ signed
        return float(sample_weights @ np.logaddexp(0, -margins) + L2_PENALTY * weights @ weights / 2), gradient

    return np.asarray(minimize(compute_loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B").x * scale, np.float32)


def _compute_sample_weights(groups: Sequence[Vectors]) -> Vectors:
    """Each row's weight in the loss.

    Rows of a group are correlated, so its total weight is the cube root of its size, and many synthetic rows do not
    outweigh one that the user labeled.
    """
    weights = np.concatenate([np.full(len(rows), len(rows) ** (-2 / 3), np.float32) for rows in groups])
    return np.asarray(weights / weights.sum() / 2)


def compute_log_odds(weights: Vectors, rows: Vectors) -> Vectors:
    """How well each row matches. `weights` may hold a column for each of several classifiers."""
    scores: Vectors = rows @ weights[:-1] + weights[-1]
    return scores
