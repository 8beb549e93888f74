"""From a search's candidates to its model and its Pareto front."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xaikit.whitebox.effort import Candidate
from xaikit.whitebox.expression import Number
from xaikit.whitebox.misfit import plain_misfit
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.naming import with_mivs
from xaikit.whitebox.parts import Default, Formula, Head, Rules
from xaikit.whitebox.prices import EFFECTIVE_ROWS
from xaikit.whitebox.problem import Problem
from xaikit.whitebox.sums import THRIFT
from xaikit.whitebox.thresholds import rule_list, settled

_FRONT_ROWS = 20_000


@dataclass(frozen=True)
class FrontModel:
    model: WhiteBox
    error: float
    """On the rows given to the search: the share that is wrong, or 1 - R²."""

    @property
    def complexity(self) -> int:
        return self.model.complexity


def constant(problem: Problem) -> Candidate:
    """The model that reads nothing."""
    if problem.classes:
        rules = rule_list([], problem)
        return Candidate(rules.head, rules.nats, 0.0)
    mean, error = float(problem.y.mean()), float(problem.y.std()) / len(problem) ** 0.5
    rounded = (float(f"{mean:.{digits}g}") for digits in range(1, 16))
    value = next((near for near in rounded if abs(near - mean) <= 0.1 * error + 1e-14 * abs(mean)), mean)
    nats = plain_misfit(problem.y, np.full(len(problem), value)).nats * min(len(problem), EFFECTIVE_ROWS)
    return Candidate(Formula(Number(value)), nats, 0.0)


def choose(found: Sequence[Candidate]) -> Candidate:
    """The first is the constant. It stays unless some model pays its full price, which chance cannot do."""
    if (cheapest := min(found, key=Candidate.cost)).is_exact:
        return cheapest
    if min(found, key=lambda candidate: candidate.predictive_cost(1.0)) is found[0]:
        return found[0]
    if cheapest.is_lawlike and isinstance(cheapest.head, Formula):
        return cheapest
    law = min((candidate for candidate in found if not candidate.terms), key=Candidate.cost)
    return min([law, *(c for c in found if c.terms)], key=lambda candidate: candidate.predictive_cost(THRIFT))


def assemble(candidate: Candidate, problem: Problem, *, refit: bool = False) -> WhiteBox:
    """With `refit`, its thresholds or weights are solved again, on more rows than the search had."""
    head = _refitted(candidate, problem) if refit else candidate.head
    named, mivs = with_mivs(head, candidate.terms, problem.known, (*problem.names, problem.target))
    model = WhiteBox(problem.target, named, mivs, problem.classes)
    defaults = [
        Default(name, problem.fills[name], used=bool(problem.columns.missing(name).any()))
        for name in model.inputs
        if name in problem.fills
    ]
    if isinstance(head, Formula):
        undefined = not np.isfinite(problem.columns.of(head.expression)).all()
        defaults.append(Default(problem.target, float(f"{np.median(problem.y):.4g}"), used=undefined))
    return WhiteBox(problem.target, named, mivs, problem.classes, tuple(defaults))


def _refitted(candidate: Candidate, problem: Problem) -> Head:
    if isinstance(candidate.head, Rules):
        rules = rule_list(candidate.head.expressions, problem)
        return (settled(rules, problem) if rules.wrong and candidate.has_cuts else rules).head
    return candidate.head


def pareto_front(found: Sequence[Candidate], chosen: WhiteBox, problem: Problem) -> tuple[FrontModel, ...]:
    """The chosen model is always on it."""
    rows = np.linspace(0, len(problem) - 1, min(len(problem), _FRONT_ROWS)).astype(int)
    table, y = problem.table.take(rows), problem.y[rows]

    def placed(model: WhiteBox) -> FrontModel:
        predicted = model.predict(table)
        if problem.classes:
            return FrontModel(model, float(np.mean(predicted != np.array(problem.classes)[y])))
        return FrontModel(model, plain_misfit(y, predicted).share ** 2)

    distinct = {candidate.head: candidate for candidate in found}.values()
    models = dict.fromkeys([chosen, *(assemble(candidate, problem) for candidate in distinct)])
    front: list[FrontModel] = []
    for point in sorted(map(placed, models), key=lambda point: (point.complexity, point.error)):
        if not front or point.error < min(p.error for p in front) * 0.999 or point.model is chosen:
            front.append(point)
    return tuple(front)
