"""Fills the slots of a query from its tags: subject, action, tense and interrogative."""

from argus_live.nlu.intents import Intent, ParsedQuery
from argus_live.nlu.keywords import ACTIONS, AUXILIARIES, KEYWORD_TAGS, PAST_FORMS, Tag
from argus_live.nlu.slots import Mention
from argus_live.nlu.tags import Tags
from argus_live.queries.entity_resolver import PERSON, Entity
from argus_live.queries.models import NounPhrase

INTERROGATIVE_INTENTS: dict[str, Intent] = {
    Tag.WHERE: Intent.WHERE, Tag.WHEN: Intent.WHEN, Tag.HOW_LONG: Intent.HOW_LONG, Tag.HOW_MANY: Intent.COUNT,
    Tag.HOW_OFTEN: Intent.HOW_OFTEN, Tag.READ: Intent.READ,
}  # fmt: skip

AUX = f"(?:{'|'.join(sorted(AUXILIARIES))})"
"""A pattern for any auxiliary verb, for `Tags.matches_shape`."""

_PERSON_IMPLYING_WORDS = (
    "crowded", "busy", "headcount", "head", "occupancy", "occupied", "footfall", "traffic", "arrival", "arrivals",
    "visit", "visits",
)  # fmt: skip
"""Words that imply the subject "person"."""

_HANDLING = {*ACTIONS, Tag.LEAVE} - {Tag.ARRIVE}


def fill_slots(tags: Tags) -> ParsedQuery:
    """Return a query with every slot filled, and a placeholder intent."""
    keyword_tags, time_range = tags.keyword_tags, tags.time_range
    mentions, has_action = _find_subjects(tags)
    subject = mentions[0].subject if mentions else None
    if time_range and time_range.is_now:
        keyword_tags, time_range = keyword_tags | {Tag.NOW}, None
    if time_range and time_range.is_just_now:
        keyword_tags |= {Tag.JUST}
    if subject == PERSON and Tag.ACTOR in keyword_tags and not tags.mentions and Tag.WHEN in keyword_tags:
        keyword_tags |= {Tag.WHO}
    be = tags.has_word("is", "are", "am") and not tags.matches_shape("WHAT is (EVER )?(MOVER )?HOW_MANY")
    participle = not (be or tags.has_word("be") or Tag.EMPTY in keyword_tags) and any(map(_is_past, tags.words))
    is_past = participle or tags.has_word("was", "were", "did", "had", "been")
    return ParsedQuery(
        Intent.WHERE,
        frozenset(keyword_tags),
        subject,
        tuple(mention.subject for mention in mentions[1:]),
        mentions[0].determiner if mentions else "",
        _resolve_action(tags, has_action, subject, is_past),
        time_range=time_range,
        location=min(tags.locations, key=lambda location: (location.zone is None, not location.cells), default=None),
        source=tags.source,
        ordinal=1 if Tag.FIRST in keyword_tags else tags.ordinal,
        number=tags.number,
        modifiers=tuple(tags.modifiers),
        actor=_find_actor(tags, mentions),
        is_negated=tags.is_negated,
        is_past=is_past,
        is_present=be and not is_past,
        is_yes_no=not find_explicit_intent(tags) and _is_yes_no(tags),
    )


def find_explicit_intent(tags: Tags) -> Intent | None:
    """Return the intent of the first interrogative. "What shifted position?" has none."""
    if tags.matches_shape("MOVE WHERE") and not tags.has_word("where") and Tag.WHEN not in tags.keyword_tags:
        return None
    return next((INTERROGATIVE_INTENTS[symbol] for symbol in tags.shape if symbol in INTERROGATIVE_INTENTS), None)


def is_imperative(tags: Tags) -> bool:
    """Whether it is an imperative such as "move the cup"."""
    first = next((word for word in tags.words if word not in ("can", "could", "would", "you")), "")
    return (
        tags.matches_shape("^((can|could|would) )?(MOVE|PUT|GO|HOLD|ARRIVE) OBJECT")
        and KEYWORD_TAGS.get(first) in ACTIONS
        and not _is_past(first)
    )


def _is_past(word: str) -> bool:
    return word in PAST_FORMS or (word.endswith("ed") and KEYWORD_TAGS.get(word) not in (None, Tag.FILLER))


def _is_yes_no(tags: Tags) -> bool:
    if tags.matches_shape(f"^(JUST )?(WHETHER|{AUX})|^SCENE {AUX}"):
        return True
    if tags.keyword_tags & {Tag.WHAT, Tag.WHO, Tag.FIND}:
        return False
    prefix = next((word for word in tags.words if word not in ("and", "but", "you", "then", "also", "got")), "")
    return prefix.startswith(("any", "some", "see")) or tags.matches_shape(
        f"^(OBJECT|MOVER|IT) {AUX}|^(OBJECT|MOVER) (NOW|SCENE)"
    )


def _find_subjects(tags: Tags) -> tuple[list[Mention], bool]:
    """Return the subjects, and whether the question has an agent, as "did he take my phone?" does."""
    keyword_tags, mentions = tags.keyword_tags, _deduplicate_mentions(tags.mentions)
    people = [
        mention for mention in mentions if mention.subject.labels == PERSON.labels and not mention.subject.is_enrolled
    ]
    objects = [mention for mention in mentions if mention not in people]
    handles = keyword_tags & _HANDLING or tags.has_word("bring", "brought", "brings", "add", "added")
    has_object = objects or tags.matches_shape(
        f"ANYTHING|[A-Z]+ IT|WHAT {AUX} ((FIRST|LAST) )?MOVER|WHAT MOVER (LEAVE|PUT|HOLD)"
    )
    has_object = has_object or (tags.matches_shape("WHAT .*MOVER$") and tags.has_word("by"))
    if people and handles and has_object and not tags.matches_shape("HOW_MANY MOVER"):
        return objects, True
    if not mentions and _implies_people(tags):
        return [Mention(PERSON)], False
    return mentions, bool(keyword_tags & {Tag.ACTOR, Tag.WHO})


def _find_actor(tags: Tags, subjects: list[Mention]) -> NounPhrase | None:
    actors = (mention for mention in _deduplicate_mentions(tags.mentions) if mention not in subjects)
    return next((NounPhrase(mention.subject.noun, mention.subject, mention.determiner) for mention in actors), None)


def _deduplicate_mentions(mentions: list[Mention]) -> list[Mention]:
    """Remove repeated mentions of one entity: "my mug, the cup"."""
    first: dict[object, Mention] = {}
    for mention in mentions:
        first.setdefault(mention.subject.object_filter if mention.subject.is_known else mention.subject.noun, mention)
    return list(first.values())


def _implies_people(tags: Tags) -> bool:
    """Whether the subject "person" is implicit: "who's there?", "how many came?", "when did I leave?"."""
    if Tag.ANYTHING in tags.keyword_tags or (Tag.IT in tags.keyword_tags and not tags.matches_shape("IT EMPTY SCENE")):
        return False
    of_people = tags.matches_shape(
        "EMPTY|HOW_MANY ([a-z]+ )?ARRIVE|WHEN (did )?ACTOR ((FIRST|LAST) )?(ARRIVE|LEAVE|GO|RETURN)"
    )
    of_people = of_people or (
        tags.matches_shape("HOW_MANY (are|is) SCENE") and tags.has_word("room", "house", "home", "inside")
    )
    of_people = of_people or tags.words[-2:] == ["in", "use"]
    return (
        of_people
        or tags.has_word(*_PERSON_IMPLYING_WORDS)
        or (Tag.WHO in tags.keyword_tags and Tag.WHAT not in tags.keyword_tags)
    )


def _resolve_action(tags: Tags, has_action: bool, subject: Entity | None, is_past: bool) -> Tag | None:
    if Tag.LEAVE in tags.keyword_tags and not tags.keyword_tags & {Tag.ABANDON, Tag.RETURN}:
        return _disambiguate_leave(tags, has_action, subject, is_past)
    action = next((action for action in ACTIONS if action in tags.keyword_tags), None)
    return (
        _disambiguate_action(action, tags, bool(subject and subject.is_mover), is_past)
        if action
        else _infer_action(tags)
    )


def _infer_action(tags: Tags) -> Tag | None:
    """Return the action of "changed its place", "when did I lose it?" or "when did it end up there?"."""
    if tags.has_word("change", "changed", "changes") and tags.has_word("position", "location", "place"):
        return Tag.MOVE
    if Tag.WHEN not in tags.keyword_tags:
        return None
    return Tag.GO if tags.has_word("lose", "lost") else Tag.PUT if tags.has_word("end", "ended", "wound") else None


def _disambiguate_action(action: Tag, tags: Tags, moves: bool, is_past: bool) -> Tag | None:
    """Disambiguate `action` by its particles and prepositions."""
    # "Walked out", "carried it off".
    if action in (Tag.ARRIVE, Tag.HOLD) and tags.has_word("out", "off") and not tags.has_word("in", "into"):
        return Tag.GO
    # "How many appear in the picture?"
    if not is_past and tags.has_word("appear") and tags.matches_shape("HOW_MANY (OBJECT|MOVER) ARRIVE SCENE"):
        return None
    # "The cup went to the left", "someone went to the door".
    if (
        action is Tag.GO
        and tags.locations
        and tags.has_word("go", "goes", "went")
        and tags.has_word("to", "near", "past")
    ):
        return Tag.ARRIVE if moves else Tag.MOVE
    # "People came and went".
    if moves and Tag.ARRIVE in tags.keyword_tags and action in (Tag.GO, Tag.MOVE) and not tags.has_word("away"):
        return Tag.ARRIVE
    return action


def _disambiguate_leave(tags: Tags, has_action: bool, subject: Entity | None, is_past: bool) -> Tag | None:
    """Disambiguate "left": abandoned ("left on the sofa"), remaining, departed or put down."""
    if subject is None:
        return Tag.GO if tags.matches_shape("WHAT (JUST )?LEAVE SCENE") else Tag.ABANDON
    passive = tags.has_word("was", "were", "been", "got", "get", "gets")
    counted = Tag.HOW_MANY in tags.keyword_tags or (tags.time_range is not None and tags.time_range.instant is not None)
    remaining = not is_past or (counted and (passive or not subject.is_mover))
    if tags.has_word("left") and remaining and not has_action:
        return None
    return Tag.GO if subject.is_mover or not (has_action or passive or tags.locations) else Tag.PUT
