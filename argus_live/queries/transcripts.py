"""Transcript search: lexical, then fuzzy, then semantic."""

from dataclasses import replace
from itertools import islice

from argus_live.core.context import AppContext
from memory.errors import ArgusError
from memory.repositories.transcripts import (
    TranscriptFilter,
    TranscriptRepository,
    TranscriptSegment,
    extract_search_terms,
)
from memory.text_search import split_lowercase_words

MAX_RESULTS = 20
MAX_SEMANTIC_RESULTS = 3
"""The maximum number of semantic matches, which are less precise than lexical ones."""

MIN_FUZZY_SCORE = 86
"""RapidFuzz's score, of 100, for a phrase with one letter in seven misheard or misread."""
MIN_FUZZY_LETTERS = 7
"""A shorter query has too many fuzzy matches."""
MIN_COSINE_SIMILARITY = 0.3
"""MiniLM's cosine for a topic and a sentence about it is mostly above this; for unrelated ones, under 0.2."""

EMBEDDING_BATCH_SIZE = 64


def search_segments(app_context: AppContext, query: str, scope: TranscriptFilter) -> list[TranscriptSegment]:
    return search_lexical(app_context, query, scope) or search_semantic(app_context, query, scope)


def search_lexical(
    app_context: AppContext, query: str, scope: TranscriptFilter, limit: int = MAX_RESULTS
) -> list[TranscriptSegment]:
    segments = TranscriptRepository(app_context.database)
    return segments.find_matches(query, scope, limit) or _search_fuzzy(segments, query, scope)


def search_semantic(app_context: AppContext, query: str, scope: TranscriptFilter) -> list[TranscriptSegment]:
    segments = TranscriptRepository(app_context.database)
    if not extract_search_terms(query) or not list(islice(segments.iter_vectors(scope), 1)):
        return []

    import numpy as np

    from processors.text.embedder import SentenceEmbedder

    [requested] = SentenceEmbedder(app_context.models).embed([query])
    scores = ((float(np.frombuffer(vector, np.float32) @ requested), id) for id, vector in segments.iter_vectors(scope))
    best = sorted((pair for pair in scores if pair[0] >= MIN_COSINE_SIMILARITY), reverse=True)[:MAX_SEMANTIC_RESULTS]
    return [replace(segment, exact=False) for segment in segments.get_by_ids([id for _, id in best])]


def list_segments(
    app_context: AppContext, source: str, start: float, end: float, limit: int
) -> list[TranscriptSegment]:
    """Return the first `limit` segments of the range. Raises `ArgusError` if `source` does not exist."""
    app_context.sources.require(source)
    return TranscriptRepository(app_context.database).list_in_range(source, start, end, limit)


def list_speech(app_context: AppContext, source: str, start: float, end: float, limit: int) -> list[TranscriptSegment]:
    """Return the speech among the first `limit` segments of the range."""
    return [segment for segment in list_segments(app_context, source, start, end, limit) if segment.kind == "speech"]


def embed_segments(app_context: AppContext, source: str) -> None:
    """Embed the segments of `source` for semantic search. Without the model, only lexical search finds them."""
    from processors.text.embedder import SentenceEmbedder

    segments = TranscriptRepository(app_context.database)
    while texts := segments.get_unembedded_texts(source, EMBEDDING_BATCH_SIZE):
        try:
            vectors = SentenceEmbedder(app_context.models).embed(list(texts.values()))
        except ArgusError as error:
            app_context.publish_notice(f"{error} Until {source} is indexed again, it is searched by its words alone.")
            return
        segments.set_vectors({id: vector.tobytes() for id, vector in zip(texts, vectors, strict=True)})


def _search_fuzzy(segments: TranscriptRepository, query: str, scope: TranscriptFilter) -> list[TranscriptSegment]:
    """Spaces are ignored, since OCR drops them and transcription splits compounds."""
    from rapidfuzz.fuzz import partial_ratio

    requested = "".join(split_lowercase_words(query))
    if len(requested) < MIN_FUZZY_LETTERS:
        return []
    texts = ((id, "".join(split_lowercase_words(text))) for id, text in segments.iter_texts(scope))
    scores = {
        id: partial_ratio(requested, text) for id, text in texts if len(text) >= len(requested) * MIN_FUZZY_SCORE / 100
    }
    best = sorted((id for id in scores if scores[id] >= MIN_FUZZY_SCORE), key=lambda id: -scores[id])[:MAX_RESULTS]
    return [replace(segment, exact=scores[id] == 100) for id in best for segment in segments.get_by_ids([id])]
