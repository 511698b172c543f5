"""Handles "are you sure?" by checking the previous answer against the recording, with local models."""

import re
from dataclasses import replace

from argus_live.core.messages import Answer
from argus_live.core.time.numbers import spell_number
from argus_live.dialog.commands.context import Command, Turn
from argus_live.nlg.events import ResponseGenerator
from argus_live.nlg.phrases import join_sentences, select_verb_form
from argus_live.nlu.intents import Intent, ParsedQuery
from argus_live.queries.models import Predicate
from argus_live.queries.object_listing import get_object
from argus_live.queries.sources import get_unwatched_start
from memory.models import Object, State
from memory.repositories.enrollments import BUILTIN_LABEL

_VERIFICATION_PATTERNS = (
    r"(?:are )?you (?:\w+ly |quite |100 )?(?:sure|certain|positive)(?: (?:about|of|it|they|that|there) .+)?",
    r"really|seriously|sure|how sure are you|is that (?:right|true|correct)",
    r"(?:that is|you are) (?:wrong|not right)|i do not (?:see|believe) (?:it|them|you)",
    r"(?:double ?check|verify|confirm|recheck)(?: that| it)?|(?:check|look|count|try)(?: that| it| them)? again",
    r"(?:have|take) (?:another|a second|a closer) look",
)
_VERIFICATION_REQUEST = re.compile(rf"(?:(?:but|and|really|can you|could you) )?(?:{'|'.join(_VERIFICATION_PATTERNS)})")


def parse_command(turn: Turn) -> Command | None:
    if not _VERIFICATION_REQUEST.fullmatch(turn.text) or (turn.text == "sure" and "?" not in turn.raw_text):
        return None
    answer, question = turn.dialog_state.answer, turn.dialog_state.question
    if answer is None:
        return None

    def verify_answer() -> Answer:
        from argus_live.tools.video_range import NoFootageError

        try:
            return _verify_answer(turn, answer, question)
        except NoFootageError:
            return replace(
                answer, text="It's what my log says. I can't look again, as I have no recording of that time."
            )

    return verify_answer


def _verify_answer(turn: Turn, answer: Answer, question: ParsedQuery | None) -> Answer:
    if question and question.proposition and question.proposition.predicate is Predicate.PRESENT:
        question = replace(question, intent=Intent.EXISTS)
    subject, obj = turn.dialog_state.subject, next(iter(answer.objects), None)
    is_instantaneous = question and not (
        question.action or question.anchor or (question.is_past and not question.time_range)
    )
    if question and is_instantaneous and question.intent in (Intent.COUNT, Intent.EXISTS) and not question.location:
        is_single_instant = question.time_range is None or question.time_range.instant is not None
        if (
            is_single_instant
            and subject
            and len(subject.labels) == 1
            and not subject.names
            and subject.labels != {BUILTIN_LABEL}
        ):
            return _verify_count(turn, answer, question, *subject.labels)
    current = get_object(turn.services.app_context, obj.id, turn.as_of) if obj else None
    if (
        current
        and obj
        and question
        and question.intent in (Intent.WHERE, Intent.EXISTS)
        and current.box == obj.box
        and not question.time_range
    ):
        return _verify_presence(turn, current, question)
    if not answer.evidence:
        return Answer("It's all that my log shows. I can miss things that are small, covered or out of view.")
    evidence_range = answer.evidence[0]
    time_text = (
        ResponseGenerator(turn.services.app_context, turn.as_of)
        .describe_time(evidence_range.start, evidence_range.source)
        .removeprefix("at ")
    )
    return replace(
        answer, text=f"That's what I logged. To check, replay the recording from {time_text}.", candidates=()
    )


def _verify_presence(turn: Turn, obj: Object, question: ParsedQuery) -> Answer:
    from argus_live.tools.inspection import look_again

    check = look_again(turn.services, turn.as_of, obj.id)
    subject = ResponseGenerator(
        turn.services.app_context, turn.as_of, turn.dialog_state.subject, question.is_owned
    ).describe_object(obj)
    verb = select_verb_form(subject, "is", "are")
    if check.there is None:
        text = "I looked again, but the picture doesn't settle it"
    elif check.there and obj.probable:
        text = f"I looked again, and the thing is there, but I can't be sure that it's {subject}"
    elif check.agrees:
        text = f"yes. I looked again, and {subject} {verb} {'there' if check.there else 'not there any more'}"
    elif obj.state is State.GONE:
        text = f"no. I looked again, and that place looks as it did when {subject} lay there"
    else:
        text = f"no. I looked again, and {subject} {verb} {'still' if check.there else 'no longer'} at that place"
    return Answer(join_sentences(text), objects=(obj,), evidence=(check.evidence,))


def _verify_count(turn: Turn, answer: Answer, question: ParsedQuery, label: str) -> Answer:
    from argus_live.tools.inspection import count_objects

    sources = [source for source in turn.tagger.sources if source.is_selected_by(question.source)]
    timestamp = min(question.time_range.last_instant, turn.as_of) if question.time_range else turn.as_of
    counts = [
        count_objects(turn.services, turn.as_of, source.name, label, timestamp)
        for source in sources
        if get_unwatched_start(turn.services.app_context, source, timestamp) is None
    ]
    if not counts:
        return Answer("I can't check, as I wasn't watching then.")
    total = sum(count.usual for count in counts)
    count_text = f"I looked again and counted {spell_number(total) if total else 'none'}"
    text = (
        join_sentences("yes", count_text)
        if total == answer.count
        else join_sentences("not quite", f"{count_text}, so one of my two counts is off")
    )
    return Answer(text, objects=answer.objects, count=total, evidence=tuple(count.evidence for count in counts))
