"""The bins that LIME cuts a column into, and the values that it draws inside them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

LEAST_SPREAD = 1e-11  # as in the lime library


@dataclass(frozen=True)
class Bins:
    """Quartiles of a numeric column, or the values of a discrete one. The last bin holds the gaps."""

    edges: np.ndarray
    discrete: bool
    share: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, column: np.ndarray, discrete: bool) -> "Bins":
        known = column[~np.isnan(column)]
        discrete = discrete or len(known) == 0
        if discrete:
            edges = np.unique(known)
            # One more bin, always empty, takes the values that the background lacks.
            low = high = np.append(edges, [np.nan, np.nan])
        else:
            edges = np.unique(np.percentile(known, [25, 50, 75]))
            low, high = np.hstack([known.min(), edges, np.nan]), np.hstack([edges, known.max(), np.nan])
        bins = _locate(column, edges, discrete)
        counts = np.bincount(bins, minlength=len(low))
        mean = np.bincount(bins, column, len(low)) / np.maximum(counts, 1)
        variance = np.bincount(bins, (column - mean[bins]) ** 2, len(low)) / np.maximum(counts, 1)
        return cls(edges, discrete, counts / len(column), low, high, mean, np.sqrt(variance) + LEAST_SPREAD)

    def locate(self, values: np.ndarray) -> np.ndarray:
        return _locate(values, self.edges, self.discrete)

    def has_width(self, bins: np.ndarray) -> np.ndarray:
        return (self.low < self.high)[bins]

    def quantile(self, bins: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Values inside bins, from a normal curve cut off at the bin's edges.

        A bin of one value gives that value, where the lime library gives 0.
        """
        below, above = (ndtr((edge - self.mean) / self.spread) for edge in (self.low, self.high))
        values = self.mean[bins] + self.spread[bins] * ndtri(below[bins] + at * (above - below)[bins])
        low, high = self.low[bins], self.high[bins]
        return np.where(low < high, values.clip(low, high), low)


def bin_columns(background: np.ndarray, discrete: np.ndarray) -> list[Bins]:
    return [Bins.of(column, bool(flag)) for column, flag in zip(background.T, discrete, strict=True)]


def own_share(columns: list[Bins], rows: np.ndarray) -> np.ndarray:
    """(rows, features): the chance that a draw lands in the row's own bin."""
    return np.column_stack([bins.share[bins.locate(rows[:, j])] for j, bins in enumerate(columns)])


def _locate(values: np.ndarray, edges: np.ndarray, discrete: bool) -> np.ndarray:
    bins = edges.searchsorted(values)
    if discrete:
        bins[np.append(edges, np.nan)[bins] != values] = len(edges)
    bins[np.isnan(values)] = len(edges) + 1
    return bins
