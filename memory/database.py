"""The SQLite file: one connection for each thread, and the migrations that run when it is opened."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path

from sqlite_utils import Database as SqliteDatabase
from sqlite_utils import Migrations

from memory.errors import ArgusError

SCHEMA = Path(__file__).with_name("schema")
"""One directory of SQL scripts for each format version. A released version is never edited."""

BUSY_TIMEOUT_S = 30
"""How long a write waits for the write lock."""

BATCH_PAUSE_RATIO = 0.5
"""The pause after a batch of writes, relative to its duration."""

CHECKPOINT_TIMEOUT_S = 0.1
MERGE_PAGE_COUNT = 500
"""Pages that one step of an FTS5 merge writes."""

BOOKKEEPING_TABLES = frozenset({"revisions", "usage", "whitening_axes"})
"""The tables that can have rows in a database without user data."""

PRAGMAS = "pragma foreign_keys = on; pragma synchronous = normal; pragma secure_delete = on"

Parameters = Sequence[object] | Mapping[str, object]


class DiskFull(ArgusError):
    """A write failed for lack of disk space. It was rolled back, and may be retried."""


MIN_SQLITE_VERSION = (3, 37)
"""`RETURNING` needs 3.35, and `pragma_table_list` 3.37."""


class Database:
    def __init__(self, path: Path, schema: Path = SCHEMA) -> None:
        if sqlite3.sqlite_version_info < MIN_SQLITE_VERSION:
            raise ArgusError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Argus needs 3.37 or newer. "
                "Install Argus with uv's `--managed-python`."
            )
        self.path = path
        self._local = threading.local()
        with self._translate_errors():
            self._migrate(schema)

    @property
    def db(self) -> SqliteDatabase:
        """This thread's connection. It closes when the thread ends."""
        if not hasattr(self._local, "db"):
            with self._translate_errors():
                connection = sqlite3.connect(self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None)
                connection.executescript(PRAGMAS)
            connection.row_factory = sqlite3.Row
            self._local.db = SqliteDatabase(connection, execute_plugins=False)
        db: SqliteDatabase = self._local.db
        return db

    def fetch_all(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        try:
            return self.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError:
            with self._translate_errors():
                raise

    def fetch_one(self, sql: str, parameters: Parameters = ()) -> sqlite3.Row | None:
        return next(iter(self.fetch_all(sql, parameters)), None)

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        try:
            cursor: sqlite3.Cursor = self.db.conn.execute(sql, parameters)
        except sqlite3.DatabaseError:
            with self._translate_errors():
                raise
        return cursor

    def insert(self, table: str, **values: object) -> int:
        """Add one row and return its id. It is on hot paths, where sqlite-utils' `insert` takes ten times as long."""
        placeholders = ", ".join("?" * len(values))
        return (
            self.execute(
                f"insert into {table} ({', '.join(values)}) values ({placeholders})", [*values.values()]
            ).lastrowid
            or 0
        )

    def insert_or_replace(self, table: str, **values: object) -> None:
        with self.transaction():
            self.db.table(table).insert(values, replace=True)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One transaction, which may be nested. It takes the write lock first, so its reads cannot become stale."""
        connection = self.db.conn
        if connection.in_transaction:
            yield
            return
        self.execute("begin immediate")
        with self._translate_errors(), connection:
            yield

    @contextmanager
    def savepoint(self) -> Iterator[Callable[[], object]]:
        """A transaction that yields a function, which rolls back the writes made in it so far."""
        with self.transaction():
            self.execute("savepoint undo")
            yield lambda: self.execute("rollback to undo")
            self.execute("release undo")

    def copy_to(self, path: Path) -> None:
        """Write a consistent snapshot to the new file `path`, without blocking writers."""
        self.execute("vacuum into ?", [str(path)])

    def run_batches(self, write_batch: Callable[[], object]) -> None:
        """Call `write_batch`, each time in its own transaction, until it returns a false value.

        SQLite's write lock has no queue: waiting writers poll for it. So the lock is left free between batches.
        """
        while True:
            with self.transaction():
                started_at = time.monotonic()
                if not write_batch():
                    return
            time.sleep((time.monotonic() - started_at) * BATCH_PAUSE_RATIO)

    def scrub(self) -> None:
        """Merge the full-text indexes and truncate the write-ahead log, both of which retain deleted content."""
        for (index,) in self.fetch_all(
            "select name from sqlite_master where sql like 'create virtual table % using fts5%'"
        ):
            self._merge_index(index)
        self.truncate_wal()

    def truncate_wal(self) -> None:
        """A checkpoint blocks writers while it waits for readers, so it is attempted with a short timeout."""
        deadline = time.monotonic() + BUSY_TIMEOUT_S
        self.execute("pragma wal_checkpoint(passive)")
        self.execute(f"pragma busy_timeout = {round(CHECKPOINT_TIMEOUT_S * 1000)}")
        try:
            while self.fetch_all("pragma wal_checkpoint(truncate)")[0]["busy"]:
                if time.monotonic() > deadline:
                    raise ArgusError(
                        f"Another program is reading {self.path}, so erased data is still in its write-ahead log. "
                        "Close it, and forget again."
                    )
                time.sleep(CHECKPOINT_TIMEOUT_S)
        finally:
            self.execute(f"pragma busy_timeout = {BUSY_TIMEOUT_S * 1000}")

    def overwrite(self, target: "Database") -> None:
        """Replace the content of `target` in one transaction, which its other connections see as any other commit."""
        with target._translate_errors():
            self.db.conn.backup(target.db.conn)

    def has_user_data(self) -> bool:
        tables = self.fetch_all("select name from pragma_table_list where type = 'table' and name not like '%sqlite_%'")
        return any(
            self.fetch_one(f"select 1 from {name} limit 1") for (name,) in tables if name not in BOOKKEEPING_TABLES
        )

    def is_consistent(self) -> bool:
        """Return whether the integrity and foreign key checks pass. This reads the whole file."""
        return self.fetch_all("pragma integrity_check")[0][0] == "ok" and not self.fetch_all("pragma foreign_key_check")

    def close(self) -> None:
        """Close this thread's connection."""
        if db := self._local.__dict__.pop("db", None):
            db.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Convert the errors that a user can remedy to `ArgusError`. Errors in the SQL itself propagate."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            directory = self.path.parent
            match getattr(error, "sqlite_errorcode", 0) & 0xFF:
                case sqlite3.SQLITE_FULL:
                    raise DiskFull(f"The disk of {directory} is full. Free some space; the log is whole.") from None
                case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_IOERR | sqlite3.SQLITE_PERM:
                    message = (
                        f"Cannot write to the log in {directory} ({error}). The directory may be read-only or full."
                    )
                case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                    message = (
                        f"{self.path} is damaged. Move its directory aside, then start afresh or run `argus restore`."
                    )
                case sqlite3.SQLITE_BUSY:
                    message = f"Another program is keeping {self.path} locked. Close it, and try again."
                case _:
                    raise
            raise ArgusError(message) from None

    def _merge_index(self, index: str) -> None:
        """FTS5's incremental `optimize`: a negative page count starts it, and a step with no work changes one row."""
        page_counts, connection = chain([-MERGE_PAGE_COUNT], repeat(MERGE_PAGE_COUNT)), self.db.conn

        def merge_pages() -> bool:
            change_count = connection.total_changes
            self.execute(f"insert into {index} ({index}, rank) values ('merge', ?)", [next(page_counts)])
            return bool(connection.total_changes - change_count > 1)

        self.run_batches(merge_pages)

    def _migrate(self, schema: Path) -> None:
        """Each script is one transaction, so an interrupted migration resumes at the script that it was in."""
        migrations = Migrations("argus")
        versions = sorted(schema.iterdir(), key=lambda directory: int(directory.name))
        applied = {migration.name for migration in migrations.applied(self.db)}
        if {name.partition("/")[0] for name in applied} - {version.name for version in versions}:
            raise ArgusError(
                f"{self.path} was written by a newer Argus. Upgrade Argus, or choose another data directory."
            )
        self.db.enable_wal()  # A backup is made without it.
        for version in (version for version in versions if version.name not in applied):
            for script in sorted(version.glob("*.sql")):
                sql = script.read_text(encoding="utf-8")
                migrations(name=f"{version.name}/{script.stem}")(lambda db, sql=sql: db.executescript(sql))
                with self.transaction():
                    migrations.apply(self.db)
            migrations(name=version.name)(lambda _: None)  # Marks the version as complete.
            with self.transaction():
                migrations.apply(self.db)
