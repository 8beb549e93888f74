"""The rounds of refinement. Each starts new archives, on the variables that the known symmetries leave."""

from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from xaikit.whitebox.expression.tree import Apply, Expression, Name, apply, operands, walk
from xaikit.whitebox.fitting.links import Quotient
from xaikit.whitebox.fitting.misfit import CLOSE, LAWLIKE, misfit
from xaikit.whitebox.search.refinement.archive import Archive
from xaikit.whitebox.search.refinement.fitter import Fitter, Inputs
from xaikit.whitebox.search.refinement.rounding import Rounder, expression_of
from xaikit.whitebox.search.refinement.screening import likely_inputs
from xaikit.whitebox.search.refinement.signomial import Factor
from xaikit.whitebox.search.refinement.symmetry import Reduction, reduce_by_symmetry
from xaikit.whitebox.search.state import Search

_ROWS = 128
_ROUNDING_ROWS = 600
_FITS = 30  # of each archive, between two looks at the goal and the clock
_ROUNDED = 3  # formulas in each round
_MOST_ODD_EXPONENTS = 3  # a formula with more that cannot be rounded is an approximation, and unreadable


class _Plan(NamedTuple):
    batches: int
    max_size: int
    is_reduced: bool = True
    guesses_an_angle: bool = False


_PLANS = (
    _Plan(1, 6, is_reduced=False),
    _Plan(3, 7),
    _Plan(3, 9, guesses_an_angle=True),
    _Plan(3, 9, is_reduced=False),
    _Plan(5, 8),
    _Plan(3, 9, is_reduced=False, guesses_an_angle=True),
    _Plan(5, 10),
)


@dataclass(frozen=True)
class _Target:
    """What one archive fits: the target over a factor, under a link."""

    quotient: Quotient
    link: str
    inputs: Inputs
    relative: bool

    def fitter(self, rows: np.ndarray) -> Fitter | None:
        linked = self.quotient.linked(self.link, rows, relative=self.relative)
        if linked is None:
            return None
        weight = linked.weight * linked.slope
        if self.relative and np.mean(linked.quotient > 0) < 0.98:  # else the rows near 0 would count most
            logs = np.vstack([np.ones(len(linked.rows)), self.inputs.logs[:, linked.rows]]).T
            size = np.abs(linked.quotient)
            envelope = np.exp(logs @ np.linalg.lstsq(logs, np.log(size + 0.01 * size.mean()))[0])
            weight = linked.slope / (envelope + size / 4)
        return Fitter(self.inputs, linked.rows, linked.values, weight)

    def written(self, formula: Factor) -> Expression:
        return self.quotient.restored(expression_of(formula, self.inputs), self.link)


class Rounds:
    """`rows` are those to trust, and `goal` is the loss of a formula that is exact."""

    def __init__(self, search: Search, rows: np.ndarray, goal: float, *, relative: bool) -> None:
        self._search, self._rows, self._goal, self._relative = search, rows, goal, relative
        self.closest = search.best().head.expressions[0]
        """The best fit so far, however long."""
        self.share = 1.0
        """Its residuals' spread over the target's."""
        self._variables = likely_inputs(self.closest, search.problem)
        self.reduction = Reduction(self._variables)
        """The variables of the next round."""
        self._plans = cycle(_PLANS)
        self._plan = next(self._plans)
        self._trust = 1.0
        self._archives: dict[Archive, _Target] = {}
        self._angle: Expression | None = None
        self._guessed_angles: list[Expression] = []

    def run_next(self) -> bool:
        """Run one round. Returns whether a formula reached the goal."""
        search, plan, reduction = self._search, self._plan, self.reduction
        quotient, inputs = (
            Quotient(search.problem, reduction.factor),
            Inputs.of(reduction.variables, search.problem),
        )
        max_size = min(plan.max_size, 4 + 2 * len(reduction.variables))
        self._archives = {}
        for link in quotient.links(search.language, angles=True) if inputs.positives or inputs.others else ():
            target = _Target(quotient, link, inputs, self._relative)
            if link != "log" and (fitter := target.fitter(search.draw(self._rows, _ROWS))):
                archive = Archive(fitter, search.language.functions, search.seed(), self._goal, max_size)
                self._archives[archive] = target
        self._race(plan.batches)
        fits = [(elite, target) for archive, target in self._archives.items() for elite in archive.elites()]
        if not fits:
            return False
        elite, target = min(fits, key=lambda fit: fit[0].loss)
        self._learn_from(target.written(elite.formula))
        return elite.loss <= self._goal

    def best_law(self) -> Expression | None:
        """The last round's best formula, once it is pruned and rounded on more rows."""
        fits = [(elite, target) for archive, target in self._archives.items() for elite in archive.elites()]
        fits.sort(key=lambda fit: max(fit[0].loss, self._goal) + fit[0].length / _ROWS)
        rows = self._search.draw(self._rows, _ROUNDING_ROWS)
        targets = {
            Rounder(fitter, elite.formula, self._goal): target
            for elite, target in fits[:_ROUNDED]
            if (fitter := target.fitter(rows))
        }
        readable = [rounder for rounder in targets if rounder.odd_exponents() <= _MOST_ODD_EXPONENTS]
        best = min(readable, key=Rounder.cost, default=None)
        return targets[best].written(best.formula) if best else None

    def _race(self, batches: int) -> None:
        """Successive halving: the better half of the archives goes on."""
        archives = list(self._archives)
        for _ in range(3):
            for _ in range(batches):
                evolved = list(self._search.evolve(archives, _FITS))  # all of them, whatever the threads do
                if any(archive.has_reached_goal for archive in evolved):
                    return
            archives.sort(
                key=lambda archive: min(elite.loss / (elite.size + 5) for elite in archive.elites())
            )
            del archives[(len(archives) + 1) // 2 :]

    def _learn_from(self, formula: Expression) -> None:
        """Keep the closer fit, and choose the next round's variables from its symmetries."""
        problem = self._search.problem
        new, old = (misfit(problem.y, problem.columns.of(one)) for one in (formula, self.closest))
        helpful_angle = self._angle if new.nats < old.nats - 1 else None
        if new.nats < old.nats:
            self.closest, self._trust = formula, 1.0
        elif self._plan.is_reduced:  # perhaps a symmetry was false
            self._trust /= 3
        self.share, self._plan = min(new.share, old.share), next(self._plans)
        reduced = self._reduced()
        self.reduction = reduced if self._plan.is_reduced else Reduction(self._variables)
        variables = self.reduction.variables
        unscaled = [variable for variable in variables if variable in reduced.variables]
        self._angle = helpful_angle if helpful_angle in unscaled else self._likely_angle(unscaled)
        if self._angle:
            waves = apply("cos", self._angle), apply("sin", self._angle)
            others = (variable for variable in variables if variable != self._angle)
            self.reduction = replace(self.reduction, variables=(*others, *waves))

    def _reduced(self) -> Reduction:
        """The rougher the closest fit, the more loosely its symmetries hold."""
        search = self._search
        columns = tuple(variable for variable in self._variables if isinstance(variable, Name))
        if self.share > LAWLIKE or not columns:
            return Reduction(self._variables)
        tolerance = min(self.share * 10 ** search.random.uniform(0.5, 1.4), 0.25) * self._trust
        reduction = reduce_by_symmetry(
            self.closest, columns, search.problem, max(tolerance, 1e-3), search.random
        )
        pieces = (variable for variable in self._variables if variable not in columns)
        return replace(reduction, variables=(*reduction.variables, *pieces))

    def _likely_angle(self, variables: list[Expression]) -> Expression | None:
        """One to replace by its cosine and sine. One that the best model has in a wave comes first."""
        search = self._search
        nodes = walk(search.best().head.expressions[0])
        waves = {node.args[0] for node in nodes if isinstance(node, Apply) and node.op in ("sin", "cos")}
        odds = {}
        for variable in variables if {"sin", "cos"} <= set(search.language.functions) else ():
            values = search.problem.columns.of(variable)
            is_wanted = self._plan.guesses_an_angle or (variable in waves and self.share > CLOSE)
            if is_wanted and np.ptp(values) > 0.5 and np.abs(values).max() < 4 * np.pi:
                stands_alone = isinstance(variable, Name) or len(operands(variable, "+", "-")) > 1
                evidence = 2 * (variable in waves) + 1.5 * stands_alone
                odds[variable] = evidence - self._guessed_angles.count(variable) + search.random.random()
        if not odds:
            return None
        self._guessed_angles.append(max(odds, key=odds.__getitem__))
        return self._guessed_angles[-1]
