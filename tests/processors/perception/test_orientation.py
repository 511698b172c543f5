"""The vote on a camera's rotation, with a scripted detector."""

from types import SimpleNamespace

import numpy as np
import pytest
import supervision as sv

from processors.perception.orientation import OrientationEstimator

WIDTH, HEIGHT = 320, 180


class MarkerDetector:
    """Finds a person, the white bar, only in an image whose red marker is in the top left corner."""

    def detect(self, image, size):
        if image[0, 0, 2] < 255:
            return sv.Detections.empty()
        rows, columns = np.nonzero(image[..., 0] == 255)
        box = np.array([[columns.min(), rows.min(), columns.max(), rows.max()]], float)
        return sv.Detections(box, None, np.array([0.9]), np.array([0]), data={"class_name": np.array(["person"])})


def estimate_rotation(positions, quarter_turns, person_size=(30, 120)):
    estimator = OrientationEstimator(MarkerDetector)
    for index, left in enumerate(positions):
        image = np.full((HEIGHT, WIDTH, 3), 60 * (index % 2), np.uint8)
        image[:4, :4], image[40 : 40 + person_size[1], left : left + person_size[0]] = (0, 0, 255), 255
        estimator.update(SimpleNamespace(time=float(index), small=np.rot90(image, quarter_turns).copy()))
    return estimator.rotation


@pytest.mark.parametrize("quarter_turns", range(4))
def test_walking_person_gives_the_inverse_rotation(quarter_turns):
    assert estimate_rotation(range(20, 240, 50), quarter_turns) == -90 * quarter_turns % 360


def test_person_in_one_position_may_be_lying_and_rotates_nothing():
    assert estimate_rotation([100] * 10, 1) is None


def test_person_who_is_not_standing_rotates_nothing():
    assert estimate_rotation(range(20, 200, 45), 1, person_size=(100, 60)) is None
