"""Times every feature at two sizes: `python -m benchmarks.breadth [CLIENT...] [SIZE...] [FEATURE...]`.

Naming none of a kind selects all of that kind. The small data set is a minute of video and 5,000 earlier events; the
large one is ten times that. Each client and size gets its own process, so a feature's first use includes loading its
models. A repeatable feature reports its fastest run. CPU time includes child processes, and so the HTTP server.
"""

import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.breadth.clients import CLIENTS, Client
from benchmarks.breadth.dataset import Dataset
from benchmarks.breadth.features import FEATURES

SCALES = {"small": 1, "large": 10}
COMMAND_TARGETS_S = {"help": 0.2, "ask": 1.0, "teach": 5.0}


class Measurement(NamedTuple):
    wall_s: float
    cpu_s: float
    error: str = ""


def get_cpu_seconds() -> float:
    """Of this process and its descendants, both running and ended."""
    total = time.process_time() + sum(os.times()[2:4])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def measure_feature(name: str, client: Client, dataset: Dataset) -> Measurement:
    start_cpu_s, start_time, error = get_cpu_seconds(), time.perf_counter(), ""
    try:
        FEATURES[name].run(client, dataset)
    except (AssertionError, ValueError) as failure:
        error = repr(failure)[-400:]
    return Measurement(time.perf_counter() - start_time, get_cpu_seconds() - start_cpu_s, error)


def measure_client(client_name: str, dataset: Dataset, feature_names: list[str]) -> dict[str, Measurement]:
    data_directory = shutil.copytree(dataset.directory / "current", dataset.directory / client_name)
    os.environ.update(ARGUS_DATA=str(data_directory), ARGUS_CONFIG=str(dataset.directory / "argus.toml"))
    results = {}
    with ExitStack() as exit_stack:
        client = CLIENTS[client_name](dataset.directory, exit_stack)
        for name in feature_names:
            if name != "help" or client_name == "command":
                runs = [measure_feature(name, client, dataset) for _ in range(FEATURES[name].repeat_count)]
                results[name] = result = min(runs, key=lambda run: (not run.error, run.wall_s))
                times = f"{result.wall_s:.3f} s, {result.cpu_s:.3f} CPU s"
                print(f"{client_name} ×{dataset.scale} {name}: {times} {result.error}", file=sys.stderr)
    return results


def select_features(names: list[str]) -> list[str]:
    """Return `names` with the features that they require, in running order."""
    selected = set(names)
    for name in reversed(FEATURES):
        if name in selected:
            selected.add(FEATURES[name].requires)
    return [name for name in FEATURES if name in selected]


def print_table(results: dict[str, list[dict[str, Measurement]]], feature_names: list[str], field: str) -> None:
    print(f"\n| {field}, for each size | {' | '.join(results)} |\n|---|{'---|' * len(results)}")
    for name in feature_names:
        cells = (
            " / ".join(f"{getattr(size[name], field):.3g}" for size in sizes if name in size)
            for sizes in results.values()
        )
        print(f"| {name} | {' | '.join(cells)} |")


def list_failures(results: dict[str, list[dict[str, Measurement]]]) -> list[str]:
    failures = []
    for client_name, sizes in results.items():
        for name, result in (item for size in sizes for item in size.items()):
            if result.error:
                failures.append(f"{client_name} {name} gave a wrong result: {result.error}")
            elif client_name == "command" and result.wall_s > COMMAND_TARGETS_S.get(name, result.wall_s):
                failures.append(f"command {name} took {result.wall_s:.2f} s, over {COMMAND_TARGETS_S[name]:g} s")
    return failures


def main(arguments: list[str]) -> None:
    if set(arguments) - {*CLIENTS, *SCALES, *FEATURES}:
        sys.exit(f"{__doc__}\nThe names are: {', '.join([*CLIENTS, *SCALES, *FEATURES])}.")
    client_names, size_names, feature_names = (
        [name for name in choices if name in arguments] or list(choices) for choices in (CLIENTS, SCALES, FEATURES)
    )
    feature_names = select_features(feature_names)
    os.environ["TZ"] = "UTC"
    results = {name: [] for name in client_names}
    executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    for size_name in size_names:
        with tempfile.TemporaryDirectory() as directory:
            dataset = Dataset(Path(directory), SCALES[size_name])
            dataset.write_logs()
            if "index" in feature_names:
                dataset.write_video()
            for name in client_names:
                results[name].append(executor.submit(measure_client, name, dataset, feature_names).result())
    executor.shutdown()
    for field in ("wall_s", "cpu_s"):
        print_table(results, feature_names, field)
    sys.exit("\n".join(list_failures(results)) or None)
