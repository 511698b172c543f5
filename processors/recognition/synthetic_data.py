"""Random synthetic keys, other small objects and surfaces, which serve as training data."""

import cv2
import numpy as np
import numpy.typing as npt

from processors.media.packets import Image
from processors.recognition.segmentation import apply_mask

Random = np.random.Generator
Points = npt.NDArray[np.float64]
Color = npt.NDArray[np.float64]

CANVAS_PX = 240
METALS = np.array([(185, 185, 185), (205, 200, 195), (140, 140, 140), (95, 165, 200), (70, 130, 165), (130, 165, 180)])
"""Nickel, chrome, steel and three brasses."""


class ShapeCanvas:
    """A transparent square canvas with a movable origin and rotatable axes, in pixels."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._pixels = np.zeros((CANVAS_PX, CANVAS_PX, 4), np.uint8)
        self.origin, self.angle = np.zeros(2), 0.0

    def fill_shape(self, outline: Points, color: Color, *holes: Points, shine: float = 0.12) -> None:
        """Fill a shape, with uneven light across it and a darker edge."""
        rotation = np.array([[np.cos(self.angle), np.sin(self.angle)], [-np.sin(self.angle), np.cos(self.angle)]])
        rings = [(ring @ rotation + self.origin + CANVAS_PX / 2).round().astype(np.int32) for ring in (outline, *holes)]
        shape = np.zeros((CANVAS_PX, CANVAS_PX), np.uint8)
        cv2.fillPoly(shape, rings, 1)
        inside = shape > 0
        light = 1 + shine * (
            generate_smooth_noise(self._random, CANVAS_PX, 6) + generate_smooth_noise(self._random, CANVAS_PX, 40) / 2
        )
        cv2.polylines(light, rings, True, self._random.uniform(0.5, 1), 2)
        self._pixels[inside, :3] = (light[inside, None] * color).clip(0, 255)
        self._pixels[inside, 3] = 255

    def to_cutout(self) -> Image:
        return apply_mask(self._pixels[..., :3], self._pixels[..., 3] > 0)


def generate_smooth_noise(random: Random, side: int, cells: int) -> npt.NDArray[np.float32]:
    """Smooth noise of about unit variance, interpolated from a grid of `cells` by `cells`."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def make_superellipse(x: float, y: float, radius_x: float, radius_y: float, squareness: float = 2) -> Points:
    """A superellipse by its center and half-sides: 1 is a diamond, 2 an ellipse, and 10 nearly a rectangle."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], 1)
    outline: Points = np.sign(circle) * np.abs(circle) ** (2 / squareness) * (radius_x, radius_y) + (x, y)
    return outline


def sample_color(random: Random) -> Color:
    """Black, gray or a hue, about as often as household objects are."""
    return [
        random.uniform(20, 60) + random.normal(0, 3, 3),
        random.uniform(60, 235) + random.normal(0, 8, 3),
        random.uniform(15, 240, 3),
    ][random.choice(3, p=[0.35, 0.2, 0.45])]


def draw_keys(random: Random) -> Image:
    """One to five keys fanned out on a ring, some with a fob."""
    canvas = ShapeCanvas(random)
    count, ring = random.choice([1, 2, 2, 3, 3, 4, 5]), random.uniform(10, 26)
    spread = random.uniform(0.25, 1.5 if count < 3 else 0.9)
    for index in range(count + (random.random() < 0.3)):
        canvas.angle = index * spread + random.normal(0, 0.12)
        canvas.origin = np.array([np.cos(canvas.angle), np.sin(canvas.angle)]) * (ring - 6) + random.normal(0, 2, 2)
        if index < count:
            _draw_key(canvas, random, is_plastic=random.random() < (0.65 if count < 3 else 0.2))
        else:
            canvas.fill_shape(
                make_superellipse(38, 0, 36, random.uniform(13, 22), random.uniform(2, 4)), sample_color(random)
            )
            canvas.fill_shape(make_superellipse(40, 0, 14, 8, 4), sample_color(random))
    canvas.origin = np.zeros(2)
    if count > 1 or random.random() < 0.6:
        canvas.fill_shape(
            make_superellipse(0, 0, ring, ring),
            _sample_metal_color(random),
            make_superellipse(0, 0, ring - 3, ring - 3),
            shine=0.3,
        )
    return canvas.to_cutout()


def _sample_metal_color(random: Random) -> Color:
    color: Color = random.choice(METALS) * random.uniform(0.75, 1.15)
    return color


def _draw_key(canvas: ShapeCanvas, random: Random, is_plastic: bool) -> None:
    metal, half, tip = _sample_metal_color(random), random.uniform(4, 6.5), random.uniform(76, 98)
    head = random.uniform(17, 28) if is_plastic else random.uniform(13, 19)
    along = np.linspace(tip - 5, 2 * head + 4, 11)
    teeth = np.stack([along, half - random.uniform(0, 0.9 * half, 11) * (np.arange(11) % 2)], 1)
    canvas.fill_shape(
        np.vstack([[(head, -half), (tip - 4, -half), (tip, 0)], teeth, [(head, half + 1)]]), metal, shine=0.18
    )
    canvas.fill_shape(make_superellipse((tip + 2 * head) / 2, -1, tip / 2 - head - 3, 0.8, 8), metal * 0.65)
    bow = make_superellipse(head, 0, head, head * random.uniform(0.75, 1.05), random.uniform(1.5, 4))
    bow[:, 1] *= 1 - random.uniform(0, 0.3) * (bow[:, 0] - head) / head
    color = (
        (sample_color(random) if random.random() < 0.3 else np.full(3, random.uniform(25, 70))) if is_plastic else metal
    )
    canvas.fill_shape(bow, color, make_superellipse(6, 0, 3, random.uniform(3, 6)), shine=0.18)
    canvas.fill_shape(
        make_superellipse(head + 3, 0, head / 3, head / 2.5, random.uniform(2, 5)), color * random.uniform(0.8, 1.4)
    )


def draw_other(random: Random) -> Image:
    """A negative example: a body with markings, buttons, a handle or limbs, or a tangle of cord."""
    canvas = ShapeCanvas(random)
    color = _sample_metal_color(random) if random.random() < 0.15 else sample_color(random)
    long, short = 60, random.uniform(5, 60)
    match random.integers(12):
        case 0 | 1:
            loop = random.uniform(20, 50), max(short * random.uniform(0.6, 1), 10)
            handle = _sample_metal_color(random) if random.random() < 0.5 else color
            rim = random.uniform(4, loop[1] / 2.5)
            canvas.fill_shape(
                make_superellipse(long, 0, *loop),
                handle,
                make_superellipse(long, 0, loop[0] - rim, loop[1] - rim),
                shine=0.25,
            )
        case 2:
            for _ in range(random.integers(1, 5)):
                canvas.fill_shape(make_superellipse(*random.uniform(-50, 50, 2), *random.uniform(15, 45, 2)), color)
        case 3:
            for _ in range(random.integers(1, 4)):
                x, y, radius_x, radius_y = *random.uniform(-45, 45, 2), *random.uniform(20, 45, 2)
                canvas.fill_shape(
                    make_superellipse(x, y, radius_x, radius_y),
                    color,
                    make_superellipse(x, y, radius_x - 5, radius_y - 5),
                )
            return canvas.to_cutout()
        case 4:
            return _draw_fragments(canvas, random, color)
        case 5:
            return _draw_fragments(canvas, random, None)
        case 6 | 7:
            return _draw_toy(canvas, random, color)
        case 8:
            short = _draw_shackle(canvas, random, long)
    canvas.fill_shape(
        make_superellipse(0, 0, long, short, random.choice([2, 3, 6, 20])), color, shine=random.uniform(0.03, 0.25)
    )
    _draw_markings(canvas, random, long, short)
    return canvas.to_cutout()


def _draw_markings(canvas: ShapeCanvas, random: Random, long: float, short: float) -> None:
    """Buttons, print and panels on a body with those half-sides."""
    if random.random() < 0.3:
        ink, pitch = sample_color(random), random.uniform(12, 22)
        for x in np.arange(12 - long, long - 8, pitch):
            for y in np.arange(-0.6 * short, 0.7 * short, pitch):
                canvas.fill_shape(make_superellipse(x, y, pitch / 4, pitch / 4, 3), ink)
    for _ in range(random.integers(4)):
        (x, y), (radius_x, radius_y) = (random.uniform(minimum, 0.5, 2) * (long, short) for minimum in (-0.5, 0.1))
        canvas.fill_shape(make_superellipse(x, y, radius_x, radius_y, random.uniform(1, 8)), sample_color(random))


def _draw_toy(canvas: ShapeCanvas, random: Random, color: Color) -> Image:
    """A mottled body with a head and stubby limbs."""
    coat = random.choice([color, _sample_metal_color(random), sample_color(random)], 2)
    for _ in range(random.integers(2, 7)):
        canvas.angle = random.uniform(0, 2 * np.pi)
        limb = make_superellipse(
            random.uniform(30, 55), 0, random.uniform(15, 35), random.uniform(7, 24), random.uniform(2, 4)
        )
        canvas.fill_shape(limb, random.choice(coat), shine=0.25)
    long, short = random.uniform(30, 55), random.uniform(22, 40)
    canvas.fill_shape(make_superellipse(0, 0, long, short, random.uniform(2, 5)), coat[0], shine=0.25)
    _draw_markings(canvas, random, long, short)
    return canvas.to_cutout()


def _draw_shackle(canvas: ShapeCanvas, random: Random, long: float) -> float:
    """Draw a metal loop, as on a bag or a padlock, and return the half-width of a matching body."""
    radius_x, radius_y, rim = random.uniform(40, 58), random.uniform(28, 48), random.uniform(5, 13)
    canvas.fill_shape(
        make_superellipse(long, 0, radius_x, radius_y),
        _sample_metal_color(random),
        make_superellipse(long, 0, radius_x - rim, radius_y - rim),
        shine=0.35,
    )
    return radius_y * random.uniform(1.1, 1.6)


def _draw_fragments(canvas: ShapeCanvas, random: Random, color: Color | None) -> Image:
    """Sticks, leaves and shards, in one color or many, as hard negatives for keys."""
    for _ in range(random.integers(2, 9)):
        canvas.origin, canvas.angle = random.uniform(-30, 30, 2), random.uniform(0, 2 * np.pi)
        stick = make_superellipse(25, 0, random.uniform(20, 55), random.uniform(2, 16), random.uniform(1, 5))
        outline = stick if random.random() < 0.6 else random.uniform(-45, 45, (4, 2))
        canvas.fill_shape(outline, sample_color(random) if color is None else color, shine=0.25)
    return canvas.to_cutout()


def draw_surface(random: Random, side: int) -> Image:
    """A square of table, floor or clutter."""
    color = random.uniform(25, 240) * (
        1 + random.uniform(0, 0.3) * np.array([-1, -0.2, 0.6]) + random.normal(0, 0.04, 3)
    )
    surface = np.full((side, side, 3), color, np.float32)
    for _ in range(random.integers(3)):
        start, end = random.integers(side, size=(2, 2)).tolist()
        cv2.line(surface, start, end, (color * random.uniform(0.2, 1.3)).tolist(), int(random.integers(2, side // 3)))
    grain = 1 + random.uniform(0, 0.1) * (
        generate_smooth_noise(random, side, 4) + generate_smooth_noise(random, side, side // 3)
    )
    return np.asarray((surface * grain[..., None]).clip(0, 255), np.uint8)
