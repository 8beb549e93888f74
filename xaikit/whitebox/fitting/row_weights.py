"""Weights of rows, as scikit-learn's `sample_weight` gives them."""

import numpy as np
from numpy.typing import ArrayLike

from xaikit.core.errors import XaikitError

_MOST_REPEATS = 10  # on average


def weighted_rows(sample_weight: ArrayLike, count: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows that count, with their weights. Small whole numbers are counts, so those rows are repeated."""
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise XaikitError(f"sample_weight must hold numbers: {error}") from error
    if weights.shape not in ((), (count,)):
        raise XaikitError(
            f"sample_weight must hold one number for each of the {count} rows, not {weights.shape}"
        )
    weights = np.broadcast_to(weights, count)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise XaikitError("each sample weight must be finite and not negative, and they cannot all be zero")
    rows = np.flatnonzero(weights)
    if np.ptp(weights[rows]) == 0:
        return rows, None
    if (weights % 1 == 0).all() and weights.mean() <= _MOST_REPEATS:
        return np.repeat(np.arange(count), weights.astype(int)), None
    return rows, weights[rows] / weights.max()


def resampled(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Systematic resampling, of as many rows as the weighted rows are worth (Kish's effective size)."""
    count = round(weights.sum() ** 2 / (weights @ weights))
    places = (np.arange(count) + random.random()) / count * weights.sum()
    return np.searchsorted(np.cumsum(weights), places).clip(max=len(weights) - 1)
