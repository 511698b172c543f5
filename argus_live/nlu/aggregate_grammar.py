"""The grammar of statistics, comparisons between two times, and requests for a brief."""

import re

from argus_live.core.time import TimeRange
from argus_live.nlu.grammar import Rule
from argus_live.nlu.intents import DialogState, Intent, ParsedQuery
from argus_live.nlu.slot_parsers import VIEW, SlotParsers, Subject
from argus_live.nlu.tagger import Tagger
from argus_live.queries.entity_resolver import PERSON
from argus_live.queries.models import Aggregate, NounPhrase, Quantifier, Statistic

_WHAT_IS = r"(?:what|how long) (?:is|was) (?:the )?"
_STAY = r"(?:stay|visit|dwell time|visit (?:length|time|duration)|(?:length|duration) of (?:an? )?(?:stay|visit)) "
_STAYED = r"(?:stay|stayed|spend|spent|(?:been )?(?:there|here|in view|in the room)) "
_DO = r"(?:do|does|did|was|were|has|have) "
_TOTAL = r"(?:in total|altogether|in all|overall|all together) "
_AT_ONCE = r"(?:at once|at (?:the same|any 1|1|a) time|simultaneously|together) "
_USUALLY = r"(?:usually|normally|typically|generally|mostly|most often|tend to) "
_MOST = r"(?:most|(?:maximum|max|largest|highest|greatest|biggest|peak) number of) "
_SEEN = r"(?:(?:that )?(?:there (?:were|was|have been)|you saw|you have seen|seen|were) )?"
_ROOM = rf"(?:it|{VIEW}|the (?:shop|store|office|hall|kitchen|lobby)) "


def _build_extreme_templates(superlative: str) -> tuple[str, ...]:
    return (
        rf"(?:{_WHAT_IS})?{superlative} {_STAY}<view>",
        rf"how long did the {superlative} (?:stay|visit) last ",
        rf"who (?:stayed|was) <view> (?:for )?(?:the )?{superlative} ",
        rf"which <subject> (?:stayed|was) <view> (?:for )?(?:the )?{superlative} ",
        rf"{_WHAT_IS}{superlative} (?:time )?(?:that )?<subject> (?:has |have )?(?:stayed|was|were) <view>",
    )


_TEMPLATES: dict[Statistic, tuple[str, ...]] = {
    Statistic.LONGEST_STAY: _build_extreme_templates("longest"),
    Statistic.SHORTEST_STAY: _build_extreme_templates("shortest"),
    Statistic.AVERAGE_STAY: (
        rf"how (?:long|much time) {_DO}(?:each )?<subject> {_STAYED}<view> (?:for )?on average ",
        rf"on average how (?:long|much time) {_DO}(?:each )?<subject> {_STAYED}<view>",
        rf"how long {_DO}<subject> {_USUALLY}stay <view>",
        rf"how long {_DO}the (?:average|typical) <subject> stay <view>",
        rf"(?:{_WHAT_IS})?(?:average|mean|typical) {_STAY}<view>",
        rf"{_WHAT_IS}(?:average|mean) time (?:that )?<subject> {_STAYED}<view>",
    ),
    Statistic.TOTAL_STAY: (
        rf"how (?:long|much time) {_DO}<subject> {_STAYED}<view> (?:for )?{_TOTAL}",
        rf"how much time {_DO}<subject> {_STAYED}<view>",
        rf"how long (?:was|has) {_ROOM}(?:been )?(?:occupied|in use) (?:for )?(?:{_TOTAL})?",
    ),
    Statistic.STAY_COUNT: (r"how many <subject> (?:stayed|remained) <view> <duration_range>",),
    Statistic.EMPTY_TIME: (
        rf"(?:for )?how (?:long|much (?:of the )?time) was {_ROOM}empty (?:for )?(?:{_TOTAL})?",
        rf"how long has {_ROOM}been empty (?:for )?{_TOTAL}",
    ),
    Statistic.LONGEST_VACANCY: (
        rf"{_WHAT_IS}longest (?:time |period )?(?:that )?{_ROOM}(?:was|has been|stayed) empty ",
        rf"{_WHAT_IS}longest gap between (?:visits|visitors|customers|people) ",
    ),
    Statistic.PEAK_OCCUPANCY: (
        rf"(?:what (?:is|was|were|are) )?(?:the )?{_MOST}<subject> {_SEEN}<view> {_AT_ONCE}<view>",
        rf"how many <subject> (?:were|have been|did you see) <view> (?:at most )?{_AT_ONCE}(?:at most )?<view>",
        rf"(?:what (?:is|was) )?(?:the )?(?:maximum|max|peak|highest) number of <subject> {_SEEN}<view>",
        r"how many <subject> (?:were|did you see) <view> at (?:the )?(?:most|peak) ",
        r"(?:what (?:is|was) )?(?:the )?(?:peak|maximum) occupancy <view>",
    ),
    Statistic.BUSIEST_HOUR: (
        r"(?:(?:what|when|which) (?:is|was) )?(?:the |our )?(?:busiest|peak) (?:hour|time|period) <view>",
        rf"(?:when|what time) (?:is|was|are|were) (?:{_ROOM}|we )(?:the )?(?:busiest|most crowded) <view>",
        r"(?:what|which) hour (?:is|was) (?:the )?busiest <view>",
        r"when did (?:the )?most <subject> come <view>",
    ),
    Statistic.LONGEST_ABSENCE: (
        r"which <subject> (?:was|has been) (?:gone|away|missing) (?:for )?(?:the )?longest ",
        r"what (?:was|has been) (?P<anything>gone|away|missing) (?:for )?(?:the )?longest ",
    ),
    Statistic.MOST_REMOVED: (
        r"which <subject> (?:was|has been|got) (?:taken|removed) (?:the )?most (?:often |times )?",
    ),
    Statistic.USUAL_LOCATION: (
        rf"where (?:do|does) (?:i|we|he|she|they) {_USUALLY}(?:leave|put|keep) <subject>",
        rf"where (?:is|are) <subject> {_USUALLY}(?:(?:kept|left|put) )?",
        rf"where (?:do|does) <subject> {_USUALLY}(?:go|live|sit|end up|belong) ",
    ),
}
_RULES = [(statistic, Rule(template)) for statistic, templates in _TEMPLATES.items() for template in templates]
_THING_STATISTICS = (Statistic.LONGEST_ABSENCE, Statistic.MOST_REMOVED, Statistic.USUAL_LOCATION)

_COMPARISON_SIDES = re.compile(r"(.+) (?:than|compared? (?:to|with)|versus|vs|against|(?<=day )(?:to|with)) (.+)")
_MORE = r"(?:(?P<more>more)|(?P<fewer>fewer|less)) "
_COMPARISON_RULES = (
    Rule(rf"(?:is|are|was|were) there {_MORE}<subject> <view>"),
    Rule(rf"(?:did|have) {_MORE}<subject> (?:come|visit|visited)(?: in| by)? <view>"),
    Rule(rf"(?:did|have) (?:we|i) (?:have|had|get) {_MORE}<subject> <view>"),
    Rule(rf"(?:is|was|were|are) (?:{_ROOM}|we )?(?:(?P<more>busier)|(?P<fewer>quieter)) <view>"),
    Rule(r"how (?:does|did) |compare |how busy (?:is|was) (?:it )?"),
    Rule(r"how many <subject> (?:came|visited|were there) <view>"),
)
_BRIEF = re.compile(
    r"what (?:did|have) (?:i|we) miss(?:ed)?|brief me"
    r"|(?:(?:give|show|read|send) me |(?:can|could) i (?:have|get) |what is )?(?:(?:an?|the|my|today'?s) )?"
    r"(?:daily (?:report|brief|briefing|summary|digest)|report|brief|briefing)(?: for| of| on)?"
    r"|(?:(?:did|has|was there|is there) )?anything (?:unusual|odd|strange|out of the ordinary)(?: happen(?:ed)?)?"
)


def parse_aggregate(clause: str, tagger: Tagger, dialog_state: DialogState | None) -> ParsedQuery | None:
    """Return None unless the whole `clause` asks for a statistic, a comparison or a brief."""
    parsers = SlotParsers(tagger, dialog_state)
    sides = _COMPARISON_SIDES.fullmatch(clause)
    if sides and (comparison := _parse_comparison(sides[1], sides[2], tagger, parsers)):
        return comparison
    for text, time_range, source in tagger.split_scope(clause):
        if _BRIEF.fullmatch(text):
            return ParsedQuery(Intent.BRIEF, time_range=time_range, source=source, is_past=True)
        for statistic, rule in _RULES:
            for slots in rule.match(text, parsers.by_name):
                subject = slots.get("subject") or parsers.by_name["subject"](
                    "things" if slots.get("anything") else "people"
                )
                query = _build_query(
                    Aggregate(statistic, duration_s=slots.get("duration_range")), subject, time_range, source
                )
                if query and subject.phrase.entity.is_mover != (statistic in _THING_STATISTICS):
                    return query
    return None


def _parse_comparison(main: str, baseline_text: str, tagger: Tagger, parsers: SlotParsers) -> ParsedQuery | None:
    baseline_text = re.sub("^(?:there (?:were|was)|it was) ", "", baseline_text)
    baseline = tagger.parse_time("at the start" if baseline_text == "before" else baseline_text)
    if baseline is None:
        return None
    for text, time_range, source in tagger.split_scope(main):
        for slots in (item for rule in _COMPARISON_RULES for item in rule.match(text, parsers.by_name)):
            direction = 1 if slots.get("more") else -1 if slots.get("fewer") else 0
            subject = slots.get("subject") or Subject(NounPhrase("people", PERSON))
            return _build_query(Aggregate(Statistic.COUNT_CHANGE, baseline, direction), subject, time_range, source)
    return None


def _build_query(
    aggregate: Aggregate, subject: Subject, time_range: TimeRange | None, source: str | None
) -> ParsedQuery | None:
    phrase = subject.phrase
    is_counted = phrase.quantifier and phrase.quantifier != Quantifier()
    if subject.conjunct or is_counted or phrase.ordinal or phrase.side or phrase.requires_identity:
        return None
    if not (phrase.entity.is_known or phrase.is_generic or aggregate.statistic is Statistic.USUAL_LOCATION):
        return None
    return ParsedQuery(
        Intent.AGGREGATE, subject=None if phrase.is_generic else phrase.entity, determiner=phrase.determiner,
        time_range=time_range,
        source=source, is_past=True, object_id=subject.referent_id, phrase=phrase, aggregate=aggregate,
    )  # fmt: skip
