"""Asking about state regions, and teaching them, in a conversation: "is the fridge open?", "it is open now"."""

import re
from functools import partial

from argus_live.core.messages import Answer
from argus_live.core.time import TimeRange, find_time_range
from argus_live.core.time.parser import normalize_time_text
from argus_live.dialog.commands.context import Command, Turn
from argus_live.nlg.phrases import join_list, join_sentences, select_verb_form
from argus_live.nlu.normalization import strip_preamble
from argus_live.queries.entity_resolver import fold_text
from argus_live.queries.sources import list_watched_sources
from argus_live.states.mentions import COMMON_VALUES, OPPOSITE_VALUES, REGION, find_regions, find_values
from argus_live.states.responses import StateAnswer, StateResponseGenerator
from memory.models import Evidence
from memory.repositories.states import StateRegion

_NAME = r"(?:the|my|our) (?P<name>\w+(?: \w+){0,2}?)"
_STATEMENT = re.compile(
    r"(?P<correction>(?:(?:no|nope|wrong|actually|that is wrong|you are wrong) ){1,3})?(?P<before>(?:right )?now )?"
    rf"(?:(?:it|they)|{_NAME}) (?:is|are) (?P<inside>now |actually |currently )?(?P<value>\w+(?: \w+)??)"
    r"(?P<after> (?:right )?now| at the moment)?"
)
_UNTAUGHT_QUESTIONS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:is|are|was|were) {_NAME}(?: still| left| turned| switched)? VALUE(?: or VALUE)?(?: (?:right )?now)?",
        rf"(?:did|have) (?:i|we|anyone|someone) (?:leave|left|turn|turned|switch|switched) {_NAME} VALUE",
        rf"(?:did|have) (?:i|we) (?:(?:turn|switch)(?:ed)? )?VALUE {_NAME}",
        rf"(?:when|how long) (?:was|were|has|have) {_NAME}(?: last| been| turned| left){{0,2}} VALUE",
    )
]
_NOT_REGIONS = re.compile(r"\b(?:cameras?|microphone|mic|recording|video|alerts?|watch(?:es)?|sound|voice)\b")
_FILLERS = re.compile(
    r"\b(?:still|now|right|currently|at the moment|left|leave|turned|turn|switched|switch|get|got|go|come|been|ever"
    r"|already|yet|again|remember to|in total|altogether|at all|for|stay|(?<=how long )ago|i|we|anyone|someone|anybody"
    r"|somebody|or not)\b"
)
_SUBJECT = r"(?:REGION(?: last| first)? VALUE|(?:last |first )?VALUE REGION|(?:last |first )?REGION VALUE)"
_QUESTIONS = {
    "value": r"(?:(?:is|are|if|whether) )?REGION(?: is| are)? VALUE(?: or VALUE)?|how is REGION"
    r"|what (?:is the (?:state|status) of|state is) REGION(?: in)?",
    "past": rf"(?:was|were|did|has|have) {_SUBJECT}",
    "when": rf"(?:when|what time) (?:was |were |did |is )?(?:the (?:last|first) time )?(?:{_SUBJECT}(?: last)?"
    r"|REGION(?: last)? changed?|REGION (?:was|were)(?: last| first)? VALUE)",
    "duration": rf"(?:how long|how much time|since when)(?: (?:was|were|has|have|did|is|are) (?:{_SUBJECT}|REGION))?",
    "count": rf"how (?:many times|often)(?: (?:was|were|has|have|did) {_SUBJECT})?",
}


def parse_command(turn: Turn) -> Command | None:
    regions = turn.services.state_queries.list_regions()
    text = strip_preamble(turn.text)
    statement = None if turn.raw_text.rstrip().endswith("?") else _STATEMENT.fullmatch(turn.text)
    if statement and (command := _parse_statement(turn, statement, regions)):
        return command
    return _parse_question(turn, text, regions) if regions else None


def _parse_statement(turn: Turn, match: re.Match[str], regions: list[StateRegion]) -> Command | None:
    """Overheard speech must not become an example, so a statement needs "now", a correction or an earlier question."""
    previous = turn.dialog_state.answer if isinstance(turn.dialog_state.answer, StateAnswer) else None
    name = match["name"] or (previous.state_name if previous else None)
    if name is None or _NOT_REGIONS.search(name):
        return None
    matching, remainder = find_regions(fold_text(name), regions)
    region = matching[0] if len(matching) == 1 and remainder == REGION else None
    is_explicit = bool(match["before"] or match["after"] or match["inside"])
    if not (is_explicit or (previous and (match["correction"] or region is None))):
        return None
    values, remainder = find_values(match["value"], {*COMMON_VALUES, *(region.values if region else ())})
    if remainder == "VALUE":
        return partial(_add_example, turn, region.name if region else name, values[0], region)
    if region and is_explicit and match["name"] and len(region.values) < 2:
        return partial(_add_example, turn, region.name, match["value"], region)
    return None


def _add_example(turn: Turn, name: str, value: str, region: StateRegion | None) -> Answer:
    location = (region.source, region.box) if region else turn.services.state_queries.suggest_region(name, turn.as_of)
    if location is None:
        text = f"I don't know where the {name} is. Mark it once under States on the Live page, and I'll learn it there."
        return StateAnswer(text, evidence=_list_current_views(turn), state_name=name)
    service = turn.services.states
    region = service.add_examples(name, [(value, turn.as_of)], *location)
    service.start_applying(region)
    parts = [f"I've learnt what the {name} {select_verb_form(name, 'looks', 'look')} like when {value}"]
    if len(region.values) < 2:
        parts.append(_request_example(name, OPPOSITE_VALUES.get(value)))
    evidence = (Evidence(region.source, turn.as_of, turn.as_of),)
    return StateAnswer(join_sentences(*parts), evidence=evidence, state_name=name, value=value)


def _parse_question(turn: Turn, text: str, regions: list[StateRegion]) -> Command | None:
    previous = turn.dialog_state.answer if isinstance(turn.dialog_state.answer, StateAnswer) else None
    matching, text = find_regions(" ".join(normalize_time_text(text).split()).replace("'", ""), regions)
    if not matching:
        text = re.sub(r"\b(?:it|they|that)\b", REGION, text, count=1)
        if previous:
            matching = [region for region in regions if region.name == previous.state_name]
        elif REGION in text and turn.dialog_state.subject is None:
            matching = [region for region in regions if find_values(text, region.values)[0]]
    if not matching:
        return None
    region, source = matching[0], turn.services.state_queries.get_source(matching[0])
    words, time_range = text.split(), None
    if span_match := find_time_range(words, turn.as_of, source):
        time_range = span_match[0]
        # "Was it on this morning" keeps its "on", which "on Monday" does not.
        is_value_lost = (
            words[span_match[1].start] == "on" and "on" not in words[: span_match[1].start] and "on" in region.values
        )
        words[span_match[1]] = ["on"] if is_value_lost else []
    values, pattern = find_values(" ".join(words), {*COMMON_VALUES, *region.values})
    pattern = " ".join(_FILLERS.sub(" ", pattern.removeprefix("and ")).split())
    kind = next((kind for kind, regex in _QUESTIONS.items() if re.fullmatch(regex, pattern)), None)
    if kind is None:
        return None
    if len(matching) > 1:
        return lambda: Answer(
            f"Do you mean {join_list((f'the {state_region.name}' for state_region in matching), 'or')}?"
        )
    if len(region.values) < 2 or not set(values) <= set(region.values):
        missing = next((value for value in values if value not in region.values), OPPOSITE_VALUES.get(region.values[0]))
        return partial(_offer_enrollment, turn, region.name, missing)
    value = values[0] if len(values) == 1 else previous.value if previous and not values and kind != "value" else None
    return partial(
        _answer_question,
        StateResponseGenerator(turn.services.state_queries, region, source, turn.as_of),
        kind,
        text,
        value,
        time_range,
    )


def _answer_question(
    generator: StateResponseGenerator, kind: str, text: str, value: str | None, time_range: TimeRange | None
) -> Answer:
    if kind == "count":
        return generator.describe_change_count(value, time_range)
    if kind == "duration" and value and "ago" not in text.split()[:3]:
        return generator.describe_duration(value, time_range)
    if kind == "when" or (kind == "duration" and value):
        return generator.describe_change(value, time_range, is_first="first" in text.split(), is_yes_no=False)
    if time_range and time_range.instant is not None:
        return generator.describe_value(value, time_range.instant)
    # "Did I leave it on?" and "did I close it?" ask how it is now.
    asks_for_present = not time_range and re.search(r"\b(?:leave|left)\b|^(?:did|have) (?:i|we)\b", text)
    if kind == "past" and not asks_for_present:
        return generator.describe_change(value, time_range, is_first=False, is_yes_no=True)
    return generator.describe_value(value)


def parse_untaught_question(turn: Turn) -> Command | None:
    """The fallback without an LLM, which would inspect the frames itself."""
    values, pattern = find_values(strip_preamble(turn.text), COMMON_VALUES)
    match = next(filter(None, (question.fullmatch(pattern) for question in _UNTAUGHT_QUESTIONS)), None)
    if match is None or _NOT_REGIONS.search(match["name"]) or "VALUE" in match["name"]:
        return None
    return partial(_offer_enrollment, turn, match["name"], values[0])


def _offer_enrollment(turn: Turn, name: str, value: str | None) -> Answer:
    views = _list_current_views(turn)
    region = next(
        (state_region for state_region in turn.services.state_queries.list_regions() if state_region.name == name),
        None,
    )
    location = (region.source, region.box) if region else turn.services.state_queries.suggest_region(name, turn.as_of)
    views = tuple(view for view in views if location and view.source == location[0]) or views
    enrollment = _request_example(name, value) if location else "mark it under States on the Live page"
    parts = [f"I can't tell, as I haven't learnt that about the {name}", "here is the picture" if views else ""]
    return StateAnswer(join_sentences(*parts, f"I can learn it: {enrollment}"), evidence=views, state_name=name)


def _request_example(name: str, value: str | None) -> str:
    verb = select_verb_form(name, "is", "are")
    if value is None:
        return f'when it changes, tell me what the {name} {verb} then, ending with "now"'
    return f'when {select_verb_form(name, "it", "they")} {verb} {value}, say "the {name} {verb} {value} now"'


def _list_current_views(turn: Turn) -> tuple[Evidence, ...]:
    watched = list_watched_sources(turn.services.app_context, turn.as_of)
    return tuple(Evidence(source.name, *[min(turn.as_of, source.watched_until)] * 2) for source in watched)
