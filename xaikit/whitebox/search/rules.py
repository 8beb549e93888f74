"""The search for rules that give a class: bands on one formula, and lists of conditions with and/or."""

import math

import numpy as np

from xaikit.whitebox.expression.tree import Expression, operands
from xaikit.whitebox.fitting.boundaries import best_bands_of, linear_boundary
from xaikit.whitebox.fitting.description_length import LAW_LENIENCE
from xaikit.whitebox.fitting.thresholds import MAX_RULES, RuleList, bands
from xaikit.whitebox.kernels import layout
from xaikit.whitebox.search.conditions import affirmed, followed_by, polished
from xaikit.whitebox.search.island import Individual, Island, make_sample
from xaikit.whitebox.search.state import Candidate, Search, Stage

FIRST_STAGES = (Stage(128, (2000, 4000, 8000)), Stage(256, (8000, 16000)))
LATER_STAGES = (Stage(512, (8000,) * 3), Stage(256, (16000,) * 3))

_STARTS = {layout.BANDS: "bands", layout.SPLIT: "condition", layout.LOGISTIC: "law"}
_SHARES = {
    layout.BANDS: 1.0,
    layout.SPLIT: 0.5,
    layout.LOGISTIC: 0.25,
}  # of the evaluations, so that each takes as long
_LAWLIKE = 0.12  # of the rows may be wrong


class RuleSearch:
    def __init__(self, search: Search) -> None:
        self.search, self._problem = search, search.problem
        self._tried: set[Expression] = set()
        self._conditions: list[RuleList] = []
        self._singled_out: dict[Island, int] = {}  # the class that a logistic island tells from the rest

    def run(self, stages: tuple[Stage, ...]) -> None:
        search = self.search
        for stage in stages:
            if search.is_solved():
                return
            islands = [
                self._island(form, search.draw(np.arange(search.seen), stage.rows, balanced=True))
                for form in self._forms()
            ]
            try:
                if self._breed(islands, stage):
                    return
            finally:
                for island in () if self._is_beyond_doubt() else islands:
                    if island.goal == -math.inf or not search.is_solved():
                        self._harvest(island, 3)
            if not search.is_solved() and len(self._problem.classes) <= MAX_RULES:
                self._extend(stage)

    def _forms(self) -> list[int]:
        forms = [layout.BANDS, layout.SPLIT, layout.BANDS, layout.LOGISTIC]
        offered = [form for form in forms if self.search.start(_STARTS[form])]
        return offered * 3 if len(offered) == 1 else offered

    def _breed(self, islands: list[Island], stage: Stage) -> bool:
        """Returns whether the search is over."""
        rounds = self.search.rounds_of(stage)
        budgets = (evaluations * self.search.effort for evaluations in rounds for _ in islands)
        for island, evaluations in zip(self.search.evolve(islands, *rounds), budgets, strict=False):
            if island.has_reached_goal:
                island.goal = -math.inf
                self._harvest(island.evolve(evaluations), 2)
            if self._is_beyond_doubt():
                return True
        return False

    def _is_beyond_doubt(self) -> bool:
        best = min(self.search.candidates, key=Candidate.cost)
        return best.is_exact and best.length < 0.15 * self.search.candidates[0].nats

    def _island(self, form: int, rows: np.ndarray) -> Island:
        search, y = self.search, self._problem.y[rows]
        singled_out = int(search.random.choice(y))
        if form == layout.LOGISTIC:
            y = (y == singled_out).astype(float)
            sample = make_sample(
                search.matrix[:, rows], y, basis=np.array([[np.full(len(y), 0.5), 4 * y - 2]])
            )
        else:
            sample = make_sample(search.matrix[:, rows], y, class_count=len(self._problem.classes))
        start = search.start(_STARTS[form])
        assert start is not None
        # The loss of a formula that errs nowhere: what its cuts cost, or the logistic's floor.
        nats = 5 * len(self._problem.classes) if form == layout.BANDS else 2 if form == layout.LOGISTIC else 0
        goal, pace = (nats + 0.1) / len(y), _SHARES[form]
        island = Island(
            search.language, start, form, sample, search.seed(), parsimony=0.002, goal=goal, pace=pace
        )
        self._singled_out[island] = singled_out
        return island

    def _harvest(self, island: Island, count: int) -> None:
        """Turn an island's best few into rules on all the judging rows."""
        front = island.best_by_cost()
        genomes = [genome for _, genome in front[:count]]
        if not self.search.is_solved() and island.form != layout.LOGISTIC:
            # The Pareto front wants small models too.
            genomes += island.smallest() + [genome for size, genome in front[count:] if size <= 5]
        for rank, individual in enumerate(map(island.express, genomes)):
            if individual.expression not in self._tried:
                self._tried.add(individual.expression)
                if island.form == layout.SPLIT:
                    self._try_condition(individual)
                else:
                    self._try_formula(individual.expression, island, is_promising=rank < count)

    def _try_condition(self, individual: Individual) -> None:
        problem, has_cuts = self._problem, individual.has_cuts
        rules = polished(followed_by((), individual.expression, problem), problem, has_cuts=has_cuts)
        self._conditions.append(rules)
        self._keep(affirmed(rules, problem, has_cuts=has_cuts), has_cuts=self.search.language.has_cuts)

    def _try_formula(self, formula: Expression, island: Island, *, is_promising: bool) -> None:
        problem = self._problem
        if island.form == layout.LOGISTIC:
            formula = linear_boundary(operands(formula, "+", "-"), self._singled_out[island], problem)
        rough = bands(formula, problem)
        if island.form == layout.BANDS and rough.wrong:
            self._keep(rough)
        could_win = rough.nats < min(map(Candidate.cost, self.search.candidates)) + 0.03 * len(problem)
        tune = rough.wrong < _LAWLIKE * len(problem)
        if could_win and (is_promising or not rough.wrong) and (tune or island.form == layout.BANDS):
            self._keep(best_bands_of(formula, problem, tune=tune))

    def _extend(self, stage: Stage) -> None:
        """Add rules to the best single one, each evolved on the rows that the earlier ones leave."""
        search, problem = self.search, self._problem
        best = min(self._conditions, key=lambda rules: rules.cost, default=None)
        self._conditions = []
        conditions = best.head.expressions if best else ()
        while best and best.wrong and 0 < len(conditions) < MAX_RULES:
            left = np.flatnonzero(best.head.fired(problem.columns)[: search.seen] == len(conditions))
            if len(left) < 4 or np.ptp(problem.y[left]) == 0:
                return
            islands = [
                self._island(layout.SPLIT, search.draw(left, stage.rows, balanced=True)) for _ in range(2)
            ]
            longer = [
                (followed_by(conditions, individual.expression, problem), individual.has_cuts)
                for island in search.evolve(islands, stage.rounds[0])
                for individual in [island.express(genome) for _, _, genome in list(island.front())[:6]]
            ]
            promising = sorted(longer, key=lambda one: one[0].cost)[:2]
            finished = [polished(rules, problem, has_cuts=has_cuts) for rules, has_cuts in promising]
            winner = min(finished, key=lambda rules: rules.cost, default=best)
            if winner.cost >= best.cost:
                return
            best, conditions = winner, winner.head.expressions
            self._keep(best, has_cuts=search.language.has_cuts)

    def _keep(self, rules: RuleList, *, has_cuts: bool = True) -> None:
        search = self.search
        # No mistake on a few rows can be luck, unless the rules are much shorter than the labels.
        is_exact = not rules.wrong and rules.length < 0.6 * search.candidates[0].nats
        is_lawlike = rules.wrong < _LAWLIKE * len(self._problem)
        traits = {"has_cuts": has_cuts, "is_lawlike": is_lawlike, "is_exact": is_exact}
        search.candidates.append(
            Candidate(rules.head, rules.nats, rules.length, LAW_LENIENCE * rules.length, (), **traits)
        )
