import pytest

from memory.models import EventType


@pytest.fixture
def messages(app_context):
    """What the listeners receive: each event's kind, and `before_commit`."""
    received = []
    app_context.sources.add("hall", live=True, location="", started=0)
    app_context.events.listen(lambda event: received.append(event.kind))
    app_context.publisher.before_commit.listen(lambda _: received.append("before_commit"))
    return received


def test_nested_transactions_publish_once_after_the_outermost_commits(app_context, messages):
    with app_context.publisher.transaction():
        with app_context.publisher.transaction():
            app_context.sources.log_status("hall", EventType.OFFLINE, 1)
        app_context.sources.log_status("hall", EventType.ONLINE, 2)
        assert messages == []
    assert messages == ["before_commit", EventType.OFFLINE, EventType.ONLINE]


def test_rolled_back_events_are_not_published(app_context, messages):
    with pytest.raises(RuntimeError), app_context.publisher.transaction():
        app_context.sources.log_status("hall", EventType.OFFLINE, 1)
        raise RuntimeError
    with app_context.publisher.transaction():
        app_context.sources.log_status("hall", EventType.ONLINE, 2)
    assert messages == ["before_commit", EventType.ONLINE]
