"""What features gain along walks, and how far the mean of those gains may be off."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

PRIOR_WALKS = 30
"""A feature's own ratio of error to interaction counts half once this many repeated walks have shown it."""
MARGIN, FEW_REPEATS = 1.15, 3
"""That ratio is itself an estimate, from gains with heavy tails. These widen it as Student's t would."""
ROUNDING = 1e-9


def random_orders(rng: np.random.Generator, shape: tuple[int, ...], features: int) -> np.ndarray:
    """Sorting random numbers that end in their own position is several times as fast as `argsort`."""
    low_bits = np.int32((1 << features.bit_length()) - 1)
    size = int(np.prod(shape)) * features
    keys = rng.bit_generator.random_raw((size + 1) // 2).view(np.int32)[:size].reshape(*shape, features)
    keys &= ~low_bits
    keys |= np.arange(features, dtype=np.int32)
    keys.sort()
    keys &= low_bits
    return keys


@dataclass(frozen=True)
class Walks:
    """Some walks of each of some rows, against the draws in turn."""

    rows: np.ndarray
    first: int
    """The number of walks that each row had made before these."""
    draws: np.ndarray
    """(rows, walks)"""
    orders: np.ndarray
    """(rows, walks, features)"""
    outputs: np.ndarray
    """(rows, walks, 2 × features + 1)"""

    def __len__(self) -> int:
        return self.orders.shape[1]

    def gains(self) -> np.ndarray:
        """(rows, walks, features): the mean of what putting a feature in gains, and taking it out loses."""
        there, back = self._ways
        return self._by_feature(np.diff(there - back)) / 2

    def interactions(self) -> np.ndarray:
        """(rows, walks, features): the square of the gap between those two."""
        there, back = self._ways
        return self._by_feature(np.diff(there + back) ** 2)

    @property
    def _ways(self) -> tuple[np.ndarray, np.ndarray]:
        features = self.orders.shape[2]
        return self.outputs[..., : features + 1], self.outputs[..., features:]

    @cached_property
    def _cells(self) -> np.ndarray:
        starts = np.arange(0, self.orders.size, self.orders.shape[2])
        return (self.orders + starts.reshape(*self.orders.shape[:2], 1)).ravel()

    def _by_feature(self, by_step: np.ndarray) -> np.ndarray:
        by_feature = np.empty(by_step.size)
        by_feature[self._cells] = by_step.ravel()
        return by_feature.reshape(by_step.shape)


class Gains:
    """Running sums of the gains, for each row and draw. A row's draws are numbered as it meets them."""

    def __init__(self, rows: int, draws: int, features: int) -> None:
        self.counts = np.zeros((rows, draws), int)
        # Later gains are summed less the first one, so that no digits are lost in their variance.
        self.first, self.sums, self.squares = np.zeros((3, rows, draws, features))
        self.opening: list[Walks] = []

    def add(self, places: np.ndarray, walks: Walks) -> None:
        gains, draws, start = walks.gains(), self.counts.shape[1], 0
        rows = slice(None) if len(places) == len(self.counts) else places
        if self.counts[places[0]].min() < 2:
            self.opening.append(walks)
        while start < len(walks):
            # Either whole rounds of the draws, or a part of one.
            first, left = (walks.first + start) % draws, len(walks) - start
            rounds, width = (
                (left // draws, draws) if first == 0 and left >= draws else (1, min(left, draws - first))
            )
            own = rows, slice(first, first + width)
            block = gains[:, start : start + rounds * width].reshape(len(gains), rounds, width, -1)
            if is_new := not self.counts[places[0], first]:
                self.first[own] = block[:, 0]
            if rounds > is_new:
                later = block[:, int(is_new) :] - self.first[own][:, None]
                self.sums[own] += later.sum(axis=1)
                self.squares[own] += np.einsum("rkdf,rkdf->rdf", later, later)
            self.counts[own] += rounds
            start += rounds * width

    def are_settled(self, share: float) -> np.ndarray:
        values, variance, _ = self._moments()
        return np.sqrt(variance).sum(axis=1) <= max(share, ROUNDING) * np.abs(values).sum(axis=1)

    def summary(self) -> np.ndarray:
        """(rows, 5, features): the values, and the four tables for `standard_errors`."""
        values, variance, is_repeated = self._moments()
        repeated = alone = np.zeros_like(values)
        if not is_repeated.all():
            interactions = np.zeros_like(self.first)
            for some in self.opening:
                interactions[:, (some.first + np.arange(len(some))) % self.counts.shape[1]] += (
                    some.interactions()
                )
            weights = 1 / (self.counts * self.counts.shape[1]) ** 2
            repeated, alone = (
                _over_draws(weights * part, interactions) for part in (is_repeated, ~is_repeated)
            )
        return np.stack([values, variance, variance, repeated, alone], axis=1)

    def _moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, the variance that the draws with several walks give them, and which draws those are."""
        counts, draws = self.counts, self.counts.shape[1]
        values = (self.first.sum(axis=1) + _over_draws(1 / counts, self.sums)) / draws
        weights = 1 / (counts * (counts - 1).clip(1) * draws**2)
        variance = _over_draws(weights, self.squares) - _over_draws(weights / counts, self.sums**2)
        return values, variance.clip(0), counts > 1


def standard_errors(
    draws: int, known: np.ndarray, measured: np.ndarray, repeated: np.ndarray, alone: np.ndarray
) -> np.ndarray:
    """The tables are (rows, features). `known` is the part of the variance that was measured directly.

    A draw with one walk shows no variance, but it does show how much each feature interacts (`alone`). The
    draws that were walked twice show both (`measured`, `repeated`), and so give the ratio of the two.
    """
    if not alone.any():
        return np.sqrt(known)
    rows = alone.any(axis=1)
    measured, repeated, usual = measured[rows], repeated[rows], alone[rows].mean(axis=0)
    overall = measured.sum() / repeated.sum() if repeated.any() else 0.0
    prior = PRIOR_WALKS * usual / (2 * draws)
    ratio = (measured.sum(axis=0) + overall * prior) / (repeated.sum(axis=0) + prior).clip(1e-300)
    repeats = max(2 * draws * repeated.sum() / usual.sum(), 1)
    return np.sqrt(known + (MARGIN + FEW_REPEATS / repeats) * ratio * alone)


def _over_draws(weights: np.ndarray, table: np.ndarray) -> np.ndarray:
    return np.einsum("rd,rdf->rf", weights, table)
