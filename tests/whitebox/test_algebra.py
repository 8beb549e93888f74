import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from whitebox.strategies import expressions

from xaikit.whitebox.expression.algebra import quarter_turns, rescaled_brackets, rewritings, spelled
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.syntax import parse, show

RANDOM = np.random.default_rng(0)
COLUMNS = Columns(
    pd.DataFrame({"a": RANDOM.uniform(1, 2, 50), "b": RANDOM.uniform(1, 2, 50), "c": RANDOM.normal(size=50)}),
    {},
)


def is_positive(expression):
    return not (COLUMNS.of(expression) < 0).any()


@settings(max_examples=300)
@given(expressions())
def test_every_rewriting_has_the_value_of_the_original(expression):
    expected = COLUMNS.of(expression)
    usual = np.abs(expected) < 1e4
    for rewriting in [*rewritings(expression, is_positive), *rescaled_brackets(expression, is_positive)]:
        np.testing.assert_allclose(
            COLUMNS.of(spelled(rewriting))[usual], expected[usual], rtol=1e-6, atol=1e-6
        )


@pytest.mark.parametrize(
    ("clumsy", "plain"),
    [
        ("b*b - c*4*a", "b^2 - 4*a*c"),
        ("exp(log(a) - 2*log(b))", "a/b^2"),
        ("1/(0.005*a/c + 0.005*b/c)", "200*c/(a + b)"),
        ("12.566370614359172*a/b/b", "4*pi*a/b^2"),
        ("sqrt(39.47841760435743*a/b)", "2*pi*sqrt(a/b)"),
        ("sqrt(c^2)*a", "a*abs(c)"),
        ("-c*log(a/b)", "c*log(b/a)"),
        ("a + c - a", "c"),
        ("log(a^2/b^2)", "2*log(a/b)"),
        ("sqrt((a - 3*b)^2)", "3*b - a"),
        ("exp(a*c*log(1 + b))", "(b + 1)^(a*c)"),
    ],
)
def test_a_formula_is_written_as_a_person_would(clumsy, plain):
    assert show(spelled(rewritings(parse(clumsy), is_positive)[0])) == plain


@pytest.mark.parametrize("function", ["sin", "cos"])
@pytest.mark.parametrize("phase", [-7.0, -0.3, 1.0, 2.0, 3.5, 9.9])
def test_a_wave_keeps_its_values_when_its_phase_is_turned(function, phase):
    wave = parse(f"{function}(2*c + {phase})")
    first, second = quarter_turns(wave, is_positive)
    np.testing.assert_allclose([COLUMNS.of(first), COLUMNS.of(second)], [COLUMNS.of(wave)] * 2, atol=1e-9)
