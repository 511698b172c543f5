"""Undoing a merge of two objects from a snapshot of the rows that it changed."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from memory.database import Database
from memory.repositories.event_query import build_in_clause, encode_list
from memory.repositories.event_writer import EventWriter

Row = dict[str, Any]
Snapshot = list[tuple[str, Row]]
"""Table names with rows, parents before children."""


class MergeSnapshotRepository:
    """Rows are found through foreign keys, so a new table that refers to objects needs no code here."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def capture(self, object_ids: Sequence[int], enrollment_ids: Sequence[int]) -> Snapshot:
        return [
            *self._select_with_children("lessons", enrollment_ids),
            *self._select_with_children("objects", object_ids),
        ]

    def save(self, object_id: int, other_id: int, snapshot: Snapshot) -> None:
        encoded = json.dumps(snapshot, default=lambda blob: {"hex": blob.hex()})
        self._database.insert_or_replace("merge_snapshots", object=object_id, other=other_id, snapshot=encoded)

    def list_object_ids(self) -> set[int]:
        """Return the objects whose last merge can be undone."""
        return {row["object"] for row in self._database.fetch_all("select object from merge_snapshots")}

    def restore(self, object_id: int) -> int | None:
        """Undo the last merge into `object_id`, and return the other object's id. Later events stay with the first."""
        database = self._database
        with database.transaction():
            if (saved := database.fetch_one("select * from merge_snapshots where object = ?", [object_id])) is None:
                return None
            rows = json.loads(saved["snapshot"], object_hook=_decode_blob)
            database.execute("delete from merge_snapshots where object = ?", [object_id])
            database.execute("delete from matches where object = ?", [object_id])
            for table, row in rows:
                self._restore_row(table, row)
            for row in (row for table, row in rows if table == "objects"):
                EventWriter(database).replay(row["id"])
                sql = "update objects set unwatched_since = :unwatched_since where id = :id and changed = :changed"
                database.execute(sql, row)
            return int(saved["other"])

    def _select_with_children(self, parent: str, ids: Sequence[int]) -> Iterator[tuple[str, Row]]:
        references = [
            (key.table, key.columns[0])
            for table in self._database.db.tables
            for key in table.foreign_keys
            if key.other_table == parent and table.name != "merge_snapshots"
        ]
        for table, column in [(parent, "id"), *references]:
            for row in self._database.fetch_all(
                f"select * from {table} where {build_in_clause(column)}", [encode_list(ids)]
            ):
                yield table, dict(row)

    def _restore_row(self, table: str, row: Row) -> None:
        """Retention may have deleted a row's parent since. The row then follows its foreign key's delete action."""
        database, schema = self._database, self._database.db.table(table)
        for key in schema.foreign_keys:
            [column] = key.columns
            sql = f'select 1 from {key.other_table} where "{key.other_column}" = ?'
            if row[column] is not None and not database.fetch_one(sql, [row[column]]):
                if key.on_delete != "SET NULL":
                    return
                row[column] = None
        is_same_row = " and ".join(f'"{column}" is :{column}' for column in (row if schema.use_rowid else schema.pks))
        if (current := database.fetch_one(f"select * from {table} where {is_same_row}", row)) is None:
            database.insert(table, **{f'"{column}"': value for column, value in row.items()})
        elif changes := ", ".join(f'"{column}" = :{column}' for column in row if current[column] != row[column]):
            database.execute(f"update {table} set {changes} where {is_same_row}", row)


def _decode_blob(value: Row) -> Row | bytes:
    return bytes.fromhex(value["hex"]) if value.keys() == {"hex"} else value
