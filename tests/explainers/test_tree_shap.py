from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from oracles import brute_force_shap
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import xaikit
from xaikit.explainers.shapley import trees
from xaikit.models.compiled.structure import compiled_form

EXACT = "exact, from the trees"


@pytest.fixture(params=["descent", "patterns", "groups"])
def kernel(request, monkeypatch):
    """Each kernel, whatever the sizes would choose, and on several blocks of rows and of trees."""

    def suits(self, *_):
        widths = trees.pattern_kernels.path_widths(self.forest.trees, self._origins)
        return (widths <= trees.SLOTS) & (request.param != "descent")

    monkeypatch.setattr(trees.TreeShap, "_suits_patterns", suits)
    monkeypatch.setattr(trees, "GROUPED_FROM_ROWS", 1 if request.param == "groups" else 10**9)
    monkeypatch.setattr(trees, "NODE_BLOCK", 100)
    monkeypatch.setattr(trees, "PATTERN_ROWS", 4)


@pytest.mark.parametrize(("seed", "background"), [*enumerate([1, 64, 65, 128, 129, 300])])
def test_each_kernel_equals_brute_force_with_ties_gaps_and_classes(kernel, seed, background):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, size=(310, 4)) / 10
    X[rng.random(X.shape) < 0.15] = np.nan
    model = RandomForestClassifier(4, max_depth=[3, None][seed % 2], random_state=seed)
    model.fit(X, rng.integers(0, 3, len(X)))
    expected = brute_force_shap(model.predict_proba, X[-7:], X[:background])
    assert xaikit.explain(model, X[-7:], background=X[:background]).values == pytest.approx(
        expected, abs=1e-13
    )


def test_each_kernel_equals_brute_force_on_paths_of_more_than_eight_features(kernel):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, size=(4000, 10)).astype(float)
    model = DecisionTreeRegressor(random_state=0).fit(X, rng.normal(size=len(X)))
    assert model.get_depth() == 10
    expected = brute_force_shap(model.predict, X[:1], X[100:190])
    assert xaikit.explain(model, X[:9], background=X[100:190]).values[:1] == pytest.approx(
        expected, abs=1e-13
    )


def test_a_whole_table_equals_its_rows_one_by_one_though_some_trees_are_too_wide_for_patterns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 25))
    model = RandomForestRegressor(8, max_features=1, random_state=0).fit(X, X.sum(axis=1))
    widths = trees.pattern_kernels.path_widths(compiled_form(model).trees, np.arange(25))
    whole, threaded = (xaikit.explain(model, X, background=X[:600], jobs=jobs) for jobs in (1, 2))
    assert np.array_equal(whole.values, threaded.values)
    assert whole.values[-1:] == pytest.approx(
        xaikit.explain(model, X[-1:], background=X[:600]).values, abs=1e-12
    )
    assert whole.values.sum(axis=1) + whole.base == pytest.approx(model.predict(X), abs=1e-11)
    assert widths.min() <= trees.SLOTS < widths.max()


@pytest.mark.parametrize(
    "model", [GradientBoostingClassifier(n_estimators=8), HistGradientBoostingClassifier(max_iter=8)]
)
@pytest.mark.parametrize(("classes", "output"), [(2, "log-odds"), (3, "value")])
def test_a_boosted_classifier_is_exact_in_its_raw_scores(kernel, model, classes, output):
    X = np.random.default_rng(0).normal(size=(200, 4))
    model.fit(X, pd.qcut(X[:, 0] * X[:, 1] + X[:, 2], classes, labels=False))
    explanation = xaikit.explain(model, X[:5], background=X[100:], output=output)
    assert explanation.method == EXACT
    assert explanation.values == pytest.approx(
        brute_force_shap(model.decision_function, X[:5], X[100:]), abs=1e-12
    )


def brute_force_pairs(predict, row, background):
    """Half of the Shapley interaction index, with zeros on the diagonal."""
    count, pairs = len(row), np.zeros((len(row), len(row)))
    worth = {}
    for group in (group for size in range(count + 1) for group in combinations(range(count), size)):
        worth[frozenset(group)] = predict(np.where(np.isin(range(count), group), row, background)).mean()
    for i, j in combinations(range(count), 2):
        for group in (group for group in worth if not group & {i, j}):
            weight = factorial(len(group)) * factorial(count - len(group) - 2) / factorial(count - 1)
            pairs[i, j] += weight * (
                worth[group | {i, j}] - worth[group | {i}] - worth[group | {j}] + worth[group]
            )
    return (pairs + pairs.T) / 2


@pytest.mark.parametrize("last", [RandomForestRegressor(3), GradientBoostingRegressor(n_estimators=10)])
def test_interactions_equal_brute_force_and_sum_to_the_values(kernel, last):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 5, size=(300, 5)).astype(float)
    model = make_pipeline(make_column_transformer((OneHotEncoder(), [2]), remainder="passthrough"), last)
    model.fit(X, X[:, 0] * X[:, 1] * (X[:, 2] % 2) + X[:, 3] * X[:, 4])
    explanation = xaikit.explain(model, X[:3], background=X[150:], explainer="shap:interactions=true")
    expected = [brute_force_pairs(model.predict, row, X[150:]) for row in X[:3]]
    assert explanation.interactions * (1 - np.eye(5)) == pytest.approx(np.array(expected), abs=1e-12)
    assert explanation.interactions.sum(axis=2) == pytest.approx(explanation.values, abs=1e-12)


def test_interactions_of_a_probability_from_boosting_are_refused_with_the_way_out():
    X = np.random.default_rng(0).normal(size=(50, 3))
    model = GradientBoostingClassifier(n_estimators=2).fit(X, X[:, 0] > 0)
    with pytest.raises(xaikit.XaikitError, match="log-odds"):
        xaikit.explain(model, X[:3], background=X, explainer="shap:interactions=true")
