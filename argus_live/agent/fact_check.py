"""Detects a sentence that its cited records contradict in object, location, time, count or color.

Each check fires only on a mismatch that it can parse, in English. It does not prove that a sentence is true.
"""

import re
from collections.abc import Sequence

from argus_live.agent.time_claims import contradicts_times
from argus_live.core.context import AppContext
from argus_live.core.time.numbers import convert_number_words
from argus_live.queries.activity import Summary
from argus_live.queries.entity_resolver import Entity, Vocabulary, fold_text
from memory.labels import UNNAMED
from memory.models import Event, Object, State, Zone
from memory.repositories.findings import Finding
from memory.zones import GRID, find_zone

LogRecord = Event | Object

_NEGATION = re.compile(
    r"\b(?:no|not|never|nothing|nobody|none|neither|(?:is|are|was|were|has|have|did|do|does|ca)nt)\b"
)
_DETERMINED_PHRASE = re.compile(r"\b(?:the|an?|your|my|that|those|these|\d+)(?= ((?:\w+ ?){1,3}))")
_PREPOSITIONAL_PHRASE = re.compile(
    r"\b(?:on|in|at|to|from|by|near|beside|behind|under|inside|into|onto|of|with) (?:the|an?|your|my) \w+"
)
_GRID_PHRASE = re.compile(
    r"\b(?:on|in|at|to|from) the (?:far )?((?:top|bottom)(?: left| right)?|left|right|cent(?:er|re)|middle)"
    r"\b(?! (?:side of|of|shelf|drawer|left|right)\b)"
)
_PRESENT_LOCATION = re.compile(r"\b(?:is|are|its|theyre) (?:still |now |currently )?(?:on|in|at) the\b")
_NEGATED_LOCATION = re.compile(r"\b(?:is not|are not|isnt|arent) (?:on|in|at) the\b")
_COUNT_PHRASE = re.compile(r"\b(\d{1,4})(?= ((?:\w+ ?){1,2}))")
_BARE_COUNT = re.compile(r"\bthere (?:is|are|was|were) (\d{1,4})$")
_COLOR = re.compile(r"\b(?:red|orange|yellow|green|blue|purple|pink|brown|white|gr[ae]y|black)\b")


class FactChecker:
    """Only the constructor reads the database, so checks can run on the event loop."""

    def __init__(self, app_context: AppContext, as_of: float) -> None:
        self._as_of, self._vocabulary = as_of, Vocabulary(app_context)
        self._sources = {source.name: source for source in app_context.sources.list_all()}
        self._zones = [(source, zone) for source in self._sources for zone in app_context.get_zones(source)]

    def is_contradicted(self, sentence: str, cited: Sequence[object], retrieved: Sequence[object]) -> bool:
        """`cited` holds the records that `sentence` cites, and `retrieved` all that the model was given."""
        text = fold_text(sentence)
        records = [item for item in cited if isinstance(item, LogRecord)]
        is_log_only = len(records) == len(cited)
        # A leading "No," answers the question, and does not negate the sentence.
        if _NEGATION.search(fold_text(re.sub(r"(?i)^no,", "", sentence))):
            return is_log_only and self._denies_location(text, records)
        return (
            (is_log_only and (self._contradicts_object(text, records) or self._contradicts_location(text, records)))
            or self._contradicts_findings(text, cited)
            or self._contradicts_count(text, cited, retrieved)
            or contradicts_times(convert_number_words(sentence.casefold()), cited, self._sources, self._as_of)
        )

    def _find_entity(self, phrase: str) -> Entity | None:
        """Return the entity of the longest known noun phrase that starts at one of the first two words."""
        words = phrase.split()
        candidates = (" ".join(words[start : start + length]) for length in (3, 2, 1) for start in (0, 1))
        return next(filter(None, map(self._vocabulary.match_exact, filter(None, candidates))), None)

    def _list_subjects(self, text: str) -> list[Entity]:
        """Return the entities that `text` names outside its prepositional phrases."""
        phrases = _DETERMINED_PHRASE.findall(_PREPOSITIONAL_PHRASE.sub(",", text))
        return list(filter(None, map(self._find_entity, phrases)))

    def _contradicts_object(self, text: str, records: Sequence[LogRecord]) -> bool:
        subjects = self._list_subjects(text)
        if re.search(r"\b(?:it|them)\b", text):
            # In "a person took it", the cited record is of the pronoun's referent.
            subjects = [subject for subject in subjects if not subject.is_mover]
        if not subjects or any(record.label in (None, UNNAMED) and not record.name for record in records):
            return False
        return not any(_is_instance(record, subject) for record in records for subject in subjects)

    def _contradicts_location(self, text: str, records: Sequence[LogRecord]) -> bool:
        matches = self._match_locations(text, records)
        is_gone = all(isinstance(record, Object) and record.state is State.GONE for record in records)
        return not all(matches) or bool(matches and is_gone and _PRESENT_LOCATION.search(text))

    def _denies_location(self, text: str, records: Sequence[LogRecord]) -> bool:
        """Whether `text` says that a visible object is not in the zone where it is."""
        if len(records) != 1 or not (denial := _NEGATED_LOCATION.search(text)):
            return False
        [record] = records
        is_visible = isinstance(record, Object) and record.state is State.VISIBLE
        is_own_zone = f"{text[denial.end() :]} ".startswith(f" {fold_text(record.zone or '')} ")
        return is_visible and is_own_zone and not self._contradicts_object(text, records)

    def _match_locations(self, text: str, records: Sequence[LogRecord]) -> list[bool]:
        """Return, for each camera, zone and grid cell that `text` names, whether some record is there."""
        matches = []
        for source in self._sources:
            text, mention_count = re.subn(rf"\b{re.escape(fold_text(source))} (?:camera|video)\b", "", text)
            if mention_count:
                matches.append(any(record.source == source for record in records))
        for name in sorted({fold_text(zone.name) for _, zone in self._zones} - {""}, key=len, reverse=True):
            text, mention_count = re.subn(rf"\b(?:on|in|at|to|from|by) (?:the )?{re.escape(name)}\b", "", text)
            if mention_count:
                zones = [(source, zone) for source, zone in self._zones if fold_text(zone.name) == name]
                matches.append(any(_is_in_zone(record, *zone) for record in records for zone in zones))
        return matches + [any(_is_in_cell(record, cell) for record in records) for cell in _GRID_PHRASE.findall(text)]

    def _contradicts_findings(self, text: str, cited: Sequence[object]) -> bool:
        findings = [item for item in cited if isinstance(item, Finding)]
        if len(findings) < len(cited):
            return False
        described = fold_text(" ".join(f"{finding.subject} {finding.claim}" for finding in findings))
        stated_colors, found_colors = (set(_COLOR.findall(item.replace("gray", "grey"))) for item in (text, described))
        if stated_colors and found_colors and not stated_colors & found_colors:
            return True
        subjects = self._list_subjects(text)
        if not subjects or not all(self._vocabulary.find_mentions(finding.subject) for finding in findings):
            return False
        found = self._vocabulary.find_mentions(described)
        return not any(
            subject.noun in described or subject.labels & entity.labels or subject.names & entity.names
            for subject in subjects
            for entity in found
        )

    def _contradicts_count(self, text: str, cited: Sequence[object], retrieved: Sequence[object]) -> bool:
        claims = [(int(count), self._find_entity(noun)) for count, noun in _COUNT_PHRASE.findall(text)]
        claims = [(count, entity) for count, entity in claims if entity and not _is_part_of_time(text, count)]
        claims += [(int(count), None) for count in _BARE_COUNT.findall(text)]
        is_total = len(re.findall(r"\b\d+\b", text)) == 1
        return any(
            (counts := _list_supported_counts(entity, cited, retrieved, is_total)) and count not in counts
            for count, entity in claims
        )


def _is_part_of_time(text: str, number: int) -> bool:
    """Whether `number` is in a time, as in "at 2 05 people came", the `fold_text` of "At 2:05, people came"."""
    pattern = rf"\b(?:at|since|until) (?:\d\d? )?0?{number}\b|\b{number} (?:[ap] ?m|oclock|sec|min|hour)"
    return bool(re.search(pattern, text))


def _is_instance(record: LogRecord, entity: Entity) -> bool:
    return record.name in entity.names or record.label in entity.labels or entity.noun in (record.label or "").split()


def _is_in_zone(record: LogRecord, source: str, zone: Zone) -> bool:
    if zone.name == record.zone or (isinstance(record, Event) and zone.name == record.from_zone):
        return True
    return source == record.source and record.box is not None and find_zone(record.box, [zone]) == zone.name


def _is_in_cell(record: LogRecord, cell: str) -> bool:
    """Lenient: "left" is anywhere in the left half, and "center" within the middle half of the width."""
    words = {"center" if word in ("centre", "middle") else word for word in cell.split()}
    if isinstance(record, Event):
        cells = {item for row in GRID for item in row}
        if record.heading in words or (record.from_zone in cells and words <= set(str(record.from_zone).split("-"))):
            return True
    if record.box is None:
        return True
    x, y = record.box.center
    is_within = {"left": x < 0.5, "right": x > 0.5, "top": y < 0.5, "bottom": y > 0.5, "center": abs(x - 0.5) <= 0.25}
    return all(is_within[word] for word in words)


def _list_supported_counts(
    entity: Entity | None, cited: Sequence[object], retrieved: Sequence[object], is_total: bool
) -> set[int]:
    """Return the counts of `entity` that the records allow. Empty if they do not constrain it.

    Unless `is_total`, the count may be one of several subtotals.
    """
    counts: set[int] = set()
    for record in cited:
        if isinstance(record, Finding) and record.aspect.casefold() == "count":
            counts |= set(map(int, re.findall(r"\b\d{1,4}\b", convert_number_words(record.claim.casefold()))))
        elif isinstance(record, Summary) and entity and entity.labels == {"person"}:
            counts.add(record.visitors)
        elif not isinstance(record, LogRecord):
            return set()
    labels = frozenset(record.label or "" for record in cited if isinstance(record, LogRecord))

    def count_instances(records: Sequence[object]) -> int:
        counted_entity = entity or Entity("", labels)
        matching = (
            record for record in records if isinstance(record, LogRecord) and _is_instance(record, counted_entity)
        )
        return len({item.id if isinstance(item, Object) else item.object for item in matching})

    # A model may cite only some of the records that it counted.
    if cited_count := count_instances(cited):
        counts |= set(range(cited_count if is_total else 1, count_instances(retrieved) + 1))
    return counts
