from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.errors import ArgusError
from processors.media.camera_url import Webcam, parse_address


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("0", Webcam("0")),
        (" /dev/video2 ", Webcam("/dev/video2")),
        ("webcam:Desk Camera", Webcam("Desk Camera")),
        ("clips/me@home.mp4", Path("clips/me@home.mp4").absolute()),
    ],
)
def test_webcams_and_files_are_distinguished(typed, address):
    assert parse_address(typed) == address


@given(st.text("ab1@#/?%:&+ é25", min_size=1), st.booleans())
def test_raw_or_encoded_password_is_parsed_and_never_displayed(password, encoded):
    camera = parse_address(f"RTSP://admin:{quote(password, safe='') if encoded else password}@cam.example:554/a?key=b")
    assert password in [unquote(urlsplit(url).password) for url in camera.urls]
    assert all(url.endswith("@cam.example:554/a?key=b") for url in camera.urls)
    assert camera.location == "rtsp://cam.example:554" and "admin" not in repr(camera)


def test_at_sign_in_the_path_is_not_a_login():
    assert parse_address("http://cam.example/video@1x").urls == ("http://cam.example/video@1x",)


@pytest.mark.parametrize(
    "typed", ["", "rtsp://", "rtsp:/cam", "ftp://cam/a", "rtsp://cam:port/", "rtsp://a b/", "admin:s3cret@cam/live"]
)
def test_error_for_a_malformed_address_omits_the_address(typed):
    with pytest.raises(ArgusError, match="not a camera address") as error:
        parse_address(typed)
    assert "s3cret" not in str(error.value)
