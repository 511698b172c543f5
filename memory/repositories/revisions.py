"""Change counters that are shared by every process that has the database open."""

from typing import Literal

from memory.database import Database

Topic = Literal["erasures", "things", "watches"]


class RevisionRepository:
    """Triggers increment most counters. A cache is stale if its topic's counter differs from when it was filled."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get_all(self) -> dict[Topic, int]:
        return {row["topic"]: row["revision"] for row in self._database.fetch_all("select * from revisions")}

    def increment(self, topic: Topic) -> None:
        self._database.execute("update revisions set revision = revision + 1 where topic = ?", [topic])
