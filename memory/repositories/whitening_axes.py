"""The basis in which this database's descriptors are stored."""

from memory.database import Database


def pin_whitening_axes(database: Database, default_axes: bytes) -> bytes:
    """Return the stored axes. If there are none, `default_axes` are stored permanently."""
    if row := database.fetch_one("select axes from whitening_axes"):
        return bytes(row["axes"])
    with database.transaction():
        database.execute("insert or ignore into whitening_axes values (1, ?)", [default_axes])
        return pin_whitening_axes(database, default_axes)
