"""Every test gets an empty data directory and none of the user's settings. Converted models are shared."""

import gc
import inspect
import os
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

from argus_live.app.container import Container
from argus_live.cli.main import main
from argus_live.core import data_directory
from argus_live.core.context import AppContext
from argus_live.settings import Settings
from memory.database import Database
from processors.media.network_source import shorten_gil_switch_interval
from tests.inference_cache import memoize_inference
from tests.requirements import SHARED, skip_missing

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


SLOW_FIXTURES = {"browser", "invoke_argus", "open_vocabulary", "shared"}
SLOW_HELPER_MODULES = {
    "tests.browser", "tests.browser_camera", "tests.calls", "tests.recordings", "tests.rtsp", "tests.site",
    "tests.sounds", "tests.synthetic_video",
}  # fmt: skip
"""A test module that imports from one of these loads a model, a browser, an RTSP server or yt-dlp."""
SLOW_FUNCTIONS = {"fuzz_api", "run_argus", "start_argus_process"}


def pytest_configure():
    shorten_gil_switch_interval()  # As `argus run` does.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        imported_modules = {
            getattr(value, "__module__", None) for value in vars(item.module).values() if callable(value)
        }
        if (
            SLOW_FIXTURES.intersection(item.fixturenames)
            or SLOW_HELPER_MODULES & imported_modules
            or SLOW_FUNCTIONS.intersection(inspect.unwrap(item.function).__code__.co_names)
        ):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip in CI. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def isolated_directories(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("ARGUS_") and name != "ARGUS_CACHE"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ARGUS_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("ARGUS_CONFIG", str(tmp_path / "argus.toml"))
    # These models add seconds to every clip. The tests that need them use the `open_vocabulary` fixture.
    monkeypatch.setenv("ARGUS_DETECT__OPEN_VOCABULARY", "false")
    if SHARED.exists():
        monkeypatch.setenv("ARGUS_MODELS", str(SHARED / "models"))


@pytest.fixture(scope="session")
def run_directory(tmp_path_factory):
    """A temporary directory that the xdist workers of one run share."""
    base_directory = tmp_path_factory.getbasetemp()
    return base_directory.parent if "PYTEST_XDIST_WORKER" in os.environ else base_directory


@pytest.fixture(scope="session", autouse=True)
def memoized_inference(run_directory):
    with memoize_inference(run_directory / "inference"):
        yield


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Exempt imported modules from garbage collection. Each indexed chunk and each camera runs a full collection."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def open_vocabulary(monkeypatch):
    """Request this before `app_context`."""
    monkeypatch.delenv("ARGUS_DETECT__OPEN_VOCABULARY")


@pytest.fixture(scope="session")
def database_template(tmp_path_factory):
    """The content of a new database. Running the migrations takes 0.1 s, longer than most tests."""
    database = Database(tmp_path_factory.mktemp("template") / data_directory.DATABASE)
    database.close()
    return database.path.read_bytes()


@pytest.fixture
def app_context(database_template):
    settings = Settings()
    data_directory.prepare(settings.data)
    if not (path := settings.data / data_directory.DATABASE).stat().st_size:
        path.write_bytes(database_template)
    context = AppContext(settings)
    yield context
    context.database.close()


@pytest.fixture
def container(app_context):
    return Container(app_context)


@pytest.fixture
def invoke_argus(capfd, monkeypatch):
    """Like `tests.command.run_argus`, but in this process, which saves seconds of imports and model loading."""

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["argus", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main()
        return subprocess.CompletedProcess(sys.argv, exit_info.value.code or 0, *capfd.readouterr())

    umask = os.umask(0o077)
    yield invoke
    os.umask(umask)


@pytest.fixture(scope="session")
def shared() -> Path:
    if not SHARED.exists():
        skip_missing("the test footage and weights in ../shared")
    return SHARED
