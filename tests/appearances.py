"""Clips in which a colored disc is visible in known frames, against a noisy background with every color."""

import cv2
import numpy as np

from tests.clips import write_clip

FPS = 10
COLORS_BGR = {"red": (30, 30, 215), "green": (50, 170, 40), "blue": (210, 70, 30), "yellow": (30, 215, 230)}
COLORS_BGR |= {"purple": (170, 40, 130), "orange": (20, 130, 245), "white": (245, 245, 245), "black": (15, 15, 15)}


def draw_room(size, seed=0):
    width, height = size
    random = np.random.default_rng(seed)
    image = cv2.resize(random.integers(105, 135, (9, 16, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for index, bgr in enumerate(COLORS_BGR.values()):
        image[: height // 8, index * width // 8 : (index + 1) * width // 8] = bgr
    return image


def write_appearance_clip(path, intervals, *, color="red", seconds=30, size=(320, 180), seed=0):
    """The disc drifts across the frame during each half-open interval."""
    width, height = size
    random = np.random.default_rng(seed)
    backgrounds = [
        np.clip(draw_room(size, seed) + random.normal(0, 2, (height, width, 3)), 0, 255).astype(np.uint8) for _ in "123"
    ]

    def iter_frames():
        for number in range(round(seconds * FPS)):
            image = backgrounds[number % 3].copy()
            if any(round(start * FPS) <= number < round(end * FPS) for start, end in intervals):
                center = width // 3 + number % (width // 3), height // 2
                cv2.circle(image, center, height // 14, COLORS_BGR[color], -1)
            yield image

    return write_clip(path, iter_frames(), fps=FPS, options={"crf": "28"})
