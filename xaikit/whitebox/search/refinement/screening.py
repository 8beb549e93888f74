"""Cheap tests that spare ordinary tables the time that refinement takes."""

import numpy as np
from scipy.spatial import KDTree

from xaikit.whitebox.expression.tree import Expression, Name, names
from xaikit.whitebox.fitting.misfit import CLOSE, LAWLIKE
from xaikit.whitebox.fitting.precision import has_few_ties, looks_computed
from xaikit.whitebox.search.problem import Problem
from xaikit.whitebox.search.state import Candidate

_MAX_INPUTS = 10
_ROWS = 1000  # whose neighbours are looked up
_LEAST_AGREEMENT = 0.15
_LENGTH_PER_INPUT = 13.0  # nats: about what a linear formula needs


def may_hide_a_law(best: Candidate, problem: Problem) -> bool:
    """The best model must fit closely, unless the table looks simulated, and must leave more than noise."""
    formula, is_computed = best.head.expressions[0], looks_computed(problem.y)
    inputs = likely_inputs(formula, problem)
    is_simulated = is_computed and any(has_few_ties(problem.columns.of(variable)) for variable in inputs)
    if not (inputs and (is_simulated or best.share < (LAWLIKE if is_computed else CLOSE))):
        return False
    # Under noise, a long formula that fits closely may stand in for a short law.
    is_long = best.length > _LENGTH_PER_INPUT * (3 + len(names(formula)))
    return (is_computed and is_long and best.share < CLOSE) or has_smooth_residuals(formula, problem)


def likely_inputs(formula: Expression, problem: Problem) -> tuple[Expression, ...]:
    """All the numeric inputs of a narrow table. Of a wide one, some of those that the formula reads."""
    return problem.variables if len(problem.variables) <= _MAX_INPUTS else _read_by(formula, problem)


def has_smooth_residuals(formula: Expression, problem: Problem) -> bool:
    """Whether a row's residual tends to have the sign of its nearest neighbour's. Noise would not."""
    residuals = np.nan_to_num(problem.y - problem.columns.of(formula))
    signs = np.sign(residuals - np.median(residuals))
    spaces = dict.fromkeys(map(frozenset, (_read_by(formula, problem), likely_inputs(formula, problem))))
    return any(_neighbours_agree(signs, space, problem) for space in spaces if space)


def _read_by(formula: Expression, problem: Problem) -> tuple[Expression, ...]:
    return tuple(Name(name) for name in names(formula) if Name(name) in problem.variables)[:_MAX_INPUTS]


def _neighbours_agree(signs: np.ndarray, space: frozenset[Expression], problem: Problem) -> bool:
    points = np.array([problem.columns.of(variable) for variable in problem.variables if variable in space]).T
    points, rows = np.unique(np.nan_to_num(points / points.std(axis=0)), axis=0, return_index=True)
    if len(rows) < 20:
        return False
    asked = np.arange(0, len(rows), 1 + len(rows) // _ROWS)
    nearest = KDTree(points).query(points[asked], k=2, eps=0.5)[1][:, 1]
    agreement = np.mean(signs[rows[asked]] * signs[rows[nearest]])
    return bool(agreement > max(_LEAST_AGREEMENT, 2 / len(asked) ** 0.5))
