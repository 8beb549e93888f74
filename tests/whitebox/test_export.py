import runpy

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given
from whitebox.strategies import expressions
from whitebox.test_model import PEOPLE, STORED

from xaikit.whitebox import WhiteBox, to_latex, to_python, to_sympy
from xaikit.whitebox.expression.tree import Label, Name, apply
from xaikit.whitebox.parts import Formula

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=[*"abc"])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    def predict_of(model):
        path = tmp_path_factory.mktemp("exported") / "model.py"
        path.write_text(to_python(model), encoding="utf-8")
        return runpy.run_path(str(path))["predict"]

    return predict_of


@given(expression=expressions(logic=True))
def test_exported_python_computes_any_formula(exported, expression):
    model = WhiteBox("y", Formula(expression))
    np.testing.assert_allclose(exported(model)(ROWS), model.predict(ROWS))


@pytest.mark.parametrize("name", ["rules", "scores", "formula"])
def test_exported_python_handles_categories_and_gaps(exported, name):
    model = WhiteBox.load(STORED / f"{name}.json")
    assert exported(model)(PEOPLE).tolist() == model.predict(PEOPLE).tolist()


def test_names_stay_text_in_exported_python(exported):
    name = "'''\"\"\"]); raise SystemExit #\n{body}"
    model = WhiteBox(name, Formula(apply("==", Name(name), Label(name))))
    assert exported(model)({name: [name, "other"]}).tolist() == [1, 0]


def test_sympy_gets_the_model_in_terms_of_its_inputs():
    a, b, c = sympy.symbols("a b c")
    rules = to_sympy(
        WhiteBox.parse("d = b^2 - 4*a*c\nif d < 0 then y = 0\nelse if d == 0 then y = 1\nelse y = 2")
    )
    assert [rules.subs({a: 1, b: value, c: 1}) for value in (1, 2, 3)] == [0, 1, 2]
    assert to_sympy(WhiteBox.parse("y = 4*pi*a/b^2")) == 4 * sympy.pi * a / b**2
    assert to_sympy(WhiteBox.load(STORED / "scores.json")).keys() == {0, 1}


def test_latex_has_fractions_and_escaped_names():
    latex = to_latex(WhiteBox.parse(r"y = 4*pi*`\\cost_%`/(a + b)^2"))
    assert r"y=\frac{4\cdot \pi \cdot \textit{\textbackslash{}cost\_\%}}{\left(a+b\right)^{2}}" in latex
