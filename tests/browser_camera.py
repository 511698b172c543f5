"""A browser's camera, simulated with aiortc."""

import asyncio
from fractions import Fraction

import av
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCRtpSender

from processors.media.aiortc_adapter import enable_loopback_candidates
from tests.clips import draw_numbered_frame


class NumberedVideoTrack(MediaStreamTrack):
    kind = "video"

    def __init__(self):
        super().__init__()
        self.number, self.size = 0, (160, 96)

    async def recv(self):
        await asyncio.sleep(0.05)
        self.number += 1
        frame = av.VideoFrame.from_ndarray(draw_numbered_frame(self.number, self.size), "bgr24")
        frame.pts, frame.time_base = self.number * 4500, Fraction(1, 90_000)
        return frame


async def create_offer(track, only=None):
    enable_loopback_candidates()
    browser = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    transceiver = browser.addTransceiver(track, "sendonly")
    if only:
        transceiver.setCodecPreferences([c for c in RTCRtpSender.getCapabilities("video").codecs if c.name == only])
    await browser.setLocalDescription(await browser.createOffer())
    return browser
