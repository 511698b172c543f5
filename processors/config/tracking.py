"""People, animals and vehicles."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TrackingConfig:
    crowd_track_count: int = 3
    """More tracks than this are a crowd."""
    crowd_interval_multiplier: int = 3
    """In a crowd some track is always new or close to another, and detection costs the most."""
    untracked_fraction: float = 0.06
    """While this fraction of the frame is untracked foreground, the detector also runs at full size."""
    full_detection_interval_s: float = 5.0
    """The interval of those runs."""
    min_person_height_px: int = 40
    """The detector is reliable on a person who is this tall in its input."""
    stationary_interval_s: float = 2.0
    """The detection interval for stationary tracks."""
    backoff_interval_s: float = 1.0
    """The detection interval for motion that matches no track: leaves, rain, a fan."""
    backoff_empty_count: int = 10
    """It applies after this many such runs."""
    moving_fraction: float = 0.2
    """A track is stationary while less than this fraction of its box has changed."""
    static_fraction: float = 0.03
    """A track is motionless while less than this fraction of its box has moved."""
    lost_timeout_s: float = 2.5
    """How long a track survives an occlusion."""
    exit_timeout_s: float = 0.8
    """The same for a track last seen at the frame's edge, where there is no foreground now."""
    max_toy_area: float = 0.02
    """An animal or vehicle that fills less of the image than this may be a toy."""
    min_static_score: float = 0.7
    """A static detection starts a track only from this score, since it may be a coat."""
    max_vehicle_area: float = 0.5
    """A vehicle or a wild animal starts a track only under this area. YOLO calls a close person a train."""
    min_held_s: float = 0.7
    """An object is reported as held after it has been detected in a hand for this long."""
    min_held_area: float = 0.003
    """As a fraction of the frame. Smaller handheld detections are mostly false."""
