"""The lookup behind every "where is X?": names and labels first, then search by description. Imports no model."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from argus_live.core.context import AppContext
from argus_live.queries.entity_resolver import PERSON, Entity
from argus_live.queries.lexicon import NOUNS
from argus_live.queries.objects import locate_objects
from argus_live.search.result import SearchResult
from memory.models import Object, Source, State

if TYPE_CHECKING:
    from argus_live.search.service import ObjectSearch

MAX_PHRASE_CHARS = 100


class ObjectLookup:
    def __init__(self, app_context: AppContext, get_search: Callable[[], "ObjectSearch | None"]) -> None:
        """`get_search` returns None if search by description is turned off."""
        self._app_context, self._get_search = app_context, get_search

    def find(
        self,
        entity: Entity,
        phrase: str,
        as_of: float,
        sources: Sequence[Source],
        *,
        look: bool = True,
    ) -> SearchResult:
        """The objects that `entity` names, or else that `phrase` describes. `look` allows a search of the video."""
        source_names = {source.name for source in sources}
        logged = tuple(obj for obj in locate_objects(self._app_context, entity, as_of) if obj.source in source_names)
        is_final = entity.is_enrolled or entity.is_mover or len(phrase) > MAX_PHRASE_CHARS or not sources
        if is_final or (logged and _is_reliable(logged[0], phrase)) or (search := self._get_search()) is None:
            return SearchResult(logged)
        result = search.search(phrase, as_of, sources, is_person=_describes_person(phrase), look=look)
        if not logged:
            return result
        in_view = (obj for obj in result.objects if obj.state is State.VISIBLE)
        confirmed = tuple(obj for obj in in_view if not obj.probable or obj.id == logged[0].id)
        return SearchResult(confirmed or logged, looked=result.looked)


def _is_reliable(found: Object, phrase: str) -> bool:
    """Whether the logged result needs no search. A departed object may be back, and a guessed label may be wrong."""
    is_guess = found.probable and found.label != phrase
    return bool(found.name) or not (is_guess or found.state in (State.GONE, State.UNWATCHED))


def _describes_person(phrase: str) -> bool:
    """Whether the head noun, which precedes any "with", "in" or participle, is a word for a person."""
    head_phrase = re.split(r" (?:with|in|who|wearing|carrying|holding) ", phrase, maxsplit=1)[0]
    return NOUNS.get(head_phrase.rpartition(" ")[2]) == PERSON.labels
