"""Set up and run the tests with nothing but Python installed: `python3 tests/run.py [pytest's arguments]`.

It makes `.venv`, installs the project there, downloads the models, and runs pytest. Where Linux allows it, pytest
runs with loopback as its only network, so that no test can reach outside. `--install-only` stops after installing.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from install import PYTHON, ROOT, SCRIPTS, install

WEIGHTS = ROOT.parent / "shared" / "models"


def run_command(*command, **variables):
    path = os.pathsep.join([str(SCRIPTS), os.environ["PATH"], "/usr/sbin"])
    # Modules are compiled as they are first imported, which is far quicker than compiling all of PyTorch beforehand.
    variables |= {"PATH": path, "PYTHONDONTWRITEBYTECODE": ""}
    # Idle OpenMP threads of PyTorch and CTranslate2 would spin on a core that a concurrent process needs.
    variables |= {"OMP_WAIT_POLICY": "PASSIVE"}
    if status := subprocess.call(command, cwd=ROOT, env=os.environ | variables):
        sys.exit(status)


def build_loopback_prefix():
    """Return a command prefix for a private network namespace, or an empty one where that is not permitted."""
    if shutil.which("unshare") and shutil.which("ip"):
        for flags in (["--net"], ["--net", "--map-root-user"]):
            prefix = ["unshare", *flags, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
            if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
                return prefix
    print("This machine gives no private network namespace, so the tests run on its own network.", flush=True)
    return []


if __name__ == "__main__":
    install("dev", prefer_cpu_build=False)  # The tests depend on no index but PyPI.
    if sys.argv[1:] == ["--install-only"]:
        sys.exit()
    run_command(PYTHON, "-m", "tests.models", **({"ARGUS_MODELS": str(WEIGHTS)} if WEIGHTS.exists() else {}))
    run_command(*build_loopback_prefix(), PYTHON, "-m", "pytest", *sys.argv[1:])
