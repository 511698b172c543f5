"""The calibrated probability that a candidate is an object that arrived or was removed: a logistic model."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from memory.geometry import Box
from processors.config import CHANGES
from processors.static_objects.features import Features, PixelEvidence

_WEIGHT_TABLE = {
    # feature: log-odds without and with the verifier. Features run from 0 to 1 unless a range is given.
    "bias": (-6.0, -3.9),
    "fill": (1.8, 1.1),  # The box is filled with changed pixels.
    "strength": (1.0, 0.5),  # The change is far above the noise.
    "surface": (1.0, 1.0),  # Shading does not explain it.
    "shading": (-2.5, -1.0),  # Shading explains nearly all of it.
    "same_pattern": (-1.5, -1.4),  # Both images correlate, as under a shadow or a patch of sun.
    "same_texture": (-5.0, -3.5),  # The fine detail inside it is unchanged, and it is no glass that YOLO sees.
    "outline": (2.3, 1.4),  # The change's edge and unusual colors are in the present image.
    "outline_other": (-3.6, -3.2),  # They are in the absent image.
    "ambiguous": (-2.5, -1.0),  # They are in neither: one pattern replaced another, as on a screen.
    "spill": (-0.7, -0.7),  # The change continues outside the box.
    "surface_spill": (-1.8, -0.9),  # It does so, and is not shading.
    "isolated": (2.0, 2.0),  # An outlined, opaque change that is clear of people and of other changes.
    "coverage": (0.6, 1.2),  # The box holds the whole settled region.
    "disturbed": (-2.3, -1.6),  # Much else nearby has changed, as when a door opens.
    "small": (-3.4, -2.1),
    "low_resolution": (-3.1, -1.8),
    "thin": (-0.7, -0.9),
    "cut_off": (-1.9, -1.1),  # It touches the frame's edge, as a limb does.
    "detected": (4.2, 2.3),  # YOLO, or the log, has an object there in the present image.
    "proposed": (2.0, 1.0),  # OWL-ViT outlines an object there.
    "detected_other": (-1.8, -1.6),
    "furniture": (-2.7, -1.6),
    "in_person": (-1.0, -0.9),  # It lies in a person's box in the present image.
    "in_person_other": (-0.5, -0.4),
    "below_person": (-0.7, -1.2),  # It may be their feet, below a table that cuts their box short.
    "person_color": (-1.4, -0.4),  # It has a person's colors.
    "on_person": (-2.6, -1.5),  # The product of `in_person` and `person_color`.
    "behind_person": (-7.0, -6.0),  # That product squared, in the absent image: the object is only occluded.
    "skin": (-1.6, -1.2),
    "attended": (2.3, 1.7),  # Someone was within reach.
    "restless": (-1.5, -1.2),  # Something there keeps moving by itself, as leaves do.
    "volatile": (-5.0, -3.0),  # It has changed often with nobody near, as a screen does.
    "residue": (-1.8, -1.0),  # It touches a larger change that was just reported.
    "other_end": (4.5, 2.9),  # It resembles a recent change in the opposite direction.
    "over_budget": (-1.5, 0.0),  # The verifier had no budget left for it.
    "object_like": (0.0, 2.9),  # SigLIP sees a portable object: -1 to 1.
    "body_like": (0.0, -3.9),  # SigLIP sees a body part or worn clothing.
    "body_like_other": (0.0, -2.2),
    "same_content": (0.0, -1.8),  # SigLIP finds both crops alike: about -1 to 1.
}
WEIGHTS, VERIFIED_WEIGHTS = ({name: weights[stage] for name, weights in _WEIGHT_TABLE.items()} for stage in (0, 1))


@dataclass(frozen=True, eq=False)
class Candidate:
    box: Box
    is_arrival: bool
    pixels: PixelEvidence
    features: Features

    @cached_property
    def contributions(self) -> Features:
        """The log-odds that each feature adds."""
        weights = VERIFIED_WEIGHTS if "object_like" in self.features else WEIGHTS
        return {name: weight * self.features.get(name, name == "bias") for name, weight in weights.items()}

    @cached_property
    def probability(self) -> float:
        return 1 / (1 + math.exp(-sum(self.contributions.values())))

    @property
    def reason(self) -> str:
        """The feature that argues most for a candidate that is accepted, or most against one that is not."""
        choose = max if self.probability >= CHANGES.accept_probability else min
        return choose(self.contributions.keys() - {"bias"}, key=lambda name: (self.contributions[name], name))

    def with_features(self, **features: float) -> "Candidate":
        return replace(self, features=self.features | features)


def rank_candidates(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.probability)


def select_candidates(ranked: Sequence[Candidate]) -> list[Candidate]:
    """Non-maximum suppression. An arrival and a removal may overlap only as a short slide or as a replacement."""
    selected: list[Candidate] = []
    for candidate in ranked:
        if candidate.probability >= CHANGES.tentative_probability and not any(
            _is_conflicting(candidate, s) for s in selected
        ):
            selected.append(candidate)
    return selected


def _is_conflicting(candidate: Candidate, better: Candidate) -> bool:
    overlap = max(candidate.box.fraction_inside(better.box), better.box.fraction_inside(candidate.box))
    if candidate.is_arrival == better.is_arrival:
        return overlap > 0 or (
            candidate.box.area < better.box.area / 2 and candidate.box.intersection_area(better.box.expand(0.03)) > 0
        )
    removal = better if candidate.is_arrival else candidate
    is_replacement = (
        candidate.box.matches(better.box)
        and candidate.probability >= CHANGES.accept_probability
        and removal.features["detected"] > 0.3
    )
    return overlap > 0.6 and not is_replacement
