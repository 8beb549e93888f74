from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xaikit
from xaikit.core.errors import XaikitError
from xaikit.data.sources import load_dataset
from xaikit.plugins.registry import Registry
from xaikit.whitebox import WhiteBox, discover
from xaikit.whitebox.reasoning.solving import neighbourhood

GRID = pd.DataFrame(
    product(range(-3, 4), range(-2, 6), [0, 1], ["p", "q", "r", None]), columns=["a", "b", "f", "k"]
)
LEAVES = st.sampled_from(["a", "b", "a", "b", "f", '(k == "p")', '(k != "q")', "missing(k)", "2", "0.5"])
FORMS = ["({} + {})", "({} - {})", "({}*{})", "({}/{})", "min({}, {})", "({} > {})", "({})^2", "abs({})"]
FORMS += ["sqrt({})", "log({})", "exp({})", "sin({})", "tanh({})"]
FORMULAS = st.recursive(
    LEAVES, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=5
)
HEADS = [
    "if m < 0.37 then y = 0\nelse if n > 1.13 then y = 1\nelse y = 2",
    "score(0) = 0.37\nscore(1) = m\nscore(2) = 1.13*n - 0.21\ny = the class with the highest score",
]


def changed(row, found):
    return pd.DataFrame([{**row, **{one.feature: one.after for one in found.counterfactual.changes}}])


@pytest.mark.parametrize("most_cells", [0, neighbourhood.MOST_CELLS], ids=["solver", "trying all"])
@settings(max_examples=120)
@given(m=FORMULAS, n=FORMULAS, head=st.sampled_from(HEADS), index=st.integers(0, len(GRID) - 1))
def test_every_claim_about_a_row_equals_brute_force(most_cells, m, n, head, index):
    box = WhiteBox.parse(f"m = {m} + a\nn = {n}\n{head}")
    row, outcomes = GRID.iloc[index], box.predict(GRID)
    same = GRID.fillna("gap") == row.fillna("gap")
    others = outcomes != outcomes[index]
    with patch.object(neighbourhood, "MOST_CELLS", most_cells):
        found = xaikit.counterfactual(box, row, data=GRID)
    assert xaikit.trace(box, row).outputs == {"y": outcomes[index]}

    def forces(names):
        return not (others & same[list(names)].all(axis=1)).any()

    assert forces(found.sufficient)
    if found.is_minimal:
        assert not any(forces(set(found.sufficient) - {name}) for name in found.sufficient)

    steps = (GRID[["a", "b"]] - row[["a", "b"]]).abs() @ [1 / 6, 1 / 7] + (~same[["f", "k"]]).sum(axis=1)
    sizes = pd.DataFrame({"count": (~same).sum(axis=1), "distance": steps.astype(float)})
    allowed = sizes[others & (GRID.k.notna() | same.k)].sort_values(["count", "distance"])
    if found.counterfactual is None:
        assert allowed.empty or not found.is_smallest
        return
    target = (GRID.fillna("gap") == changed(row, found).astype(object).fillna("gap").iloc[0]).all(axis=1)
    ((count, distance),) = allowed[target[allowed.index]].to_numpy()
    if found.is_smallest:
        assert count == allowed["count"].iloc[0]
        assert distance <= 1.021 * allowed["distance"].iloc[0]


def test_a_trace_goes_through_each_miv_to_the_rule_that_fires():
    box = WhiteBox.parse('m = a/b\nn = m + 1\nif n > 3 then y = "high"\nelse y = "low"')
    found = xaikit.trace(box, {"a": 6, "b": 2, "unread": "x"})
    assert [(step.name, step.formula, step.value) for step in found.steps] == [
        ("m", "a/b", 3),
        ("n", "m + 1", 4),
    ]
    assert found.rule == 'if n > 3 then y = "high"'
    undefined = xaikit.trace(box, {"a": 0, "b": 0})
    assert (undefined.steps[0].value, undefined.rule) == (None, 'else y = "low"')


def test_the_solver_finds_what_trying_misses():
    box = WhiteBox.parse("if abs(a - 3.14159) < 0.000001 and b > 7 then y = 1\nelse y = 0")
    found = xaikit.counterfactual(box, {"a": 0, "b": 0})
    assert box.predict(changed({}, found))[0] == 1
    assert found.is_smallest


def test_a_change_is_rounded_as_far_as_the_goal_allows():
    box = WhiteBox.parse("if a >= 2.45 then y = 1\nelse y = 0")
    assert xaikit.counterfactual(box, {"a": 1.4}).counterfactual.changes[0].after == 2.45


def test_a_class_beyond_the_datas_range_is_proved_out_of_reach():
    box = WhiteBox.parse("if exp(a) > 100 then y = 1\nelse y = 0")
    found = xaikit.counterfactual(box, {"a": -1}, data=pd.DataFrame({"a": [0.5, 1, 4.6]}))
    assert (found.sufficient, found.counterfactual, found.is_smallest) == ((), None, True)


def test_a_regression_needs_a_goal_and_meets_it():
    box = WhiteBox.parse("y = 2*a + b^2")
    with pytest.raises(XaikitError, match="say what is wanted"):
        xaikit.counterfactual(box, {"a": 1, "b": 1})
    row = {"a": 1, "b": 1}
    assert box.predict(changed(row, xaikit.counterfactual(box, row, "y > 10")))[0] > 10
    assert box.predict(changed(row, xaikit.counterfactual(box, row, 7.3)))[0] == pytest.approx(7.3, rel=1e-5)


def test_a_row_that_already_meets_the_goal_needs_no_change():
    found = xaikit.counterfactual("circuit", dict.fromkeys("ABCDE", 1), "F=2")
    assert found.counterfactual.changes == ()


def test_a_date_is_changed_to_a_date():
    box = WhiteBox.parse("if day > 18300 then y = 1\nelse y = 0")
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=100)})
    for row in (data.iloc[0], {"day": "2020-01-01"}):
        (change,) = xaikit.counterfactual(box, row, data=data).counterfactual.changes
        assert str(change) == "day: 2020-01-01 → 2020-02-09"


def test_a_fitted_estimator_stands_for_its_model():
    X = pd.DataFrame({"a": np.arange(60.0)})
    estimator = xaikit.WhiteBoxClassifier(random_state=0, effort=0.1).fit(X, X.a > 20)
    assert estimator.predict(changed({}, xaikit.counterfactual(estimator, X.iloc[[3]], data=X)))[0]


def assert_counterfactuals_hold(table):
    training, held_out = table.split(0)
    box = discover(training.X, training.y, task=table.task, target=table.target, effort=0.3, jobs=1).model
    given_back = []
    for (_, row), outcome in zip(held_out.X.head(5).iterrows(), box.predict(held_out.X), strict=False):
        for want in (label for label in box.classes if label != outcome):
            found = xaikit.counterfactual(box, row, want, data=training.X, time_limit=2)
            if found.counterfactual:
                given_back.append(box.predict(changed(row, found))[0] == want)
                words = [one for one in found.counterfactual.changes if isinstance(one.after, str)]
                assert all(one.after in set(training.X[one.feature]) for one in words)
    assert len(given_back) >= 5
    assert np.all(given_back)


@pytest.mark.parametrize("name", ["quadratic", "iris"])
def test_counterfactuals_of_an_evolved_model_give_the_class_asked_for(name):
    assert_counterfactuals_hold(load_dataset(name, Registry.installed()))


def test_counterfactuals_hold_on_a_real_table_with_categories(shared_data):
    path = shared_data / "tables" / "penguins.csv"
    assert_counterfactuals_hold(load_dataset(path, Registry.installed(), target="species"))
