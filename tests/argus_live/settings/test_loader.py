import os
import tomllib
from pathlib import Path

import pytest
from pydantic import SecretStr

from argus_live.core.context import AppContext
from argus_live.core.settings_updates import change_settings
from argus_live.settings.loader import get_config_path, load_settings
from memory.errors import ArgusError

HALL = """\
# The hall
[cameras."Entrée"]
source = "rtsp://hall/main"  # by the door

[zones."Entrée"]
"Côté porte" = [[0, 0], [0.5, 0], [0.5, 1]]

[detect]
device = "cpu"
"""


def write_config(text):
    get_config_path().write_text(text, encoding="utf-8")


def get_load_error(**flags):
    with pytest.raises(ArgusError) as caught:
        load_settings(**flags)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_flags_override_variables_which_override_the_file(monkeypatch):
    write_config("[server]\nport = 1\nlan = true\nrequests_per_second = 7")
    monkeypatch.setenv("ARGUS_SERVER__PORT", "2")
    monkeypatch.setenv("ARGUS_SERVER__LAN", "false")
    server = load_settings(server={"port": 3, "lan": None}).server
    assert (server.port, server.lan, server.requests_per_second) == (3, False, 7)


def test_variable_gives_the_password_of_a_camera_in_the_file(monkeypatch):
    write_config('[cameras.Hall]\nsource = "rtsp://hall"')
    monkeypatch.setenv("ARGUS_CAMERAS__HALL__PASSWORD", "0123")
    [(name, camera)] = load_settings().cameras.items()
    assert (name, camera.password.get_secret_value()) == ("Hall", "0123")


def test_webcam_may_be_a_bare_number_and_a_directory_may_begin_with_a_tilde():
    write_config('cache = "~/models"\n[cameras.desk]\nsource = 0')
    settings = load_settings()
    assert settings.cameras["desk"].source.get_secret_value() == "0"
    assert settings.cache == Path.home() / "models"


@pytest.mark.parametrize(
    "content",
    [
        HALL.replace("\n", "\r\n").encode(),
        HALL.encode("utf-8-sig"),
        HALL.replace("[detect]", "[Detect]").replace('device = "cpu"', 'DEVICE = "CPU"').encode(),
    ],
    ids=["windows line ends", "byte-order mark", "letter case"],
)
def test_file_is_read_and_edited_however_it_was_saved(content):
    write_config(HALL)
    plain = load_settings()
    get_config_path().write_bytes(content)
    assert load_settings() == plain
    assert list(plain.zones["Entrée"]) == ["Côté porte"]

    change_settings(AppContext(plain), {"detect": {"device": "auto"}})
    assert (load_settings().detect.device, load_settings().zones) == ("auto", plain.zones)


@pytest.mark.parametrize("camera", ["entrée", "ENTRÉE", "Entre\u0301e"])
def test_zones_match_any_spelling_of_the_camera_name(camera):
    write_config(HALL)
    assert [zone.name for zone in AppContext(load_settings()).get_zones(camera)] == ["Côté porte"]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_file_that_is_not_utf8_is_rejected(encoding):
    get_config_path().write_text(HALL, encoding=encoding)
    assert "Save it again as UTF-8" in get_load_error()


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("port = 9000", "Did you mean server.port or mqtt.port?"),
        ("[detect]\nconfidense = 0.5", "Did you mean detect.confidence?"),
        ("[camera.hall]\nsource = 0", "Did you mean cameras?"),
        ("[cameras.hall]\nsorce = 0", "Did you mean cameras.hall.source?"),
        ("[cameras.hall]\npaused = true", "'cameras.hall.source' is not valid: Field required"),
        ("[detect]\nconfidence = 40", "'detect.confidence' is not valid: Input should be less than 1"),
        ("[storage]\nmax_gb = nan", "'storage.max_gb' is not valid"),
        ("[zones.hall]\ndoor = [[0, 0], [640, 0], [0, 1]]", "'zones.hall.door.1.0' is not valid"),
        ('data = "C:\\Users\\me"', "Windows paths in single quotes"),
        ("detect = 3", "'detect' is not valid"),
    ],
)
def test_invalid_file_is_rejected_with_the_cause(open_vocabulary, text, expected_text):
    write_config(text)
    assert expected_text in get_load_error()


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [
        ("ARGUS_DATE", "Did you mean ARGUS_DATA?"),
        ("ARGUS_LLM_MODEL", "Did you mean ARGUS_LLM__MODEL?"),
        ("ARGUS_LLM__MODLE", "Did you mean ARGUS_LLM__MODEL?"),
        ("ARGUS_ZZZ", "Unset it"),
        ("ARGUS_LLM", "whole group"),
    ],
)
def test_misspelt_variable_is_named(monkeypatch, name, expected_text):
    monkeypatch.setenv(name, "x")
    assert expected_text in get_load_error()


def test_unrelated_and_empty_variables_are_ignored(monkeypatch):
    for name, value in {"ARGUS": "argus", "OPENAI_API_KEY": "stray", "ARGUS_LLM__MODEL": ""}.items():
        monkeypatch.setenv(name, value)
    llm = load_settings().llm
    assert (llm.model, llm.api_key) == (None, None)


def test_validation_error_omits_the_secret():
    assert "hunter2" not in get_load_error(webhook={"url": "ftp://me:hunter2@host"})


def test_change_applies_at_once_and_keeps_the_comments():
    write_config(HALL)
    app_context, notices = AppContext(load_settings(server={"port": 9})), []
    app_context.settings_changed.listen(notices.append)
    change_settings(app_context, {"cameras": {"Entrée": {"paused": True}}, "zones": {"Entrée": {"Côté porte": None}}})

    assert notices == [app_context.settings]
    assert (
        app_context.settings.cameras["Entrée"].paused,
        app_context.get_zones("Entrée"),
        app_context.settings.server.port,
    ) == (True, [], 9)
    text = get_config_path().read_text(encoding="utf-8")
    assert "# The hall" in text and "# by the door" in text and "port " not in text
    assert load_settings().cameras == app_context.settings.cameras


def test_rejected_change_changes_nothing(app_context):
    write_config(HALL)
    before = app_context.settings
    with pytest.raises(ArgusError, match=r"storage\.max_gb"):
        change_settings(app_context, {"detect": {"device": "auto"}, "storage": {"max_gb": -1}})
    assert (app_context.settings, get_config_path().read_text(encoding="utf-8")) == (before, HALL)


def test_name_with_toml_syntax_is_saved_as_one_key(app_context):
    name = 'a"]\n[llm]\nmodel = "x" # <img>'
    change_settings(app_context, {"zones": {"hall": {name: [(0, 0), (1, 0), (1, 1)]}}})
    assert tomllib.loads(get_config_path().read_text()) == {
        "zones": {"hall": {" ".join(name.split()): [[0, 0], [1, 0], [1, 1]]}}
    }


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_saved_file_has_owner_only_permissions(app_context):
    write_config("")
    get_config_path().chmod(0o644)
    change_settings(app_context, {"llm": {"api_key": SecretStr("sk-1")}})
    assert get_config_path().stat().st_mode & 0o777 == 0o600
    assert load_settings().llm.api_key.get_secret_value() == "sk-1"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize(("text", "mode"), [('[llm]\napi_key = "sk-1"', 0o600), ("[storage]\nmax_gb = 5", 0o644)])
def test_loading_a_file_with_a_secret_restricts_its_permissions(text, mode):
    write_config(text)
    get_config_path().chmod(0o644)
    load_settings()
    assert get_config_path().stat().st_mode & 0o777 == mode


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"model": "other"}, True),
        ({"base_url": "http://localhost:1/v2"}, True),
        ({"base_url": "http://localhost:2/v1"}, False),
        ({"base_url": None}, False),
        ({"provider": "gemini"}, False),
    ],
)
def test_changing_the_host_deletes_the_stored_key(app_context, change, kept):
    change_settings(app_context, {"llm": {"base_url": "http://localhost:1/v1", "api_key": "sk-1"}})
    change_settings(app_context, {"llm": change})
    assert bool(app_context.settings.llm.api_key) == bool(load_settings().llm.api_key) == kept


def test_changing_a_setting_that_a_variable_overrides_publishes_a_notice(app_context, monkeypatch, capsys):
    monkeypatch.setenv("ARGUS_STORAGE__MAX_GB", "5")
    assert change_settings(app_context, {"storage": {"max_gb": 7}}).storage.max_gb == 7
    assert "ARGUS_STORAGE__MAX_GB is set" in capsys.readouterr().err
