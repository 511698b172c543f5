"""The brief of one day."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query

from argus_live.core.serializers import EventRecord, serialize_event
from argus_live.core.time.time_range import get_day_range, to_local_datetime
from argus_live.nlg.brief import describe_item, describe_overview
from argus_live.nlg.events import ResponseGenerator
from argus_live.queries.brief import BriefKind, build_brief
from argus_live.queries.scope import build_scope
from argus_live.web.dependencies import Context, OptionalName

router = APIRouter(prefix="/api", tags=["The log"])

Day = Annotated[date | None, Query(ge=date(1971, 1, 1), le=date(2099, 12, 31))]


@dataclass
class BriefItemResponse:
    kind: BriefKind
    unusual: bool
    text: str
    event: EventRecord


@dataclass
class BriefResponse:
    day: date
    overview: str
    items: list[BriefItemResponse]
    omitted: int


@router.get("/brief")
def get_brief(context: Context, day: Day = None, source: OptionalName = None) -> BriefResponse:
    """What happened on one day (by default the latest), the unusual first."""
    app_context = context.app_context
    now = app_context.now(source)
    day = day or to_local_datetime(now).date()
    brief = build_brief(app_context, build_scope(app_context, now, get_day_range(day), source))
    generator = ResponseGenerator(app_context, now)
    items = [
        BriefItemResponse(
            brief_item.kind,
            brief_item.is_unusual,
            describe_item(brief_item, generator),
            serialize_event(brief_item.event),
        )
        for brief_item in brief.items
    ]
    return BriefResponse(day, describe_overview(brief), items, brief.omitted_count)
