"""Response generation for alert rules and their alerts."""

from dataclasses import replace

from argus_live.alerts.description import parse_description
from argus_live.alerts.matching import ANY_CAMERA, ANY_CHANGE, ANY_HANDLING, STATUS_KINDS
from argus_live.alerts.schedule import MIN_DURATION_S, MINUTES_PER_DAY, NOON_MINUTE, WEEKEND, WORKING_DAYS, get_bounds
from argus_live.core.time import describe_duration
from argus_live.core.time.formatter import format_clock_time
from argus_live.core.time.time_range import WEEKDAYS, to_local_datetime
from argus_live.nlg.locations import describe_zone
from argus_live.nlg.phrases import format_indefinite, format_possessive, join_list, select_verb_form
from argus_live.nlg.states import get_participle
from argus_live.queries.entity_resolver import Vocabulary
from memory.models import EventType
from memory.repositories.alert_rules import ALWAYS, ANYTHING, EVERY_DAY, Condition, RuleSpec, Schedule

_VERBS = {
    EventType.APPEARED: ("appears", "appear", "appeared"),
    EventType.REAPPEARED: ("comes back", "come back", "come back"),
    EventType.HELD: ("is picked up", "are picked up", "been picked up"),
    EventType.MOVED: ("moves", "move", "moved"),
    EventType.HIDDEN: ("is covered", "are covered", "been covered"),
    EventType.REVEALED: ("is uncovered", "are uncovered", "been uncovered"),
    EventType.DISAPPEARED: ("leaves", "leave", "left"),
    EventType.OFFLINE: ("goes offline", "go offline", "gone offline"),
    EventType.ONLINE: ("comes online", "come online", "come online"),
    EventType.STATE_CHANGED: ("changes", "change", "changed"),
}
"""The singular, the plural and the past participle."""


def summarize_rule(spec: RuleSpec, vocabulary: Vocabulary) -> str:
    """Return the rule's `text` in JSON and in the CLI, as in "person appears at door on hall"."""
    if spec.condition is not Condition.EVENT or spec.value or spec.schedule != ALWAYS or spec.expires:
        return describe_trigger(spec, vocabulary)
    verbs = " or ".join(_VERBS[kind][0] for kind in _list_kinds(spec))
    location = _join_words(spec.zone and f"at {spec.zone}", spec.source and f"on {spec.source}")
    return _join_words(spec.subject, verbs, location, spec.once and "(once)")


def describe_rule(spec: RuleSpec, vocabulary: Vocabulary, *, is_cancelled: bool = False) -> str:
    """Return the sentence that states every part of `spec`."""
    verb = "give" if spec.condition is Condition.BRIEF else "tell"
    opening = "I won't" if is_cancelled else "I'll"
    return f"{opening} {verb} you {describe_trigger(spec, vocabulary)}."


def describe_trigger(spec: RuleSpec, vocabulary: Vocabulary) -> str:
    """As in "when someone appears at the door between 10 pm and 6 am"."""
    expiry = spec.expires and (
        f"(until {WEEKDAYS[to_local_datetime(spec.expires).weekday()].title()} at {format_clock_time(spec.expires)})"
    )
    if spec.has_deadline:
        days = "(once)" if spec.once else None if spec.expires else "every day"
        days = _join_words(_describe_days(spec.schedule), spec.once and days) or days
        if spec.condition is Condition.BRIEF:
            return _join_words("the daily brief at", describe_minute(get_bounds(spec.schedule)[1]), days, expiry)
        return _join_words("if", describe_absence(spec, vocabulary), describe_deadline(spec.schedule), days, expiry)
    subject = describe_subject(spec, vocabulary)
    if spec.condition is Condition.ABSENCE:
        clause = describe_absence(spec, vocabulary)
    elif spec.condition is Condition.DURATION and spec.duration_s != MIN_DURATION_S:
        clause = _join_words(subject, select_verb_form(subject, "stays", "stay"), describe_situation(spec))
    elif spec.condition is Condition.DURATION:
        clause = _join_words(subject, select_verb_form(subject, "is", "are"), describe_situation(spec))
    elif spec.kinds == {EventType.DISAPPEARED}:
        zone = spec.zone and describe_zone(spec.zone).partition(" ")[2]
        camera = _describe_location(replace(spec, zone=None))
        clause = _join_words(subject, _describe_verbs(spec, subject), zone or "the picture", camera)
    else:
        clause = _join_words(subject, _describe_verbs(spec, subject), _describe_location(spec))
    duration = spec.duration_s not in (None, MIN_DURATION_S) and f"for {describe_duration(spec.duration_s or 0)}"
    window = _describe_window(spec.schedule)
    opening = "the next time" if spec.once else "when"
    return _join_words(opening, clause, duration, window, _describe_days(spec.schedule), expiry)


def describe_subject(spec: RuleSpec, vocabulary: Vocabulary) -> str:
    if spec.kinds <= STATUS_KINDS:
        return "a camera" if spec.subject in (ANY_CAMERA, ANYTHING) else f"the {spec.subject} camera"
    if spec.subject == ANYTHING:
        return ANYTHING
    entity = vocabulary.resolve(spec.subject)
    if EventType.STATE_CHANGED in spec.kinds:
        return f"the {entity.noun if entity.is_enrolled else spec.subject}"
    if entity.labels == {"person"}:
        return "someone"
    if entity.is_enrolled:
        return format_possessive(entity.noun)
    if spec.is_described:
        is_known_noun = parse_description(spec.subject, vocabulary).category.is_known
        return ("" if is_known_noun else "an object that looks like ") + format_indefinite(spec.subject)
    return (
        format_indefinite(entity.noun)
        if entity.is_mover or spec.kinds == {EventType.APPEARED}
        else f"the {entity.noun}"
    )


def describe_situation(spec: RuleSpec) -> str:
    """Return what lasts in a duration rule: "open", "offline", "at the door" or "in view"."""
    return spec.value or ("offline" if EventType.OFFLINE in spec.kinds else _describe_location(spec) or "in view")


def describe_absence(spec: RuleSpec, vocabulary: Vocabulary, *, is_observed: bool = False) -> str:
    """As in "nobody has been in the kitchen"; with `is_observed`, "I haven't seen anyone in the kitchen"."""
    subject, location = describe_subject(spec, vocabulary), _describe_location(spec)
    is_presence = spec.kinds == {EventType.APPEARED}
    kinds = [EventType.MOVED] if spec.kinds == ANY_CHANGE or spec.kinds >= ANY_HANDLING else _list_kinds(spec)
    if is_observed:
        action = spec.value or (
            not is_presence and join_list((_VERBS[kind][1].removeprefix("are ") for kind in kinds), "or")
        )
        return _join_words("I haven't seen", "anyone" if subject == "someone" else subject, action, location)
    if spec.value or is_presence:
        predicate = f"been {describe_situation(spec)}"
    else:
        predicate = _join_words(join_list((_VERBS[kind][2] for kind in kinds), "or"), location)
    if negated := {"someone": "nobody", ANYTHING: "nothing"}.get(subject):
        return f"{negated} has {predicate}"
    return _join_words(subject, select_verb_form(subject, "hasn't", "haven't"), predicate)


def describe_deadline(schedule: Schedule) -> str:
    return _describe_window(schedule) if schedule.start_minute else f"by {describe_minute(get_bounds(schedule)[1])}"


def describe_minute(minute: int) -> str:
    hour, remainder = divmod(minute % MINUTES_PER_DAY, 60)
    clock = f"{hour % 12 or 12}{f':{remainder:02}' if remainder else ''} {'am' if hour < 12 else 'pm'}"
    return {0: "midnight", NOON_MINUTE: "noon"}.get(minute % MINUTES_PER_DAY, clock)


def _describe_verbs(spec: RuleSpec, subject: str) -> str:
    if spec.value:
        return f"{select_verb_form(subject, 'is', 'are')} {get_participle(spec.value)}"
    kinds = [EventType.MOVED] if spec.kinds == ANY_HANDLING else _list_kinds(spec)
    return join_list((select_verb_form(subject, *_VERBS[kind][:2]) for kind in kinds), "or")


def _describe_location(spec: RuleSpec) -> str:
    return _join_words(spec.zone and describe_zone(spec.zone), spec.source and f"on the {spec.source} camera")


def _describe_window(schedule: Schedule) -> str:
    start, end = get_bounds(schedule)
    return f"between {describe_minute(start)} and {describe_minute(end)}" if schedule.has_times else ""


def _describe_days(schedule: Schedule) -> str:
    named = {EVERY_DAY: "", WORKING_DAYS: "on weekdays", WEEKEND: "on weekends"}
    return named.get(
        schedule.weekdays, "on " + join_list(f"{WEEKDAYS[day].title()}s" for day in sorted(schedule.weekdays))
    )


def _list_kinds(spec: RuleSpec) -> list[EventType]:
    """`appeared` implies `reappeared`."""
    implied = {EventType.REAPPEARED} if EventType.APPEARED in spec.kinds else set()
    return [kind for kind in _VERBS if kind in spec.kinds - implied]


def _join_words(*parts: object) -> str:
    return " ".join(str(part) for part in parts if part)
