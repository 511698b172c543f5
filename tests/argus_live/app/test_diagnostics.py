import socket

from argus_live.app.diagnostics import run_diagnostics
from argus_live.settings import Settings
from tests.clips import write_numbered_clip
from tests.command import run_argus


def collect_results(**settings):
    return {check.subject: (check.status, check.text) for check in run_diagnostics(Settings(**settings))}


def test_new_installation_passes_every_check():
    result = run_argus("doctor")
    assert result.returncode == 0, result
    assert "Nothing leaves this machine" in result.stdout


def test_missing_models_are_a_warning_and_are_not_fetched(tmp_path):
    results = collect_results(cache=tmp_path / "cache")
    assert {results[job][0] for job in ("detection", "recognition", "hearing", "speaking")} == {"warn"}
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file() and path.stat().st_size]


def test_each_failure_gets_its_own_line_with_no_secret(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        cameras = {
            "good": {"source": str(write_numbered_clip(tmp_path / "clip.mp4"))},
            "bad": {"source": f"rtsp://me:hunter2@127.0.0.1:{port}/main"},
        }
        llm = {"model": "m", "base_url": f"http://127.0.0.1:{port}/v1", "api_key": "hunter2"}
        results = collect_results(
            cameras=cameras, llm=llm, mqtt={"host": "127.0.0.1", "port": port, "password": "hunter2"}
        )
    assert {subject for subject, (verdict, _) in results.items() if verdict == "fail"} == {"camera bad", "llm", "mqtt"}
    assert results["camera good"][0] == "ok"
    assert "hunter2" not in str(results)


def test_damaged_log_fails_the_command(app_context):
    app_context.database.close()
    app_context.database.path.write_bytes(b"damaged" * 1000)
    result = run_argus("doctor")
    assert result.returncode == 1 and "is damaged" in result.stdout


def test_truncated_weights_give_a_one_line_error(tmp_path, shared):
    (tmp_path / "yolo26n.pt").write_bytes((shared / "models/yolo26n.pt").read_bytes()[:100_000])
    checks = run_diagnostics(Settings(models=tmp_path, cache=tmp_path / "cache"), download=True)
    check = next(check for check in checks if check.subject == "detection")
    assert check.status == "fail" and "Could not prepare" in check.text
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]
