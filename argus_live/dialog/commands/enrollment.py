"""Enrollment commands: "these are my keys", "that's not my keys", and the reply to "could it be this one?"."""

import re
from dataclasses import replace

from argus_live.core.messages import Answer
from argus_live.dialog.commands.context import Command, DestructiveCommand, Turn
from argus_live.dialog.commands.name_conflicts import build_conflict_prompt, parse_conflict_reply
from argus_live.dialog.questions.location import describe_candidate
from argus_live.enrollment.errors import NameConflictError
from argus_live.nlg.events import ResponseGenerator
from argus_live.nlg.locations import LocationDescriber
from argus_live.nlg.phrases import format_possessive, join_sentences, select_verb_form
from argus_live.nlu.keywords import ACTIONS, AUXILIARIES, DETERMINERS, KEYWORD_TAGS, RELATIONS, Tag
from argus_live.nlu.yes_no import IDENTIFICATION, parse_yes_no
from argus_live.queries.entity_resolver import PERSON, Entity, get_head_noun
from argus_live.queries.object_listing import get_object, list_rejected_ids
from argus_live.queries.objects import locate_objects
from argus_live.tools import enrollment
from memory.models import Object, State

_PREFIX = r"(?:(?:yes|yeah|yep|no|nope|actually|and|look|see|remember|remember that|note that|right) )*"
_NAME = r"(?P<owner>my |our |the |an? |called (?:my |the )?|(?=\w+'s ))(?P<name>\w+(?:'s)?(?: \w+){0,3}?)"
_SUFFIX = r"(?: (?:here|right here|there|by the way|you know|okay|ok|remember (?:them|it|that|this)))*"
_DEMONSTRATIVE = r"(?P<this>these|this|here|those|that|they|it)(?: (?:one|ones|thing|things|here|right here|there))*"
_ENROLLMENT_PATTERNS = [
    re.compile(f"{_PREFIX}{pattern}{_SUFFIX}")
    for pattern in (
        rf"{_DEMONSTRATIVE} (?:are|is)(?: actually)? {_NAME}",
        rf"(?:remember|learn|call|name|save|label|mark) {_DEMONSTRATIVE}(?: as)? {_NAME}",
        rf"(?P<this>what i am holding is|i am (?:holding|showing you)(?: up)?|meet|learn|memori[sz]e) {_NAME}",
        rf"(?P<this>the thing i just put down|what i just put down) (?:is|are|was|were) {_NAME}",
    )
]
_NAMING = (
    r"(?:th(?:is|at|e|ese|ose)) (.+?) (?:is|are) (?:my|our|called) (.+)",
    r"(?:call|name) th\w+ (\w+) (?:my )?(.+)",
)
_CORRECTION = re.compile(
    rf"{_PREFIX}(?:you are wrong |wrong )?"
    rf"(?:(?:{_DEMONSTRATIVE} (?:are|is|was|were) )?not (?:{_NAME}|mine|it|them|the (?:right )?ones?)"
    r"|(?:that is (?:the )?)?wrong \w+)"
    r"(?P<instead> (?:that|those|it|they|this|these) (?:is|are) .+)?"
)
_RENAMING = re.compile(
    r"(?:(?:rename|change the name of) (?P<a>.+?) (?:to|as) "
    r"|(?:from now on )?(?:also )?call (?P<b>(?:my|the) .+?) (?=my |the )"
    r"|(?P<c>.+?) (?:is|are) (?:also|now) called )"
    r"(?P<new>.+?)(?: from now on| instead| too| as well)?"
)

_ABSTRACT_NOUNS = frozenset({
    "answer", "bad", "birthday", "business", "chance", "choice", "concern", "day", "fault", "favorite", "favourite",
    "guess", "home", "house", "idea", "job", "life", "mistake", "name", "opinion", "place", "plan", "point", "problem",
    "question", "room", "story", "test", "turn", "understanding", "voice", "way",
})  # fmt: skip
"""Abstract nouns. Overheard speech that ends in one must not start an enrollment."""


def parse_command(turn: Turn) -> Command | None:
    if turn.raw_text.rstrip().endswith("?"):
        return None
    if command := parse_conflict_reply(turn):
        return command
    return (
        _parse_correction(turn)
        or _parse_enrollment(turn, turn.text)
        or _parse_candidate_choice(turn)
        or _parse_renaming(turn)
        or _parse_naming(turn)
    )


def describe_enrollment_steps(name: str) -> str:
    return (
        f"show {select_verb_form(name, 'it', 'them')} to me and say"
        f' "{select_verb_form(name, "this is", "these are")} my {name}."'
    )


def _parse_enrollment(turn: Turn, text: str, obj: Object | None = None) -> Command | None:
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _ENROLLMENT_PATTERNS)), None)
    if match is None or not _is_valid_name(match["name"]):
        return None
    subject, candidates = turn.tagger.vocabulary.match_exact(match["name"]), _get_candidates(turn)
    known_entity = subject or turn.tagger.vocabulary.match_exact(get_head_noun(match["name"]))
    # "This is a mess" and "it's my pleasure" name nothing.
    is_vague = match["owner"] in ("the ", "a ", "an ") or (
        match["this"] in ("it", "they") and "called" not in match["owner"]
    )
    if is_vague and not (known_entity or candidates or obj):
        return None
    if subject and subject.labels == PERSON.labels:
        return lambda: Answer("People stay anonymous, so I don't learn who they are.")
    if match["this"] in ("that", "those", "it", "they"):
        obj = obj or next(iter(candidates), None) or _get_referent(turn)
    return lambda: _enroll_object(turn, _restore_spelling(turn, match["name"]), obj)


def _parse_naming(turn: Turn) -> Command | None:
    """Parse a name for an object with a label: "that mug is my coffee cup", "call the dog Rex"."""
    match = next(filter(None, (re.fullmatch(pattern, turn.text) for pattern in _NAMING)), None)
    subject = turn.tagger.vocabulary.match_exact(match[1]) if match and _is_valid_name(match[2]) else None
    if match is None or subject is None or subject.is_enrolled or subject.labels == PERSON.labels:
        return None
    matches = [
        obj for obj in locate_objects(turn.services.app_context, subject, turn.as_of) if obj.state is not State.GONE
    ]
    obj = next((obj for obj in matches if obj.id == turn.dialog_state.object_id or len(matches) == 1), None)
    return (lambda: _enroll_object(turn, _restore_spelling(turn, match[2]), obj)) if obj else None


def _describe_renaming(old_name: str, new_name: str) -> str:
    return f'That would replace the name "{old_name}" with "{new_name}".'


def _enroll_object(turn: Turn, name: str, obj: Object | None) -> Answer:
    try:
        result = enrollment.teach_thing(turn.services, turn.as_of, name, obj.id if obj else None)
    except NameConflictError as conflict:
        return build_conflict_prompt(conflict)
    return Answer(result.outcome, objects=result.objects)


def _parse_candidate_choice(turn: Turn) -> Command | None:
    """Parse the reply to an offer of candidates: yes, no, "the second one" or "the one on the left"."""
    candidates, subject = _get_candidates(turn), turn.dialog_state.subject
    if not candidates or subject is None:
        return None
    is_confirmed = parse_yes_no(turn.text, IDENTIFICATION)
    if is_confirmed is False:
        return lambda: _offer_next_candidate(
            turn, subject, () if turn.text.startswith(("none", "neither")) else candidates[1:]
        )
    selected = candidates[:1] if is_confirmed else _select_candidates(turn, candidates)
    return (lambda: _enroll_object(turn, subject.noun, selected[0])) if len(selected) == 1 else None


def _select_candidates(turn: Turn, candidates: tuple[Object, ...]) -> tuple[Object, ...]:
    match = re.fullmatch(rf"{_PREFIX}(?:(?:it|they) (?:is|are) )?(number \w+|the .*\bones?\b.*|the \w+)", turn.text)
    tags = turn.tagger.tag(match[1]) if match else None
    if tags is None or tags.unknown_words or tags.mentions or tags.keyword_tags - {Tag.FIRST, Tag.LAST, Tag.IT}:
        return ()
    if tags.locations:
        location = tags.locations[0]
        return tuple(obj for obj in candidates if obj.zone == location.zone or location.covers(obj.box))
    number = (
        1
        if Tag.FIRST in tags.keyword_tags
        else len(candidates)
        if Tag.LAST in tags.keyword_tags
        else tags.ordinal or tags.number
    )
    return candidates[number - 1 : number] if number else ()


def _offer_next_candidate(turn: Turn, subject: Entity, remaining: tuple[Object, ...]) -> Answer:
    if remaining:
        return Answer(
            join_sentences(
                describe_candidate(LocationDescriber(turn.services.app_context), remaining[0], subject.noun, turn.as_of)
            ),
            candidates=remaining,
        )
    return Answer(join_sentences("then I don't know", describe_enrollment_steps(subject.noun)))


def _parse_correction(turn: Turn) -> Command | None:
    match = _CORRECTION.fullmatch(turn.text)
    if match is None or (match["name"] and not _is_valid_name(match["name"])):
        return None
    subject = turn.tagger.vocabulary.resolve(match["name"]) if match["name"] else turn.dialog_state.subject
    if subject is None or subject.is_mover:
        return None
    if candidates := _get_candidates(turn):
        return _parse_enrollment(turn, (match["instead"] or "").strip()) or (
            lambda: _offer_next_candidate(turn, subject, candidates[1:])
        )
    referent = _get_referent(turn)
    # "That's not it" corrects a taught or probable name, never a detector label.
    if not match["name"] and not (referent and (referent.name or referent.probable)):
        return None
    return lambda: _apply_correction(turn, subject, referent, (match["instead"] or "").strip())


def _apply_correction(turn: Turn, subject: Entity, obj: Object | None, replacement_text: str) -> Answer:
    app_context, name = turn.services.app_context, subject.noun
    if obj is None or not subject.matches(obj):
        obj = next(iter(locate_objects(app_context, subject, turn.as_of)), None)
    if obj is None:
        return Answer(join_sentences(f"I haven't taken anything for {format_possessive(name)}"))
    enrollment.correct_thing(turn.services, turn.as_of, obj.name or name, obj.id)
    apology = f"sorry. I won't take that for {format_possessive(name)} again"
    if enroll_command := _parse_enrollment(turn, replacement_text, obj):
        enrolled = enroll_command()
        return replace(enrolled, text=join_sentences(apology, enrolled.text))
    rejected_ids = list_rejected_ids(app_context, obj.name or name)
    others = [obj for obj in locate_objects(app_context, subject, turn.as_of) if obj.id not in rejected_ids][:1]
    generator = ResponseGenerator(app_context, turn.as_of, subject, is_owned=True)
    return Answer(join_sentences(apology, *map(generator.describe_location, others)), objects=tuple(others))


def _parse_renaming(turn: Turn) -> Command | None:
    if (match := _RENAMING.fullmatch(turn.text)) is None:
        return None
    old_entity = turn.tagger.vocabulary.resolve(match["a"] or match["b"] or match["c"])
    new_name = re.sub("^(my|our|the) ", "", match["new"])
    if not old_entity.is_enrolled or not _is_valid_name(new_name):
        return None
    is_alias = bool(re.search(r"\b(also|too|as well)\b", turn.text))

    def rename_object() -> Answer:
        enrollment.rename_thing(
            turn.services, turn.as_of, old_entity.noun, _restore_spelling(turn, new_name), keep_old=is_alias
        )
        return Answer(
            f"I'll {'also ' if is_alias else ''}call {select_verb_form(old_entity.noun, 'it', 'them')}"
            f" {format_possessive(_restore_spelling(turn, new_name))}."
        )

    return (
        rename_object
        if is_alias
        else DestructiveCommand(rename_object, lambda: _describe_renaming(old_entity.noun, new_name))
    )


def _get_candidates(turn: Turn) -> tuple[Object, ...]:
    return turn.dialog_state.answer.candidates if turn.dialog_state.answer else ()


def _get_referent(turn: Turn) -> Object | None:
    """Return the single object of the previous answer, if there was one."""
    return (
        get_object(turn.services.app_context, turn.dialog_state.object_id, turn.as_of)
        if turn.dialog_state.object_id
        else None
    )


def _is_valid_name(name: str) -> bool:
    words = name.split()
    function_words = AUXILIARIES - {"can"} | DETERMINERS | RELATIONS.keys() - {"of"} | {"i", "you", "and", "not"}
    has_keyword = KEYWORD_TAGS.get(words[0]) in (Tag.WHERE, Tag.WHEN, Tag.WHAT, Tag.LAST) or (
        len(words) > 1 and KEYWORD_TAGS.get(words[-1]) in ACTIONS and words[-1].endswith("ed")
    )
    return len(words) <= 4 and not (has_keyword or function_words & set(words) or words[-1] in _ABSTRACT_NOUNS)


def _restore_spelling(turn: Turn, name: str) -> str:
    """Return `name` with the case and hyphens of the raw input, unless that is all upper case."""
    matches = re.search(r"\W+".join(map(re.escape, re.split("[ ']", name))), turn.raw_text, re.IGNORECASE)
    return matches[0].replace("’", "'") if matches and not turn.raw_text.isupper() else name
