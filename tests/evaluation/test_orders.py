from itertools import permutations

import numpy as np
import pytest
from cases import make_case
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier

from xaikit.evaluation.questions import removal
from xaikit.evaluation.questions.orders import Margins, best_of_all_orders, improved
from xaikit.imputers.conditional import Conditional
from xaikit.imputers.marginal import Marginal

ROWS = np.arange(2)


def random_game(seed, features):
    """Any value for each coalition, as a table and as a game."""
    table = np.random.default_rng(seed).normal(size=(len(ROWS), 2**features))
    return table, lambda rows, coalitions: table[rows[:, None], coalitions @ (1 << np.arange(features))]


def area(values, order):
    firsts = np.cumsum(1 << np.array(order))[:-1]
    return (values[firsts] - values[len(values) - 1 - firsts]).sum()


@given(st.integers(0, 1000), st.integers(2, 6))
def test_the_best_order_equals_brute_force(seed, features):
    table, game = random_game(seed, features)
    margins = Margins(game, np.arange(features))
    expected = [max(area(own, order) for order in permutations(range(features))) for own in table]
    assert best_of_all_orders(margins, ROWS) == pytest.approx(expected)


@given(st.integers(0, 1000), st.integers(2, 7))
def test_the_search_reports_the_true_area_of_an_order_no_worse_than_its_start(seed, features):
    table, game = random_game(seed, features)
    start = np.tile(np.arange(features), (len(ROWS), 1))
    orders, areas = improved(Margins(game, np.arange(features)), ROWS, start, 12)
    assert np.array_equal(np.sort(orders), start)
    assert areas == pytest.approx(list(map(area, table, orders)))
    assert (areas >= np.array(list(map(area, table, start))) - 1e-12).all()


@pytest.mark.parametrize("imputer", [Marginal(), Conditional()])
def test_the_search_comes_within_2_percent_of_the_best_order_at_12_features(imputer):
    X, y = load_wine(return_X_y=True)
    X = X[order := np.random.default_rng(0).permutation(len(X)), 1:]
    case = make_case(RandomForestClassifier(10, random_state=0).fit(X, y[order]), X[:10], X[100:124])
    best = best_of_all_orders(Margins(imputer.game(case), np.arange(12)), np.arange(10))
    ratios = removal.best_orders(imputer, case, np.arange(12)).areas / best
    assert ratios.mean() > 0.98
    assert ratios.max() <= 1 + 1e-9
