import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from memory.errors import ArgusError
from processors.recognition.photos import MAX_BYTES, read_photo


def encode_image(image, image_format, **options):
    pillow_heif.register_heif_opener()
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def draw_red_left_half():
    image = Image.new("RGB", (800, 400), "blue")
    image.paste("red", (0, 0, 400, 400))
    return image


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "PNG", "WEBP"])
def test_exif_orientation_is_applied(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = read_photo(encode_image(draw_red_left_half(), kind, exif=exif.tobytes()))
    assert photo.shape == (448, 224, 4)
    assert photo[20, 100, :3].argmax() == 2
    assert photo[-20, 100, :3].argmax() == 0


@pytest.mark.parametrize(("mode", "kind"), [("L", "PNG"), ("P", "GIF"), ("CMYK", "JPEG")])
def test_other_color_modes_are_read(mode, kind):
    assert read_photo(encode_image(draw_red_left_half().convert(mode), kind)).shape == (224, 448, 4)


def test_sixteen_bit_gray_keeps_its_brightness():
    assert read_photo(encode_image(Image.fromarray(np.full((50, 50), 0x8000, np.uint16)), "PNG"))[0, 0, 0] == 128


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "not a picture"),
        (lambda: b"%!PS-Adobe-3.0 EPSF-3.0", "not a picture"),
        (lambda: encode_image(draw_red_left_half(), "JPEG")[:900], "not a picture"),
        (lambda: encode_image(draw_red_left_half(), "HEIF")[:500], "not a picture"),
        (lambda: encode_image(Image.new("RGB", (10, 10)), "PNG"), "too small"),
        (lambda: encode_image(Image.new("1", (9000, 9000)), "PNG"), "too large"),
        (lambda: bytes(MAX_BYTES + 1), "too large"),
    ],
)
def test_invalid_photo_is_rejected_with_the_cause(make, message):
    with pytest.raises(ArgusError, match=message):
        read_photo(make())


def test_missing_photo_error_names_the_path(tmp_path):
    with pytest.raises(ArgusError, match=r"nowhere\.jpg cannot be read"):
        read_photo(tmp_path / "nowhere.jpg")
