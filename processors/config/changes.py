"""When a region is evaluated, and from which probability it is a change."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ChangeConfig:
    settle_s: float = 0.6
    """A region is evaluated once it has had no motion for this long."""
    settle_at_person_s: float = 1.4
    """The same inside a person's box, where most of what pauses is a hand or a sleeve."""
    max_moving_fraction: float = 0.12
    """A box is at rest while less of it moves: fine textures flicker, and a hand may overlap its corner."""
    retry_s: float = 1.0
    """The shortest interval between two evaluations of one region."""
    absorb_s: float = 2.0
    """An unexplained region away from people joins the background after this long."""
    absorb_large_s: float = 20.0
    """The same for a large one, which may be a person whom the detector missed."""
    large_area: float = 0.02
    """The area from which a region waits for `absorb_large_s`."""
    min_object_side: float = 0.011
    """Of the frame's longer side: 14 px at 720p."""
    min_object_side_px: int = 9
    """Anything shorter in the decoded frame is a glint or a compression block."""
    max_object_area: float = 0.2
    """A larger change is furniture, a door or a person."""
    accept_probability: float = 0.5
    """A candidate with this probability is reported as an arrival or a removal."""
    tentative_probability: float = 0.25
    """A candidate with this probability is reported only as one end of a move whose other end is accepted."""
    negligible_probability: float = 0.05
    decisive_probability: float = 0.95
    """Pixels and YOLO alone decide a candidate outside these two probabilities. SigLIP verifies the rest."""
    improbable_probability: float = 0.2
    verifier_budget: tuple[float, float] = (40, 0.15)
    """Inferences of SigLIP and OWL-ViT: the burst, and the refill per second of video. It bounds a busy room's CPU."""
    improbable_budget: tuple[float, float] = (5, 0.02)
    """The same for candidates under `improbable_probability`, of which one in fifty is a change."""
    naming_margin: float = 0.15
    """YOLO labels an object only if its score beats `detect.confidence` by this. A wrong label is worse than none."""
    reach: float = 0.05
    """A change is attended if a person's box came this near."""
    reach_s: float = 4.0
    """How long before the change settled that person may have been there."""
