"""Stored open-vocabulary scans, against which a later query can be matched."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from memory.database import Database
from memory.repositories.erasure import is_retained

SCAN_SIDE_PX, SCAN_QUALITY = 1280, 92
"""Of the stored JPEG, from which regions are cropped for verification."""
MAX_SCANS = 24
"""For each source, besides its newest inventory scan. One takes about 0.4 MB."""


@dataclass(frozen=True, slots=True, eq=False)
class Scan:
    source: str
    time: float
    jpeg: bytes
    boxes: npt.NDArray[np.float32]
    embeddings: npt.NDArray[np.float32]


class ScanRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, scan: Scan, *, is_inventory: bool = False) -> None:
        """Store `scan`, unless its time was erased while it was being computed."""
        regions = np.hstack([scan.boxes, scan.embeddings]).astype(np.float16)
        with self._database.transaction():
            if not is_retained(self._database, scan.source, scan.time):
                return
            self._database.insert(
                "scans", source=scan.source, time=scan.time, is_inventory=is_inventory, jpeg=scan.jpeg,
                region_count=len(regions), regions=regions.tobytes(),
            )  # fmt: skip
            self._database.execute(
                """delete from scans
                where id in (select id from scans where source = ?1 order by id desc limit -1 offset ?2)
                and id != (select coalesce(max(id), 0) from scans where source = ?1 and is_inventory)""",
                [scan.source, MAX_SCANS],
            )

    def list_until(self, source: str, time: float, limit: int = MAX_SCANS + 1) -> list[Scan]:
        """The scans of `source` up to `time`, newest first."""
        sql = "select * from scans where source = ? and time <= ? order by time desc, id desc limit ?"
        scans = []
        for row in self._database.fetch_all(sql, [source, time, limit]):
            regions = np.frombuffer(row["regions"], np.float16).reshape(row["region_count"], -1).astype(np.float32)
            scans.append(Scan(source, row["time"], row["jpeg"], regions[:, :4], regions[:, 4:]))
        return scans

    def list_unscanned_sources(self, source: str | None) -> list[str]:
        """`source`, or else each camera, if its present view has no inventory scan. The newest view is first."""
        sql = """select source from views join sources on name = source where iif(?1 is null, live, source = ?1)
        and not exists (
            select 1 from scans where scans.source = views.source and scans.time >= views.opened and is_inventory
        ) order by opened desc"""
        return [row["source"] for row in self._database.fetch_all(sql, [source])]
