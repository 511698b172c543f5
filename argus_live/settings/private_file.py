"""Writing a file that holds a secret."""

import tempfile
from pathlib import Path


def write_private(path: Path, content: bytes) -> None:
    """Write `path` atomically, with mode 0600 from its creation."""
    with tempfile.TemporaryDirectory(dir=path.parent) as directory:
        temporary_path = Path(directory, path.name)
        temporary_path.touch(mode=0o600)
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
