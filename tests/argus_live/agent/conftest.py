"""A recorded room with a cup in its log, and a conversation through a scripted model."""

from contextlib import ExitStack

import pytest

from argus_live.dialog.conversation import Conversation
from argus_live.settings.llm import LlmSettings
from tests.appearances import write_appearance_clip
from tests.clips import add_file
from tests.event_log_builder import LEFT, START, EventLogBuilder
from tests.llm_fakes import PROTOCOLS, FakeLlm


@pytest.fixture(scope="session")
def room_clip(tmp_path_factory):
    """Three minutes, with a red disc visible from 10 s to 25 s."""
    return write_appearance_clip(tmp_path_factory.mktemp("clips") / "room.mp4", [(10, 25)], seconds=180)


@pytest.fixture
def log_builder(app_context, room_clip):
    log_builder = EventLogBuilder(app_context, "room", live=False, length=0)
    add_file(app_context, room_clip, START)
    log_builder.put("cup", LEFT, at=5)
    return log_builder


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return request.param


@pytest.fixture
def talk(container, log_builder):
    """`conversation, fake = talk(script, protocol, **llm_settings)`."""
    with ExitStack() as stack:

        def start(script, protocol="openai", tokens=(1000, 50), **settings):
            fake = stack.enter_context(FakeLlm(protocol, script, tokens))
            llm = LlmSettings(**fake.settings | {"always": True} | settings)
            container.app_context.settings = container.app_context.settings.model_copy(update={"llm": llm})
            return Conversation(container), fake

        yield start
