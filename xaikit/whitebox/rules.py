"""The search for rules that give a class: bands on one formula, and lists of conditions with and/or."""

import math
from dataclasses import dataclass, replace

import numpy as np

from xaikit.whitebox.algebra import rewritings
from xaikit.whitebox.boundaries import best_bands_of
from xaikit.whitebox.effort import Candidate, Era, Search
from xaikit.whitebox.expression import Apply, Expression, is_condition, operands, size
from xaikit.whitebox.island import Island, make_sample
from xaikit.whitebox.kernels import layout as at
from xaikit.whitebox.linear import fit_linear
from xaikit.whitebox.links import weighted_sum
from xaikit.whitebox.prices import LAW_LENIENCE, price
from xaikit.whitebox.thresholds import MAX_RULES, RuleList, bands, negated, pruned, rule_list, settled

FIRST_ERAS = (Era(128, (2000, 4000, 8000)), Era(256, (8000, 16000)))
LATER_ERAS = (Era(512, (8000,) * 3), Era(256, (16000,) * 3))

_STARTS = {at.BANDS: "<formula>", at.SPLIT: "<condition>", at.LOGISTIC: "<law>"}
_SHARES = {at.BANDS: 1.0, at.SPLIT: 0.5, at.LOGISTIC: 0.25}  # of the births, so that each takes as long
_LAWLIKE = 0.12  # of the rows may be wrong


@dataclass
class RuleSearch:
    search: Search

    def __post_init__(self) -> None:
        self._problem = self.search.problem
        self._tried: set[Expression] = set()
        self._conditions: list[RuleList] = []
        self._singled_out: dict[Island, int] = {}  # the class that a logistic island tells from the rest

    def run(self, eras: tuple[Era, ...]) -> None:
        search = self.search
        forms = [at.SPLIT] * 3 if search.language.is_logical else [at.BANDS, at.SPLIT, at.BANDS, at.LOGISTIC]
        forms = [form for form in forms if search.start(_STARTS[form])]
        forms = [
            form for form in forms if form != at.SPLIT or search.is_default or search.language.is_logical
        ]
        for era in eras:
            if search.is_solved():
                return
            islands = [
                self._island(form, search.draw(np.arange(search.seen), era.rows, balanced=True))
                for form in forms
            ]
            try:
                if self._breed(islands, era):
                    return
            finally:
                for island in () if self._is_beyond_doubt() else islands:
                    if island.goal == -math.inf or not search.is_solved():
                        self._harvest(island, 3)
            if not search.is_solved() and len(self._problem.classes) <= MAX_RULES:
                self._extend(era)

    def _breed(self, islands: list[Island], era: Era) -> bool:
        """Returns whether the search is over. On few rows, exact rules get one more round to be bettered."""
        for births in era.rounds:
            was_solved = self.search.is_solved()
            for island in self.search.evolve(islands, births):
                if island.has_reached_goal:
                    island.goal = -math.inf
                    self._harvest(island.evolve(births), 2)
                if self._is_beyond_doubt():
                    return True
            if was_solved:
                break
        return False

    def _is_beyond_doubt(self) -> bool:
        best = min(self.search.found, key=Candidate.cost)
        return best.is_exact and best.price < 0.15 * self.search.found[0].nats

    def _island(self, form: int, rows: np.ndarray) -> Island:
        search, y = self.search, self._problem.y[rows]
        singled_out = int(search.random.choice(y))
        if form == at.LOGISTIC:
            y = (y == singled_out).astype(float)
            sample = make_sample(
                search.matrix[:, rows], y, basis=np.array([[np.full(len(y), 0.5), 4 * y - 2]])
            )
        else:
            sample = make_sample(search.matrix[:, rows], y, class_count=len(self._problem.classes))
        start = search.start(_STARTS[form])
        assert start is not None
        # The loss of a formula that errs nowhere: what its cuts cost, or the logistic's floor.
        nats = 5 * len(self._problem.classes) if form == at.BANDS else 2 if form == at.LOGISTIC else 0
        goal, pace = (nats + 0.1) / len(y), _SHARES[form]
        island = Island(
            search.language, start, form, sample, search.seed(), size_price=0.002, goal=goal, pace=pace
        )
        self._singled_out[island] = singled_out
        return island

    def _harvest(self, island: Island, count: int) -> None:
        """Turn an island's best few into rules on all the judging rows."""
        front = sorted(island.front(), key=lambda best: best[1] * len(island.sample.target) + 2 * best[0])
        genomes = [genome for _, _, genome in front[:count]]
        if (
            not self.search.is_solved() and island.form != at.LOGISTIC
        ):  # the Pareto front wants small models too
            genomes += island.smallest() + [genome for size, _, genome in front[count:] if size <= 5]
        for rank, genome in enumerate([genome.copy() for genome in genomes]):
            individual = island.express(genome)
            if (expression := individual.expression) in self._tried:
                continue
            self._tried.add(expression)
            if island.form == at.SPLIT:
                rules = self._followed_by((), expression)
                self._conditions.append(self._polished(rules, individual.has_cuts))
                self._keep(self._affirmed(self._conditions[-1], individual.has_cuts))
                continue
            if island.form == at.LOGISTIC:
                expression = self._boundary(operands(expression, "+", "-"), self._singled_out[island])
            rough = bands(expression, self._problem)
            if island.form == at.BANDS and rough.wrong:
                self._keep(rough)
            if (rank < count or not rough.wrong) and rough.nats < min(
                found.cost() for found in self.search.found
            ) + 0.03 * len(self._problem):
                tune = rough.wrong < _LAWLIKE * len(self._problem)
                if tune or island.form == at.BANDS:
                    self._keep(best_bands_of(expression, self._problem, tune=tune))

    def _boundary(self, terms: list[Expression], singled_out: int) -> Expression:
        """The weighted sum that best sets one class apart on all rows, without the terms it can spare."""
        problem = replace(self._problem, y=1 * (self._problem.y == singled_out), classes=(0, 1))
        values = {term: self._problem.columns.of(term) for term in terms}
        usable = [term for term, own in values.items() if (np.abs(own) < 1e100).all() and np.ptp(own) > 0]

        def fitted(kept: list[Expression]) -> tuple[float, list[Expression], Expression]:
            fit = fit_linear([values[term] for term in kept], problem, ridge=1e-3)
            total = weighted_sum(list(zip(kept, (fit.unscale @ fit.weights[1])[1:].tolist(), strict=True)))
            return (
                bands(total, self._problem).nats + price(kept, problem.leaf_count) + 7 * len(kept),
                kept,
                total,
            )

        best = fitted(usable)
        while len(kept := best[1]) > 1:
            shorter = min((fitted([t for t in kept if t != term]) for term in kept), key=lambda one: one[0])
            if shorter[0] > best[0]:
                break
            best = shorter
        return best[2]

    def _extend(self, era: Era) -> None:
        """Add rules to the best single one, each evolved on the rows that the earlier ones leave."""
        search, problem = self.search, self._problem
        best = min(self._conditions, key=lambda rules: rules.cost, default=None)
        self._conditions = []
        conditions = best.head.expressions if best else ()
        while best and best.wrong and 0 < len(conditions) < MAX_RULES:
            left = np.flatnonzero(best.head.fired(problem.columns)[: search.seen] == len(conditions))
            if len(left) < 4 or np.ptp(problem.y[left]) == 0:
                return
            islands = [self._island(at.SPLIT, search.draw(left, era.rows, balanced=True)) for _ in range(2)]
            longer = [
                (self._followed_by(conditions, individual.expression), individual.has_cuts)
                for island in search.evolve(islands, era.rounds[0])
                for individual in [island.express(genome) for _, _, genome in list(island.front())[:6]]
            ]
            promising = sorted(longer, key=lambda one: one[0].cost)[:2]
            winner = min(
                (self._polished(*one) for one in promising), key=lambda rules: rules.cost, default=best
            )
            if winner.cost >= best.cost:
                return
            best, conditions = winner, winner.head.expressions
            self._keep(best)

    def _followed_by(self, earlier: tuple[Expression, ...], condition: Expression) -> RuleList:
        """The list with one more rule, which takes the purer side of the condition."""
        condition = self._tidy(condition)
        options = [rule_list([*earlier, side], self._problem) for side in (condition, negated(condition))]
        return max(options, key=lambda option: _purity(option, len(earlier)))

    def _polished(self, rules: RuleList, has_cuts: bool) -> RuleList:
        return pruned(settled(rules, self._problem) if has_cuts else rules, self._problem, settle=has_cuts)

    def _affirmed(self, rules: RuleList, has_cuts: bool) -> RuleList:
        """A lone rule for two classes reads best if it says when the answer is the later: "yes", or 1."""
        if len(self._problem.classes) > 2 or [rule.outcome for rule in rules.head.rules] != [0, 1]:
            return rules
        turned = self._polished(rule_list([negated(rules.head.expressions[0])], self._problem), has_cuts)
        return turned if turned.cost < rules.cost + 2 else rules

    def _tidy(self, node: Expression) -> Expression:
        if isinstance(node, Apply) and node.op == "not":
            return negated(self._tidy(node.args[0]))
        if isinstance(node, Apply) and is_condition(node):
            return Apply(node.op, tuple(map(self._tidy, node.args)))
        return min(rewritings(node, self._problem.is_positive)[0], node, key=size) if size(node) > 2 else node

    def _keep(self, rules: RuleList) -> None:
        search = self.search
        # No mistake on a few rows can be luck, unless the rules are much shorter than the labels.
        is_exact = not rules.wrong and rules.price < 0.6 * search.found[0].nats
        is_lawlike = rules.wrong < _LAWLIKE * len(self._problem)
        traits = {"has_cuts": search.is_default, "is_lawlike": is_lawlike, "is_exact": is_exact}
        search.found.append(
            Candidate(rules.head, rules.nats, rules.price, LAW_LENIENCE * rules.price, (), **traits)
        )


def _purity(rules: RuleList, place: int) -> float:
    listed = rules.head.rules
    return max(listed[place].chances) if place + 1 < len(listed) else 0.0
