"""Turning a rough formula into the one a person would write: simplify, fit the constants, round them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from xaikit.whitebox.algebra import rewritings
from xaikit.whitebox.expression import Apply, Expression, Number, size, walk
from xaikit.whitebox.misfit import EXACT, Misfit, misfit
from xaikit.whitebox.prices import EFFECTIVE_ROWS, number_price, price, roundings
from xaikit.whitebox.problem import Problem

_TERM_PRICE = 9.0  # about what a term saves when its weight becomes 0
_FACTOR_PRICE = 2.5  # likewise when it becomes 1


@dataclass(frozen=True)
class Calibrated:
    expression: Expression
    misfit: Misfit
    cost: float


def calibrate(expression: Expression, problem: Problem) -> Calibrated:
    """The cheapest formula that simplifying and rounding can make of this one."""
    best = _judged(expression, problem)
    tried: set[Expression] = set()
    for _ in range(4):
        shapes = [e for e in rewritings(best.expression, problem.is_positive) if all(np.isfinite(numbers(e)))]
        shapes = [shape for shape in shapes[:3] if size(shape) <= size(shapes[0]) + 2 and shape not in tried]
        results = [_rounded(shape, problem) for shape in shapes]
        tried.update(shapes, (result.expression for result in results))
        winner = min(results, key=lambda result: result.cost, default=None)
        if winner is None or (winner.cost >= best.cost and best.expression is not expression):
            break
        if winner.cost > best.cost + 20:  # a rewriting that does not hold on these rows
            break
        best = winner
    return best


def numbers(expression: Expression) -> list[float]:
    return [node.value for node in walk(expression) if isinstance(node, Number)]


def with_numbers(expression: Expression, values: Sequence[float] | np.ndarray) -> Expression:
    """The expression with its `numbers` replaced, in order."""

    def rebuilt(node: Expression, supply: Iterator[float]) -> Expression:
        if isinstance(node, Apply):
            return Apply(node.op, tuple([rebuilt(arg, supply) for arg in node.args]))
        return Number(float(next(supply))) if isinstance(node, Number) else node

    return rebuilt(expression, iter(values))


def round_jointly(values: np.ndarray, covariance: np.ndarray, *, strict: bool) -> np.ndarray:
    """Round fitted numbers one by one as far as their uncertainty allows, letting the others make up for it.

    A law is `strict`: it gives up some fit for a simple number. A weighted sum gives up next to none.
    """
    values, covariance = values.copy(), covariance.copy()
    open_places = list(range(len(values)))
    while open_places:
        next_up = open_places if strict else open_places[:1]
        _, rounded, place = min(
            (*_best_rounding(float(values[i]), float(covariance[i, i]), strict), i) for i in next_up
        )
        pull = covariance[place] / max(covariance[place, place], 1e-300)
        values += pull * (rounded - values[place])
        covariance -= np.outer(pull, covariance[place])
        values[place], covariance[place], covariance[:, place] = rounded, 0.0, 0.0
        open_places.remove(place)
    return values


def _best_rounding(value: float, variance: float, strict: bool) -> tuple[float, float]:
    def cost(rounded: float) -> float:
        saving = (
            _TERM_PRICE if rounded == 0 else _FACTOR_PRICE if abs(rounded) == 1 else -number_price(rounded)
        )
        return (rounded - value) * (rounded - value) / (2 * max(variance, 1e-300)) - saving * (
            1.0 if strict else 0.03
        )

    return min((cost(rounded), rounded) for rounded in roundings(value, special=strict))


def _judged(expression: Expression, problem: Problem) -> Calibrated:
    miss = misfit(problem.y, problem.columns.of(expression))
    cost = min(len(problem), EFFECTIVE_ROWS) * miss.nats + price([expression], problem.leaf_count)
    return Calibrated(expression, miss, cost)


def _rounded(expression: Expression, problem: Problem) -> Calibrated:
    values = np.array(numbers(expression))
    free = np.flatnonzero([not fixed for fixed in _fixed(expression)])
    if not len(free):
        return _judged(expression, problem)
    covariance = np.zeros((0, 0))
    for _ in range(2):  # the fit changes which rows are exceptions
        weights = misfit(problem.y, problem.columns.of(with_numbers(expression, values))).weights
        values, covariance = _fitted(expression, values, free, weights, problem)
    options = []
    for caution in (1.0, 0.01):  # the joint rounding is linear, so it can overreach
        rounded = values.copy()
        rounded[free] = round_jointly(values[free], caution * covariance, strict=True)
        shortest = with_numbers(expression, rounded)
        if np.isin(np.abs(rounded[free]), (0, 1)).any():
            shortest = rewritings(shortest, problem.is_positive)[0]
        options.append(_judged(shortest, problem))
        if options[0].misfit.nats < -np.log(weights[weights > 0]).mean() + 12 / min(
            len(problem), EFFECTIVE_ROWS
        ):
            break
    return min(options, key=lambda option: option.cost)


def _fixed(node: Expression, parent: Apply | None = None) -> Iterator[bool]:
    """For each number, whether it is part of the formula's shape, like the 2 of a square."""
    if isinstance(node, Apply):
        for arg in node.args:
            yield from _fixed(arg, node)
    elif isinstance(node, Number):
        exponent = parent is not None and parent.op == "^" and node is parent.args[1]
        yield (2 * node.value).is_integer() if exponent else abs(node.value) == 1 and parent is not None


def _fitted(
    expression: Expression, values: np.ndarray, free: np.ndarray, weights: np.ndarray, problem: Problem
) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Newton on the free numbers. Returns all the numbers, and the covariance of the free ones."""
    kept = weights > 0

    def residuals(trial: np.ndarray) -> np.ndarray:
        return ((problem.y - problem.columns.of(with_numbers(expression, trial))) * weights)[kept]

    inverse = np.zeros((len(free), len(free)))
    with np.errstate(all="ignore"):
        current = residuals(values)
        for _ in range(12):
            slopes = np.array([_slope(residuals, values, place, current) for place in free])
            lengths = np.sqrt((slopes**2).sum(axis=1)) + 1e-150
            if not np.isfinite(lengths).all():
                break
            slopes /= lengths[:, None]
            inverse = np.linalg.inv(slopes @ slopes.T + 1e-12 * np.eye(len(free)))
            step = np.zeros(len(values))
            step[free] = inverse @ (slopes @ current) / lengths
            inverse /= np.outer(lengths, lengths)
            before = current @ current
            for shrink in (1, 0.3, 0.05):
                if (trial := residuals(values + shrink * step)) @ trial < before:
                    values, current = values + shrink * step, trial
                    break
            if not 1e-3 < current @ current < before * (1 - 1e-4):
                break
    floor = (EXACT * problem.y.std() * weights[kept].mean()) ** 2 if kept.any() else 1.0
    variance = max(current @ current / max(len(current) - len(free), 1), floor)
    return values, np.nan_to_num(inverse * variance * max(1, len(current) / EFFECTIVE_ROWS))


def _slope(
    residuals: Callable[[np.ndarray], np.ndarray], values: np.ndarray, place: int, current: np.ndarray
) -> np.ndarray:
    nudged = values.copy()
    for nudge in np.array([1e-6, 1, 1e6]) * (abs(values[place]) or 1e-12):
        nudged[place] = values[place] + nudge
        change = current - residuals(nudged)
        if np.abs(change).max(initial=0) > 1e-5:  # else it may be lost in rounding
            break
    return change / nudge
