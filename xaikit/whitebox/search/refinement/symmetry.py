"""Restating a problem in fewer variables, from the symmetries of a close approximation of its law.

If only the sum or difference of two inputs matters, it replaces them. If scaling some inputs together merely
scales the target, the law is a product of powers times a function of a few dimensionless groups. The tests
are those of AI Feynman (Udrescu and Tegmark 2020) and Buckingham's theorem, applied to gradients.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from xaikit.whitebox.expression.algebra import ONE
from xaikit.whitebox.expression.tree import Expression, Name, apply, product_of_powers
from xaikit.whitebox.grammar.language import bind
from xaikit.whitebox.search.problem import Problem
from xaikit.whitebox.search.state import Search

_NUDGE = 1e-5
_ROWS = 400


@dataclass(frozen=True)
class Reduction:
    """The target is `factor` times a function of the `variables`."""

    variables: tuple[Expression, ...]
    factor: Expression = ONE
    spares: tuple[Expression, ...] = ()
    """Simple products of the variables, in which the law may be shorter."""


def reduce_by_symmetry(
    approximation: Expression,
    variables: tuple[Expression, ...],
    problem: Problem,
    tolerance: float,
    random: np.random.Generator,
) -> Reduction:
    """A symmetry counts if it holds to within `tolerance`, as a share of the gradient."""
    part = problem.take(np.arange(min(len(problem), _ROWS)))
    fit = part.columns.of(approximation)
    slopes = np.array([_slope(approximation, variable, part) for variable in variables])
    table = np.vstack([-fit, slopes * [part.columns.of(variable) for variable in variables]])
    lengths = np.linalg.norm(table, axis=0)
    misses = np.nan_to_num(np.abs(fit - part.y) / lengths, nan=np.inf)
    usable = np.isfinite(lengths) & (misses < np.inf) & (misses <= np.sort(misses)[int(0.8 * len(misses))])
    if usable.sum() <= len(table):
        return Reduction(variables)
    weights = 1 / (lengths[usable] + np.median(lengths[usable]))
    merged = _merge_sums(dict(zip(variables, slopes[:, usable] * weights, strict=True)), tolerance)
    elasticities = [slope * part.columns.of(variable)[usable] for variable, slope in merged.items()]
    # The gradient in log y and each log x lies in the span of the groups' exponents.
    _, strengths, directions = np.linalg.svd(
        np.array([-fit[usable] * weights, *elasticities]).T, full_matrices=False
    )
    strengths = strengths / strengths[0] + tolerance / 100
    ranks = [rank for rank in range(2, len(strengths)) if strengths[rank] < tolerance / 2]
    for rank in sorted(ranks, key=lambda rank: strengths[rank] / strengths[rank - 1]):
        if reduction := from_exponents(
            directions[:rank], tuple(merged), problem, random, is_rough=tolerance > 0.03
        ):
            return reduction
    return Reduction(tuple(merged))


def reduced_search(search: Search, reduction: Reduction) -> Search:
    """The same search, in which the grammar's <var> stands for the reduction's variables."""
    variables = (*reduction.variables, *reduction.spares)
    positives = tuple(variable for variable in variables if search.problem.columns.of(variable).min() > 0)
    problem = replace(search.problem, variables=variables, positives=positives)
    return replace(search, language=bind(search.language.grammar, problem))


def from_exponents(
    space: np.ndarray,
    variables: tuple[Expression, ...],
    problem: Problem,
    random: np.random.Generator,
    *,
    is_rough: bool = False,
) -> Reduction | None:
    """`space` spans the groups' exponents, with the target's first. None if they are not simple."""
    factors: dict[Expression, float] = {}
    groups: dict[Expression, np.ndarray] = {}
    for exponents in _sparse_vectors(space, random, largest=3 if is_rough else 8):
        if exponents[0]:
            factor = product_of_powers(variables, (-exponents[1:] / exponents[0]).tolist())
            if _is_defined(factor, problem) and problem.columns.of(factor).all():
                factors[factor] = np.abs(exponents[1:] / exponents[0]).sum() + 2 * random.random()
        elif ways := [
            way
            for way in (exponents, -exponents)
            if _is_defined(product_of_powers(variables, way[1:].tolist()), problem)
        ]:
            way = ways[random.integers(len(ways)) if exponents.min() < 0 else 0]
            groups[product_of_powers(variables, way[1:].tolist())] = way
    basis: list[Expression] = []
    simplest = sorted(groups, key=lambda group: np.abs(groups[group]).sum() + random.random())
    for group in simplest:
        if np.linalg.matrix_rank([groups[one] for one in (*basis, group)]) > len(basis):
            basis.append(group)
    if not factors or not basis or len(basis) != len(space) - 1:
        return None
    spares = [group for group in simplest if group not in basis][: len(basis) - 1]
    return Reduction(tuple(basis), min(factors, key=factors.__getitem__), tuple(spares))


def _slope(formula: Expression, variable: Expression, part: Problem) -> np.ndarray:
    assert isinstance(variable, Name)
    values = part.columns.numbers(variable.name)
    nudge, ends = _NUDGE * values.std(), []
    for moved in (values - nudge, values + nudge):
        part.columns.define(variable.name, moved)
        ends.append(part.columns.of(formula))
    part.columns.define(variable.name, values)
    return (ends[1] - ends[0]) / (2 * nudge)


def _merge_sums(slopes: dict[Expression, np.ndarray], tolerance: float) -> dict[Expression, np.ndarray]:
    """Two variables whose slopes are equal or opposite on every row become their sum or difference."""
    for first, second in combinations(slopes, 2):
        for op, sign in (("+", 1), ("-", -1)):
            if np.linalg.norm(slopes[first] - sign * slopes[second]) < tolerance * np.linalg.norm(
                slopes[first]
            ):
                rest = {
                    variable: slope for variable, slope in slopes.items() if variable not in (first, second)
                }
                both = (slopes[first] + sign * slopes[second]) / 2
                return _merge_sums({**rest, apply(op, first, second): both}, tolerance)
    return slopes


def _sparse_vectors(space: np.ndarray, random: np.random.Generator, largest: int) -> list[np.ndarray]:
    """Vectors of small whole numbers in the span, from its reduced echelon forms under random pivots."""
    vectors = {}
    for _ in range(60):
        pivots = space[:, random.permutation(space.shape[1])[: len(space)]]
        if abs(np.linalg.det(pivots)) < 0.01:
            continue
        for row in np.linalg.solve(pivots, space):
            for multiple in range(1, largest // 2 + 2):
                whole = (multiple * row).round()
                if np.abs(whole - multiple * row).max() < 0.08 and np.abs(whole).max() <= largest:
                    whole *= np.sign(whole[whole.nonzero()[0][0]])
                    vectors[tuple(whole)] = whole
                    break
    return list(vectors.values())


def _is_defined(expression: Expression, problem: Problem) -> bool:
    return bool(np.isfinite(problem.columns.of(expression)).all())
