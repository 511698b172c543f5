"""Antialiased drawing of flat shapes and shadows."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFilter

from processors.media.packets import Image

SUPERSAMPLING_FACTOR = 2
"""Pillow does not antialias, so shapes are drawn at this scale and then downsampled."""
BLUR_EXTENT_SIGMAS = 4
"""Only this margin around a layer's shapes is blurred. Pillow's kernel is zero beyond it."""

Coordinates = Sequence[float]


class Canvas:
    def __init__(self, width: int, height: int, background_color: str = "#0000") -> None:
        self._image = Pillow.new(
            "RGBA", (width * SUPERSAMPLING_FACTOR, height * SUPERSAMPLING_FACTOR), background_color
        )
        self._draw = ImageDraw.Draw(self._image)

    def draw_rectangle(self, corners: Coordinates, color: str, radius: float = 0) -> None:
        self._draw.rounded_rectangle(_scale_coordinates(corners), radius * SUPERSAMPLING_FACTOR, color)

    def draw_ellipse(self, corners: Coordinates, color: str) -> None:
        self._draw.ellipse(_scale_coordinates(corners), color)

    def draw_circle(self, x: float, y: float, radius: float, color: str) -> None:
        self.draw_ellipse((x - radius, y - radius, x + radius, y + radius), color)

    def draw_polygon(self, points: Coordinates, color: str) -> None:
        self._draw.polygon(_scale_coordinates(points), color)

    def draw_line(self, points: Coordinates, color: str, width: float) -> None:
        """Draw a polyline with round caps and joins."""
        self._draw.line(_scale_coordinates(points), color, round(width * SUPERSAMPLING_FACTOR))
        for x, y in zip(points[::2], points[1::2], strict=True):
            self.draw_circle(x, y, width / 2, color)

    @contextmanager
    def blur_layer(self, radius: float) -> Iterator[None]:
        """Shapes drawn in this context are blurred and alpha-composited."""
        layer = Pillow.new("RGBA", self._image.size)
        self._draw = ImageDraw.Draw(layer)
        yield
        self._draw = ImageDraw.Draw(self._image)
        if bounds := layer.getbbox():
            sigma = radius * SUPERSAMPLING_FACTOR
            margin = math.ceil(BLUR_EXTENT_SIGMAS * (sigma + 1))
            left, top = (max(edge - margin, 0) for edge in bounds[:2])
            right, bottom = (min(edge + margin, limit) for edge, limit in zip(bounds[2:], layer.size, strict=True))
            region = layer.crop((left, top, right, bottom)).convert("RGBa")
            self._image.alpha_composite(region.filter(ImageFilter.GaussianBlur(sigma)).convert("RGBA"), (left, top))

    def to_image(self) -> Image:
        """Return a BGRA array."""
        return np.ascontiguousarray(np.asarray(self._image.reduce(SUPERSAMPLING_FACTOR))[..., [2, 1, 0, 3]])


def _scale_coordinates(coordinates: Coordinates) -> list[float]:
    return [number * SUPERSAMPLING_FACTOR for number in coordinates]
