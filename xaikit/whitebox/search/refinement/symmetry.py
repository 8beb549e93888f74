"""Restating a problem in fewer variables, from the symmetries of a close approximation of its law.

If only the sum or difference of two inputs matters, it replaces them. If scaling some inputs together merely
scales the target, the law is a product of powers times a function of a few dimensionless groups. The tests
are those of AI Feynman (Udrescu and Tegmark 2020) and Buckingham's theorem, applied to gradients.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from xaikit.core.errors import XaikitError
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
    misses = np.where((lengths > 0) & (lengths < np.inf), np.abs(fit - part.y) / lengths, np.inf)
    usable = (misses < np.inf) & (misses <= np.sort(misses)[int(0.8 * len(misses))])  # the best-fitted rows
    if usable.sum() <= len(table):
        return Reduction(variables)
    weights = 1 / (lengths[usable] + np.median(lengths[usable]))
    merged = _merge_sums(dict(zip(variables, slopes[:, usable] * weights, strict=True)), tolerance)
    elasticities = [slope * part.columns.of(variable)[usable] for variable, slope in merged.items()]
    # The gradient in log y and each log x lies in the span of the groups' exponents.
    gradients = np.array([-fit[usable] * weights, *elasticities]).T
    _, strengths, directions = np.linalg.svd(gradients, full_matrices=False)
    strengths = strengths / strengths[0] + tolerance / 100
    ranks = [rank for rank in range(2, len(strengths)) if strengths[rank] < tolerance / 2]
    largest = 3 if tolerance > 0.03 else 8  # in a rough span, some large exponents lie by chance
    for rank in sorted(ranks, key=lambda rank: strengths[rank] / strengths[rank - 1]):
        vectors = _sparse_vectors(directions[:rank], largest, random)
        if reduction := _from_exponents(vectors, rank - 1, tuple(merged), problem, random):
            return reduction
    return Reduction(tuple(merged))


def reduced_search(search: Search, reduction: Reduction) -> Search:
    """The same search, in which the grammar's <var> stands for the reduction's variables."""
    variables = (*reduction.variables, *reduction.spares)
    positives = tuple(variable for variable in variables if search.problem.columns.of(variable).min() > 0)
    problem = replace(search.problem, variables=variables, positives=positives)
    try:
        return replace(search, language=bind(search.language.grammar, problem))
    except XaikitError:  # the grammar can make nothing of them, as when it needs a <positive>
        return search


def _from_exponents(
    vectors: list[np.ndarray],
    count: int,
    variables: tuple[Expression, ...],
    problem: Problem,
    random: np.random.Generator,
) -> Reduction | None:
    """A factor and `count` independent groups, the simplest that the vectors give, if they give that many.

    A vector holds the target's exponent, then each variable's. Ties are broken at random.
    """
    factors: dict[Expression, float] = {}
    groups: dict[Expression, np.ndarray] = {}
    for vector in vectors:
        exponents = -vector[1:] / vector[0] if vector[0] else vector[1:]
        if not vector[0] and exponents.min() < 0 and random.random() < 0.5:
            exponents = -exponents
        for way in [exponents] if vector[0] else [exponents, -exponents]:
            product = product_of_powers(variables, way.tolist())
            if not np.isfinite(values := problem.columns.of(product)).all():
                continue
            if not vector[0]:
                groups[product] = way
            elif values.all():
                factors[product] = np.abs(way).sum() + 2 * random.random()
            break
    basis: list[Expression] = []
    simplest = sorted(groups, key=lambda group: np.abs(groups[group]).sum() + random.random())
    for group in simplest:
        if np.linalg.matrix_rank([groups[one] for one in (*basis, group)]) > len(basis):
            basis.append(group)
    if not factors or len(basis) != count:
        return None
    spares = [group for group in simplest if group not in basis][: count - 1]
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
            gap = np.linalg.norm(slopes[first] - sign * slopes[second])
            if gap < tolerance * np.linalg.norm(slopes[first]):
                rest = {other: slopes[other] for other in slopes if other not in (first, second)}
                both = (slopes[first] + sign * slopes[second]) / 2
                return _merge_sums({**rest, apply(op, first, second): both}, tolerance)
    return slopes


def _sparse_vectors(space: np.ndarray, largest: int, random: np.random.Generator) -> list[np.ndarray]:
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
