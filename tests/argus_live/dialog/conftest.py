import time

import pytest

from argus_live.dialog.intent_router import IntentRouter
from tests.argus_live.dialog import scene
from tests.event_log_builder import START


@pytest.fixture(autouse=True)
def utc_time_zone(monkeypatch):
    """Set the time zone to UTC, in which `START` is noon."""
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def room(app_context):
    return scene.populate_log(app_context)


@pytest.fixture
def ask(container):
    """Ask in one conversation with no LLM. `at` is in seconds after `START`."""
    router = IntentRouter(container)
    return lambda text, at=3600: router.answer(text, START + at) or router.answer_fallback(text, START + at)
