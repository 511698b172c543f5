"""The result of evaluating a yes/no question."""

from dataclasses import dataclass
from enum import Enum, auto

from argus_live.queries.models import Truth
from memory.models import Event, Object
from memory.repositories.statistics import Stay


class Limitation(Enum):
    """Why an evaluation is `UNKNOWN`."""

    UNWATCHED = auto()
    IDENTITY = auto()
    UNSUPPORTED = auto()
    UNRESOLVED_SUBJECT = auto()
    UNRESOLVED_LOCATION = auto()
    INCONCLUSIVE = auto()


@dataclass(frozen=True, slots=True)
class Evaluation:
    truth: Truth
    limitation: Limitation | None = None
    objects: tuple[Object, ...] = ()
    """What the subject matched, at the instant asked about. Those that satisfy the predicate come first."""
    events: tuple[Event, ...] = ()
    """The evidence, newest first."""
    stays: tuple[Stay, ...] = ()
    count: int = 0
    """The number of objects or stays that satisfy the predicate."""
