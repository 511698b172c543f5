from functools import partial

import pytest

from tests.browser import browser, open_dashboard  # noqa: F401
from tests.hall import populate_hall
from tests.server import server  # noqa: F401


@pytest.fixture
def hall(app_context, tmp_path):
    return populate_hall(app_context, tmp_path)


@pytest.fixture
def dashboard(browser, server):  # noqa: F811
    """`with dashboard("things") as page:`"""
    return partial(open_dashboard, browser, server)
