from types import SimpleNamespace

import pytest

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.settings import Settings
from tests.recordings import PARCELS, START, Walk, record_room
from tests.requirements import SHARED


@pytest.fixture(scope="session")
def reference_index(tmp_path_factory):
    """A recording of three chunks, indexed without interruption, with a limit of 40 evidence frames.

    A person is in view for so long at the second boundary that the chunks must hand over in their presence.
    """
    directory, jobs = tmp_path_factory.mktemp("reference_index"), []
    clip = record_room(directory / "day.mp4", 720, [*PARCELS, Walk(598, 618)])
    # The function-scoped environment, which other runs of this clip get, does not apply here.
    overrides = {"library": {"evidence_frames": 40}, "detect": {"open_vocabulary": False}}
    app_context = AppContext(Settings(data=directory / "data", models=SHARED / "models", **overrides))
    Container(app_context).indexing_service.index(clip, START, directory / "mot.txt", jobs.append)
    return SimpleNamespace(app_context=app_context, clip=clip, mot=directory / "mot.txt", jobs=jobs)
