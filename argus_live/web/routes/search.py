"""Search for objects by description."""

from typing import Annotated

from fastapi import APIRouter, Query
from typing_extensions import TypedDict

from argus_live.core.serializers import ObjectRecord, serialize_object
from argus_live.queries.entity_resolver import Vocabulary, strip_determiner
from argus_live.queries.sources import list_sources
from argus_live.search.lookup import MAX_PHRASE_CHARS
from argus_live.web.dependencies import DECODING, Context, OptionalName, OptionalTime

router = APIRouter(prefix="/api", tags=["Things"])


class SearchResponse(TypedDict):
    objects: list[ObjectRecord]
    candidates: list[ObjectRecord]
    ready: bool


@router.get("/search", dependencies=[DECODING])
def search_objects(
    context: Context,
    phrase: Annotated[str, Query(min_length=1, max_length=MAX_PHRASE_CHARS, pattern=r"\w")],
    source: OptionalName = None,
    at: OptionalTime = None,
    look: bool = True,
) -> SearchResponse:
    """The objects that a phrase such as "red mug" describes. `look=false` searches the log only, not the video."""
    entity, sources = Vocabulary(context.app_context).resolve(phrase), list_sources(context.app_context, source)
    result = context.services.object_lookup.find(
        entity, strip_determiner(phrase), context.parse_timestamp(at or "now"), sources, look=look
    )
    return SearchResponse(
        objects=[serialize_object(obj) for obj in result.objects],
        candidates=[serialize_object(obj) for obj in result.candidates],
        ready=result.is_ready,
    )
