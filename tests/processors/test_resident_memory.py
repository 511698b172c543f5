import mmap
import platform

import psutil
import pytest

from processors.resident_memory import release_mapped_files

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
CONTENT = bytes(range(256)) * 4096


def get_resident_bytes(path):
    return sum(mapping.rss for mapping in psutil.Process().memory_maps() if mapping.path == str(path))


def test_read_only_mapping_is_released_and_stays_readable(tmp_path):
    (path := tmp_path / "weights.bin").write_bytes(CONTENT)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapping:
        assert mapping[:] == CONTENT
        assert get_resident_bytes(path) == len(CONTENT)
        release_mapped_files(tmp_path)
        assert get_resident_bytes(path) == 0
        assert mapping[:] == CONTENT


def test_modified_private_mapping_is_kept(tmp_path):
    (path := tmp_path / "weights.bin").write_bytes(CONTENT)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as mapping:
        mapping[:4] = b"edit"
        release_mapped_files(tmp_path)
        assert mapping[:4] == b"edit"
