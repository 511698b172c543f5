import shutil
import sqlite3
from contextlib import closing

import pytest

from memory.database import SCHEMA, Database, DiskFull
from memory.errors import ArgusError
from memory.repositories.sources import SourceRepository


@pytest.fixture
def path(tmp_path):
    """A closed database that knows one camera."""
    with closing(Database(tmp_path / "argus.db")) as database:
        SourceRepository(database).add("hall", live=True, location="", started=0)
    return database.path


def test_newer_database_is_rejected_and_not_modified(path):
    with closing(sqlite3.connect(path)) as newer, newer:
        newer.execute("insert into _sqlite_migrations (migration_set, name, applied_at) values ('argus', '999', '')")
    before = path.read_bytes()
    with pytest.raises(ArgusError, match="written by a newer Argus"):
        Database(path)
    assert path.read_bytes() == before


def test_corrupt_database_is_reported_and_not_modified(path):
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(ArgusError, match="is damaged"):
        Database(path)
    assert path.read_bytes() == b"not a database" * 100


def test_write_to_a_full_disk_is_rolled_back_and_reads_continue(path):
    database = Database(path)
    database.execute("pragma max_page_count = 1")
    with pytest.raises(DiskFull), database.transaction():
        SourceRepository(database).set_watched_until("hall", 5)
        database.insert("pictures", source="hall", time=0, jpeg=bytes(100_000))
    assert SourceRepository(database).get("hall").watched_until == 0
    assert database.is_consistent()


def test_migration_that_fails_midway_changes_nothing(path, tmp_path):
    schema = tmp_path / "schema"
    for directory in SCHEMA.iterdir():
        (schema / directory.name).mkdir(parents=True)
    (schema / "999").mkdir()
    (schema / "999" / "half.sql").write_text("delete from sources; select no_such_function();")
    with pytest.raises(sqlite3.OperationalError):
        Database(path, schema)
    assert SourceRepository(Database(path)).get("hall")


def test_interrupted_migration_resumes_at_the_script_that_failed(path, tmp_path):
    schema = shutil.copytree(SCHEMA, tmp_path / "schema")
    (schema / "999").mkdir()
    (schema / "999" / "a.sql").write_text("update sources set location = location || 'a';")
    (schema / "999" / "b.sql").write_text("update sources set location = location || 'b'; select no_such_function();")
    with pytest.raises(sqlite3.OperationalError):
        Database(path, schema)
    (schema / "999" / "b.sql").write_text("update sources set location = location || 'b';")
    assert SourceRepository(Database(path, schema)).get("hall").location == "ab"
