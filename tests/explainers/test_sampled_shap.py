"""Sampled Shapley values, on sums of small terms, whose exact values brute force can give."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shap
from oracles import brute_force_shap
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPClassifier

import xaikit
from xaikit.explainers.shapley.function_walks import FunctionWalks
from xaikit.explainers.shapley.gains import random_orders
from xaikit.imputers.marginal import MarginalGame
from xaikit.models.black_box import BlackBox

X = np.random.default_rng(0).normal(size=(260, 21))
BACKGROUND = X[-100:]


def term(table):
    return np.tanh(table.sum(axis=1)) + (table > 0).all(axis=1)


def terms(table, columns=21):
    return sum(term(table[:, j : j + 3]) for j in range(0, columns, 3))


def exact(rows, background, columns=21):
    values = np.zeros(rows.shape)
    for j in range(0, columns, 3):
        values[:, j : j + 3] = brute_force_shap(term, rows[:, j : j + 3], background[:, j : j + 3])
    return values


def counted(function, rows, background=BACKGROUND, explainer="shap", **options):
    """The explanation, and the model's calls for each row, apart from the checks of its input."""
    sizes = []

    def model(table):
        sizes.append(len(table))
        return function(table)

    xaikit.explain(model, rows, explainer=Nothing(), background=background)
    checks = sum(sizes)
    explanation = xaikit.explain(model, rows, explainer=explainer, background=background, **options)
    return explanation, (sum(sizes) - 2 * checks) / len(rows)


class Nothing:
    def explain(self, case):
        return xaikit.Explanation(np.zeros(case.rows.shape))


def coverage(explanation, truth):
    return (np.abs(explanation.values - truth) <= 1.96 * explanation.error)[truth != 0].mean()


def test_the_surrogate_halves_the_error_from_the_same_calls_for_any_jobs():
    rows, truth = X[:100], exact(X[:100], BACKGROUND)
    plain, _ = counted(terms, rows, explainer="shap:surrogate=false")
    close, calls = counted(terms, rows, jobs=1)
    assert calls <= 100 * (2 * 21 + 1)
    assert np.abs(close.values - truth).mean() < 0.5 * np.abs(plain.values - truth).mean()
    assert close.values.sum(axis=1) + close.base == pytest.approx(terms(rows), abs=1e-11)
    assert 0.9 < coverage(close, truth) < 0.98
    assert 0.9 < coverage(plain, truth) < 0.98
    assert close.method.startswith("sampled permutations with a surrogate, standard error")
    assert np.array_equal(close.values, counted(terms, rows, jobs=2)[0].values)


@pytest.mark.parametrize(
    ("count", "draws", "columns"), [(15, 1, 21), (40, 7, 21), (12, 150, 21), (30, 100, 9)]
)
def test_intervals_hold_for_any_background_and_ignored_features_stay_at_zero(count, draws, columns):
    rows, background = X[:count], X[-draws:]
    explanation, _ = counted(lambda table: terms(table, columns), rows, background)
    assert 0.88 < coverage(explanation, exact(rows, background, columns)) < 0.99
    assert not explanation.values[:, columns:].any()
    assert explanation.values.sum(axis=1) + explanation.base == pytest.approx(terms(rows, columns), abs=1e-11)


def test_intervals_of_single_rows_hold():
    truth = exact(X[:25], BACKGROUND)
    each = [xaikit.explain(terms, X[i : i + 1], background=BACKGROUND, seed=i) for i in range(25)]
    assert 0.88 < np.mean([coverage(one, truth[i : i + 1]) for i, one in enumerate(each)]) < 0.98


def test_a_forest_as_a_function_is_within_its_errors_of_the_shap_library():
    forest = RandomForestRegressor(5, max_depth=6, max_features=5, random_state=0).fit(X, terms(X))
    truth = shap.TreeExplainer(forest, BACKGROUND).shap_values(X[:30])
    explanation, _ = counted(forest.predict, X[:30])
    assert 0.88 < coverage(explanation, truth) < 0.98


def test_a_settled_row_stops_and_the_others_go_on():
    def function(table):
        return table.sum(axis=1) + terms(table) * (table[:, 0] > 5)

    rows, background = X[:2].copy(), X[-4:]
    rows[1, 0] = 6
    explanation, calls = counted(function, rows, background, "shap:permutations=1000")
    assert explanation.values[0] == pytest.approx(rows[0] - background.mean(axis=0))
    assert explanation.error[0].max() < 1e-12 < explanation.error[1].min()
    assert 0.45 < calls / (1000 * 43) < 0.55


def test_walks_with_ties_gaps_and_a_rarely_used_feature_equal_plain_walks():
    def function(table):
        return terms(np.nan_to_num(table), 6) + (table[:, 15] > 5) * table[:, 16]

    table = X.round()
    table[::3, 2], table[39], table[30, 15] = np.nan, table[-1], 6
    game = MarginalGame(BlackBox("function", function), table[:40, None], table[-9:], np.zeros(40, int))
    walker, draws = FunctionWalks(game), np.arange(9)
    for rows in np.arange(40).reshape(4, 10):
        orders = random_orders(np.random.default_rng(rows), (10, 9), 21)
        outputs = walker.walks(rows, orders, np.tile(draws, (10, 1)))
        assert outputs == pytest.approx(game.walks(rows, orders, draws), abs=1e-12)
    assert walker.calls < 0.5 * 40 * 9 * 43


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_compiled_model_of_three_classes_and_its_function_agree_within_their_errors():
    model = MLPClassifier((8,), max_iter=60, learning_rate_init=0.02, random_state=0).fit(
        X, X[:, :3].argmax(axis=1)
    )
    compiled, plain = (
        xaikit.explain(one, X[:90], background=BACKGROUND)
        for one in (model, lambda t: model.predict_proba(t))
    )
    assert "surrogate" in plain.method
    assert (
        0.88 < coverage(replace(plain, error=np.hypot(plain.error, compiled.error)), compiled.values) < 0.98
    )


def test_errors_are_kept_in_a_saved_result(tmp_path):
    table = pd.DataFrame(X).add_prefix("x")
    result = xaikit.compare(
        lambda t: terms(np.asarray(t)), table, terms(X), explainers="shap", rows=3, checks=[]
    )
    result.save(tmp_path)
    error = xaikit.load(tmp_path).explanations["shap"].error
    assert error.all()
    assert error == pytest.approx(result.explanations["shap"].error)


def test_a_model_that_reads_only_some_columns_gets_a_surrogate_of_those():
    model = BlackBox("function", lambda table: terms(table, 12), reads=tuple(range(12)))
    names, flags = tuple(map(str, range(21))), np.zeros(21, bool)
    explanation = xaikit.Shap().explain(
        xaikit.Case(model, X[:20], np.zeros(20, int), BACKGROUND, names, flags)
    )
    assert "surrogate" in explanation.method
    assert 0.85 < coverage(explanation, exact(X[:20], BACKGROUND, 12)) < 0.99


@pytest.mark.parametrize(
    "function",
    [lambda t: 0 * t[:, 0] + 3, lambda t: t[:, 0] * t[:, 1], lambda t: t.sum(axis=1) ** 2],
    ids=["constant", "one pair", "all pairs"],
)
@pytest.mark.parametrize(("draws", "explainer"), [(1, "shap:permutations=1"), (100, "shap")])
def test_up_to_pairwise_interactions_the_values_are_exact_and_say_so(function, draws, explainer):
    rows, background = X[:6], X[-draws:]
    explanation = xaikit.explain(function, rows, explainer=explainer, background=background)
    # On a quadratic, a feature's value is its step at the midpoint of all the others.
    expected = np.zeros(rows.shape)
    for i, j in np.ndindex(rows.shape):
        kept, removed = np.tile((rows[i] + background) / 2, (2, 1, 1))
        kept[:, j], removed[:, j] = rows[i, j], background[:, j]
        expected[i, j] = np.mean(function(kept) - function(removed))
    assert explanation.values == pytest.approx(expected, abs=1e-10)
    assert explanation.error.max() < 1e-10
