"""The input and output types of command parsers."""

from collections.abc import Callable
from dataclasses import dataclass

from argus_live.core.messages import Answer
from argus_live.dialog.services import DialogServices
from argus_live.nlu.intents import DialogState
from argus_live.nlu.tagger import Tagger


@dataclass(frozen=True, slots=True)
class Turn:
    services: DialogServices
    tagger: Tagger
    as_of: float
    raw_text: str
    text: str
    """`raw_text`, normalized."""
    dialog_state: DialogState
    can_confirm: bool
    """Whether the client can send a yes or a no in a next turn."""


Command = Callable[[], Answer]
"""Executes a request. Parsing it has no side effects."""


@dataclass(frozen=True, slots=True)
class DestructiveCommand:
    """A `Command` that may discard user data. If it was spoken, it runs only after confirmation."""

    execute: Command
    describe_loss: Callable[[], str | None]
    """Returns a description of the data that would be discarded, or None if there is none."""

    def __call__(self) -> Answer:
        return self.execute()
