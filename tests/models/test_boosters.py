import numpy as np
import pandas as pd
import pytest
from oracles import brute_force_shap
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import xaikit

LIBRARIES = ["xgboost", "lightgbm"]


def booster(library, classes, **options):
    module = pytest.importorskip(library)
    prefix, own = ("XGB", {"enable_categorical": True}) if library == "xgboost" else ("LGBM", {"verbose": -1})
    kind = getattr(module, prefix + ("Classifier" if classes else "Regressor"))
    return kind(n_estimators=12, n_jobs=1, **own, **options)


def table(classes, categories=0):
    """Values lie on the thresholds. Only `u` has gaps to learn from."""
    rng = np.random.default_rng(classes)
    X = pd.DataFrame(rng.integers(-4, 5, (1200, 3)) / 10, columns=["u", "v", "w"])
    y = X.u * X.v + X.w + rng.normal(0, 0.05, len(X))
    X.loc[::7, "u"] = np.nan
    if categories:
        codes = rng.integers(-1, categories, len(X))
        X["kind"] = pd.Categorical.from_codes(codes, [f"k{n}" for n in rng.permutation(categories)])
        y += codes % 3 * X.v + codes % 2 / 3
    return X, pd.qcut(y, classes, labels=False) if classes else y


class Spy:
    def explain(self, case):
        self.is_compiled = case.model.structure is not None
        return xaikit.Explanation(np.zeros(case.rows.shape))


def check(model, X, *, compiled=True, reference=None):
    rows, background = X[:8].copy(), X[100:130]
    rows.loc[::2, "v"] = np.nan
    xaikit.explain(model, rows, explainer=(spy := Spy()), background=background)
    assert spy.is_compiled == compiled
    predict = getattr(reference or model, "predict_proba", None) or (reference or model).predict
    expected = brute_force_shap(
        lambda cells: predict(pd.DataFrame(cells, columns=X.columns).astype(X.dtypes)),
        rows.to_numpy(),
        background.to_numpy(),
    )
    assert xaikit.explain(model, rows, background=background).values == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("categories", [0, 3, 40])
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("library", LIBRARIES)
def test_compiled_trees_equal_brute_force_with_ties_gaps_and_categories(library, classes, categories):
    X, y = table(classes, categories)
    small_groups = {"min_data_per_group": 5} if library == "lightgbm" else {}
    model = booster(library, classes, **small_groups).fit(X, y)
    check(model, X)
    check(model.get_booster() if library == "xgboost" else model.booster_, X, reference=model)


@pytest.mark.parametrize("categories", [3, 40])
@pytest.mark.parametrize("classes", [0, 3])
def test_histogram_boosting_on_categories_equals_brute_force_even_for_one_it_never_met(classes, categories):
    X, y = table(classes, categories)
    met = X["kind"] != X["kind"][:8].dropna().iloc[0]
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    check(kind(max_iter=12, categorical_features="from_dtype").fit(X[met], y[met]), X)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("sparse_threshold", [0, 1])
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_one_hot_pipeline_is_compiled_whether_dense_or_sparse(library, sparse_threshold):
    X, y = table(2, categories=6)
    encoder = make_column_transformer(
        (OneHotEncoder(), ["kind"]), remainder="passthrough", sparse_threshold=sparse_threshold
    )
    check(make_pipeline(encoder, booster(library, 2)).fit(X, y), X)


def test_xgboost_stops_at_its_best_round_and_may_grow_several_trees_in_each():
    X, y = table(3)
    model = booster("xgboost", 3, early_stopping_rounds=2, num_parallel_tree=2, subsample=0.5)
    model.fit(X, y, eval_set=[(X, y[::-1])], verbose=False)
    assert model.best_iteration < model.get_booster().num_boosted_rounds() - 1
    check(model, X)


@pytest.mark.parametrize(
    ("library", "options"),
    [
        ("xgboost", {"missing": 0.4}),
        ("xgboost", {"booster": "dart", "rate_drop": 0.5}),
        ("xgboost", {"objective": "count:poisson"}),
        ("lightgbm", {"zero_as_missing": True}),
        ("lightgbm", {"linear_tree": True}),
        ("lightgbm", {"objective": "poisson"}),
    ],
)
def test_a_booster_that_is_no_plain_sum_of_trees_is_called_as_it_is(library, options):
    X, y = table(0)
    check(booster(library, 0, **options).fit(X, y + 1), X, compiled=False)


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_ladder_of_a_compiled_regression_is_exact_and_sums_to_the_gap(library):
    X, y = table(0)
    result = xaikit.compare(booster(library, 0).fit(X, y), X, y, explainers="lime,shap", rows=10)
    lime, shap = (one.values for one in result.explanations.values())
    assert result.data["ladder_detail"]["exact"]
    assert sum(result.ladder_steps.values()).to_numpy() == pytest.approx(shap - lime, abs=1e-9)


@pytest.mark.parametrize(
    ("library", "objective"), [("xgboost", "reg:logistic"), ("lightgbm", "cross_entropy")]
)
def test_a_classifier_with_an_unusual_objective_is_called_as_it_is(library, objective):
    X, y = table(2)
    check(booster(library, 2, objective=objective).fit(X, y), X, compiled=False)


def test_lightgbm_may_grow_a_tree_of_one_leaf():
    X, y = table(0)
    check(booster("lightgbm", 0, min_child_samples=len(X)).fit(X, y), X)


def catboost_model(classes, **options):
    catboost = pytest.importorskip("catboost")
    kind = catboost.CatBoostClassifier if classes else catboost.CatBoostRegressor
    return kind(12, depth=4, thread_count=1, verbose=0, allow_writing_files=False, **options)


def check_catboost(model, X, *, from_trees=True):
    rows, background = X[:3].copy(), X[100:130]
    rows.loc[::2, "v"] = np.nan
    expected = brute_force_shap(
        lambda cells: model.predict(pd.DataFrame(cells, columns=X.columns).astype(X.dtypes), "RawFormulaVal"),
        rows.to_numpy(),
        background.to_numpy(),
    )
    explanation = xaikit.explain(model, rows, background=background, output="value")
    assert explanation.values == pytest.approx(expected, abs=1e-12)
    assert ("trees" in explanation.method) == from_trees


@pytest.mark.parametrize(
    ("classes", "options"), [(0, {}), (2, {"nan_mode": "Max"}), (3, {}), (3, {"grow_policy": "Lossguide"})]
)
def test_catboosts_raw_scores_are_exact_from_its_trees(classes, options):
    X, y = table(classes)
    check_catboost(catboost_model(classes, **options).fit(X, y), X)


@pytest.mark.filterwarnings("ignore:CatBoost never saw")
@pytest.mark.parametrize(
    ("classes", "options"), [(0, {"one_hot_max_size": 50}), (2, {}), (3, {}), (0, {"max_ctr_complexity": 3})]
)
def test_catboost_on_categories_equals_brute_force_even_for_one_it_never_met(classes, options):
    X, y = table(classes, categories=9)
    X = X.assign(kind=X["kind"].astype(object).fillna("none"), w=(X["w"] * 10).round().astype(int))
    model = catboost_model(classes, cat_features=["w", "kind"], **options).fit(X, y)
    X.loc[1, "kind"] = "new"
    check_catboost(model, X, from_trees="max_ctr_complexity" not in options)
