"""The context of one parsed question: its scope, filtered reads of the log, and builders of results."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from argus_live.core.messages import Answer
from argus_live.core.time import describe_duration
from argus_live.dialog.services import DialogServices
from argus_live.nlg.brief import describe_coverage
from argus_live.nlg.events import ResponseGenerator
from argus_live.nlg.phrases import format_indefinite, format_possessive, join_sentences
from argus_live.nlu.intents import Intent, ParsedQuery
from argus_live.nlu.keywords import Tag
from argus_live.queries.entity_resolver import PERSON, Entity, Vocabulary
from argus_live.queries.events import EventFilter, list_events
from argus_live.queries.history import (
    find_last_event,
    get_object_after,
    get_object_before,
    is_initial_detection,
)
from argus_live.queries.lexicon import is_plural
from argus_live.queries.models import Direction, NounPhrase, Truth
from argus_live.queries.object_listing import list_rejected_ids
from argus_live.queries.objects import (
    list_countable_objects,
    list_present_objects,
    list_recent_objects,
)
from argus_live.queries.scope import build_scope, find_gaps, measure_watched_time
from argus_live.queries.spatial import evaluate_relation
from argus_live.queries.visits import MAX_FRAGMENT_GAP_S, has_untracked_motion, list_stays, list_track_artifacts
from memory.models import Event, EventType, Object, State
from memory.repositories.events import ARRIVALS, CHANGES

EVENT_TYPES_BY_ACTION: dict[Tag | None, tuple[EventType, ...]] = {
    Tag.ARRIVE: (EventType.APPEARED, EventType.REAPPEARED),
    Tag.RETURN: (EventType.REAPPEARED,),
    Tag.PUT: ARRIVALS,
    Tag.ABANDON: ARRIVALS,
    Tag.GO: (EventType.DISAPPEARED,),
    Tag.MOVE: CHANGES,
    Tag.TOUCH: (*CHANGES, EventType.HELD),
    Tag.HOLD: (EventType.HELD,),
    Tag.COVER: (EventType.HIDDEN,),
    None: CHANGES,
}
"""The event types that each action matches. `MOVE` includes arrivals and departures."""

MAY_MISS = "I can miss things"

MAX_EVENTS = 120
"""The row limit of one event query, before the location filter."""

MAX_DESCRIBED = 3
"""The maximum number of objects or events that a reply describes."""

MAX_CITED = 10
"""The maximum number of objects or events that an answer cites."""


@dataclass(frozen=True, slots=True)
class HandlerResult:
    answer: Answer
    event: Event | None = None
    """The reference event of a follow-up such as "and before that?"."""
    needs_vision: bool = False
    """Whether the log left the question open for a reason that a vision model might overcome."""
    statement: str | None = None
    """The answer's text without its question about a candidate, if it ends with one."""


def build_text_result(*parts: str, count: int | None = None) -> HandlerResult:
    """Return a result with no objects and no evidence."""
    return HandlerResult(Answer(join_sentences(*parts), count=count))


class QueryContext:
    def __init__(self, services: DialogServices, vocabulary: Vocabulary, question: ParsedQuery, now: float) -> None:
        self.services, self.app_context = services, services.app_context
        self.vocabulary, self.question, self.now = vocabulary, question, now
        self.generator = ResponseGenerator(
            self.app_context, now, question.subject, question.determiner in ("my", "our")
        )
        self.location_describer = self.generator.location_describer
        self.scope = build_scope(
            self.app_context, now, question.time_range, question.source,
            has_full_history=Tag.EVER in question.keyword_tags, is_daily=question.intent is Intent.BRIEF,
        )  # fmt: skip
        self.sources = self.scope.sources
        self.subject = question.subject or vocabulary.static_objects
        time_range = question.time_range
        self.since = time_range.start if time_range else None
        self.until = min(time_range.end, now) if time_range else now
        self.as_of = min(time_range.last_instant, now) if time_range else now
        """The instant at which states are evaluated."""

    def with_question(self, question: ParsedQuery) -> "QueryContext":
        return QueryContext(self.services, self.vocabulary, question, self.now)

    @property
    def phrase(self) -> NounPhrase:
        """The noun phrase of the subject."""
        question = self.question
        if question.phrase and question.phrase.entity == self.subject:
            return question.phrase
        return NounPhrase(self.subject.noun, self.subject, question.determiner)

    @property
    def period(self) -> str:
        """The queried time range as a sentence suffix, or ""."""
        return f" {self.question.time_range.adverbial}".rstrip() if self.question.time_range else ""

    @property
    def location_text(self) -> str:
        """The queried location and source as a sentence suffix, or ""."""
        location = self.question.location.words if self.question.location and self.is_location_known else ""
        source = (
            self.location_describer.describe_source(self.sources[0].name)
            if self.question.source and self.sources
            else ""
        )
        return "".join(f" {part}" for part in (location, source) if part)

    @property
    def subject_text(self) -> str:
        """The subject with its article: "your keys", "the cup", "a dog", "anyone"."""
        subject = self.question.subject
        if subject is None:
            return "anything"
        if subject.labels == PERSON.labels:
            return "anyone"
        if subject.is_enrolled or self.question.determiner in ("my", "our") or "'s " in subject.noun:
            return format_possessive(subject.noun)
        if not (subject.is_known or self.question.determiner):
            return f'"{subject.noun}"'
        if self.question.is_definite:
            return f"the {subject.noun}"
        return (
            f"any {subject.noun}"
            if format_indefinite(subject.noun) == subject.noun
            else format_indefinite(subject.noun)
        )

    @property
    def caveats(self) -> list[str]:
        """Sentences about the slots that cannot be checked: an unknown location, or a person's identity."""
        question, notes = self.question, []
        if question.location and not self.is_location_known:
            notes.append(f"I don't know where the {question.location.name} is, so I can only speak for the whole view")
        is_actor_ambiguous = (
            question.actor and question.actor.is_definite and not question.anchor and self._has_several_visits()
        )
        if self.requires_identity or is_actor_ambiguous or Tag.WHO in question.keyword_tags:
            notes.append("I don't recognise who people are")
        return notes

    @property
    def requires_identity(self) -> bool:
        """Whether the subject or the actor is a particular person."""
        return any(phrase.requires_identity for phrase in (self.phrase, self.question.actor) if phrase)

    def _has_several_visits(self) -> bool:
        return len(list_stays(self.app_context, PERSON, self.scope)) > 1

    @property
    def has_sparse_positions(self) -> bool:
        """Whether a track is tested against a location that is not a zone. It is logged only when it changes zone."""
        return self.subject.is_mover and self.question.location is not None and self.question.location.zone is None

    @property
    def counted_noun(self) -> str:
        """The singular noun in which to count the subject."""
        return "person" if self.phrase.is_person else self.subject.noun

    def build_denial(self, text: str, count: int | None = None) -> HandlerResult:
        """Return the negative statement `text`, qualified by what was not observed."""
        if not self.was_watching:
            return build_text_result("I can't tell, as I wasn't watching then")
        if self.has_sparse_positions and self.has_logged_match():
            return build_text_result("I can't be sure", text)
        caveat = self.describe_unwatched_time()
        if not caveat and self._may_have_missed_events():
            caveat = MAY_MISS
        return build_text_result(", but ".join(filter(None, [text, caveat])), count=count)

    def _may_have_missed_events(self) -> bool:
        if not self.subject.is_mover and list_stays(self.app_context, PERSON, self.scope):
            return True
        return has_untracked_motion(self.app_context, self.scope)

    @property
    def was_watching(self) -> bool:
        """Whether any source covers any part of the time range."""
        start = self.scope.start
        return any(
            source.started < self.until and (source.live or source.watched_until >= start) for source in self.sources
        )

    def describe_unwatched_time(self) -> str:
        """Return a clause about the unwatched or unexamined part of the time range, or ""."""
        start, unwatched_s_by_source = self.scope.start, defaultdict[str, float](float)
        for gap in find_gaps(self.app_context, self.scope):
            unwatched_s_by_source[gap.of] += gap.end - gap.start
        if unwatched_s_by_source:
            worst_source = max(unwatched_s_by_source, key=unwatched_s_by_source.__getitem__)
            verb = (
                "wasn't watching for"
                if self.location_describer.sources[worst_source].live
                else "haven't been able to examine"
            )
            duration = describe_duration(unwatched_s_by_source[worst_source])
            return f"I {verb} {duration} of that time {self.location_describer.describe_source(worst_source)}".rstrip()
        first = min(self.sources, key=lambda source: source.started)
        watched_s, unwatched_s = measure_watched_time(self.app_context, self.scope)
        if not first.live:
            return describe_coverage(watched_s, unwatched_s)
        started_late = first.started - start > (self.until - start) / 10
        return (
            f"I only began watching {self.generator.describe_time(first.started, first.name)}" if started_late else ""
        )

    def is_at_location(self, located: Object | Event) -> bool:
        """Whether `located` is in scope and at the queried location."""
        location = self.question.location
        if self.scope.is_partial and located.source not in self.scope.source_names:
            return False
        if location is None or not self.is_location_known or located.box is None:
            return True
        if location.zone:
            return located.zone == location.zone
        if location.cells:
            return location.covers(located.box)
        object_id = located.id if isinstance(located, Object) else located.object
        return any(
            evaluate_relation(located, location.relation, mark) is Truth.TRUE
            for mark in self.landmarks
            if mark.source == located.source and mark.id != object_id
        )

    @cached_property
    def landmarks(self) -> list[Object]:
        landmark = self.question.location.landmark if self.question.location else None
        present = list_present_objects(self.app_context, self.as_of, landmark) if landmark else []
        return [obj for obj in present if obj.state is not State.UNWATCHED and obj.source in self.scope.source_names]

    @property
    def is_location_known(self) -> bool:
        location = self.question.location
        return bool(location and (location.zone or location.cells or self.landmarks))

    def list_present_objects(self, subject: Entity | None = None, as_of: float | None = None) -> list[Object]:
        """Return the matching objects at the queried location and instant, newest first."""
        subject = subject or self.subject
        found = list_countable_objects(self.app_context, subject, self.as_of if as_of is None else as_of)
        return [obj for obj in found if self.matches_subject(obj, subject) and self.is_at_location(obj)]

    def list_events(
        self,
        kinds: Collection[EventType],
        *,
        subject: Entity | None = None,
        oldest: bool = False,
        limit: int = MAX_EVENTS,
    ) -> list[Event]:
        """Return the matching events after `question.step_from`, newest first unless `oldest`."""
        question, subject = self.question, subject or self.subject
        event_filter = EventFilter(
            since=self.since,
            until=self.until,
            source=self.scope.source_filter,
            object_id=question.object_id,
            object_filter=None if question.object_id else subject.object_filter,
            kinds=kinds,
        )
        newest_first = not (oldest or Tag.AFTER in question.keyword_tags)
        found = list_events(
            self.app_context, event_filter, after=question.step_from, newest_first=newest_first, limit=limit
        )
        if subject.is_mover and not question.object_id:
            found = self._drop_track_breaks(found, subject)
        return [event for event in found if self.matches_subject(event, subject) and self._is_event_at_location(event)]

    def _drop_track_breaks(self, events: list[Event], entity: Entity) -> list[Event]:
        """Remove the arrivals and departures at which the detector doubled a track, or lost an animal briefly."""
        if not events:
            return []
        start = min(event.time for event in events) - MAX_FRAGMENT_GAP_S
        scope = replace(
            self.scope, start=start, end=min(self.now, max(event.time for event in events) + MAX_FRAGMENT_GAP_S)
        )
        if not entity.is_animal:
            artifacts = list_track_artifacts(self.app_context, entity, scope)
            bounds = {(stay.object, time) for stay in artifacts for time in (stay.start, stay.end)}
            return [event for event in events if (event.object, event.time) not in bounds]
        stays = list_stays(self.app_context, entity, scope)
        boundaries = {stay.start for stay in stays} | {stay.end for stay in stays if stay.has_departure}
        return [event for event in events if event.kind is EventType.MOVED or event.time in boundaries]

    def drop_initial_detections(self, events: Iterable[Event]) -> list[Event]:
        """Remove the first detections of objects that were present at the start. Those of movers are kept."""
        return [event for event in events if self.subject.is_mover or not is_initial_detection(self.app_context, event)]

    def matches_subject(self, obj: Object | Event, subject: Entity | None = None) -> bool:
        object_id = obj.id if isinstance(obj, Object) else obj.object
        if self.question.object_id:
            return object_id == self.question.object_id
        return (subject or self.subject).matches(obj) and object_id not in self.rejected_ids

    @cached_property
    def rejected_ids(self) -> set[int]:
        """The ids that the user rejected for the subject's noun ("that's not my mug"), if it is possessive."""
        return (
            list_rejected_ids(self.app_context, self.subject.noun)
            if self.question.is_owned or not self.subject.is_known
            else set()
        )

    def has_logged_match(self) -> bool:
        return any(map(self.matches_subject, list_recent_objects(self.app_context, self.subject, self.now))) or bool(
            self.question.object_id
        )

    def report_never_seen(self, count: int | None = None) -> HandlerResult:
        is_location = self.question.intent is Intent.WHERE
        if not self.subject.is_known and self.question.subject and (is_location or not self.sources):
            verb_phrase = "they look" if is_plural(self.subject_text) else "it looks"
            return build_text_result(
                f"I haven't seen {self.subject_text}, but I don't know what {verb_phrase} like yet", count=count
            )
        if self.sources and not self.subject.is_mover and not is_location:
            return build_text_result(f"I haven't recognised {self.subject_text}, but {MAY_MISS}", count=count)
        if self.was_watching and (self.question.time_range or (self.question.action and self.question.is_yes_no)):
            return self.build_denial(f"I haven't seen {self.subject_text}", count)
        return build_text_result(f"I haven't seen {self.subject_text}", count=count)

    def build_event_result(self, text: str, events: Sequence[Event], count: int | None = None) -> HandlerResult:
        """Return a result that cites `events`, with their objects as of each event."""
        cited = events[:MAX_CITED]
        objects = (get_object_after(self.app_context, event) for event in deduplicate_by_object(cited))
        evidence = tuple(dict.fromkeys(map(self.generator.build_event_evidence, cited)))
        answer = Answer(text, objects=tuple(filter(None, objects)), count=count, evidence=evidence)
        return HandlerResult(answer, events[0] if events else None)

    def build_object_result(
        self, text: str, objects: list[Object], count: int | None = None, as_of: float | None = None
    ) -> HandlerResult:
        """Return a result that cites `objects` as of `as_of`."""
        as_of = self.as_of if as_of is None else as_of
        evidence_ranges = [
            evidence
            for found in objects[:MAX_DESCRIBED]
            for evidence in self.generator.build_object_evidence(found, as_of)
        ]
        arrival = find_last_event(self.app_context, objects[0].id, as_of, ARRIVALS) if objects else None
        return HandlerResult(
            Answer(text, objects=tuple(objects), count=count, evidence=tuple(dict.fromkeys(evidence_ranges))), arrival
        )

    def describe_location(self, obj: Object, as_of: float, *, is_brief: bool = False) -> str:
        is_brief = self.question.intent is not Intent.WHERE or bool(self.question.proposition) or is_brief
        return self.generator.describe_location(
            obj, as_of if as_of < self.now else None, self.period.strip(), is_brief=is_brief
        )

    def _is_event_at_location(self, event: Event) -> bool:
        """Whether `event` is at the queried location. With no direction, a move may count at its origin too."""
        question = self.question
        direction = question.location.direction if question.location else None
        is_about_moves = question.action is Tag.MOVE or question.intent is Intent.SUMMARY
        if event.kind is EventType.DISAPPEARED:
            return direction is not Direction.TO and self.is_at_location(event)
        if (direction is not Direction.FROM or event.kind not in ARRIVALS) and self.is_at_location(event):
            return True
        if event.kind is not EventType.MOVED or not (direction is Direction.FROM or (is_about_moves and not direction)):
            return False
        before = get_object_before(self.app_context, event)
        return before is not None and self.is_at_location(before)


def filter_watched(objects: list[Object]) -> list[Object]:
    return [obj for obj in objects if obj.state is not State.UNWATCHED]


def deduplicate_by_object(events: Iterable[Event]) -> list[Event]:
    """Return the first of `events` for each object."""
    first: dict[int | None, Event] = {}
    for event in events:
        first.setdefault(event.object, event)
    return list(first.values())
