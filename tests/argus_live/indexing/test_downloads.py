import subprocess
from pathlib import Path

import pytest

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.indexing.importer import VideoImporter
from argus_live.settings import Settings
from memory.errors import ArgusError
from processors.downloads.http_file import sanitize_file_name
from processors.downloads.ssrf_guard import SsrfGuard
from processors.media.file_source import probe
from tests.clips import read_frame_number, write_numbered_clip
from tests.recordings import START
from tests.requirements import require_program
from tests.site import FakeSite


@pytest.fixture
def site():
    with FakeSite() as running:
        yield running


@pytest.fixture
def clip(tmp_path):
    return lambda first=0: write_numbered_clip(tmp_path / f"{first}.mp4", 10, first=first).read_bytes()


def import_url(app_context, url):
    """Fetch and register, without running any model."""
    return [pending.register() for pending in VideoImporter(app_context).list_imports(url, START, lambda job: None)]


def list_stored_files(app_context):
    return sorted(path.name for path in (app_context.settings.data / "videos").rglob("*") if not path.is_dir())


def test_url_is_downloaded_once_and_stored_for_replay(container, site, clip):
    site.serve("/files/Front%20door.mp4", clip(7))
    url = site.add_redirect("/latest", "/files/Front%20door.mp4")
    [source] = container.indexing_service.index(url, START)
    site.requests.clear()

    assert container.indexing_service.index(url) == [source]
    assert (source.name, site.requests) == ("Front door", [])
    assert read_frame_number(container.recording_reader.read_frame(source.name, START + 0.3).image) == 10


def test_failed_download_leaves_no_file_and_can_be_retried(app_context, site, clip):
    url = site.serve("/a.mp4", clip(), cut_at=900)
    with pytest.raises(ArgusError, match="broke off"):
        import_url(app_context, url)
    assert (list_stored_files(app_context), app_context.sources.list_all()) == ([], [])

    site.serve("/a.mp4", clip())
    assert [file.name for file in import_url(app_context, url)] == ["a"]


def test_playlist_skips_a_failed_entry_and_retries_only_that(container, site, clip):
    first, last = site.serve("/1.mp4", clip(100)), site.serve("/3.mp4", clip(300))
    feed = site.add_playlist(first, site.serve("/2.mp4", clip(200), cut_at=900), last)
    with pytest.raises(ArgusError, match="Could not download"):
        container.indexing_service.index(feed, START)
    assert list_stored_files(container.app_context) == ["Part 1.mp4", "Part 3.mp4"]

    site.serve("/2.mp4", clip(200))
    site.requests.clear()
    sources = container.indexing_service.index(feed, START)
    assert [
        read_frame_number(container.recording_reader.read_frame(source.name, START).image) for source in sources
    ] == [100, 200, 300]
    assert set(site.requests) == {"/feed", "/2.mp4"}


def test_failed_caption_download_keeps_the_video(app_context, site, clip):
    track = '<track kind="subtitles" srclang="en" src="/missing.vtt">'
    page = f'<html><title>Talk</title><video src="{site.serve("/a.mp4", clip())}">{track}</video></html>'
    assert len(import_url(app_context, site.serve("/page", page.encode(), "text/html"))) == 1
    assert [Path(name).suffix for name in list_stored_files(app_context)] == [".mp4"]
    assert "captions" in app_context.recent_notices[-1] and "404" in app_context.recent_notices[-1]


def test_page_captions_are_downloaded_with_the_video(container, site, clip):
    site.serve("/talk.mp4", clip())
    site.serve("/talk.vtt", "WEBVTT\n\n00:00.200 --> 00:00.900\nWelcome to the harbour\n")
    page = '<title>Harbour/tour</title><video src="/talk.mp4"><track srclang="en" src="/talk.vtt"></video>'
    [source] = container.indexing_service.index(site.serve("/page.html", page), START)
    assert [(segment.text, segment.method) for segment in container.indexing_service.get_transcript(source.name)] == [
        ("Welcome to the harbour", "captions")
    ]


@pytest.mark.parametrize(
    ("name", "kind", "saved"),
    [("show.mpd", "application/dash+xml", "show.mkv"), ("show.m3u8", "application/x-mpegURL", "show.mp4")],
)
def test_segmented_stream_is_joined_without_the_ffmpeg_executable(
    app_context, site, tmp_path, monkeypatch, name, kind, saved
):
    inputs = ["-f", "lavfi", "-i", "testsrc=d=2:s=160x96:r=10", "-f", "lavfi", "-i", "sine=d=2"]
    (tmp_path / "pieces").mkdir()
    subprocess.run(
        [require_program("ffmpeg"), "-v", "error", *inputs, "-pix_fmt", "yuv420p", tmp_path / "pieces" / name],
        check=True,
    )
    for path in (tmp_path / "pieces").iterdir():
        site.serve(f"/{path.name}", path.read_bytes(), kind if path.name == name else None)
    monkeypatch.setenv("PATH", "")

    [file] = import_url(app_context, f"{site.url}/{name}")
    assert probe(Path(file.location)).has_audio
    assert (file.duration, list_stored_files(app_context)) == (pytest.approx(2, abs=0.2), [saved])


@pytest.mark.parametrize("route", ["redirect", "entry", "redirected entry", "segment"])
def test_site_cannot_refer_to_another_private_server(app_context, site, clip, route):
    with FakeSite() as private:
        target = private.serve("/camera.mp4", clip())
        segments = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n"
        url = {
            "redirect": lambda: site.add_redirect("/a.mp4", target),
            "entry": lambda: site.add_playlist(target),
            "redirected entry": lambda: site.add_playlist(site.add_redirect("/a.mp4", target)),
            "segment": lambda: site.serve("/a.m3u8", segments, "application/x-mpegURL"),
        }[route]()
        with pytest.raises(ArgusError, match="a private address"):
            import_url(app_context, url)
    assert (private.requests, list_stored_files(app_context)) == ([], [])


@pytest.mark.parametrize("route", ["redirect", "entry"])
def test_dns_rebinding_to_a_private_address_is_rejected(app_context, site, clip, monkeypatch, route):
    monkeypatch.setattr(SsrfGuard, "check_address", lambda *_: None)
    with FakeSite() as private:
        target = private.serve("/camera.mp4", clip())
        with pytest.raises(ArgusError, match=r"127\.0\.0\.1, a private address"):
            import_url(
                app_context, site.add_redirect("/a.mp4", target) if route == "redirect" else site.add_playlist(target)
            )
    assert private.requests == []


def test_caption_url_cannot_be_a_local_file(app_context, site, clip, tmp_path):
    (secret := tmp_path / "secret.vtt").write_text("WEBVTT\n\n00:00.200 --> 00:00.900\nSecret\n")
    site.serve("/a.mp4", clip())
    page = f'<title>A</title><video src="/a.mp4"><track srclang="en" src="{secret.as_uri()}"></video>'
    import_url(app_context, site.serve("/page.html", page))
    assert [Path(name).suffix for name in list_stored_files(app_context)] == [".mp4"]


@pytest.mark.parametrize("route", ["redirect", "entry", "bare entry", "concat list"])
def test_site_cannot_refer_to_a_local_file(app_context, site, tmp_path, route):
    secret = write_numbered_clip(tmp_path / "secret.mp4", 10)
    url = {
        "redirect": lambda: site.add_redirect("/a.mp4", secret.as_uri()),
        "entry": lambda: site.add_playlist(secret.as_uri()),
        "bare entry": lambda: site.add_playlist(secret),
        "concat list": lambda: site.serve("/a.mp4", f"ffconcat version 1.0\nfile '{secret}'\n"),
    }[route]()
    with pytest.raises(ArgusError):
        import_url(app_context, url)
    assert (app_context.sources.list_all(), list_stored_files(app_context)) == ([], [])


def test_request_text_is_never_interpreted_as_a_path(container, tmp_path):
    secret = write_numbered_clip(tmp_path / "secret.mp4", 10)
    for text in (str(secret), secret.as_uri()):
        with pytest.raises(ArgusError, match="not a web address"):
            container.indexing_service.submit(text)


@pytest.mark.parametrize("route", ["sized", "unsized", "entry", "upload"])
def test_oversized_video_is_rejected_and_leaves_no_file(site, route):
    app_context, body = AppContext(Settings(library={"max_gb": 1e-4})), bytes(300_000)
    url = site.serve("/big.mp4", body, sized=route != "unsized")
    with pytest.raises(ArgusError, match=r"larger than 0\.0001 GB"):
        if route == "upload":
            Container(app_context).indexing_service.store_upload("big.mp4", iter(lambda: body, None))
        import_url(app_context, site.add_playlist(url) if route == "entry" else url)
    assert list_stored_files(app_context) == []


def test_errors_omit_credentials_and_query_strings(app_context, site):
    with pytest.raises(ArgusError, match="status 404") as error:
        import_url(app_context, site.url.replace("//", "//me:hunter2@") + "/gone.mp4?key=hunter2")
    assert "hunter2" not in str(error.value)


def test_upload_is_deduplicated_and_must_be_a_video(container, clip):
    with pytest.raises(ArgusError, match="not a video"):
        container.indexing_service.store_upload("notes.mp4", [b"shopping list" * 100])
    assert container.indexing_service.store_upload(
        "../../door.mp4", [clip()]
    ) == container.indexing_service.store_upload("again.mp4", [clip()])
    assert list_stored_files(container.app_context) == ["door.mp4"]


def test_partial_download_of_a_killed_process_is_deleted(container):
    with subprocess.Popen([require_program("true")]) as ended:
        pass
    draft = container.app_context.settings.data / f"videos/{ended.pid}.abc.draft"
    draft.mkdir(parents=True)
    (draft / "half.mp4").write_bytes(b"half")
    container.indexing_service.resume()
    assert not draft.exists()


@pytest.mark.parametrize(
    ("requested", "name"),
    [
        ("..\\..\\a.mp4", "a.mp4"),
        ("/", "video"),
        ("..", "video"),
        ("Café: <b>?.MOV", "Café_ _b_.MOV"),
        ("é" * 300 + ".mp4", "é" * 75 + ".mp4"),
    ],
)
def test_untrusted_file_name_is_sanitized(requested, name):
    assert sanitize_file_name(requested) == name
