"""Device lists are faked as PyAV returns them. FFmpeg's test pattern supplies the raw frames."""

import errno
from itertools import islice

import av
import pytest
from av.device import DeviceInfo

from memory.errors import ArgusError
from processors.media.camera_url import Webcam, parse_address
from processors.media.seek import decode
from processors.media.webcam_devices import list_webcams, resolve_device
from processors.media.webcam_source import read_webcam


@pytest.fixture
def cameras(monkeypatch):
    """The names of the connected cameras. macOS lists a screen after them."""
    names = ["Lid Camera", "Desk Camera"]

    def enumerate_devices(input_format):
        if input_format == "v4l2":
            return [DeviceInfo(f"/dev/video{2 * index}", name, False, []) for index, name in enumerate(names)][::-1]
        microphone = DeviceInfo("0", "Microphone", False, ["audio"])
        if input_format == "dshow":
            return [microphone, *(DeviceInfo(f"@pnp_{i}", name, False, ["video"]) for i, name in enumerate(names))]
        video = [DeviceInfo(str(i), name, False, ["video"]) for i, name in enumerate([*names, "Capture screen 0"])]
        return [*video, microphone]

    monkeypatch.setattr(av, "enumerate_input_devices", enumerate_devices)
    return names


@pytest.fixture
def opened_modes(monkeypatch):
    modes, open_container = [], av.open

    def open_test_pattern(*_, container_options, **__):
        modes.append(container_options)
        return open_container("testsrc=s=162x91:r=30:d=5,format=yuyv422", format="lavfi")

    monkeypatch.setattr(av, "open", open_test_pattern)
    return modes


@pytest.mark.parametrize(
    ("platform", "device", "expected"),
    [
        ("linux", "1", "/dev/video1"),
        ("linux", "/dev/video7", "/dev/video7"),
        ("linux", "Desk Camera", "/dev/video2"),
        ("darwin", "0", "Lid Camera:none"),
        ("darwin", "desk", "Desk Camera:none"),
        ("win32", "0", "video=@pnp_0"),
        ("win32", "Desk Camera", "video=@pnp_1"),
    ],
)
def test_number_or_name_resolves_on_each_platform(cameras, platform, device, expected):
    assert resolve_device(Webcam(device), platform) == expected


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_each_listed_source_selects_its_own_camera(cameras, platform):
    cameras += ["Desk Camera", "4K Camera", "Lid", "USB: Camera"]
    devices = list_webcams(platform)
    assert [device.name for device in devices] == cameras
    arguments = [resolve_device(parse_address(device.source), platform) for device in devices]
    assert len(set(arguments)) == len(cameras)
    if platform == "darwin":
        assert arguments == [f"{item}:none" for item in ("Lid Camera", "Desk Camera", 2, 3, 4, 5)]


@pytest.mark.parametrize("device", ["2", "2nd", "Capture screen 0"])
def test_screen_is_never_opened(cameras, opened_modes, device):
    with pytest.raises(ArgusError, match="was not found"):
        next(read_webcam(Webcam(device), "darwin"))
    assert not opened_modes


def test_no_frame_is_read_if_index_passes_to_screen_while_opening(cameras, opened_modes, monkeypatch):
    cameras[:], open_container = ["4K Camera"], av.open
    monkeypatch.setattr(av, "open", lambda *args, **kwargs: cameras.clear() or open_container(*args, **kwargs))
    with pytest.raises(ArgusError, match="was not found"):
        next(read_webcam(Webcam("0"), "darwin"))


def test_reconnect_never_switches_to_another_camera(cameras):
    webcam = Webcam("0")
    resolve_device(webcam, "darwin")
    cameras.remove("Lid Camera")
    with pytest.raises(ArgusError, match="was not found"):
        resolve_device(webcam, "darwin")
    cameras.append("Lid Camera")
    assert resolve_device(webcam, "darwin") == "Lid Camera:none"


def test_raw_frames_are_halved_and_encoded_until_the_webcam_stops(opened_modes):
    connection = read_webcam(Webcam("0"), "linux")
    packets = list(islice(connection, 75))
    assert opened_modes[0]["input_format"] == "mjpeg"
    assert [round(packet.time) for packet in packets if packet.keyframe] == [0, 2, 4]
    assert [frame.size for frame in decode(packets)] == [(162, 90)] * 75
    with pytest.raises(ArgusError, match="webcam 0 stopped"):
        next(connection)


@pytest.mark.parametrize(
    ("code", "message"), [(errno.EBUSY, "is busy"), (errno.ENOENT, "was not found"), (errno.EACCES, "video group")]
)
def test_open_failure_gives_a_one_line_error(monkeypatch, code, message):
    monkeypatch.setattr(av, "open", lambda *_, **__: av.error.err_check(-code))
    with pytest.raises(ArgusError, match=message):
        next(read_webcam(Webcam("0"), "linux"))
