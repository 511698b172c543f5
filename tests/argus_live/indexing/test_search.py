import json
import shutil
import subprocess

import pytest

from argus_live.agent.scene_captioning import describe_scenes
from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.dialog.conversation import Conversation
from argus_live.queries.scenes import rank_routes
from argus_live.queries.transcripts import embed_segments
from argus_live.settings import Settings
from argus_live.tools.transcripts import locate, search_passages
from memory.errors import ArgusError
from memory.repositories.findings import FindingRepository
from memory.repositories.transcripts import TranscriptRepository
from memory.repositories.videos import VideoRepository
from tests.llm_fakes import FakeLlm, Say
from tests.recordings import START, Parcel, TextProp, record_room
from tests.requirements import require_program
from tests.sounds import load_recording, synthesize_speech
from tests.speech_fakes import FakeDeepgramFiles

LATER = START + 9999


def find_first_match(container, query, kind=None):
    found = search_passages(container, LATER, query, kind)[0]
    return found.start - START, found.method


def test_scripted_phrases_are_found_within_a_second_of_their_timestamps(container, tmp_path):
    """One sentence is being spoken where the sound is split, at 300 s."""
    opening = synthesize_speech("The delivery comes on Thursday,")
    sounds = [
        (20, opening),
        (20.3 + len(opening) / 16_000, synthesize_speech("so leave the garden gate open.")),
        (298.6, synthesize_speech("The boiler inspection is due next week.")),
    ]
    props = [TextProp(41.3, 47, "Boiler room safety"), Parcel(60.4, 99, (0.6, 0.78))]
    container.indexing_service.index(record_room(tmp_path / "talk.mp4", 310, props, sounds=sounds), START)

    assert find_first_match(container, "leave the garden gate") == (pytest.approx(sounds[1][0] + 0.2, abs=1), "whisper")
    assert find_first_match(container, "boiler inspection is due next week") == (pytest.approx(298.7, abs=1), "whisper")
    assert find_first_match(container, "boiler", "screen") == (pytest.approx(41.3, abs=1), "ocr")
    changes = [event.time - START for event in container.app_context.event_log.list_events(since=START + 2)]
    assert changes[0] == pytest.approx(60.4, abs=1), "the writing is no object"

    conversation = Conversation(container)
    for question, clock, second in [
        ("When do they mention the delivery?", "0:", 20),
        ("When is safety on screen?", "0:41", 41.3),
    ]:
        answer = conversation.ask(question)
        assert clock in answer.text
        assert answer.evidence[0].start - START == pytest.approx(second, abs=1)


@pytest.mark.parametrize(("suffixes", "method"), [([".mp4", ".vtt"], "captions"), ([".mp4"], "whisper")])
def test_real_film_is_searchable_with_and_without_its_captions(container, shared, tmp_path, suffixes, method):
    for suffix in suffixes:
        shutil.copy(shared / f"data/formats/friday_speech{suffix}", tmp_path)
    container.indexing_service.index(tmp_path / "friday_speech.mp4", START)
    assert find_first_match(container, "lord of the universe") == (pytest.approx(2, abs=1), method)
    assert find_first_match(container, "crown jewels") == (pytest.approx(4.8, abs=1), method)


def test_foreign_speech_is_transcribed_in_its_language(container, tmp_path):
    words = "Buenos días. Mañana vamos a visitar la ciudad con toda la familia."
    subprocess.run([require_program("espeak-ng"), "-v", "es", "-s", "135", "-w", tmp_path / "a.wav", words], check=True)
    container.indexing_service.index(
        record_room(tmp_path / "a.mp4", 8, [], sounds=[(1, load_recording(tmp_path / "a.wav"))]), START
    )
    assert find_first_match(container, "familia")[1] == "whisper"


def test_deepgram_receives_speech_but_no_silence(tmp_path):
    with FakeDeepgramFiles([(2.0, 3.0, "Hello harbour")]) as fake:
        container = Container(AppContext(Settings(voice=fake.settings, library={"transcribe": "deepgram"})))
        container.indexing_service.index(
            record_room(tmp_path / "quiet.mp4", 2, [], sounds=[(0, synthesize_speech("Hello") * 0)]), START
        )
        assert fake.requests == []
        container.indexing_service.index(
            record_room(tmp_path / "talk.mp4", 4, [], sounds=[(2, synthesize_speech("Hello harbour"))]), START
        )
    assert find_first_match(container, "hello") == (2, "deepgram")


def test_failed_transcription_keeps_the_video_index_and_is_retried(tmp_path):
    clip = record_room(tmp_path / "talk.mp4", 4, [], sounds=[(2, synthesize_speech("Hello harbour"))])

    def index(fake):
        container = Container(AppContext(Settings(voice=fake.settings, library={"transcribe": "deepgram"})))
        container.indexing_service.index(clip, START)
        return container

    with FakeDeepgramFiles([], status=401) as fake, pytest.raises(ArgusError, match="Deepgram"):
        index(fake)
    with FakeDeepgramFiles([(2.0, 3.0, "Hello harbour")]) as fake:
        assert find_first_match(index(fake), "hello") == (2, "deepgram")


@pytest.fixture
def lecture(container):
    app_context = container.app_context
    VideoRepository(app_context.database).add("lecture", "/lecture.mp4", "content", START, 3600)
    app_context.sources.set_watched_until("lecture", START + 3600)
    lines = {
        100: "Good morning everyone.",
        1300: "The furnace keeps the house warm.",
        2500: "Photosynthesis needs light.",
    }
    TranscriptRepository(app_context.database).add_speech(
        "lecture", "captions", [(START + at, START + at + 3, text, ()) for at, text in lines.items()]
    )
    embed_segments(app_context, "lecture")
    return container


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("furnaces", [(1300, True)]),
        ("photosinthesis", [(2500, False)]),
        ("heating", [(1300, False)]),
        ("tax returns", []),
    ],
)
def test_fuzzy_or_semantic_match_is_marked_as_not_exact(lecture, query, found):
    assert [(segment.start - START, segment.exact) for segment in search_passages(lecture, LATER, query)] == found


def test_tree_search_descends_to_the_segment(lecture):
    [scene] = locate(lecture, LATER, "How is the home heated?")
    assert [(node.kind, node.start - START) for node in scene.signposts] == [("chapter", 1200), ("scene", 1300)]
    assert [segment.text for segment in scene.passages] == ["The furnace keeps the house warm."]
    assert locate(lecture, START + 1000, "How is the home heated?") == []


def test_route_is_cached_by_revision_but_evidence_is_always_fetched(lecture):
    app_context = lecture.app_context
    route = rank_routes(app_context, "What about the furnace?", LATER)
    assert rank_routes(app_context, "the FURNACE", LATER + 60) is route

    app_context.database.execute("update passages set text = 'Corrected.' where text like '%furnace%'")
    assert rank_routes(app_context, "furnace", LATER) is route
    assert locate(lecture, LATER, "furnace")[0].passages[0].text == "Corrected."

    TranscriptRepository(app_context.database).add_speech(
        "lecture", "captions", [(START + 3000, START + 3003, "A new furnace.", ())]
    )
    assert len(rank_routes(app_context, "furnace", LATER)) == len(route) + 1


def test_scenes_are_captioned_only_on_request_and_within_the_budget(tmp_path):
    valid = {"subject": "parcel", "aspect": "place", "claim": "on a table", "pictures": ["P1"], "confidence": 0.8}
    claim = json.dumps([valid, {"subject": 1}])
    with FakeLlm("openai", [Say(claim)]) as fake:
        container = Container(AppContext(Settings(llm=fake.settings | {"input_price": 1, "output_price": 1})))
        container.indexing_service.index(record_room(tmp_path / "a.mp4", 60, [Parcel(30, 99, (0.6, 0.78))]), START)
        assert describe_scenes(container, ["a"], 1e-6).startswith("Described 0 of 2 scenes")
        assert fake.requests == []

        assert describe_scenes(container, ["a"], 1).startswith("Described 2 of 2 scenes")
        assert all(1 < len(request.pictures) <= 6 for request in fake.requests)
        assert {
            found.claim for found in FindingRepository(container.app_context.database).list_in_range("a", START, LATER)
        } == {"on a table"}
        assert describe_scenes(container, ["a"], 1).startswith("Described 0 of 0 scenes")
