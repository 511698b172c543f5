"""The history of each source's rotation. Recordings are stored as they came, and are rotated when they are read."""

import math

from memory.database import Database


class RotationRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get_rotation(self, source: str, time: float = math.inf) -> int:
        """Degrees anticlockwise."""
        sql = "select degrees from rotations where source = ? and since <= ? order by since desc limit 1"
        row = self._database.fetch_one(sql, [source, time])
        return row["degrees"] if row else 0

    def set_rotation(self, source: str, since: float, degrees: int) -> None:
        if degrees != self.get_rotation(source):
            self._database.insert_or_replace("rotations", source=source, since=since, degrees=degrees)
