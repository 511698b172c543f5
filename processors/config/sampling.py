"""Which frames are decoded, processed and evaluated."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SamplingConfig:
    frame_interval_s: float = 0.2
    """Five frames per second separate crossing tracks. `ObjectTracker.interval_multiplier` usually lowers the rate."""
    max_damage_s: float = 10.0
    """Damaged frames are skipped for no longer, so that a stream that always loses packets is still watched."""
    restart_delay_s: float = 3.0
    """Frames are skipped for this long after one has raised an error."""
    max_decode_gap_s: float = 2.05
    """The maximum interval between decoded frames, so that a change that lasts two seconds cannot be missed."""
    min_keyframe_gap_s: float = 0.9
    """Keyframes that are closer together than this are skipped."""
    burst_size_ratio: float = 2.0
    """A packet this many times larger than the largest ones of a static scene indicates motion."""
    burst_floor_bytes: int = 150
    """A noiseless static scene encodes to very few bytes, so a ratio alone would give false bursts."""
    active_after_settling_s: float = 0.6
    """How long after the last motion has settled every packet is still decoded, so that its change is evaluated."""
    reporting_s: float = 3.0
    """How long after the last motion track updates are still sent, so that association observes the end of activity."""
    evaluation_interval_s: float = 0.33
    """Between comparisons with the background, during motion."""
    quiet_evaluation_interval_s: float = 1.5
    """The same while there is only static foreground."""
    idle_evaluation_interval_s: float = 10.0
    """The same when only the illumination can have changed."""
    second_scan_delay_s: float = 4.0
    """A new view is scanned again after this long, when exposure is stable and objects near people are at rest."""
    active_scan_interval_s: float = 30.0
    """Between full-frame scans after a disturbance that no change explains."""
    idle_scan_interval_s: float = 300.0
    """The same without one."""
    unstable_scan_interval_s: float = 3.0
    """The same while the camera moves, when scans are the only source of objects."""
