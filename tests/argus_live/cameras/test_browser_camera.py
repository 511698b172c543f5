"""A real peer connection on loopback, from aiortc. Chromium is tested with the dashboard."""

import asyncio
import threading
import time
from contextlib import suppress
from itertools import pairwise

import pytest
from aiortc import RTCSessionDescription

from argus_live.dialog.conversation import Conversations
from argus_live.web import webrtc
from memory.errors import ArgusError
from processors.media.encoder import Encoder
from tests.browser_camera import NumberedVideoTrack, create_offer
from tests.clips import read_frame_number
from tests.polling import wait_until


@pytest.fixture
async def peers(container, cameras):
    registry = webrtc.PeerRegistry(
        lambda: cameras, lambda: container.voice_context, Conversations(container), container.app_context.publish_notice
    )
    yield registry
    await registry.close()


async def connect_camera(peers, track, name=None, only=None):
    browser = await create_offer(track, only)
    answer = await peers.answer(browser.localDescription.sdp, None, name)
    assert " 127.0.0.1 " in answer
    await browser.setRemoteDescription(RTCSessionDescription(answer, "answer"))
    return browser


async def wait_in_thread(condition):
    return await asyncio.to_thread(wait_until, condition)


@pytest.mark.parametrize("only", [None, "VP8"])
async def test_video_track_is_a_camera_with_variable_resolution(container, cameras, peers, gaps, monkeypatch, only):
    if not only:
        monkeypatch.setattr(Encoder, "encode", None)
    track = NumberedVideoTrack()
    browser = await connect_camera(peers, track, only=only)
    await wait_in_thread(lambda: gaps("browser") == ["online"])
    track.size = (320, 192)
    await wait_in_thread(lambda: len(group := cameras.get_current_gop("browser")) > 5 and group[0].format.width == 320)
    await browser.close()
    await wait_in_thread(lambda: gaps("browser") == ["online", "offline"] and not cameras.list_statuses())
    frames = list(container.recording_reader.read_frames("browser", 0, time.time() + 9, 0))
    assert (frames[0].image.shape[1], frames[-1].image.shape[1]) == (160, 320)
    assert {
        read_frame_number(later.image) - read_frame_number(earlier.image) for earlier, later in pairwise(frames)
    } == {1}


async def test_keyframes_are_requested_and_each_browser_is_a_camera(cameras, peers):
    first = await connect_camera(peers, NumberedVideoTrack(), "desk")
    opening = await wait_in_thread(lambda: cameras.list_statuses() and cameras.get_current_gop("desk"))
    second = await connect_camera(peers, NumberedVideoTrack(), "desk")
    later = await wait_in_thread(lambda: (group := cameras.get_current_gop("desk"))[0] is not opening[0] and group)
    # Without a request, this sender's next keyframe would come after 250 frames.
    assert later[0].time - opening[0].time < 10
    await wait_in_thread(lambda: len(cameras.list_statuses()) == 2)
    assert [(status.name, status.browser) for status in cameras.list_statuses()] == [("desk", True), ("desk-2", True)]
    await peers.close()
    await asyncio.gather(first.close(), second.close())
    await wait_in_thread(
        lambda: not any(thread.name.startswith(("desk", "video-decoder")) for thread in threading.enumerate())
    )


async def test_paused_browser_camera_is_not_recorded(container, cameras, peers, gaps):
    track = NumberedVideoTrack()
    browser = await connect_camera(peers, track)
    await wait_in_thread(lambda: gaps("browser") == ["online"])
    cameras.pause("browser")
    paused = track.number
    await wait_in_thread(lambda: track.number > paused + 45)
    resumed = track.number
    cameras.pause("browser", False)
    await wait_in_thread(
        lambda: gaps("browser") == ["online", "offline", "online"] and len(cameras.get_current_gop("browser")) > 2
    )
    await browser.close()
    seen = {
        read_frame_number(frame.image)
        for frame in container.recording_reader.read_frames("browser", 0, time.time() + 9, 0)
    }
    assert max(seen) > resumed and not seen & set(range(paused + 1, resumed - 5))


@pytest.mark.parametrize(
    "offer", ["", "hello", "v=0\r\nm=video 9 x\r\n", "v=0\r\nm=video 9 UDP/TLS/RTP/SAVPF 96\r\n" * 2, "m=a 9" * 99999],
    ids=["empty", "text", "broken", "two cameras", "too long"],
)  # fmt: skip
async def test_invalid_offer_is_rejected(peers, offer):
    with pytest.raises(ArgusError, match="not a WebRTC offer"):
        await peers.answer(offer, None)


async def test_peer_count_is_bounded_and_an_unconnected_peer_is_released(peers, monkeypatch):
    monkeypatch.setattr(webrtc, "MAX_PEERS", 1)
    monkeypatch.setattr(webrtc, "CONNECT_TIMEOUT_S", 0.3)
    browser = await create_offer(NumberedVideoTrack())
    await peers.answer(browser.localDescription.sdp, None)
    with pytest.raises(ArgusError, match="already connected"):
        await peers.answer(browser.localDescription.sdp, None)
    async with asyncio.timeout(60):
        while True:
            with suppress(ArgusError):
                assert await peers.answer(browser.localDescription.sdp, None)
                break
            await asyncio.sleep(0.1)
    await browser.close()
