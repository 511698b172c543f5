import csv
import io
import json
import re
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from argus_live.core.messages import Answer
from argus_live.core.serializers import serialize_answer, serialize_event, stream_events_csv, stream_events_json
from memory.geometry import Box
from memory.models import Event, EventType, Evidence, Object, State

BOX = Box(0.1, 0.2, 0.3, 0.4)


def make_event(name="keys", zone="hall table"):
    return Event(7, 1_772_452_800.25, "hall", EventType.APPEARED, 3, "object", name, zone, BOX, 0.9)


def test_event_has_the_documented_fields_and_a_utc_offset():
    record = serialize_event(make_event())
    assert record.items() >= {"id": 7, "source": "hall", "kind": "appeared", "object": 3, "label": "object"}.items()
    assert record.items() >= {"name": "keys", "zone": "hall table", "box": [0.1, 0.2, 0.3, 0.4]}.items()
    assert (record["confidence"], record["text"]) == (0.9, "keys appeared at hall table")
    timestamp = datetime.fromisoformat(record["time"])
    assert (timestamp.utcoffset() is not None, timestamp.timestamp()) == (True, 1_772_452_800.25)


def test_offline_event_has_no_object_label_or_box():
    record = serialize_event(Event(1, 5e8, "hall", EventType.OFFLINE, *[None] * 6))
    assert (record["object"], record["label"], record["box"]) == (None, None, None)


def test_answer_is_plain_json():
    keys = Object(3, "object", "keys", State.GONE, "hall", "left", BOX, 5e8, 5e8, 0.9)
    record = json.loads(
        json.dumps(serialize_answer(Answer("Gone.", objects=(keys,), evidence=(Evidence("hall", 5e8, 6e8),))))
    )
    assert (record["answered_by"], record["count"], record["candidates"]) == ("direct", None, [])
    assert record["objects"][0]["state"] == "gone"
    assert set(record["evidence"][0]) == {"source", "start", "end"}


@pytest.mark.parametrize("count", [0, 1, 3])
def test_export_is_one_json_array(count):
    assert json.loads("".join(stream_events_json([make_event()] * count))) == [serialize_event(make_event())] * count


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1+1"])
def test_csv_formula_is_escaped(name):
    [row] = csv.DictReader(io.StringIO("".join(stream_events_csv([make_event(name)]))))
    assert (row["name"], row["text"]) == (f"'{name}", f"'{name} appeared at hall table")


@given(st.text('=+-@;,"\t\r\n aé1', min_size=1), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_for_any_delimiter(name, delimiter):
    text = "".join(stream_events_csv([make_event(name, name)]))
    cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if re.match(r"\s*[=+\-@]", cell)]


def test_plain_text_round_trips_through_csv():
    name = 'Zoë’s "good" keys, the spare-set'
    assert [row["name"] for row in csv.DictReader(stream_events_csv([make_event(name)]))] == [name]
