"""Thresholds of association. Lengths and areas are fractions of the frame."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class AssociationConfig:
    hidden_fraction: float = 0.6
    """An object is hidden while this much of its box is covered."""
    revealed_fraction: float = 0.15
    """It is in view while less than this is. The gap is hysteresis."""
    hidden_s: float = 1.2
    """A passing person occludes an object for less than this, and causes no event."""
    revealed_s: float = 0.9
    """Longer than a change takes to settle, so an object taken during an occlusion is never logged as revealed."""
    min_disturbed_fraction: float = 0.25
    """A resting object can match a handheld detection if this fraction of its box is foreground."""
    carry_timeout_s: float = 20.0
    """An object that is neither detected in a hand nor placed for this long is logged as gone."""
    carrier_exit_timeout_s: float = 1.5
    """The time allowed after the carrier's exit for an object that they placed to become static."""
    max_exit_delay_s: float = 0.5
    """The maximum interval from the last observation of a carried object to its `disappeared` timestamp."""
    container_margin: float = 0.03
    """The maximum distance, as a fraction of the frame, between a container and an object inferred to be inside it."""
    min_hand_fraction: float = 0.02
    """Motion over this much of the frame may be a hand that the detector missed."""
    max_hand_dwell_s: float = 3.0
    """Such a hand stays at one position for no longer than this."""
    hand_timeout_s: float = 1.1
    """It is gone after this long without motion."""
    max_move_interval_s: float = 15.0
    """The maximum interval between the removal and the arrival of one move, in either order."""
    tentative_lag_s: float = 4.0
    """A tentative removal explains an earlier arrival only within this time."""
    fragment_lag_s: float = 1.0
    """The largest difference in time between two fragments of one change."""
    fragment_gap: float = 0.02
    """The largest gap between them."""
    max_size_ratio: float = 2.2
    """The apparent size of an object that is carried across a room rarely changes by a larger factor."""
    min_match_margin: float = 1.0
    """A match whose log-odds exceed the runner-up's, or 0, by less than this is doubtful."""
    same_position_iou: float = 0.5
    """Two boxes with this IoU are one position, so going from one to the other is no move."""
    removal_iou: float = 0.25
    """An accepted removal with this IoU is that of a known object."""
    max_cooccurrence_s: float = 2.0
    """Objects visible together for longer than this are distinct. The two ends of one move can overlap by less."""
    min_same_object_similarity: float = 0.9
    """A similarity reached by 1 in 30 pairs of similar objects, and by 3 in 4 pairs of views of one object."""
    partial_track_delay_s: float = 1.5
    """An entering person is partial at first. A track that is still partial after this long is logged as a hand."""
    hand_resume_timeout_s: float = 600.0
    """A partial track that starts within this interval of the previous one resumes its visit."""
    track_resume_timeout_s: float = 5.0
    """A track that starts this soon after a nearby one ended is the same person, emerging from an occlusion."""
    zone_debounce_s: float = 1.0
    """A track must stay in another zone for this long to have moved there."""
    zone_margin: float = 0.02
    """How far past a zone border a track must be, so that standing on the border causes no events."""
    exit_margin: float = 0.04
    """A track that ends this near an edge has left by it."""


ASSOCIATION = AssociationConfig()
