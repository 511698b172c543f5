"""Routes a turn to a command or a question handler, without an LLM. A partial parse is never answered."""

import re
from dataclasses import dataclass, replace

from argus_live.core.messages import Answer
from argus_live.dialog.commands import (
    alerts,
    color_search,
    enrollment,
    small_talk,
    states,
    status,
    transcripts,
    verification,
)
from argus_live.dialog.commands.context import Command, DestructiveCommand, Turn
from argus_live.dialog.questions.abstention import CANNOT_TELL, abstain, get_current_view
from argus_live.dialog.questions.context import HandlerResult, QueryContext
from argus_live.dialog.questions.dispatch import handle_at_recording_end, handle_question, merge_results
from argus_live.dialog.services import DialogServices
from argus_live.nlg.phrases import join_sentences
from argus_live.nlu.intents import DialogState, Intent, ParsedQuery
from argus_live.nlu.language import is_foreign_language
from argus_live.nlu.normalization import normalize_text
from argus_live.nlu.noun_phrases import find_noun_phrases
from argus_live.nlu.parser import ParseResult, parse_turn
from argus_live.nlu.slot_parsers import as_proper_name
from argus_live.nlu.tagger import Tagger
from argus_live.nlu.tags import Tags
from argus_live.queries.entity_resolver import Entity
from argus_live.queries.models import NounPhrase
from memory.errors import ArgusError

ENGLISH_ONLY = "I only understand English without a language model."

DIALOG_STATE_TIMEOUT_S = 600.0
"""The time after which "it" and "yes" no longer refer to the previous answer."""

_LISTING_INTENTS = (Intent.SEE, Intent.SUMMARY, Intent.COUNT, Intent.BRIEF, Intent.VERIFY)
_COMMAND_PARSERS = (
    enrollment.parse_command,
    alerts.parse_command,
    states.parse_command,
    transcripts.parse_command,
    verification.parse_command,
    status.parse_command,
    small_talk.parse_command,
)


@dataclass(frozen=True, slots=True)
class RequestScope:
    source: str | None = None
    """The source that the question is limited to."""
    is_recording_end: bool = False
    """Whether the question is evaluated at the end of a file instead of at the current time."""


UNSCOPED = RequestScope()


class IntentRouter:
    """Holds the dialog state of one conversation."""

    def __init__(self, services: DialogServices, *, can_confirm: bool = False) -> None:
        self._services, self._can_confirm = services, can_confirm
        self._dialog_state, self._last_turn_time = DialogState(), 0.0
        self._deferred: tuple[tuple[str, float, RequestScope], HandlerResult] | None = None
        """The arguments of the last `answer` call that deferred to a vision model, with the reply that it withheld."""

    def answer(self, question: str, as_of: float, scope: RequestScope = UNSCOPED) -> Answer | None:
        """Return None if `question` was not fully parsed, or if it needs a vision model."""
        turn, self._deferred = self._build_turn(question, as_of, scope.source), None
        if command := _parse_command(turn):
            return self._execute_command(turn, command)
        parse_result = parse_turn(question, turn.tagger, turn.dialog_state)
        if (
            not _is_directly_answerable(parse_result)
            or (result := self._handle_questions(turn, parse_result.questions, scope)) is None
        ):
            return None
        if result.needs_vision:
            self._deferred = (question, as_of, scope), result
            return None
        return self._commit(turn, parse_result.questions[-1], result)

    def answer_fallback(self, question: str, as_of: float, scope: RequestScope = UNSCOPED) -> Answer:
        """Reply without an LLM to a question that `answer` declined: related facts and evidence, but no verdict."""
        turn, deferred, self._deferred = self._build_turn(question, as_of, scope.source), self._deferred, None
        if (
            command := states.parse_untaught_question(turn)
            or small_talk.parse_fallback_command(turn)
            or color_search.parse_command(turn)
        ):
            return self._execute_command(turn, command)
        parse_result = parse_turn(question, turn.tagger, turn.dialog_state)
        if command := small_talk.find_matching_note(turn, parse_result.unknown_words):
            return self._execute_command(turn, command)
        if not parse_result.is_complete and is_foreign_language(question):
            return Answer(ENGLISH_ONLY)
        is_deferred = deferred and deferred[0] == (question, as_of, scope)
        if parse_result.questions and not parse_result.unknown_words:
            result = (
                deferred[1] if deferred and is_deferred else self._handle_questions(turn, parse_result.questions, scope)
            )
            if result:
                notes = [
                    f'I took "{input_phrase}" to mean {name}'
                    for input_phrase, name in parse_result.fuzzy_matches.items()
                ]
                evidence = result.answer.evidence or get_current_view(
                    self._build_context(turn, parse_result.questions[-1])
                )
                answer = replace(result.answer, text=join_sentences(*notes, result.answer.text), evidence=evidence)
                return self._commit(turn, parse_result.questions[-1], replace(result, answer=answer))
        if command := transcripts.find_quotation(turn):
            return self._execute_command(turn, command)
        return self._abstain(turn, parse_result)

    def is_complete_request(self, question: str) -> bool:
        """Whether `question` is complete, for endpointing. It has no side effects."""
        turn = replace(self._build_turn(question, self._services.app_context.now()), dialog_state=self._dialog_state)
        if _parse_command(turn):
            return True
        parse_result = parse_turn(question, turn.tagger, turn.dialog_state)
        return parse_result.is_complete and not parse_result.tags[-1].is_unfinished

    def can_answer(self, question: str) -> bool:
        """Whether `answer` or `answer_fallback` would consume every word of `question`. It has no side effects."""
        turn = self._build_turn(question, self._services.app_context.now())
        if (
            _parse_command(turn)
            or states.parse_untaught_question(turn)
            or small_talk.parse_fallback_command(turn)
            or color_search.parse_command(turn)
        ):
            return True
        parse_result = parse_turn(question, turn.tagger, turn.dialog_state)
        return bool(
            (parse_result.questions and not parse_result.unknown_words)
            or small_talk.find_matching_note(turn, parse_result.unknown_words)
        )

    def describe_loss(self, question: str) -> str | None:
        """Describe the user data that `question` would discard, if any. It has no side effects."""
        command = _parse_command(self._build_turn(question, self._services.app_context.now()))
        return command.describe_loss() if isinstance(command, DestructiveCommand) else None

    def _build_turn(self, question: str, as_of: float, source: str | None = None) -> Turn:
        dialog_state = (
            self._dialog_state if abs(as_of - self._last_turn_time) < DIALOG_STATE_TIMEOUT_S else DialogState()
        )
        return Turn(
            self._services,
            Tagger(self._services.app_context, as_of, source),
            as_of,
            question,
            normalize_text(question),
            dialog_state,
            self._can_confirm,
        )

    def _build_context(self, turn: Turn, question: ParsedQuery) -> QueryContext:
        return QueryContext(self._services, turn.tagger.vocabulary, question, turn.as_of)

    def _abstain(self, turn: Turn, parse_result: ParseResult) -> Answer:
        tags = parse_result.tags[-1] if parse_result.tags else Tags([], source=turn.tagger.default_source)
        time_range = (
            tags.time_range
            if tags.time_range and tags.time_range.start < min(tags.time_range.end, turn.as_of)
            else None
        )
        context = self._build_context(turn, ParsedQuery(Intent.WHERE, time_range=time_range, source=tags.source))
        phrases = find_noun_phrases(turn.text, turn.tagger.vocabulary)
        names = {name.casefold() for name in re.findall(r"(?<=\w )[A-Z][a-z]+", turn.raw_text)} & set(
            parse_result.unknown_words
        )
        phrases += [as_proper_name(NounPhrase(name, Entity(name))) for name in names]
        if result := abstain(context, phrases):
            return self._commit(turn, context.question, result)
        return Answer(f"{CANNOT_TELL} {small_talk.HINT}", evidence=get_current_view(context))

    def _handle_questions(self, turn: Turn, questions: list[ParsedQuery], scope: RequestScope) -> HandlerResult | None:
        try:
            contexts = (self._build_context(turn, parsed_query) for parsed_query in questions)
            replies = [
                handle_at_recording_end(query_context) if scope.is_recording_end else handle_question(query_context)
                for query_context in contexts
            ]
        except ArgusError as error:
            return HandlerResult(Answer(str(error)))
        return merge_results(list(filter(None, replies))) if all(replies) else None

    def _commit(self, turn: Turn, question: ParsedQuery, result: HandlerResult) -> Answer:
        """Make `result` the context of follow-up questions."""
        self._dialog_state, self._last_turn_time = _build_dialog_state(turn, question, result), turn.as_of
        return result.answer

    def _execute_command(self, turn: Turn, command: Command) -> Answer:
        try:
            answer = command()
        except ArgusError as error:
            answer = Answer(str(error))
        self._dialog_state, self._last_turn_time = replace(turn.dialog_state, answer=answer), turn.as_of
        if answer.objects and (name := answer.objects[0].name):
            subject = Tagger(self._services.app_context, turn.as_of).vocabulary.resolve(name)
            self._dialog_state = replace(self._dialog_state, subject=subject, object_id=answer.objects[0].id)
        return answer


def _parse_command(turn: Turn) -> Command | None:
    return next(filter(None, (recognize(turn) for recognize in _COMMAND_PARSERS)), None)


def _build_dialog_state(turn: Turn, question: ParsedQuery, result: HandlerResult) -> DialogState:
    dialog_state = DialogState(
        question.subject,
        question.determiner or "the",
        None,
        question,
        result.event.id if result.event else None,
        result.answer,
    )
    objects = result.answer.objects
    # After a list of objects, "it" has no unique referent.
    listed = question.others or (question.intent in _LISTING_INTENTS and len(objects) > 1)
    if listed or not objects:
        return dialog_state
    subject = question.subject or turn.tagger.vocabulary.resolve(objects[0].name or objects[0].label)
    return replace(dialog_state, subject=subject, object_id=objects[0].id)


def _is_directly_answerable(parse_result: ParseResult) -> bool:
    """Whether the parse is complete. An unknown subject is accepted only by the intents that can search for it."""
    unknown_subjects = (
        parsed_query
        for parsed_query in parse_result.questions
        if parsed_query.subject and not parsed_query.subject.is_known
    )
    return parse_result.is_complete and all(
        question.intent in (Intent.WHERE, Intent.VERIFY) for question in unknown_subjects
    )
