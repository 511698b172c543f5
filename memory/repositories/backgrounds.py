"""Each source's background snapshot and its history of occlusion masks."""

import zlib
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt

from memory.database import Database
from memory.observations import OCCLUSION_GRID, BackgroundSnapshot, TrackUpdate

Cover = npt.NDArray[np.bool_]

MASK_INTERVAL_S = 0.5
MASK_RETENTION_S = 24 * 3600
"""An object that is recognized later than this does not get its older `hidden` events."""


class BackgroundRepository:
    def __init__(self, database: Database, source: str) -> None:
        self._database, self._source = database, source
        self._last_mask: Cover | None = None
        self._last_mask_time = 0.0

    def load_background(self) -> bytes | None:
        row = self._database.fetch_one("select backdrop from views where source = ?", [self._source])
        return row["backdrop"] if row else None

    def get_latest(self) -> BackgroundSnapshot | None:
        row = self._database.fetch_one(
            "select time, backdrop, width, height from views where source = ?", [self._source]
        )
        return BackgroundSnapshot(row["time"], row["backdrop"], row["width"], row["height"], False) if row else None

    def get_initial_view(self) -> tuple[float, bytes] | None:
        """Return the timestamp and the thumbnail of the start of the current camera view."""
        row = self._database.fetch_one("select opened, picture from views where source = ?", [self._source])
        return (row["opened"], row["picture"]) if row else None

    def sample_pictures(self, since: float, until: float) -> Iterator[tuple[float, bytes]]:
        """Yield event pictures between the two times, newest first, with gaps that grow by half at each step."""
        sql = """select time, jpeg from pictures where id =
            (select id from pictures where source = ? and time > ? and time < ? order by time desc limit 1 offset ?)"""
        offset = 0
        while row := self._database.fetch_one(sql, [self._source, since, until, offset]):
            yield row["time"], row["jpeg"]
            offset += 1 + offset // 2

    def save_snapshot(self, snapshot: BackgroundSnapshot) -> None:
        self._database.execute(
            """insert into views values (:source, :time, :picture, :time, :width, :height, :backdrop)
            on conflict (source) do update set time = :time, width = :width, height = :height, backdrop = :backdrop,
                opened = iif(:new, :time, opened), picture = iif(:new, :picture, picture)""",
            {
                "source": self._source,
                "time": snapshot.time,
                "picture": snapshot.thumbnail,
                "width": snapshot.width,
                "height": snapshot.height,
                "backdrop": snapshot.jpeg,
                "new": snapshot.is_new_view,
            },
        )
        self._database.execute(
            "delete from covers where source = ? and time < ?", [self._source, snapshot.time - MASK_RETENTION_S]
        )

    def save_occlusion_mask(self, update: TrackUpdate) -> None:
        if self._last_mask is not None and np.array_equal(self._last_mask, update.occlusion_mask):
            return
        if update.time - self._last_mask_time >= MASK_INTERVAL_S or not update.occlusion_mask.any():
            self._last_mask, self._last_mask_time = update.occlusion_mask, update.time
            cells = zlib.compress(np.packbits(update.occlusion_mask).tobytes(), 1)
            self._database.execute("insert or replace into covers values (?, ?, ?)", [self._source, update.time, cells])

    def iter_occlusion_masks(self, since: float, until: float) -> Iterator[tuple[float, Cover]]:
        """Yield each mask with its timestamp. A mask is valid until the next one."""
        sql = "select time, cells from covers where source = ? and time between ? and ? order by time"
        for time, cells in self._database.fetch_all(sql, [self._source, since, until]):
            yield (
                time,
                np.unpackbits(np.frombuffer(zlib.decompress(cells), np.uint8)).reshape(OCCLUSION_GRID).view(bool),
            )
