"""Finding the caption files that belong to a video, by the names that players, media servers and sites give them."""

import re
from pathlib import Path

SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")
SUBDIRECTORIES = ("subs", "subtitles")

EXCLUDED_TAGS = frozenset({"forced", "foreign", "chapters", "thumbnails"})
"""These tracks omit most of the speech."""

FLAG_TAGS = frozenset(
    {"sdh", "cc", "hi", "default", "auto", "generated", "orig", "captions", "subtitles", "transcript"}
)


def find_sidecars(video: Path, language: str | None = None) -> list[Path]:
    """Return the caption files of `video`: those in `language` first, then by shortest name."""
    entries = list(video.parent.iterdir())
    subdirectories = [path for path in entries if path.name.lower() in SUBDIRECTORIES and path.is_dir()]
    entries += [path for directory in subdirectories for path in directory.iterdir()]
    # `talk.en.srt` belongs to `talk.en.mp4`, if that exists, and not to `talk.mp4`.
    other_stems = [
        path.stem
        for path in entries
        if path.suffix.lower() == video.suffix.lower() and path.stem.startswith(video.stem) and path.stem != video.stem
    ]
    ranked = []
    for path in entries:
        tags = _parse_tags(path, video.stem, video.suffix) if path.suffix.lower() in SUFFIXES else None
        if tags is None or EXCLUDED_TAGS.intersection(tags) or not path.is_file():
            continue
        if all(_parse_tags(path, stem, video.suffix) is None for stem in other_stems):
            is_requested = language is not None and language in map(parse_language, tags[:1])
            ranked.append((not is_requested, len(path.name), path))
    return [path for *_, path in sorted(ranked)]


def parse_language(tag: str) -> str | None:
    """Return the ISO 639-1 code for `de`, `ger`, `deu` or `German`."""
    from iso639 import Lang  # The import loads every language table.
    from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

    try:
        return Lang(tag.lower() if len(tag) <= 3 else tag.title()).pt1 or None
    except (InvalidLanguageValue, DeprecatedLanguageValue):
        return None


def _parse_tags(path: Path, video_stem: str, video_suffix: str) -> list[str] | None:
    """Return the words between the video's stem and the suffix, or None if `path` is not named after that video."""
    match = re.fullmatch(rf"{re.escape(video_stem)}(?:{re.escape(video_suffix)})?([\W_].*)?", path.stem, re.IGNORECASE)
    if match is None:
        return None
    remainder = (match[1] or "").lower()
    tags: list[str] = re.findall(r"[^\W_]+", remainder)
    # After a dot, media servers allow any title. A number there is another part, except in a region such as `es-419`.
    if not remainder or re.fullmatch(r"(\.[^\d.]+([-_][0-9]{3})?)+", remainder):
        return tags
    return tags if tags and (tags[0] in FLAG_TAGS or parse_language(tags[0])) else None
