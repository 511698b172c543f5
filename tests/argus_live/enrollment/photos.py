"""Synthetic objects, and photos of them."""

import numpy as np

from processors.media.images import to_jpeg
from processors.recognition.augmentation import paste_sprite, transform_cutout
from processors.recognition.synthetic_data import draw_keys, draw_other

KEYS, OTHER_KEYS = (draw_keys(np.random.default_rng(seed)) for seed in (4, 3))
TOY = draw_other(np.random.default_rng(11))
TABLE, SOFA, FLOOR, COFFEE_TABLE = (290, 390), (940, 400), (250, 650), (780, 596)


def render_photo(obj):
    cloth = np.full((360, 480, 3), (215, 225, 230), np.uint8)
    paste_sprite(cloth, transform_cutout(obj, 240, 20), 240, 180)
    return to_jpeg(cloth)
