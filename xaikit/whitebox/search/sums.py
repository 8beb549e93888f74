"""A short weighted sum of the grammar's terms, each evolved against what the others miss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xaikit.whitebox.expression.tree import Apply, Expression, Number, apply, operands, size
from xaikit.whitebox.fitting.calibration import numbers, round_jointly, with_numbers
from xaikit.whitebox.fitting.description_length import EFFECTIVE_ROWS, description_length, name_length
from xaikit.whitebox.fitting.linear import LinearFit, fit_linear
from xaikit.whitebox.fitting.misfit import LAWLIKE, plain_misfit
from xaikit.whitebox.kernels import layout
from xaikit.whitebox.parts import Formula, Head, Scores
from xaikit.whitebox.search.island import Island, make_sample
from xaikit.whitebox.search.problem import Problem
from xaikit.whitebox.search.state import Candidate, Search

MAX_TERMS = 8

_ROWS = 1500
_EVALUATIONS = 5000
_STRAY = 0.1  # of the target's range
_MAX_LEVERAGE = 0.2  # of a term's variance on a single row


@dataclass(frozen=True)
class _Sum:
    terms: tuple[Expression, ...]
    fit: LinearFit
    nats: float
    length: float

    @property
    def cost(self) -> float:
        return self.nats + self.length


def _cost(total: _Sum) -> float:
    return total.cost


class SumSearch:
    def __init__(self, search: Search) -> None:
        self._search, self._problem = search, search.problem
        self._values: dict[Expression, np.ndarray] = {}
        self._elite: list[np.ndarray] = []

    def run(self) -> None:
        if not self._search.start("term"):
            return
        current, most = self._fitted(()), min(MAX_TERMS, len(self._problem) // 3)
        for _ in range(2):
            while len(current.terms) < most and (longer := self._longer(current)).cost < current.cost:
                current = self._keep(longer)
            for term in current.terms:  # an early choice may not suit the later ones
                others = self._fitted(tuple(t for t in current.terms if t != term), current)
                better = min(self._longer(others), self._split(term, others), key=_cost)
                if better.cost < current.cost - 0.01:
                    current = self._keep(better)

    def _longer(self, base: _Sum) -> _Sum:
        """The best of `base` and `base` with one more term."""
        search, start = self._search, self._search.start("term")
        assert start is not None
        islands = []
        for _ in range(2):
            rows = search.draw(np.arange(search.seen), _ROWS)
            sample = make_sample(search.matrix[:, rows], self._problem.y[rows], basis=base.fit.basis(rows))
            island = Island(
                search.language,
                start,
                layout.TERM,
                sample,
                search.seed(),
                parsimony=1 / len(rows),
                max_size=9 if len(rows) < 1000 else 13,
                places=8,
            )
            for genome in self._elite[-40:]:
                island.adopt(genome)
            islands.append(island)
        offers: dict[Expression, float] = {}
        basis = base.fit.basis(np.arange(len(self._problem)))
        for island in search.evolve(islands, _EVALUATIONS):
            for _, _, genome in list(island.front()):
                self._elite.append(genome.copy())
                term = self._tidy(island.express(genome).expression)
                if term not in base.terms and self._is_sound(term):
                    offers[term] = self._length((term,)) - self._gain(term, basis)
        best = sorted(offers, key=offers.__getitem__)[: 3 if self._problem.classes else 1]
        return min([base, *(self._fitted((*base.terms, term), base) for term in best)], key=_cost)

    def _split(self, term: Expression, others: _Sum) -> _Sum:
        """With a term such as a - 2*b replaced by its parts, each with its own weight."""
        parts = [_without_weight(part) for part in operands(term, "+", "-")]
        terms = tuple(dict.fromkeys([*others.terms, *filter(self._is_sound, parts)]))
        return self._fitted(terms) if len(parts) > 1 and len(terms) <= MAX_TERMS else others

    def _tidy(self, term: Expression) -> Expression:
        """Simplified, and with its cuts rounded while it stays nearly the same."""
        problem = self._problem
        values = problem.columns.of(term)
        for digits in (2, 3, 4) if numbers(term) else ():
            rounded = with_numbers(term, [float(f"{number:.{digits}g}") for number in numbers(term)])
            with np.errstate(all="ignore"):
                if np.var(problem.columns.of(rounded) - values) <= 0.01 * np.var(values):
                    term = rounded
                    break
        return problem.shortest(term)

    def _is_sound(self, term: Expression) -> bool:
        values = self._values[term] = self._problem.columns.of(term)
        if not (np.abs(values) < 1e100).all() or np.ptp(values) == 0:
            return False
        squares = (values - values.mean()) ** 2
        return size(term) == 1 or squares.max() < _MAX_LEVERAGE * squares.sum()

    def _gain(self, term: Expression, basis: np.ndarray) -> float:
        weighted = basis[:, 0] * (self._values[term] - self._values[term].mean())
        products = np.einsum("okr,or->ok", basis[:, 1:], weighted)
        whole = (weighted**2).sum(axis=1)
        novel = np.maximum(whole - (products[:, 1:] ** 2).sum(axis=1), 1e-9 * whole + 1e-300)
        return float((products[:, 0] ** 2 / novel).sum()) / 2 * min(1, EFFECTIVE_ROWS / len(self._problem))

    def _length(self, terms: tuple[Expression, ...]) -> float:
        """A sum is meant to predict, so a plain column comes cheap. What is built around it pays in full."""
        leaves = self._problem.leaf_count
        plain = max(1.2, 0.6 * math.log(leaves + 1)) + 0.3 * max(0, len(self._problem.classes) - 2)
        return sum(description_length([term], leaves) - name_length(leaves) + plain for term in terms)

    def _fitted(self, terms: tuple[Expression, ...], near: _Sum | None = None) -> _Sum:
        start = near.fit.weights if near and terms[:-1] == near.terms else None
        fit = fit_linear([self._values[term] for term in terms], self._problem, start)
        return _Sum(terms, fit, fit.nats * min(len(self._problem), EFFECTIVE_ROWS), self._length(terms))

    def _keep(self, total: _Sum) -> _Sum:
        head = sum_head(total.terms, total.fit, self._problem)
        full = description_length(head.expressions, self._problem.leaf_count)
        share = 1.0 if self._problem.classes else math.exp(total.fit.nats) / float(self._problem.y.std())
        candidate = Candidate(
            head, total.nats, full, total.length, total.terms, is_lawlike=share < LAWLIKE, share=share
        )
        self._search.candidates.append(candidate)
        return total


def _without_weight(term: Expression) -> Expression:
    match term:
        case Apply("*", (Number(), rest)):
            return rest
    return term


def sum_head(terms: tuple[Expression, ...], fit: LinearFit, problem: Problem) -> Head:
    """The fit as a formula or as scores, with its weights rounded."""
    free = fit.weights[1:] if problem.classes else fit.weights
    rescale, width = np.linalg.inv(fit.unscale), free.shape[1]
    sums = []
    for output, weights in enumerate(free):
        own = slice(output * width, (output + 1) * width)
        precision = rescale.T @ fit.precision[own, own] @ rescale * min(1, EFFECTIVE_ROWS / len(problem))
        sums.append(
            weighted_sum(round_jointly(fit.unscale @ weights, precision, strict=False).tolist(), terms)
        )
    return Scores((Number(0.0), *sums)) if problem.classes else Formula(sums[0])


def weighted_sum(weights: list[float], terms: Sequence[Expression]) -> Expression:
    """The first weight is the intercept."""
    total: Expression = Number(weights[0])
    for weight, term in zip(weights[1:], terms, strict=True):
        if weight and total == Number(0):
            total = term if weight == 1 else apply("*", Number(weight), term)
        elif weight:
            weighted = term if abs(weight) == 1 else apply("*", Number(abs(weight)), term)
            total = apply("+" if weight > 0 else "-", total, weighted)
    return total


def bounded(formula: Expression, problem: Problem) -> Expression:
    """Kept within the target's range, if that fits better or if mixes of the rows stray far outside it."""
    low, high = (float(f"{end:.3g}") for end in (problem.y.min(), problem.y.max()))
    if not high - low > 0.9 * np.ptp(problem.y):  # the target varies only in its later digits
        digits = 2 - math.floor(math.log10(np.ptp(problem.y) or 1))
        low, high = round(float(problem.y.min()), digits), round(float(problem.y.max()), digits)
    fit, mixed = problem.columns.of(formula), problem.mixed_columns.of(formula)
    fits_better = (
        plain_misfit(problem.y, fit.clip(low, high)).nats < plain_misfit(problem.y, fit).nats - 0.005
    )
    if fits_better or np.abs(mixed - mixed.clip(low, high)).max() > _STRAY * (high - low):
        return apply("min", apply("max", formula, Number(low)), Number(high))
    return formula
