import math

import pytest
import z3
from hypothesis import given
from hypothesis import strategies as st

from xaikit.whitebox.reasoning.solving.curves import Curve, exact

STEPS = [sign * size for sign in (-1, 1) for size in (0, 1e-9, 1e-3, 0.01, 0.1, 0.24, 0.5, 0.9, 3)]


@pytest.mark.parametrize("function", ["exp", "log", "sin", "cos", "tanh"])
@given(at=st.integers(-12_000, 12_000).filter(bool).map(lambda thousandths: thousandths / 1000))
def test_every_fact_about_a_curve_holds_for_the_real_function(function, at):
    at = math.exp(at) if function == "log" else at
    x, y = z3.Reals("x y")
    curve = Curve(function, x, y)
    facts = z3.And(*curve.outline(), *curve.facts_near(at))
    for step in STEPS:
        place = at * (1 + step) if function == "log" else at + step
        if function != "log" or place > 0:
            point = (x, exact(place, x.ctx)), (y, exact(getattr(math, function)(place), x.ctx))
            assert z3.is_true(z3.simplify(z3.substitute(facts, *point)))
