import pytest


@pytest.fixture
def cameras(container):
    container.cameras.start()
    yield container.cameras
    container.cameras.stop()


@pytest.fixture
def notices(app_context):
    received = []
    app_context.notices.listen(received.append)
    return received


@pytest.fixture
def status(cameras):
    """`status(name)` is that camera's status."""
    return lambda name: next(status for status in cameras.list_statuses() if status.name == name)


@pytest.fixture
def gaps(app_context):
    """`gaps(name)` lists that camera's `online` and `offline` events."""
    return lambda name: [event.kind for event in app_context.event_log.list_events(source=name) if event.object is None]
