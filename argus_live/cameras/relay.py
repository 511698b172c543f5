"""Distribution of a camera's packets to live viewers."""

from argus_live.core.event_bus import EventBus
from processors.media.packets import Packet

MAX_GOP_BYTES = 16_000_000
"""A larger group of pictures is not buffered, and a new viewer waits for the next keyframe."""


class Relay:
    def __init__(self) -> None:
        self.packets = EventBus[Packet]()
        self._gop: list[Packet] = []
        self._bytes = 0

    def get_current_gop(self) -> list[Packet]:
        """Return the packets since the last keyframe, from which a viewer can start decoding immediately."""
        return self._gop.copy()

    def send(self, packet: Packet) -> None:
        if packet.keyframe:
            self._gop, self._bytes = [packet], 0
        elif self._gop:
            self._gop.append(packet)
        self._bytes += len(packet.data)
        if self._bytes > MAX_GOP_BYTES:
            self.clear()
        self.packets.send(packet)

    def clear(self) -> None:
        self._gop = []
