"""A fitted sum of curves as a model's head, with its numbers rounded."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from xaikit.whitebox.curves.inputs import FLAT
from xaikit.whitebox.curves.objective import Fit, Objective
from xaikit.whitebox.curves.search import CurveSum
from xaikit.whitebox.curves.terms import Factor, Term, design, split_weights
from xaikit.whitebox.expression.tree import Apply, Expression, Knots, Label, Name, Number, apply
from xaikit.whitebox.fitting.misfit import LAWLIKE
from xaikit.whitebox.parts import Formula, Head, Scores
from xaikit.whitebox.search.problem import Problem
from xaikit.whitebox.search.state import Candidate
from xaikit.whitebox.search.sums import weighted_sum

_NUMBER_LENGTH = 4.0  # nats for the digits of a weight, which a sum pays only as a claim to be the law
_PRECISION = 0.05  # of the residuals' spread
_REFIT_CELLS = 10_000_000


@dataclass(frozen=True)
class Curves(Candidate):
    """A sum of curves, effects and pairs, as a candidate for the model."""

    source: CurveSum | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, total: CurveSum, objective: Objective, problem: Problem) -> "Curves":
        head, terms = _head(total.terms, total.fit, objective, problem)
        share = 1.0 if problem.classes else math.sqrt(total.fit.loss / objective.constant.loss)
        full = total.length + _NUMBER_LENGTH * total.fit.weights[:, 1:].size
        return cls(
            head, total.nats, full, total.length, terms, is_lawlike=share < LAWLIKE, share=share, source=total
        )

    def refitted(self, problem: Problem) -> "Curves":
        """With the same knots, and weights that are solved on other rows."""
        assert self.source is not None
        weights = self.source.fit.weights
        problem = problem.take(
            np.random.default_rng(0).permutation(len(problem))[: _REFIT_CELLS // weights.shape[1]]
        )
        objective, terms = Objective.of(problem), [term.on(problem.columns) for term in self.source.terms]
        fit = objective.fit(design(terms, len(problem)), self.source.fit.ridge, weights)
        head, parts = _head(terms, fit, objective, problem)
        return replace(self, head=head, terms=parts)


def _head(
    terms: list[Term], fit: Fit, objective: Objective, problem: Problem
) -> tuple[Head, tuple[Expression, ...]]:
    """The head, and the terms in it. The first class's score is 0."""
    weights, scores = fit.weights, fit.scores
    if len(weights) > 1:
        weights, scores = weights[1:] - weights[0], scores[1:] - scores[0]
    spread = math.sqrt(2 * max(fit.loss, 1e-6 * objective.constant.loss) / fit.scores.size)
    step = 0.01 if objective.link == "logistic" else _PRECISION * spread
    sums, parts = [], []
    for output, wanted in enumerate(scores):
        written = [
            _term(term, own[output], step, problem, is_shared=len(scores) > 1)
            for term, own in zip(terms, split_weights(terms, weights), strict=True)
        ]
        values = [weight * problem.columns.of(term) for weight, term in written]
        strongest = [
            written[i] for i in np.argsort([-own.std() for own in values], kind="stable") if np.ptp(values[i])
        ]
        intercept = _rounded(float(np.mean(wanted - sum(own for own in values if np.ptp(own)))), step)
        sums.append(weighted_sum([intercept, *(w for w, _ in strongest)], [term for _, term in strongest]))
        parts += [term for _, term in strongest]
    head = Scores((Number(0.0), *sums)) if problem.classes else Formula(sums[0])
    return head, tuple(dict.fromkeys(parts))


def _term(
    term: Term, weights: np.ndarray, step: float, problem: Problem, *, is_shared: bool
) -> tuple[float, Expression]:
    """A weight and what it multiplies. With several scores, a term of one shape is written once for all."""
    source, function = term.input, term.function(weights)
    measure = source.expressions[0]
    is_plain = not (source.is_category or source.length or measure in {*map(Name, problem.dates)})
    if is_plain and term.factor is None and term.shapes == (source.line,):
        span = float(np.ptp(source.knots))
        return _rounded(weights[0] / span, step / span), measure
    weight = 1.0
    if len(term.shapes) == 1 and (is_shared or source.is_category):
        weight, function = _rounded(weights[0], step), term.function(np.ones(1))
    at_knots = function.at_knots
    if term.factor is None:
        if source.is_category:
            at_knots = at_knots - at_knots[0]
        elif function.weights != (1.0,):  # so that it reads as a departure from the average row
            at_knots = at_knots - function.at_rows.mean()
        return weight, _function(function, at_knots, min(step, 1.0) if function.weights == (1.0,) else step)
    size = abs(weight) * np.abs(at_knots).max() or step
    fixed = _function(term.factor, term.factor.at_knots, min(step / size, 0.1))
    fitted = _function(function, at_knots, min(step, 1.0) if function.weights == (1.0,) else step)
    return weight, fixed if fitted == Number(1.0) else apply("*", fixed, fitted)


def _function(function: Factor, at_knots: np.ndarray, step: float) -> Expression:
    source = function.input
    if source.is_category:
        base, *effects = (_rounded(value, step) for value in (at_knots[0], *(at_knots[1:] - at_knots[0])))
        if base == 1 and [effect for effect in effects if effect] == [-1]:
            return _negation(source.expressions[effects.index(-1)])
        return weighted_sum([base, *effects], source.expressions)
    used = sorted({knot for shape in function.shapes if shape != FLAT for knot in shape})
    points = list(_corners([(float(source.knots[k]), _rounded(at_knots[k], step)) for k in used]))
    if len(points) < 2:
        return Number(_rounded(at_knots[0], step))
    places, values = zip(*points, strict=True)
    return apply("curve", source.expressions[0], Knots(places, values))


def _corners(points: list[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    """Without the points that have their neighbours' value."""
    for index, point in enumerate(points):
        if any(value != point[1] for _, value in points[max(index - 1, 0) : index + 2]):
            yield point


def _negation(condition: Expression) -> Expression:
    match condition:
        case Apply("==", (column, Label() as label)):
            return apply("!=", column, label)
    return apply("not", condition)


def _rounded(value: float, step: float) -> float:
    """To the power of ten at or below `step`."""
    return round(float(value), -math.floor(math.log10(step) + 1e-9)) + 0.0
