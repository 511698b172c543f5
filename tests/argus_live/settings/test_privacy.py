import pytest

from argus_live.settings import Settings
from argus_live.settings.privacy import describe_outbound_data


def test_defaults_and_a_local_model_have_no_outbound_data():
    assert describe_outbound_data(Settings()) == []
    assert describe_outbound_data(Settings(llm={"model": "m", "base_url": "http://127.0.0.1:11434/v1"})) == []
    assert describe_outbound_data(Settings(voice={"deepgram": {"api_key": "unused"}})) == []


@pytest.mark.parametrize(
    ("settings", "expected_text"),
    [
        ({"llm": {"model": "m", "provider": "anthropic"}}, "goes to anthropic"),
        ({"voice": {"stt": "deepgram"}}, "microphone"),
        ({"voice": {"tts": "elevenlabs"}}, "api.elevenlabs.io"),
        ({"library": {"transcribe": "deepgram"}}, "each video"),
        ({"mqtt": {"host": "broker.example"}}, "broker.example"),
        ({"webhook": {"url": "https://me:s3cret@hooks.example/s3cret"}}, "hooks.example"),
        ({"server": {"lan": True}}, "your network"),
    ],
)
def test_each_outbound_flow_is_described_without_secrets(settings, expected_text):
    [line] = describe_outbound_data(Settings(**settings))
    assert expected_text in line and "s3cret" not in line
