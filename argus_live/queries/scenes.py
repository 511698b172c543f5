"""Beam search of the video tree for the scenes that best match a question."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from argus_live.core.context import AppContext
from argus_live.queries.transcripts import list_segments, search_lexical, search_semantic
from memory.models import Event
from memory.repositories.coverage import CoverageRepository
from memory.repositories.transcripts import TranscriptFilter, TranscriptSegment, extract_search_terms
from memory.repositories.video_tree import Level, Node, VideoTreeRepository
from memory.text_search import MAX_SEARCH_WORDS

MAX_SCENE_ITEMS = 20
"""The limit on the events, and on the transcript segments, of one scene."""

BEAM_WIDTH = 4
"""The number of nodes that are expanded on each level."""

TITLE_WEIGHT, DETECTION_WEIGHT, LEXICAL_WEIGHT, SEMANTIC_WEIGHT = 1.0, 2.0, 3.0, 1.0
"""The weights of a title keyword, an event of a named object, a transcript word and a semantic match."""


@dataclass(frozen=True, slots=True)
class Route:
    source: str
    nodes: tuple[Node, ...]
    """The path from a root of the outline to a scene."""


@dataclass(frozen=True, slots=True)
class SceneMatch:
    """The path through the tree to a scene, with the scene's events and transcript segments."""

    signposts: tuple[Node, ...]
    events: tuple[Event, ...]
    passages: tuple[TranscriptSegment, ...]
    fully_examined: bool


def list_nodes(
    app_context: AppContext, source: str, start: float | None, end: float | None, below: Level | None, as_of: float
) -> list[Node]:
    """Return one level of the tree, up to `as_of`. Raises `ArgusError` if `source` does not exist."""
    app_context.sources.require(source)
    nodes = VideoTreeRepository(app_context.database).list_level(source, start, end, below)
    return [node for node in nodes if node.start <= as_of]


def find_scenes(app_context: AppContext, question: str, as_of: float) -> list[SceneMatch]:
    """Return the scenes that best match `question`, best first."""
    tree, coverage, scenes = VideoTreeRepository(app_context.database), CoverageRepository(app_context.database), []
    for route in rank_routes(app_context, question, as_of):
        start, end = route.nodes[-1].start, min(route.nodes[-1].end, as_of)
        events = app_context.event_log.list_events(source=route.source, since=start, until=end, limit=MAX_SCENE_ITEMS)
        segments = list_segments(app_context, route.source, start, end, MAX_SCENE_ITEMS)
        gaps = coverage.list_unexamined_ranges(route.source, start, end)
        path = tuple(tree.add_title(route.source, node) for node in route.nodes)
        scenes.append(SceneMatch(path, tuple(events), tuple(segments), not gaps))
    return scenes


def rank_routes(app_context: AppContext, question: str, as_of: float) -> tuple[Route, ...]:
    """Return the routes, best first. Results are cached by keywords and tree revision."""
    sources = app_context.sources.list_all()
    # Clamping `as_of` to the last watched time gives all later calls the same cache key.
    until = min(as_of, max((source.watched_until for source in sources), default=as_of))
    return _search_tree(
        app_context,
        VideoTreeRepository(app_context.database).get_revision(),
        " ".join(extract_search_terms(question)[:MAX_SEARCH_WORDS]),
        until,
    )


@lru_cache(maxsize=256)
def _search_tree(app_context: AppContext, revision: int, question: str, until: float) -> tuple[Route, ...]:
    tree, scope, words = VideoTreeRepository(app_context.database), TranscriptFilter(until), question.split()
    names = {*words, *(word.removesuffix("s") for word in words), *map(" ".join, pairwise(words))}
    segments = [(LEXICAL_WEIGHT, search_lexical(app_context, word, scope)) for word in words] + [
        (SEMANTIC_WEIGHT, search_semantic(app_context, question, scope))
    ]
    hits = [(weight, sorted((segment.source, segment.start) for segment in found)) for weight, found in segments]
    hits.append((DETECTION_WEIGHT, sorted(tree.find_detections(names, until))))

    def score_node(source: str, node: Node) -> float:
        return TITLE_WEIGHT * len(names.intersection(extract_search_terms(node.title))) + sum(
            weight
            for weight, timestamps in hits
            if bisect_left(timestamps, (source, node.start)) < bisect_left(timestamps, (source, node.end))
        )

    def select_best(candidates: list[Route]) -> list[Route]:
        """Rank by a node's score, then its ancestors' scores, then recency. Return the best `BEAM_WIDTH`."""
        ranked = [
            ([score_node(route.source, node) for node in route.nodes[::-1]], route.nodes[-1].start, route)
            for route in candidates
            if route.nodes[-1].start <= until
        ]
        ranked.sort(key=lambda item: item[:2], reverse=True)
        scoring = [route for scores, _, route in ranked if scores[0]]
        return (scoring or [route for scores, _, route in ranked if any(scores)])[:BEAM_WIDTH]

    def expand_route(route: Route) -> list[Route]:
        node = route.nodes[-1]
        if node.kind == "scene":
            return [route]
        return [Route(route.source, (*route.nodes, child)) for child in tree.list_outline(route.source, node)]

    found = select_best(
        [
            Route(source.name, (node,))
            for source in app_context.sources.list_all()
            for node in tree.list_outline(source.name)
        ]
    )
    while any(route.nodes[-1].kind != "scene" for route in found):
        found = select_best([child for route in found for child in expand_route(route)])
    return tuple(found)
