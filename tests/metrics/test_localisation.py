import numpy as np
import pytest

from xaikit.metrics.localisation import centre_map, innermost, mass_inside, painted, pointing_game

MASK = np.array([[1, 1, 0, 0]] * 2, bool)


def test_a_worked_example():
    heat = np.array([[3, 1, 0, -9], [0, 0, 4, 0]])
    assert pointing_game(heat, MASK) == 0
    assert mass_inside(heat, MASK) == 0.5


def test_a_blank_map_scores_the_objects_share_of_the_image():
    assert pointing_game(np.zeros((2, 4)), MASK) == mass_inside(np.zeros((2, 4)), MASK) == 0.5


def test_a_region_is_pointed_at_in_its_middle_and_keeps_its_mass():
    regions = np.zeros((5, 12), int)
    regions[:, 7:] = 1
    values = np.array([1.0, 3.0])
    assert np.argwhere(innermost(values, regions) == 3).tolist() == [[2, 9]]
    assert mass_inside(painted(values, regions), regions == 1) == pytest.approx(0.75)


def test_the_baseline_points_at_the_centre():
    assert np.unravel_index(centre_map((5, 9)).argmax(), (5, 9)) == (2, 4)
