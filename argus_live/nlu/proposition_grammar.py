"""The grammar of yes/no questions. No other parser produces a query that can be answered with a yes or a no."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from argus_live.nlu.grammar import Rule
from argus_live.nlu.intents import DialogState, Intent, ParsedQuery
from argus_live.nlu.keywords import Tag
from argus_live.nlu.slot_parsers import VIEW, LocationSlot, SlotParsers, Subject, as_proper_name
from argus_live.nlu.tagger import Tagger
from argus_live.queries.entity_resolver import PERSON
from argus_live.queries.models import NounPhrase, Predicate, Proposition, Quantifier

_NOT = r"(?P<negation>not )?"
_BE = rf"(?:is|are|(?P<past>was|were)) {_NOT}"
_IS = rf"(?:is|are) {_NOT}"
_DID = rf"(?P<past>did|has|have) {_NOT}"
_PASSIVE = rf"(?P<past>was|were|has|have|did) {_NOT}<subject> (?:(?:ever|been|get|got|was|were|all) )*"
_ADVERB = r"(?:(?:ever|already) )?"
_RANK = r"(?P<rank>first |last )?"
_RANKED = r"(?P<past>was|were) <subject> the (?P<rank>first |last )(?:(?:1|thing) )?(?:to (?:be )?)?"
_TAKE = r"(?:take|taken|took|remove|removed) "
_MOVE = r"(?:move|moved|shift|shifted) "
_TOUCH = r"(?:touch|touched|handle|handled|(?:mess|messed|been messing) with) "
_PICK = r"(?:pick|picked|lift|lifted) "
_COME = (
    r"(?:(?:come|came)(?: in| by| round| over| through| past)?|arrived?|appear(?:ed)?"
    r"|(?:show|showed|shown|turn|turned) up"
    rf"|enter(?:ed)?(?: {VIEW})?|visit(?:ed)?|(?:stop|stopped|drop|dropped|pass|passed) by) "
)
_GO = rf"(?:(?:leave|left)(?: {VIEW})?|go|gone|(?:go|gone|went) (?:missing|away)|disappear(?:ed)?|vanish(?:ed)?) "
_AT_ONCE = r"(?P<simultaneous>at once|at (?:the same|any 1|1|a) time|simultaneously|together) "
_SAME_POSITION = (
    r"(?:where (?:it was|they were)(?: before)?|in (?:(?:its|their) (?:original )?)?(?:place|spot|position)s?"
    r"|in the same (?:place|spot|position)(?: as before)?) "
)

_TEMPLATES: dict[Predicate, tuple[str, ...]] = {
    Predicate.PRESENT: (
        rf"{_BE}there (?:still |ever )?<subject> <location>",
        rf"{_IS}(?:there )?(?=any|only|\d)<subject> (?:left|remaining) <view>",
        rf"(?P<past>was|were) there (?:ever )?<subject> <view> {_AT_ONCE}",
        rf"(?P<past>was|were) <subject> (?:ever )?(?:there|here|in {VIEW}) {_AT_ONCE}",
        rf"{_DID}there {_ADVERB}been <subject> <location>",
        rf"{_BE}<subject> (?:still |ever )?(?:parked )?<stated_location>",
        rf"(?P<past>has|have) {_NOT}<subject> {_ADVERB}been <stated_location>",
        rf"(?:do|can) {_NOT}you (?:still )?see (?=an?\b|any|some|\d)<subject> <location>",
        rf"{_DID}you {_ADVERB}(?:see|seen|notice|noticed) (?=an?\b|any|some|\d)<subject> <location>",
        r"(?=any(?:one|body) )<subject> <stated_location>",
    ),
    Predicate.ABSENT: (rf"{_IS}(?:there )?<subject> (?:still |all )?(?:missing|gone) <location>",),
    Predicate.BACK: (
        rf"{_IS}<subject> (?:all )?back <view>",
        rf"{_PASSIVE}(?:put back|brought back|returned|come back) <view>",
        rf"{_DID}<actor> (?:put|bring|brought) <subject> back <view>",
        rf"{_DID}<actor> (?:(?:put|bring|brought) back|return|returned) <subject> <view>",
    ),
    Predicate.IN_PLACE: (rf"{_IS}<subject> (?:still |back )?{_SAME_POSITION}",),
    Predicate.ARRIVED: (
        rf"{_DID}<subject> {_ADVERB}{_COME}{_RANK}(?!from )<location>",
        rf"{_DID}<subject> {_ADVERB}(?:go|gone|went) (?=near |to )<stated_location>",
        rf"{_PASSIVE}brought in <view>",
        rf"{_DID}<actor> {_ADVERB}(?:bring|brought) (?:in )?<subject> (?:in )?<view>",
    ),
    Predicate.DEPARTED: (
        rf"{_DID}<subject> {_ADVERB}{_GO}{_RANK}<view>",
        rf"{_PASSIVE}(?:taken|removed) (?:away )?<occurrences>",
        rf"{_RANKED}(?:taken|removed|go|disappear) ",
        rf"{_PASSIVE}(?:taken|removed) (?:away )?{_RANK}(?!to |in |into |out )<location>",
        rf"{_DID}<actor> {_ADVERB}{_TAKE}(?:away )?<subject> (?:away )?{_RANK}(?!to |in |into |out |home )<location>",
    ),
    Predicate.MOVED: (
        rf"{_PASSIVE}{_MOVE}<occurrences>",
        rf"{_RANKED}{_MOVE}",
        rf"{_PASSIVE}{_MOVE}{_RANK}<view>",
        rf"{_DID}<actor> {_ADVERB}{_MOVE}<subject> {_RANK}<view>",
    ),
    Predicate.PICKED_UP: (
        rf"{_PASSIVE}(?:picked up|lifted) {_RANK}<view>",
        rf"{_DID}<actor> {_ADVERB}{_PICK}up <subject> {_RANK}<view>",
        rf"{_DID}<actor> {_ADVERB}{_PICK}<subject> up {_RANK}<view>",
    ),
    Predicate.TOUCHED: (
        rf"{_PASSIVE}(?:touched|handled) <view>",
        rf"{_DID}<actor> {_ADVERB}{_TOUCH}<subject> <view>",
    ),
    Predicate.LEFT_BEHIND: (
        rf"{_PASSIVE}left behind <location>",
        rf"{_DID}<actor> (?:leave|left) <subject> behind <location>",
        rf"{_DID}<actor> (?:leave|left) behind <subject> <location>",
        rf"{_DID}<actor> (?:leave|left|put) <subject> (?=on |in |by |near |next |at )<stated_location>",
        rf"{_DID}<actor> (?:leave|left) (?=an?\b|any|some)<subject> <view>",
    ),
    Predicate.STAYED: (
        rf"{_DID}<subject> (?:stay|stayed|remain|remained) <view> <duration_range>",
        rf"(?P<past>was|were|has|have) {_NOT}<subject> (?:been )?(?:there|here|in {VIEW}) <duration_range>",
    ),
}
_RULES = [(predicate, Rule(template)) for predicate, templates in _TEMPLATES.items() for template in templates]
_VACANCY_RULES = (
    Rule(rf"{_BE}(?:{VIEW}|(?P<building>the (?:house|building))) (?:still )?(?:empty|deserted|unoccupied) <view>"),
    Rule(rf"(?:has|have|did|is) {_NOT}every(?:one|body) (?:left|leave|gone) <view>"),
)
_NOBODY = Subject(NounPhrase("person", PERSON, quantifier=Quantifier(0, 0)))

_ACTIONS = {
    Predicate.ABSENT: Tag.GO, Predicate.BACK: Tag.RETURN, Predicate.ARRIVED: Tag.ARRIVE, Predicate.DEPARTED: Tag.GO,
    Predicate.MOVED: Tag.MOVE, Predicate.PICKED_UP: Tag.HOLD, Predicate.TOUCHED: Tag.TOUCH,
    Predicate.LEFT_BEHIND: Tag.ABANDON,
}  # fmt: skip
"""The keyword that a follow-up question ("when?") inherits from each predicate."""

_ORDERED_PREDICATES = (Predicate.ARRIVED, Predicate.DEPARTED, Predicate.MOVED, Predicate.PICKED_UP)


def parse_proposition(clause: str, tagger: Tagger, dialog_state: DialogState | None) -> ParsedQuery | None:
    """Return the parse of the whole `clause` that leaves the fewest words unresolved, if there is one."""
    parsers = SlotParsers(tagger, dialog_state)
    queries = [
        replace(query, time_range=time_range, source=source)
        for text, time_range, source in tagger.split_scope(clause)
        for query in (*_parse_simple(text, parsers), *_parse_ordered(text, parsers))
        # With no time, "was the room empty?" may mean at some time or at all times.
        if time_range or not (query.is_past and query.phrase is _NOBODY.phrase)
    ]
    return min(queries, key=count_unresolved_words, default=None)


def count_unresolved_words(query: ParsedQuery) -> int:
    """Return the number of words in the noun phrases of `query` that are not in the vocabulary."""
    if (proposition := query.proposition) is None:
        return 0
    phrases = [proposition.subject, proposition.conjunct, proposition.actor]
    phrases.append(proposition.location.landmark_phrase if proposition.location else None)
    return sum(
        len(noun_phrase.attributes or noun_phrase.text.split())
        for noun_phrase in filter(None, phrases)
        if not (noun_phrase.entity.is_known or noun_phrase.is_generic)
    )


def _parse_simple(text: str, parsers: SlotParsers) -> Iterator[ParsedQuery]:
    for rule in _VACANCY_RULES:
        for slots in rule.match(text, parsers.by_name):
            location_slot = LocationSlot(exceeds_view=bool(slots.get("building")))
            yield _build_query(
                Predicate.PRESENT, slots | {"subject": _NOBODY, "location": location_slot}, is_vacancy=True
            )
            return
    for predicate, rule in _RULES:
        for slots in rule.match(text, parsers.by_name):
            yield _build_query(predicate, slots, allows_name=not re.match(r"\w+ (?:not )?(?:there|you) ", text))


def _parse_ordered(text: str, parsers: SlotParsers) -> Iterator[ParsedQuery]:
    """Parse "did the mug move before the can?" and "did he leave before the bag appeared?"."""
    if (parts := re.fullmatch(r"(.+) (before|after) (.+)", text)) is None:
        return
    for query in _parse_simple(parts[1], parsers):
        main = query.proposition
        if main is None or main.predicate not in _ORDERED_PREDICATES or main.conjunct:
            continue
        references = [parsed_query.proposition for parsed_query in _parse_simple(f"has {parts[3]}", parsers)]
        # In "before the right one", "one" stands for the subject's noun.
        other = parts[3][:-1] + main.subject.text if parts[3].endswith(" 1") else parts[3]
        if not references and (subject := parsers.by_name["subject"](other)):
            references = [replace(main, subject=subject.phrase, conjunct=subject.conjunct)]
        for proposition in filter(None, references):
            if proposition.predicate in _ORDERED_PREDICATES and not (proposition.is_negated or proposition.conjunct):
                ordered = (
                    replace(main, before=proposition) if parts[2] == "before" else replace(main, after=proposition)
                )
                yield replace(query, proposition=ordered)


def _build_query(
    predicate: Predicate, slots: dict[str, Any], *, is_vacancy: bool = False, allows_name: bool = False
) -> ParsedQuery:
    subject: Subject = slots["subject"]
    location_slot: LocationSlot = slots.get("location") or slots.get("stated_location") or LocationSlot()
    actor: NounPhrase | None = slots.get("actor")
    phrase = as_proper_name(subject.phrase) if allows_name and not actor else subject.phrase
    has_negative_quantifier = any(
        noun_phrase and noun_phrase.quantifier == Quantifier(0, 0) for noun_phrase in (phrase, actor)
    )
    if predicate is Predicate.LEFT_BEHIND and phrase.is_owned and actor and actor.text in ("i", "we"):
        # "Did I leave my keys on the table?" asks where they were put, not by whom.
        actor = None
    proposition = Proposition(
        phrase,
        predicate,
        location_slot.location,
        actor,
        is_past=bool(slots.get("past")),
        is_negated=bool(slots.get("negation")) or (has_negative_quantifier and not is_vacancy),
        exceeds_view=location_slot.exceeds_view,
        duration_s=slots.get("duration_range"),
        occurrences=slots.get("occurrences"),
        is_simultaneous=bool(slots.get("simultaneous")),
        rank={"first ": 1, "last ": -1}.get(slots.get("rank") or ""),
        conjunct=subject.conjunct,
        is_disjunction=subject.is_disjunction,
    )
    return ParsedQuery(
        Intent.VERIFY,
        subject=None if phrase.is_generic else phrase.entity,
        determiner=phrase.determiner,
        action=_ACTIONS.get(predicate),
        location=location_slot.location,
        is_past=proposition.is_past,
        is_present=not proposition.is_past,
        is_yes_no=True,
        object_id=subject.referent_id,
        phrase=phrase,
        proposition=proposition,
    )
