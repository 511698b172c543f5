"""Decodes photos in the formats that phones and browsers produce."""

import io
import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps

from memory.errors import ArgusError
from processors.media.packets import Image
from processors.recognition.segmentation import WORKING_PX

MAX_BYTES = 40_000_000
MAX_PIXELS = 64_000_000
"""A 50-megapixel phone photo fits; decoding more would take over 250 MB."""
MIN_SIDE_PX = 24
FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "AVIF", "BMP", "TIFF", "GIF")


def read_photo(photo: Path | bytes) -> Image:
    """The upright BGRA image at working size."""
    pillow_heif.register_heif_opener()
    description = str(photo) if isinstance(photo, Path) else "The photo"
    size_error = ArgusError(
        f"{description} is too large. Use one under {MAX_BYTES // 10**6} MB and {MAX_PIXELS // 10**6} megapixels."
    )
    try:
        if isinstance(photo, Path):
            with photo.open("rb") as file:
                photo = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ArgusError(f"{description} cannot be read ({error.strerror}). Check the path.") from error
    if len(photo) > MAX_BYTES:
        raise size_error
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(io.BytesIO(photo), formats=FORMATS) as opened:
            image: Pillow.Image = opened
            if image.width * image.height > MAX_PIXELS:
                raise size_error
            if image.mode.startswith("I;16"):
                image = image.convert("I").point(lambda level: level / 256).convert("L")
            image.thumbnail((WORKING_PX, WORKING_PX))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except Pillow.DecompressionBombError as error:
        raise size_error from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ArgusError(
            f"{description} is not a picture that Argus can read. Use a JPEG, PNG, WebP or HEIC."
        ) from error
    if min(upright.size) < MIN_SIDE_PX:
        raise ArgusError(
            f"{description} is too small or too narrow. Use one at least {MIN_SIDE_PX} pixels on each side."
        )
    return np.ascontiguousarray(np.asarray(upright)[..., [2, 1, 0, 3]])
