"""The search for hard laws: its kernels against NumPy, its symmetry tests, and the laws themselves."""

import numpy as np
import pandas as pd
import pytest

from xaikit.core.jit import njit
from xaikit.whitebox import discover
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.syntax import parse
from xaikit.whitebox.expression.tree import apply, size
from xaikit.whitebox.fitting.misfit import misfit
from xaikit.whitebox.grammar.bnf import SHIPPED
from xaikit.whitebox.grammar.knowledge import Knowledge
from xaikit.whitebox.kernels import elementary
from xaikit.whitebox.search import laws
from xaikit.whitebox.search.problem import pose
from xaikit.whitebox.search.refinement.fitter import Fitter, Inputs
from xaikit.whitebox.search.refinement.rounding import Rounder, expression_of
from xaikit.whitebox.search.refinement.screening import has_smooth_residuals
from xaikit.whitebox.search.refinement.signomial import Factor, constant, monomial
from xaikit.whitebox.search.refinement.symmetry import reduce_by_symmetry


def values_of(text, X):
    return Columns(X, {}).of(parse(text))


def posed(text, X):
    return pose(X, values_of(text, X), "regression", Knowledge())


def fitter_of(problem):
    inputs, rows = Inputs.of(problem.variables, problem), np.arange(len(problem))
    return Fitter(inputs, rows, problem.y, np.ones(len(rows)))


def test_the_vectorised_functions_agree_with_numpy():
    @njit(error_model="numpy")
    def all_three(x):
        elementary.exp(x[0])
        elementary.log(x[1])
        elementary.sin(x[2], 0.0)

    random, odd = np.random.default_rng(0), [np.nan, np.inf, -np.inf, 1.0]
    spread = [
        random.uniform(-700, 700, 500),
        np.exp(random.uniform(-700, 700, 500)),
        random.normal(0, 9, 500),
    ]
    x = np.array([[*row, *odd] for row in spread])
    with np.errstate(all="ignore"):
        wanted = np.exp(x[0]), np.log(x[1]), np.sin(x[2])
    all_three(x)
    np.testing.assert_allclose(x[:2], wanted[:2], rtol=1e-12)
    np.testing.assert_allclose(x[2], wanted[2], atol=1e-13)


@pytest.mark.parametrize("function", ["exp", "log", "sin", "cos", "asin", "atan", "tanh"])
def test_fitting_finds_the_exponents_inside_each_function(uniform, function):
    problem = posed(f"3*a^2*{function}(0.3*b/c)", uniform("abc", 100, 1, 3))
    fitter, inner = fitter_of(problem), monomial(0.25, np.array([0.1, 0.8, -0.7]))
    formula = Factor("^", [monomial(10.0, np.array([1.5, 0.2, 0]), Factor(function, [inner]))])
    assert fitter.fit(formula, 300) < -25
    np.testing.assert_allclose(problem.columns.of(expression_of(formula, fitter.inputs)), problem.y)


def test_rounding_drops_a_needless_term_and_keeps_an_odd_exponent(uniform):
    problem = posed("a^2*(1 + b/c)^0.37", uniform("abc", 100))
    bracket = Factor("^", [constant(1.0, 3), monomial(1.2, np.array([0.1, 0.8, -0.7]))], 0.5, is_free=True)
    terms = [monomial(7.0, np.array([1.8, 0, 0]), bracket), monomial(0.01, np.array([0, 1.0, 1.0]))]
    rounder = Rounder(fitter_of(problem), Factor("^", terms), goal=-25)
    assert [term.numbers[1:].tolist() for term in rounder.formula.all_terms()] == [
        [2, 0, 0],
        [0, 0, 0],
        [0, 1, -1],
    ]
    assert [part.number for part in rounder.formula.sums()] == pytest.approx([1, 0.37])


@pytest.mark.parametrize(
    ("law", "count"),
    [
        ("a*exp(-b*c/d)", 1),
        ("c/(1 + (a - b)^2*d)", 1),
        ("sqrt(a + b*c) + d", 2),
        ("a^b + sin(c)^2*exp(d)", 4),
    ],
)
def test_the_target_is_the_factor_times_a_function_of_the_reduced_variables(uniform, law, count):
    X, random = uniform("abcde"), np.random.default_rng(0)
    problem = posed(law, X)
    reduction = reduce_by_symmetry(parse(law), problem.variables, problem, 1e-3, random)
    assert len(reduction.variables) == count

    def gradient(expression):
        moved = (Columns(X.assign(**{name: X[name] + 1e-7}), {}).of(expression) for name in X)
        return np.array([values[0] - Columns(X, {}).of(expression)[0] for values in moved]) / 1e-7

    known = np.array([gradient(variable) for variable in reduction.variables]).T
    quotient = gradient(apply("/", parse(law), reduction.factor))
    np.testing.assert_allclose(known @ np.linalg.lstsq(known, quotient)[0], quotient, atol=1e-4)


def test_a_missing_part_leaves_smooth_residuals_and_noise_does_not(uniform):
    X = uniform("abc", 600)
    noisy = pose(
        X, (X.a * X.b).to_numpy() + np.random.default_rng(0).normal(size=600), "regression", Knowledge()
    )
    assert not has_smooth_residuals(parse("a*b"), noisy)
    assert has_smooth_residuals(parse("a*b"), posed("a*b + sin(c)", X))


@pytest.mark.parametrize(
    ("law", "low", "high"),
    [
        ("(sqrt(b^2 + 4*a*c) - b)/(2*a)", 1, 5),
        ("a*b/(1 - (1 + b)^(-c))", 0.2, 3),
        ("atan((a - 1/b)/c)", 0.5, 3),
        ("a*sin(3.7*b*c + 0.4)", 0.5, 2.5),
        ("a/sqrt((b - c)^2 + d^2*b)", 1, 5),
    ],
)
def test_a_hard_law_holds_far_outside_the_rows_it_was_found_on(uniform, law, low, high):
    X, far = uniform("abcd", 500, low, high), uniform("abcd", 500, low / 3, 3 * high, seed=1)
    discovery = discover(X, values_of(law, X), task="regression")
    assert discovery.is_exact
    np.testing.assert_allclose(discovery.model.predict(far), values_of(law, far), rtol=1e-7, atol=1e-9)
    assert discovery.model.complexity <= size(parse(law)) + 12


def test_refinement_gives_one_model_for_any_jobs(uniform):
    X = uniform("abc", 300)
    y = values_of("a*tanh(b^2/c)/(1 + 0.3*a)^1.5", X)
    alone, threaded = (discover(X, y, task="regression", jobs=jobs, effort=0.1) for jobs in (1, 3))
    assert (alone.model, alone.front) == (threaded.model, threaded.front)


@pytest.mark.parametrize("reason", ["measured", "noise", "undeclared"])
def test_refinement_is_left_out_where_it_cannot_help(uniform, monkeypatch, tmp_path, reason):
    monkeypatch.setattr(laws, "Rounds", lambda *_, **__: pytest.fail("refinement was started"))
    grammar = (SHIPPED / "default.bnf").read_text(encoding="utf-8")
    (tmp_path / "g.bnf").write_text(grammar.replace("%refine", "#" if reason == "undeclared" else "%refine"))
    X = uniform("abc")
    y = values_of("sin(3.3*a*b) + c", X)
    y = {"measured": y.round(1), "noise": X.c + np.random.default_rng(0).normal(size=300)}.get(reason, y)
    assert discover(X, np.asarray(y), task="regression", grammar=tmp_path / "g.bnf", effort=0.1).model.inputs


def test_refinement_copes_with_zeros_signs_gaps_and_categories(uniform):
    X = uniform("abc", 400, -2, 2).assign(kind=pd.Categorical(["x", "y"] * 200), count=np.arange(400) % 4)
    y = values_of("a*tanh(0.7*b*count) + b^2", X)
    discovery = discover(X.assign(c=X.c.mask(X.c > 1.8)), y, task="regression")
    np.testing.assert_allclose(discovery.model.predict(X), y, atol=1e-8)


def test_a_near_miss_never_fits_better_than_the_exact_law():
    y = np.exp(np.random.default_rng(0).normal(0, 3, 500))
    near = y * (1 + 1e-9 * np.cos(np.arange(500)))
    assert misfit(y, near).nats >= misfit(y, y).nats


def test_an_approximation_that_is_zero_everywhere_shows_no_symmetry(uniform):
    problem = posed("a*b", uniform("ab"))
    with np.errstate(all="ignore"):
        reduction = reduce_by_symmetry(
            parse("0*a"), problem.variables, problem, 0.01, np.random.default_rng(0)
        )
    assert reduction.variables == problem.variables
