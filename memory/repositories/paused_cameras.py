"""The paused state of cameras that the settings file does not list: those of the command line and of browsers."""

from memory.database import Database


class PausedCameraRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def is_paused(self, name: str) -> bool:
        return self._database.fetch_one("select 1 from paused_cameras where name = ?", [name]) is not None

    def set_paused(self, name: str, paused: bool) -> None:
        sql = (
            "insert or ignore into paused_cameras values (?)" if paused else "delete from paused_cameras where name = ?"
        )
        self._database.execute(sql, [name])
