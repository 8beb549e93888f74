"""Shapley values of any game, for some of its rows."""

from math import comb

import numpy as np

from xaikit.core.game import Game
from xaikit.core.threads import slices
from xaikit.imputers.walks import on_every_row, walks

CELLS_AT_ONCE = 1 << 22


def enumerated(game: Game, rows: np.ndarray, features: int) -> np.ndarray:
    """Exact Shapley values, from every coalition of features."""
    # In Gray code, each coalition differs from the one before it by one feature.
    codes = np.arange(1 << features) ^ (np.arange(1 << features) >> 1)
    members = (codes[:, None] >> np.arange(features)) & 1
    worth = on_every_row(game, rows, members.astype(bool))
    weight_by_size = np.array([1 / (features * comb(features - 1, size)) for size in range(features)])
    others = members.sum(axis=1, keepdims=True) - members
    return (worth - worth[:, :1]) @ ((2 * members - 1) * weight_by_size[others])


def permuted(game: Game, rows: np.ndarray, features: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sampled Shapley values: each row has `count` orders of the features, and the reverse of each.

    They sum exactly to the output less the base value, and are exact up to pairwise interactions.
    """
    total = np.zeros(len(rows) * features)
    for some in slices(count, CELLS_AT_ONCE // total.size):
        orders = rng.random((len(rows), some.stop - some.start, features), dtype=np.float32).argsort(axis=2)
        # Removing in the order of adding passes through the coalitions of the reversed order.
        change = np.diff(walks(game, rows, orders, some.start), axis=2)
        gain = change[..., :features] - change[..., features:]
        cell = orders + features * np.arange(len(rows))[:, None, None]
        total += np.bincount(cell.ravel(), gain.ravel(), total.size)
    return total.reshape(len(rows), features) / (2 * count)
