"""Parsing a sentence that asks for an alert into a rule, and telling it from a question that begins the same way."""

import re
from dataclasses import dataclass, replace

from argus_live.alerts.clause_parser import Clause, ClauseParser, UnsupportedRequestError
from argus_live.alerts.schedule import MIN_DURATION_S, MINUTES_PER_DAY
from argus_live.alerts.time_phrases import Timing, extract_timing
from argus_live.core.time.numbers import convert_number_words
from memory.models import EventType
from memory.repositories.alert_rules import Condition, RuleSpec, Schedule

CHECK_WINDOW_MINUTES = 5
"""How long "if the door is open at 10 pm" keeps checking."""

POLITE_PREFIX = r"(?:(?:can|could|would|will) you |i (?:want|need|would like) you to |and |also )?"
_TELL = (
    r"(?P<verb>(?:tell|alert|notify|warn|ping|text|message|email|remind|call|wake) (?:me|us)(?: up)?|let (?:me|us) know"
    r"|give me a (?:shout|heads up)|send (?:me )?an? \w+|(?:set|add|create) (?:up )?an? (?:watch|alert|alarm)(?: for)?"
    r"|shout|say something|speak up|i (?:want|would like) to be (?:told|notified|alerted))"
)
_IF = r"(?P<if>(?:the )?next time|whenever|when|if|in case|as soon as|the moment|once|(?:every|each|any) ?time)"
_GUARD = r"keep (?:an eye|watch) (?:on|over|out for)|look out for|watch(?: out)? for|watch over|watch|guard|monitor"
_CONDITIONAL_FRAMES = [
    re.compile(pattern)
    for pattern in (
        rf"{POLITE_PREFIX}{_TELL} (?:only )?{_IF} (?P<clause>.+)",
        rf"{_IF} (?P<clause>.+?) (?:then )?{POLITE_PREFIX}{_TELL}",
        r"(?P<verb>)(?P<if>if) (?P<clause>.+)",
    )
]
_GUARD_FRAME = re.compile(
    rf"{POLITE_PREFIX}(?P<verb>{_GUARD}) (?P<target>.+?)"
    r"(?: and (?:tell me|let me know) (?:if|when) (?:it|they)(?P<predicate> .+))?"
)
_BRIEF_FRAME = re.compile(
    rf"{POLITE_PREFIX}(?:(?:(?:give|send|text|email|read|tell|show) me|send|schedule|set up|i (?:want|would like)) )?"
    r"(?:(?:the|a|my) )?(?P<daily>daily |morning |evening )?(?:brief(?:ing)?|summary|digest|report|recap)|brief me"
)
_PAST_TENSE = re.compile(
    r"\b(?:was|were|did|had|last|first|ago|yesterday|earlier|ever|since|came|went|took|saw|got|fell|brought|sat|stood"
    r"|where|what|who|how|why|now)\b"
)
_PARTICIPLE = re.compile(r"(?:(\w+) )?\b(?:\w{2,}[^e]ed|left|put|set|been|seen|taken|gone)\b")
_AUXILIARIES = frozenset({
    "is", "are", "gets", "get", "be", "stays", "still", "not", "the", "a", "an", "my", "top", "bottom", "on", "and",
    "or",
})  # fmt: skip
_PRESENT_QUESTION = re.compile(r"\b(?:is|are|can)\b(?! (?:\w+ed|taken|stolen|put|left)\b(?<!closed)(?<!locked))")
_AMBIGUOUS_VERBS = ("tell me", "remind me", "")


@dataclass(frozen=True, slots=True)
class ParsedRequest:
    spec: RuleSpec | None
    """The part that can be honored, if there is one."""
    omissions: tuple[str, ...] = ()
    """A sentence for each part that cannot."""


def parse_request(text: str, now: float, clause_parser: ClauseParser) -> ParsedRequest | None:
    """Return None if the normalized `text` is no request for an alert."""
    try:
        timing = extract_timing(convert_number_words(text), now)
    except ValueError as error:
        return ParsedRequest(None, (f'"{error}" is not a time of day',)) if re.search(_TELL, text) else None
    try:
        if match := _BRIEF_FRAME.fullmatch(timing.remainder):
            return _parse_brief(text, timing, is_daily=bool(match["daily"]))
        for match in filter(None, (frame.fullmatch(timing.remainder) for frame in _CONDITIONAL_FRAMES)):
            return _parse_conditional(match, timing, clause_parser)
        if match := _GUARD_FRAME.fullmatch(timing.remainder):
            return _parse_guard(match, timing, clause_parser)
    except UnsupportedRequestError as error:
        return ParsedRequest(None, (str(error),))
    return None


def _parse_brief(text: str, timing: Timing, *, is_daily: bool) -> ParsedRequest | None:
    """ "Give me a summary" and "a summary of this morning" are questions."""
    is_recurring = bool(re.search(r"\b(?:every|each|schedule|set up|\w+days|weekends)\b", text))
    minute = timing.at_minute
    if minute is None:
        return (
            ParsedRequest(None, ('I need a time for the brief, as in "every day at 8 am"',)) if is_recurring else None
        )
    if not (is_recurring or is_daily or "brief" in text):
        return None
    schedule = Schedule(timing.schedule.weekdays, None, minute)
    return ParsedRequest(RuleSpec(condition=Condition.BRIEF, schedule=schedule, expires=timing.expires))


def _parse_conditional(match: re.Match[str], timing: Timing, parser: ClauseParser) -> ParsedRequest | None:
    text, is_ambiguous = match["clause"], match["verb"] in _AMBIGUOUS_VERBS and match["if"] in ("if", "when")
    is_timed = bool(timing.duration_s or timing.schedule.has_times or timing.at_minute is not None)
    has_condition = is_timed or (not timing.is_empty and timing.expires is None)
    # The perfect tense states a condition only with a deadline or a duration: "if it has not moved by noon".
    allows_perfect = is_timed and bool(timing.duration_s or re.search(r"\b(?:not|no|nobody|nothing)\b", text))
    is_past = _PAST_TENSE.search(text) or any(
        auxiliary not in _AUXILIARIES and not (allows_perfect and re.search(r"\b(?:has|have)\b", text))
        for auxiliary in _PARTICIPLE.findall(text)
    )
    if is_past and (is_ambiguous or match["verb"].startswith("let")):
        return None
    main_clause = re.split(r" (?:unless|while|but|who|when) ", text)[0]
    if is_ambiguous and match["if"] == "if" and not has_condition and _PRESENT_QUESTION.search(main_clause):
        return None
    if " " not in text or parser.is_subject(text):
        return None  # The speaker has not reached the verb.
    try:
        clause = parser.parse(text)
    except UnsupportedRequestError:
        if match["verb"]:
            raise
        return None
    return _apply_timing(clause, timing, once="next time" in match["if"] or match["if"] == "once")


def _parse_guard(match: re.Match[str], timing: Timing, parser: ClauseParser) -> ParsedRequest | None:
    if match["predicate"]:
        return _apply_timing(parser.parse(match["target"] + match["predicate"]), timing, once=False)
    if match["verb"] == "watch" and not re.match(
        r"(?:the|my|our|it|them)\b(?! (?:video|clip|recording))", match["target"]
    ):
        return None
    return _apply_timing(
        parser.parse_target(match["target"], expects_arrival="for" in match["verb"]), timing, once=False
    )


def _apply_timing(clause: Clause, timing: Timing, *, once: bool) -> ParsedRequest:
    spec = replace(
        clause.spec, once=once, schedule=timing.schedule, duration_s=timing.duration_s, expires=timing.expires
    )
    if timing.at_minute is not None:
        if not clause.is_stative or timing.schedule.has_times:
            raise UnsupportedRequestError('I need "before", "after" or "by" with that time, in place of "at"')
        end_minute = (timing.at_minute + CHECK_WINDOW_MINUTES) % MINUTES_PER_DAY
        spec = replace(spec, schedule=Schedule(timing.schedule.weekdays, timing.at_minute, end_minute))
    if clause.is_negated:
        if not spec.duration_s and spec.schedule.end_minute is None:
            raise UnsupportedRequestError('I need a deadline or a length of time, such as "by 9 am" or "for two hours"')
        spec = replace(spec, condition=Condition.ABSENCE)
    elif spec.duration_s and spec.kinds == {EventType.DISAPPEARED}:
        spec = replace(spec, condition=Condition.ABSENCE, kinds=frozenset({EventType.APPEARED}))
    elif spec.duration_s:
        spec = replace(spec, condition=Condition.DURATION)
    elif clause.is_stative and spec.schedule.has_times:
        spec = replace(spec, condition=Condition.DURATION, duration_s=MIN_DURATION_S)
    return ParsedRequest(spec, clause.omissions)
