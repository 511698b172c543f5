"""Install Argus into `.venv` with nothing but Python: `python3 install.py [ARGUS ARGUMENTS]`.

On Linux, PyTorch's default build brings several gigabytes of CUDA. Without an NVIDIA GPU this installs the CPU build,
if PyTorch's own index can be reached. With arguments, it then runs `argus` with them.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")
PIP_INSTALL = [PYTHON, "-m", "pip", "install", "--no-compile"]
UV_INSTALL = [PYTHON, "-m", "uv", "pip", "install", "--python", PYTHON, "--torch-backend=cpu"]
PROBE_TIMEOUT_S = 15


def is_cpu_build_available() -> bool:
    """Resolve `torch` once, with no retries, so that a blocked index costs at most `PROBE_TIMEOUT_S`."""
    if subprocess.run([*PIP_INSTALL, "--quiet", "uv"]).returncode:
        return False
    command = [*UV_INSTALL, "--dry-run", "--reinstall", "--no-deps", "torch"]
    environment = os.environ | {"UV_HTTP_RETRIES": "0"}
    try:
        return subprocess.run(command, capture_output=True, env=environment, timeout=PROBE_TIMEOUT_S).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def install_package(requirement: str, prefer_cpu_build: bool = True) -> None:
    if prefer_cpu_build and sys.platform == "linux" and not shutil.which("nvidia-smi"):
        if is_cpu_build_available() and subprocess.run([*UV_INSTALL, "--editable", requirement]).returncode == 0:
            return
        print("PyTorch's CPU build cannot be fetched, so its default build is installed, with CUDA.", flush=True)
    if subprocess.run([*PIP_INSTALL, "--editable", requirement]).returncode:
        sys.exit("The installation failed. The lines above say why; docs/install.md lists the supported systems.")


def install(extra: str = "", prefer_cpu_build: bool = True) -> None:
    """Do nothing if this version of pyproject.toml is already installed with `extra`."""
    stamp = VENV / (f"installed-{extra}" if extra else "installed")
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    if not (3, 11) <= sys.version_info < (3, 15):
        sys.exit("Argus needs Python 3.11 to 3.14.")
    print("Installing into .venv. This takes a few minutes, once.", flush=True)
    if not shutil.which("pip", path=SCRIPTS):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    install_package(f"{ROOT}[{extra}]" if extra else str(ROOT), prefer_cpu_build)
    stamp.write_text(digest)


if __name__ == "__main__":
    install()
    argus = str(SCRIPTS / "argus")
    if len(sys.argv) == 1:
        print(f"Installed. Start Argus with: {argus} run")
    elif os.name == "nt":  # There `execv` returns control to the console at once.
        sys.exit(subprocess.call([argus, *sys.argv[1:]]))
    else:
        os.execv(argus, [argus, *sys.argv[1:]])
