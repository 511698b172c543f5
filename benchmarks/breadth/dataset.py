"""The inputs of one size: a video, a photo, an event log, and the same log in the first released format."""

import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from argus_live.core.context import AppContext
from argus_live.core.data_directory import DATABASE
from argus_live.settings import Settings
from processors.media.images import to_jpeg
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, EventLogBuilder
from tests.full_memory import SAMPLES
from tests.recordings import ISO_START, START, Parcel, TextProp, record_room, render_frame
from tests.requirements import require_program

VIDEO_S, EVENT_COUNT, VISIT_INTERVAL_S, UMBRELLA_INTERVAL_S = 60, 5000, 5, 2500
"""At scale 1. The log has one event per second, and ends at the start of the video."""
SIGN_TEXT = "Boiler room closed"
LAMP_CENTER, LAMP_BOX, LAMP_ON_S, LAMP_OFF_S = (0.36, 0.36), (0.32, 0.29, 0.4, 0.43), 44, 54
"""A region that changes twice in each `VIDEO_S`."""
VASE_CENTER = (0.105, 0.46)


@dataclass(frozen=True)
class Dataset:
    directory: Path
    scale: int

    @property
    def event_count(self) -> int:
        return EVENT_COUNT * self.scale

    @property
    def umbrella_count(self) -> int:
        return self.event_count // UMBRELLA_INTERVAL_S

    @property
    def duration_s(self) -> int:
        return VIDEO_S * self.scale

    def write_video(self) -> None:
        """Write `day.mp4`, and `parcel.jpg`, a photo of an object in it."""
        props = [TextProp(30, 40, SIGN_TEXT)]
        for index, offset in enumerate(range(0, self.duration_s, VIDEO_S)):
            props.append(Parcel(offset + 10, offset + 20, (0.2, 0.8), index + 1))
            props.append(Parcel(offset + LAMP_ON_S, offset + LAMP_OFF_S, LAMP_CENTER, 0))
        undated = record_room(self.directory / "undated.mp4", self.duration_s, props, width=1280, fps=10)
        output = "-c", "copy", "-metadata", f"creation_time={ISO_START}", self.directory / "day.mp4"
        subprocess.run([require_program("ffmpeg"), "-v", "error", "-i", undated, *output], check=True)
        photo = render_frame([Parcel(0, 1, (0.5, 0.5), 1, side=300)])[110:610, 390:890]
        (self.directory / "parcel.jpg").write_bytes(to_jpeg(photo))

    def write_logs(self) -> None:
        """Write the data directories `current` and `released`."""
        app_context, count = AppContext(Settings(data=self.directory / "current")), self.event_count
        log_builder = EventLogBuilder(app_context, "porch", live=False, start=START - count, length=count)
        with app_context.database.transaction():
            cup = log_builder.put("cup", RIGHT, at=0)
            for second in range(1, count, VISIT_INTERVAL_S):
                label = "umbrella" if second % UMBRELLA_INTERVAL_S == 1 else "person"
                object_id = log_builder.put(label, LEFT, at=second)
                for offset, box in enumerate((MIDDLE, RIGHT, LEFT), 1):
                    log_builder.move(object_id, box, at=second + offset)
                log_builder.take(object_id, at=second + 4)
            log_builder.move(cup, RIGHT, at=count - 0.5)
        app_context.database.close()
        self._write_released_log()

    def _write_released_log(self) -> None:
        (self.directory / "released").mkdir(mode=0o700)
        with closing(sqlite3.connect(self.directory / "released" / DATABASE)) as released:
            released.executescript((SAMPLES / "1.sql").read_text(encoding="utf-8"))
            released.execute("attach ? as current", [str(self.directory / "current" / DATABASE)])
            for table in ("sources", "objects", "events"):
                columns = ", ".join(row[1] for row in released.execute(f"pragma main.table_info({table})"))
                released.execute(f"insert or replace into main.{table} select {columns} from current.{table}")
            released.commit()
