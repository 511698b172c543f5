"""Splits a turn into clauses and parses its questions: "I'm late. I had my mug, where is it?" has one."""

import re
from dataclasses import dataclass, field, replace

from argus_live.nlu.aggregate_grammar import parse_aggregate
from argus_live.nlu.intent_rules import build_query
from argus_live.nlu.intents import Anchor, DialogState, Intent, ParsedQuery
from argus_live.nlu.keywords import AUXILIARIES, Tag
from argus_live.nlu.location_grammar import may_contain_keywords, parse_location_query
from argus_live.nlu.normalization import expand_contractions, normalize_text, strip_preamble
from argus_live.nlu.proposition_grammar import count_unresolved_words, parse_proposition
from argus_live.nlu.slot_filling import fill_slots
from argus_live.nlu.tagger import Tagger
from argus_live.nlu.tags import Tags

MAX_WORDS = 60
MAX_QUESTIONS = 3
"""A longer turn is left to the LLM."""

_AUX = "|".join(AUXILIARIES - {"been"})
_QUESTION_START = re.compile(
    r"(?:(?:and|but|also|then|now|just|at|in|since|for|around|about|roughly|exactly) )*"
    rf"(?:where\w*|when|what|which|who|how|{_AUX}|any\w*"
    r"|tell|show|give|count|find|list|describe|locate|help|sum\w*|recap|catch|fill|name|point|check|seen?)\b"
)
_STATEMENT_START = re.compile(r"(?:(?:and|but|so) )?(?:i|we|it|they|he|she|there|because|since i|as i)\b(?! meant?\b)")
_TAG_QUESTION = re.compile(rf"(?:{_AUX})(?: not)? (?:there|it|they|you)")
_WHAT_WAS_IT = re.compile("(?:what|which)(?: one)?(?: (?:was|is|were|are) (?:it|that|they))?")
_TEMPORAL_CONJUNCTION = re.compile(r"\b(before|prior to|after|since|when|while|once|until)\b (?=\w+ \w)")
_NOT_AFTER_PREPOSITION = "".join(
    rf"(?<!\b{word})" for word in ("at", "since", "from", "to", "for", "me", "know", "idea", "of", "in")
)
_UNMARKED_BREAK = re.compile(
    rf"{_NOT_AFTER_PREPOSITION} (?=(?:and )?(?:where|when|what time) (?:{_AUX})\b|and (?:what|how|where|when)\b"
    r"|have you seen (?:it|them|my)|do you know|because\b"
    r"|(?<!if )(?<!while )(?<!what )(?<!where )(?<!when )i (?:am (?!hold|show|look)|need to|have to|have got to))"
)
"""Matches a clause boundary in unpunctuated speech."""


@dataclass(slots=True)
class ParseResult:
    questions: list[ParsedQuery] = field(default_factory=list)
    tags: list[Tags] = field(default_factory=list)
    """One for each question clause, whether or not it was parsed."""
    is_partial: bool = False
    """Whether part of the text was skipped, which an LLM might interpret."""

    @property
    def unknown_words(self) -> list[str]:
        return [word for tags in self.tags for word in tags.unknown_words]

    @property
    def fuzzy_matches(self) -> dict[str, str]:
        return {input_phrase: name for tags in self.tags for input_phrase, name in tags.fuzzy_matches.items()}

    @property
    def is_complete(self) -> bool:
        return bool(self.questions) and not (self.is_partial or self.unknown_words or self.fuzzy_matches)


def parse_turn(text: str, tagger: Tagger, dialog_state: DialogState | None) -> ParseResult:
    if len(text.split()) > MAX_WORDS:
        return ParseResult()
    questions, statements = _partition_clauses(_split_clauses(text), tagger)
    parse_result = ParseResult(
        is_partial=len(questions) > MAX_QUESTIONS
        or any(tags.unknown_words or Tag.BEYOND in tags.keyword_tags for tags in statements)
    )
    if referent := [tags for tags in statements if tags.mentions]:
        statement = fill_slots(referent[-1])
        dialog_state = DialogState(
            statement.subject, statement.determiner, question=statement if statement.action else None
        )
    for clause in questions[:MAX_QUESTIONS]:
        tags, question = _parse_clause(clause, tagger, dialog_state)
        parse_result.tags.append(tags)
        parse_result.is_partial |= question is None or question.anchor is not None
        if question:
            parse_result.questions.append(question)
            dialog_state = DialogState(question.subject, question.determiner, question.object_id, question)
    if not parse_result.questions and statements and (question := build_query(statements[0])) and question.subject:
        return ParseResult([question], statements[:1], is_partial=True)
    return parse_result


def _parse_clause(clause: str, tagger: Tagger, dialog_state: DialogState | None) -> tuple[Tags, ParsedQuery | None]:
    """Prefer a grammar rule, unless one of its open noun phrases absorbed words that are all known keywords."""
    parsed = (
        parse_aggregate(clause, tagger, dialog_state)
        or parse_location_query(clause, tagger)
        or parse_proposition(clause, tagger, dialog_state)
    )
    grammar_result = Tags(clause.split(), parsed.time_range if parsed else None, is_complete=True), parsed
    may_have_absorbed = parsed and (
        count_unresolved_words(parsed) or (parsed.intent is Intent.WHERE and may_contain_keywords(parsed.phrase))
    )
    has_attributes = parsed and parsed.proposition and parsed.proposition.subject.head
    if parsed and (has_attributes or not may_have_absorbed):
        return grammar_result
    tags, question = _parse_anchored(clause, tagger, dialog_state) or (
        tags := tagger.tag(clause),
        build_query(tags, dialog_state),
    )
    is_resolved = question and not tags.unknown_words and (question.subject is None or question.subject.is_known)
    has_unresolved_location = (
        parsed and parsed.location and parsed.location.landmark and not parsed.location.landmark.is_known
    )
    if parsed and parsed.intent is Intent.WHERE:
        is_resolved = question and not tags.unknown_words
    return grammar_result if parsed and (has_unresolved_location or not is_resolved) else (tags, question)


def _split_clauses(text: str) -> list[str]:
    """Return the normalized clauses of `text`, split at sentence ends and at the start of a question or statement."""
    clauses: list[str] = []
    for sentence in re.split(r"[?!;\n]+|(?<![\d.])\.(?!\.)|\.(?![\d.])(?<!\.\.)", expand_contractions(text)):
        pieces: list[str] = []
        for piece in re.split(r",|\s[-–]+\s|\N{EM DASH}|\.\.+|:\s", sentence):
            words = normalize_text(piece)
            starts_clause = (
                _QUESTION_START.match(words) or _STATEMENT_START.match(words) or strip_preamble(words) != words
            )
            if pieces and not (
                starts_clause and strip_preamble(f"x {words}") != "x" and not _is_unfinished(pieces[-1])
            ):
                piece = f"{pieces.pop()} {piece}"
            pieces.append(piece)
        clauses += [
            clause for piece in pieces for clause in _UNMARKED_BREAK.split(normalize_text(piece)) if clause != "and"
        ]
    return [clause for clause in clauses if clause]


def _is_unfinished(piece: str) -> bool:
    return bool(re.search(r"\b(where|when|what|how many|me|know|my|the|did|if)$", normalize_text(piece)))


def _partition_clauses(clauses: list[str], tagger: Tagger) -> tuple[list[str], list[Tags]]:
    """Return the question clauses, each with its detached phrases, and the tags of the other statements."""
    if len(clauses) < 2:
        return [strip_preamble(clause) for clause in clauses], []
    questions: list[str] = []
    statements: list[str] = []
    detached_text = ""
    for clause in (item for item in clauses if not _TAG_QUESTION.fullmatch(item)):
        stripped = strip_preamble(clause)
        is_temporal = _TEMPORAL_CONJUNCTION.match(clause) and not re.match(rf"when (?:{_AUX})\b", clause)
        if statements and _WHAT_WAS_IT.fullmatch(stripped):
            questions.append(re.sub(r"\bsomething\b", "anything", f"what {statements.pop()}"))
        elif not is_temporal and (stripped != clause or _QUESTION_START.match(clause)):
            questions.append(stripped + detached_text)
            detached_text = ""
        elif not is_temporal and not _is_bare_phrase(tagger.tag(clause)):
            statements.append(clause)
        elif questions and not detached_text:
            questions[-1] += f" {clause}"
        else:
            detached_text += f" {clause}"
    if not questions:
        questions = [
            next(
                (statement for statement in statements if build_query(tagger.tag(statement))),
                detached_text.strip() or " ".join(statements),
            )
        ]
    return [item for item in questions if item], [
        tagger.tag(statement) for statement in statements if statement not in questions
    ]


def _is_bare_phrase(tags: Tags) -> bool:
    """Whether `tags` has only an entity, a location or a time."""
    named = {
        Tag.FIRST,
        Tag.LAST,
        Tag.NOW,
        Tag.EVER,
        Tag.SCENE,
        Tag.BEFORE,
        Tag.RATHER,
        "OBJECT",
        "MOVER",
        "LOCATION",
    }
    return not tags.unknown_words and named.issuperset(tags.shape)


def _parse_anchored(
    clause: str, tagger: Tagger, dialog_state: DialogState | None
) -> tuple[Tags, ParsedQuery | None] | None:
    """Parse a question whose time is an event ("what was there before the bag went?"). None for any other."""
    for side in _TEMPORAL_CONJUNCTION.finditer(clause, 1):
        main, tail = tagger.tag(clause[: side.start()]), tagger.tag("when " + clause[side.end() :])
        event_query = fill_slots(tail)
        if (
            not (event_query.action or event_query.subject)
            or not main.matches_shape("[A-Z]+")
            or main.matches_shape("WHEN|HOW_LONG")
        ):
            continue
        named = main.mentions[-1:] or tail.mentions[-1:]
        shared_state = DialogState(named[0].subject, named[0].determiner) if named else dialog_state
        if not tail.matches_shape("OBJECT|MOVER|ANYTHING|IT|ACTOR"):
            tail.shape.append(Tag.IT)
        question, event = build_query(main, shared_state), build_query(tail, shared_state)
        if question is None or Tag.EVER in tagger.tag(clause[side.start() :]).keyword_tags:
            continue
        if event is None or (question.time_range and question.intent is not Intent.WHERE):
            main.unknown_words.append(clause[side.start() :])
            return main, question
        main.unknown_words += tail.unknown_words
        return main, _attach_anchor(replace(question, time_range=None), side[1], event)
    return None


def _attach_anchor(question: ParsedQuery, side: str, event: ParsedQuery) -> ParsedQuery:
    """Attach `event` as an anchor, unless it is redundant: "where was it before I moved it?"."""
    side = {"prior to": "before", "until": "before", "while": "when", "once": "after"}.get(side, side)
    if question.action is Tag.ABANDON and event.action is Tag.GO and event.subject and event.subject.is_mover:
        return question
    if question.intent is Intent.WHERE and question.action is Tag.PUT and side == "when":
        return question
    if question.intent is Intent.WHERE and event.subject == question.subject:
        if side == "before":
            return replace(question, keyword_tags=question.keyword_tags | {Tag.BEFORE}, action=event.action)
        if event.action in (None, Tag.MOVE, Tag.PUT, Tag.HOLD, Tag.TOUCH) and not event.ordinal:
            return question
    if (
        event.subject == question.subject
        and not event.ordinal
        and Tag.LAST not in event.keyword_tags
        and side == "before"
    ):
        # "Before one was taken" is before any was.
        event = replace(event, ordinal=1)
    return replace(question, anchor=Anchor(side, event))
