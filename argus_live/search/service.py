"""Finds objects by description: in the stored embeddings, then in the present frames, then in earlier ones."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from argus_live.inference.open_vocabulary import OpenVocabularyProvider
from argus_live.queries.lexicon import is_same_kind
from argus_live.recording.reader import RecordingReader
from argus_live.search.embedding_index import EmbeddingIndex
from argus_live.search.registry import ObjectRegistry, find_at
from argus_live.search.result import SearchResult, video_search_listener
from memory.database import Database
from memory.errors import ArgusError
from memory.geometry import Box
from memory.labels import FURNITURE, UNNAMED
from memory.models import FOUND_BY_SEARCH, EventType, Object, Source, State
from memory.repositories.events import ARRIVALS, EventRepository
from memory.repositories.scans import SCAN_QUALITY, SCAN_SIDE_PX, Scan, ScanRepository
from processors.imaging.photometry import measure_changed_fraction
from processors.media.images import from_jpeg, limit_longest_side, to_jpeg
from processors.open_vocabulary.scoring import PhraseScorer, RegionMatch

CERTAIN_LOG_ODDS, PROBABLE_LOG_ODDS = 0.85, -0.4
"""A statement from 70%, and "probably" from 40%, of a phrase that may as well be absent."""
CANDIDATE_LOG_ODDS = -3.0
PLACED_LOG_ODDS = 1.2
"""Users ask for placed objects far more often than for objects that never moved."""
CONTEXT_LOG_ODDS = -1.2
"""The stored crop of an object that was never placed may match because of an object on it or beside it."""
WORN_LOG_ODDS = -3.0
"""A region classified as a body part is worn clothing or a false positive."""
PERSON_LOG_ODDS = -1.5
"""Anyone matches a description of a person better than the household vocabulary does."""
RUNNER_UP_LOG_ODDS = 1.0
"""Matches within this of the best are mentioned too."""
REGIONS_VERIFIED = 5
"""For each present frame, and for all earlier frames together."""
MAX_SOURCES = 4
MAX_RESULTS = 3


@dataclass(frozen=True, slots=True)
class _Hit:
    log_odds: float
    known: Object | None
    scan: Scan | None = None
    region: RegionMatch | None = None


class ObjectSearch:
    def __init__(
        self, database: Database, models: OpenVocabularyProvider, registry: ObjectRegistry, recordings: RecordingReader
    ) -> None:
        self._models, self._registry, self._recordings = models, registry, recordings
        self._event_log, self._scans, self._index = (
            EventRepository(database),
            ScanRepository(database),
            EmbeddingIndex(database),
        )
        self._video_lock = threading.Lock()

    def search(
        self, phrase: str, as_of: float, sources: Sequence[Source], *, is_person: bool = False, look: bool = True
    ) -> SearchResult:
        """With `look`, the video is searched unless the log has a certain match in view. A new match is logged."""
        phrase = " ".join(phrase.casefold().split())
        if (scorer := self._models.get_scorer()) is None:
            return SearchResult(is_ready=False)
        rejected_ids = self._event_log.get_rejected_ids(phrase)
        hits = [] if is_person else self._search_log(scorer, phrase, as_of, sources, rejected_ids)
        looked = False
        if look and not any(_is_in_view(hit) and hit.log_odds >= CERTAIN_LOG_ODDS + PLACED_LOG_ODDS for hit in hits):
            with self._video_lock:
                frame_hits, looked = self._search_video(scorer, phrase, as_of, sources, hits, is_person=is_person)
                hits += [hit for hit in frame_hits if not (hit.known and hit.known.id in rejected_ids)]
                return replace(self._build_result(hits, as_of), looked=looked)
        return self._build_result(hits, as_of)

    def _search_log(
        self, scorer: PhraseScorer, phrase: str, as_of: float, sources: Sequence[Source], rejected_ids: set[int]
    ) -> list[_Hit]:
        names, hits = {source.name for source in sources}, []
        ranked = sorted(self._index.search(phrase, scorer).items(), key=lambda item: -item[1])
        for object_id, log_odds in ranked:
            known = None if object_id in rejected_ids else self._event_log.get_object(object_id, as_of)
            if (
                known
                and known.source in names
                and not (known.name and not known.probable and phrase not in known.name.casefold())
            ):
                hits.append(_Hit(log_odds + (self._get_prior(known, as_of) or CONTEXT_LOG_ODDS), known))
            if len(hits) >= MAX_RESULTS and log_odds < PROBABLE_LOG_ODDS - PLACED_LOG_ODDS:
                break
        return hits

    def _search_video(
        self,
        scorer: PhraseScorer,
        phrase: str,
        as_of: float,
        sources: Sequence[Source],
        log_hits: Sequence[_Hit],
        *,
        is_person: bool,
    ) -> tuple[list[_Hit], bool]:
        started = (source for source in sources if source.started <= as_of)
        sources = sorted(started, key=lambda source: (not source.live, -min(source.watched_until, as_of)))[:MAX_SOURCES]
        scans = (self._scan_frame(scorer, source.name, min(as_of, source.watched_until)) for source in sources)
        present = [scan for scan in scans if scan]
        hits = [hit for scan in present for hit in self._verify(scorer, phrase, [scan], is_person=is_person)]
        if not is_person and all(hit.log_odds < PROBABLE_LOG_ODDS for hit in (*hits, *log_hits)):
            searched = {(scan.source, scan.time) for scan in present}
            earlier = [
                scan
                for scan in self._list_earlier_scans(scorer, sources, as_of)
                if (scan.source, scan.time) not in searched
            ]
            # Every further frame is another chance of a false match, so only a certain one counts.
            hits += [hit for hit in self._verify(scorer, phrase, earlier) if hit.log_odds >= CERTAIN_LOG_ODDS]
        return hits, bool(present)

    def _list_earlier_scans(self, scorer: PhraseScorer, sources: Sequence[Source], as_of: float) -> list[Scan]:
        """The stored scans, and one of the first source just before the last person came, who may have taken it."""
        for source in sources[:1]:
            arrivals = self._event_log.list_events(
                until=as_of,
                source=source.name,
                object_filter=["person"],
                kinds=[EventType.APPEARED],
                newest_first=True,
                limit=1,
            )
            if arrivals and source.started < arrivals[0].time - 1:
                self._scan_frame(scorer, source.name, arrivals[0].time - 1)
        return [scan for source in sources for scan in self._scans.list_until(source.name, as_of)]

    def _scan_frame(self, scorer: PhraseScorer, source: str, time: float) -> Scan | None:
        """The scan of the frame at `time`, or None if that was not recorded. Reuses a scan of the same image."""
        try:
            image = limit_longest_side(self._recordings.read_frame(source, time).image, SCAN_SIDE_PX)
            video_search_listener.get()()
            for stored in self._scans.list_until(source, time, limit=1):
                if measure_changed_fraction(from_jpeg(stored.jpeg), image) == 0:
                    return replace(stored, time=time)
            self._scans.add(scan := Scan(source, time, to_jpeg(image, quality=SCAN_QUALITY), *scorer.scan(image)))
        except ArgusError:
            return None
        return scan

    def _verify(
        self, scorer: PhraseScorer, phrase: str, scans: Sequence[Scan], *, is_person: bool = False
    ) -> Iterator[_Hit]:
        proposals = [
            (logit, box, scan)
            for scan in scans
            for box, logit in scorer.propose_matches(phrase, scan.boxes, scan.embeddings, REGIONS_VERIFIED)
            if not self._registry.is_masked(scan.source, box)
        ]
        decode_jpeg = cache(from_jpeg)
        for logit, box, scan in sorted(proposals, key=lambda item: -item[0])[:REGIONS_VERIFIED]:
            region = scorer.verify_match(phrase, decode_jpeg(scan.jpeg), box, logit)
            if is_person:
                if known := find_at(box, self._event_log.list_present_objects(scan.time, ["person"], scan.source)):
                    yield _Hit(region.log_odds + PERSON_LOG_ODDS, known)
                continue
            resting = self._registry.list_resting(scan.source, scan.time)
            known = find_at(box, resting) or _find_whole(box, phrase, resting)
            prior = self._get_prior(known, scan.time) if known else WORN_LOG_ODDS * region.crop.is_body
            yield _Hit(region.log_odds + prior, known, scan, region)

    def _get_prior(self, known: Object, as_of: float) -> float:
        """Only an arrival that perception saw counts. One from a scan is a first sighting."""
        arrival = self._event_log.get_latest_event(known.id, as_of, ARRIVALS)
        return PLACED_LOG_ODDS if arrival and arrival.reason not in (None, FOUND_BY_SEARCH) else 0

    def _build_result(self, hits: Sequence[_Hit], as_of: float) -> SearchResult:
        ranked = sorted(hits, key=lambda hit: -hit.log_odds)
        accepted = [
            hit for hit in ranked if hit.log_odds >= max(PROBABLE_LOG_ODDS, ranked[0].log_odds - RUNNER_UP_LOG_ODDS)
        ]
        objects: dict[int, Object] = {}
        for hit in sorted(accepted, key=lambda hit: not _is_in_view(hit)):
            is_certain = hit.log_odds >= CERTAIN_LOG_ODDS
            # A runner-up is mentioned only if it is certain and already in the log.
            if (not objects or (hit.known and is_certain)) and (
                found := self._resolve(hit, as_of, is_certain=is_certain)
            ):
                objects.setdefault(found.id, replace(found, probable=not is_certain))
        if objects:
            return SearchResult(tuple(objects.values())[:MAX_RESULTS])
        plausible = {
            hit.known.id: hit.known
            for hit in ranked
            if hit.known and hit.known.label not in FURNITURE
            if hit.log_odds >= CANDIDATE_LOG_ODDS or hit.known.label == UNNAMED
        }
        return SearchResult(candidates=tuple(plausible.values())[:MAX_RESULTS])

    def _resolve(self, hit: _Hit, as_of: float, *, is_certain: bool) -> Object | None:
        if hit.scan is None or hit.region is None:
            return hit.known
        if hit.known:
            self._registry.confirm(hit.known, hit.scan.time, hit.region, is_probable=not is_certain)
            return self._event_log.get_object(hit.known.id, as_of)
        image = from_jpeg(hit.scan.jpeg)
        object_id = self._registry.register(
            hit.scan.source, hit.scan.time, image, hit.region, is_probable=not is_certain
        )
        return self._event_log.get_object(object_id, as_of) if object_id else None


def _find_whole(box: Box, phrase: str, objects: Sequence[Object]) -> Object | None:
    """The object of the phrase's kind of which `box` outlines a part, such as one door of a fridge."""
    return next((obj for obj in objects if box.is_nested(obj.box) and is_same_kind(phrase, obj.label)), None)


def _is_in_view(hit: _Hit) -> bool:
    return hit.known is None or hit.known.state in (State.VISIBLE, State.HIDDEN)
