"""The change detector's measurements and selection, on drawn images and without any model."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.geometry import WHOLE_FRAME, Box
from processors.config import CHANGES
from processors.static_objects.blobs import propose_blobs
from processors.static_objects.classifier import (
    Candidate,
    rank_candidates,
    select_candidates,
)
from processors.static_objects.color_models import PersonColorModel, back_project, compare_histograms, compute_histogram
from processors.static_objects.features import measure_pixels
from processors.static_objects.window import ComparisonWindow, choose_window

SIDE_PX = 160
OBJECT_BOX = Box(0.4, 0.4, 0.6, 0.6)
RED, BLUE = (40, 40, 200), (190, 90, 30)
fractions = st.floats(0, 1)
boxes = st.tuples(*[st.floats(0, 0.7)] * 2, *[st.floats(0.02, 0.3)] * 2).map(
    lambda v: Box(v[0], v[1], v[0] + v[2], v[1] + v[3])
)


def draw_table(box=None, color=RED):
    texture = np.random.default_rng(0).integers(110, 170, (SIDE_PX // 4, SIDE_PX // 4, 1), np.uint8).repeat(3, 2)
    image = cv2.resize(texture, (SIDE_PX, SIDE_PX))
    if box:
        image[box.to_slices(SIDE_PX, SIDE_PX)] = color
    return image


def compare(before, after):
    return ComparisonWindow(WHOLE_FRAME, before, after, np.zeros((SIDE_PX, SIDE_PX), np.uint8))


def measure(before, after, *, is_arrival):
    return measure_pixels(compare(before, after), PersonColorModel(), OBJECT_BOX).get_features(is_arrival=is_arrival)


def test_outline_distinguishes_an_arrival_from_a_removal():
    empty, occupied = draw_table(), draw_table(OBJECT_BOX)
    arrival, removal = measure(empty, occupied, is_arrival=True), measure(occupied, empty, is_arrival=False)
    assert arrival["outline"] > 0.8 and arrival["outline_other"] == 0
    assert removal["outline"] == pytest.approx(arrival["outline"])
    assert measure(empty, occupied, is_arrival=False)["outline_other"] > 0.8


def test_shadow_keeps_the_pattern_and_is_no_surface_change():
    shaded = draw_table()
    shaded[OBJECT_BOX.to_slices(SIDE_PX, SIDE_PX)] = shaded[OBJECT_BOX.to_slices(SIDE_PX, SIDE_PX)] * 0.6
    shadow, solid = (measure(draw_table(), item, is_arrival=True) for item in (shaded, draw_table(OBJECT_BOX)))
    assert shadow["same_pattern"] > 0.9 > 0.1 > solid["same_pattern"]
    assert shadow["surface"] < 0.6 < solid["surface"]


def test_part_of_a_larger_change_extends_beyond_its_box():
    occluded = measure(draw_table(), draw_table(OBJECT_BOX._replace(right=1)), is_arrival=True)
    assert (
        occluded["surface_spill"] > 0.3 > 0.1 > measure(draw_table(), draw_table(OBJECT_BOX), is_arrival=True)["spill"]
    )


def test_unchanged_box_has_no_evidence():
    assert measure_pixels(compare(draw_table(), draw_table()), PersonColorModel(), OBJECT_BOX) is None


def test_color_selection_separates_an_object_from_the_arm_that_holds_it():
    after = draw_table(OBJECT_BOX)
    after[Box(0.6, 0.45, 1, 0.55).to_slices(SIDE_PX, SIDE_PX)] = BLUE
    window, region = compare(draw_table(), after), np.ones((SIDE_PX, SIDE_PX), np.uint8)
    selection = back_project(compute_histogram(np.array([RED] * 9, np.uint8)), after)
    assert max(blob.iou(OBJECT_BOX) for blob in propose_blobs(window, region, [])) < 0.5
    assert max(blob.iou(OBJECT_BOX) for blob in propose_blobs(window, region, [selection])) > 0.8


def test_person_colors_are_those_that_move_and_that_the_scene_lacks():
    model, image = PersonColorModel(), draw_table(OBJECT_BOX, BLUE)
    moving = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    moving[OBJECT_BOX.expand(0.03).to_slices(SIDE_PX, SIDE_PX)] = 1
    model.update(image, moving, 1 - moving)
    person, table, unseen = model.score_pixels(np.array([BLUE, (140, 140, 140), RED], np.uint8))
    assert person > 0.9 and table < 0.4 and unseen == 0


def test_histograms_match_across_illumination_but_not_across_hue():
    red, dimmer_red, blue = (compute_histogram(np.array([c] * 9, np.uint8)) for c in (RED, (32, 32, 170), BLUE))
    assert compare_histograms(red, dimmer_red) > 0.6 > 0.1 > compare_histograms(red, blue)


@given(boxes, st.sampled_from([(1280, 720), (320, 240), (478, 850)]))
def test_window_lies_in_the_frame_and_contains_its_region(region, frame_size):
    window = choose_window(region, frame_size)
    assert window.fraction_inside(WHOLE_FRAME) == pytest.approx(1)
    assert region.fraction_inside(window) > 0.99


@given(st.lists(st.tuples(boxes, st.booleans(), fractions, fractions), max_size=8))
def test_selected_candidates_of_one_direction_never_overlap(rows):
    features = {"attended": 1, "fill": 1}
    candidates = [
        Candidate(box, arrival, None, features | {"outline": a, "detected": b}) for box, arrival, a, b in rows
    ]
    ranked = rank_candidates(candidates)
    selected = select_candidates(ranked)
    assert selected[:1] == [
        candidate for candidate in ranked[:1] if candidate.probability >= CHANGES.tentative_probability
    ]
    for index, first in enumerate(selected):
        assert not any(
            first.is_arrival == e.is_arrival and first.box.intersection_area(e.box) for e in selected[index + 1 :]
        )


def test_reason_names_the_decisive_feature():
    clean = {"attended": 0.5, "isolated": 1, "fill": 1, "outline": 1, "surface": 1, "strength": 1}
    assert Candidate(OBJECT_BOX, True, None, clean).reason == "outline"
    assert Candidate(OBJECT_BOX, True, None, clean | {"object_like": -0.2, "body_like": 1}).reason == "body_like"
