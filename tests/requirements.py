"""External requirements of some tests. Without one, a test skips, which in CI is a failure."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def skip_missing(requirement):
    pytest.skip(f"needs {requirement}")


def require_program(name):
    """Return the path of a program on PATH, or skip."""
    return shutil.which(name) or skip_missing(f"the program {name}")


def build_mount_namespace_prefix(setup):
    """Return a command prefix that runs the shell line `setup` in a private mount namespace."""
    return _build_namespace_prefix("--mount", setup)


def build_network_namespace_prefix():
    """Return a command prefix that leaves loopback as the only network."""
    return _build_namespace_prefix("--net", f"{require_program('ip')} link set lo up")


def _build_namespace_prefix(kind, setup):
    unshare = [require_program("unshare"), kind, *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        skip_missing("permission to make a namespace")
    return [*unshare, "sh", "-c", f'{setup} && exec "$@"', "sh"]
