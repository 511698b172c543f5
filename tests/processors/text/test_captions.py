import subprocess

import pytest

from memory.errors import ArgusError
from processors.text.captions import is_speech, read_chapters, read_embedded, read_sidecar
from processors.text.segments import TextSegment
from processors.text.sidecars import find_sidecars
from tests.clips import write_numbered_clip
from tests.requirements import require_program

SRT = """1
00:00:01,000 --> 00:00:02,500
<i>Le café est déjà prêt,</i>
n'est-ce pas, chérie ?

2
00:00:03,000 --> 00:00:04,000
Ça coûte très cher à Noël & en été
"""
VTT = """WEBVTT - a title

NOTE not a caption

STYLE
::cue { color: red }

greeting
00:01.000 --> 00:02.500 line:80%
<v Zoé>Le café est déjà prêt,
<c.loud>n'est-ce pas,</c> chérie ?

price
00:00:03.000 --> 00:00:04.000
Ça coûte très cher à Noël &amp; en été
"""
CUES = [(101, 102.5, "Le café est déjà prêt, n'est-ce pas, chérie ?"), (103, 104, "Ça coûte très cher à Noël & en été")]


def list_cues(lines):
    return [line[:3] for line in lines]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("name", "text"), [("a.srt", SRT), ("a.VTT", VTT), ("webvtt-inside.srt", VTT)])
def test_captions_are_read_in_any_encoding_and_format(tmp_path, name, text, line_end, encoding):
    (tmp_path / name).write_text(text, encoding, newline=line_end)
    assert list_cues(read_sidecar(tmp_path / name, 100)) == CUES


def test_scrolling_automatic_captions_give_each_row_once(tmp_path):
    (tmp_path / "a.vtt").write_text(
        "WEBVTT\n\n00:00.000 --> 00:02.000\nfirst<00:00:01.000><c> row</c>\n\n00:02.000 --> 00:02.010\nfirst row\n\n"
        "00:02.010 --> 00:04.000\nfirst row\nsecond row\n"
    )
    assert [line.text for line in read_sidecar(tmp_path / "a.vtt", 0)] == ["first row", "second row"]


@pytest.mark.parametrize("content", [b"", b"just some notes\n", bytes(range(256))])
def test_file_with_no_cues_is_rejected_by_name(tmp_path, content):
    (tmp_path / "a.srt").write_bytes(content)
    with pytest.raises(ArgusError, match=r"a\.srt holds no captions"):
        read_sidecar(tmp_path / "a.srt", 0)


@pytest.mark.parametrize(
    ("sidecars", "language", "chosen"),
    [
        (["TALK [1].SRT"], None, "TALK [1].SRT"),
        (["talk [1].mp4.vtt"], None, "talk [1].mp4.vtt"),
        (["talk [1].de.srt", "talk [1].pt-BR.vtt", "talk [1].srt"], "pt", "talk [1].pt-BR.vtt"),
        (["talk [1].de.srt", "talk [1].srt"], None, "talk [1].srt"),
        (["talk [1] again.srt", "talk [1].part2.srt"], None, None),
        (["talk [1].en.sdh.srt", "talk [1].en.forced.srt"], None, "talk [1].en.sdh.srt"),
        (["talk [1].en.srt", "talk [1].German.cc.srt"], "de", "talk [1].German.cc.srt"),
        (["talk [1].en.srt", "talk [1].ger.ass"], "de", "talk [1].ger.ass"),
        (["talk [1].es-419.vtt", "talk [1].chapters.vtt"], None, "talk [1].es-419.vtt"),
        (["talk [1] - English (auto-generated).srt"], None, "talk [1] - English (auto-generated).srt"),
        (["Subs/talk [1]_eng.srt"], None, "Subs/talk [1]_eng.srt"),
        (["talk [1].extended.mp4", "talk [1].extended.en.srt", "talk [1]_2.srt"], None, None),
    ],
)
def test_sidecar_caption_file_is_found(tmp_path, sidecars, language, chosen):
    for name in sidecars:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_sidecars(tmp_path / "talk [1].mp4", language)[:1] == ([tmp_path / chosen] if chosen else [])


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("2026.06.01 12:00:0{} GPS(0.0000,0.0000,12) ISO:200 Shutter:50", False),
        ("FrameCnt: {}, DiffTime: 33ms [iso: 100] [color_md: default] [focal_len: 24] [rel_alt abs_alt: 1]", False),
        ("Front Door Camera Mon June 1 at 12:00:0{} in the afternoon", False),
        ("sprite.jpg#xywh={},0,160,90", False),
        ("[Music] (applause {})", False),
        ("This is step {}.", True),
        ("予算について話します {}", True),
    ],
)
def test_telemetry_is_not_speech(template, expected):
    assert is_speech([TextSegment(second, second + 1, template.format(second)) for second in range(8)]) == expected


def test_speech_with_many_numbers_is_speech():
    texts = ["Sales rose from 12 to 15 million in 2025.", "We expect 18, or perhaps 20, by 2027."]
    assert is_speech([TextSegment(0, 1, text) for text in texts])


def test_ass_sidecar_is_read(tmp_path):
    (tmp_path / "a.srt").write_text(SRT, "utf-8")
    subprocess.run([require_program("ffmpeg"), "-v", "error", "-i", tmp_path / "a.srt", tmp_path / "a.ass"], check=True)
    assert list_cues(read_sidecar(tmp_path / "a.ass", 100)) == CUES


@pytest.mark.parametrize(("name", "codec"), [("b.mp4", "mov_text"), ("b.mkv", "ass"), ("b.mkv", "srt")])
def test_embedded_captions_and_chapters_are_read(tmp_path, name, codec):
    (tmp_path / "a.srt").write_text(SRT, "utf-8")
    chapter = "[CHAPTER]\nTIMEBASE=1/1\nSTART={}\nEND={}\ntitle={}\n"
    (tmp_path / "a.txt").write_text(";FFMETADATA1\n" + chapter.format(0, 2, "Opening") + chapter.format(2, 6, "Prices"))
    inputs = ["-i", write_numbered_clip(tmp_path / "a.mp4"), "-i", tmp_path / "a.srt", "-i", tmp_path / "a.txt"]
    subprocess.run(
        [require_program("ffmpeg"), "-v", "error", *inputs, "-c:v", "copy", "-c:s", codec, tmp_path / name], check=True
    )
    assert list_cues(read_embedded(tmp_path / name, 100)) == CUES
    assert read_chapters(tmp_path / name) == {0: "Opening", 2: "Prices"}
