"""Which installer `install.py` chooses. A script that logs its arguments replaces the environment's Python."""

import sys

import pytest

import install


@pytest.mark.parametrize(
    ("platform", "has_gpu", "probe", "expected"),
    [
        ("linux", False, "exit 0", "--torch-backend=cpu --editable ."),
        ("linux", False, "exit 2", "-m pip install --no-compile --editable ."),
        ("linux", False, "exec sleep 60", "-m pip install --no-compile --editable ."),
        ("linux", True, "exit 0", "-m pip install --no-compile --editable ."),
        ("darwin", False, "exit 0", "-m pip install --no-compile --editable ."),
    ],
)
def test_cpu_build_is_chosen_only_where_it_helps_and_is_reachable(
    tmp_path, monkeypatch, platform, has_gpu, probe, expected
):
    python, log = tmp_path / "python", tmp_path / "log"
    python.write_text(f'#!/bin/sh\necho "$*" >> "{log}"\ncase "$*" in *--dry-run*) {probe};; esac\n')
    python.chmod(0o700)
    for name in ("PIP_INSTALL", "UV_INSTALL"):
        monkeypatch.setattr(install, name, [python, *getattr(install, name)[1:]])
    monkeypatch.setattr(install, "PROBE_TIMEOUT_S", 2)
    monkeypatch.setattr(install.shutil, "which", lambda _: has_gpu)
    monkeypatch.setattr(sys, "platform", platform)
    install.install_package(".")
    [installation] = [line for line in log.read_text().splitlines() if "--editable" in line]
    assert installation.endswith(expected)
