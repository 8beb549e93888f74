import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from oracles import brute_force_shap
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import xaikit
from xaikit.explainers.shapley.estimators import permuted

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def predictor(model):
    return getattr(model, "predict_proba", None) or model.predict


def explained(model, rows, background, explainer="shap", **options):
    return xaikit.explain(model, rows, explainer=explainer, background=background, **options)


def assert_equals_brute_force(model, rows, background, tolerance=1e-11):
    expected = brute_force_shap(predictor(model), rows, background)
    assert explained(model, rows, background).values == pytest.approx(expected, abs=tolerance)


class Permuted:
    def explain(self, case):
        rows, rng = np.arange(len(case.rows)), np.random.default_rng(0)
        return xaikit.Explanation(permuted(xaikit.game_of(case), rows, len(case.features), 20, rng))


def interacting(table):
    return np.tanh(table[:, :3].prod(axis=1)) + table[:, 3:].sum(axis=1) * table[:, 0]


def test_a_forest_on_iris_equals_brute_force_though_values_sit_on_its_thresholds():
    X, y = load_iris(return_X_y=True)
    assert_equals_brute_force(RandomForestClassifier(random_state=0).fit(X, y), X[50::9], X)


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (HistGradientBoostingClassifier(max_iter=15), 2),
        (HistGradientBoostingClassifier(max_iter=15), 3),
        (HistGradientBoostingRegressor(max_iter=15), 0),
        (GradientBoostingClassifier(n_estimators=10), 3),
        (GradientBoostingRegressor(n_estimators=10), 0),
        (ExtraTreesRegressor(5, random_state=0), 0),
        (LogisticRegression(), 2),
        (make_pipeline(StandardScaler(), LogisticRegression()), 3),
        (Ridge(), 0),
        (make_pipeline(StandardScaler(), MLPClassifier(max_iter=20, random_state=0)), 3),
        (MLPClassifier((8, 8), max_iter=20, random_state=0), 2),
        (MLPRegressor(max_iter=20, random_state=0), 0),
    ],
)
def test_each_model_kind_equals_brute_force_on_its_probability_or_value(model, classes):
    X = np.random.default_rng(0).normal(1, 2, size=(200, 5))
    y = pd.qcut(interacting(X), classes, labels=False) if classes else interacting(X)
    assert_equals_brute_force(model.fit(X, y), X[:3], X[100:130])


@given(st.integers(0, 1000), st.integers(1, 5), st.sampled_from([1, 7, 64, 70]), st.sampled_from([0, 0.2]))
def test_any_forest_with_ties_and_gaps_equals_brute_force(seed, features, background, gap_share):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, size=(90, features)) / 10
    X[rng.random(X.shape) < gap_share] = np.nan
    model = RandomForestRegressor(3, random_state=seed).fit(X, rng.normal(size=90))
    assert_equals_brute_force(model, X[-2:], X[:background])


def test_a_tree_of_76000_nodes_equals_brute_force():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(38_500, 4))
    model = DecisionTreeRegressor(random_state=0).fit(X, X[:, 0] + rng.normal(size=len(X)))
    assert model.tree_.node_count > 76_000
    assert_equals_brute_force(model, X[:3], X[100:200])


def test_deep_trees_on_mostly_zeros_sum_to_the_prediction():
    rng = np.random.default_rng(0)
    X = rng.random((1500, 150)) * (rng.random((1500, 150)) < 0.05)
    model = RandomForestRegressor(3, max_features=0.2, random_state=0).fit(X, X.sum(axis=1))
    assert max(tree.get_depth() for tree in model.estimators_) > 70
    found = explained(model, X[:20], X[100:200])
    assert found.method.startswith("exact")
    assert found.values.sum(axis=1) + found.base == pytest.approx(model.predict(X[:20]), abs=1e-9)


def test_a_background_of_500_rows_is_used_whole():
    X = np.random.default_rng(0).exponential(size=(500, 3))
    assert explained(lambda t: t.sum(axis=1), X[:2], X).values == pytest.approx(X[:2] - X.mean(axis=0))


def test_a_one_hot_encoded_column_is_one_player():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"kind": rng.choice(list("abcd"), 200), "u": rng.normal(size=200), "v": rng.normal(size=200)}
    )
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(encoder, RandomForestRegressor(5, random_state=0))
    model.fit(X, X["kind"].map(ord) % 3 * X["u"] * X["v"])
    table = X.to_numpy()
    expected = brute_force_shap(
        lambda t: model.predict(pd.DataFrame(t, columns=X.columns)), table[:2], table[:40]
    )
    assert explained(model, X[:2], X[:40]).values == pytest.approx(expected, abs=1e-11)


def test_sampled_values_sum_exactly_and_approach_brute_force():
    X = np.random.default_rng(0).normal(size=(22, 11))
    expected = brute_force_shap(interacting, X[:2], X[2:])
    found = explained(interacting, X[:2], X[2:], "shap:permutations=4000")
    assert not found.deterministic
    assert found.values.sum(axis=1) == pytest.approx(expected.sum(axis=1))
    assert found.values == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("model", [HistGradientBoostingClassifier(max_iter=10), MLPClassifier(max_iter=10)])
def test_the_compiled_route_and_any_number_of_jobs_give_the_plain_routes_values(model):
    X = np.random.default_rng(0).normal(size=(150, 70))
    model.fit(X, X[:, 1] * X[:, 65] > 0)
    request = (X[:12], X[:20], "shap:permutations=100")
    one, two = (explained(model, *request, jobs=jobs).values for jobs in (1, 2))
    assert np.array_equal(one, two)
    compiled, plain = (
        explained(each, X[:3], X[:20], Permuted()).values
        for each in (model, lambda t: model.predict_proba(t))
    )
    assert compiled == pytest.approx(plain, abs=1e-12)


@pytest.mark.parametrize("features", [4, 14])
def test_kernel_shap_equals_the_library_with_no_feature_zeroed(features):
    X = np.random.default_rng(0).normal(size=(13, features))
    found = explained(interacting, X[:3], X[3:], "shap-kernel", seed=5)
    np.random.seed(5)  # noqa: NPY002
    expected = shap.KernelExplainer(interacting, X[3:]).shap_values(X[:3], l1_reg=False, silent=True)
    assert found.values == pytest.approx(expected, abs=1e-12)
    assert np.count_nonzero(found.values[0]) == features


def test_kernel_shap_sees_features_in_very_small_units():
    X = np.random.default_rng(0).normal(size=(20, 3)) * [1e-10, 1, 1]
    found = explained(lambda t: t @ [1e10, 1, 1], X[:2], X, "shap-kernel")
    assert found.values == pytest.approx((X[:2] - X.mean(axis=0)) * [1e10, 1, 1])


@pytest.mark.parametrize("model", [HistGradientBoostingRegressor(max_iter=10), Ridge()])
def test_kernel_shap_on_a_compiled_model_equals_the_library_where_a_column_never_varies(model):
    X = np.random.default_rng(0).normal(size=(100, 14))
    model.fit(X, interacting(X))
    X[:, 5] = 0.5
    found = explained(model, X[:2], X[2:9], "shap-kernel", seed=5)
    np.random.seed(5)  # noqa: NPY002
    library = shap.KernelExplainer(model.predict, X[2:9])
    expected = library.shap_values(X[:2], nsamples=2 * 14 + 2048, l1_reg=False, silent=True)
    assert found.values == pytest.approx(expected, abs=1e-11)
    assert not found.values[:, 5].any()
