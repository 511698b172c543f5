"""A session's state, captions and errors, sent on the WebRTC data channel. docs/voice.md lists the messages."""

import json
import time
from collections.abc import Callable
from typing import Literal

from aiortc import RTCDataChannel

SessionState = Literal["loading", "listening", "hearing", "thinking", "speaking", "failed"]
TurnStage = Literal["paused", "recognised", "asked", "answered", "synthesised"]

MAX_BUFFERED_BYTES = 64_000
"""Messages are dropped while the channel's send buffer exceeds this."""


class StatusChannel:
    def __init__(self, publish_notice: Callable[[str], None]) -> None:
        self._publish_notice = publish_notice
        self._channel: RTCDataChannel | None = None
        self._latest_values: dict[str, object] = {}
        self._stages: dict[TurnStage, float] = {}

    def attach(self, channel: RTCDataChannel) -> None:
        """The channel opens after the audio starts, so the latest values are replayed to it."""
        self._channel = channel
        for kind, value in self._latest_values.items():
            self._send(kind, value)

    def set_state(self, state: SessionState) -> None:
        self._send_if_changed("state", state)

    def set_caption(self, text: str) -> None:
        self._send_if_changed("caption", text)

    def report_error(self, text: str) -> None:
        self._publish_notice(text)
        self._latest_values["error"] = text
        self._send("error", text)

    def record_stage(self, stage: TurnStage) -> None:
        """Record the time at which a turn reached `stage`. The last stage sends all the times."""
        self._stages[stage] = time.time()
        if stage == "synthesised":
            self._send("stages", self._stages)

    def _send_if_changed(self, kind: str, value: object) -> None:
        if self._latest_values.get(kind, "") != value:
            self._latest_values[kind] = value
            self._send(kind, value)

    def _send(self, kind: str, value: object) -> None:
        if self._channel and self._channel.readyState == "open" and self._channel.bufferedAmount < MAX_BUFFERED_BYTES:
            self._channel.send(json.dumps({kind: value}))
