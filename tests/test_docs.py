"""The manual matches the code, and its examples run."""

import configparser
import json
import os
import plistlib
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from argus_live.settings.loader import get_config_path, load_settings
from tests.event_log_builder import LEFT, EventLogBuilder
from tests.reference import ARGUS, iter_commands, iter_settings
from tests.requirements import require_program

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
REGENERATE_HINT = "run: python -m tests.reference"
MANUAL = "\n".join(PAGES.values())


def list_examples(language, pages=PAGES):
    blocks = ((page, block) for page in pages for block in re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S))
    return [pytest.param(block, id=page) for page, block in blocks]


def test_every_command_and_option_is_in_the_manual():
    sections = dict(re.findall(r"^### (.*?)\n(.*?)(?=^###|\Z)", PAGES["docs/commands.md"], re.M | re.S))
    assert list(sections) == [name for name, _ in iter_commands()], REGENERATE_HINT
    for name, command in iter_commands():
        flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
        assert [flag for flag in flags if flag not in sections[name]] == [], REGENERATE_HINT
    assert [word for word in ARGUS.commands if f"`argus {word}" not in PAGES["README.md"]] == []


def test_every_setting_is_described_in_the_manual():
    listed = re.findall(r"^\| `([\w.]+)` \|", PAGES["docs/settings.md"], re.M)
    assert set(listed) == {name for name, _ in iter_settings()}, REGENERATE_HINT


@pytest.mark.parametrize("page", PAGES)
def test_every_page_is_listed_and_its_links_resolve(page):
    assert page == "README.md" or f"({page})" in PAGES["README.md"]
    assert "## Messages" not in PAGES[page] or f"({Path(page).name}#messages)" in PAGES["docs/troubleshooting.md"], (
        REGENERATE_HINT
    )
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[page])
    assert [target for target in targets if not (ROOT / page).parent.joinpath(target).exists()] == []


@pytest.mark.parametrize(
    "text",
    list_examples("toml")
    + [pytest.param(path.read_text(), id=path.name) for path in sorted(ROOT.glob("configs/*.toml"))],
)
def test_example_settings_load_and_change_something(text):
    defaults = load_settings()
    get_config_path().write_text(text, encoding="utf-8")
    assert load_settings() != defaults


@pytest.mark.parametrize("text", list_examples("json"))
def test_example_json_parses(text):
    assert json.loads(text)


def test_every_example_command_line_parses():
    lines = re.findall(
        r"^(?:\$ )?(?:\w+=\S+ )*argus (.*?)(?: [|>].*)?$",
        "\n".join(re.findall(r"```\w*\n(.*?)```", MANUAL, re.S)).replace("\\\n", ""),
        re.M,
    )
    assert len(lines) >= 10
    for line in lines:
        command, words = ARGUS, shlex.split(line, comments=True)
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        assert command is not ARGUS, line
        command.make_context("argus", words)


def test_login_files_start_argus_run():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "configs/login/argus.service")
    agent = plistlib.loads((ROOT / "configs/login/live.argus.plist").read_bytes())
    assert unit["Service"]["ExecStart"].endswith("/argus run")
    assert '/argus" run' in agent["ProgramArguments"][-1]


@pytest.mark.slow
def test_examples_that_need_no_camera_run(app_context, tmp_path):
    EventLogBuilder(app_context).put("cup", LEFT, at=0)
    EventLogBuilder(app_context, start=time.time() - 60, length=1).put("bowl", LEFT, at=0)
    pages = [f"docs/{name}.md" for name in ("settings", "integrations", "install", "privacy")]
    script = "".join(example.values[0] for example in list_examples("sh", pages))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        [require_program("sh"), "-exc", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        check=True,
    )
    assert app_context.event_log.list_events() == []


def test_python_example_runs(shared, tmp_path, monkeypatch, capsys):
    [example] = list_examples("python", ["docs/integrations.md"])
    trim = ["-v", "error", "-i", shared / "data/clips/bottles.mp4", "-t", "2", "-an", "-c", "copy", "hall.mp4"]
    monkeypatch.chdir(tmp_path)
    subprocess.run([require_program("ffmpeg"), *trim], check=True)
    exec(example.values[0])
    answer, *events = capsys.readouterr().out.splitlines()
    assert "bottle" in answer and any("bottle appeared" in event for event in events)
