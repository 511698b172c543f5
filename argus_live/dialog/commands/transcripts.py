"""Transcript and on-screen text search in indexed videos: "when do they mention the boiler?"."""

import re

from argus_live.core.messages import Answer
from argus_live.dialog.commands.context import Command, Turn
from argus_live.nlg.events import ResponseGenerator
from argus_live.nlg.phrases import format_count, join_list, join_sentences
from argus_live.nlu.keywords import Tag
from argus_live.nlu.normalization import clean_text, strip_preamble
from argus_live.nlu.tags import Tags
from argus_live.queries.objects import list_recent_objects
from argus_live.queries.transcripts import list_speech, search_lexical
from memory.models import Evidence
from memory.repositories.transcripts import (
    SegmentKind,
    TranscriptFilter,
    TranscriptSegment,
    extract_search_terms,
)

MAX_LISTED_TIMES = 3
MAX_QUOTE_CHARS = 160
MAX_QUOTED_SEGMENTS = 40

NO_TRANSCRIPT = "I don't keep what is said near a camera. Only indexed videos have a transcript."

_WHEN = (
    r"(?:(?:at |in )?(?:when|where|what (?:time|point|part)|which part|how (?:often|many times))"
    r"(?: in the \w+)? )"
)
_SPEAKER = r"(?:they|he|she|it|we|i|you|any(?:one|body)|some(?:one|body)|people|the \w+)"
_SPEAKS = (
    r"(?:mention(?:s|ed|ing)?|says?|said|(?:talk(?:s|ed|ing)?|speak(?:s|ing)?|spoke|asks?|asked) (?:about|of)"
    r"|discuss(?:es|ed|ing)?|(?:brings?|brought) up|refer(?:s|red)? to|explain(?:s|ed|ing)?|go(?:es)? over)"
)
_SPOKEN = r"(?:mentioned|said|spoken(?: about| of)?|discussed|talked about|brought up|explained|referred to|comes? up)"
_SHOWN = r"(?:is|are|appears?|shown|shows? up|comes? up|visible|written|displayed|seen|first)"
_SCREEN = r"(?:on ?(?:the |a )?(?:screen|slides?)|written|displayed)"
_IS = r"(?:is|are|was|were|does|do|did|can i see|can you see|do they show)"
_SUFFIX = r"(?: (?:at all|anywhere|again|first|last|in (?:the|this) (?:video|clip|talk|lecture|recording)))*"
_SEARCHES: dict[SegmentKind | None, tuple[str, ...]] = {
    "screen": (
        rf"{_WHEN}?(?:{_IS} )?(.+?)(?: {_SHOWN})* {_SCREEN}",
        rf"{_WHEN}(?:does|did) the (?:screen|slide|text|title|caption) (?:say|show|read) (.+?)",
    ),
    "speech": (
        rf"what (?:(?:do|does|did) {_SPEAKER} (?:have to )?say|(?:is|was) said) (?:about|on) (.+?)",
        rf"(?:{_WHEN}(?:{_IS} )?|{_IS} |has |have |if ){_SPEAKER} (?:ever |first |last |start )?{_SPEAKS}"
        r" (?:anything about )?(.+?)",
        rf"(?:{_WHEN}(?:{_IS} )?|{_IS} )(.+?) (?:is |was |gets? |ever |first |last )*{_SPOKEN}",
        r"(?:is there |are there |find |show me )?(?:any |all |the |a )?(?:mentions?|discussion) (?:of|about) (.+?)",
    ),
    None: (
        r"(?:find|jump to|skip to|show me) the (?:part|bit|section) (?:about|on|where they \w+(?: about)?) (.+?)",
        r"search the (?:video|transcript|captions|subtitles|talk) for (.+?)",
        r"(?:find|search for) (.+?) in the (?:transcript|captions|subtitles)",
    ),
}
"""The patterns for each segment kind. The only group of each is the search query."""

_TRANSCRIPT = (
    r"what (?:(?:is|was) (?:being )?said"
    r"|(?:do|does|did|are|is|was|were) (?:they|he|she|the speaker) (?:say|saying|talking about))( .+)?"
)
_OPEN_QUESTION = re.compile(r"(?:what|when|which|who|why|how (?:much|many|long)) (.+)")


def parse_command(turn: Turn) -> Command | None:
    text = strip_preamble(clean_text(turn.raw_text))
    if match := re.fullmatch(_TRANSCRIPT, text):
        tags = turn.tagger.tag(match[1] or ("now" if re.search("saying|being", text) else "in the video"))
        if (
            (tags.time_range or tags.source or tags.keyword_tags == {Tag.SCENE})
            and not tags.unknown_words
            and not tags.mentions
        ):
            return lambda: _quote_range(turn, tags)
    for kind, patterns in _SEARCHES.items():
        if match := next(filter(None, (re.fullmatch(pattern + _SUFFIX, text) for pattern in patterns)), None):
            return _parse_search(turn, kind, match[1])
    return None


def find_quotation(turn: Turn) -> Command | None:
    """For a question that the log cannot answer, return a command that quotes a segment with all of its keywords."""
    match = _OPEN_QUESTION.fullmatch(strip_preamble(clean_text(turn.raw_text)))
    if match is None or not (words := " ".join(extract_search_terms(match[1]))):
        return None
    source = turn.tagger.default_source
    segments = search_lexical(turn.services.app_context, words, TranscriptFilter(turn.as_of, source=source))
    return (lambda: _search_segments(turn, None, words, source)) if any(segment.exact for segment in segments) else None


def _parse_search(turn: Turn, kind: SegmentKind | None, words: str) -> Command | None:
    words = re.sub(r"^(?:the )?(?:words?|phrase|text|term|name|title) (?=.)", "", words)
    source = turn.tagger.default_source
    for candidate in turn.tagger.sources:
        if match := re.fullmatch(rf"(.+) in (?:the )?{re.escape(candidate.name.casefold())}(?: video)?", words):
            words, source = match[1], candidate.name
    if (kind == "screen" or re.search(r"\b(comes?|brings?|brought) up\b", turn.text)) and _is_logged_object_name(
        turn, words
    ):
        return None
    return lambda: _search_segments(turn, kind, words, source)


def _is_logged_object_name(turn: Turn, words: str) -> bool:
    """Whether `words` name a logged object and not text, as in "when is the dog on screen?"."""
    tags = turn.tagger.tag(words)
    objects = [mention.subject for mention in tags.mentions if mention.subject.is_known]
    if (
        turn.tagger.find_video() is None
        or not (tags.unknown_words or tags.mentions)
        or tags.matches_shape("WHAT|WHO|HOW_MANY")
    ):
        return True
    return bool(
        objects and not tags.unknown_words and list_recent_objects(turn.services.app_context, objects[0], turn.as_of, 1)
    )


def _search_segments(turn: Turn, kind: SegmentKind | None, words: str, source: str | None) -> Answer:
    from argus_live.tools.transcripts import search_passages

    if turn.tagger.find_video() is None:
        return Answer(NO_TRANSCRIPT)
    segments = search_passages(turn.services, turn.as_of, words, kind, source)
    if not segments:
        location_text = {"speech": "in what is said", "screen": "on screen", None: "in the video"}[kind]
        return Answer(f'I didn\'t find "{words}" {location_text}.', count=0 if "how " in turn.text else None)
    segments = segments[::-1] if re.search(r"\blast\b", turn.text.replace(words, "")) else segments
    generator, first = ResponseGenerator(turn.services.app_context, turn.as_of), segments[0]
    times = list(
        dict.fromkeys(_describe_segment_time(generator, segment).replace(" into the video", "") for segment in segments)
    )[1:]
    if len(times) > MAX_LISTED_TIMES:
        times[MAX_LISTED_TIMES:] = [format_count(len(times) - MAX_LISTED_TIMES, "more time")]
    verb_phrase = "someone says" if first.kind == "speech" else "the screen shows"
    text = join_sentences(
        "" if first.exact else "I didn't find those very words, but this comes close",
        f'{_describe_segment_time(generator, first)}, {verb_phrase} "{first.text[:MAX_QUOTE_CHARS]}"',
        f"it also comes up {join_list(times)}" if times and first.exact else "",
    )
    return Answer(
        text, count=len(segments) if "how " in turn.text and first.exact else None, evidence=_build_evidence(segments)
    )


def _quote_range(turn: Turn, tags: Tags) -> Answer:
    video, time_range = turn.tagger.find_video(tags.source), tags.time_range
    if video is None:
        return Answer(NO_TRANSCRIPT)
    start, end = (
        (time_range.start - 1, min(time_range.end + 1, turn.as_of)) if time_range else (video.started, turn.as_of)
    )
    segments = list_speech(turn.services.app_context, video.name, start, end, MAX_QUOTED_SEGMENTS)
    if not segments:
        return Answer("I have no words for that part of the video.")
    words = " ".join(segment.text for segment in segments)
    words = words if len(words) <= 2 * MAX_QUOTE_CHARS else words[: 2 * MAX_QUOTE_CHARS].rsplit(" ", 1)[0] + "…"
    time_text = _describe_segment_time(ResponseGenerator(turn.services.app_context, turn.as_of), segments[0])
    text = f'{time_text}, someone says "{words}"'
    return Answer(join_sentences(text), evidence=_build_evidence(segments[:MAX_LISTED_TIMES]))


def _describe_segment_time(generator: ResponseGenerator, segment: TranscriptSegment) -> str:
    time_text = generator.describe_time(segment.start, segment.source)
    source = generator.location_describer.describe_source(segment.source)
    return time_text.replace("the video", source.removeprefix("in ")) if source else time_text


def _build_evidence(segments: list[TranscriptSegment]) -> tuple[Evidence, ...]:
    return tuple(Evidence(segment.source, segment.start, segment.end) for segment in segments)
