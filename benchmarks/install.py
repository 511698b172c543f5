"""Install outside the checkout and run the demo: `python -m benchmarks.install pip|uv wheel|git [PYTHON]`.

It needs Linux and 8 GB of disk space. The demo runs without libGL, and with loopback as its only network.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from tests.polling import wait_until
from tests.requirements import build_mount_namespace_prefix, build_network_namespace_prefix

ROOT = Path(__file__).parents[1]
HIDE_LIBGL = 'for library in $(find /usr/lib* -type f -name "libGL.so*"); do mount --bind /dev/null "$library"; done'
TOKEN = "only-for-this-demo"


def install_package(installer: str, source_type: str, python: str, directory: Path) -> Path:
    """Return the path of the `argus` command."""
    package = f"git+{ROOT.as_uri()}"
    if source_type == "wheel":
        subprocess.run(
            [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", directory, ROOT], check=True
        )
        [package] = directory.glob("*.whl")
    if installer == "uv":
        variables = {"UV_TOOL_DIR": str(directory / "tools"), "UV_TOOL_BIN_DIR": str(directory / "bin")}
        subprocess.run(
            ["uv", "tool", "install", "--quiet", "--python", python, package], env=os.environ | variables, check=True
        )
    else:
        subprocess.run([python, "-m", "venv", directory], check=True)
        subprocess.run([directory / "bin/pip", "install", "--quiet", "--no-compile", package], check=True)
    return directory / "bin/argus"


def describe_environment(argus: Path) -> str:
    """Return the size and the package count of the virtual environment that contains `argus`."""
    environment = argus.resolve().parents[1]
    files = (path for path in environment.rglob("*") if path.is_file() and not path.is_symlink())
    total_bytes = sum(path.stat().st_size for path in files)
    package_count = len(list(environment.glob("lib/*/site-packages/*.dist-info")))
    return f"{total_bytes / 1e9:.1f} GB in {package_count} packages"


def run_demo(argus: Path) -> None:
    """Ask for the keys until they are found, and fetch the dashboard's own files."""
    client = httpx.Client(base_url="http://127.0.0.1:8440", headers={"authorization": f"Bearer {TOKEN}"}, timeout=600)

    def ask_for_keys() -> str | None:
        assert demo.poll() is None, "the demo stopped"
        with suppress(httpx.ConnectError):
            answer = client.post("/api/ask", json={"question": "Where are my keys?"}).json()
            return answer.get("objects") and answer["text"]

    with subprocess.Popen([argus, "demo"], cwd=argus.parent) as demo:
        try:
            print(wait_until(ask_for_keys, timeout_s=600, interval_s=1))
            client.get("/static/main.js").raise_for_status()
        finally:
            demo.terminate()
    assert demo.returncode == 0


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--demo", argus]:
            run_demo(Path(argus))
        case ["pip" | "uv" as installer, "wheel" | "git" as source_type, *python] if len(python) < 2:
            with tempfile.TemporaryDirectory() as temporary_directory:
                os.environ.pop("PYTHONPATH", None)
                os.environ.update(
                    ARGUS_DATA=f"{temporary_directory}/data",
                    ARGUS_CONFIG=f"{temporary_directory}/argus.toml",
                    ARGUS_TOKEN=TOKEN,
                )
                start_time = time.monotonic()
                argus = install_package(
                    installer, source_type, python[0] if python else sys.executable, Path(temporary_directory)
                )
                duration = f"{time.monotonic() - start_time:.0f} s ({sum(os.times()[2:4]):.0f} CPU s)"
                print(f"Installed {describe_environment(argus)}, in {duration}.", flush=True)
                subprocess.run(
                    [*build_mount_namespace_prefix(HIDE_LIBGL), argus, "doctor", "--download"],
                    cwd=temporary_directory,
                    check=True,
                )
                demo = [sys.executable, "-m", __spec__.name, "--demo", argus]
                subprocess.run(
                    [*build_network_namespace_prefix(), *build_mount_namespace_prefix(HIDE_LIBGL), *demo],
                    cwd=ROOT,
                    check=True,
                )
            print(f"Installed with {installer} from a {source_type} source, and the demo found the keys.")
        case _:
            sys.exit(__doc__)
