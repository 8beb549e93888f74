"""The search for a formula that gives a number.

Each island fits its formulas as a weighted sum under one link. Under the logarithm every power law is a
sum, and under the reciprocal every formula with a sum below the line, so each law is easy for some island.
"""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import compress

import numpy as np

from xaikit.whitebox.algebra import ONE, spelled
from xaikit.whitebox.calibration import calibrate
from xaikit.whitebox.effort import Candidate, Search
from xaikit.whitebox.expression import Apply, Expression, Name, Number, apply, names, operands, walk
from xaikit.whitebox.island import Individual, Island, make_sample
from xaikit.whitebox.kernels import layout as at
from xaikit.whitebox.misfit import misfit
from xaikit.whitebox.parts import Formula
from xaikit.whitebox.prices import EFFECTIVE_ROWS, price
from xaikit.whitebox.problem import Problem

_POWERS = {at.SUM: 1, at.EXP_SUM: 0, at.INVERSE_SUM: -1, at.RATIO: 1, at.ROOT_SUM: 2, at.INVERSE_ROOT_SUM: -2}
_SIZE_PRICE = 0.03
_SHORT_PRICE = 45  # nats
_TIGHT = 3e-9  # of the spread: no approximation comes this close


@dataclass(frozen=True)
class Era:
    """Fresh islands on fresh rows."""

    rows: int
    rounds: tuple[int, ...]
    """The births of each island in each round."""
    max_size: int = 25
    """A low limit shuts out the long approximations that can hide a short law."""


FIRST_ERAS = (Era(64, (1000, 2000, 3000, 4000, 6000, 8000), 19), Era(128, (8000,) * 3, 25))
LATER_ERAS = (
    Era(128, (10000,) * 3, 16),
    Era(256, (10000,) * 3, 20),
    Era(96, (10000,) * 5, 32),
    Era(128, (10000,) * 4, 20),
)


class LawSearch:
    def __init__(self, search: Search) -> None:
        self._search, self._problem = search, search.problem
        y = self._problem.y
        self._sign = -1.0 if np.median(y) < 0 else 1.0
        self._precision = _precision(y)
        self._trusted = _fullest_rows(search)
        self._tried: set[Expression] = set()
        self._best = math.inf
        self._relative = False

    def run(self, eras: tuple[Era, ...]) -> None:
        for era in eras if self._search.start("<law>") else ():
            islands = [island for form in self._forms() if (island := self._island(form, era))]
            self._relative ^= self._best == math.inf  # both ways, until the noise is known
            try:
                for births in era.rounds:
                    had_law = self._search.is_solved
                    for island in self._search.evolve(islands, births):
                        if island.has_reached_goal and self._settle(island):
                            return
                    if had_law:  # a clumsy law has had one more round to be bettered
                        return
            finally:
                if not self._search.is_solved:
                    self._harvest(islands)
            if self._search.is_solved:
                return

    def _forms(self) -> list[int]:
        if not self._search.is_default:
            return [at.SUM] * 4
        one_sign = np.mean(self._sign * self._problem.y > 0) > 0.8
        return list(_POWERS) if one_sign else [at.SUM, at.INVERSE_SUM, at.RATIO, at.SUM, at.SUM]

    def _island(self, form: int, era: Era) -> Island | None:
        search = self._search
        rows = search.draw(self._trusted, era.rows)
        y = self._sign * self._problem.y[rows]
        if (start := search.start("<ratio>" if form == at.RATIO else "<law>")) is None or np.ptp(y) == 0:
            return None
        weight = (
            1 / (np.abs(y) + np.median(np.abs(y)) / 4 + 1e-3 * y.std()) if self._relative else np.ones(len(y))
        )
        weight /= np.std((y - np.average(y, weights=weight**2)) * weight)
        slope, linked = _linearised(y, _POWERS[form])
        basis = np.array([[weight * slope, weight * slope * linked]])
        sample = make_sample(search.matrix[:, rows], y, weight=weight, basis=basis)
        goal = math.log(self._precision)
        return Island(
            search.language,
            start,
            form,
            sample,
            search.seed(),
            size_price=_SIZE_PRICE,
            goal=goal,
            max_size=era.max_size,
        )

    def _settle(self, island: Island) -> bool:
        """Let an exact formula shrink, and check it on all rows. Is it too lean to be bettered?"""
        goal, island.goal = island.goal, -math.inf
        island.evolve(300 + island.births // 5)
        genome = next(genome for _, loss, genome in island.front() if loss <= goal + 1e-6)
        law = self._consider(self._formula(island, island.express(genome)))
        if law is None or not law.is_exact:
            return False
        read = [node for node in walk(law.head.expressions[0]) if isinstance(node, Name)]
        return len(read) <= len(set(read)) + 1

    def _harvest(self, islands: list[Island]) -> None:
        """Judge each island's front on all rows, and calibrate the most promising."""
        rough: list[tuple[float, int, Expression]] = []
        rows = min(len(self._problem), EFFECTIVE_ROWS)
        for island in islands:
            front = sorted(island.front(), key=lambda best: best[1] * len(island.sample.target) + 2 * best[0])
            for size, _, genome in front[:3]:
                formula = self._formula(island, island.express(genome))
                miss = misfit(self._problem.y, self._problem.columns.of(formula))
                rough.append((min(rows, 300) * miss.nats + 2.5 * size, len(rough), formula))
        for _, _, formula in sorted(rough)[:4]:
            self._consider(formula)

    def _formula(self, island: Island, individual: Individual) -> Expression:
        expression, (intercept, *weights) = individual.expression, individual.weights
        if island.form == at.RATIO:
            assert isinstance(expression, Apply)
            above, below = (operands(side, "+", "-") for side in expression.args)
            top = self._sum([ONE, *above], [intercept, *weights])
            formula: Expression = apply("/", top, self._sum(below, [1.0, *weights[len(above) + 1 :]]))
        else:
            formula = self._sum([ONE, *operands(expression, "+", "-")], [intercept, *weights])
            if (power := _POWERS[island.form]) != 1:
                formula = apply("^", formula, Number(1 / power)) if power else apply("exp", formula)
        return formula if self._sign > 0 else apply("neg", formula)

    def _sum(self, terms: list[Expression], weights: list[float]) -> Expression:
        """Without the terms that are mere rounding."""
        pairs = list(zip(terms, weights, strict=False))
        with np.errstate(all="ignore"):
            parts = np.abs([weight * self._problem.columns.of(term)[:200] for term, weight in pairs])
            matters = (parts > 1e-8 * parts.max(axis=0)).mean(axis=1) > 0.01
        return weighted_sum(list(compress(pairs, matters)))

    def _consider(self, formula: Expression) -> Candidate | None:
        if formula in self._tried:
            return None
        self._tried.add(formula)
        problem = self._problem
        law = calibrate(formula, problem)
        miss = law.misfit
        if not math.isfinite(law.cost) or not (miss.share < 0.1 or _is_tame(law.expression, problem)):
            return None
        cost = price([law.expression], problem.leaf_count)
        # Within the target's own rounding, a long formula may be a mere approximation.
        tolerance = self._precision if cost < _SHORT_PRICE and miss.weights.all() else _TIGHT
        holds = miss.share <= tolerance and np.mean(miss.weights > 0) > 0.85
        is_exact = holds and law.cost < self._search.found[0].cost()
        nats = min(len(problem), EFFECTIVE_ROWS) * miss.nats
        head = Formula(spelled(law.expression))
        self._search.found.append(
            Candidate(head, nats, cost, is_lawlike=miss.is_lawlike, is_exact=bool(is_exact))
        )
        if law.cost < self._best and miss.is_lawlike:  # later islands learn which rows to trust, and how far
            self._best = law.cost
            self._trusted = np.flatnonzero(miss.weights[: self._search.seen])
            self._relative = bool(np.ptp(miss.weights[miss.weights > 0]) > 0)
        return self._search.found[-1]


def weighted_sum(terms: list[tuple[Expression, float]]) -> Expression:
    weighted: list[Expression] = [apply("*", Number(weight), term) for term, weight in terms]
    return reduce(lambda left, right: apply("+", left, right), weighted or [Number(0.0)])


def _linearised(y: np.ndarray, power: int) -> tuple[np.ndarray, np.ndarray]:
    """The target under a link (power 0 is the logarithm), and how fast the target changes with that."""
    if power == 1:
        return np.ones(len(y)), y
    usable = y != 0 if power == -1 else y > 0
    safe = np.where(usable, y, 1.0)
    with np.errstate(all="ignore"):
        if power == 2:  # small targets would weigh without limit
            return usable / (2 * np.maximum(safe, 0.3 * np.median(safe))), safe**2
        return (usable * safe ** (1 - power) / power, safe**power) if power else (usable * safe, np.log(safe))


def _precision(y: np.ndarray) -> float:
    """The residual, as a share of the spread, that the rounding of a stored target explains."""
    spread, magnitude = float(y.std()) or 1.0, 10 ** np.floor(np.log10(np.abs(y) + 1e-100))
    for digits in range(10):
        for unit in (np.full(len(y), 10.0**-digits), magnitude * 10.0**-digits):
            units = y / unit
            if np.abs(units - units.round()).max() < 1e-4 and np.abs(units).max() < 1e11:
                rounding = 0.36 * math.sqrt(np.mean(unit**2)) / spread
                return max(rounding if rounding < 0.002 else 0, _TIGHT)
    is_single = np.abs(y).max() < 1e38 and (y.astype(np.float32) == y).all()
    return 3e-7 * math.sqrt(np.mean(y**2)) / spread if is_single else _TIGHT


def _fullest_rows(search: Search) -> np.ndarray:
    """The rows without gaps, if there are enough of them, since no law holds on a filled gap."""
    problem = search.problem
    gaps = sum(
        (
            problem.columns.of(flag)
            for flag in problem.flags
            if isinstance(flag, Apply) and flag.op == "missing"
        ),
        np.zeros(len(problem)),
    )
    full = np.flatnonzero(gaps[: search.seen] == 0)
    return full if len(full) >= 30 else np.arange(search.seen)


def _is_tame(formula: Expression, problem: Problem) -> bool:
    """Whether it stays in bounds on mixtures of rows. A formula that is no law may hide a pole."""
    random = np.random.default_rng(0)
    own = random.integers(len(problem), size=4000)
    mixed = problem.take(own).columns
    for name in set(names(formula)) - problem.categorical:
        values, share = problem.columns.numbers(name), random.uniform(0, 0.5, len(own)) ** 2
        mixed.define(name, values[own] * (1 - share) + random.choice(values, len(own)) * share)
    return bool((np.abs(mixed.of(formula) - problem.y.mean()) < 2 * np.ptp(problem.y)).all())
