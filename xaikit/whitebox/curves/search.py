"""Grows a sum of curves in rounds: screen shapes, pairs and evolved measures, select among them, refit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from xaikit.whitebox.curves.inputs import FLAT, Input, Shape, is_usable, table_inputs
from xaikit.whitebox.curves.objective import Fit, Objective, grams
from xaikit.whitebox.curves.screening import promising_pairs, promising_shapes
from xaikit.whitebox.curves.selection import Stepwise
from xaikit.whitebox.curves.terms import Term, design, split_weights
from xaikit.whitebox.expression.tree import Apply, Expression, Name, names, walk
from xaikit.whitebox.fitting.description_length import description_length, name_length
from xaikit.whitebox.fitting.linear import term_basis
from xaikit.whitebox.kernels import layout
from xaikit.whitebox.search.island import Island, make_sample
from xaikit.whitebox.search.state import Search

_ADDITIONS = (1, 2, 5, 12, *[16] * 10)
"""The most shapes to add in each round."""
_SMALL_ROUNDS = 2  # which only give the Pareto front its small models
_PLAIN_ROUNDS = 4  # so that a pair or a measure must add to what the columns give alone
_EVOLVING_ROUNDS = (4, 6)
_MOST_INPUTS = 80  # numbers, and as many categories
_MOST_SHAPES = 120
_NEW_INPUTS = 20
_NEW_PAIRS = 8
_EVOLUTION_ROWS = 800
_EVALUATIONS = 2500


@dataclass(frozen=True)
class Lengths:
    """What each part of a sum costs, in nats."""

    weight: float
    bend: float
    name: float
    """Times the logarithm of the number of columns."""
    pair: float
    measure: float
    """Times the description length of a product or a ratio."""
    most_terms: int


OF_DATA = Lengths(weight=0.4, bend=1.3, name=0.08, pair=4.5, measure=0.8, most_terms=20)
# Answers hold no noise, so curves are cheap. Many pairs fit about as well, and would make a copy unsteady.
OF_COPY = Lengths(weight=0.3, bend=1.0, name=0.0, pair=12.0, measure=2.0, most_terms=40)
_FURTHER_CLASS = 0.2
_NARROW_RAMP = 1.0
_NEGLIGIBLE = 0.001  # of the misfit of a constant
_SIGNIFICANT = 3.0
_UNLIKE_SUM = 25.0
_LIKE_SUM = 4.0


@dataclass(frozen=True)
class CurveSum:
    terms: list[Term]
    fit: Fit
    nats: float
    length: float
    cost: float
    """The misfit, the ridge's penalty and the length."""
    inputs: list[Input]
    """Those that its terms were chosen from."""


class CurveSearch:
    def __init__(
        self, search: Search, objective: Objective, lengths: Lengths, inputs: list[Input] | None = None
    ) -> None:
        """With `inputs`, the terms read only those, no measure is evolved, and no small sum is tried."""
        self._search, self._objective, self._lengths = search, objective, lengths
        self._rows, self._evolves = objective.targets.shape[1], inputs is None
        self._inputs = (
            table_inputs(search.problem, objective.targets, _MOST_INPUTS) if inputs is None else inputs
        )
        self._measures: dict[Expression, Input] = {}
        self._name = self._name_length(objective.constant)
        self._outputs = len(objective.targets)

    @property
    def inputs(self) -> list[Input]:
        """The table's, and the measures that were last on offer."""
        return [*self._inputs, *self._measures.values()]

    def run(self) -> Iterator[CurveSum]:
        """Yield ever better sums."""
        current = self._sum([], self._objective.constant)
        idle_rounds, caution = 0, 1
        first = 0 if self._evolves else _SMALL_ROUNDS
        for number, additions in enumerate(_ADDITIONS[first:] if self._inputs else (), first):
            if self._evolves and number in _EVOLVING_ROUNDS:
                self._evolve_measures(current)
            self._search.check_time()
            self._name = self._name_length(current.fit)
            current = self._sum(current.terms, current.fit)
            trial = self._improved(current, max(1, additions // caution), pairs=number >= _PLAIN_ROUNDS)
            gain = current.cost - trial.cost
            if gain > 0:
                current = trial
                yield current
            # After a round that the quadratic model misled, the next one takes a smaller step.
            caution = 1 if gain > -0.5 else 4 * caution
            idle_rounds = idle_rounds + 1 if gain < 1 else 0
            if idle_rounds >= 2 and number > _PLAIN_ROUNDS:
                return

    def _improved(self, current: CurveSum, additions: int, *, pairs: bool) -> CurveSum:
        """One round: offer more shapes and terms, select among them and the current ones, and refit."""
        fit, terms = current.fit, current.terms
        weights = split_weights(terms, fit.weights)
        offers = self._new_terms(current, weights, pairs=pairs)
        if self._outputs == 1:  # a pair's two parts are fitted by turns
            terms = [t.turned(own[0]) if t.factor else t for t, own in zip(terms, weights, strict=True)]
        pool = [*(self._extended(term, fit) for term in terms), *offers]
        places = [(index, shape) for index, term in enumerate(pool) for shape in term.shapes]
        held = {(index, shape) for index, term in enumerate(terms) for shape in term.shapes}
        stepwise = self._stepwise(pool, fit, [1 + at for at, place in enumerate(places) if place in held])
        stepwise.run(additions, self._lengths.most_terms, min(_MOST_SHAPES, self._rows // 3))
        kept: dict[int, list[Shape]] = {}
        for index, shape in (places[column - 1] for column in sorted(stepwise.chosen[1:])):
            kept.setdefault(index, []).append(shape)
        chosen = [replace(pool[index], shapes=tuple(shapes)) for index, shapes in kept.items()]
        columns, objective = design(chosen, self._rows), self._objective
        return self._sum(chosen, objective.fit(columns, objective.ridge(fit), _closest_weights(fit, columns)))

    def _stepwise(self, pool: list[Term], fit: Fit, chosen: list[int]) -> Stepwise:
        """A selection among the pool's shapes, on the quadratic model of the loss around a fit."""
        objective, loss = self._objective, fit.loss + fit.penalty
        columns = np.vstack([np.ones(self._rows), design(pool, self._rows)])
        columns[1:] -= columns[1:].mean(axis=1, keepdims=True)
        penalties = objective.ridge(fit) * np.einsum("cr,cr->c", columns, columns) / self._rows + 1e-9
        penalties[0] = 1e-9
        centred = fit.scores - fit.scores.mean(axis=1, keepdims=True)
        # Each class is scored as if the others stood still, which counts a part of every gain twice.
        share = 1 - 1 / self._outputs if objective.link == "logistic" and self._outputs > 1 else 1.0
        return Stepwise(
            grams=grams(columns, fit.variances) + np.diag(penalties),
            moments=(fit.residuals + fit.variances * centred) @ columns.T,
            nats=lambda fall: objective.nats(objective.after(loss, share * fall)),
            term_of=np.repeat(np.arange(1 + len(pool)), [1, *(len(term.shapes) for term in pool)]),
            lengths=np.array([0, *(self._shape_length(t.input, shape) for t in pool for shape in t.shapes)]),
            term_lengths=np.array([0, *map(self._term_length, pool)]),
            chosen=[0, *chosen],
        )

    def _extended(self, term: Term, fit: Fit) -> Term:
        shapes = [shape for _, shape in promising_shapes(term, fit, 4 if term.input.is_category else 2)]
        shapes += [FLAT] if term.factor else [term.input.line]
        return replace(term, shapes=tuple(dict.fromkeys([*term.shapes, *shapes])))

    def _new_terms(self, current: CurveSum, weights: list[np.ndarray], *, pairs: bool) -> list[Term]:
        """A line for every input that has no term, more shapes for the most promising, and pairs."""
        fit, mains = current.fit, {}
        for term, own in zip(current.terms, weights, strict=True):
            if term.factor is None:
                mains[term.input] = term.function(own[np.abs(own).sum(axis=1).argmax()])
        mains = dict(sorted(mains.items(), key=lambda main: -main[1].at_rows.var()))
        unused = [
            Term(source) for source in self.inputs if source not in mains and (pairs or not source.length)
        ]
        screened = sorted(
            ((promising_shapes(term, fit, 2), term) for term in unused), key=lambda s: -s[0][0][0]
        )
        offers = [
            replace(
                term,
                shapes=tuple(dict.fromkeys([term.input.line, *(s for _, s in best if rank < _NEW_INPUTS)])),
            )
            for rank, (best, term) in enumerate(screened)
        ]
        if pairs:
            taken = {frozenset((term.input, term.factor.input)) for term in current.terms if term.factor}
            inputs = list(
                dict.fromkeys([*mains, *(term.input for _, term in screened if not term.input.length)])
            )
            offers += promising_pairs(inputs[:40], mains, taken, fit, _NEW_PAIRS)
        return offers

    def _evolve_measures(self, current: CurveSum) -> None:
        """Products, ratios and the like that would add most to the sum, for curves to read."""
        search, problem = self._search, self._search.problem
        start = search.start("curve")
        if start is None or len(problem.variables) < 2:
            return
        fit, rows = current.fit, search.draw(np.arange(search.seen), _EVOLUTION_ROWS)
        known = [np.ones(len(rows))]
        for term, own in zip(current.terms, split_weights(current.terms, fit.weights), strict=True):
            known.append(own[np.abs(own).sum(axis=1).argmax()] @ design([term], self._rows)[:, rows])
        basis = term_basis(np.array(known), fit.residuals[:, rows], fit.variances[:, rows])
        basis[:, 1] /= np.sqrt((basis[:, 1] ** 2).mean()) + 1e-300
        sample = make_sample(search.matrix[:, rows], problem.y[rows], basis=basis)
        island = Island(
            search.language,
            start,
            layout.TERM,
            sample,
            search.seed(),
            parsimony=1 / len(rows),
            max_size=5,
            places=8,
        )
        used = {part.input for term in current.terms for part in (term, term.factor) if part}
        self._measures = {measure: source for measure, source in self._measures.items() if source in used}
        for evolved in search.evolve([island], _EVALUATIONS):
            for genome in evolved.best_of_each_size(4):
                measure = problem.shortest(evolved.express(genome).expression)
                if (
                    len(names(measure)) > 1
                    and _makes_sense(measure, problem.dates)
                    and measure not in self._measures
                    and is_usable(problem.columns.of(measure))
                ):
                    self._measures[measure] = Input.of_number(
                        measure, problem.columns, self._measure_length(measure)
                    )

    def _name_length(self, fit: Fit) -> float:
        """A weak term still helps to predict. One that also explains next to nothing must be significant."""
        objective, leaves = self._objective, self._search.problem.leaf_count
        length = self._lengths.name * math.log(leaves + 1) + math.log1p(3 * leaves / self._rows)
        negligible = objective.nats(fit.loss + _NEGLIGIBLE * objective.constant.loss) - objective.nats(
            fit.loss
        )
        return length if objective.is_copy else max(length, min(float(negligible), _SIGNIFICANT))

    def _measure_length(self, measure: Expression) -> float:
        problem = self._search.problem
        length = self._lengths.measure * (
            description_length([measure], problem.leaf_count) - name_length(problem.leaf_count)
        )
        for node in walk(measure):
            if isinstance(node, Apply) and node.op in ("+", "-"):
                length += _LIKE_SUM if _are_alike(*map(problem.columns.of, node.args)) else _UNLIKE_SUM
        return length

    def _shape_length(self, source: Input, shape: Shape) -> float:
        bends, lengths = source.bends(shape), self._lengths
        is_narrow = bends == 2 and abs(shape[0] - shape[1]) < 3
        return (
            lengths.weight
            + _FURTHER_CLASS * max(0, self._outputs - 2)
            + lengths.bend * bends
            + _NARROW_RAMP * is_narrow
        )

    def _term_length(self, term: Term) -> float:
        """Without its own shapes."""
        length = self._name + term.input.length
        if factor := term.factor:
            length += self._lengths.pair + self._name + factor.input.length
            length += sum(self._shape_length(factor.input, shape) for shape in factor.shapes)
        return length

    def _sum(self, terms: list[Term], fit: Fit) -> CurveSum:
        length = sum(
            self._term_length(t) + sum(self._shape_length(t.input, s) for s in t.shapes) for t in terms
        )
        nats = self._objective.nats
        return CurveSum(
            terms,
            fit,
            float(nats(fit.loss)),
            length,
            float(nats(fit.loss + fit.penalty)) + length,
            self.inputs,
        )


def _closest_weights(fit: Fit, columns: np.ndarray) -> np.ndarray:
    """The weights with which other columns come closest to a fit's scores."""
    means, level = columns.mean(axis=1), fit.scores.mean(axis=1)
    centred = columns - means[:, None]
    gram = centred @ centred.T + 1e-6 * np.eye(len(columns))
    weights = np.linalg.solve(gram, centred @ (fit.scores.T - level)).T
    return np.column_stack([level - weights @ means, weights])


def _makes_sense(measure: Expression, dates: frozenset[str]) -> bool:
    """A date can only be subtracted from another."""
    if dates.isdisjoint(names(measure)):
        return True
    return (
        isinstance(measure, Apply)
        and measure.op == "-"
        and all(arg in {*map(Name, dates)} for arg in measure.args)
    )


def _are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two columns could be in one unit: their sizes are close, and they rise together."""
    sizes = sorted(float(np.abs(values).mean()) for values in (first, second))
    return sizes[1] < 3 * sizes[0] and bool(np.corrcoef(first, second)[0, 1] > 0.5)
