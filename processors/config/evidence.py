"""The measurements of a candidate, which the weights in `static_objects/classifier.py` combine."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class EvidenceConfig:
    min_mask_fill: float = 0.25
    """A change mask that fills less of its box is too patchy to cut the object out with."""
    min_free_border: float = 0.45
    """A region is at rest only if this much of its border is background. Plain clothing shows no motion inside."""
    leg_reach: float = 0.15
    """How far below a person's box their feet may be."""
    neighborhood: float = 0.2
    """The margin around a candidate in which other changes count against it."""
    fragment_spill: float = 0.15
    """An accepted blob with this `spill` is a fragment, and grows to an object box."""
    min_changed_fraction: float = 0.3
    """That box must have changed this much."""
    max_growth: int = 10
    """It is at most this many times larger."""
    max_added_person: float = 0.15
    """That box may lie in people's boxes by this much more than the blob does."""
    clear_outline: float = 0.4
    """See `RegionContrast.arrival_score`."""
    ring_fraction: float = 0.25
    """The width of the ring around a box, relative to the box's mean side."""
    typical_similarity: float = 0.75
    """Between the SigLIP embeddings of a candidate's two crops."""
    max_tiny_isolated: float = 0.4
    """Above this product of `small` and `isolated`, a crop is a blur that matches any label and refutes nothing."""
    restless_count: int = 5
    """A pixel is fully restless after this many unattended motions."""
    restless_decay_s: float = 15.0
    """That count drops by one in each such interval."""
    volatile_count: int = 6
    """A pixel is fully volatile after this many motions with no person at it."""
    volatility_decay_s: float = 20.0
    """The time constant of that count's decay."""
    residue_s: float = 10.0
    """For this long after a change, a smaller one beside it may be its shadow or its remainder."""
    open_end_s: float = 15.0
    """For this long, a change may be one end of a move."""
    min_color_similarity: float = 0.6
    """The Bhattacharyya coefficient from which two changes are the two ends of one move."""
    max_difference_ratio: float = 0.35
    """A past crop matches the current one if their difference is under this fraction of the background's difference."""
    layer_occluded_fraction: float = 0.25
    """A placed object cannot be verified while this much of its surroundings is foreground."""
    same_content_correlation: float = 0.7
    """Two crops that correlate this well show the same object."""
    reliable_arrival_score: float = 0.25
    """The magnitude from which `RegionContrast.arrival_score` has the right sign."""
    min_present_correlation: float = 0.45
    """Shadows and nudges lower an object's correlation with its earlier image, but not below this."""
    max_identical_fill: float = 0.04
    """Of the box. Compression changes this much, and the faintest candidate four times as much."""
