"""How values are estimated from walks, for any model. `kept` and `removed` are as in `walks.walk`."""

from math import comb

import numpy as np

from xaikit.core.threads import slices
from xaikit.models.black_box import BlackBox
from xaikit.models.routes import Route
from xaikit.models.walks import PIECE_POINTS, walk


def enumerated(model: BlackBox, kept: np.ndarray, removed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Exact Shapley values, from every coalition of features."""
    features = removed.shape[1]
    # In Gray code, each coalition differs from the one before it by one feature.
    codes = np.arange(1 << features) ^ (np.arange(1 << features) >> 1)
    members = (codes[:, None] >> np.arange(features)) & 1
    worth = walk(model, kept, removed, Route.through(members), outputs).mean(axis=1)
    weight_by_size = np.array([1 / (features * comb(features - 1, size)) for size in range(features)])
    others = members.sum(axis=1, keepdims=True) - members
    return (worth - worth[:, :1]) @ ((2 * members - 1) * weight_by_size[others])


def permuted(
    model: BlackBox, kept: np.ndarray, removed: np.ndarray, outputs: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Sampled Shapley values: each row and pair has its own order of features, and the reverse of it.

    They sum exactly to the output less the background's, and are exact up to pairwise interactions.
    """
    rows, (pairs, features) = len(kept), removed.shape
    order = rng.random((rows, pairs, features), dtype=np.float32).argsort(axis=2)
    # Removing in the order of adding passes through the coalitions of the reversed order.
    change = np.diff(walk(model, kept, removed, Route.of(np.tile(order, 2)), outputs), axis=2)
    gain = change[..., :features] - change[..., features:]
    cell = order + features * np.arange(rows)[:, None, None]
    return np.bincount(cell.ravel(), gain.ravel(), rows * features).reshape(rows, features) / (2 * pairs)


def one_at_a_time(model: BlackBox, kept: np.ndarray, removed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """(rows, pairs, features): the change in output when only that feature takes its kept value."""
    features = removed.shape[1]
    found = walk(model, kept, removed, Route.through(np.eye(features + 1, features, -1, bool)), outputs)
    return found[..., 1:] - found[..., :1]


def coalition_worth(
    model: BlackBox, row: np.ndarray, background: np.ndarray, output: int, coalitions: np.ndarray
) -> np.ndarray:
    """For each line of flags, the mean output when those features keep the row's values."""
    order = np.lexsort(coalitions.T)  # so that each differs little from the one before it
    route, total = Route.through(coalitions[order]), np.zeros(len(coalitions))
    for piece in slices(len(background), PIECE_POINTS // len(coalitions)):
        total[order] += walk(model, row[None, None], background[piece], route, np.array([output]))[0].sum(0)
    return total / len(background)
