"""The search for a formula that gives a number: one island for each link, restarted at each stage."""

import math
from typing import Any

import numpy as np

from xaikit.whitebox.expression.algebra import ONE, spelled
from xaikit.whitebox.expression.tree import Apply, Expression, Name, names, walk
from xaikit.whitebox.fitting.calibration import calibrate
from xaikit.whitebox.fitting.description_length import EFFECTIVE_ROWS, LAW_LENIENCE, description_length
from xaikit.whitebox.fitting.links import Quotient, scaling_factor
from xaikit.whitebox.fitting.misfit import CLOSE, misfit
from xaikit.whitebox.kernels import layout
from xaikit.whitebox.parts import Formula
from xaikit.whitebox.search.island import Island
from xaikit.whitebox.search.problem import Problem
from xaikit.whitebox.search.state import Candidate, Search, Stage

_PARSIMONY = 0.03
_SHORT_LENGTH = 45  # nats
_FEW_ROWS = 12  # on so few, a formula must pay its length twice: anything fits them
_TIGHT = 3e-9  # of the spread: no approximation comes this close


FIRST_STAGES = (
    Stage(64, (1000, 2000, 3000, 4000, 6000, 8000), 19),
    Stage(128, (8000,) * 3, 19, divides=True),
)
LATER_STAGES = (
    Stage(128, (10000,) * 3, 25),
    Stage(256, (10000,) * 3, 15, divides=True),
    Stage(96, (10000,) * 5, 32),
    Stage(128, (10000,) * 4, 21, divides=True),
)


class LawSearch:
    def __init__(self, search: Search) -> None:
        self._search, self._problem = search, search.problem
        self._quotient = Quotient(self._problem)
        self._precision = _precision(self._problem.y)
        self._full = self._trusted = _fullest_rows(search)
        self._tried: set[Expression] = set()
        self._best = math.inf
        self._relative = False

    def run(self, stages: tuple[Stage, ...]) -> None:
        for stage in stages if self._search.start("law") or self._search.start("ratio") else ():
            if self._search.is_solved():
                return
            islands = self._islands(stage)
            self._relative ^= self._best == math.inf  # both ways, until the noise is known
            try:
                for evaluations in stage.rounds:
                    had_law = self._search.is_solved()
                    for island in self._search.evolve(islands, evaluations):
                        if island.has_reached_goal and self._settle(island):
                            return
                    if had_law:  # a clumsy law has had one more round to be bettered
                        return
            finally:
                if not self._search.is_solved():
                    self._harvest(islands)

    def _islands(self, stage: Stage) -> list[Island]:
        search = self._search
        best = min(search.candidates, key=Candidate.cost).head.expressions[0]
        factor = (
            scaling_factor(best, self._problem) if stage.divides and "scale" in search.language.links else ONE
        )
        self._quotient = Quotient(self._problem, factor)
        settings: dict[str, Any] = {
            "parsimony": _PARSIMONY,
            "goal": math.log(self._precision),
            "max_size": stage.max_size,
        }
        islands = []
        for form in self._quotient.forms(search.language):
            start, rows = (
                search.start("ratio" if form == layout.RATIO else "law"),
                search.draw(self._trusted, stage.rows),
            )
            sample = self._quotient.sample(form, search.matrix, rows, relative=self._relative)
            if start and sample:
                islands.append(Island(search.language, start, form, sample, search.seed(), **settings))
        return islands

    def _settle(self, island: Island) -> bool:
        """Let an exact formula shrink, and check it on all rows. Is it beyond bettering?"""
        goal, island.goal = island.goal, -math.inf
        island.evolve(300 + island.evaluations // 5)
        genome = next(genome for _, loss, genome in island.front() if loss <= goal + 1e-6)
        law = self.consider(self._quotient.formula(island.form, island.express(genome)))
        if law is None or not (law.is_exact and self._search.is_solved()):
            return False
        read = [node for node in walk(law.head.expressions[0]) if isinstance(node, Name)]
        return len(read) <= len(set(read)) + 1

    def _harvest(self, islands: list[Island]) -> None:
        """Judge each island's front on all rows, and calibrate the most promising."""
        rough: list[tuple[float, int, Expression]] = []
        rows = min(len(self._problem), EFFECTIVE_ROWS)
        for island in islands:
            for size, genome in island.best_by_cost()[:3]:
                formula = self._quotient.formula(island.form, island.express(genome))
                miss = misfit(self._problem.y, self._problem.columns.of(formula))
                rough.append((min(rows, 300) * miss.nats + 2.5 * size, len(rough), formula))
        for _, _, formula in sorted(rough)[:4]:
            self.consider(formula)

    def consider(self, formula: Expression) -> Candidate | None:
        """Calibrate a formula and add it to the search's finds, unless it is unsafe or was tried before."""
        if formula in self._tried:
            return None
        self._tried.add(formula)
        problem = self._problem
        law = calibrate(formula, problem)
        miss = law.misfit
        if not math.isfinite(law.cost) or not (miss.share < CLOSE or _is_tame(law.expression, problem)):
            return None
        cost = description_length([law.expression], problem.leaf_count) * (1 + _FEW_ROWS / len(problem))
        # Within the target's own rounding, a long formula may be a mere approximation.
        tolerance = self._precision if cost < _SHORT_LENGTH else _TIGHT
        is_gap = np.any([problem.columns.missing(name) for name in names(law.expression)], axis=0)
        holds = miss.share <= tolerance and ((miss.weights > 0) | is_gap).all()
        is_exact = holds and law.cost < self._search.candidates[0].cost()
        nats = min(len(problem), EFFECTIVE_ROWS) * miss.nats
        head = Formula(spelled(law.expression))
        self._search.candidates.append(
            Candidate(
                head,
                nats,
                cost,
                LAW_LENIENCE * cost,
                is_lawlike=miss.is_lawlike,
                is_exact=bool(is_exact),
                share=miss.share,
            )
        )
        if law.cost < self._best and miss.is_lawlike:  # later islands learn which rows to trust, and how far
            self._best = law.cost
            # Once all but the exceptions are explained, they are what is left to explain.
            usual = np.flatnonzero(miss.weights[: self._search.seen])
            self._trusted = self._full if miss.share <= tolerance else usual
            self._relative = bool(np.ptp(miss.weights[miss.weights > 0]) > 0)
        return self._search.candidates[-1]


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
