"""No regular expression in the source may backtrack catastrophically: `re` holds the GIL while it matches."""

import ast
import importlib
import re
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from argus_live.dialog.conversation import Conversation
from tests.event_log_builder import LEFT, EventLogBuilder
from tests.regex_stress import find_slow_input

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PACKAGES = ("argus_live", "memory", "processors")
METHODS = dict.fromkeys(["compile", "match", "fullmatch"], "fullmatch")
METHODS |= dict.fromkeys(["search", "sub", "split", "findall", "finditer"], "search")
"""The method whose worst case bounds each function of `re`."""
QUESTIONS = ("Where was my cup ten minutes ago?", "Tell me when the cup moves", "This is a mess", "Good gracious")


def find_compiled_patterns(value):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from find_compiled_patterns(item)


def list_static_patterns():
    """Yield (pattern, method, module name) for module-level patterns and for calls that use only module-level names."""
    for path in (path for package in PACKAGES for path in sorted((ROOT / package).rglob("*.py"))):
        if "\nimport re\n" not in (source := path.read_text(encoding="utf-8")):
            continue
        module_name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        namespace = dict(vars(importlib.import_module(module_name)))
        yield from ((pattern, "fullmatch", module_name) for pattern in find_compiled_patterns([*namespace.values()]))
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in METHODS and node.args:
                is_function = ast.unparse(node.func.value) == "re"
                if is_function or isinstance(node.func.value, ast.Name):
                    with suppress(NameError, TypeError):
                        value = eval(ast.unparse(node.args[0] if is_function else node.func.value), namespace)
                        if is_function or isinstance(value, re.Pattern):
                            yield re.compile(value), METHODS[node.func.attr], module_name


def list_dynamic_patterns(container, monkeypatch):
    """Return the patterns that answering `QUESTIONS` compiles, which include those kept in tables as strings."""
    patterns, compile_pattern = [], re._compile

    def record_pattern(*arguments):
        pattern, module_name = compile_pattern(*arguments), sys._getframe(2).f_globals["__name__"]
        if module_name.startswith(PACKAGES):
            patterns.append((pattern, METHODS[sys._getframe(1).f_code.co_name], module_name))
        return pattern

    EventLogBuilder(container.app_context).put("cup", LEFT, at=5)
    with monkeypatch.context() as patch:
        patch.setattr(re, "_compile", record_pattern)
        for question in QUESTIONS:
            Conversation(container).ask(question)
    return patterns


@pytest.mark.parametrize("pattern", [r"((h?m+h?m*|uh)( |$))*", r"(\w+ ?)+$", r"(?:[A-Z]\d+|\d)+x", r"\s*,?\s*;?\s*x"])
def test_check_detects_exponential_and_cubic_patterns(pattern):
    assert find_slow_input(re.compile(pattern), "search" if pattern.endswith("x") else "fullmatch")


def test_no_pattern_backtracks_catastrophically(container, monkeypatch):
    patterns = dict.fromkeys([*list_static_patterns(), *list_dynamic_patterns(container, monkeypatch)])
    assert len(patterns) > 100
    slow_patterns = [
        f"{module_name}: {pattern.pattern[:70]!r} on {text[:60]!r}"
        for pattern, method, module_name in patterns
        if isinstance(pattern.pattern, str) and (text := find_slow_input(pattern, method))
    ]
    assert not slow_patterns, "\n".join(slow_patterns)
