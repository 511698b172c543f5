"""The services that a conversation uses. They are properties so that a question loads only the ones it needs."""

from typing import TYPE_CHECKING, Protocol

from argus_live.tools.context import ToolContext

if TYPE_CHECKING:
    from argus_live.alerts.inbox import AlertInbox
    from argus_live.alerts.service import AlertRuleService
    from argus_live.states.queries import StateQueries
    from argus_live.states.service import StateService


class DialogServices(ToolContext, Protocol):
    @property
    def alert_rules(self) -> "AlertRuleService": ...

    @property
    def inbox(self) -> "AlertInbox": ...

    @property
    def states(self) -> "StateService": ...

    @property
    def state_queries(self) -> "StateQueries": ...

    def catch_up(self) -> None:
        """Process the cameras' pending frames, so that the event log is current. Blocks."""
