"""The search for a formula that gives a number: one island for each link, restarted at each stage."""

import math
import time
from typing import Any

import numpy as np

from xaikit.core.progress import Progress
from xaikit.whitebox.expression.algebra import ONE, spelled
from xaikit.whitebox.expression.tree import Apply, Expression, Name, names, walk
from xaikit.whitebox.fitting.calibration import calibrate
from xaikit.whitebox.fitting.description_length import EFFECTIVE_ROWS, LAW_LENIENCE, description_length
from xaikit.whitebox.fitting.links import Form, Quotient, scaling_factor
from xaikit.whitebox.fitting.misfit import CLOSE, misfit
from xaikit.whitebox.fitting.precision import TIGHT, looks_computed, precision
from xaikit.whitebox.parts import Formula
from xaikit.whitebox.search.island import Island
from xaikit.whitebox.search.problem import Problem
from xaikit.whitebox.search.refinement.fitter import load_fitter
from xaikit.whitebox.search.refinement.rounds import Rounds
from xaikit.whitebox.search.refinement.screening import has_smooth_residuals, may_hide_a_law
from xaikit.whitebox.search.refinement.symmetry import reduced_search
from xaikit.whitebox.search.state import Candidate, Search, Stage

_PARSIMONY = 0.03
_SHORT_LENGTH = 45  # nats
_FEW_ROWS = 12  # on so few, a formula must pay its length twice: anything fits them


FIRST_STAGES = (
    Stage(64, (1000, 2000, 3000, 4000, 6000, 8000), 19),
    Stage(128, (8000,) * 3, 19, divides=True),
)
LATER_STAGES = (
    Stage(128, (10000,) * 3, 25),
    Stage(256, (10000,) * 3, 15, divides=True),
    Stage(96, (10000,) * 5, 32, angles=True),
    Stage(128, (10000,) * 4, 21, divides=True),
)
_REDUCED_STAGES = (
    Stage(48, (2000, 6000, 12000), 17, angles=True),
    Stage(64, (4000, 10000, 16000), 25, angles=True),
)
_MOST_ROUNDS = 14
_NOISY_ROUNDS = 3  # once only noise is left, a shorter law is all that more rounds can bring
_EXACT_LOSS = -28.0  # fitted exponents can come closer than TIGHT without being the law


class LawSearch:
    def __init__(self, search: Search) -> None:
        self._search, self._problem = search, search.problem
        self._quotient = Quotient(self._problem)
        self._precision = precision(self._problem.y)
        self._full = self._trusted = _fullest_rows(search)
        self._tried: set[Expression] = set()
        self._best = math.inf
        self._relative = False

    def run(self, stages: tuple[Stage, ...]) -> None:
        search = self._search
        for stage in stages:
            if search.is_solved():
                return
            best = search.best().head.expressions[0]
            divides = stage.divides and "scale" in search.language.links
            self._quotient = Quotient(self._problem, scaling_factor(best, self._problem) if divides else ONE)
            self._run_stage(stage, search)

    def refine(self, progress: Progress) -> None:
        """Seek a hard law, for as long as ever closer fits leave residuals that are not noise."""
        search, problem = self._search, self._problem
        if search.is_solved() or not (search.language.functions and may_hide_a_law(search.best(), problem)):
            return
        is_computed = looks_computed(problem.y)
        began = time.monotonic()
        load_fitter(progress)
        search.deadline += time.monotonic() - began  # compiling is not counted
        goal = _EXACT_LOSS if self._precision == TIGHT else math.log(self._precision)
        rounds = Rounds(search, self._trusted, goal, relative=self._relative or is_computed)
        noisy_rounds = 0
        for turn in range(_MOST_ROUNDS):
            had_law, has_reached_goal = search.is_solved(), rounds.run_next()
            noisy_rounds += not (has_reached_goal or has_smooth_residuals(rounds.closest, problem))
            # Where a law exists, approximations soon come close. A measured target must show that at once.
            if rounds.share > (CLOSE if noisy_rounds else (1.0 if is_computed else 0.02) * 0.6**turn):
                return
            if (has_reached_goal or noisy_rounds or turn % 3 == 2) and (formula := rounds.best_law()):
                self.consider(problem.rewritings(formula)[0])
            if had_law or noisy_rounds == _NOISY_ROUNDS or self._has_plain_law():
                return
            self._quotient = Quotient(problem, rounds.reduction.factor)
            reduced = reduced_search(search, rounds.reduction)
            self._run_stage(_REDUCED_STAGES[turn % 2], reduced, harvests=noisy_rounds > 0)
            if self._has_plain_law():
                return

    def _has_plain_law(self, repeats: int = 3) -> bool:
        """An exact law that names few inputs twice is unlikely to have a shorter form."""
        best = self._search.best()
        read = [node for node in walk(best.head.expressions[0]) if isinstance(node, Name)]
        return best.is_exact and len(read) <= len(set(read)) + repeats

    def _run_stage(self, stage: Stage, search: Search, *, harvests: bool = True) -> None:
        islands = self._islands(stage, search)
        self._relative ^= self._best == math.inf  # both ways, until the noise is known
        try:
            for island in search.evolve(islands, *search.rounds_of(stage)):
                if island.has_reached_goal and self._settle(island, islands[island]):
                    return
        finally:
            if harvests and not search.is_solved():
                self._harvest(islands)

    def _islands(self, stage: Stage, search: Search) -> dict[Island, Form]:
        settings: dict[str, Any] = {
            "parsimony": _PARSIMONY,
            "goal": math.log(self._precision),
            "max_size": stage.max_size,
        }
        islands = {}
        for form in self._quotient.forms(search.language, angles=stage.angles):
            rows, start = search.draw(self._trusted, stage.rows), search.language.forms[form.start]
            if sample := self._quotient.sample(form.link, search.matrix, rows, relative=self._relative):
                islands[Island(search.language, start, form.code, sample, search.seed(), **settings)] = form
        return islands

    def _settle(self, island: Island, form: Form) -> bool:
        """Let an exact formula shrink, and check it on all rows. Is it beyond bettering?"""
        goal, island.goal = island.goal, -math.inf
        island.evolve(300 + island.evaluations // 5)
        genome = next(genome for _, loss, genome in island.front() if loss <= goal + 1e-6)
        law = self.consider(self._quotient.formula(form, island.express(genome)))
        return law is not None and law.is_exact and self._has_plain_law(repeats=1)

    def _harvest(self, islands: dict[Island, Form]) -> None:
        """Judge each island's front on all rows, and calibrate the most promising."""
        rough: list[tuple[float, int, Expression]] = []
        rows = min(len(self._problem), EFFECTIVE_ROWS)
        for island, form in islands.items():
            for size, genome in island.best_by_cost()[:3]:
                formula = self._quotient.formula(form, island.express(genome))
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
        tolerance = self._precision if cost < _SHORT_LENGTH else TIGHT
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
