import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from whitebox.strategies import expressions

from xaikit.core.errors import XaikitError
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.syntax import parse, show
from xaikit.whitebox.expression.tree import Label, Name, apply


@given(expressions(logic=True))
def test_parsing_undoes_printing(expression):
    assert parse(show(expression)) == expression


@given(st.text(), st.text())
def test_any_name_and_category_survive_on_one_line(name, label):
    test = apply("==", Name(name), Label(label))
    assert parse(show(test)) == test
    assert len(show(test).splitlines()) == 1


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2^-1", 0.5),
        ("8/4/2", 1),
        ("8-4-2", 2),
        ("2**3 × 2", 16),
        ("not 1 > 2", 1),
    ],
)
def test_operators_bind_as_in_mathematics(text, value):
    assert Columns(pd.DataFrame(index=[0]), {}).of(parse(text)) == np.array([value])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a +", "found the end"),
        ("4a", "expected an operator"),
        ("sqr(a)", "did you mean 'sqrt'"),
        ("min(a)", "takes 2"),
        ("1 < a < 2", "two comparisons"),
        ("1e999", "too large"),
        ("(" * 999 + "a" + ")" * 999, "nested"),
        ("+".join("a" * 999), "nested"),
        ("__import__('os')", "unknown function"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(text, message):
    with pytest.raises(XaikitError, match=message):
        parse(text)
