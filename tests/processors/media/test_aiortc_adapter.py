from types import SimpleNamespace

import pytest
from aiortc.rtp import RtpPacket

from processors.media.aiortc_adapter import disable_audio_prefetch


@pytest.mark.parametrize(
    ("received", "expected"),
    [
        pytest.param([1, 2, 5, 6], [1, 2, 5, 6], id="lost"),
        pytest.param([1, 3, 2, 3, 4], [1, 3, 4], id="late or repeated"),
        pytest.param([65535, 0, 65534, 1], [65535, 0, 1], id="wrapped"),
        pytest.param([9000, 7, 8], [9000, 7, 8], id="restarted"),
    ],
)
def test_packets_pass_through_unless_out_of_order(received, expected):
    receiver = SimpleNamespace(track="audio")
    disable_audio_prefetch(receiver)
    [buffer] = [value for value in vars(receiver).values() if value != "audio"]
    packets = [RtpPacket(sequence_number=number, timestamp=number, payload=b"opus") for number in received]
    assert [frame.timestamp for packet in packets for frame in buffer.add(packet)[1]] == expected
