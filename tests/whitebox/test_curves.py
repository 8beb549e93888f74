"""Sums of curves: their text, their search, their weights, their dates and their ranges."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import ShuffleSplit

import xaikit
from xaikit.core.errors import XaikitError
from xaikit.core.progress import silent
from xaikit.whitebox import (
    WhiteBox,
    dependencies,
    discover,
    plot_terms,
    summarise,
    to_latex,
    to_python,
    to_sympy,
)
from xaikit.whitebox.curves.bagging import bagged
from xaikit.whitebox.curves.objective import Objective
from xaikit.whitebox.curves.search import OF_DATA, CurveSearch
from xaikit.whitebox.curves.selection import Stepwise
from xaikit.whitebox.curves.writing import Curves
from xaikit.whitebox.expression.tree import operands
from xaikit.whitebox.search.discover import prepare, start_search
from xaikit.whitebox.search.problem import mixed_rows

QUICK = {"effort": 0.05, "jobs": 1}
TENT = WhiteBox.parse('m = curve(a, 0: -1, 2: 3, 5: 0)\ny = m + (k == "x")*curve(b, -1: 0, 1: 2)')


def test_a_curve_is_straight_between_its_knots_and_flat_beyond_them_in_every_form():
    X = pd.DataFrame({"a": [-9, 1, 2, 3, 99], "b": [0, 0, 0.5, 7, -7], "k": [*"zxxxx"]})
    expected = [-1, 2, 4.5, 4, 0]
    assert TENT.predict(X).tolist() == pytest.approx(expected)
    assert WhiteBox.parse(str(TENT)) == TENT
    exec(to_python(TENT), module := {})  # noqa: S102
    assert module["predict"](X).tolist() == pytest.approx(expected)
    tent = to_sympy(WhiteBox.parse("y = curve(a, 0: -1, 2: 3, 5: 0)"))
    assert [float(tent.subs("a", a)) for a in X.a] == pytest.approx([-1, 1, 3, 2, 0])
    assert "0:-1,2:3,5:0" in to_latex(TENT)


@pytest.mark.parametrize(
    "text", ["curve(a, 1: 2)", "curve(a, 2: 0, 1: 3)", "curve(a, b: 1, 2: 3)", 'date("May")']
)
def test_a_bad_curve_or_date_is_refused(text):
    with pytest.raises(XaikitError):
        WhiteBox.parse(f"y = {text}")


def test_the_solver_follows_a_curve():
    tent = WhiteBox.parse("y = curve(a, 0: -1, 2: 3, 5: 0)")
    assert sorted(xaikit.abduce(tent, {"y": 2}).variables["a"].values) == [1.5, 3]


def test_a_chart_shows_the_values_of_each_term():
    tent, pair = plot_terms(TENT).axes
    assert tent.lines[0].get_xydata().tolist() == [[0, -1], [2, 3], [5, 0]]
    assert [line.get_ydata().tolist() for line in pair.lines[:2]] == [[0, 2], [0, 0]]


@pytest.mark.parametrize("classes", [2, 4])
def test_the_weights_are_those_of_logistic_regression(classes):
    random = np.random.default_rng(0)
    columns = random.normal(size=(3, 500))
    y = (random.normal(size=(classes, 3)) @ columns + random.gumbel(size=(classes, 500))).argmax(axis=0)
    labels, weights = 1.0 * (np.arange(classes)[:, None] == y), random.uniform(0.2, 2, 500)
    objective = Objective(labels[1:] if classes == 2 else labels, "logistic", weights)
    fit = objective.fit(columns, 1e-6, np.zeros((len(objective.targets), 4)))
    best = LogisticRegression(C=1e9).fit(columns.T, y, sample_weight=weights).predict_proba(columns.T)
    assert fit.loss == pytest.approx(-weights @ np.log(best[np.arange(500), y]), rel=1e-3)


def test_stepwise_selection_finds_the_best_subset_from_a_bad_start():
    random = np.random.default_rng(0)
    columns = np.vstack([np.ones(200), random.normal(size=(8, 200)) + random.normal(size=200)])
    y = columns[2] - columns[5] + 0.5 * columns[7] + random.normal(size=200)

    def cost(chosen):
        return np.linalg.lstsq(columns[list(chosen)].T, y)[1][0] / 2 + 4 * len(chosen)

    grams, moments = (columns @ columns.T)[None], (columns @ y)[None]
    stepwise = Stepwise(grams, moments, np.negative, np.arange(9), np.ones(9), np.full(9, 3.0), [0, 1, 3])
    stepwise.run(8, 8, 8)
    subsets = ((0, *rest) for size in range(6) for rest in combinations(range(1, 9), size))
    assert tuple(sorted(stepwise.chosen)) == min(subsets, key=cost)


def test_a_curve_an_effect_and_a_pair_are_found_and_idle_columns_are_not(uniform):
    def table(seed):
        X = uniform("abcdef", 3000, seed=seed).assign(k=[*"xyz"] * 1000)
        truth = (
            np.interp(X.a, [1, 2, 3, 5], [0, 4, 1, 3])
            + 2 * (X.k == "y")
            + (X.k == "z") * (X.b - 3).clip(0) * 3
        )
        return X, truth.to_numpy()

    (X, truth), (fresh, expected) = table(0), table(1)
    discovery = discover(X, truth + np.random.default_rng(0).normal(size=3000), task="regression", **QUICK)
    assert set(discovery.model.inputs) == {"a", "b", "k"}
    assert r2_score(expected, discovery.model.predict(fresh)) > 0.99
    assert not discovery.is_law


@pytest.mark.parametrize("count", [3, 14])
def test_the_number_of_terms_follows_the_data(uniform, count):
    X = uniform([f"x{index}" for index in range(16)], 2500)
    y = np.abs(X.iloc[:, :count] - 3).sum(axis=1) + np.random.default_rng(0).normal(0, 0.9, 2500)
    model = discover(X, y.to_numpy(), task="regression", **QUICK).model
    assert set(model.inputs) == set(X.columns[:count])
    assert len(operands(model.head.expression, "+", "-", "min", "max")) <= count + 4


def test_nothing_explodes_on_mixed_rows_or_beyond_the_table():
    random = np.random.default_rng(0)
    size = random.lognormal(size=1500)
    X = pd.DataFrame({name: size * random.lognormal(0, 0.15, 1500) for name in "abc"})
    y = np.log(X.a / X.b) * 9 + np.sqrt(X.c) + random.normal(size=1500)
    model = discover(X, y.to_numpy(), task="regression", **QUICK).model
    predicted = model.predict(pd.concat([mixed_rows(X, 5000, random), X * [1.2, 0.8, 1]]))
    assert r2_score(y, model.predict(X)) > 0.7
    assert y.min() - 0.2 * np.ptp(y) < predicted.min() < predicted.max() < y.max() + 0.2 * np.ptp(y)


def test_a_poor_formula_is_not_said_to_hold(uniform):
    X = uniform("a", 2000)
    y = X.a.to_numpy() + np.random.default_rng(0).normal(size=2000)
    (output,) = dependencies(WhiteBox.parse("y = a"), X, y)
    assert output.holds == np.mean(np.abs(y - X.a) <= output.tolerance) < 0.2


def test_the_rows_that_a_mere_fit_gets_wrong_are_counted_and_not_listed(uniform):
    X = uniform("a")
    model = WhiteBox.parse("score(0) = 0\nscore(1) = a - 2\ny = the class with the highest score")
    summary = summarise(model, X, (X.a > 3).to_numpy(int))
    assert (summary["exception_count"], summary["exceptions"]) == (X.a.between(2, 3).sum(), [])


@pytest.mark.parametrize("heavy", [9, 0.9, 900])
def test_sample_weights_decide_between_rows_that_disagree(uniform, heavy):
    X = pd.concat([uniform("ab", 400)] * 2)
    sign = np.repeat([1, -1], 400)
    y, weights = 2 * X.a * sign, np.where(sign > 0, heavy, heavy / 9)
    fitted = xaikit.WhiteBoxRegressor(effort=0.05).fit(X, y, sample_weight=weights)
    assert fitted.predict(X) == pytest.approx(1.6 * X.a, rel=0.08)


@pytest.mark.parametrize("weights", [[1, 2], [1, -1, 1], [0, 0, 0], [1, np.nan, 1], [*"abc"]])
def test_bad_sample_weights_are_refused(weights):
    with pytest.raises(XaikitError, match="weight"):
        discover(pd.DataFrame({"a": [1, 2, 3]}), np.arange(3), task="regression", sample_weight=weights)


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_threshold_or_a_knot_of_a_date_is_a_date(zone):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=400, tz=zone)})
    rule = discover(X, np.arange(400) >= 60, task="classification", **QUICK).model
    assert 'day < date("2024-03-01")' in str(rule) or 'day <= date("2024-02-29")' in str(rule)
    y = np.interp(np.arange(400), [0, 100, 250, 400], [0, 5, 0, 4]) + np.random.default_rng(0).normal(
        size=400
    )
    curve = discover(X, y, task="regression", **QUICK).model
    assert 'curve(day, date("202' in str(curve)
    for model in (rule, curve):
        assert 'day = date("2024-' in model.text(complete=True)
        assert (WhiteBox.parse(model.text(complete=True)).predict(X) == model.predict(X)).all()


def test_abduction_keeps_to_the_saved_ranges_which_are_no_rows_values(uniform):
    X = uniform("ab")
    stored = json.dumps(discover(X, (X.a * X.b).to_numpy(), task="regression").model.to_dict())
    model = WhiteBox.from_dict(json.loads(stored))
    assert X.a.min() < model.ranges[0].low < X.a.min() + 0.001
    (span,) = xaikit.abduce(model, {"y": 20}).variables["a"].intervals
    assert (span.low, span.high) == pytest.approx((4, 5), abs=0.05)
    changes = xaikit.counterfactual(model, {"a": 2, "b": 2}, "y > 20").counterfactual.changes
    assert [change.after <= 5 for change in changes] == [True, True]
    with pytest.raises(XaikitError, match="within their ranges"):
        xaikit.abduce(model, {"a": 2, "y": 100})
    assert xaikit.abduce(model, {"a": 2, "y": 100}, data=20 * X).variables["b"].values == (50,)


def test_averaging_several_searches_predicts_better_on_a_small_real_table():
    X, y = load_diabetes(return_X_y=True, as_frame=True)

    def errors(train, test):
        problem, language = prepare(X.iloc[train], y[train].to_numpy(), "regression", "y", None, None)
        search = start_search(problem, language, np.random.default_rng(0), None, 1, 1.0, silent)
        objective = Objective.of(problem)
        *_, single = CurveSearch(search, objective, OF_DATA).run()
        heads = (Curves.of(total, objective, problem).head for total in (single, bagged(single, search)))
        return [np.mean((WhiteBox("y", head).predict(X.iloc[test]) - y[test]) ** 2) for head in heads]

    splits = ShuffleSplit(6, train_size=150, test_size=290, random_state=0).split(X)
    single, averaged = np.mean([errors(*split) for split in splits], axis=0)
    assert averaged < 0.98 * single
