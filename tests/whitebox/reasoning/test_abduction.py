import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import xaikit
from xaikit.core.errors import XaikitError
from xaikit.whitebox import WhiteBox
from xaikit.whitebox.reasoning.ranges import Interval

ROOTS = WhiteBox.parse(
    "d = b^2 - 4*a*c\nif d < 0 then roots = 0\nelse if d == 0 then roots = 1\nelse roots = 2"
)


def test_an_output_and_some_inputs_fix_the_rest():
    found = xaikit.abduce("circuit", {"A": 3, "B": 2, "C": 2, "F": 12}).variables
    assert {name: found[name].values for name in "DXY"} == {"D": (3,), "X": (6,), "Y": (6,)}
    assert str(found["E"]) == "unbounded"


@pytest.mark.parametrize(
    ("roots", "b"), [(0, "above -4 and below 4"), (1, "-4 or 4"), (2, "below -4 or above 4")]
)
def test_the_count_of_roots_bounds_a_coefficient(roots, b):
    found = xaikit.abduce(ROOTS, {"a": 1, "c": 4, "roots": roots})
    assert str(found.variables["b"]) == b
    assert xaikit.trace(ROOTS, {"a": 1, "c": 4, "b": found.example["b"]}).outputs == {"roots": roots}


def test_a_tolerance_widens_a_value_into_a_range():
    found = xaikit.abduce("circuit", {"A": 3, "B": 2, "C": 2, "F": 12}, tolerance={"F": 0.5})
    assert found.variables["D"].intervals == (Interval(2.75, 3.25, True, True),)


def test_a_goal_can_be_a_condition():
    found = xaikit.abduce("circuit", {"A": 3, "B": 2, "C": 2}, "F > 20")
    assert str(found.variables["D"]) == "above 7"


def test_categories_and_whole_numbers_are_abduced(examples):
    observed = {"income": 3000, "amount": 24000, "months": 36, "decision": "approve"}
    found = xaikit.abduce(examples / "loan.toml", observed).variables
    assert (found["job"].values, str(found["debt"])) == (("permanent",), "at least 0 and at most 233")


@pytest.mark.parametrize(("function", "x"), [("exp", math.log(0.5)), ("log", math.exp(0.5)), ("sqrt", 0.25)])
def test_a_function_is_inverted(function, x):
    found = xaikit.abduce(WhiteBox.parse(f"y = {function}(x)"), {"y": 0.5})
    assert found.variables["x"].values == (pytest.approx(x),)


@given(low=st.integers(-30, 30), width=st.integers(0, 30), total=st.integers(-400, 400))
def test_a_range_is_the_tightest_that_holds_every_solution(written, low, width, total):
    span = range(low, low + width + 1)
    kind = f"{{ min = {low}, max = {low + width}, whole = true }}"
    model = written({"a": kind, "b": kind}, "y = a*b - 3*a")
    fitting = sorted({a for a in span for b in span if a * b - 3 * a >= total})
    if not fitting:
        with pytest.raises(XaikitError, match="no values"):
            xaikit.abduce(model, {}, f"y >= {total}")
        return
    found = xaikit.abduce(model, {}, f"y >= {total}").variables["a"]
    if found.values:
        assert list(found.values) == fitting
    else:
        assert (found.intervals[0].low, found.intervals[-1].high) == (fitting[0], fitting[-1])
        assert all(any(one.low <= a <= one.high for one in found.intervals) for a in fitting)


@pytest.mark.parametrize("more", [{}, {"E": 3}])
def test_contradictory_observations_are_named_with_their_components(more):
    with pytest.raises(XaikitError, match=r"A=3, B=2, C=2, D=3, F=10 cannot hold while \{m1, m2, a1\} work"):
        xaikit.abduce("circuit", {"A": 3, "B": 2, "C": 2, "D": 3, "F": 10} | more)


def test_the_answer_is_unknown_once_time_is_up():
    found = xaikit.abduce("circuit", {"A": 3, "F": 12}, time_limit=1e-9)
    assert found.example is None
    assert {str(one) for one in found.variables.values()} == {"unknown"}
