"""Rejecting a keyword parse that would ignore a content word, and so answer a different question."""

from itertools import pairwise

from argus_live.nlu.constructions import find_unbound_words
from argus_live.nlu.intents import Intent, ParsedQuery
from argus_live.nlu.keywords import ACTIONS, DEFINITE, DETERMINERS, MANNER_VERBS, ORDINALS, POSTURE_VERBS, Tag
from argus_live.nlu.slot_filling import find_explicit_intent
from argus_live.nlu.tags import Tags
from argus_live.queries.entity_resolver import PERSON
from argus_live.queries.lexicon import ANYONE, CONSUMABLE_WORDS
from argus_live.queries.models import Direction, Relation

_SEQUENTIAL_ACTIONS = ({Tag.ARRIVE, Tag.GO}, {Tag.ARRIVE, Tag.LEAVE}, {Tag.HOLD, Tag.GO})
"""Pairs of verbs that "and" may join, because one event implies the other: "picked up and taken"."""

_COMPOUND_ACTIONS = (
    *_SEQUENTIAL_ACTIONS,
    *({Tag.RETURN, verb} for verb in (Tag.PUT, Tag.ARRIVE, Tag.MOVE, Tag.GO)),
    *({Tag.ABANDON, verb} for verb in (Tag.LEAVE, Tag.PUT, Tag.GO)),
    {Tag.MOVE, Tag.GO},
)
"""Pairs of keywords that form one verb: "put back", "left behind", "moved away"."""

_MOVER_ACTIONS = (None, Tag.ARRIVE, Tag.GO, Tag.MOVE, Tag.RETURN)
_DURATIVE_ACTIONS = (None, Tag.GO, Tag.HOLD, Tag.COVER, Tag.PUT, Tag.ABANDON)

_VISIBILITY_PHRASES = frozenset({
    "around you", "before you", "can be seen", "caught", "detected", "found", "identified", "in front of you",
    "in sight", "in view", "location", "lost", "noticed", "observed", "recognised", "recognized", "registered",
    "remain", "remained", "remaining", "remains", "seen", "showing", "sighted", "sighting", "spotted", "tracked",
    "visible",
})  # fmt: skip
"""After a noun, these make it the object of perception. Any other perception keyword makes it the agent."""


def has_unsupported_modifier(question: ParsedQuery, tags: Tags) -> bool:
    """Whether `tags` has a quantifier, a number or a restrictive word that no handler takes into account."""
    intent = find_explicit_intent(tags)
    if Tag.EMPTY in tags.keyword_tags and (
        question.action or question.is_past or intent not in (None, Intent.HOW_LONG)
    ):
        return not (tags.matches_shape("^HOW_LONG has") and Tag.EVER not in tags.keyword_tags)
    if (question.subject or question.action) and not {"else", "but"}.isdisjoint(tags.words[1:]):
        return True
    if intent is Intent.HOW_LONG and tags.has_word("total", "altogether", "overall", "each"):
        return True
    if question.number is not None and not question.is_yes_no and intent is not Intent.COUNT:
        return True
    # A location, a count or a summary covers every match already.
    is_exhaustive = intent in (Intent.WHERE, Intent.COUNT) or Tag.HAPPEN in tags.keyword_tags
    return not set(question.modifiers) <= ({"all", "every"} if is_exhaustive else set())


def ignores_content_word(question: ParsedQuery, tags: Tags) -> bool:
    """Whether some word of `tags` fills no slot that the handler of `question.intent` reads."""
    checks = [_has_third_party_perception, _has_unsupported_ordinal, _is_unparsed_claim]
    # A reply to "where" states a position, so it affirms no verb or location of the question.
    if question.intent is not Intent.WHERE:
        checks += [_has_extra_verb, _has_unsupported_verb, _has_unfilled_role, _has_unsupported_location]
    elif question.subject and question.subject.is_mover and tags.has_word(*POSTURE_VERBS):
        return True
    return bool(find_unbound_words(question.intent, tags)) or any(check(question, tags) for check in checks)


def _is_unparsed_claim(question: ParsedQuery, tags: Tags) -> bool:
    """Whether it is a yes/no question about a particular object or person, which only the grammar may parse."""
    if not question.is_yes_no or question.intent not in (Intent.EXISTS, Intent.CHANGED) or question.subject is None:
        return False
    is_particular = question.is_definite or any(
        mention.subject.labels == PERSON.labels
        and (mention.determiner in DEFINITE or mention.subject.noun not in ANYONE)
        for mention in tags.mentions
    )
    return is_particular and not tags.matches_shape("SEE|FIND")


def _has_third_party_perception(question: ParsedQuery, tags: Tags) -> bool:
    """Whether a person in view is the agent of a perception verb: "what did he look at?"."""
    is_third_party = False
    for index, token in enumerate(tags.tokens):
        if token.symbol in ("MOVER", Tag.WHO):
            is_third_party = True
        elif token.symbol in (Tag.ACTOR, Tag.SCENE) or "you" in token.text.split() or token.text.startswith("i "):
            is_third_party = False
        elif is_third_party and token.symbol in (Tag.SEE, Tag.FIND, Tag.READ):
            has_object = any(token.symbol in ("OBJECT", "MOVER") for token in tags.tokens[index:])
            if token.text not in _VISIBILITY_PHRASES or has_object:
                return True
    return False


def _has_unsupported_ordinal(question: ParsedQuery, tags: Tags) -> bool:
    intent = question.intent
    ranked_symbols = {
        following.symbol
        for token, following in pairwise(tags.tokens)
        if token.symbol == Tag.FIRST or token.text in ORDINALS
    }
    if intent in (Intent.WHERE, Intent.SEE, Intent.COUNT, Intent.EXISTS, Intent.SUMMARY, Intent.HOW_OFTEN):
        return bool(ranked_symbols & {"OBJECT", "MOVER"}) or (question.ordinal or 1) > 1
    is_verb = not question.action and any(token.text.startswith(("start", "beg")) for token in tags.tokens)
    return is_verb or ("MOVER" in ranked_symbols and question.actor is not None and question.anchor is None)


def _has_extra_verb(question: ParsedQuery, tags: Tags) -> bool:
    """Whether there are two verbs, of which `question.action` holds one."""
    actions = tags.keyword_tags & {*ACTIONS, Tag.LEAVE}
    if Tag.HAPPEN in tags.keyword_tags and question.intent is Intent.WHEN and tags.matches_shape("OBJECT"):
        return question.action is None
    is_joined = any(token.text == "and" and verb.symbol in actions for token, verb in pairwise(tags.tokens))
    return len(actions) > 1 and actions not in (_SEQUENTIAL_ACTIONS if is_joined else _COMPOUND_ACTIONS)


def _has_unsupported_verb(question: ParsedQuery, tags: Tags) -> bool:
    intent, subject, action = question.intent, question.subject, question.action
    verbs = {word for index, word in enumerate(tags.words) if not index or tags.words[index - 1] not in DETERMINERS}
    is_mover = subject is not None and subject.is_mover
    is_idiom = tags.matches_shape("ARRIVE|ABANDON|BEFORE|HAPPEN") or (is_mover and tags.words[-2:] == ["in", "use"])
    has_manner = bool(verbs & MANNER_VERBS) and not is_idiom
    has_posture = (
        bool(verbs & POSTURE_VERBS) and tags.matches_shape("MOVER|WHO") and not tags.matches_shape("SEE|ABANDON|LEAVE")
    )
    is_ingestion = Tag.GO in tags.keyword_tags and not CONSUMABLE_WORDS.isdisjoint(tags.words)
    is_habitual = intent is Intent.WHEN and tags.has_word("does") and not action
    is_hypothetical = tags.matches_shape("(HOW_MANY|WHEN|WHAT) ([A-Z]+ )?(can|could|would)") and bool(
        action or intent is Intent.WHEN
    )
    is_search = (
        tags.matches_shape("(OBJECT|MOVER) ([a-z]+ )?FIND") and intent is Intent.COUNT and not tags.has_word("you")
    )
    if has_manner or has_posture or is_ingestion or is_habitual or is_hypothetical or is_search:
        return True
    if intent is Intent.HOW_LONG and (action not in _DURATIVE_ACTIONS or Tag.BEFORE in tags.keyword_tags):
        return True
    if subject is None or not is_mover:
        return False
    # People are anonymous, so nobody is known to be new, missing or back.
    needs_identity = tags.has_word("new", "missing") or (action is Tag.RETURN and subject.labels == PERSON.labels)
    return needs_identity or action not in _MOVER_ACTIONS


def _has_unfilled_role(question: ParsedQuery, tags: Tags) -> bool:
    """Whether the question has a participant besides its subject: "what did the dog take?", "what moved the cup?"."""
    if (subject := question.subject) is None:
        return False
    if subject.is_mover and question.action and Tag.ANYTHING in tags.keyword_tags:
        return True
    if (
        Tag.WHAT not in tags.keyword_tags
        or find_explicit_intent(tags)
        or question.intent not in (Intent.CHANGED, Intent.EXISTS)
    ):
        return False
    asks_for_subtype = tags.has_word("kind", "kinds", "sort") and len(subject.labels) == 1
    return asks_for_subtype or not tags.matches_shape("WHAT (((is|was) )?(FIRST|LAST) )?(OBJECT|MOVER)")


def _has_unsupported_location(question: ParsedQuery, tags: Tags) -> bool:
    if (location := question.location) is None:
        return False
    is_mover = question.subject is not None and question.subject.is_mover
    if len(set(tags.locations)) > 1 or location.relation is Relation.OCCLUDING:
        return True
    # An event has one position, and the side by which someone enters or leaves is not part of it.
    wrong_direction = Direction.TO if question.action is Tag.GO else Direction.FROM
    if question.action not in (None, Tag.MOVE, Tag.HOLD) and location.direction is wrong_direction:
        return True
    # "To the left" may name a heading.
    if (
        location.cells
        and location.direction
        and (is_mover or (location.direction is Direction.TO and len(location.cells) > 1))
    ):
        return True
    if location.landmark is None:
        return False
    is_containment = location.relation is Relation.IN and question.intent is not Intent.SEE
    is_mover_duration = question.intent is Intent.HOW_LONG and is_mover
    return is_containment or is_mover_duration or (question.is_yes_no and question.action is not None)
