"""Online backup and restore of the data directory."""

import json
import math
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from argus_live.core.context import AppContext
from argus_live.core.data_directory import DATABASE, LOCK, lock_directory, prepare
from argus_live.recording.retention import RECORDINGS
from argus_live.settings import Settings
from argus_live.settings.cameras import Polygon
from argus_live.settings.loader import save_changes
from argus_live.settings.polygons import POLYGON_SECTIONS
from argus_live.settings.validation import Tree, find_key, list_leaf_paths
from memory.database import Database
from memory.errors import ArgusError
from memory.repositories.recordings import RecordingRepository
from memory.repositories.sources import SourceRepository

ORIGIN = "backup-of.txt"
"""Holds the path of the directory that was copied. It is written last, so a backup without it is unfinished."""

POLYGONS = "zones.json"
"""The zones and masks. The rest of the settings file holds secrets, and is not backed up."""

IGNORED_FILES = shutil.ignore_patterns(f"{DATABASE}*", LOCK, ORIGIN, POLYGONS)

_Polygons = dict[str, dict[str, dict[str, Polygon]]]
"""By settings section, source and name."""
_POLYGONS_ADAPTER = TypeAdapter(_Polygons)


def create_backup(app_context: AppContext, target: Path, *, video: bool = True) -> None:
    """Copy a snapshot of the database, and then the recordings and uploads that it references."""
    data, target = app_context.settings.data, target.expanduser().absolute()
    if target.resolve().is_relative_to(data.resolve()):
        raise ArgusError("A backup cannot go inside the data directory. Name a directory elsewhere.")
    with _translate_os_errors(f"back up to {target}"):
        if target.exists() and any(target.iterdir()):
            raise ArgusError(f"{target} is not empty. Name a new directory for the backup.")
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        (target / DATABASE).touch(mode=0o600)
        app_context.database.copy_to(target / DATABASE)
        if video:
            _copy_files(data, target)
        polygons = app_context.settings.model_dump(include=set(POLYGON_SECTIONS))
        (target / POLYGONS).write_text(json.dumps(polygons), encoding="utf-8")
        (target / ORIGIN).write_text(str(data), encoding="utf-8")


def restore(backup: Path, settings: Settings) -> list[str]:
    """Fill the empty data directory of `settings`, and return notices for the user.

    The log is written last, so an interrupted restore can be repeated. It is written through SQLite, so other
    processes may have the database open.
    """
    if not ((backup / ORIGIN).is_file() and (backup / DATABASE).is_file()):
        raise ArgusError(f"{backup} is not a finished backup. Name a directory that `argus backup` made.")
    data = settings.data
    prepare(data)
    with lock_directory(data), _translate_os_errors(f"restore {backup}"), closing(Database(data / DATABASE)) as target:
        _check_empty(target)
        polygons = _read_polygons(backup)
        staging_path = data / f"{DATABASE}.restoring"
        try:
            _delete_database(staging_path)
            staging_path.touch(mode=0o600)
            shutil.copyfile(backup / DATABASE, staging_path)
            with closing(Database(staging_path)) as restored:
                if not restored.is_consistent():
                    raise ArgusError(f"The log in {backup} is damaged. Restore another backup.")
                _relocate_stored_videos(
                    SourceRepository(restored), Path((backup / ORIGIN).read_text(encoding="utf-8")), data
                )
                _remove_missing_recordings(restored, backup)
                _copy_files(backup, data)
                notices = _restore_polygons(polygons, settings)
                _check_empty(target)
                restored.overwrite(target)
        finally:
            _delete_database(staging_path)
    return notices


def _check_empty(database: Database) -> None:
    if database.has_user_data():
        raise ArgusError(
            f"{database.path.parent} already holds a log, or watches, names or notes. "
            "Move it aside, or set ARGUS_DATA to a new directory."
        )


def _delete_database(path: Path) -> None:
    """SQLite would apply a stale write-ahead log to a new file of the same name."""
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _remove_missing_recordings(database: Database, backup: Path) -> None:
    """A segment that the backup omits is recorded as deleted, so it is neither counted nor reported as damaged."""
    recordings = RecordingRepository(database)
    with database.transaction():
        for source in SourceRepository(database).list_all():
            for recording in recordings.list_in_range(source.name, -math.inf, math.inf):
                if recording.path is None and not (backup / RECORDINGS / f"{recording.id}.mp4").is_file():
                    recordings.remove(recording, recording.end or max(recording.start, source.watched_until))


def _read_polygons(backup: Path) -> _Polygons:
    """A backup made by version 0.1.0 has no polygons file."""
    path = backup / POLYGONS
    try:
        return _POLYGONS_ADAPTER.validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError:
        raise ArgusError(f"{path} is damaged. Delete it to restore the rest, or restore another backup.") from None


def _restore_polygons(polygons: _Polygons, settings: Settings) -> list[str]:
    """Add them to the settings file. Where that has another polygon of the same name, keep it and return a notice."""
    current, notices = settings.model_dump(), []
    changes: Tree = {}
    for section, source, name in list_leaf_paths(polygons):
        points, existing = polygons[section][source][name], current[section].get(find_key(current[section], source), {})
        if find_key(existing, name) not in existing and name.strip():
            changes.setdefault(section, {}).setdefault(source, {})[name] = points
        elif existing.get(find_key(existing, name), points) != points:
            notices.append(
                f"The settings already have another {POLYGON_SECTIONS[section]} {name!r} for {source}: kept."
            )
    if changes:
        save_changes(settings, changes)
    return notices


def _relocate_stored_videos(sources: SourceRepository, old: Path, new: Path) -> None:
    """Rewrite the paths of downloads and uploads, which are stored in the data directory."""
    for source in sources.list_all():
        if Path(source.location).is_relative_to(old):
            location = str(new / Path(source.location).relative_to(old))
            sources.add(source.name, live=source.live, location=location, started=source.started)


def _copy_files(source: Path, target: Path) -> None:
    def copy(file: str, to: str) -> None:
        if Path(to).parent == target and Path(to).exists():
            return  # The target keeps its own token and certificate.
        # A running Argus deletes its oldest recordings concurrently.
        with suppress(FileNotFoundError):
            shutil.copy2(file, to)

    shutil.copytree(source, target, ignore=IGNORED_FILES, copy_function=copy, dirs_exist_ok=True)


@contextmanager
def _translate_os_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.args[0][0][2] if isinstance(error, shutil.Error) else error.strerror
        raise ArgusError(f"Could not {action} ({cause}). Check the directory and the free space.") from None
