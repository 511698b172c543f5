"""Rules with a description, matched by the real SigLIP model against crops of real objects."""

import av
import numpy as np
import pytest

from memory.geometry import Box
from memory.models import EventType
from memory.observations import AppearanceDescriptor
from memory.repositories.alert_rules import Condition, RuleSpec, Schedule
from memory.repositories.event_writer import EventWriter
from processors.media.images import to_jpeg
from processors.open_vocabulary.scoring import crop_with_context
from tests.event_log_builder import LEFT, RIGHT, EventLogBuilder
from tests.virtual_clock import AlertSimulation, parse_local

ARRIVAL = frozenset({EventType.APPEARED})
PURPLE_BAG = ("lights_on_bag.mp4", 84, Box(0.19, 0.17, 0.26, 0.32))
BLACK_BAG = ("handbag_desk.mp4", 28, Box(0.25, 0.4, 0.33, 0.5))


def read_crop(path, second, box):
    with av.open(str(path)) as video:
        video.seek(second * av.time_base)
        return to_jpeg(crop_with_context(next(video.decode(video=0)).to_ndarray(format="bgr24"), box))


@pytest.mark.usefixtures("open_vocabulary")
def test_only_the_described_object_fires_event_duration_and_absence_rules(shared, app_context, container):
    container.open_vocabulary.prepare()
    start = parse_local("03-02 08:00")
    app_context.sources.add("hall", live=True, location="hall", started=start - 60)
    log, simulation = EventLogBuilder(app_context, start=start), AlertSimulation(app_context, start)

    def put_unlabeled_object(filename, second, crop_box, box, at):
        vector, crop = np.ones(4, np.float32), read_crop(shared / "data/real" / filename, second, crop_box)
        object_id = log.put("object", box, at)
        EventWriter(app_context.database).add_descriptor(
            object_id, start + at, AppearanceDescriptor(vector, vector, crop)
        )

    simulation.rules.add_rule(RuleSpec("purple bag", ARRIVAL))
    simulation.rules.add_rule(RuleSpec("black bag", ARRIVAL, condition=Condition.DURATION, duration_s=600))
    for phrase in ("red bag", "purple bag"):
        deadline = Schedule(end_minute=9 * 60)
        simulation.rules.add_rule(RuleSpec(phrase, ARRIVAL, condition=Condition.ABSENCE, schedule=deadline))
    put_unlabeled_object(*BLACK_BAG, LEFT, 10)
    assert simulation.advance_to(start + 20) == []
    put_unlabeled_object(*PURPLE_BAG, RIGHT, 30)
    simulation.restart()
    assert simulation.advance_to(start + 40) == ["The purple bag appeared on the right."]
    duration_alert, absence_alert = simulation.advance_to(start + 3700)
    assert duration_alert.startswith("A black bag has been in view for ten minutes")
    assert "a red bag" in absence_alert.casefold()
