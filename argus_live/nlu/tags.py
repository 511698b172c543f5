"""The result of tagging a question: its symbol sequence, entities and locations."""

import re
from dataclasses import dataclass, field

from argus_live.core.time import TimeRange
from argus_live.nlu.keywords import (
    RELATIONS,
    Tag,
)
from argus_live.nlu.slots import Mention
from argus_live.queries.entity_resolver import Entity
from argus_live.queries.models import LocationConstraint

_NAMED = "(OBJECT|MOVER|ACTOR|IT|ANYTHING)"
_UNFINISHED = (
    rf"^(WHERE|WHEN|WHAT|WHO|HOW_\w+)( [a-z]+)?$|^[a-z]+( SCENE| SEE)?$|^HOW_MANY {_NAMED}( [a-z]+)?$"
    rf"|^((WHEN|HOW_LONG|WHAT|WHETHER) )?([a-z]+ )?((FIRST|LAST) )?{_NAMED}$|(do|did|does|has|have) {_NAMED}$"
    r"|^(WHERE|WHEN) [a-z]+ (ACTOR )?(LAST )?(PUT|LEAVE|SEE|MOVE)$"
)


@dataclass(frozen=True, slots=True)
class Token:
    symbol: str
    """Its entry in `Tags.shape`, or "" if it has none."""
    text: str


@dataclass(slots=True)
class Tags:
    words: list[str]
    """Without the time expression."""
    time_range: TimeRange | None = None
    shape: list[str] = field(default_factory=list)
    """The tags other than `FILLER`, the auxiliary verbs, and `OBJECT`, `MOVER` or `LOCATION` per name, in order."""
    tokens: list[Token] = field(default_factory=list)
    """A partition of `words`."""
    mentions: list[Mention] = field(default_factory=list)
    locations: list[LocationConstraint] = field(default_factory=list)
    source: str | None = None
    ordinal: int | None = None
    number: int | None = None
    unknown_words: list[str] = field(default_factory=list)
    fuzzy_matches: dict[str, str] = field(default_factory=dict)
    """Maps each fuzzily matched phrase to the noun that it was matched to."""
    is_complete: bool = False
    """Whether a grammar rule consumed `words`, in which case they are not tagged."""
    is_negated: bool = False
    """As in "didn't it move?"."""
    modifier_indexes: list[int] = field(default_factory=list)
    """The positions in `words` of each word that is among `RESTRICTIVE_WORDS`."""
    modifiers: list[str] = field(default_factory=list)
    """Those of them that precede a noun."""

    @property
    def keyword_tags(self) -> set[Tag]:
        return {symbol for symbol in self.shape if isinstance(symbol, Tag)}

    @property
    def is_unfinished(self) -> bool:
        """Whether the words are probably an incomplete sentence: "when did the cup", "is there"."""
        if self.time_range or self.is_complete:
            return False
        ends_with_connective = self.words[-1] in RELATIONS or self.words[-1] in (
            "when",
            "after",
            "since",
            "for",
            "about",
            "many",
        )
        return ends_with_connective or self.matches_shape(_UNFINISHED)

    def matches_shape(self, pattern: str) -> bool:
        """Whether the pattern matches some whole symbols of the shape."""
        return bool(re.search(rf"\b(?:{pattern})\b", " ".join(self.shape)))

    def has_word(self, *words: str) -> bool:
        return not set(words).isdisjoint(self.words)

    def add_mention(self, subject: Entity, determiner: str) -> None:
        if self.mentions and self.shape[-1] is Tag.RATHER:
            self.mentions.pop()
        self.mentions.append(Mention(subject, determiner))
        self.shape.append("MOVER" if subject.is_mover else "OBJECT")
