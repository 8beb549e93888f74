"""Fitting signomials to some rows of a table, under a link."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from xaikit.core.progress import Progress
from xaikit.whitebox.expression.tree import Expression, apply
from xaikit.whitebox.grammar.language import OPCODES
from xaikit.whitebox.kernels import layout, signomials
from xaikit.whitebox.kernels.compiling import announcing_compilation
from xaikit.whitebox.kernels.signomials import MAX_FREE, MAX_PARTS
from xaikit.whitebox.search.problem import Problem
from xaikit.whitebox.search.refinement.signomial import Factor, constant

_OPCODES = {**OPCODES, "column": layout.COLUMN}


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a signomial is made of."""

    problem: Problem
    positives: tuple[Expression, ...]
    """Every term has a fitted power of each of these."""
    others: tuple[Expression, ...]
    """These may be zero or negative, so they are only multiplied in whole."""

    @classmethod
    def of(cls, variables: tuple[Expression, ...], problem: Problem) -> Self:
        """A variable that takes both signs is offered whole, and also in powers of its absolute value."""
        positives, others = [], []
        for variable in variables:
            values = problem.columns.of(variable)
            if not np.isfinite(values).all():
                continue
            if values.min() <= 0 <= values.max():
                others.append(variable)
            if values.all():
                flip = "neg" if values.max() < 0 else "abs"
                positives.append(variable if values.min() > 0 else apply(flip, variable))
        return cls(problem, tuple(positives), tuple(others))

    @cached_property
    def logs(self) -> np.ndarray:
        return np.log(self._values(self.positives))

    @cached_property
    def centre(self) -> np.ndarray:
        return self.logs.mean(axis=1)

    @cached_property
    def columns(self) -> np.ndarray:
        return self._values(self.others)

    def _values(self, expressions: tuple[Expression, ...]) -> np.ndarray:
        return np.array([self.problem.columns.of(one) for one in expressions]).reshape(-1, len(self.problem))


@dataclass(frozen=True)
class Linearisation:
    """A formula's parts on each row, in the order of `all_terms` and `sums`, and what a change would gain."""

    terms: np.ndarray
    factors: np.ndarray
    slopes: np.ndarray
    """Of the weighted fit in each sum."""
    residuals: np.ndarray
    basis: np.ndarray
    """Orthonormal columns that span the changes which the free numbers can already make."""

    def score(self, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each change of the weighted fit: its best multiple, and the squares that this would explain."""
        whole, known = np.einsum("ij,ij->i", changes, changes), changes @ self.basis
        novel = np.maximum(whole - np.einsum("ij,ij->i", known, known), 1e-9 * whole)
        overlap = changes @ self.residuals
        gains = overlap**2 / novel
        return overlap / novel, np.where(np.isfinite(gains), gains, -np.inf)


class Fitter:
    def __init__(self, inputs: Inputs, rows: np.ndarray, target: np.ndarray, weight: np.ndarray) -> None:
        self.inputs = inputs
        self.free_count = 0
        """How many numbers the last fit was free to move."""
        logs, columns = inputs.logs[:, rows] - inputs.centre[:, None], inputs.columns[:, rows]
        self.rows = signomials.Rows(*map(np.ascontiguousarray, (logs, columns, target, weight)))
        self._work = signomials.Work(
            terms=np.zeros((MAX_PARTS, len(rows))),
            totals=np.zeros((MAX_PARTS, len(rows))),
            factors=np.zeros((MAX_PARTS, len(rows))),
            slopes=np.zeros((MAX_PARTS, len(rows))),
            jacobian=np.zeros((MAX_FREE, len(rows))),
            residuals=np.zeros((3, len(rows))),
            matrices=np.zeros((2, MAX_FREE, MAX_FREE)),
            vectors=np.zeros((4, MAX_FREE)),
        )

    def fit(self, formula: Factor, steps: int, bar: float = np.inf, *, exponents: bool = True) -> float:
        """Improve the formula's free numbers in place. Returns its loss, the log of its residuals' spread."""
        sums, terms = list(formula.sums()), formula.all_terms()
        users = {factor: place for place, term in enumerate(terms) for factor in term.factors}
        counts = [len(part.terms) for part in sums]
        numbers = np.concatenate([*(term.numbers for term in terms), [part.number for part in sums]])
        is_free = np.concatenate([*(term.is_free for term in terms), [part.is_free for part in sums]])
        if not exponents:
            is_free[np.arange(len(is_free)) % len(terms[0].numbers) > 0] = is_free[-len(sums) :] = False
        structure = signomials.Structure(
            first_term=np.array([0, *counts]).cumsum(),
            op=np.array([_OPCODES[part.op] for part in sums]),
            user=np.array([users.get(part, -1) for part in sums]),
            owner=np.arange(len(sums)).repeat(counts),
            numbers=numbers,
            free=is_free.nonzero()[0],
        )
        self.free_count = len(structure.free)
        loss = signomials.fit(structure, self.rows, self._work, steps, float(bar))
        for term, own in zip(terms, numbers[: -len(sums)].reshape(len(terms), -1), strict=True):
            term.numbers = own
        for part, number in zip(sums, numbers[-len(sums) :].tolist(), strict=True):
            part.number = number
        return loss

    def linearise(self, formula: Factor) -> Linearisation:
        self.fit(formula, 0)
        work, terms, sums = self._work, len(formula.all_terms()), len(list(formula.sums()))
        basis = np.linalg.qr(np.nan_to_num(work.jacobian[: self.free_count].T))[0]
        residuals = work.residuals[0] - basis @ (work.residuals[0] @ basis)
        factors, slopes = work.factors[:sums].copy(), work.slopes[:sums].copy()
        return Linearisation(work.terms[:terms].copy(), factors, slopes, residuals, basis)


def load_fitter(progress: Progress) -> None:
    """Load the kernel from Numba's cache, or compile it and say so. Most searches never need it."""
    if signomials.fit.signatures:  # type: ignore[attr-defined]
        return
    problem = Problem(pd.DataFrame(index=[0]), np.ones(1), (), frozenset(), {}, ())
    with announcing_compilation(progress):
        fitter = Fitter(Inputs(problem, (), ()), np.zeros(1, int), np.ones(1), np.ones(1))
        fitter.fit(Factor("^", [constant(1.0, 0)]), 0)
