"""Running the `argus` command as a user does, in a process of its own."""

import subprocess
import sys

ARGUS = [sys.executable, "-m", "argus_live"]
TIMEOUT_S = 120


def run_argus(*arguments, before=(), env=None, timeout=TIMEOUT_S):
    """Run to completion. `before` is a command prefix, such as `unshare`."""
    return subprocess.run(
        [*before, *ARGUS, *map(str, arguments)], env=env, stdin=subprocess.DEVNULL, capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )  # fmt: skip


def get_error_line(result):
    """Return the single error line of a failed command."""
    assert (result.returncode != 0, result.stdout) == (True, ""), result
    [line] = result.stderr.splitlines()
    return line
