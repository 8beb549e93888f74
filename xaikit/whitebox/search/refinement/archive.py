"""One population of signomials: a quality-diversity archive that keeps the best of each size and kind."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from xaikit.whitebox.search.refinement.arguments import Arguments
from xaikit.whitebox.search.refinement.fitter import Fitter, Linearisation
from xaikit.whitebox.search.refinement.mutations import MUTATIONS, Mutation
from xaikit.whitebox.search.refinement.signomial import Factor, monomial

_STEPS = 120


@dataclass(eq=False)
class Elite:
    formula: Factor
    loss: float
    size: int
    length: float
    """A rough description length, in nats."""
    children: int = 0
    linearisation: Linearisation | None = None


class Archive:
    """Its result depends on its seed and its number of fits, never on threads."""

    def __init__(
        self, fitter: Fitter, functions: Collection[str], seed: int, goal: float, max_size: int
    ) -> None:
        self.fitter, self._functions, self._goal = fitter, functions, goal
        self._max_size = max_size
        self._random = np.random.default_rng(seed)
        self._arguments = Arguments(fitter, self._random)
        self._cells: dict[tuple[int, frozenset[str]], Elite] = {}
        envelope = self._envelope()
        self._cells[0, frozenset()] = Elite(envelope, fitter.fit(envelope, 0), 1, 0.0)
        self._consider(envelope.copy())

    @property
    def has_reached_goal(self) -> bool:
        return any(elite.loss <= self._goal for elite in self._cells.values())

    def elites(self) -> list[Elite]:
        return list(self._cells.values())

    @np.errstate(all="ignore")
    def evolve(self, fits: float) -> "Archive":
        while fits > 0 and not self.has_reached_goal:
            parent = self._select()
            parent.linearisation = parent.linearisation or self.fitter.linearise(parent.formula)
            context = self.fitter, self._arguments, self._functions, self._random
            mutation = Mutation(parent.formula, parent.linearisation, *context)
            if MUTATIONS[self._random.integers(len(MUTATIONS))](mutation):
                parent.children += 1
                self._consider(mutation.child)
                fits -= 1
        return self

    def _envelope(self) -> Factor:
        """The product of powers that best follows the target's absolute value."""
        logs, _, target, _ = self.fitter.rows
        size = np.abs(target) + 1e-3 * np.median(np.abs(target)) + 1e-200
        solution = np.linalg.lstsq(np.concatenate([np.ones((1, len(size))), logs]).T, np.log(size))[0]
        return Factor("^", [monomial(math.copysign(np.exp(solution[0]), np.median(target)), solution[1:])])

    def _select(self) -> Elite:
        """Draw a size, then the better of two elites. Small sizes and elites with few children are favoured.

        Selecting on loss across sizes would breed only approximations, which gain with every term.
        """
        sizes = sorted({elite.size for elite in self._cells.values()})
        size = sizes[int(len(sizes) * self._random.random() ** 1.3)]
        elites = [elite for elite in self._cells.values() if elite.size == size]
        entrants = (elites[place] for place in self._random.integers(len(elites), size=2))
        return min(entrants, key=lambda elite: elite.loss + 0.04 * elite.children)

    def _consider(self, formula: Factor) -> None:
        """Fit it with free exponents and with rounded ones. Rounding spoils an approximation, not a law."""
        if formula.size() > self._max_size or not formula.fits_the_kernel():
            return
        rounded = formula.copy()
        self._offer(formula, is_rounded=False)
        if self._random.random() < 0.5 and all(math.isfinite(part.number) for part in formula.sums()):
            rounded = formula.copy()
        rounded.round_exponents()
        self._offer(rounded, is_rounded=True)

    def _offer(self, formula: Factor, *, is_rounded: bool) -> None:
        """It must beat each elite that is no larger and has no feature that it lacks."""
        size = formula.size()
        features = {"cos" if part.op == "sin" else part.op for part in formula.sums()} - {"^", "column"}
        cell = size, frozenset(features if is_rounded else {*features, "fitted exponents"})
        rivals = (elite for key, elite in self._cells.items() if 0 < key[0] <= size and key[1] <= cell[1])
        bar = min(
            (elite.loss - 0.02 - min(0.3, abs(elite.loss) / 20) * (size - elite.size) for elite in rivals),
            default=math.inf,
        )
        if (loss := self.fitter.fit(formula, _STEPS, bar, exponents=not is_rounded)) < bar:
            self._cells[cell] = Elite(formula, loss, size, 4 * size + 1.5 * self.fitter.free_count)
