"""The data directory: private to its owner, on a local disk, and locked by one `argus run` at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from memory.errors import ArgusError

DATABASE = "argus.db"
LOCK = "run.lock"

NETWORK_FILE_SYSTEMS = frozenset(
    {"afpfs", "ceph", "cifs", "davfs", "fuse.gvfsd-fuse", "fuse.rclone", "fuse.sshfs", "fuse.glusterfs"}
    | {"nfs", "nfs4", "smb3", "smbfs", "webdav"}
)
"""SQLite's write-ahead log needs shared memory and reliable file locks, which these lack."""


def prepare(directory: Path) -> None:
    """Create `directory` if necessary. A non-empty one keeps its mode, but the database in it is still private."""
    if _is_on_network(directory):
        raise ArgusError(
            f"The data directory {directory} is on a network share, where the log could be damaged. "
            "Set ARGUS_DATA to a directory on a local disk."
        )
    with _translate_write_errors(directory):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (directory / DATABASE).exists():
            if not any(directory.iterdir()) and directory.stat().st_mode & 0o077:
                directory.chmod(0o700)
            (directory / DATABASE).touch(mode=0o600)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Exclude any other `argus run` from `directory`. The OS releases the lock if this process is killed."""
    lock = FileLock(directory / LOCK, mode=0o600)
    with _translate_write_errors(directory):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise ArgusError(
                f"Another Argus is running on the data directory {directory}. Stop it, or set ARGUS_DATA to another."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _translate_write_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ArgusError(
            f"Cannot write to the data directory {directory} ({error.strerror}). "
            "Check its permissions and the free space, or set ARGUS_DATA to another."
        ) from None


def _is_on_network(directory: Path) -> bool:
    real_path = Path(os.path.realpath(directory))
    disks = [disk for disk in psutil.disk_partitions(all=True) if real_path.is_relative_to(disk.mountpoint)]
    # Of two mounts on one mount point, such as an automounter and its share, the later one is active.
    disk = max(reversed(disks), key=lambda disk: len(disk.mountpoint), default=None)
    remote = disk is not None and (disk.fstype in NETWORK_FILE_SYSTEMS or "remote" in disk.opts.split(","))
    return remote or real_path.drive.startswith("\\\\")
