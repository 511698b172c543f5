"""Search by description with the real models, on a real clip in which someone leaves a handbag on a desk."""

import shutil

import pytest

from argus_live import Argus
from argus_live.core.messages import SpeechInput, TextDelta
from argus_live.dialog.conversation import Conversation
from argus_live.queries.events import EventFilter, list_events
from argus_live.tools.events import get_object_locations
from memory.geometry import Box
from memory.labels import FURNITURE
from processors.open_vocabulary.owlvit import OwlVit
from processors.open_vocabulary.siglip import Siglip
from tests.event_log_builder import START
from tests.server import serve_in_thread

BAG = Box(0.29, 0.455, 0.29, 0.455).expand(0.01)
END = START + 28


@pytest.fixture(scope="module")
def indexed_directory(shared, tmp_path_factory):
    directory = tmp_path_factory.mktemp("indexed") / "data"
    settings = {"detect": {"open_vocabulary": True}, "library": {"read_screen": False, "transcribe": "off"}}
    with Argus(directory, models=shared / "models", **settings) as argus:
        argus.index(shared / "data/real/handbag_desk.mp4", START)
    return directory


@pytest.fixture(autouse=True)
def data_directory(isolated_directories, open_vocabulary, indexed_directory, tmp_path):
    return shutil.copytree(indexed_directory, tmp_path / "data")


def ask(container, question, at=END):
    return Conversation(container).ask(question, at)


def test_logged_object_and_furniture_are_labeled(app_context):
    [bag] = [
        obj
        for obj in app_context.event_log.list_objects(END)
        if obj.box.intersection_area(BAG) and obj.since > START + 10
    ]
    assert bag.label.split()[-1] in ("bag", "handbag", "purse", "briefcase")
    assert {"desk", "table", "dining table"} & set(app_context.event_log.list_labels())


def test_scanned_furniture_is_listed_only_on_request(app_context):
    all_events, listed = app_context.event_log.list_events(), list_events(app_context, EventFilter())
    omitted = [event for event in all_events if event not in listed]
    assert omitted and all(event.label in FURNITURE and event.time == START for event in omitted)
    assert omitted[0] in list_events(app_context, EventFilter(search=omitted[0].label))


def test_described_object_is_found_by_every_interface(container):
    answer = ask(container, "Where did I leave my black handbag?")
    [bag] = answer.objects
    assert bag.box.intersection_area(BAG) and "black handbag" in answer.text
    assert get_object_locations(container, END, "black handbag")[0].object.id == bag.id
    with serve_in_thread(container) as server:
        assert server.api.get("/api/search", params={"phrase": "my black handbag"}).json()["objects"][0]["id"] == bag.id
        assert server.api.get("/api/search", params={"phrase": " "}).status_code == 422


def test_object_is_not_found_before_it_arrived(container):
    assert ask(container, "Where is my black handbag?", START + 2).objects == ()


async def test_absent_object_is_denied_after_an_announced_video_search(container, monkeypatch):
    replies = [
        item async for item in Conversation(container).turn("Where is my guitar?", as_of=END, speech=SpeechInput())
    ]
    assert replies[0] == TextDelta("Let me look. ")
    assert replies[-1].objects == () and "couldn't find your guitar" in replies[-1].text
    monkeypatch.delattr(OwlVit, "propose_regions")  # The frame's scan is stored, and serves any other phrase.
    assert (await Conversation(container).answer("Where is my banana?", as_of=END)).objects == ()


def test_rejected_object_is_not_offered_again(container):
    [bag] = ask(container, "Where is my black handbag?").objects
    container.enrollment_service.correct("black handbag", bag.id)
    answer = ask(container, "Where is my black handbag?")
    assert bag.id not in [item.id for item in answer.objects + answer.candidates]


def test_objects_of_an_older_memory_are_labeled_from_their_crops(container, monkeypatch):
    database = container.app_context.database
    database.execute("delete from look_embeddings")
    database.execute(
        """update objects set label = 'object', detector_label = null, probable = 0
        where first_seen > ? and label != 'person'""",
        [START + 10],
    )
    container.search_indexer.index_pending()
    assert "object" not in [
        obj.label for obj in container.app_context.event_log.list_objects(END) if obj.box.intersection_area(BAG)
    ]
    monkeypatch.delattr(Siglip, "embed_image")  # Each object is embedded once.
    container.search_indexer.index_pending()


def test_erasure_removes_scans_and_embeddings(data_directory, app_context):
    with Argus(data_directory) as argus:
        assert argus.ask("Where is my black handbag?", END).objects
        argus.forget(START - 1, END + 10)
        assert argus.ask("Where is my black handbag?", END).objects == ()
    assert [
        app_context.database.fetch_all(f"select count(*) from {table}")[0][0] for table in ("scans", "look_embeddings")
    ] == [0, 0]


def test_missing_models_are_reported_and_the_log_still_answers(data_directory, tmp_path):
    with Argus(data_directory, cache=tmp_path / "empty") as argus:
        assert "my models aren't ready" in argus.ask("Where is my guitar?", END).text
        assert argus.ask("How many people came by?", END).count
