import cv2
import numpy as np
import pytest

from memory.geometry import Box
from memory.observations import Presence
from processors.imaging.presence import check_presence
from processors.media.images import to_jpeg

BOX = Box(300 / 640, 200 / 360, 350 / 640, 240 / 360)


def draw_table(seed, *, has_object, shift_px=0, gain=1.0, width_px=640):
    texture = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 40, (360, 640)), (0, 0), 2)
    image = (texture[..., None] + (120, 150, 170)).astype(np.uint8)
    if has_object:
        cv2.ellipse(image, (325 + shift_px, 220), (24, 19), 0, 0, 360, (40, 30, 140), -1)
    return to_jpeg(cv2.convertScaleAbs(image, alpha=gain), width_px)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("variation", [{}, {"gain": 0.5}, {"width_px": 320}, {"shift_px": 6}])
def test_presence_is_invariant_to_illumination_scale_and_camera_shift(seed, variation):
    reference = draw_table(seed, has_object=True)
    assert check_presence(reference, draw_table(seed, has_object=True, **variation), BOX).is_present
    assert check_presence(reference, draw_table(seed, has_object=False, **variation), BOX) is Presence.REMOVED


def test_empty_surface_is_identical_in_a_thumbnail():
    thumbnail = draw_table(0, has_object=False, width_px=480)
    assert check_presence(draw_table(0, has_object=False), thumbnail, BOX) is Presence.IDENTICAL


def test_new_outline_is_an_occlusion():
    assert check_presence(draw_table(0, has_object=False), draw_table(0, has_object=True), BOX) is Presence.COVERED
