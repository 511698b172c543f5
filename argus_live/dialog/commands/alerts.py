"""Setting, listing and cancelling alert rules in a conversation, and reading the inbox."""

import re
import time
from dataclasses import dataclass, field
from functools import partial

from argus_live.alerts.clause_parser import ClauseParser
from argus_live.alerts.matching import resolve_subject
from argus_live.alerts.request_parser import POLITE_PREFIX, parse_request
from argus_live.alerts.responses import describe_rule, describe_trigger
from argus_live.core.messages import Answer
from argus_live.core.time import describe_time, parse_time_range
from argus_live.core.time.numbers import convert_number_words, spell_number
from argus_live.dialog.commands.context import Command, DestructiveCommand, Turn
from argus_live.nlg.phrases import MAX_LISTED, format_count, join_list, join_sentences
from argus_live.nlu.normalization import strip_preamble
from argus_live.nlu.yes_no import parse_yes_no
from argus_live.queries.entity_resolver import Vocabulary, fold_text
from argus_live.queries.sources import list_camera_names
from argus_live.states.responses import StateAnswer
from memory.errors import ArgusError
from memory.models import Evidence
from memory.repositories.alert_rules import ALWAYS, AlertRule, Condition, RuleSpec

MAX_SPOKEN_ALERTS = 5

_WATCHES = r"(?:watch(?:es)?|alerts?|alarms?|notifications?|reminders?)"
_LIST_RULES = re.compile(
    r"what (?:else )?(?:are you|am i|are we) (?:watching(?: out)? for|keeping an eye on|looking out for|monitoring).*"
    r"|are you watching for anything"
    r"|(?:(?:list|show|tell|me|what|which|are|any|there|do i have|all|my|the|your|active|current) )*(?:watches|alerts)"
    r"(?: (?:do i have|have i|did i|are|there|set|on|active|running|up))*"
)
_LIST_ALERTS = re.compile(
    r"(?:(?:did|have|do|i|we|miss|missed|get|got|had|were|are|has|there|been|any|what|which|how many|new|unread|recent"
    r"|latest|last|was|read|show|check|me|my|the) ){1,7}(?:alerts?|notifications?)"
    r"(?: (?:did|have|do|i|we|miss|missed|get|got|were|are|there|fired?|came|come|in|(?:go|went|gone) off)){0,4}"
    r"(?: while i was (?:out|away|gone|asleep)| (?P<span>.+))?"
)
_RULE_WORDS = re.compile(
    r"\b(?:set|active|running|current|list|all)\b|^(?:what|which) (?:are my )?alerts(?: do i have)?$"
)
_STOP = (
    r"stop (?:watching(?: out)?(?: for)?|monitoring|keeping an eye on)"
    r"|(?:stop|do not|no need to) (?:tell|alert|notify)(?:ing)? me(?: when| if| about)?"
)
_CANCEL = re.compile(
    rf"{POLITE_PREFIX}(?:(?:cancel|delete|remove|clear|stop|end|drop|turn off|forget) "
    rf"(?:(?P<which>(?:\w+ ){{0,4}}?){_WATCHES}(?P<on> .+)?"
    r"|(?:sending )?(?:me )?(?:the |my )?(?:\w+ )?(?P<brief>brief)(?:ing)?)"
    rf"|(?:{_STOP})(?P<about> .+)?|(?P<last>cancel that))"
)
_SELECTION_FILLERS = frozenset({
    "the", "my", "our", "a", "an", "all", "every", "everything", "of", "on", "for", "about", "that", "this", "last",
    "it", "them", "number", "please", "in", "at", "to", "when", "if",
})  # fmt: skip


@dataclass(frozen=True, slots=True)
class _RuleSetAnswer(Answer):
    rule_id: int = 0


@dataclass(frozen=True, slots=True)
class _OfferAnswer(Answer):
    spec: RuleSpec = field(kw_only=True)
    """The rule that a yes sets."""


def parse_command(turn: Turn) -> Command | None:
    offer = turn.dialog_state.answer
    if isinstance(offer, _OfferAnswer) and (accepted := parse_yes_no(turn.raw_text)) is not None:
        return partial(_add_rule, turn, offer.spec) if accepted else lambda: Answer("All right, I've set nothing.")
    if command := _parse_inbox_question(turn):
        return command
    if _LIST_RULES.fullmatch(turn.text):
        return partial(_list_rules, turn)
    if match := _CANCEL.fullmatch(turn.text):
        return _parse_cancellation(turn, match)
    return _parse_new_rule(turn)


def _parse_new_rule(turn: Turn) -> Command | None:
    if not re.search(
        r"\b(?:if|when|whenever|time|case|soon|moment|once|watch|eye|look|guard|monitor|at|every|each)\b", turn.text
    ):
        return None
    request = parse_request(turn.text, time.time(), _build_clause_parser(turn))
    if request is None:
        return None
    service = turn.services.alert_rules
    try:
        spec = service.validate_rule(request.spec) if request.spec else None
    except ArgusError as error:
        rejection = join_sentences(*request.omissions, str(error), "I've set nothing")
        return lambda: Answer(rejection)
    if spec is None:
        return lambda: Answer(join_sentences(*request.omissions, "I've set nothing"))
    trigger = describe_trigger(spec, Vocabulary(turn.services.app_context))
    if request.omissions:
        prompt = join_sentences(*request.omissions, "I've set nothing", f"shall I tell you {trigger} instead?")
    elif turn.can_confirm and _has_condition(spec):
        prompt = f"Shall I {'give' if spec.condition is Condition.BRIEF else 'tell'} you {trigger}?"
    else:
        return partial(_add_rule, turn, spec)
    return lambda: _OfferAnswer(prompt, asks=True, spec=spec)


def _has_condition(spec: RuleSpec) -> bool:
    """A rule for a plain event is set by one sentence, as in version 0.1.0."""
    return spec.condition is not Condition.EVENT or spec.schedule != ALWAYS or bool(spec.expires) or spec.is_described


def _build_clause_parser(turn: Turn) -> ClauseParser:
    app_context, dialog_state = turn.services.app_context, turn.dialog_state
    cameras = [*app_context.settings.cameras, *list_camera_names(app_context)]
    zones = [name for names in app_context.settings.zones.values() for name in names]
    antecedent = dialog_state.subject.noun if dialog_state.subject else None
    if isinstance(dialog_state.answer, StateAnswer):
        antecedent = dialog_state.answer.state_name
    regions, is_enabled = turn.services.state_queries.list_regions(), app_context.settings.detect.open_vocabulary
    return ClauseParser(Vocabulary(app_context), regions, cameras, zones, antecedent, accepts_descriptions=is_enabled)


def _add_rule(turn: Turn, spec: RuleSpec) -> Answer:
    service = turn.services.alert_rules
    rule, has_camera = service.add_rule(spec), bool(list_camera_names(turn.services.app_context))
    text = join_sentences(service.describe_rule(rule.spec), "" if has_camera else "no camera is set up yet")
    return _RuleSetAnswer(text, rule_id=rule.id)


def _list_rules(turn: Turn) -> Answer:
    rules, vocabulary = turn.services.alert_rules.list_rules(), Vocabulary(turn.services.app_context)
    if not rules:
        return Answer('I\'m not watching for anything. Try "tell me when the bag moves".')
    triggers = join_list(dict.fromkeys(describe_trigger(rule.spec, vocabulary) for rule in rules[:MAX_LISTED]))
    unlisted_count = len(rules) - MAX_LISTED
    remainder = f"the dashboard lists {spell_number(unlisted_count)} more" if unlisted_count > 0 else ""
    return Answer(join_sentences(f"I'll tell you {triggers}", remainder))


def _parse_cancellation(turn: Turn, match: re.Match[str]) -> Command | None:
    words = convert_number_words(" ".join(filter(None, (match["which"], match["on"], match["about"])))).split()
    terms = [word for word in words if word not in _SELECTION_FILLERS]
    service, previous = turn.services.alert_rules, turn.dialog_state.answer
    rules, vocabulary = service.list_rules(), Vocabulary(turn.services.app_context)
    if match["last"] and not isinstance(previous, _RuleSetAnswer):
        return None
    if match["last"] and isinstance(previous, _RuleSetAnswer):
        rules = [rule for rule in rules if rule.id == previous.rule_id]
    elif match["brief"]:
        rules = [rule for rule in rules if rule.spec.condition is Condition.BRIEF]
    elif terms:
        rules = _select_rules(rules, " ".join(terms), vocabulary)
    elif {"that", "this", "last", "it"} & set(words):
        rules = rules[-1:]
    elif len(rules) > 1 and not re.search(r"\b(?:all|every|everything|watches|alerts)\b", turn.text):
        return lambda: Answer(join_sentences("which one?", _list_rules(turn).text))

    def cancel_rules() -> Answer:
        for rule in rules:
            service.cancel_rule(rule.id)
        if len(rules) == 1:
            return Answer(describe_rule(rules[0].spec, vocabulary, is_cancelled=True))
        return Answer(f"I've cancelled {format_count(len(rules), 'watch')}." if rules else "I have no such watch.")

    needs_confirmation = len(rules) > 1 or (rules and not (terms or match["last"] or match["brief"]))
    loss = f"That would cancel {format_count(len(rules), 'watch')}." if needs_confirmation else None
    return DestructiveCommand(cancel_rules, lambda: loss)


def _select_rules(rules: list[AlertRule], text: str, vocabulary: Vocabulary) -> list[AlertRule]:
    """Return the rules that match the most of what `text` names: an id, or a subject and a zone or camera."""
    if text.isdecimal():
        return [rule for rule in rules if str(rule.id) == text]
    entities, words = vocabulary.find_mentions(text), set(fold_text(text).split())

    def count_matches(spec: RuleSpec) -> int:
        subject = resolve_subject(spec.subject, vocabulary)
        is_same_entity = spec.subject != "anything" and any(
            {*subject.object_filter.labels} & {*entity.object_filter.labels} or subject.names & entity.names
            for entity in entities
        )
        is_same_subject = is_same_entity or set(fold_text(spec.subject).split()) <= words
        is_same_location = any(fold_text(name).rpartition(" ")[2] in words for name in (spec.zone, spec.source) if name)
        return int(is_same_subject) + int(is_same_location)

    counts = [count_matches(rule.spec) for rule in rules]
    return [rule for rule, count in zip(rules, counts, strict=True) if count and count == max(counts)]


def _parse_inbox_question(turn: Turn) -> Command | None:
    text = strip_preamble(turn.text)
    match = _LIST_ALERTS.fullmatch(text)
    if match is None or _RULE_WORDS.search(text):
        return None
    time_range = parse_time_range(match["span"], turn.as_of) if match["span"] else None
    if match["span"] and time_range is None:
        return None
    inbox, is_latest = turn.services.inbox, time_range is None and bool(re.search(r"\b(?:last|latest|recent)\b", text))

    def read_alerts() -> Answer:
        unread_only = not (time_range or is_latest) or "miss" in text
        since, until = (time_range.start, min(time_range.end, turn.as_of)) if time_range else (None, turn.as_of)
        limit = (MAX_SPOKEN_ALERTS if "alerts" in text else 1) if is_latest else -1
        alerts = inbox.list_alerts(unread_only=unread_only, since=since, until=until, newest_first=True, limit=limit)
        is_yes_no = bool(re.match(r"(?:did|have|do|were|are|has|any)\b", text))
        if not alerts:
            summary = "you have no unread alerts" if unread_only else "there were no alerts"
            return Answer(join_sentences(f"no, {summary}" if is_yes_no else summary), count=0)
        spoken = alerts[:MAX_SPOKEN_ALERTS]
        inbox.mark_read(spoken)
        total = format_count(len(alerts), "unread alert" if unread_only else "alert")
        lines = [f"{describe_time(alert.time, turn.as_of)}: {alert.text}" for alert in spoken]
        remainder = "the rest are in the dashboard" if len(alerts) > len(spoken) else ""
        evidence = tuple(Evidence(alert.source, alert.time, alert.time) for alert in spoken if alert.source)
        opening = "" if is_latest else f"yes, {total}" if is_yes_no else total
        return Answer(join_sentences(opening, *lines, remainder), count=len(alerts), evidence=evidence)

    return read_alerts
