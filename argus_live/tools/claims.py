"""The typed queries of the direct answerer, for a model or an MCP client."""

from dataclasses import dataclass

from argus_live.nlu.normalization import normalize_text
from argus_live.nlu.proposition_grammar import parse_proposition
from argus_live.nlu.tagger import Tagger
from argus_live.queries.entity_resolver import Vocabulary
from argus_live.queries.propositions import PropositionEvaluator
from argus_live.queries.scope import build_recent_scope, build_scope, measure_watched_time
from argus_live.queries.selection import Selector
from argus_live.queries.sources import (
    validate_source_name,
)
from argus_live.queries.visits import VisitStatistics, compute_visit_statistics, list_stays
from argus_live.tools.arguments import ShortText, SourceName, Timestamp
from argus_live.tools.context import ToolContext
from memory.errors import ArgusError
from memory.models import Event, Object

MAX_RECORDS = 8


@dataclass(frozen=True, slots=True)
class ClaimResult:
    truth: str
    limitation: str | None
    objects: tuple[Object, ...]
    events: tuple[Event, ...]


@dataclass(frozen=True, slots=True)
class VisitReport:
    statistics: VisitStatistics | None
    unwatched_s: float


def check_claim(
    context: ToolContext, as_of: float, question: ShortText, source: SourceName | None = None
) -> ClaimResult:
    """Check a yes/no question against the log: true, false, or unknown with the reason. Unknown is never a no.

    Args:
        question: Positive and in English, such as "are all the cups back?" or "did anyone come after 10 pm?".
    """
    app_context = context.app_context
    tagger = Tagger(app_context, as_of, validate_source_name(app_context, source))
    query = parse_proposition(" ".join(normalize_text(question).split()), tagger, None)
    if query is None or query.proposition is None or query.proposition.is_negated or query.proposition.conjunct:
        raise ArgusError("The log cannot check that. Ask about one subject's presence, position, arrival or move.")
    scope = build_scope(app_context, as_of, query.time_range, query.source)
    selector = Selector(app_context, tagger.vocabulary, scope, lambda _: ())
    result = PropositionEvaluator(app_context, scope, selector).evaluate(query.proposition)
    limitation = result.limitation.name.lower() if result.limitation else None
    return ClaimResult(result.truth.name.lower(), limitation, result.objects[:MAX_RECORDS], result.events[:MAX_RECORDS])


def get_visit_statistics(
    context: ToolContext,
    as_of: float,
    name: ShortText = "person",
    start: Timestamp | None = None,
    end: Timestamp | None = None,
    source: SourceName | None = None,
) -> VisitReport:
    """Visits, by default in the last 24 hours: count, longest, average and total stay, peak and busiest hour."""
    app_context = context.app_context
    scope = build_recent_scope(app_context, as_of, start, end, source)
    stays = list_stays(app_context, Vocabulary(app_context).resolve(name), scope)
    return VisitReport(compute_visit_statistics(stays), measure_watched_time(app_context, scope)[1])
