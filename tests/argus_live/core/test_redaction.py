import pytest

from argus_live.core.redaction import redact_secrets
from tests.command import get_error_line, run_argus


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:hunter2@127.0.0.1/a",
        "rtsp://admin:a@b/c hunter2@127.0.0.1/a",
        "hall=rtsp:/admin:hunter2@127.0.0.1",
        "http://127.0.0.1/video?user=admin&pwd=hunter2",
    ],
)
def test_password_in_a_quoted_url_is_redacted(address):
    redacted = redact_secrets(f"Unexpected argument {address!r}.", [address])
    assert "hunter2" not in redacted and "127.0.0.1" in redacted


def test_message_without_secrets_is_unchanged():
    message = "Cannot reach rtsp://127.0.0.1:554/a. Set llm.api_key."
    assert redact_secrets(message) == message


def test_usage_error_prints_no_password():
    line = get_error_line(run_argus("demo", "rtsp://user:hunter2@127.0.0.1/a"))
    assert "hunter2" not in line and "127.0.0.1" in line
