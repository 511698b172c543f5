"""The `count` of an LLM's answer to "how many" or "is there", computed from the records that it cited."""

import re
from collections.abc import Sequence

from argus_live.core.time.numbers import convert_number_words
from argus_live.queries.activity import Summary
from argus_live.queries.entity_resolver import PERSON, Entity, Vocabulary
from argus_live.tools.claims import VisitReport
from memory.models import Event, Object, State
from memory.repositories.findings import Finding

HOW_MANY = re.compile(r"\bhow many\b")
IS_THERE = re.compile(r"^\W*(is|are|was|were) (there|any\w*|some\w*)\b")
DENIAL = re.compile(r"\b(no|none|nobody|nothing)\b|n['’]t\b")


def compute_count(question: str, reply: str, records: Sequence[object], vocabulary: Vocabulary) -> int | None:
    """Return the one count in `records` that `reply` agrees with, else None. A record of None is an empty result."""
    question, reply = question.casefold(), convert_number_words(reply.casefold())
    if not (HOW_MANY.search(question) or IS_THERE.search(question)):
        return None
    counts = _list_counts(records, vocabulary.find_mentions(question), includes_gone=bool(HOW_MANY.search(question)))
    stated = set(map(int, re.findall(r"(?<![\d:])\b\d{1,6}\b(?!:)", reply)))
    is_denial = bool(DENIAL.search(reply)) and not reply.startswith("yes")
    if HOW_MANY.search(question):
        agreeing = counts & (stated | ({0} if is_denial else set()))
    else:
        agreeing = {count for count in counts if (count == 0) == is_denial}
    return agreeing.pop() if len(agreeing) == 1 else None


def _list_counts(records: Sequence[object], entities: list[Entity], includes_gone: bool) -> set[int]:
    counts: set[int] = set()
    object_ids: set[int | None] = set()
    for record in records:
        match record:
            case None:
                counts.add(0)
            case Finding(aspect="count", claim=claim):
                counts |= set(map(int, re.findall(r"\b\d{1,6}\b", convert_number_words(claim.casefold()))))
            case Summary(visitors=visitors) if any(entity.labels == PERSON.labels for entity in entities):
                counts.add(visitors)
            case VisitReport(statistics=statistics):
                counts |= {statistics.visit_count, statistics.peak.count} if statistics else {0}
            case Event() if any(entity.matches(record) for entity in entities):
                object_ids.add(record.object)
            case Object() if any(entity.matches(record) for entity in entities):
                object_ids |= {record.id} if includes_gone or record.state is not State.GONE else set()
    return counts | ({len(object_ids)} if object_ids else set())
