"""A one-hour event log fixture, and the matcher for the expectations in `phrasings.txt`."""

import re
from pathlib import Path

from memory.geometry import Box
from memory.models import EventType
from tests.event_log_builder import START, EventLogBuilder, make_box

END = START + 3600


def populate_log(app_context):
    """Return the ids of the logged objects, by key."""
    room = EventLogBuilder(app_context, length=3600)
    ids = {
        "table": room.put("dining table", Box(0.05, 0.4, 0.95, 0.7), 0),
        "laptop": room.put("laptop", make_box(0.1, 0.8, 0.12), 0),
        "cup": room.put("cup", make_box(0.2, 0.55), 0),
        "backpack": room.put("backpack", make_box(0.8, 0.85, 0.15), 0),
        "remote": room.put("remote", make_box(0.5, 0.9), 0),
    }
    bottles = [room.put("bottle", make_box(x, 0.15), 0) for x in (0.4, 0.6, 0.9)]
    for start, end in ((190, 220), (980, 1020), (2680, 2710), (2930, 2960), (3280, 3320)):
        room.visit(start, end, heading="right")
    ids["keys"] = room.put("object", make_box(0.15, 0.45), 195, name="keys")
    ids["wallet"] = room.put("object", make_box(0.65, 0.6), 200, name="wallet")
    ids["phone"] = room.put("cell phone", make_box(0.35, 0.45), 205)
    room.move(ids["cup"], make_box(0.5, 0.55), 1000)
    room.take(bottles[2], 1005, heading="right")
    room.take(ids["wallet"], 1010, inside=ids["backpack"])
    ids["dog"] = room.visit(1500, 1620, make_box(0.5, 0.8, 0.2), "dog")
    room.take(ids["phone"], 2700, heading="right")
    ids["book"] = room.put("book", make_box(0.22, 0.8), 2950)
    room.log(ids["keys"], EventType.HELD, 3290)
    room.move(ids["keys"], make_box(0.85, 0.5), 3300)
    room.log(ids["remote"], EventType.HIDDEN, 3310)
    return ids


def load_phrasings(path):
    """Yield each question of the file at `path` with its expectation."""
    expected = ""
    for line in Path(__file__).parent.joinpath(path).read_text(encoding="utf-8").splitlines():
        if line.startswith("= "):
            expected = line[2:]
        elif line and not line.startswith("#"):
            question, _, override = line.partition(" | ")
            yield question, override or expected


def matches_expected(answer, expected, ids):
    """`answer` is None if the question was left to the language model."""
    if answer is None or expected == "passes":
        return answer is None and expected == "passes"
    first = next(iter(answer.objects), None)
    checks = {
        "first": lambda key: first and first.id == ids[key],
        "state": lambda state: first and first.state == state,
        "x": lambda x: first and abs(first.box.center[0] - float(x)) < 0.01,
        "count": lambda count: answer.count == int(count),
        "cites": lambda second: any(START + int(second) in (item.start, item.end) for item in answer.evidence[:1]),
        "says": lambda words: all(re.search(rf"\b{word}", answer.text.lower()) for word in words.split(",")),
        "unknown": lambda _: not first and re.search(r"\bno\b|n't\b", answer.text.lower()),
    }
    return all(checks[key](value) for key, _, value in (part.partition("=") for part in expected.split()))
