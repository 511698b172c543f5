"""What a fresh install contains, independent of this environment."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("argus_live", "memory", "processors")
TRANSITIVE_MODULES = {
    "aioice": "aiortc",
    "anthropic": "pydantic-ai-slim",
    "anyio": "starlette",
    "google": "pydantic-ai-slim",
}


def iter_imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.slow
def test_every_library_that_argus_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"] + extras}
    modules = {name for package in PACKAGES for path in (ROOT / package).rglob("*.py") for name in iter_imports(path)}
    providers = packages_distributions() | {module: [library] for module, library in TRANSITIVE_MODULES.items()}
    assert [
        module
        for module in modules - {*PACKAGES, *sys.stdlib_module_names}
        if not declared & {name.lower().replace("_", "-") for name in providers.get(module, [])}
    ] == []
