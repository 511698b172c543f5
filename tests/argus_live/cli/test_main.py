import os
import subprocess
import sys

import pytest

from tests.command import get_error_line, run_argus


def test_help_imports_no_heavy_library():
    script = "import sys, argus_live.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"av", "cv2", "fastapi", "numpy", "pydantic", "rich", "sqlite_utils", "torch"}


def test_no_arguments_prints_the_commands():
    result = run_argus()
    assert result.returncode == 0
    assert all(f"\n  {command} " in result.stdout for command in ("run", "demo", "index", "ask", "forget", "doctor"))


@pytest.mark.parametrize(
    ("words", "expected_text"),
    [
        (["evnets"], "Did you mean 'events'?"),
        (["ask"], "See `argus ask --help`."),
        (["run", "--port", "99999"], "'server.port' is not valid"),
    ],
)
def test_usage_error_is_one_line(words, expected_text):
    assert expected_text in get_error_line(run_argus(*words))


def test_shell_can_complete_commands():
    variables = {"_ARGUS_COMPLETE": "complete_bash", "COMP_WORDS": "argus do", "COMP_CWORD": "1"}
    assert run_argus(env=os.environ | variables).stdout.split() == ["doctor"]


def test_any_name_can_be_printed_in_any_locale():
    assert "clé 🔑" in run_argus("watch", "clé 🔑", env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
