import numpy as np
import pandas as pd
import pytest
from oracles import stock_lime
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression

import xaikit


def lime_values(model, rows, background, explainer="lime", seed=3):
    return xaikit.explain(model, rows, explainer=explainer, background=background, seed=seed).values


def rows_fed_to_model(background, explainer="lime"):
    seen = []

    def model(table):
        seen.append(np.array(table))
        return np.nansum(table, axis=1)

    lime_values(model, background[:2], background, explainer)
    return np.vstack(seen)


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_values_equal_the_lime_library_on_a_forest(load):
    X, y = load(return_X_y=True)
    model = RandomForestClassifier(20, random_state=0).fit(X, y)
    rows = X[[0, 70, 140]]
    assert lime_values(model, rows, X) == pytest.approx(stock_lime(model, rows, X, seed=3), abs=1e-10)


def test_a_regression_is_not_negated_and_keeps_more_than_ten_features():
    X = np.random.default_rng(0).normal(size=(300, 14))
    model = LinearRegression().fit(X, X.sum(axis=1))
    high = np.full((1, 14), 2.0)
    values = lime_values(model, high, X)
    assert (values > 1).all()
    assert values == pytest.approx(stock_lime(model, high, X, seed=3), abs=1e-9)


def test_a_flag_is_treated_as_the_library_treats_a_declared_category():
    X, y = load_diabetes(return_X_y=True)
    X[:, 1] = X[:, 1] > 0
    X = np.delete(X, 7, axis=1)
    model = LinearRegression().fit(X, y)
    expected = stock_lime(model, X[:2], X, seed=3, categorical_features=[1])
    assert lime_values(model, X[:2], X) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("samples=400:kernel_width=0.6", {"samples": 400, "kernel_width": 0.6}),
        ("num_features=2", {"num_features": 2}),
        ("discretize=false", {"discretize_continuous": False}),
    ],
)
def test_options_equal_the_library_with_the_same_settings(options, settings):
    X, y = load_iris(return_X_y=True)
    model = RandomForestClassifier(10, random_state=0).fit(X, y)
    expected = stock_lime(model, X[[60, 120]], X, seed=3, **settings)
    assert lime_values(model, X[[60, 120]], X, f"lime:{options}") == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("explainer", ["lime", "lime:discretize=false"])
def test_an_undeclared_flag_is_never_given_values_between_its_two(explainer):
    rng = np.random.default_rng(0)
    background = np.column_stack([rng.integers(0, 2, 200), rng.normal(size=200)])
    assert set(rows_fed_to_model(background, explainer)[:, 0]) == {0, 1}


def test_a_quartile_of_one_value_is_drawn_as_that_value_and_not_as_zero():
    rng = np.random.default_rng(0)
    background = np.column_stack([rng.choice([4, 4, 6, 8], 200), rng.normal(size=200)]).astype(float)
    assert rows_fed_to_model(background)[:, 0].min() == 4


@pytest.mark.parametrize("explainer", ["lime", "lime:discretize=false"])
def test_gaps_in_the_background_are_accepted(explainer):
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[::5] = np.nan
    values = lime_values(lambda t: np.nan_to_num(t[:, 0]), np.array([[2.0, np.nan]]), X, explainer)
    assert values[0, 0] > 0.5
    assert abs(values[0, 1]) < 0.05


def test_being_a_gap_gets_the_weight_that_the_model_gives_it():
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[::5, 0] = np.nan
    values = lime_values(lambda t: 3.0 * np.isnan(t[:, 0]), X[:1], X)
    assert values[0] == pytest.approx([3, 0], abs=0.02)


def test_converted_weights_of_steps_on_categories_are_their_contributions():
    X = pd.DataFrame({"colour": ["red", "blue", "blue", "green"] * 25, "size": np.arange(100.0)})
    found = xaikit.explain(lambda t: 2.0 * (t["colour"] == "red"), X[:1], explainer="lime", background=X)
    assert found.unit == "bin weight"
    assert found.contributions[0] == pytest.approx([2 * 0.75, 0], abs=0.01)


def test_the_model_is_called_on_one_neighbourhood_for_all_rows():
    X = np.random.default_rng(0).normal(size=(50, 3))
    sizes = []
    lime_values(lambda t: (sizes.append(len(t)), t[:, 0])[1], X, X)
    assert sum(sizes) < 5000 + 10 * len(X)


def test_values_of_200_features_equal_the_library():
    X = np.random.default_rng(0).normal(size=(300, 200))
    model = LinearRegression().fit(X, X[:, :9].sum(axis=1) + X[:, 9] ** 2)
    expected = stock_lime(model, X[:2], X, seed=3, samples=700)
    assert lime_values(model, X[:2], X, "lime:samples=700") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("chosen", [None, 2, 7])
def test_slopes_with_a_flag_equal_the_library_from_one_neighbourhood(chosen):
    X, y = load_diabetes(return_X_y=True)
    X[:, 1] = X[:, 1] > 0
    X = np.delete(X, 7, axis=1)
    model, sizes = LinearRegression().fit(X, y), []
    settings = {"samples": 600, "num_features": chosen}
    expected = stock_lime(
        model, X[:3], X, 3, categorical_features=[1], discretize_continuous=False, **settings
    )
    explainer = xaikit.Lime(discretize=False, **settings)
    values = lime_values(lambda t: (sizes.append(len(t)), model.predict(t))[1], X[:3], X, explainer)
    assert values == pytest.approx(expected, abs=1e-9)
    assert sum(sizes) < 1200 + 2 * len(X)
