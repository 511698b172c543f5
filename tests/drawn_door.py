"""A drawn room with a door that is open or closed."""

from functools import cache

import cv2

from argus_live.demo.room import draw_room
from memory.geometry import Box
from processors.media.images import crop_image, limit_width
from tests.clips import write_clip

DOOR = Box(0.6, 0.1, 0.85, 0.9)


_get_background = cache(lambda: limit_width(draw_room(), 320))


def draw_door(value):
    image = _get_background().copy()
    door = crop_image(image, DOOR)
    door[:] = (60, 110, 160)
    if value == "open":
        door[:, 15:] = cv2.resize(crop_image(image, Box(0, 0, 0.5, 1)), door[:, 15:].shape[1::-1]) // 2
    else:
        cv2.rectangle(door, (12, 12), (door.shape[1] - 12, 60), (30, 60, 90), 2)
        cv2.circle(door, (12, 80), 4, (220, 220, 220), -1)
    return image


def write_door_clip(path, script, fps=4):
    """`script` holds a value and a duration in seconds for each part."""
    images = {value: draw_door(value) for value, _ in script}
    return write_clip(path, (images[value] for value, seconds in script for _ in range(seconds * fps)), fps=fps)
