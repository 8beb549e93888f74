"""Ways to restate a numeric target so that its law becomes a weighted sum.

Under the logarithm every power law is a sum, and under the reciprocal so is a formula with a sum below the
line. Inputs that only scale the target can first be divided out.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from xaikit.whitebox.expression.algebra import ONE
from xaikit.whitebox.expression.tree import (
    Apply,
    Expression,
    Name,
    Number,
    apply,
    joined,
    names,
    operands,
    product_of_powers,
)
from xaikit.whitebox.grammar.language import Language
from xaikit.whitebox.kernels import layout
from xaikit.whitebox.search.island import Individual, make_sample
from xaikit.whitebox.search.problem import Problem

_POWERS = {"identity": 1, "log": 0, "reciprocal": -1, "square": 2, "reciprocal_square": -2}
_ANGLES = {"sin": (-np.pi / 2, np.pi / 2), "cos": (0, np.pi), "tan": (-np.pi / 2, np.pi / 2)}
_KERNEL_FORMS = {
    "log": layout.EXP_SUM,
    "reciprocal": layout.INVERSE_SUM,
    "square": layout.ROOT_SUM,
    "reciprocal_square": layout.INVERSE_ROOT_SUM,
}


class Form(NamedTuple):
    """What an island fits: a weighted sum, or a ratio of two, under a link."""

    link: str
    start: str = "law"

    @property
    def code(self) -> int:
        return layout.RATIO if self.start == "ratio" else _KERNEL_FORMS.get(self.link, layout.SUM)


class Linked(NamedTuple):
    """The quotient on some rows."""

    rows: np.ndarray
    quotient: np.ndarray
    weight: np.ndarray
    """Of each residual, such that a loss is the log of the residuals' share of the target's spread."""
    values: np.ndarray
    """Under the link."""
    slope: np.ndarray
    """Of the quotient in those values."""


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

    def links(self, language: Language, *, angles: bool) -> list[str]:
        """Those that the grammar declares and the target's values allow."""
        quotient = self.problem.y / self._scale
        one_sign = np.mean(quotient > 0) > 0.8
        allowed = [link for link, power in _POWERS.items() if one_sign or power % 2]
        for link, (low, high) in _ANGLES.items() if angles and self.factor == ONE else ():
            if np.mean((low <= quotient) & (quotient <= high)) > 0.98 and np.ptp(quotient) > 0.1:
                allowed.append(link)
        return [link for link in allowed if link in ("identity", *language.links)]

    def forms(self, language: Language, *, angles: bool) -> list[Form]:
        """One for each island. Where few links apply, the plain sum gets more islands."""
        links = self.links(language, angles=angles)
        forms = [Form(link) for link in links]
        forms += [Form(link, "ratio") for link in links if link == "identity" or link in _ANGLES]
        forms = [form for form in forms if form.start in language.forms]
        return forms + forms[:1] * min(5 - len(forms), 3)

    def linked(self, link: str, rows: np.ndarray, *, relative: bool) -> Linked | None:
        """With `relative`, residuals count in proportion to the target's value."""
        rows = rows[np.isfinite(self.problem.y[rows] / self._scale[rows])]
        whole, scale = self.problem.y[rows], self._scale[rows]
        if len(rows) < 2 or np.ptp(whole) == 0:
            return None
        size = np.abs(whole)
        weight = 1 / (size + np.median(size) / 4 + 1e-3 * whole.std()) if relative else np.ones(len(rows))
        weight = weight * np.abs(scale) / np.std((whole - np.average(whole, weights=weight**2)) * weight)
        return Linked(rows, whole / scale, weight, *_linearised(whole / scale, link))

    def sample(
        self, link: str, matrix: np.ndarray, rows: np.ndarray, *, relative: bool
    ) -> layout.Sample | None:
        """The rows of an island. The kernels undo a power or a logarithm, but not the link of an angle."""
        if (linked := self.linked(link, rows, relative=relative)) is None:
            return None
        sloped = linked.weight * linked.slope
        target, weight = (linked.values, sloped) if link in _ANGLES else (linked.quotient, linked.weight)
        basis = np.array([[sloped, sloped * linked.values]])
        return make_sample(matrix[:, linked.rows], target, weight=weight, basis=basis)

    def formula(self, form: Form, individual: Individual) -> Expression:
        """The formula for the whole target that an individual stands for."""
        expression, (intercept, *weights) = individual.expression, individual.weights
        if form.start == "ratio":
            assert isinstance(expression, Apply)
            above, below = (operands(side, "+", "-") for side in expression.args)
            top = self._sum([ONE, *above], [intercept, *weights])
            formula: Expression = apply("/", top, self._sum(below, [1.0, *weights[len(above) + 1 :]]))
        else:
            formula = self._sum([ONE, *operands(expression, "+", "-")], [intercept, *weights])
        return self.restored(formula, form.link)

    def restored(self, formula: Expression, link: str) -> Expression:
        """From a formula for the linked quotient to one for the target."""
        if link in _ANGLES:
            formula = apply(f"a{link}", formula)
        elif (power := _POWERS[link]) != 1:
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
    powers: dict[Expression, float] = {}
    for name in (name for name in names(formula) if Name(name) in problem.variables):
        values = part.numbers(name)
        part.define(name, 1.1 * values)
        low, middle, high = np.quantile(
            np.nan_to_num(np.log(part.of(formula) / plain)), [0.2, 0.5, 0.8]
        ) / np.log(1.1)
        part.define(name, values)
        if abs(middle) < 10 and (power := round(2 * middle) / 2) and max(power - low, high - power) < 0.12:
            powers[Name(name)] = power
    return product_of_powers(powers, powers.values())


def weighted_sum(terms: list[tuple[Expression, float]]) -> Expression:
    weighted: list[Expression] = [apply("*", Number(weight), term) for term, weight in terms]
    return joined("+", weighted or [Number(0.0)])


def _linearised(y: np.ndarray, link: str) -> tuple[np.ndarray, np.ndarray]:
    """The target's values under a link, and how fast it changes with them."""
    if link == "identity":
        return y, np.ones(len(y))
    if link == "tan":
        return np.tan(y), np.cos(y) ** 2
    if link in _ANGLES:  # the ends of the range would weigh without limit
        values = np.sin(y) if link == "sin" else np.cos(y)
        return values, 1 / np.sqrt(np.maximum(1 - values**2, 0.04))
    power = _POWERS[link]
    usable = y != 0 if power == -1 else y > 0
    safe = np.where(usable, y, 1.0)
    if power == 2:  # likewise small targets
        return safe**2, usable / (2 * np.maximum(safe, 0.3 * np.median(safe)))
    return (safe**power, usable * safe ** (1 - power) / power) if power else (np.log(safe), usable * safe)
