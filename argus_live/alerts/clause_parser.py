"""Parsing the condition of a request for an alert, such as "anyone comes to the door", without its time phrases."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from argus_live.alerts.description import is_description, parse_description
from argus_live.alerts.matching import ANY_CAMERA, ANY_CHANGE, ANY_HANDLING, STATUS_KINDS, resolve_subject
from argus_live.queries.entity_resolver import Vocabulary, fold_text
from argus_live.queries.lexicon import ANYONE, list_noun_forms
from argus_live.states.mentions import COMMON_VALUES, REGION, VALUE, find_regions, find_values
from memory.models import EventType
from memory.repositories.alert_rules import ANYTHING, RuleSpec
from memory.repositories.states import StateRegion
from memory.zones import GRID

_ARRIVAL = frozenset({EventType.APPEARED})
_DEPARTURE = frozenset({EventType.DISAPPEARED})
_PLACEMENT = frozenset({EventType.APPEARED, EventType.MOVED})
_COVERING = frozenset({EventType.HIDDEN})

_BE = r"(?:is|are|gets?|has been|have been|been|be)"
_PREDICATES = (
    (rf"(?:{_BE} )?(?:moves?|moved|touched|picked up|lifted|handled|disturbed|used|budges?)(?: about| around)?",
     ANY_HANDLING),
    (rf"{_BE} (?:taken(?: away)?|removed|stolen|gone|missing)|gone|left|(?:disappear|vanish)(?:e?s|ed)?|leaves?|exits?"
     r"|go(?:es)? (?:away|missing|out)|(?:walks?|drives?) (?:away|off|out)|go(?:es)?$", _DEPARTURE),
    (rf"{_BE} (?:covered(?: up)?|hidden)", _COVERING),
    (rf"{_BE} (?:put(?: down| back)?|placed|set down)", _PLACEMENT),
    (rf"{_BE} (?:delivered|dropped off|left|seen|spotted|detected|back|returned)|reappears?|arrive[sd]?"
     r"|(?:appear|enter|return|visit)(?:s|ed)?|approach(?:es)?|(?:show|turn|pull)(?:s|n|ed)? (?:up|in)"
     r"|pass(?:es)?(?: by)?|(?:comes?|walks?|gets?|go(?:es)?|steps?|jumps?|climbs?|stops?|drops?)"
     r"(?: back| by| past| over| round| up)?", _ARRIVAL),
    (r"(?:change|happen)(?:s|d|ed)?", ANY_CHANGE),
)  # fmt: skip
_STATIVE = re.compile(
    r"(?:(?:is|are|has been|have been|been) )?(?:still )?"
    r"(?:(?:stay|stand|wait|linger|loiter|remain|sit|lie|park)(?:s|ing|ed)?"
    r"|hang(?:s|ing)? (?:around|about|out))(?: around)?|(?:is|are|has been|have been|been)(?: still)?"
)
_TRANSITIVE = (
    (r"(?:takes?|taken|removes?|steals?|grabs?)(?: away)?", _DEPARTURE),
    (r"moves?|moved|touch(?:es|ed)?|pick(?:s|ed)? up|lifts?|uses?|used|handles?", ANY_HANDLING),
    (r"covers?|hides?", _COVERING),
    (r"(?:puts?|places?|sets?)(?: down| back)?", _PLACEMENT),
    (r"leaves?|delivers?|brings?|drops?(?: off)?", _ARRIVAL),
)
_PREPOSITION = r"(?:at|in|into|inside|to|on|onto|near|by|through|from|off|out of|up to|in front of|outside)"
_WHOLE_VIEW = re.compile(
    rf"(?:{_PREPOSITION} ?)?(?:here|there|home|again|around|about|up|down|away|back|present|at all"
    r"|(?:the |your )?(?:view|sight|picture|frame|room|scene|camera))?"
)
_STATE_WORDS = frozenset(
    f"{REGION} {VALUE} is are has have been be gets get got stays stay remains left leaves leave still turns turn "
    "turned switches switch switched goes go comes someone anyone somebody anybody changes change changed to state "
    "again stands becomes".split()
)
_CAMERA = re.compile(
    r"(?:the |a |any |my )?(?:(?P<name>.+) )?cameras? (?:(?:goes|go|is|are|drops|gets|stays) "
    r"(?:offline|off line|down|out|covered|blocked|dark)|stops working|disconnects"
    r"|(?P<online>(?:comes|is) back(?: online)?))"
)
_IDENTITY_PRONOUNS = frozenset({"he", "she", "him", "her", "i", "we"})
_ANIMATE_VERB = re.compile(
    r"\b(?:(?:come|arrive|walk|enter|visit|return|step|jump|climb|stand|wait|linger|loiter)s?|approach(?:es)?|home)\b"
)
"""With one of these, an unknown noun is more likely a person, as in "the plumber comes", than an object."""
_DETERMINER = r"(?:the|an?|any|my|our|some|another|that|this|a new|new) "


class UnsupportedRequestError(Exception):
    """A part of the request cannot be honored. The message names it, in words for the user."""


@dataclass(frozen=True, slots=True)
class Clause:
    spec: RuleSpec
    is_negated: bool = False
    is_stative: bool = False
    """It describes a situation ("is at the door"), not a change."""
    omissions: tuple[str, ...] = ()
    """A sentence for each part that `spec` leaves out."""


class ClauseParser:
    def __init__(
        self,
        vocabulary: Vocabulary,
        regions: Sequence[StateRegion],
        cameras: Sequence[str],
        zones: Sequence[str],
        antecedent: str | None,
        *,
        accepts_descriptions: bool,
    ) -> None:
        """`antecedent` is what "it" refers to. `accepts_descriptions` is whether the open-vocabulary models are on."""
        self._accepts_descriptions = accepts_descriptions
        self._vocabulary, self._regions, self._antecedent = vocabulary, regions, antecedent
        self._cameras = {fold_text(name): name for name in cameras}
        self._zones = {fold_text(name): name for name in [*(cell for row in GRID for cell in row), *zones]}
        self._zones.setdefault("middle", "center")

    def parse(self, text: str) -> Clause:
        """Raise `UnsupportedRequestError` if no part of `text` can be watched for."""
        text, is_negated = _remove_negation(text)
        clause = self._parse_state(text) or self._parse_camera(text) or self._parse_action(text)
        if self._has_unknown_noun(clause.spec) and _ANIMATE_VERB.search(text):
            raise UnsupportedRequestError(f'I can\'t tell who or what "{clause.spec.subject}" is')
        return replace(clause, is_negated=is_negated)

    def parse_target(self, text: str, *, expects_arrival: bool) -> Clause:
        """Parse the object of "watch" or "watch for": an object, a state, a location, or an object at a location."""
        regions, remainder = find_regions(text, self._regions)
        if remainder == REGION:
            return Clause(RuleSpec(regions[0].name, frozenset({EventType.STATE_CHANGED})))
        name = re.sub(f"^{_DETERMINER}", "", text)
        if _find_name(name, self._zones) or _find_name(name.removesuffix(" camera"), self._cameras):
            return self._build_clause(ANYTHING, ANY_CHANGE, text)
        subject, location = _split_location(text)
        clause = self._build_clause(subject, _ARRIVAL, location)
        if expects_arrival or self._vocabulary.resolve(clause.spec.subject).is_mover:
            return clause
        return replace(
            clause, spec=replace(clause.spec, kinds=ANY_CHANGE if clause.spec.subject == ANYTHING else ANY_HANDLING)
        )

    def _parse_state(self, text: str) -> Clause | None:
        named = re.sub(r"^(?:it|they)\b", self._antecedent or "it", text)
        regions, remainder = find_regions(fold_text(named), self._regions)
        values, remainder = find_values(remainder, {*COMMON_VALUES, *(regions[0].values if regions else ())})
        if regions and set(remainder.split()) <= _STATE_WORDS and (values or "change" in remainder):
            if len(regions) > 1:
                raise UnsupportedRequestError(
                    f"I don't know whether you mean the {regions[0].name} or the {regions[1].name}"
                )
            if unknown := [value for value in values if value not in regions[0].values]:
                raise UnsupportedRequestError(describe_untaught_state(regions[0].name, unknown[0]))
            value = values[0] if len(values) == 1 else None
            is_stative = bool(re.search(r"\b(?:is|are|stays?|remains|left|leaves?)\b", remainder)) and bool(
                value and re.search(rf"\b{re.escape(fold_text(value))}\b", text) and not re.search("turn|switch", text)
            )
            return Clause(
                RuleSpec(regions[0].name, frozenset({EventType.STATE_CHANGED}), value=value), False, is_stative
            )
        values, remainder = find_values(text, COMMON_VALUES)
        name = [word for word in remainder.split() if word not in _STATE_WORDS]
        is_trailing = remainder.endswith(VALUE) or re.match(
            rf"(?:some|any)\w+ (?:turns |switches )?{VALUE} ", remainder
        )
        if len(values) == 1 and is_trailing and 1 < len(name) <= 4 and name[0] in ("the", "my", "our"):
            raise UnsupportedRequestError(describe_untaught_state(" ".join(name[1:]), values[0]))
        return None

    def _parse_camera(self, text: str) -> Clause | None:
        if not (match := _CAMERA.fullmatch(text)):
            return None
        source = _find_name(match["name"], self._cameras) if match["name"] else None
        if match["name"] and not source:
            raise UnsupportedRequestError(f"I have no camera called {match['name']}")
        kind = EventType.ONLINE if match["online"] else EventType.OFFLINE
        return Clause(RuleSpec(source or ANY_CAMERA, frozenset({kind})))

    def _parse_action(self, text: str) -> Clause:
        if match := re.fullmatch(r"(?:you (?:see|spot|notice|detect|find)|(there) (?:is|are|has been)) (.+)", text):
            subject, location = _split_location(match[2])
            if re.fullmatch("(?:any )?(?:motion|movement|activity)", subject):
                return self._build_clause(ANYTHING, ANY_CHANGE, location)
            return replace(self._build_clause(subject, _ARRIVAL, location), is_stative=bool(match[1]))
        words = text.split()
        for index in range(1, len(words)):
            subject, predicate = " ".join(words[:index]), " ".join(words[index:])
            if clause := self._parse_transitive(subject, predicate) or self._parse_intransitive(subject, predicate):
                return clause
        # The verb is the first word after the subject that is no part of a known name.
        index = next((index for index in range(len(words) - 1, 0, -1) if self.is_subject(" ".join(words[:index]))), 0)
        raise UnsupportedRequestError(_describe_unrecognized(" ".join(words[index:])))

    def _parse_transitive(self, subject: str, predicate: str) -> Clause | None:
        if not self._is_person(subject):
            return None
        for pattern, kinds in _TRANSITIVE:
            match = re.fullmatch(
                rf"(?:ha(?:s|ve) )?(?:{pattern}) (?!{_PREPOSITION}\b)(.+?)(?: up| away| down| back)?", predicate
            )
            if match and not self._is_location(match[1]) and not re.match("leaves? the ", predicate):
                target, location = _split_location(match[1])
                clause = self._build_clause(target, kinds, location)
                return replace(clause, omissions=(*self._resolve_subject(subject)[1], *clause.omissions))
        return None

    def _parse_intransitive(self, subject: str, predicate: str) -> Clause | None:
        kinds: frozenset[EventType] = frozenset()
        while found := _match_predicate(predicate):
            kinds, predicate = kinds | found[0], found[1]
            if not predicate.startswith("or "):
                return self._build_clause(subject, kinds, predicate)
            predicate = predicate.removeprefix("or ")
        if kinds:
            raise UnsupportedRequestError(_describe_unrecognized(predicate))
        if match := re.match(rf"(?:{_STATIVE.pattern})\b ?", predicate):
            return replace(self._build_clause(subject, _ARRIVAL, predicate[match.end() :]), is_stative=True)
        return None

    def _build_clause(self, subject: str, kinds: frozenset[EventType], location: str) -> Clause:
        subject_text, omissions = self._resolve_subject(subject)
        if kinds == ANY_HANDLING and (subject_text == ANYTHING or self._vocabulary.resolve(subject_text).is_mover):
            kinds = ANY_CHANGE | kinds if subject_text == ANYTHING else ANY_CHANGE
        spec = RuleSpec(subject_text, kinds)
        for part in re.split(rf" (?={_PREPOSITION} the .* camera$)", location, maxsplit=1):
            name = re.sub(rf"^(?:{_PREPOSITION} ){{0,2}}(?:{_DETERMINER})?", "", part)
            zone, source = _find_name(name, self._zones), _find_name(name.removesuffix(" camera"), self._cameras)
            if zone or source:
                spec = replace(spec, zone=zone) if zone else replace(spec, source=source)
            elif _WHOLE_VIEW.fullmatch(part):
                continue
            elif name != part and len(name.split()) <= 2:
                omissions += (f"I don't know where the {name} is, as no zone or camera has that name",)
            else:
                raise UnsupportedRequestError(_describe_unrecognized(part))
        return Clause(spec, omissions=omissions)

    def _resolve_subject(self, text: str) -> tuple[str, tuple[str, ...]]:
        name = re.sub(f"^(?:{_DETERMINER}){{1,2}}", "", text)
        if name in ("it", "they", "them"):
            if self._antecedent is None:
                raise UnsupportedRequestError(f'I don\'t know what "{name}" refers to')
            name = self._antecedent
        if name in (ANYTHING, "something", "everything", "things", "stuff"):
            return ANYTHING, ()
        entity = resolve_subject(name, self._vocabulary)
        if entity.is_enrolled:
            return entity.noun, ()
        if ANYONE & (list_noun_forms(name) | {entity.noun}):
            return "person", ()
        if self._is_person(text):
            return "person", (f'People stay anonymous, so I can\'t tell who "{text}" is',)
        if self._is_description(text, name):
            return name, ()
        if entity.is_known:
            return entity.noun, ()
        modifier, _, head = name.rpartition(" ")
        if modifier and (general := resolve_subject(head, self._vocabulary)).is_known:
            return general.noun, (f'I can\'t check the "{modifier}" in "{name}"',)
        raise UnsupportedRequestError(
            f"I don't know what {text.replace('my ', 'your ', 1)} looks like yet. "
            f'Show it to me and say "this is my {name}"'
        )

    def _is_description(self, text: str, name: str) -> bool:
        """An unknown noun needs an article: "my gizmo" and "Alice" name one individual, which must be taught."""
        if not (self._accepts_descriptions and is_description(name, self._vocabulary)):
            return False
        has_article = re.match(r"(?:the|an?|any|some|another) ", text)
        return bool(has_article) or parse_description(name, self._vocabulary).category.is_known

    def _has_unknown_noun(self, spec: RuleSpec) -> bool:
        is_about_objects = not spec.kinds <= {*STATUS_KINDS, EventType.STATE_CHANGED}
        description = parse_description(spec.subject, self._vocabulary)
        is_known = description.color or description.category.is_known
        return is_about_objects and not is_known and is_description(spec.subject, self._vocabulary)

    def _is_person(self, text: str) -> bool:
        return text in _IDENTITY_PRONOUNS or self._vocabulary.resolve(text.rpartition(" ")[2]).labels == {"person"}

    def is_subject(self, text: str) -> bool:
        return text in _IDENTITY_PRONOUNS or resolve_subject(text, self._vocabulary).is_known

    def _is_location(self, text: str) -> bool:
        name = re.sub(f"^{_DETERMINER}", "", text)
        return bool(_WHOLE_VIEW.fullmatch(text) or _find_name(name, self._zones) or _find_name(name, self._cameras))


def describe_untaught_state(name: str, value: str) -> str:
    return f'I haven\'t learnt what the {name} looks like when {value}. When it is, say "the {name} is {value} now"'


def _describe_unrecognized(phrase: str) -> str:
    return f'I can\'t recognise "{phrase}". I see arrivals, moves, stays and departures, and states that you teach me'


def _remove_negation(text: str) -> tuple[str, bool]:
    for pattern, replacement in (
        (r"^(?:nobody|noone|no 1)\b", "anyone"),
        (r"^nothing\b", ANYTHING),
        (r"^no\b", "any"),
        (r"^(there (?:is|are|has been)) (?:nobody|no 1)\b", r"\1 anyone"),
        (r"^(there (?:is|are|has been)) no\b", r"\1 any"),
        (r" (?:still )?(?:does|do) not\b| (?:still )?never\b|(?<= is) (?:still )?not\b|(?<= are) (?:still )?not\b", ""),
        (r" (?:still )?(has|have) (?:still )?not\b", r" \1"),
    ):
        if (affirmative := re.sub(pattern, replacement, text, count=1)) != text:
            return affirmative.removesuffix(" yet"), True
    return text, False


def _match_predicate(text: str) -> tuple[frozenset[EventType], str] | None:
    """Return the kinds of the longest predicate at the start of `text`, and the text after it."""
    matches = [(re.match(rf"(?:ha(?:s|ve) (?!been))?(?:{pattern})\b ?", text), kinds) for pattern, kinds in _PREDICATES]
    ends = [(match.end(), kinds) for match, kinds in matches if match]
    if not ends:
        return None
    end, kinds = max(ends, key=lambda item: item[0])
    return kinds, text[end:]


def _split_location(text: str) -> tuple[str, str]:
    match = re.search(rf" (?={_PREPOSITION} |(?:here|there)$)", text)
    return (text[: match.start()], text[match.end() :]) if match else (text, "")


def _find_name(text: str, names: Mapping[str, str]) -> str | None:
    """Match a whole name, or the last word of exactly one: "door" finds "front door"."""
    text = fold_text(text)
    endings = [name for key, name in names.items() if key.endswith(f" {text}")]
    return names.get(text) or (endings[0] if len(endings) == 1 else None)
