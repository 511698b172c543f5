import sqlite3
from dataclasses import replace

import pytest

from memory.repositories.findings import Finding, FindingRepository
from memory.repositories.notes import NoteRepository
from tests.event_log_builder import LEFT, RIGHT, EventLogBuilder

RED = Finding("hall", 10, 12, "mug", "colour", "red", 0.9, "vision model", "Dim.", by_model=True)


@pytest.fixture
def findings(app_context):
    EventLogBuilder(app_context)
    return FindingRepository(app_context.database)


def test_findings_are_immutable(findings, app_context):
    findings.add(RED)
    with pytest.raises(sqlite3.IntegrityError, match="never edited"):
        app_context.database.execute("update findings set claim = 'blue'")


@pytest.mark.parametrize(
    ("other", "revision", "conflict"),
    [
        ({}, 1, False),
        ({"claim": "Dark red"}, 2, False),
        ({"claim": "blue", "subject": "Mug"}, 2, True),
        ({"claim": "not red"}, 2, True),
        ({"claim": "blue", "by_model": False}, 2, True),
        ({"claim": "blue", "start": 60, "end": 61}, 1, False),
        ({"claim": "blue", "start": 12.5, "end": 40}, 2, False),
        ({"claim": "full", "aspect": "state"}, 1, False),
    ],
)
def test_repeated_finding_is_a_revision_and_conflicts_only_if_incompatible(findings, other, revision, conflict):
    first = findings.add(RED)
    second = findings.add(replace(RED, **other))
    assert (second.revision, findings.list_conflicts(second)) == (revision, [first] * conflict)
    assert first in findings.list_in_range("hall", 0, 100)


def test_findings_on_different_objects_do_not_conflict(findings, app_context):
    mugs = [EventLogBuilder(app_context).put("cup", box, at=1) for box in (LEFT, RIGHT)]
    red, blue = findings.add(replace(RED, object=mugs[0])), findings.add(replace(RED, claim="blue", object=mugs[1]))
    assert (findings.list_conflicts(blue), findings.list_for_object(mugs[0], until=99, limit=5)) == ([], [red])


def test_findings_are_searched_by_words_up_to_a_timestamp(findings):
    mug, later = findings.add(RED), findings.add(replace(RED, subject="bag", start=50, end=50))
    assert findings.search("What colour were the mugs?'; --", until=99) == [mug, later]
    assert findings.search("red bag", until=20) == [mug]
    assert findings.search("red", until=11) == []
    assert findings.search("the", until=99) == []


def test_notes_are_searched_by_words_and_can_be_erased(app_context):
    notes = NoteRepository(app_context.database)
    key, cafe = notes.add("The spare key is under the mat", 10), notes.add("CAFÉ opens at nine", 20)
    assert [notes.search(query, 99) for query in ("keys", "café", "", "dog")] == [[key], [cafe], [cafe, key], []]
    notes.erase_range(0, 15)
    assert notes.search("", 99) == [cafe]


def test_notes_match_any_inflection(app_context):
    notes = NoteRepository(app_context.database)
    boxes = notes.add("The boxes of batteries are stored upstairs", 10)
    assert [notes.search(query, 99) for query in ("box", "battery", "storing")] == [[boxes]] * 3
