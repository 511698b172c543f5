"""Importing Argus changes nothing, and each entry point sets the opt-outs before a library that reads them loads."""

import os
import subprocess
import sys

import pytest

from processors.environment import TELEMETRY_OPT_OUTS

pytestmark = pytest.mark.slow

SCRIPT = """
import contextlib, os, sys
from processors.environment import TELEMETRY_OPT_OUTS
import {module} as module
assert not TELEMETRY_OPT_OUTS.keys() & os.environ.keys()
assert not {{"huggingface_hub", "onnxruntime", "openvino", "pydantic_ai", "ultralytics"}} & sys.modules.keys()
with contextlib.suppress(SystemExit):
    {call}
assert TELEMETRY_OPT_OUTS.items() <= os.environ.items()
"""

ENTRY_POINTS = {
    "argus_live.cli.main": "module.main()",
    "argus_live.api": "module.Argus().close()",
    "argus_live.ingest.ray_backend": "module.ModelCache = lambda *_: sys.exit(); module._load_models(None, None)",
}


@pytest.mark.parametrize(("module", "call"), ENTRY_POINTS.items(), ids=ENTRY_POINTS)
def test_entry_point_sets_the_opt_outs_and_its_import_does_not(module, call):
    environment = {name: value for name, value in os.environ.items() if name not in TELEMETRY_OPT_OUTS}
    subprocess.run([sys.executable, "-c", SCRIPT.format(module=module, call=call)], env=environment, check=True)
