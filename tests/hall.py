"""A recent 30 s recording with its events and thumbnails. No model is run."""

import time
from dataclasses import dataclass

from memory.repositories.event_writer import EventWriter
from processors.media.file_source import read_packets
from processors.media.images import to_jpeg
from tests.clips import draw_numbered_frame, record, write_numbered_clip
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, EventLogBuilder, make_box

LENGTH_S = 30


@dataclass
class Hall:
    log_builder: EventLogBuilder
    start: float
    cup: int
    bottle: int
    couch: int


def populate_hall(app_context, directory):
    """A cup moves from left to right, a bottle is taken, and someone visits. Frame n of the recording shows n."""
    start, event_writer = float(int(time.time()) - LENGTH_S - 60), EventWriter(app_context.database)
    record(app_context, "hall", read_packets(write_numbered_clip(directory / "hall.mp4", LENGTH_S * 10), start))
    log_builder = EventLogBuilder(app_context, start=start)

    def add_thumbnail(at):
        return event_writer.add_picture("hall", start + at, to_jpeg(draw_numbered_frame(at * 10)))

    couch = log_builder.put("couch", make_box(0.5, 0.85, 0.2), 0, picture=add_thumbnail(0))
    cup = log_builder.put("cup", LEFT, 2, picture=add_thumbnail(2))
    bottle = log_builder.put("bottle", MIDDLE, 4, picture=add_thumbnail(4))
    log_builder.visit(8, 16)
    log_builder.move(cup, RIGHT, 12, picture=add_thumbnail(12))
    log_builder.take(bottle, 15, picture=add_thumbnail(15))
    return Hall(log_builder, start, cup, bottle, couch)
