"""Generates the sentences for an object's location and for events."""

from collections.abc import Sequence

from argus_live.core.context import AppContext
from argus_live.core.time import describe_since, describe_time
from argus_live.nlg.locations import CELLS, LocationDescriber
from argus_live.nlg.phrases import (
    format_definite,
    format_indefinite,
    format_possessive,
    get_noun,
    join_sentences,
    select_verb_form,
)
from argus_live.nlg.states import describe_state_change
from argus_live.queries.entity_resolver import PERSON, Entity
from argus_live.queries.lexicon import CONTENT_NOUNS, NOUNS
from argus_live.queries.objects import is_carrier_in_view
from argus_live.queries.reliability import Reliability, assess_label, is_label_reportable
from argus_live.queries.visits import MAX_FRAGMENT_GAP_S
from memory.labels import MOVERS, UNNAMED
from memory.models import Event, EventType, Evidence, Object, State
from memory.repositories.events import ARRIVALS

MAX_CARRY_S = 30.0
"""The maximum time between a `HELD` event and an arrival that one evidence range spans."""

MAX_UNSEEN_HOLD_S = 2.0
"""After this long, an object that was removed from its location may have been put down unnoticed."""

HEADINGS = {
    "left": "to the left",
    "right": "to the right",
    "top": "out at the top of the picture",
    "bottom": "out at the bottom of the picture",
}

_VERBS = {
    EventType.APPEARED: ("appeared", ""),
    EventType.REAPPEARED: ("{was} put back", ""),
    EventType.MOVED: ("moved", "to"),
    EventType.HELD: ("{was} picked up", ""),
    EventType.HIDDEN: ("{was} covered", ""),
    EventType.REVEALED: ("{was} in view again", ""),
    EventType.DISAPPEARED: ("disappeared", "from"),
}
"""For each event type, its verb template and the preposition before a location."""

_MOVER_VERBS = {
    EventType.APPEARED: "arrived",
    EventType.REAPPEARED: "came back",
    EventType.MOVED: "went",
    EventType.DISAPPEARED: "left",
}


class ResponseGenerator:
    """Describes the log as of `now`. Matches of `subject` take the user's noun, with "your" if `is_owned`."""

    def __init__(
        self, app_context: AppContext, now: float, subject: Entity | None = None, is_owned: bool = False
    ) -> None:
        self._event_log, self._now, self._subject, self._is_owned = app_context.event_log, now, subject, is_owned
        self.location_describer = LocationDescriber(app_context)
        self.aliases: dict[int | None, str] = {}
        """The user's phrase, with its article, for each object id that a search resolved it to."""

    def describe_object(self, obj: Object | Event) -> str:
        subject = self._subject
        if alias := self.aliases.get(obj.id if isinstance(obj, Object) else obj.object):
            return alias
        if subject is None or not subject.matches(obj) or obj.label == "person":
            return format_definite(obj)
        # The label may be wrong where the user's noun is right: a bag is often labeled as a suitcase.
        is_label_needed = obj.name or subject.noun in CONTENT_NOUNS or (subject.is_mover and len(subject.labels) > 1)
        noun = (
            get_noun(obj)
            if is_label_needed and not subject.is_enrolled
            else {"tv": "TV"}.get(subject.noun, subject.noun)
        )
        if obj.name or self._is_owned:
            return format_possessive(noun)
        return f"the {noun}"

    def describe_time(self, time: float, source: str) -> str:
        return describe_time(time, self._now, self.location_describer.sources.get(source))

    def describe_event(self, event: Event, *, location: bool = True, verb: str = "", subject_text: str = "") -> str:
        """Return a clause such as "the cup moved to the left two minutes ago". `verb` overrides an arrival's verb."""
        time_text = self.describe_time(event.time, event.source)
        if event.kind is EventType.STATE_CHANGED:
            return f"{describe_state_change(event.name or 'state', event.value)} {time_text}"
        if event.object is None:
            return f"the {event.source} camera {event.text.removeprefix(event.source).strip()} {time_text}"
        found, name = self._event_log.get_object(event.object, event.time), self.describe_object(event)
        if found and found.label != event.label:
            found = None  # An alert has relabeled `event` with the description that it matched.
        is_doubtful = found is not None and (self._has_doubtful_label(found) or self._is_doubtful_track(found, event))
        if found and self._may_be_overlapping_object(found):
            is_doubtful = True
        if found and is_doubtful and found.label != "person" and not self._is_presupposed(found):
            is_doubtful = False
            if subject_text not in ("it", "they"):
                subject_text = _describe_guess(found, is_repeated=bool(subject_text))
                name = subject_text
        hedge = "I think" if event.doubtful or is_doubtful else ""
        predicate, location_text = self._build_predicate(event, verb, location)
        words = [
            hedge,
            subject_text or name,
            predicate.format(was=select_verb_form(name, "was", "were")),
            f"{location_text}," if "," in location_text else location_text,
            time_text,
        ]
        return " ".join(filter(None, words))

    def describe_events(self, events: Sequence[Event], *, location_count: int = 1, verb: str = "") -> list[str]:
        """Return one clause per event, with pronouns for repeated names. The first `location_count` have a location."""
        clauses: list[str] = []
        for number, event in enumerate(events):
            name, earlier = self.describe_object(event), events[:number]
            similar = [item for item in events if item.object != event.object and self.describe_object(item) == name]
            subject_text = ""
            if earlier and earlier[-1].object == event.object and name != "someone":
                subject_text = select_verb_form(name, "it", "they")
            elif set(similar) & set(earlier) and event.label not in NOUNS["animal"]:
                subject_text = f"{name} else" if name.startswith("some") else f"another {get_noun(event)}"
            clause = self.describe_event(
                event, location=number < location_count or bool(similar), verb=verb, subject_text=subject_text
            )
            clauses.append(clause.removesuffix(" into the video") if number else clause)
        return clauses

    def describe_location(
        self, obj: Object, as_of: float | None = None, time_phrase: str = "", *, is_brief: bool = False
    ) -> str:
        """Describe the location of `obj`, now or at the earlier time `as_of`, which `time_phrase` names.

        `is_brief` omits the neighbor and the time of arrival, for a question that did not ask where it is.
        """
        is_past, as_of = as_of is not None, self._now if as_of is None else as_of
        last, subject_text = self._event_log.get_latest_event(obj.id, as_of), self.describe_object(obj)
        is_ambiguous = bool(last and last.doubtful)
        pronoun = "they" if obj.label == "person" else select_verb_form(subject_text, "it", "they")
        have, object_pronoun = "has" if pronoun == "it" else "have", "it" if pronoun == "it" else "them"
        was, hedge = (
            select_verb_form(subject_text, "was", "were"),
            " probably" if self._has_doubtful_label(obj) or is_ambiguous else "",
        )
        be = (was if is_past else select_verb_form(subject_text, "is", "are")) + hedge
        location = self.location_describer.describe(
            obj, obj.since if obj.state is State.GONE else as_of, brief=is_brief
        )
        source = self.location_describer.sources.get(obj.source)
        since = describe_since(obj.since, self._now, source)
        match obj.state:
            case State.VISIBLE if is_past:
                result = [f"{time_phrase}{', ' if time_phrase else ''}{subject_text} {be} {location}"]
            case State.VISIBLE:
                is_dated = not is_brief and self._has_observed_arrival(obj, as_of)
                result = [f"{subject_text} {be} {location}", f"{pronoun} {have} been there {since}" if is_dated else ""]
            case State.HELD if last and is_seen_in_hand(last, as_of):
                pickup_time = self.describe_time(obj.since, obj.source)
                result = [
                    f"{subject_text} {be} in someone's hand",
                    f"{pronoun} {was} picked up {pickup_time}, {location}",
                ]
            case State.HELD:
                pickup_time = self.describe_time(obj.since, obj.source)
                result = [
                    f"{subject_text} {was}{hedge} picked up {location} {pickup_time}",
                    f"I haven't seen {object_pronoun} put down",
                ]
            case State.HIDDEN:
                result = [
                    f"I{hedge} last saw {subject_text} {location}",
                    self._describe_occlusion(last, object_pronoun, as_of),
                ]
            case State.UNWATCHED:
                stopped = f"I haven't been watching there {since}" if source and source.live else ""
                result = [f"when I last looked, {subject_text} {was}{hedge} {location}", stopped]
            case State.GONE:
                result = self._describe_departure(obj, last, location, as_of)
        return join_sentences(*result, "I could be mixing up two that look alike" if is_ambiguous else "")

    def build_event_evidence(self, event: Event) -> Evidence:
        """Return the range that shows `event`. For a carried object it starts at the `HELD` event."""
        held = self._find_pickup(event) if event.kind in ARRIVALS else None
        return Evidence(event.source, held.time if held else event.time, event.time)

    def build_object_evidence(self, obj: Object, as_of: float) -> tuple[Evidence, ...]:
        """Return the last sighting of `obj` by `as_of`, then its arrival at that location."""
        arrival = self._event_log.get_latest_event(obj.id, as_of, ARRIVALS)
        seen = Evidence(obj.source, obj.last_seen, obj.last_seen)
        return tuple(dict.fromkeys([seen, self.build_event_evidence(arrival) if arrival else seen]))

    def _build_predicate(self, event: Event, arriving: str, location: bool) -> tuple[str, str]:
        """Return the verb template and the location phrase of `event`."""
        verb, preposition = _VERBS[event.kind]
        if self._event_log.is_initial_detection(event):
            verb = "{was} already" if location else "{was} already there"
        elif event.label in MOVERS:
            verb = _MOVER_VERBS.get(event.kind, verb)
            source = self.location_describer.sources[event.source]
            is_early = event.kind is EventType.APPEARED and event.time - source.started <= MAX_FRAGMENT_GAP_S
            if is_early and event.label in NOUNS["animal"]:
                verb = "{was} first seen"
            # The cell of a person's arrival is only the position of the entrance.
            location = event.kind is EventType.MOVED or (location and event.zone not in CELLS)
        elif event.kind is EventType.DISAPPEARED and event.heading:
            verb = "{was} taken"
        elif arriving and event.kind in (EventType.APPEARED, EventType.REAPPEARED):
            is_attended = is_carrier_in_view(self._event_log, event.source, event.time, self._now)
            verb = "{was} put down" if is_attended else arriving
        if not location:
            return verb, self.location_describer.describe_source(event.source)
        before = (
            self._event_log.get_object(event.object or 0, event.time - 1e-3) if event.kind is EventType.MOVED else None
        )
        destination_text = self.location_describer.describe(event, event.time, brief=True)
        if before and self.location_describer.describe(before, event.time, brief=True) == destination_text:
            return verb, f"to another spot {destination_text}"
        return verb, self.location_describer.describe(event, event.time, preposition, brief=True)

    def _find_pickup(self, event: Event) -> Event | None:
        """Return the `HELD` event that directly precedes `event`, if any."""
        previous = self._event_log.get_previous_event(event)
        if previous is None or previous.kind is not EventType.HELD or previous.source != event.source:
            return None
        return previous if event.time - previous.time <= MAX_CARRY_S else None

    def _is_presupposed(self, obj: Object) -> bool:
        return bool(obj.name or obj.id in self.aliases or (self._subject and self._subject.matches(obj)))

    def _has_doubtful_label(self, obj: Object) -> bool:
        """Whether to hedge the label of `obj`. A label that the user supplied needs a lower score."""
        if obj.probable or obj.label in (UNNAMED, "person") or obj.id in self.aliases:
            return obj.probable
        is_trusted = self._is_presupposed(obj) and (self._is_owned or obj.detector_label or obj.label in MOVERS)
        return assess_label(obj) < (Reliability.PLAUSIBLE if is_trusted else Reliability.CERTAIN)

    def _may_be_overlapping_object(self, obj: Object) -> bool:
        """Whether an open-vocabulary match may be due to another object in the crop of `obj`."""
        if obj.id in self.aliases and not (self._subject and self._subject.matches(obj)):
            return True
        is_open_vocabulary = obj.detector_label is not None and obj.label != UNNAMED
        return is_open_vocabulary and assess_label(obj) is not Reliability.CERTAIN

    def _is_doubtful_track(self, obj: Object, event: Event) -> bool:
        """Whether the person `obj` may be a false detection, or a duplicate of someone else who was in view."""
        if obj.label != "person" or assess_label(obj) is Reliability.CERTAIN:
            return False
        people = self._event_log.list_present_objects(event.time, PERSON.object_filter, event.source)
        return assess_label(obj) is Reliability.GUESSED or any(person.id != obj.id for person in people)

    def _has_observed_arrival(self, obj: Object, as_of: float) -> bool:
        """Whether `obj.since` is when it was put down. A track's is only its last change of zone."""
        arrival = self._event_log.get_latest_event(obj.id, as_of, ARRIVALS)
        return arrival is not None and obj.label not in MOVERS and not self._event_log.is_initial_detection(arrival)

    def _describe_occlusion(self, hidden: Event | None, pronoun: str, as_of: float) -> str:
        cover = self._event_log.get_object(hidden.inside, as_of) if hidden and hidden.inside else None
        if cover and assess_label(cover) is Reliability.CERTAIN:
            return f"{format_definite(cover)} is probably covering {pronoun}"
        source = self.location_describer.sources.get(hidden.source) if hidden else None
        since = describe_since(hidden.time, self._now, source) if hidden else "since"
        return f"I haven't had a clear view of {pronoun} {since}"

    def _describe_departure(self, obj: Object, left: Event | None, location: str, as_of: float) -> list[str]:
        subject_text, time_text = self.describe_object(obj), self.describe_time(obj.since, obj.source)
        pronoun, object_pronoun = (
            select_verb_form(subject_text, "it", "they"),
            select_verb_form(subject_text, "it", "them"),
        )
        seen = f"I {'probably ' if self._has_doubtful_label(obj) else ''}last saw {subject_text} {location}"
        heading = HEADINGS.get(left.heading or "") if left else None
        if container := self._event_log.get_object(left.inside, as_of) if left and left.inside else None:
            inside = (
                f"{subject_text} {select_verb_form(subject_text, 'is', 'are')} probably in {format_definite(container)}"
            )
            return [inside, f"{pronoun} vanished there {time_text}", self._describe_container(container, as_of)]
        if obj.label in MOVERS:
            return [
                seen,
                f"{'they' if obj.label == 'person' else pronoun} left {time_text}"
                + (f", going {heading}" if heading else ""),
            ]
        if heading and not is_carrier_in_view(self._event_log, obj.source, obj.since, as_of):
            return [seen, f"someone picked {object_pronoun} up {time_text}, and went {heading}"]
        return [
            seen,
            f"someone picked {object_pronoun} up {time_text}"
            if heading or (left and self._find_pickup(left))
            else f"{pronoun} disappeared {time_text}",
        ]

    def _describe_container(self, container: Object, as_of: float) -> str:
        location = self.location_describer.describe(container, as_of)
        if container.state is not State.GONE:
            return (
                f"{format_definite(container)} {'was last' if container.state is State.UNWATCHED else 'is'} {location}"
            )
        left = self._event_log.get_latest_event(container.id, as_of)
        heading = f", going {HEADINGS[left.heading]}" if left and left.heading in HEADINGS else ""
        time_text = self.describe_time(container.since, container.source)
        return f"{format_definite(container)} was {location}, and left the picture {time_text}{heading}"


def is_seen_in_hand(pickup: Event, as_of: float) -> bool:
    """Whether the object of the `HELD` event `pickup` is known to be in a hand, not only removed."""
    return pickup.reason is None or as_of - pickup.time <= MAX_UNSEEN_HOLD_S


def _describe_guess(obj: Object, is_repeated: bool) -> str:
    if is_label_reportable(obj):
        return f"what may be {f'another {get_noun(obj)}' if is_repeated else format_indefinite(get_noun(obj))}"
    return "something else" if is_repeated else "something"
