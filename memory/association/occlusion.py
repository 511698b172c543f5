"""Hysteresis and debouncing of the `hidden` and `revealed` events of resting objects."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from memory.association.config import ASSOCIATION
from memory.geometry import Box
from memory.models import EventType
from memory.repositories.backgrounds import Cover


def compute_occluded_fraction(occlusion_mask: Cover, box: Box) -> float:
    return float(occlusion_mask[box.to_slices(occlusion_mask.shape[1], occlusion_mask.shape[0])].mean())


class OcclusionMonitor:
    """Debounces the occlusion of one object."""

    def __init__(self) -> None:
        self._since: float | None = None

    def update(self, time: float, fraction: float, *, hidden: bool) -> tuple[EventType, float] | None:
        """Return the event that is now confirmed, if any, with its start time."""
        if not (fraction <= ASSOCIATION.revealed_fraction if hidden else fraction >= ASSOCIATION.hidden_fraction):
            self._since = None
            return None
        since = self._since = time if self._since is None else self._since
        if time - since < (ASSOCIATION.revealed_s if hidden else ASSOCIATION.hidden_s):
            return None
        self._since = None
        return EventType.REVEALED if hidden else EventType.HIDDEN, since


def replay_occlusions(
    box: Box, occlusion_masks: Iterable[tuple[float, Cover]], end: float
) -> Iterator[tuple[EventType, float]]:
    """The occlusion events of an object in `box`. Each of `occlusion_masks` applies until the next."""
    monitor, hidden = OcclusionMonitor(), False
    occluded_fractions = [
        (time, compute_occluded_fraction(occlusion_mask, box)) for time, occlusion_mask in occlusion_masks
    ]
    for (time, fraction), (until, _) in pairwise([*occluded_fractions, (end, 0)]):
        if transition := monitor.update(time, fraction, hidden=hidden) or monitor.update(
            until, fraction, hidden=hidden
        ):
            hidden = not hidden
            yield transition
