"""Returns memory that the model runtimes no longer use to the operating system. Only glibc systems are supported."""

import ctypes
import mmap
import platform
from pathlib import Path

M_ARENA_MAX = -8
"""From glibc's malloc.h."""


def limit_malloc_arenas() -> None:
    """By default glibc gives each thread its own arena, so memory freed by one thread is not reused by others."""
    if _has_glibc():
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)


def trim_heap() -> None:
    """Release the free pages inside the heap, which `free` does only at its top."""
    if _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)


def release_mapped_files(directory: Path) -> None:
    """Drop the resident pages of the files under `directory` that are mapped read-only. A later access rereads them.

    OpenVINO maps a model's weights, and repacks them for the CPU during the first inference. The originals then stay
    resident, unused, which doubles the model's size.
    """
    if not _has_glibc():
        return
    prefix = bytes(directory.resolve()) + b"/"
    for mapping in Path("/proc/self/maps").read_bytes().splitlines():  # psutil reads smaps, which takes 0.2 s.
        addresses, permissions, *_, path = mapping.split(maxsplit=5)
        if permissions.startswith(b"r--") and path.startswith(prefix):
            start, end = (int(address, 16) for address in addresses.split(b"-"))
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def _has_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"
