"""The typed parts of a query, independent of its wording."""

import math
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from argus_live.core.time import TimeRange
from argus_live.queries.entity_resolver import PERSON, Entity
from argus_live.queries.lexicon import ANYONE, is_plural
from memory.geometry import Box
from memory.zones import find_zone

ANY_THING = Entity("thing")
"""The entity of "anything", "everything" and "things"."""

PERSONAL_PRONOUNS = frozenset({"he", "she", "they"})

POSSESSIVE_DETERMINERS = frozenset({"my", "our", "his", "her", "their", "your"})
DEFINITE_DETERMINERS = POSSESSIVE_DETERMINERS | {"the", "that", "this", "these", "those"}


class Truth(Enum):
    TRUE = auto()
    FALSE = auto()
    UNKNOWN = auto()

    @classmethod
    def from_evidence(cls, is_proven: bool, is_refuted: bool) -> "Truth":
        return cls.TRUE if is_proven else cls.FALSE if is_refuted else cls.UNKNOWN

    def negate(self) -> "Truth":
        return Truth.from_evidence(self is Truth.FALSE, self is Truth.TRUE)


@dataclass(frozen=True, slots=True)
class Quantifier:
    """A constraint on the number of objects that satisfy a predicate."""

    minimum: int = 1
    maximum: int | None = None
    is_universal: bool = False
    """Whether every matching object must satisfy it. `minimum` is then the stated total: 3 in "all three"."""

    @property
    def is_numeric(self) -> bool:
        """Whether it states a number, unlike "any", "no" and "all"."""
        return not self.is_universal and (self.minimum > 1 or bool(self.maximum))

    def evaluate(self, lower_bound: int, upper_bound: float) -> Truth:
        """Test a count that is only known to lie between `lower_bound` and `upper_bound`."""
        maximum = math.inf if self.maximum is None else self.maximum
        return Truth.from_evidence(
            self.minimum <= lower_bound and upper_bound <= maximum, upper_bound < self.minimum or lower_bound > maximum
        )


@dataclass(frozen=True, slots=True)
class NounPhrase:
    text: str
    """The whole phrase after the determiner, in lower case: "yellow snack bag", "man with the red bag"."""
    entity: Entity
    """What the log calls the whole phrase. It is not `known` if the phrase has `attributes`."""
    determiner: str = ""
    head: Entity | None = None
    """The known head noun of a phrase with `attributes`: "bag" in "yellow snack bag"."""
    attributes: tuple[str, ...] = ()
    """Modifiers that the log cannot verify: ("yellow", "snack")."""
    quantifier: Quantifier | None = None
    ordinal: int | None = None
    """1 for the first, 2 for the second, -1 for the last."""
    side: str | None = None
    """`left`, `center` or `right`, relative to the other matching objects."""

    @property
    def is_owned(self) -> bool:
        return self.determiner in POSSESSIVE_DETERMINERS

    @property
    def is_definite(self) -> bool:
        return self.determiner in DEFINITE_DETERMINERS

    @property
    def is_generic(self) -> bool:
        return self.entity == ANY_THING

    @property
    def is_plural(self) -> bool:
        return is_plural(self.text)

    @property
    def is_person(self) -> bool:
        return (self.head or self.entity).labels == PERSON.labels

    @property
    def requires_identity(self) -> bool:
        """Whether it picks out particular people ("Mum", "a stranger", "my guest"), which the log cannot do."""
        return self.is_person and (self.is_owned or self.entity.noun not in ANYONE)


class Relation(StrEnum):
    ON = "on"
    IN = "in"
    NEAR = "near"
    LEFT_OF = "left of"
    RIGHT_OF = "right of"
    ABOVE = "above"
    BELOW = "below"
    OCCLUDING = "occluding"
    """Under, behind or in front of. Boxes can refute these but never prove them."""


class Direction(Enum):
    FROM = auto()
    TO = auto()


@dataclass(frozen=True, slots=True)
class LocationConstraint:
    """One of: a user's zone, a part of the picture, a landmark, or (with only `words`) an unknown location."""

    words: str
    """With its preposition, for use in a reply."""
    zone: str | None = None
    cells: tuple[str, ...] = ()
    """The cells of the grid that make up a part of the picture."""
    landmark: Entity | None = None
    relation: Relation = Relation.ON
    landmark_phrase: NounPhrase | None = None
    direction: Direction | None = None
    """Whether it is the origin or the destination of a move."""

    @property
    def name(self) -> str:
        return self.landmark_phrase.text if self.landmark_phrase else self.words.partition(" the ")[2] or self.words

    def covers(self, box: Box) -> bool:
        return find_zone(box, ()) in self.cells


class Predicate(Enum):
    PRESENT = auto()
    ABSENT = auto()
    BACK = auto()
    IN_PLACE = auto()
    """At the position that it had at the start of the time range."""
    ARRIVED = auto()
    DEPARTED = auto()
    MOVED = auto()
    PICKED_UP = auto()
    TOUCHED = auto()
    LEFT_BEHIND = auto()
    STAYED = auto()


@dataclass(frozen=True, slots=True)
class Proposition:
    """The content of a yes/no question."""

    subject: NounPhrase
    predicate: Predicate
    location: LocationConstraint | None = None
    actor: NounPhrase | None = None
    is_past: bool = False
    """For `PRESENT`: whether any time in the range counts, or only its last instant."""
    is_negated: bool = False
    """Whether the wording is negative ("didn't it move?"), which makes a bare yes or no ambiguous."""
    exceeds_view: bool = False
    """Whether it concerns more than the cameras see ("is anyone home?"), so that absence cannot be proven."""
    duration_s: tuple[float, float] | None = None
    """For `STAYED`: the exclusive minimum and maximum."""
    occurrences: Quantifier | None = None
    """As in "was it taken more than once?"."""
    is_simultaneous: bool = False
    """As in "were there ever two people at once?"."""
    rank: int | None = None
    """1 in "was it taken first?", -1 in "was it taken last?"."""
    before: "Proposition | None" = None
    after: "Proposition | None" = None
    conjunct: NounPhrase | None = None
    """A second subject, joined by "and" or, with `is_disjunction`, by "or"."""
    is_disjunction: bool = False


class Statistic(Enum):
    LONGEST_STAY = auto()
    SHORTEST_STAY = auto()
    AVERAGE_STAY = auto()
    TOTAL_STAY = auto()
    STAY_COUNT = auto()
    EMPTY_TIME = auto()
    LONGEST_VACANCY = auto()
    PEAK_OCCUPANCY = auto()
    BUSIEST_HOUR = auto()
    LONGEST_ABSENCE = auto()
    MOST_REMOVED = auto()
    USUAL_LOCATION = auto()
    COUNT_CHANGE = auto()


@dataclass(frozen=True, slots=True)
class Aggregate:
    statistic: Statistic
    baseline: TimeRange | None = None
    """For `COUNT_CHANGE`: the time to compare with."""
    direction: int = 0
    """For `COUNT_CHANGE`: 1 asks whether there are more, -1 whether fewer, 0 only for both counts."""
    duration_s: tuple[float, float] | None = None
    """For `STAY_COUNT`: the exclusive minimum and maximum."""
