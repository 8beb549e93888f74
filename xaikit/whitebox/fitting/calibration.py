"""Turning a rough formula into the one a person would write: simplify, fit the constants, round them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from xaikit.whitebox.expression.algebra import quarter_turns, rescaled_brackets
from xaikit.whitebox.expression.tree import (
    Apply,
    Expression,
    Number,
    apply,
    is_condition,
    size,
    substitute,
    walk,
)
from xaikit.whitebox.fitting.description_length import (
    EFFECTIVE_ROWS,
    description_length,
    number_length,
    roundings,
)
from xaikit.whitebox.fitting.misfit import EXACT, Misfit, misfit, plain_misfit
from xaikit.whitebox.fitting.thresholds import best_threshold, threshold_tests
from xaikit.whitebox.search.problem import Problem

_TERM_LENGTH = 9.0  # about what a term saves when its weight becomes 0
_FACTOR_LENGTH = 2.5  # likewise when it becomes 1
_NEARLY_EXACT = 1e-6  # of the spread: only such a law is worth the search for its plainest brackets
_MOST_SYMBOLS = 45  # and only one this short


@dataclass(frozen=True)
class Calibrated:
    expression: Expression
    misfit: Misfit
    cost: float


def calibrate(expression: Expression, problem: Problem) -> Calibrated:
    """The cheapest formula that simplifying and rounding can make of this one."""
    best = _judged(_with_best_thresholds(expression, problem), problem)
    for node in dict.fromkeys(walk(best.expression)):  # these may only be there because they spoil few rows
        if isinstance(node, Apply) and node.op in ("min", "max", "abs"):
            args = (*node.args, apply("neg", *node.args)) if node.op == "abs" else node.args
            plainer = (_judged(substitute(best.expression, {node: arg}), problem) for arg in args)
            best = min(best, *plainer, key=lambda option: option.cost)
    tried: set[Expression] = set()
    for turn in range(4):
        shapes = problem.rewritings(best.expression)[:3]
        shapes = [shape for shape in shapes if size(shape) <= size(shapes[0]) + 2 and shape not in tried]
        results = [_rounded(shape, problem) for shape in shapes]
        tried.update(shapes, (result.expression for result in results))
        winner = min(results, key=lambda result: result.cost, default=best)
        leeway = math.inf if winner.misfit.share < _NEARLY_EXACT else 20  # a tidy formula beats a rough one
        if not winner.cost < best.cost + (leeway if turn == 0 else -0.5):
            break
        best = winner
    best = _with_plainest_phases(best, problem)
    return _with_plainest_brackets(best, problem) if best.misfit.share < _NEARLY_EXACT else best


def _with_plainest_brackets(law: Calibrated, problem: Problem) -> Calibrated:
    def length(expression: Expression) -> float:
        return description_length([expression], problem.leaf_count)

    if size(law.expression) > _MOST_SYMBOLS:
        return law
    plainest = min([law.expression, *rescaled_brackets(law.expression, problem.is_positive)], key=length)
    plainer = _judged(plainest, problem)
    return _with_plainest_brackets(plainer, problem) if plainer.cost < law.cost - 0.1 else law


def _with_plainest_phases(law: Calibrated, problem: Problem) -> Calibrated:
    for node in dict.fromkeys(walk(law.expression)):
        if isinstance(node, Apply) and node.op in ("sin", "cos"):
            turned = [
                substitute(law.expression, {node: wave}) for wave in quarter_turns(node, problem.is_positive)
            ]
            options = [
                _rounded(problem.rewritings(one)[0], problem) for one in turned if one != law.expression
            ]
            law = min([*options, law], key=lambda option: option.cost)
    return law


def numbers(expression: Expression) -> list[float]:
    return [node.value for node in walk(expression) if isinstance(node, Number)]


def with_numbers(expression: Expression, values: Sequence[float] | np.ndarray) -> Expression:
    """The expression with its `numbers` replaced, in order."""

    def rebuilt(node: Expression, supply: Iterator[float]) -> Expression:
        if isinstance(node, Apply):
            return Apply(node.op, tuple([rebuilt(arg, supply) for arg in node.args]))
        return Number(float(next(supply))) if isinstance(node, Number) else node

    return rebuilt(expression, iter(values))


def round_jointly(values: np.ndarray, precision: np.ndarray, *, strict: bool) -> np.ndarray:
    """Round fitted numbers one by one as far as their uncertainty allows, letting the others make up for it.

    `precision` is their inverse covariance. A law is `strict`: it gives up some fit for a simple number.
    A weighted sum gives up next to none.
    """
    scale = np.sqrt(np.diag(precision)) + 1e-100
    precision = precision / np.outer(scale, scale) + 1e-12 * np.eye(len(values))
    values, rest = values.copy(), list(range(len(values)))
    while rest:
        covariance = np.linalg.inv(precision[np.ix_(rest, rest)])
        errors = np.sqrt(np.abs(np.diag(covariance))) / scale[rest]
        offers = enumerate(zip(values[rest].tolist(), errors.tolist(), strict=True))
        _, rounded, at = min((*_best_rounding(value, error, strict), i) for i, (value, error) in offers)
        place = rest[at]
        values[rest] += (
            covariance[at] / covariance[at, at] * (rounded - values[place]) * scale[place] / scale[rest]
        )
        values[rest.pop(at)] = rounded
    return values


def _best_rounding(value: float, error: float, strict: bool) -> tuple[float, float]:
    def cost(rounded: float) -> float:
        saving = (
            _TERM_LENGTH if rounded == 0 else _FACTOR_LENGTH if abs(rounded) == 1 else -number_length(rounded)
        )
        errors_away = min(abs(rounded - value) / (error + 1e-300), 1e100)
        return errors_away**2 / 2 - saving * (1.0 if strict else 0.01)

    special = strict and error < 0.003 * abs(value)  # a vague number is near some multiple of π by chance
    return min((cost(rounded), rounded) for rounded in roundings(value, special=special))


def _judged(expression: Expression, problem: Problem) -> Calibrated:
    miss = misfit(problem.y, problem.columns.of(expression))
    cost = min(len(problem), EFFECTIVE_ROWS) * miss.nats + description_length(
        [expression], problem.leaf_count
    )
    return Calibrated(expression, miss, cost)


def _with_best_thresholds(formula: Expression, problem: Problem) -> Expression:
    for test in dict.fromkeys(threshold_tests([formula])):
        noise = plain_misfit(problem.y, problem.columns.of(formula)).weights
        misses = [
            (problem.y - problem.columns.of(substitute(formula, {test: Number(v)}))) * noise for v in (0, 1)
        ]
        formula = substitute(
            formula, {test: best_threshold(test, (misses[0] ** 2 - misses[1] ** 2) / 2, problem)}
        )
    return formula


def _rounded(expression: Expression, problem: Problem) -> Calibrated:
    fitted = _judged(expression, problem)
    free = np.flatnonzero([not fixed for fixed in _fixed(expression)])
    if not len(free):
        return fitted
    values = np.array(numbers(expression))
    for _ in range(3):  # the fit changes which rows are exceptions
        before = fitted.cost
        values, precision = _fitted(expression, values, free, fitted.misfit.weights, problem)
        fitted = _judged(with_numbers(expression, values), problem)
        if not fitted.cost < before - 10:
            break
    options = [fitted]
    for caution in (1.0, 10.0, 1000.0):  # the joint rounding is linear, so it can overreach
        rounded = values.copy()
        rounded[free] = round_jointly(values[free], caution * precision, strict=True)
        shortest = with_numbers(expression, rounded)
        if np.isin(np.abs(rounded[free]), (0, 1)).any():
            shortest = problem.rewritings(shortest)[0]
        options.append(_judged(shortest, problem))
        if (options[-1].misfit.nats - fitted.misfit.nats) * min(len(problem), EFFECTIVE_ROWS) < 10:
            break
    return min(reversed(options), key=lambda option: option.cost)


def _fixed(node: Expression, parent: Apply | None = None) -> Iterator[bool]:
    """For each number, whether it is part of the formula's shape, like the 2 of a square or a threshold."""
    if isinstance(node, Apply):
        for arg in node.args:
            yield from _fixed(arg, node)
    elif isinstance(node, Number):
        exponent = parent is not None and parent.op == "^" and node is parent.args[1]
        is_unit = abs(node.value) == 1 and parent is not None
        yield (
            (2 * node.value).is_integer()
            if exponent
            else is_unit or (parent is not None and is_condition(parent))
        )


def _fitted(
    expression: Expression, values: np.ndarray, free: np.ndarray, weights: np.ndarray, problem: Problem
) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Newton on the free numbers. Returns all the numbers, and the precision of the free ones."""
    kept = weights > 0

    def residuals(trial: np.ndarray) -> np.ndarray:
        return ((problem.y - problem.columns.of(with_numbers(expression, trial))) * weights)[kept]

    gram = np.diag(1e20 / (1e-100 + values[free] ** 2))  # if no fit is possible, the numbers stay
    current = residuals(values)
    for _ in range(12):
        slopes = np.array([_slope(residuals, values, place, current) for place in free])
        if not np.abs(slopes).max(initial=0) < 1e100:
            break
        gram = slopes @ slopes.T
        step = np.zeros(len(values))
        step[free] = np.linalg.solve(gram + np.diag(1e-12 * np.diag(gram) + 1e-200), slopes @ current)
        before = current @ current
        for shrink in (1, 0.3, 0.05):
            if (trial := residuals(values + shrink * step)) @ trial < before:
                values, current = values + shrink * step, trial
                break
        if not 1e-3 < current @ current < before * (1 - 1e-4):
            break
    floor = (EXACT * problem.y.std() * weights.mean()) ** 2 or 1.0
    variance = max(floor, current @ current / max(len(current) - len(free), 1))
    return values, gram / variance * min(1, EFFECTIVE_ROWS / len(problem))


def _slope(
    residuals: Callable[[np.ndarray], np.ndarray], values: np.ndarray, place: int, current: np.ndarray
) -> np.ndarray:
    nudged = values.copy()
    for nudge in np.array([1e-6, 1, 1e6, 1e12]) * (abs(values[place]) or 1e-12):
        nudged[place] = values[place] + nudge
        change = current - residuals(nudged)
        if np.abs(change).max(initial=0) > 1e-5:  # else it may be lost in rounding
            break
    return change / nudge
