"""Classifies the intent of a tagged question, or rejects it."""

from dataclasses import replace

from argus_live.nlu.constructions import find_unbound_words
from argus_live.nlu.coreference import is_follow_up, resolve_follow_up
from argus_live.nlu.intents import Anchor, DialogState, Intent, ParsedQuery
from argus_live.nlu.keywords import DETERMINERS, Tag
from argus_live.nlu.rejection_rules import has_unsupported_modifier, ignores_content_word
from argus_live.nlu.slot_filling import AUX, INTERROGATIVE_INTENTS, fill_slots, find_explicit_intent, is_imperative
from argus_live.nlu.tags import Tags
from argus_live.queries.entity_resolver import PERSON, Entity

_UNFINISHED = DETERMINERS - {"this", "that", "these", "those", "any", "her"} | {"and", "of", "but", "or", "i", "if"}
"""Words that cannot end a complete question."""


def build_query(tags: Tags, dialog_state: DialogState | None = None) -> ParsedQuery | None:
    """Return the query of `tags`, or None. The caller must check `tags.unknown_words`."""
    unfinished = not tags.time_range and (not tags.words or tags.words[-1] in _UNFINISHED)
    if unfinished or Tag.BEYOND in tags.keyword_tags or is_imperative(tags):
        return None
    question = fill_slots(tags)
    if Tag.EMPTY in tags.keyword_tags and question.subject != PERSON:
        return None
    if has_unsupported_modifier(question, tags):
        return None
    if dialog_state and dialog_state.question and is_follow_up(question, tags):
        follow_up = resolve_follow_up(question, find_explicit_intent(tags), dialog_state, dialog_state.question)
        return follow_up if follow_up and not find_unbound_words(follow_up.intent, tags) else None
    if dialog_state and dialog_state.subject and _refers_back(question, tags):
        question = replace(
            question, subject=dialog_state.subject, object_id=dialog_state.object_id, determiner=dialog_state.determiner
        )
    if (intent := find_explicit_intent(tags) or _infer_intent(question, tags)) is None:
        return None
    question = _refine_query(replace(question, intent=intent), tags)
    if ignores_content_word(question, tags):
        return None
    return question if _is_complete(question, tags) else None


def _refers_back(question: ParsedQuery, tags: Tags) -> bool:
    """Whether the subject is the previous one ("where is it?", "how many now?"). A dummy "it" does not count."""
    if (
        question.subject
        or Tag.ANYTHING in question.keyword_tags
        or (Tag.READ in question.keyword_tags and question.source)
    ):
        return False
    if find_explicit_intent(tags):
        return Tag.IT in question.keyword_tags or not question.action
    return Tag.IT in question.keyword_tags and (
        tags.has_word("to") or not tags.matches_shape("HAPPEN IT|WHAT (is|was) IT [A-Z]+")
    )


def _infer_intent(question: ParsedQuery, tags: Tags) -> Intent | None:
    """Infer the intent of a question with no interrogative such as where, when or how many."""
    keyword_tags, subject = question.keyword_tags, question.subject
    if (
        subject
        and not question.is_yes_no
        and tags.has_word("time", "sighting")
        and keyword_tags & {Tag.FIRST, Tag.LAST}
    ):
        return Intent.WHEN
    if Tag.HAPPEN in keyword_tags and question.action in (None, Tag.GO) and not tags.has_word("missing"):
        return Intent.SUMMARY if subject else _infer_activity_intent(question, tags)
    if not subject:
        return _infer_scene_intent(question, tags)
    # Any words after "a" or "my" pass for a name, so "that's my fault" needs more to make it a question.
    is_request = tags.matches_shape(f"^({AUX}|WHETHER)|SEE|FIND|^OBJECT$|SCENE")
    if not subject.is_known and (not is_request or tags.words[0] in ("this", "that", "these", "those", "it", "they")):
        return None
    if Tag.FIND in keyword_tags and (question.is_definite or not question.is_yes_no):
        return Intent.WHERE
    return _infer_action_intent(question, tags) if question.action else _infer_entity_intent(question, subject, tags)


def _infer_activity_intent(question: ParsedQuery, tags: Tags) -> Intent:
    if (
        question.is_present
        and not question.time_range
        and (Tag.NOW in question.keyword_tags or tags.has_word("visible", "view"))
    ):
        return Intent.SEE
    return Intent.CHANGED if question.keyword_tags & {Tag.FIRST, Tag.LAST, Tag.JUST} else Intent.SUMMARY


def _infer_entity_intent(question: ParsedQuery, subject: Entity, tags: Tags) -> Intent | None:
    keyword_tags = question.keyword_tags
    if tags.matches_shape("^WHAT [a-z]+ OBJECT$") or (Tag.WHAT in keyword_tags and question.is_definite):
        return Intent.WHERE if tags.words[-1] in ("on", "near", "to", "beside", "by") else None
    if tags.has_word("total", "number", "amount") and not question.is_yes_no:
        return Intent.COUNT
    any_one = not question.is_definite and (
        question.determiner or subject.is_mover or keyword_tags & {Tag.WHAT, Tag.SEE}
    )
    if question.is_yes_no or any_one:
        target = question.is_definite and Tag.SEE in keyword_tags and tags.has_word("seen", "spotted", "noticed", "did")
        return Intent.WHERE if target and not question.time_range and not subject.is_mover else Intent.EXISTS
    return (
        None
        if tags.has_word("describe", "description") or tags.matches_shape("is|are|was|were|do|does|did")
        else Intent.WHERE
    )


def _infer_scene_intent(question: ParsedQuery, tags: Tags) -> Intent | None:
    keyword_tags, time_range = question.keyword_tags, question.time_range
    if question.action:
        return (
            Intent.CHANGED
            if keyword_tags & {Tag.WHAT, Tag.ANYTHING, Tag.LAST} or question.is_yes_no or time_range
            else None
        )
    # "What is this?" is about what is being held.
    if tags.matches_shape("^WHAT (is|are) IT$") or (
        tags.matches_shape("^WHAT (is|are) ANYTHING$") and tags.has_word("this", "these")
    ):
        return Intent.CHANGED
    # "Is it dark?", "is everything ok?"
    if Tag.IT in keyword_tags or (tags.matches_shape("^(is|are) ANYTHING$") and not tags.has_word("in", "out")):
        return None
    # "Tell me everything", "what's the latest?", "tell me about today".
    all_of_it = (tags.matches_shape("^ANYTHING( EVER)?$") and not question.is_yes_no) or (
        tags.has_word("everything") and question.is_past
    )
    only_a_time = time_range and keyword_tags <= {Tag.WHAT} and tags.has_word("tell", "what")
    if (all_of_it or only_a_time or tags.matches_shape("^WHAT is LAST$")) and not (time_range and time_range.instant):
        return Intent.SUMMARY
    is_visual_question = (
        keyword_tags & {Tag.SEE, Tag.ANYTHING, Tag.SCENE}
        or "LOCATION" in tags.shape
        or tags.matches_shape("WHAT (do|have)$")
    )
    is_request = keyword_tags & {Tag.WHAT, Tag.SEE, Tag.ANYTHING, Tag.FIND} or tags.has_word("tell", "show")
    return Intent.SEE if is_visual_question and is_request else None


def _infer_action_intent(question: ParsedQuery, tags: Tags) -> Intent:
    """ "Did I leave my keys here?" and "my keys are gone" are location questions."""
    if question.is_definite and question.action is Tag.PUT and Tag.ACTOR in question.keyword_tags:
        return Intent.WHERE if not question.location else Intent.EXISTS
    stated = not tags.matches_shape(f"^{AUX}|WHAT|WHO|WHETHER")
    return Intent.WHERE if stated and question.is_definite and question.action is Tag.GO else Intent.CHANGED


def _refine_query(question: ParsedQuery, tags: Tags) -> ParsedQuery:
    """Correct the intent and slots of idiomatic forms."""
    if question.intent is Intent.WHERE:
        return _refine_location_query(question, tags)
    # "Did I leave it on the table?" asks whether it is there.
    if question.intent is Intent.EXISTS and question.action is Tag.PUT:
        return replace(question, action=None, is_past=False)
    if question.intent is not Intent.CHANGED:
        return question
    # In "what did the second person take?", it is people who are counted.
    if question.subject != PERSON and (
        tags.matches_shape("FIRST MOVER") or (tags.ordinal and tags.matches_shape("MOVER"))
    ):
        visitor = ParsedQuery(Intent.WHEN, subject=PERSON, action=Tag.ARRIVE, ordinal=question.ordinal)
        return replace(
            question, ordinal=None, keyword_tags=question.keyword_tags - {Tag.FIRST}, anchor=Anchor("during", visitor)
        )
    # "What moved just now?" wants the last move, even if it was a little earlier.
    if question.time_range and question.time_range.is_just_now and not question.is_yes_no:
        question = replace(question, time_range=None, is_past=True)
    verbless = not (question.action or question.subject or Tag.HAPPEN in question.keyword_tags)
    return replace(question, action=Tag.HOLD) if verbless else question


def _refine_location_query(question: ParsedQuery, tags: Tags) -> ParsedQuery:
    """Correct "where is everything?", "where did it come from?", "where has it been?" and "earlier"."""
    keyword_tags = question.keyword_tags
    if not question.subject and Tag.ANYTHING in keyword_tags:
        return replace(question, intent=Intent.CHANGED if question.action else Intent.SEE)
    if tags.has_word("from") and not question.location:
        return replace(question, keyword_tags=keyword_tags | {Tag.BEFORE})
    if tags.matches_shape("WHERE (has|have) (OBJECT|IT) been( EVER)?$"):
        return replace(question, intent=Intent.SUMMARY)
    return (
        replace(question, keyword_tags=keyword_tags - {Tag.BEFORE})
        if question.action is Tag.PUT and tags.has_word("earlier")
        else question
    )


def _is_complete(question: ParsedQuery, tags: Tags) -> bool:
    """Whether the intent has what it needs, and nothing is left over that would change its meaning."""
    intent, keyword_tags, subject = question.intent, question.keyword_tags, question.subject
    if len(
        {INTERROGATIVE_INTENTS[keyword_tag] for keyword_tag in keyword_tags if keyword_tag in INTERROGATIVE_INTENTS}
    ) > 1 and not (tags.has_word("and") or tags.matches_shape("WHEN .*WHERE")):
        return False
    if question.others and not (tags.has_word("and", "or") and intent in (Intent.WHERE, Intent.EXISTS, Intent.COUNT)):
        return False
    if Tag.AFTER in keyword_tags and not (intent is Intent.WHERE and question.action):
        return False
    if subject:
        # "Is the cup real?" and "how long is the table?" ask about an attribute, not about presence.
        of_presence = (
            question.action
            or question.time_range
            or question.source
            or tags.matches_shape("SCENE|SEE|LOCATION|NOW|FIND|been")
        )
        switched_on = tags.words[-1:] == ["on"] and not subject.is_mover
        if intent is Intent.EXISTS and question.is_definite and not subject.is_mover:
            return bool(of_presence) and not switched_on
        if intent is Intent.HOW_LONG and question.is_present:
            return bool(of_presence)
        return not (
            intent is Intent.WHEN and question.is_present and tags.has_word("coming", "leaving", "arriving", "going")
        )
    if intent in (Intent.SEE, Intent.SUMMARY, Intent.READ):
        return True
    if intent is Intent.CHANGED:
        return Tag.IT not in keyword_tags or Tag.WHAT in keyword_tags or Tag.ANYTHING in keyword_tags
    timed = intent is Intent.WHEN and question.action and not keyword_tags & {Tag.ACTOR, Tag.IT}
    return bool(
        intent is not Intent.WHERE
        and (timed or (keyword_tags & {Tag.ANYTHING, Tag.HAPPEN} and Tag.IT not in keyword_tags))
    )
