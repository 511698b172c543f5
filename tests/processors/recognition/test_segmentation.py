import numpy as np
import pytest

from argus_live.demo.room import draw_room
from argus_live.settings import Settings
from memory.association.reid import compute_similarity
from memory.geometry import Box
from processors.model_cache import ModelCache
from processors.recognition.arrays import find_mask_window
from processors.recognition.augmentation import paste_sprite, transform_cutout
from processors.recognition.embedder import Embedder
from processors.recognition.photos import read_photo
from processors.recognition.segmentation import crop_mask, extract_subject
from tests.argus_live.enrollment.photos import COFFEE_TABLE, KEYS, OTHER_KEYS, SOFA, TABLE, TOY

ROOM = draw_room()


@pytest.fixture(scope="module")
def embedder():
    return Embedder(ModelCache(Settings().cache))


@pytest.mark.slow
def test_subject_is_segmented_from_a_cluttered_background(embedder):
    photo, sprite = ROOM[200:540, 750:1200].copy(), transform_cutout(KEYS, 200, 20)
    paste_sprite(photo, sprite, 210, 180)
    expected_mask = sprite[..., 3] > 127
    cutout = extract_subject(photo, embedder.dino)
    assert cutout.shape[:2] == pytest.approx(expected_mask[find_mask_window(expected_mask)].shape, rel=0.25)
    assert (cutout[..., 3] > 0).sum() == pytest.approx(expected_mask.sum(), rel=0.4)


def test_duck_is_segmented_from_gravel_in_a_real_photo(embedder, shared):
    cutout = extract_subject(read_photo(shared / "data/photos/things/duck/teach1.jpg"), embedder.dino)
    expected_mask = cutout[cutout[..., 3] > 0].astype(int)
    assert len(expected_mask) > 20_000
    assert (expected_mask[:, 2] > expected_mask[:, 0] + 40).mean() > 0.9


def test_existing_alpha_channel_is_used_as_the_mask(embedder):
    assert np.array_equal(extract_subject(KEYS, embedder.dino)[..., 3], KEYS[..., 3])


def test_descriptor_is_robust_to_rotation_illumination_and_masking(embedder):
    def compute_descriptor_at(obj, position, angle, light=1.0, masked=True):
        image = ROOM.copy()
        paste_sprite(image, transform_cutout(obj, 70, angle), *position)
        box, mask = crop_mask((image != ROOM).any(2))
        return embedder.compute_descriptor((image * light).astype(np.uint8), box, mask if masked else None)

    keys = compute_descriptor_at(KEYS, TABLE, 0)
    assert compute_similarity(keys, compute_descriptor_at(KEYS, SOFA, 130, light=0.6)) > 0.9
    assert compute_similarity(keys, compute_descriptor_at(KEYS, COFFEE_TABLE, 40, masked=False)) > 0.5
    assert compute_similarity(keys, compute_descriptor_at(OTHER_KEYS, TABLE, 0)) < 0.9
    assert compute_similarity(keys, compute_descriptor_at(TOY, TABLE, 0)) < 0.5


@pytest.mark.parametrize("box", [Box(0, 0, 0.0001, 0.0001), Box(0, 0.5, 1, 0.501), Box(0, 0, 1, 1)])
def test_box_of_any_shape_gives_a_descriptor_and_a_cutout(embedder, box):
    compute_descriptor_at = embedder.compute_descriptor(ROOM, box, None)
    assert np.linalg.norm(compute_descriptor_at.embedding) == pytest.approx(1)
    assert embedder.extract_cutout(compute_descriptor_at)[..., 3].any()
