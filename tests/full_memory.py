"""A small memory with a row in every table. `python -m tests.full_memory` saves it as this format's sample.

Once a format is released its sample is never made again, so that every later migration is tried on it.
"""

import re
import tempfile
from pathlib import Path

import numpy as np

from argus_live.core.context import AppContext
from argus_live.settings import Settings
from memory.association.name_assignment import NameAssigner
from memory.database import SCHEMA
from memory.models import EventType
from memory.observations import OCCLUSION_GRID, AppearanceDescriptor, BackgroundSnapshot, TrackUpdate
from memory.repositories.alert_rules import AlertRuleRepository, RuleSpec
from memory.repositories.alerts import Alert, AlertRepository, DeliveryChannel
from memory.repositories.backgrounds import BackgroundRepository
from memory.repositories.coverage import CoverageRepository
from memory.repositories.enrollment_examples import Example, ExampleRepository
from memory.repositories.erasure import record_erased_range
from memory.repositories.event_writer import EventWriter
from memory.repositories.findings import Finding, FindingRepository
from memory.repositories.notes import NoteRepository
from memory.repositories.object_embeddings import ObjectEmbeddingRepository
from memory.repositories.recordings import RecordingRepository
from memory.repositories.rotations import RotationRepository
from memory.repositories.scans import Scan, ScanRepository
from memory.repositories.states import StateExample, StateReading, StateRepository
from memory.repositories.transcripts import TranscriptRepository
from memory.repositories.video_tree import VideoTreeRepository
from memory.repositories.videos import FilePart, VideoRepository
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder
from tests.names import enroll_name

SAMPLES = Path(__file__).parent / "memory" / "formats"

EARLY, LATE = 10, 100
WORDS = {EARLY: "zeppelin", LATE: "quokka"}
"""For each of two timestamps, in seconds, the marker word of every picture and text."""


def populate_database(app_context):
    """A camera, `hall`, and a file, `talk`, of the same time."""
    database, log_builder, vector = app_context.database, EventLogBuilder(app_context), np.ones(4, np.float32)
    event_writer = EventWriter(database)
    backgrounds = BackgroundRepository(database, "hall")
    recordings = RecordingRepository(database)
    enrollment = enroll_name(app_context, "keys")
    VideoRepository(database).add("talk", "talk.mp4", "fingerprint", START, 150)
    VideoRepository(database).append_part("talk", FilePart(Path("talk-2.mp4"), "fingerprint-2", 150, 200), 0)
    CoverageRepository(database).add_examined("talk", START, START + 200)
    ExampleRepository(database).add(enrollment, Example(True, vector[None]))
    AlertRuleRepository(database).add_rule(RuleSpec("keys", frozenset({EventType.MOVED})), START)
    states = StateRepository(database)
    states.add_example(states.add_region("door", "hall", LEFT), StateExample("open", START, b""))
    for second, value in ((3, "open"), (4, None)):
        states.append_reading(states.find_region("door"), StateReading(START + second, value))
    recordings.record_deleted_range("hall", START - 60, START)
    log_builder.log_outage(1, 2)
    record_erased_range(database, "hall", START + 1, START + 2)
    keys = log_builder.put("object", LEFT, at=3, name="keys")
    NameAssigner(database).confirm_match(enrollment, keys)
    embeddings = ObjectEmbeddingRepository(database)
    for (second, word), box in zip(WORDS.items(), (MIDDLE, RIGHT), strict=True):
        time, marker = START + second, word.encode()
        log_builder.move(keys, box, at=second, picture=event_writer.add_picture("hall", time, marker))
        AlertRepository(database).add_alert(Alert(word, time, time, "hall"), [DeliveryChannel.WEBHOOK])
        log_builder.visit(second, second + 1)
        event_writer.add_descriptor(keys, time, AppearanceDescriptor(vector, vector, marker))
        embeddings.add(embeddings.get_last_descriptor_id(), vector / 2, 0)
        RotationRepository(database).set_rotation("hall", 0, 90)
        ScanRepository(database).add(Scan("hall", time, marker, vector[None], vector[None]))
        backgrounds.save_snapshot(
            BackgroundSnapshot(time, marker, 640, 360, is_new_view=second == EARLY, thumbnail=marker)
        )
        backgrounds.save_occlusion_mask(TrackUpdate(time, (), np.full(OCCLUSION_GRID, second == EARLY)))
        recordings.finish(recordings.begin("hall", time), time + 4, 0)
        FindingRepository(database).add(Finding("hall", time, time + 1, "label", "text", word, 0.9, "ocr", "none"))
        NoteRepository(database).add(word, time)
        TranscriptRepository(database).add_speech("talk", "captions", [(time, time + 2, word, [])])
        CoverageRepository(database).add_sample("talk", time, "anchor", marker)
        VideoTreeRepository(database).add_chapters("talk", {time: word})
    database.insert("pending_erasures", source=None, start=0, stop=1, removes_source=False)
    app_context.sources.assign_camera("talk", "porch")
    database.insert("applied_zones", source="talk", digest="")
    database.insert("paused_cameras", name="yard")
    database.insert("whitening_axes", id=1, axes=b"axes")
    database.insert("merge_snapshots", object=keys, other=0, snapshot="{}")


def count_rows(database):
    """For each of Argus's own tables."""
    names = database.fetch_all(
        "select name from pragma_table_list where type in ('table', 'virtual') and name not like '%sqlite_%'"
    )
    return {name: database.fetch_all(f"select count(*) from {name}")[0][0] for (name,) in names}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        app_context = AppContext(Settings(data=data))
        populate_database(app_context)
        # A full-text table's rows are in its shadow tables, which are dumped too.
        lines = [
            line for line in app_context.database.db.conn.iterdump() if not re.match(r'INSERT INTO "\w+_words" ', line)
        ]
        SAMPLES.mkdir(exist_ok=True)
        version = max(int(directory.name) for directory in SCHEMA.iterdir())
        (SAMPLES / f"{version}.sql").write_text("\n".join(lines) + "\n", encoding="utf-8")
        app_context.database.close()
