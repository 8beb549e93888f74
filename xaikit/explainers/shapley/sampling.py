"""Sampled Shapley values with their standard errors.

A walk puts the features in by a random order, and takes them out by the same one, against one draw of the
game. A feature's gain on a walk is the mean of its two steps. That is exact up to pairwise interactions,
and the gains sum to the output less the draw's. Every draw has the same weight, so the draws add no error.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from xaikit.core.game import Game
from xaikit.core.interface import Case
from xaikit.core.progress import counted
from xaikit.core.threads import slices
from xaikit.explainers.shapley.function_walks import FunctionWalks
from xaikit.explainers.shapley.gains import Gains, Walks, random_orders, standard_errors
from xaikit.imputers.marginal import MarginalGame
from xaikit.imputers.walks import draws_of, in_pieces, pieces_of, walks

if TYPE_CHECKING:
    from xaikit.explainers.shapley.surrogate import Surrogate

CELLS_AT_ONCE = 1 << 20
LEAST_WALKS = 48
"""A row is not judged settled on fewer."""
MOST_REINVESTED = 8
"""The calls that a function is spared buy more walks, up to this many times as many."""
MOST_OPENING_REPEATS = 16
TRAINING_WALKS = 12_000
LEAST_TRAINING_WALKS = 400
STAGE = "Shapley values"


@dataclass(frozen=True)
class Sampled:
    values: np.ndarray
    error: np.ndarray
    has_surrogate: bool


def sampled(
    game: Game, case: Case, features: int, permutations: int, settled: float, surrogate: bool
) -> Sampled:
    """Each row takes at most the calls of `permutations` plain walks, rounded up to a multiple of the draws.

    It stops once its standard errors sum to no more than `settled` times its absolute values.
    """
    draws = draws_of(game)
    is_function = isinstance(game, MarginalGame) and game.model.structure is None and game.kept.shape[1] == 1
    walker: Any = FunctionWalks(game) if is_function else game  # type: ignore[arg-type]
    sampler = _Sampler(walker, case, features, -(-permutations // draws) * draws, settled)
    if is_function and surrogate:
        sampler.train_surrogates()
    values, *parts = in_pieces(sampler.estimate, walker, case, sampler.points_per_row, STAGE).swapaxes(0, 1)
    return Sampled(values, standard_errors(draws, *parts), bool(sampler.surrogates))


class _Sampler:
    def __init__(self, game: Any, case: Case, features: int, permutations: int, settled: float) -> None:
        self.game, self.case, self.features, self.draws = game, case, features, draws_of(game)
        self.permutations, self.settled = permutations, settled
        self.points_per_row = (2 * features + 1) * permutations
        self.opening = min(max(-(-LEAST_WALKS // self.draws), 2) * self.draws, permutations)
        # Rows start at different draws, so that the few that are walked twice stand for them all.
        self.offsets = np.random.default_rng(case.seed).integers(self.draws, size=len(case.rows))
        if not isinstance(game, FunctionWalks):
            for rows in pieces_of(case, self.points_per_row):
                self.offsets[rows] = self.offsets[rows[0]]
        self.calls, self.rows_begun = np.zeros(len(case.rows)), 0
        self.surrogates: dict[int, Surrogate] = {}
        """By the output that each one copies."""
        self.opened: dict[int, list[Walks]] = {}
        """The walks that the surrogates learned from, by the first row of their piece."""

    def train_surrogates(self) -> None:
        most = min(TRAINING_WALKS, 4 * CELLS_AT_ONCE // self.features) // self.opening
        pieces = [rows for rows in pieces_of(self.case, self.points_per_row) if rows[-1] < most]
        if sum(map(len, pieces)) * self.opening < LEAST_TRAINING_WALKS:
            return
        for rows in counted(pieces, len(pieces), self.case.progress, "first walks"):
            self.opened[rows[0]] = self._open(rows)
        from xaikit.explainers.shapley.surrogate import surrogates_for

        made = [some for of_piece in self.opened.values() for some in of_piece]
        self.surrogates = surrogates_for(self.game, made, self.case, LEAST_TRAINING_WALKS)

    def estimate(self, rows: np.ndarray) -> np.ndarray:
        """(rows, 5, features): the values, and the four tables for `standard_errors`."""
        gains, waiting = Gains(len(rows), self.draws, self.features), np.arange(len(rows))
        for some in self.opened.pop(rows[0], None) or self._open(rows):
            gains.add(waiting, self._less_surrogates(some))
        done = some.first + len(some)
        while count := self._affordable(rows[waiting], done):
            if done >= max(2 * self.draws, LEAST_WALKS) and done % self.draws == 0:
                waiting = waiting[~gains.are_settled(self.settled)[waiting]]
                if not len(waiting):
                    break
            some = self._walk(rows[waiting], done, count)
            gains.add(waiting, self._less_surrogates(some))
            done += count
        estimate, walked = gains.summary(), gains.counts.sum(axis=1)
        for output, surrogate in self.surrogates.items():
            for count in np.unique(walked[is_own := self.game.outputs[rows] == output]):
                own = is_own & (walked == count)
                estimate[own, :2] += surrogate.shapley_values(rows[own], count / self.draws)
        return estimate

    def _open(self, rows: np.ndarray) -> list[Walks]:
        self.rows_begun += len(rows)
        pieces = slices(self.opening, CELLS_AT_ONCE // (len(rows) * self.features))
        made = [self._walk(rows, some.start, some.stop - some.start) for some in pieces]
        if self.opening == self.draws:
            # Without a draw that is walked twice, nothing would show the error.
            count = min(max(self._affordable(rows, self.draws), 1), MOST_OPENING_REPEATS)
            made.append(self._walk(rows, self.draws, count))
        return made

    def _affordable(self, rows: np.ndarray, done: int) -> int:
        """The number of walks for the next round. Rounds double, and end where the draws do."""
        count = min(done, max(CELLS_AT_ONCE // (len(rows) * self.features), 1))
        count -= (done + count) % self.draws if count > (done + count) % self.draws else 0
        if not isinstance(self.game, FunctionWalks):
            return max(min(count, self.permutations - done), 0)
        budget = self.points_per_row - 1  # one call was for the row itself
        # Walks that had to be done again may have left earlier rows in debt.
        left = min((budget - self.calls[rows]).sum(), budget * self.rows_begun - self.game.calls)
        costs = self.game.costs(rows, self._draws(rows, done, count)).cumsum()
        return max(min(int((costs <= left).sum()), MOST_REINVESTED * self.permutations - done), 0)

    def _draws(self, rows: np.ndarray, first: int, count: int) -> np.ndarray:
        return (self.offsets[rows, None] + first + np.arange(count)) % self.draws

    def _walk(self, rows: np.ndarray, first: int, count: int) -> Walks:
        rng, draws = np.random.default_rng([self.case.seed, rows[0], first]), self._draws(rows, first, count)
        orders = random_orders(rng, draws.shape, self.features)
        if not isinstance(self.game, FunctionWalks):
            return Walks(rows, first, draws, orders, walks(self.game, rows, orders, draws[0, 0]))
        before, outputs = self.game.calls, self.game.walks(rows, orders, draws)
        self.calls[rows] += (self.game.calls - before) / len(rows)
        return Walks(rows, first, draws, orders, outputs)

    def _less_surrogates(self, some: Walks) -> Walks:
        for output, surrogate in self.surrogates.items():
            if (own := self.game.outputs[some.rows] == output).any():
                some.outputs[own] -= surrogate.walks(some.rows[own], some.draws[own], some.orders[own])
        return some
