from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from cases import make_case
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import brute_force_shap, shapley_of_game, stock_lime
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from xaikit.evaluation.ladder import STEPS, decompose
from xaikit.explainers.lime import Lime
from xaikit.explainers.shap import Shap

# Every mix of eight values, so the columns are independent and the quartiles fall at 2.75, 4.5 and 6.25.
GRID = np.array(list(product(np.arange(1.0, 9), repeat=3)))
ROWS = GRID[[3, 100, 300, 420, 511]]


def ladder_of(case, white=None):
    lime, shap = Lime().explain(case).values, Shap().explain(case).values
    climbed = decompose(lime, Lime().rungs(case), shap, shap if white is None else white)
    return lime, climbed


def steps_present(model, rows=ROWS, background=GRID, tolerance=1e-9):
    """Besides noise, which any finite sample has."""
    steps = ladder_of(make_case(model, rows, background))[1].steps
    return {step for step, values in steps.items() if np.abs(values).max() > tolerance} - {"noise"}


def as_tree(function):
    """The same function with its splits moved onto the bin edges."""
    tree = DecisionTreeRegressor().fit(GRID, function(GRID))
    thresholds = tree.tree_.threshold
    thresholds[thresholds == 2.5], thresholds[thresholds == 6.5] = 2.75, 6.25
    return tree


def added_steps(t):
    return 2.0 * (t[:, 0] > 4.5) - 3.0 * (t[:, 1] > 6.25) + (t[:, 2] > 2.75)


def and_of_steps(t):
    return 1.0 * ((t[:, 0] > 4.5) & (t[:, 1] > 2.75))


@settings(max_examples=12)
@given(st.integers(0, 1000), st.integers(1, 8), st.booleans())
def test_the_steps_sum_to_the_gap_for_each_row_and_feature(seed, features, as_function):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, features)).round(seed % 3)
    X[rng.random(X.shape) < 0.05] = np.nan
    forest = RandomForestClassifier(3, random_state=0).fit(X, rng.integers(0, 3, 80))
    white = rng.normal(size=(4, features))
    model = (lambda t: forest.predict_proba(t)[:, 0]) if as_function else forest
    lime, climbed = ladder_of(make_case(model, X[:4], X[50:]), white)
    assert tuple(climbed.steps) == STEPS
    assert sum(climbed.steps.values()) == pytest.approx(white - lime, abs=1e-9)


@pytest.mark.parametrize("features", [3, 12])
def test_a_linear_model_has_only_units_and_bins_even_on_correlated_columns(features):
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(105, features)) + rng.normal(size=(105, 1))
    assert steps_present(lambda t: t @ np.arange(1.0, features + 1), X[:5], X[5:]) == {"units", "bins"}


@pytest.mark.parametrize("model", [added_steps, as_tree(added_steps)])
def test_added_steps_on_bin_edges_have_only_units(model):
    assert steps_present(model) == {"units"}


@pytest.mark.parametrize(("model", "tolerance"), [(and_of_steps, 2e-3), (as_tree(and_of_steps), 1e-9)])
def test_an_and_of_such_steps_adds_weighting(model, tolerance):
    assert steps_present(model, tolerance=tolerance) == {"units", "weighting"}


def test_dependent_columns_add_background():
    together = GRID[GRID[:, 0] == GRID[:, 1]]
    assert "background" in steps_present(as_tree(and_of_steps), background=together, tolerance=0.01)


def test_the_first_rung_is_what_the_lime_library_converges_to():
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = RandomForestRegressor(5, random_state=0).fit(X, X[:, 0] * X[:, 1] + (X[:, 2] > 0) * X[:, 0])
    lime, climbed = ladder_of(make_case(model, X[:2], X))
    many = stock_lime(model, X[:2], X, seed=1, samples=600_000)
    assert lime + climbed.steps["noise"] == pytest.approx(many, abs=0.008)


def test_the_rung_before_shap_is_shap_against_every_mix_of_the_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    X[rng.random(X.shape) < 0.15] = np.nan
    model = RandomForestRegressor(4, random_state=0).fit(X, np.nan_to_num(X, nan=2).prod(axis=1))
    case = make_case(model, X[:6], X[50:])
    rung = Shap().explain(case).values - ladder_of(case)[1].steps["background"]
    assert rung == pytest.approx(brute_force_shap(model.predict, X[:6], np.array(list(product(*X[50:].T)))))


def test_the_middle_rung_is_the_shapley_value_of_the_bin_game():
    lime, climbed = ladder_of(make_case(as_tree(and_of_steps), ROWS, GRID))
    rung = lime + sum(climbed.steps[step] for step in STEPS[:3])
    for row, found in zip(ROWS, rung, strict=True):
        same_bin = np.equal((GRID - 1) // 2, (row - 1) // 2)
        worth = lambda group, same=same_bin: and_of_steps(GRID[same[:, list(group)].all(axis=1)]).mean()  # noqa: E731
        assert found == pytest.approx(shapley_of_game(worth, 3))


@pytest.mark.parametrize("features", [4, 9])
def test_sampled_rungs_approach_the_exact_ones_and_their_intervals_hold_them(features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, features))
    X[:, 1] = X[:, 1] > 0
    X[::9, 2] = np.nan
    case = make_case(
        RandomForestClassifier(5, random_state=0).fit(X, X[:, 0] * X[:, 3] > X[:, 1]), X[:20], X[200:]
    )
    exact = ladder_of(case)[1]
    lime, shap = Lime().explain(case).values, Shap().explain(case).values
    plain = replace(case, model=replace(case.model, structure=None))
    sampled = decompose(lime, Lime().rungs(plain), shap, shap)
    assert np.abs(sampled.halves.mean(axis=0) - exact.halves[0]).mean() < 0.1 * np.abs(shap).mean()
    for step, share in sampled.shares(0).items():
        assert share.low <= exact.shares(0)[step].mean <= share.high
