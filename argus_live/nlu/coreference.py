"""Resolves elliptical follow-up questions: "and before that?", "what about the mug?", "when?"."""

from dataclasses import replace

from argus_live.nlu.intents import DialogState, Intent, ParsedQuery
from argus_live.nlu.keywords import Tag
from argus_live.nlu.tags import Tags

_STEPS = {Tag.BEFORE, Tag.AFTER}
_MODIFIERS = {
    Tag.AGAIN,
    Tag.NOW,
    Tag.EVER,
    Tag.FIRST,
    Tag.LAST,
    Tag.SCENE,
    Tag.RATHER,
    *_STEPS,
}
_BARE = r"^(WHEN|WHERE|HOW_LONG|HOW_OFTEN|HOW_MANY)( (is|was|did))?( IT)?( HAPPEN)?$"


def is_follow_up(question: ParsedQuery, tags: Tags) -> bool:
    """Whether it lacks a verb or a subject of its own."""
    keyword_tags = question.keyword_tags
    if keyword_tags & _STEPS and not question.subject and not question.time_range:
        return keyword_tags <= _MODIFIERS | {Tag.WHAT, Tag.WHO} or (
            tags.has_word("that", "then", "next") and Tag.IT not in keyword_tags
        )
    if tags.matches_shape(_BARE) and not tags.matches_shape("WHERE"):
        return True
    if not keyword_tags <= _MODIFIERS or tags.matches_shape("[a-z]+"):
        return False
    if Tag.AGAIN in keyword_tags or tags.words[:1] == ["and"] or Tag.RATHER in keyword_tags:
        return True
    return not question.subject and bool(question.time_range or Tag.NOW in keyword_tags)


def resolve_follow_up(
    new: ParsedQuery, asked_intent: Intent | None, dialog_state: DialogState, last: ParsedQuery
) -> ParsedQuery | None:
    """Return `last` with the slots of `new` applied, or None if that changes nothing."""
    if last.intent is Intent.AGGREGATE and (asked_intent or new.keyword_tags & _STEPS or new.ordinal):
        return None
    if last.intent is Intent.VERIFY and (asked_intent or new.keyword_tags & _STEPS or new.ordinal or new.others):
        last = replace(last, intent=Intent.CHANGED if last.action else Intent.EXISTS, proposition=None)
    if new.keyword_tags & _STEPS:
        return _resolve_temporal_step(new, asked_intent, dialog_state, last)
    repeated_query = replace(
        last, step_from=None, keyword_tags=last.keyword_tags - {*_STEPS, Tag.NOW, Tag.WHO} | new.keyword_tags
    )
    if asked_intent:
        is_single = asked_intent not in (Intent.COUNT, Intent.HOW_OFTEN)
        action = last.action or (
            Tag.PUT
            if last.intent is Intent.WHERE and asked_intent is Intent.WHEN and last.keyword_tags & _STEPS
            else None
        )
        return replace(
            repeated_query, intent=asked_intent, is_yes_no=False, action=action,
            subject=dialog_state.subject if is_single else last.subject,
            object_id=dialog_state.object_id if is_single else None,
        )  # fmt: skip
    if new.subject:
        repeated_query = replace(
            repeated_query, subject=new.subject, others=new.others, object_id=None, determiner=new.determiner
        )
    if new.time_range or Tag.NOW in new.keyword_tags:
        repeated_query = replace(
            repeated_query, time_range=new.time_range, anchor=None, is_past=new.time_range is not None
        )
    repeated_query = replace(
        repeated_query, location=new.location or repeated_query.location, source=new.source or repeated_query.source
    )
    repeated_query = replace(
        repeated_query, ordinal=None if Tag.LAST in new.keyword_tags else new.ordinal or repeated_query.ordinal
    )
    return (
        None
        if replace(repeated_query, keyword_tags=last.keyword_tags) == last and Tag.NOW not in new.keyword_tags
        else repeated_query
    )


def _resolve_temporal_step(
    new: ParsedQuery, asked_intent: Intent | None, dialog_state: DialogState, last: ParsedQuery
) -> ParsedQuery | None:
    keyword_tags = last.keyword_tags - _STEPS - {Tag.NOW} | new.keyword_tags & _STEPS
    repeated_query = replace(
        last,
        keyword_tags=keyword_tags,
        time_range=None,
        anchor=None,
        ordinal=None,
        is_yes_no=False,
        step_from=dialog_state.event,
    )
    if (asked_intent or last.intent) is Intent.WHERE and Tag.HAPPEN not in new.keyword_tags and not new.action:
        return replace(
            repeated_query, intent=Intent.WHERE, subject=dialog_state.subject, object_id=dialog_state.object_id
        )
    if dialog_state.event is None:
        return None
    if Tag.HAPPEN in new.keyword_tags or new.action or last.intent is Intent.SUMMARY:
        return replace(repeated_query, intent=Intent.CHANGED, action=new.action, subject=None, object_id=None)
    if last.intent in (Intent.WHEN, Intent.CHANGED) or (last.subject and last.subject.is_mover):
        return replace(repeated_query, intent=Intent.CHANGED if last.intent is Intent.CHANGED else Intent.WHEN)
    return None
