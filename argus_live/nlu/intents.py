"""Intents, parsed queries and the dialog state."""

from dataclasses import dataclass
from enum import Enum, auto

from argus_live.core.messages import Answer
from argus_live.core.time import TimeRange
from argus_live.nlu.keywords import DEFINITE, OWNED, Tag
from argus_live.queries.entity_resolver import Entity
from argus_live.queries.models import Aggregate, LocationConstraint, NounPhrase, Proposition


class Intent(Enum):
    WHERE = auto()
    SEE = auto()
    EXISTS = auto()
    COUNT = auto()
    HOW_OFTEN = auto()
    WHEN = auto()
    HOW_LONG = auto()
    CHANGED = auto()
    SUMMARY = auto()
    READ = auto()
    VERIFY = auto()
    AGGREGATE = auto()
    BRIEF = auto()


@dataclass(frozen=True, slots=True)
class Anchor:
    """A time range relative to an event: "after the bag went"."""

    side: str
    """`before`, `after`, `since`, `when`, or `during` the visit that it began."""
    event: "ParsedQuery"


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    intent: Intent
    keyword_tags: frozenset[Tag] = frozenset()
    subject: Entity | None = None
    others: tuple[Entity, ...] = ()
    """Further coordinated subjects: "my keys and my wallet"."""
    determiner: str = ""
    action: Tag | None = None
    time_range: TimeRange | None = None
    anchor: Anchor | None = None
    location: LocationConstraint | None = None
    source: str | None = None
    ordinal: int | None = None
    """1 for the first, 2 for the second, and so on. The last is the default."""
    number: int | None = None
    """The cardinal in "are there three bottles?"."""
    modifiers: tuple[str, ...] = ()
    actor: NounPhrase | None = None
    """The person said to have handled `subject`, if a keyword parse names one."""
    is_negated: bool = False
    is_past: bool = False
    is_present: bool = False
    """A question with no verb is neither `is_past` nor `is_present`."""
    is_yes_no: bool = False
    object_id: int | None = None
    """The referent of "it"."""
    step_from: int | None = None
    """For "and before that?": the id of the previous answer's reference event."""
    phrase: NounPhrase | None = None
    """The whole noun phrase of `subject`, if a grammar rule parsed it."""
    proposition: Proposition | None = None
    aggregate: Aggregate | None = None

    @property
    def is_definite(self) -> bool:
        return self.determiner in DEFINITE

    @property
    def is_owned(self) -> bool:
        return self.determiner in OWNED


@dataclass(frozen=True, slots=True)
class DialogState:
    """The referents that a follow-up question can use."""

    subject: Entity | None = None
    determiner: str = "the"
    object_id: int | None = None
    question: ParsedQuery | None = None
    event: int | None = None
    answer: Answer | None = None
    """The previous answer, with the candidates that a yes or a no refers to."""
