"""Any noun phrase in a location question reaches `resolve_phrase` whole."""

from dataclasses import replace

import pytest

from argus_live.dialog.questions import dispatch, location
from argus_live.search.result import SearchResult
from argus_live.tools.events import get_object_locations
from tests.event_log_builder import LEFT, RIGHT, START, EventLogBuilder


@pytest.mark.parametrize(
    ("question", "text", "determiner"),
    [
        ("Where is my yellow snack bag?", "yellow snack bag", "my"),
        ("where did I put my bag of chips?", "bag of chips", "my"),
        ("where's the man with the red bag?", "man with the red bag", "the"),
        ("find my vacuum cleaner", "vacuum cleaner", "my"),
        ("Do you know where the lunch box is?", "lunch box", "the"),
        ("Where did I leave the old TV stand?", "old tv stand", "the"),
        ("Where is the orange folding chair now?", "orange folding chair", "the"),
        ("I can't find my drill bit", "drill bit", "my"),
        ("Where was the trash can ten minutes ago?", "trash can", "the"),
        ("Where is the woman in the blue coat?", "woman in the blue coat", "the"),
        ("Where is the man on the phone?", "man on the phone", "the"),
        ("Where are my black clothes?", "black clothes", "my"),
        ("Where's my mug?", "mug", "my"),
    ],
)
def test_whole_phrase_reaches_the_resolver(app_context, room, ask, monkeypatch, question, text, determiner):
    phrases = []

    def resolve_phrase(context, phrase):
        phrases.append((phrase.text, phrase.determiner))
        return SearchResult((replace(app_context.event_log.get_object(room["book"], context.as_of), probable=True),))

    monkeypatch.setattr(location, "resolve_phrase", resolve_phrase)
    answer = ask(question)
    assert phrases == [(text, determiner)]
    assert answer.objects[0].id == room["book"]
    assert text in answer.text
    assert "probably" in answer.text


def test_subject_of_an_event_question_is_searched_for(app_context, room, ask, monkeypatch):
    found = SearchResult((app_context.event_log.get_object(room["cup"], START + 3600),))
    monkeypatch.setattr(dispatch, "resolve_phrase", lambda *_: found)
    assert (
        ask("When did the stapler move?").text == "I think the stapler moved to the center of the table 43 minutes ago."
    )


def test_logged_labels_extend_the_vocabulary(app_context, ask):
    hall = EventLogBuilder(app_context)
    pills, plate = hall.put("pill bottle", LEFT, 0), hall.put("plate", RIGHT, 0)
    remote = hall.put("remote control", RIGHT, 0)
    for noun, expected in (("pill bottle", pills), ("bottle", pills), ("plate", plate), ("clicker", remote)):
        assert [obj.id for obj in ask(f"Where is the {noun}?").objects] == [expected]
    assert ask("Where is the water bottle?").objects == ()


def test_rejected_object_is_excluded_from_tools_too(container, app_context, ask):
    hall = EventLogBuilder(app_context)
    own, _ = hall.put("cup", LEFT, 0), hall.put("cup", RIGHT, 5)
    ask("Where is my mug?", 60)
    ask("That's not my mug", 61)
    assert [location.object.id for location in get_object_locations(container, START + 62, "mug")] == [own]


@pytest.mark.parametrize("noun", ["vacuum cleaner", "action figure"])
def test_compound_noun_is_not_parsed_as_a_person(app_context, ask, noun):
    obj = EventLogBuilder(app_context).put("object", LEFT, 0)
    assert [candidate.id for candidate in ask(f"Where is my {noun}?").candidates] == [obj]
