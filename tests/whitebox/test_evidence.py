import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.metrics import r2_score

from xaikit.report import white_box
from xaikit.whitebox import WhiteBox, bootstrap_score, dependencies, exceptions, paired_test, summarise

IRIS, SPECIES = load_iris(return_X_y=True)
IRIS = pd.DataFrame(IRIS, columns=["sl", "sw", "pl", "pw"])
MODEL_1 = WhiteBox.parse("area = pl*pw\nif area <= 2 then y = 0\nelse if area <= 8 then y = 1\nelse y = 2")
MODEL_2 = WhiteBox.parse(
    "petal = pl*pw\nsepal = sl*sw\nratio = petal/sepal\n"
    "if ratio <= 0.2 then y = 0\nelse if ratio <= 0.43 then y = 1\nelse y = 2"
)


def test_the_papers_first_iris_model_has_its_outliers_and_interval():
    assert len(exceptions(MODEL_1, IRIS, SPECIES)) == 7
    score = bootstrap_score(MODEL_1, IRIS, SPECIES)
    assert (score.low, score.high) == pytest.approx((0.92, 0.9867), abs=0.008)


def test_the_paired_test_of_classifiers_is_mcnemars():
    first, second = (model.predict(IRIS) == SPECIES for model in (MODEL_1, MODEL_2))
    wins, losses = (first & ~second).sum(), (second & ~first).sum()
    test = paired_test(MODEL_1, MODEL_2, IRIS, SPECIES)
    assert test.p_value == pytest.approx(min(1, 2 * stats.binom.cdf(min(wins, losses), wins + losses, 0.5)))
    assert test.difference.value == pytest.approx(first.mean() - second.mean())


def test_the_paired_test_tells_a_better_formula_and_not_an_equal_one(uniform):
    X = uniform("ab")
    y = (X.a * X.b).to_numpy() + np.random.default_rng(0).normal(size=len(X))
    right, wrong = WhiteBox.parse("y = a*b"), WhiteBox.parse("y = 3*(a + b) - 9")
    assert paired_test(right, wrong, X, y).p_value < 0.01
    assert paired_test(right, right, X, y).p_value == 1
    assert bootstrap_score(wrong, X, y).value == pytest.approx(r2_score(y, wrong.predict(X)))


def test_a_laws_exceptions_are_its_bad_rows_with_the_worst_first(uniform):
    X = uniform("ab").set_index(np.arange(300) + 1000)
    y = (X.a / X.b).to_numpy().round(2)
    y[[7, 90]] += [1, 5]
    assert exceptions(WhiteBox.parse("y = a/b"), X, y).index.tolist() == [1090, 1007]


def test_dependencies_cover_every_level_and_count_conflicts():
    found = dependencies(MODEL_2, IRIS, SPECIES)
    assert [(d.determinants, d.dependent, d.kind) for d in found[1:]] == [
        (("sl", "sw"), "sepal", "inputs → MIV"),
        (("petal", "sepal"), "ratio", "MIV → MIV"),
        (("ratio",), "y", "MIV → output"),
    ]
    by_area = pd.Series(SPECIES).groupby(IRIS.pl * IRIS.pw)
    output = dependencies(MODEL_1, IRIS, SPECIES)[-1]
    assert output.conflicts == 150 - by_area.agg(lambda group: group.value_counts().max()).sum()
    assert output.holds == pytest.approx(143 / 150)


def test_a_determinant_that_the_data_does_not_need_is_left_out():
    X = pd.DataFrame({"a": np.arange(100) % 5}).assign(b=lambda table: table.a % 2)
    (only,) = dependencies(WhiteBox.parse("y = a + b"), X, (X.a + X.b).to_numpy())
    assert only.determinants == ("a",)


def test_the_summary_is_strict_json_with_a_levelled_graph():
    summary = summarise(MODEL_2, IRIS.assign(sl=IRIS.sl.where(IRIS.index > 0, 0)), SPECIES)
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert [node["level"] for node in summary["graph"]] == [0, 0, 0, 0, 1, 1, 2, 3]


def test_the_interval_on_many_sorted_rows_is_that_of_the_binomial():
    X = pd.DataFrame({"x": np.arange(40_000.0)})
    always = WhiteBox.parse("if x < 0 then y = 0\nelse y = 1")
    found, margin = bootstrap_score(always, X, (X.x >= 4000).to_numpy(int)), 1.96 * (0.09 / len(X)) ** 0.5
    assert found.value == pytest.approx(0.9)
    assert (0.9 - found.low, found.high - 0.9) == pytest.approx((margin, margin), rel=0.15)


def test_a_summary_counts_every_row_and_holds_the_values_of_none(uniform):
    X = uniform("ab", rows=2000)
    y = (X.a * X.b).to_numpy() + np.random.default_rng(0).uniform(-0.1, 0.1, len(X))
    for model, target in [("y = a*b", y), ("if a > 3 then y = 1\nelse y = 0", (X.a > 3).to_numpy(int))]:
        summary = summarise(WhiteBox.parse(model), X, target)
        stored = np.array(re.findall(r"\d+\.\d+", json.dumps(summary)), dtype=float)
        assert not np.isin(stored.round(6), np.round([*X.a, *X.b, *y], 6)).any()
        (counted,) = summary["histograms"]
        assert sum(counted["rows"]) == len(X)
    assert [x > 3 for x in counted["x"]] == [bool(actual) for actual in counted["actual"]]


def test_the_sampled_rows_of_an_earlier_summary_are_drawn_as_counts():
    axis = {"name": "a", "values": [1.234, 1.234, None, 7.5], "thresholds": [3]}
    points = {"actual": [0, 0, 1, 1], "is_exception": [False, False, False, True], "axes": [axis]}
    box = {"target": "y", "classes": ["no", "yes"], "points": points}
    (counted,) = white_box.histograms(box)
    assert (counted["rows"], counted["x"]) == ([2, 1], [1.25, 7.75])
    assert white_box.rows_on_axis(box, counted).axes[0].get_xlabel() == "a"
