"""Answers "when was the red thing there?" without an LLM, by searching the recording for that color."""

import re
from typing import TYPE_CHECKING, cast

from argus_live.core.messages import Answer
from argus_live.dialog.commands.context import Command, Turn
from argus_live.nlg.events import ResponseGenerator
from argus_live.nlg.phrases import join_sentences
from argus_live.nlu.keywords import Tag
from argus_live.nlu.normalization import strip_preamble
from argus_live.nlu.tags import Tags
from memory.models import Evidence

if TYPE_CHECKING:
    from processors.inspection.color_and_diff import Color

DEFAULT_SEARCH_RANGE_S = 600.0
"""The length of a camera's recording that is searched if the question has no time range."""

_COLORED = re.compile(
    r"\b(red|orange|yellow|green|blue|purple|pink|brown|white|grey|black) (?=thing|object|item|shape)"
)


def parse_command(turn: Turn) -> Command | None:
    if (color := _COLORED.search(turn.text)) is None:
        return None
    tags = turn.tagger.tag(strip_preamble(turn.text.replace(color[0], "")))
    if (
        tags.unknown_words
        or tags.mentions
        or Tag.BEYOND in tags.keyword_tags
        or not tags.matches_shape("WHEN|HOW_LONG")
    ):
        return None
    return (lambda: _search_color(turn, tags, color[1])) if turn.tagger.sources else None


def _search_color(turn: Turn, tags: Tags, color: str) -> Answer:
    from argus_live.tools.tracking import MAX_SEARCH_S, find_first_and_last

    source = max(
        (source for source in turn.tagger.sources if source.is_selected_by(tags.source)),
        key=lambda source: source.watched_until,
    )
    end = min(
        tags.time_range.end if tags.time_range else turn.as_of,
        turn.as_of if source.live else min(turn.as_of, source.watched_until),
    )
    start = max(
        tags.time_range.start if tags.time_range else end - (DEFAULT_SEARCH_RANGE_S if source.live else MAX_SEARCH_S),
        source.started,
    )
    occurrence = find_first_and_last(turn.services, turn.as_of, source.name, start, end, cast("Color", color))
    generator = ResponseGenerator(turn.services.app_context, turn.as_of)
    if occurrence.first is None or occurrence.last is None:
        since = generator.describe_time(start, source.name).removeprefix("at ")
        return Answer(f"I looked through the recording from {since}, and found nothing {color}.")
    text = join_sentences(
        f"something {color} {'was already in' if occurrence.already_at_start else 'came into'} view"
        f" {generator.describe_time(occurrence.first, source.name)}",
        "it was still there at the end"
        if occurrence.still_at_end
        else f"I last saw it {generator.describe_time(occurrence.last, source.name)}",
        "it came and went in between" if occurrence.breaks else "",
    )
    return Answer(text, evidence=(Evidence(source.name, occurrence.first, occurrence.last),))
