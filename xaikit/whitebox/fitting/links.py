"""Ways to restate a numeric target so that its law becomes a weighted sum.

Under the logarithm every power law is a sum, and under the reciprocal so is a formula with a sum below the
line. Inputs that only scale the target can first be divided out.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import compress

import numpy as np

from xaikit.whitebox.expression.algebra import ONE
from xaikit.whitebox.expression.tree import Apply, Expression, Name, Number, apply, names, operands
from xaikit.whitebox.grammar.language import Language
from xaikit.whitebox.kernels import layout
from xaikit.whitebox.search.island import Individual, make_sample
from xaikit.whitebox.search.problem import Problem

_POWERS = {
    layout.SUM: 1,
    layout.EXP_SUM: 0,
    layout.INVERSE_SUM: -1,
    layout.RATIO: 1,
    layout.ROOT_SUM: 2,
    layout.INVERSE_ROOT_SUM: -2,
}
_FORMS = {
    "log": layout.EXP_SUM,
    "reciprocal": layout.INVERSE_SUM,
    "square": layout.ROOT_SUM,
    "reciprocal_square": layout.INVERSE_ROOT_SUM,
}


@dataclass(frozen=True)
class Quotient:
    """The target over a factor that is taken as known."""

    problem: Problem
    factor: Expression = ONE

    @cached_property
    def _scale(self) -> np.ndarray:
        """The factor's values, signed so that most quotients are positive."""
        return self._sign * self.problem.columns.of(self.factor)

    @cached_property
    def _sign(self) -> float:
        return -1.0 if np.sign(self.problem.y * self.problem.columns.of(self.factor)).sum() < 0 else 1.0

    def forms(self, language: Language) -> list[int]:
        """The form of each island: those that the grammar declares and the target's signs allow."""
        one_sign = np.mean(self.problem.y * self._scale > 0) > 0.8
        declared = {layout.SUM, *(form for link, form in _FORMS.items() if link in language.links)}
        declared |= {layout.RATIO} if "ratio" in language.forms else set()
        forms = [form for form, power in _POWERS.items() if form in declared and (one_sign or power % 2)]
        return forms + [layout.SUM] * (min(5, len(declared) + 3) - len(forms))

    def sample(
        self, form: int, matrix: np.ndarray, rows: np.ndarray, *, relative: bool
    ) -> layout.Sample | None:
        """Weighted so that a loss is the log of the residual's share of the target's spread."""
        rows = rows[np.isfinite(self.problem.y[rows] / self._scale[rows])]
        whole, scale = self.problem.y[rows], self._scale[rows]
        if len(rows) < 2 or np.ptp(whole) == 0:
            return None
        size = np.abs(whole)
        weight = 1 / (size + np.median(size) / 4 + 1e-3 * whole.std()) if relative else np.ones(len(rows))
        weight = weight * np.abs(scale) / np.std((whole - np.average(whole, weights=weight**2)) * weight)
        slope, linked = _linearised(whole / scale, _POWERS[form])
        basis = np.array([[weight * slope, weight * slope * linked]])
        return make_sample(matrix[:, rows], whole / scale, weight=weight, basis=basis)

    def formula(self, form: int, individual: Individual) -> Expression:
        """The formula for the whole target that an individual stands for."""
        expression, (intercept, *weights) = individual.expression, individual.weights
        if form == layout.RATIO:
            assert isinstance(expression, Apply)
            above, below = (operands(side, "+", "-") for side in expression.args)
            top = self._sum([ONE, *above], [intercept, *weights])
            formula: Expression = apply("/", top, self._sum(below, [1.0, *weights[len(above) + 1 :]]))
        else:
            formula = self._sum([ONE, *operands(expression, "+", "-")], [intercept, *weights])
            if (power := _POWERS[form]) != 1:
                formula = apply("^", formula, Number(1 / power)) if power else apply("exp", formula)
        formula = formula if self.factor == ONE else apply("*", self.factor, formula)
        return formula if self._sign > 0 else apply("neg", formula)

    def _sum(self, terms: list[Expression], weights: list[float]) -> Expression:
        """Without the terms that are mere rounding."""
        pairs = list(zip(terms, weights, strict=False))
        parts = np.abs([weight * self.problem.columns.of(term)[:200] for term, weight in pairs])
        largest = np.nan_to_num(parts).max(axis=0)
        matters = (parts > 1e-8 * np.maximum(largest, np.median(largest))).mean(axis=1) > 0.01
        return weighted_sum(list(compress(pairs, matters)))


def scaling_factor(formula: Expression, problem: Problem) -> Expression:
    """The product of the inputs to whose powers the formula is nearly proportional, on most rows."""
    part = problem.take(np.arange(min(len(problem), 200))).columns
    plain = part.of(formula)
    powers: list[Expression] = []
    for name in (name for name in names(formula) if Name(name) in problem.variables):
        values = part.numbers(name)
        part.define(name, 1.1 * values)
        low, middle, high = np.quantile(
            np.nan_to_num(np.log(part.of(formula) / plain)), [0.2, 0.5, 0.8]
        ) / np.log(1.1)
        part.define(name, values)
        if abs(middle) < 10 and (power := round(2 * middle) / 2) and max(power - low, high - power) < 0.12:
            powers.append(apply("^", Name(name), Number(power)))
    return reduce(lambda left, right: apply("*", left, right), powers) if powers else ONE


def weighted_sum(terms: list[tuple[Expression, float]]) -> Expression:
    weighted: list[Expression] = [apply("*", Number(weight), term) for term, weight in terms]
    return reduce(lambda left, right: apply("+", left, right), weighted or [Number(0.0)])


def _linearised(y: np.ndarray, power: int) -> tuple[np.ndarray, np.ndarray]:
    """How fast the target changes with its value under a link, and that value. Power 0 is the logarithm."""
    if power == 1:
        return np.ones(len(y)), y
    usable = y != 0 if power == -1 else y > 0
    safe = np.where(usable, y, 1.0)
    if power == 2:  # small targets would weigh without limit
        return usable / (2 * np.maximum(safe, 0.3 * np.median(safe))), safe**2
    return (usable * safe ** (1 - power) / power, safe**power) if power else (usable * safe, np.log(safe))
