"""Questions about source status: "is the camera on?", "when did it go offline?"."""

import re

from argus_live.core.messages import Answer
from argus_live.core.time import describe_duration, describe_since, describe_time
from argus_live.dialog.commands.context import Command, Turn
from argus_live.nlg.phrases import MAX_LISTED, join_sentences
from argus_live.nlu.normalization import strip_preamble
from argus_live.queries.sources import get_unwatched_start, get_uptime
from memory.models import Source

_CAMERA = r"(?:the|my|your|a|any|all(?: the)?) (?:\w+ ){0,2}cameras?"
_STATUS = re.compile(
    rf"(?:is|are) {_CAMERA} (?:still )?(?:on|off|online|offline|working|running|up|down|connected|ok|okay)"
    r"|(?:how long|since when) have you been (?:watching|running|on)|are you (?:still )?watching"
    r"|(?:what|which|how many) (?:cameras|videos) (?:do (?:you|i|we) have|are there|are (?:on|online|offline))"
    rf"|(?:when )?(?:did|was|has) {_CAMERA} (?:last )?(?:go |gone |been )?(?:offline|down|off)"
)


def parse_command(turn: Turn) -> Command | None:
    if not _STATUS.fullmatch(strip_preamble(turn.text)):
        return None
    source_name = turn.tagger.tag(turn.text).source
    sources = [source for source in turn.tagger.sources if source.is_selected_by(source_name)][-MAX_LISTED:]
    return lambda: Answer(
        join_sentences(*(_describe_status(turn, source) for source in sources)) or "I haven't watched anything yet."
    )


def _describe_status(turn: Turn, source: Source) -> str:
    app_context, camera = turn.services.app_context, f"the {source.name.removesuffix(' camera')} camera"
    if not source.live:
        return f"I have {describe_duration(source.watched_until - source.started)} of the {source.name} video"
    if (offline_since := get_unwatched_start(app_context, source, turn.as_of)) is not None:
        return f"{camera} has been offline {describe_since(offline_since, turn.as_of)}"
    uptime = get_uptime(app_context, source, turn.as_of)
    return join_sentences(
        f"I've been watching {camera} {describe_since(uptime.online_since, turn.as_of)}",
        "" if uptime.last_offline is None else f"it last went offline {describe_time(uptime.last_offline, turn.as_of)}",
    )
