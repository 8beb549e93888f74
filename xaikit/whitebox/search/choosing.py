"""From a search's candidates to its model and its Pareto front."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from xaikit.whitebox.curves.writing import Curves
from xaikit.whitebox.expression.tree import Number
from xaikit.whitebox.fitting.description_length import EFFECTIVE_ROWS
from xaikit.whitebox.fitting.linear import fit_linear
from xaikit.whitebox.fitting.misfit import CLOSE, misfit, plain_misfit
from xaikit.whitebox.fitting.naming import with_dates, with_mivs
from xaikit.whitebox.fitting.thresholds import rule_list, settled
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.parts import Default, Formula, Miv, Rules
from xaikit.whitebox.search.problem import Problem, typical
from xaikit.whitebox.search.state import Candidate
from xaikit.whitebox.search.sums import bounded, sum_head

_TERM_EVIDENCE = 5.0  # nats: about what a term of a sum is let off
_FRONT_ROWS = 20_000


@dataclass(frozen=True)
class FrontModel:
    model: WhiteBox
    error: float
    """On the training rows: the share wrong, or 1 - R² without the chosen law's exceptions."""

    @property
    def complexity(self) -> int:
        return self.model.complexity


def constant(problem: Problem) -> Candidate:
    """The model that reads nothing."""
    if problem.classes:
        rules = rule_list([], problem)
        return Candidate(rules.head, rules.nats, 0.0, 0.0)
    mean, error = float(problem.y.mean()), float(problem.y.std()) / len(problem) ** 0.5
    rounded = (float(f"{mean:.{digits}g}") for digits in range(1, 16))
    value = next((near for near in rounded if abs(near - mean) <= 0.1 * error + 1e-14 * abs(mean)), mean)
    nats = plain_misfit(problem.y, np.full(len(problem), value)).nats * min(len(problem), EFFECTIVE_ROWS)
    return Candidate(Formula(Number(value)), nats, 0.0, 0.0)


def choose(candidates: Sequence[Candidate], problem: Problem) -> Candidate:
    """The first is the constant. It stays unless some model pays its full length, which chance cannot do."""
    if not problem.classes:
        candidates = [
            candidates[0],
            *(c for c in candidates[1:] if c.is_exact or _orders_the_rows(c, problem)),
        ]
    curves = [candidate for candidate in candidates if isinstance(candidate, Curves)]
    # Curves can follow a law's noise or its rounding, so they do not compete with it on length.
    cheapest = min(
        (c for c in candidates if problem.classes or not isinstance(c, Curves)), key=Candidate.cost
    )
    if cheapest.is_exact:
        return cheapest
    if cheapest.is_lawlike and not problem.classes:
        closest = min(curves, key=Candidate.lenient_cost, default=cheapest)
        return closest if _fits_far_better(closest, cheapest, problem) else cheapest
    sums = [candidate for candidate in candidates if candidate.terms]
    if cheapest is candidates[0] and all(
        c.lenient_cost() + _TERM_EVIDENCE * len(c.terms) > cheapest.nats for c in sums
    ):
        return cheapest
    law = min((candidate for candidate in candidates if not candidate.terms), key=Candidate.cost)
    return min([law, *sums], key=Candidate.lenient_cost)


def _fits_far_better(rival: Candidate, law: Candidate, problem: Problem) -> bool:
    """Even without the law's exceptions. Then the law's residuals are not noise, and it is no law."""
    fits = np.array([problem.columns.of(candidate.head.expressions[0]) for candidate in (rival, law)])
    usual = misfit(problem.y, fits[1]).weights > 0
    own, other = np.mean((fits - problem.y)[:, usual] ** 2, axis=1)
    gain = min(len(problem), EFFECTIVE_ROWS) / 2 * np.log(other / own)
    return bool(own < 0.9 * other and gain > rival.length)


def is_law(chosen: Candidate, candidates: Sequence[Candidate]) -> bool:
    """Whether the model is the table's own law, and not just one of many that predict as well."""
    if isinstance(chosen.head, Rules):
        # Where classes are easy to part, many rules make no mistake, and a sum of curves needs little.
        rivals = [c.lenient_cost() for c in candidates if isinstance(c, Curves)]
        return (
            chosen.is_lawlike and chosen is not candidates[0] and chosen.cost() < min(rivals, default=np.inf)
        )
    return chosen.is_exact or (chosen.is_lawlike and not chosen.terms)


def _orders_the_rows(candidate: Candidate, problem: Problem) -> bool:
    """Whether it earns half its length on ranks too: in skewed noise, squares reward hitting one spike."""
    fit = problem.columns.of(candidate.head.expressions[0])
    ranks = pd.DataFrame({"fit": fit, "y": problem.y}).rank(na_option="bottom").to_numpy()
    agreement = np.clip(np.nan_to_num(np.corrcoef(ranks.T)[0, 1]), 0, 0.999999)
    nats = -min(len(problem), EFFECTIVE_ROWS) / 2 * np.log1p(-(agreement**2))
    return bool(nats > (candidate.lenient_length + _TERM_EVIDENCE) / 2)


def on_all_rows(chosen: Candidate, candidates: Sequence[Candidate], whole: Problem) -> Candidate:
    """Beyond the search's sample: solve the thresholds or weights again, or settle a near tie of laws."""
    if isinstance(chosen, Curves):
        return chosen.refitted(_within_limit(whole))
    if isinstance(chosen.head, Rules):
        rules = rule_list(chosen.head.expressions, whole)
        return replace(
            chosen, head=(settled(rules, whole) if rules.wrong and chosen.has_cuts else rules).head
        )
    if chosen.is_lawlike and not chosen.terms:
        close = {
            rival.head: rival for rival in candidates if not rival.terms and rival.cost() < chosen.cost() + 10
        }

        def cost(law: Candidate) -> float:
            return (
                EFFECTIVE_ROWS * misfit(whole.y, whole.columns.of(law.head.expressions[0])).nats + law.length
            )

        return min(close.values(), key=cost)
    if chosen.terms or isinstance(chosen.head.expressions[0], Number):
        part = _within_limit(whole)
        if not whole.classes:  # a row with a wild input would decide the weights alone
            astray = np.abs(part.columns.of(chosen.head.expressions[0]) - part.y) > np.ptp(part.y)
            part = part.take(np.flatnonzero(~astray))
        values = [part.columns.of(term) for term in chosen.terms]
        if (np.abs(values) < 1e100).all():
            return replace(chosen, head=sum_head(chosen.terms, fit_linear(values, part), part))
    return chosen


def _within_limit(problem: Problem) -> Problem:
    """The rows on which weights are solved again."""
    return problem.take(
        _spread_rows(problem, max(_FRONT_ROWS, 10 * _FRONT_ROWS // max(1, len(problem.classes))))
    )


def _spread_rows(problem: Problem, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(len(problem))[:most])


def assemble(candidate: Candidate, problem: Problem) -> WhiteBox:
    """The model, with its bounds, its MIVs, its defaults and the ranges of its inputs."""
    head = candidate.head
    if isinstance(head, Formula) and (candidate.share > CLOSE or isinstance(candidate, Curves)):
        head = Formula(bounded(head.expression, problem))
    named, mivs = with_mivs(head, candidate.terms, problem.known, (*problem.names, problem.target))
    if problem.dates:
        named = named.rewritten(lambda expression: with_dates(expression, problem))
        mivs = tuple(Miv(miv.name, with_dates(miv.expression, problem)) for miv in mivs)
    model = WhiteBox(problem.target, named, mivs, problem.classes)
    defaults = [
        Default(name, problem.fills[name], used=bool(problem.columns.missing(name).any()))
        for name in model.inputs
        if name in problem.fills
    ]
    if isinstance(head, Formula):
        undefined = not np.isfinite(problem.columns.of(head.expression)).all()
        defaults.append(Default(problem.target, typical(problem.y), used=undefined))
    ranges = (problem.range_of(name) for name in model.inputs if name in problem.fills)
    return replace(model, defaults=tuple(defaults), ranges=tuple(filter(None, ranges)))


def pareto_front(
    candidates: Sequence[Candidate], chosen: WhiteBox, problem: Problem
) -> tuple[FrontModel, ...]:
    """The chosen model is always on it."""
    rows = _spread_rows(problem, _FRONT_ROWS)
    if isinstance(chosen.head, Formula):  # else a few bad rows would rank a true law below the constant
        rows = rows[misfit(problem.y[rows], chosen.predict(problem.table.take(rows))).weights > 0]
    table, y = problem.table.take(rows), problem.y[rows]

    def placed(model: WhiteBox) -> FrontModel:
        predicted = model.predict(table)
        if problem.classes:
            return FrontModel(model, float(np.mean(predicted != np.array(problem.classes)[y])))
        return FrontModel(model, plain_misfit(y, predicted).share ** 2)

    distinct = {candidate.head: candidate for candidate in candidates}.values()
    models = dict.fromkeys([chosen, *(assemble(candidate, problem) for candidate in distinct)])
    front: list[FrontModel] = []
    for point in sorted(map(placed, models), key=lambda point: (point.complexity, point.error)):
        if not front or point.error < min(p.error for p in front) * 0.999 or point.model is chosen:
            front.append(point)
    return tuple(front)
