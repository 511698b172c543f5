"""Cropping, scaling, and JPEG and PNG coding of images."""

from typing import TypeVar, cast

import cv2
import numpy as np
import numpy.typing as npt

from memory.errors import ArgusError
from memory.geometry import Box
from processors.media.packets import Image

Pixel = TypeVar("Pixel", bound=np.generic)


def crop_image(image: npt.NDArray[Pixel], box: Box | None) -> npt.NDArray[Pixel]:
    """Return a view of `box` in `image`, or the whole image if `box` is None."""
    return image[box.to_slices(image.shape[1], image.shape[0])] if box else image


def resize_image(image: Image, scale: float) -> Image:
    size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC), np.uint8)


def limit_longest_side(image: Image, side: int) -> Image:
    """Downscale `image`, if necessary, so that its longer side is at most `side` pixels."""
    return resize_image(image, min(side / max(image.shape[:2]), 1))


def limit_width(image: Image, width: int) -> Image:
    """Downscale `image`, if necessary, to at most `width` pixels."""
    return image if image.shape[1] <= width else resize_image(image, width / image.shape[1])


def to_jpeg(image: Image, width: int | None = None, quality: int = 85) -> bytes:
    """Encode `image` as a JPEG, downscaled to `width` if it is wider."""
    _, data = cv2.imencode(".jpg", limit_width(image, width) if width else image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return data.tobytes()


def from_jpeg(data: bytes) -> Image:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    if image is None:
        raise ArgusError("That picture is damaged or is not a JPEG. Choose another.")
    return cast(Image, image)


def to_png(image: Image) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def from_png(data: bytes) -> Image:
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED), np.uint8)
