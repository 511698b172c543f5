"""The structural rules that import-linter cannot express."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE_PACKAGES = ("argus_live/**/*.py", "memory/**/*.py", "processors/**/*.py")


def find_matches(pattern, *globs):
    """Return the path and the text of each match."""
    return [
        (path.relative_to(ROOT).as_posix(), match[0])
        for glob in globs
        for path in ROOT.glob(glob)
        for match in re.finditer(pattern, path.read_text(encoding="utf-8"), re.MULTILINE)
    ]


def test_only_the_event_writer_has_sql_that_changes_events():
    matches = find_matches(r'(?:into|update|delete from) events\b|insert\(\s*"events"', *SOURCE_PACKAGES)
    assert {path for path, _ in matches} == {"memory/repositories/event_writer.py"}


def test_routes_commands_handlers_tools_and_sensors_call_no_repository():
    pattern = r"Repository\b|\.database\b(?!\.close)|\.event_log\b|\.repository\b|app_context\.sources\b"
    assert find_matches(pattern, "argus_live/queries/events.py")
    globs = "api.py", "cli/*.py", "web/**/*.py", "dialog/**/*.py", "tools/*.py", "integrations/*.py"
    paths = {path for path, _ in find_matches(pattern, *(f"argus_live/{glob}" for glob in globs))}
    assert paths == {"argus_live/integrations/delivery.py"}, "only the service that owns the outbox may"


def test_no_two_classes_share_a_name():
    counts = Counter(name.lstrip("_") for _, name in find_matches(r"(?<=^class )\w+", *SOURCE_PACKAGES))
    assert counts["EventWriter"] == 1
    assert [name for name, count in counts.items() if count > 1] == []
