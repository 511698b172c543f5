"""A sentence that its cited record contradicts is rejected, and a true paraphrase is not."""

import pytest

from argus_live.agent.fact_check import FactChecker
from argus_live.core.context import AppContext
from argus_live.core.time.time_range import to_local_datetime
from argus_live.settings import Settings
from memory.repositories.findings import Finding
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder

NOW = START + 1200


def format_clock(seconds):
    return to_local_datetime(START + seconds).strftime("%I:%M %p").lstrip("0").lower()


@pytest.fixture(scope="module")
def is_contradicted(tmp_path_factory):
    zones = {"desk": [(0.7, 0), (1, 0), (1, 1), (0.7, 1)], "shelf": [(0.3, 0), (0.6, 0), (0.6, 0.2), (0.3, 0.2)]}
    app_context = AppContext(Settings(data=tmp_path_factory.mktemp("data"), zones={"hall": zones}))
    hall, video = EventLogBuilder(app_context), EventLogBuilder(app_context, "film", live=False, length=100)
    cup, keys = hall.put("cup", LEFT, at=0), hall.put("object", LEFT, at=0, name="keys")
    move = hall.move(cup, RIGHT, at=600)
    hall.take(keys, at=900)
    ids = {"cup": cup, "keys": keys, "unnamed": hall.put("object", MIDDLE, at=0), "vase": video.put("vase", LEFT, 40)}
    ids |= {f"person{index}": hall.visit(100 * index, 100 * index + 50) for index in (1, 2)}
    records = {name: app_context.event_log.get_object(object_id, NOW) for name, object_id in ids.items()}
    records["move"] = app_context.event_log.get_event(move)
    records["arrival"] = app_context.event_log.get_latest_event(ids["vase"], NOW)
    records["color"] = Finding("film", START + 12, START + 12, "cup", "colour", "dark red", 1, "model", "")
    records["count"] = Finding("film", START, START + 9, "person", "count", "usually 3, at most 4", 1, "detector", "")
    checker = FactChecker(app_context, NOW)
    yield lambda sentence, names: checker.is_contradicted(
        sentence, [records[name] for name in names.split()], list(records.values())
    )
    app_context.database.close()


@pytest.mark.parametrize(
    ("sentence", "cited"),
    [
        ("Your keys are on the desk.", "cup"),
        ("The wallet is next to the cup.", "cup"),
        ("A person came in.", "move"),
        ("The laptop is red.", "color"),
        ("The cup is on the left.", "cup"),
        ("No, the cup is on the shelf.", "cup"),
        ("The cup is on the desk, on the film camera.", "cup"),
        ("The cup isn't on the desk.", "cup"),
        ("Your keys are on the left.", "keys"),
        ("It moved from the top left.", "move"),
        ("The cup moved two minutes ago.", "move"),
        ("The cup moved an hour ago.", "move"),
        (f"It moved at {format_clock(1100)}.", "move"),
        (f"It has been there since {format_clock(900)}.", "cup"),
        ("It moved yesterday.", "move"),
        ("It appeared at 0:10 into the video.", "arrival"),
        ("Three people came.", "person1 person2"),
        ("One person came.", "person1 person2"),
        ("There were three.", "cup"),
        ("There were five people.", "count"),
        ("It was blue.", "color"),
    ],
)
def test_a_contradiction_is_detected(is_contradicted, sentence, cited):
    assert is_contradicted(sentence, cited)


@pytest.mark.parametrize(
    ("sentence", "cited"),
    [
        ("Your mug is on the desk, on the right, next to the bowl.", "cup"),
        ("It is to the left of the lamp, on the hall camera.", "cup"),
        ("The cup is not on the shelf.", "cup"),
        ("Someone moved it from the left to the desk ten minutes ago.", "move"),
        ("A person moved it about 12 minutes ago.", "move"),
        (f"The cup moved at {format_clock(600)}.", "move"),
        (f"The cup moved before {format_clock(1100)}.", "move"),
        ("Your keys were on the left until five minutes ago.", "keys"),
        ("The cup is on the desk and your keys were on the left.", "cup keys"),
        ("The stapler is in the middle.", "unnamed"),
        ("It appeared at 0:40 into the video.", "arrival"),
        ("It appeared at 0:40 into the video.", "vase"),
        ("Two people came.", "person1"),
        (f"At {format_clock(120)}, one person was there.", "person1"),
        ("There were usually three people, and at most four.", "count"),
        ("The mug was red at 0:12 into the video.", "color"),
        ("Die Tasse steht auf dem Schreibtisch.", "cup"),
    ],
)
def test_a_consistent_sentence_passes(is_contradicted, sentence, cited):
    assert not is_contradicted(sentence, cited)
