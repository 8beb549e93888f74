import numpy as np
import pytest
from cases import make_case

from xaikit import Explanation, Run, game_of
from xaikit.evaluation.checks import faithfulness, stability
from xaikit.evaluation.checks.white_box import weight_on

BACKGROUND = np.array([[1.0, 1, 1], [-1, -1, -1], [0, 0, 0]])
ROW = np.array([[3.0, -1.0, 2.0]])


@pytest.fixture
def case():
    return make_case(lambda t: t.sum(axis=1), ROW, BACKGROUND)


def test_curves_of_a_sum_equal_a_worked_example(case):
    insertion, deletion = faithfulness.areas(game_of(case), case, ROW)
    assert insertion == pytest.approx([(0 / 2 + 3 + 5 + 4 / 2) / 3])
    assert deletion == pytest.approx([(4 / 2 + 1 - 1 + 0 / 2) / 3])


def test_the_right_order_gains_what_the_reversed_order_loses(case):
    for sign in (1, -1):
        run = Run("given", None, case, Explanation(sign * ROW))
        for check in (faithfulness.insertion, faithfulness.deletion, faithfulness.Faithfulness()):
            assert check.score(run) == pytest.approx([sign * 4 / 3])


def test_direction_is_the_share_of_effect_with_the_right_sign(case):
    effects = faithfulness.lone_effects(case)
    assert effects == pytest.approx(ROW)
    assert faithfulness.direction(np.array([[1.0, 1, 1]]), effects) == pytest.approx([5 / 6])
    assert faithfulness.direction(np.zeros((1, 3)), effects) == pytest.approx([0.5])


def test_weight_on_chosen_features_is_a_share_of_absolute_values():
    assert weight_on(ROW, np.array([False, True, True])) == pytest.approx([0.5])


def test_distance_runs_from_equal_to_opposite():
    assert [stability.distance(ROW, other)[0] for other in (ROW, 3 * ROW, -ROW)] == pytest.approx([0, 0.5, 1])


def test_nearby_rows_keep_flags_gaps_and_the_range_of_the_data():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 2, 50), rng.exponential(size=50).round(1)])
    X[3, 1] = np.nan
    moved = stability.nearby_rows(make_case(lambda t: t[:, 0], X, X))
    assert np.array_equal(moved[:, 0], X[:, 0])
    assert np.isnan(moved[3, 1])
    assert np.nanmin(moved) >= 0
    assert 0 < np.nanmax(np.abs(moved - X)) < 0.3
