"""Stepwise selection among candidate columns, on a quadratic model of the loss that needs no rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_LEAST_GAIN = 0.05  # nats


@dataclass
class Stepwise:
    """Column 0 is the intercept, which is term 0 and always chosen."""

    grams: np.ndarray
    """(outputs, columns, columns), with the ridge."""
    moments: np.ndarray
    """(outputs, columns): the products of the columns with the working response."""
    nats: Callable[[np.ndarray], np.ndarray]
    """The misfit after some fall in the loss."""
    term_of: np.ndarray
    lengths: np.ndarray
    """Of each column, and in `term_lengths` of each term that has any."""
    term_lengths: np.ndarray
    chosen: list[int]

    def run(self, additions: int, most_terms: int, most_columns: int) -> None:
        """Add, drop and swap columns. Terms may pass their limit for a while, so that better ones get in."""
        self._solve()
        self._start = self._explained
        for _ in range(3 * additions + 10):
            room = additions > 0 and len(self.chosen) <= most_columns
            if not (move := self._best_move(room, most_terms + 3)):
                break
            additions -= self._make(*move) > 0
        while terms := set(self.term_of[self.chosen[1:]].tolist()):
            costs = {term: self._cost_of_dropping(term) for term in terms}
            weakest = min(costs, key=costs.__getitem__)
            if costs[weakest] > 0 and len(terms) <= most_terms:
                break
            self.chosen = [column for column in self.chosen if self.term_of[column] != weakest]
            self._solve()

    def _solve(self) -> None:
        self._inverse = np.linalg.inv(self.grams[:, self.chosen][:, :, self.chosen])
        self.weights = (self._inverse @ self.moments[:, self.chosen, None])[:, :, 0]
        self._explained = float((self.weights * self.moments[:, self.chosen]).sum() / 2)

    def _change(self, fall: np.ndarray) -> np.ndarray:
        """What a further fall in the loss does to the misfit."""
        so_far = np.array(self._explained - self._start)
        return self.nats(so_far + fall) - self.nats(so_far)

    def _best_move(self, may_add: bool, most_terms: int) -> tuple[int | None, int | None] | None:
        """The position of a column to drop and a column to add, if some move shortens the description."""
        # Axes: k for outputs, i for chosen columns, j for all columns.
        products = self.grams[:, self.chosen]
        loadings = self._inverse @ products
        whole = np.einsum("kjj->kj", self.grams)
        novel = np.maximum(whole - np.einsum("kij,kij->kj", loadings, products), 1e-9 * whole)
        residual = self.moments - np.einsum("ki,kij->kj", self.weights, products)
        own = np.einsum("kii->ki", self._inverse)
        lost = (self.weights**2 / own).sum(axis=0) / 2
        counts = np.bincount(self.term_of[self.chosen], minlength=len(self.term_lengths))
        is_new, is_last = counts[self.term_of] == 0, counts[self.term_of[self.chosen]] == 1
        paid = self.lengths + is_new * self.term_lengths[self.term_of]
        paid[self.chosen] = np.inf
        saved = self.lengths[self.chosen] + is_last * self.term_lengths[self.term_of[self.chosen]]
        saved[0] = -np.inf
        is_full = np.count_nonzero(counts) > most_terms

        drops = self._change(-lost) - saved
        if drops.min() < -_LEAST_GAIN:
            return int(drops.argmin()), None
        adds = self._change((residual**2 / novel).sum(axis=0) / 2) + paid
        adds[is_new & is_full] = np.inf
        # What each column would gain once each chosen one had been dropped.
        ratio = loadings / own[:, :, None]
        gained = (residual[:, None] + ratio * self.weights[:, :, None]) ** 2 / (
            novel[:, None] + ratio * loadings
        )
        swaps = self._change(gained.sum(axis=0) / 2 - lost[:, None]) + paid - saved[:, None]
        stays = is_last[:, None] & (self.term_of[self.chosen][:, None] == self.term_of)
        swaps += stays * self.term_lengths[self.term_of]
        swaps[~is_last[:, None] & is_new & is_full] = np.inf
        if may_add and adds.min() < min(swaps.min(), -_LEAST_GAIN):
            return None, int(adds.argmin())
        position, column = np.unravel_index(swaps.argmin(), swaps.shape)
        return (int(position), int(column)) if swaps.min() < -_LEAST_GAIN else None

    def _make(self, position: int | None, column: int | None) -> int:
        """Returns the change in the number of columns."""
        if position is not None:
            del self.chosen[position]
        if column is not None:
            self.chosen.append(column)
        self._solve()
        return (column is not None) - (position is not None)

    def _cost_of_dropping(self, term: int) -> float:
        own = np.flatnonzero(self.term_of[self.chosen] == term)
        weights = self.weights[:, own, None]
        lost = (weights * np.linalg.solve(self._inverse[:, own][:, :, own], weights)).sum() / 2
        return float(self._change(-lost) - self.lengths[self.chosen][own].sum() - self.term_lengths[term])
