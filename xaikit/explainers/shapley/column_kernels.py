"""The compiled loops for independent columns. Tables come with one feature to a line."""

from typing import Any

import numpy as np

from xaikit.core.jit import njit


@njit(cache=True, nogil=True, inline="always")
def _count_at_most(pool: np.ndarray, cut: float) -> int:
    low, high = 0, len(pool)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if pool[middle] <= cut else (low, middle)
    return low


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"nnan", "nsz", "contract"})
def _add_leaf(
    values: np.ndarray,
    path: np.ndarray,
    kept: np.ndarray,
    removed: np.ndarray,
    tilt: np.ndarray,
    point: float,
    reach: np.ndarray,
) -> None:
    """One quadrature point. `reach` comes in as each row's weighted leaf value, and is overwritten."""
    for j in path:
        for row in range(len(reach)):
            reach[row] *= removed[j] + point * tilt[j, row] * (kept[j, row] - removed[j]) + 1e-100
    for j in path:
        for row in range(len(reach)):
            change = kept[j, row] - removed[j]
            values[j, row] += reach[row] * change / (removed[j] + point * tilt[j, row] * change + 1e-100)


@njit(cache=True, nogil=True, error_model="numpy")
def against_columns(
    trees: Any,
    parent: np.ndarray,
    first: int,
    last: int,
    kept_pool: np.ndarray,
    removed_pool: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    outputs: np.ndarray,
    tilt: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """With independent columns, the chance of reaching a leaf is a product over the features on its path."""
    _, _, left, _, feature, threshold, gap_goes_left, value, _ = trees
    features, n = start.shape
    values, kept, removed, reach = (
        np.zeros((features, n)),
        np.empty((features, n)),
        np.empty(features),
        np.empty(n),
    )
    # Positions in the sorted pools stand for values: line 0 for the kept pool, line 1 for the removed.
    known, cuts = np.empty((2, features)), np.empty((2, last - first))
    for side, pool in enumerate((kept_pool, removed_pool)):
        for j in range(features):
            known[side, j] = _count_at_most(pool[j], np.inf)
        for node in range(first, last):
            if left[node] >= 0:
                cuts[side, node - first] = _count_at_most(pool[feature[node]], threshold[node])
    low, high, takes_gaps = np.empty((2, features)), np.empty((2, features)), np.empty(features)
    seen_at, path, per_value = np.full(features, -1), np.empty(features, np.int64), 1 / (stop - start)
    for leaf in range(first, last):
        if left[leaf] >= 0:
            continue
        node, length = leaf, 0
        while parent[node] >= 0:
            split = parent[node]
            j, is_left = feature[split], left[split] == node
            if seen_at[j] != leaf:
                seen_at[j], path[length], takes_gaps[j] = leaf, j, 1.0
                low[0, j], low[1, j], high[0, j], high[1, j] = 0.0, 0.0, known[0, j], known[1, j]
                length += 1
            takes_gaps[j] *= gap_goes_left[split] == is_left
            for side in range(2):
                if is_left:
                    high[side, j] = min(high[side, j], cuts[side, split - first])
                else:
                    low[side, j] = max(low[side, j], cuts[side, split - first])
            node = split
        for j in path[:length]:
            size = removed_pool.shape[1]
            removed[j] = (max(high[1, j] - low[1, j], 0.0) + takes_gaps[j] * (size - known[1, j])) / size
            below, above, first_gap, gaps = low[0, j], high[0, j], known[0, j], takes_gaps[j]
            for row in range(n):
                inside = max(min(above, stop[j, row]) - max(below, start[j, row]), 0.0) * per_value[j, row]
                kept[j, row] = inside + gaps * (start[j, row] >= first_gap)
        for q in range(weights.shape[1]):
            if weights[length, q]:
                for row in range(n):
                    reach[row] = weights[length, q] * value[leaf, outputs[row]]
                _add_leaf(values, path[:length], kept, removed, tilt, points[length, q], reach)
    return values
