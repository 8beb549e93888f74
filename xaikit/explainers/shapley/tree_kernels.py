"""The compiled loops behind `trees.py`. Tables come with one feature to a line."""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from xaikit.core.jit import njit

trailing_zeros: Any = numbers.trailing_zeros


@njit(cache=True, nogil=True)
def against_rows(
    trees: Any,
    roots: np.ndarray,
    rows: np.ndarray,
    background: np.ndarray,
    origins: np.ndarray,
    outputs: np.ndarray,
    gain: np.ndarray,
    loss: np.ndarray,
) -> np.ndarray:
    """Shapley values summed over up to 64 background rows, with one descent of each tree for all pairs.

    A mix of a row and a background row can reach a node unless some feature fails the path in both.
    At a leaf, the features that the background row fails must be kept, and share `gain`; those that
    the row fails must be removed, and share `loss`. Both are indexed by the two counts, the row's first.
    `origins` gives the feature that each of the trees' inputs comes from.
    """
    _, _, left, right, feature, threshold, gap_goes_left, value, depth = trees
    n, m, levels = rows.shape[1], background.shape[1], depth + 1
    values = np.zeros((n, origins.max() + 1))
    # What is known at each level of the path. Sets of background rows are bits.
    tested, live_count = np.full(levels, -1), np.zeros(levels, np.int64)
    live, partners = np.zeros((levels, n), np.int64), np.zeros((levels, n), np.int64)
    failed, newly_failed, alive = (
        np.zeros(levels, np.int64),
        np.zeros(levels, np.int64),
        np.zeros(levels, np.int64),
    )
    row_failed, row_newly_failed = np.zeros((levels, n), np.bool_), np.zeros((levels, n), np.bool_)
    fails, row_fails = np.zeros((levels, m), np.int64), np.zeros((levels, n), np.int64)
    live_count[0], alive[0] = n, -1 if m == 64 else (1 << m) - 1
    for row in range(n):
        live[0, row], partners[0, row] = row, alive[0]
    stack, part = np.empty((2 * levels, 3), np.int64), np.empty(m)
    for root in roots:
        top = 0
        if left[root] >= 0:
            for side in range(2):
                stack[top, 0], stack[top, 1], stack[top, 2] = root, side, 1
                top += 1
        while top:
            top -= 1
            split, goes_left, level = stack[top, 0], stack[top, 1] == 0, stack[top, 2]
            j, cut, gap = feature[split], threshold[split], gap_goes_left[split]
            tested[level], before = origins[j], level - 1
            while before and tested[before] != origins[j]:
                before -= 1
            bits, failing = alive[level - 1], 0
            while bits:
                b = trailing_zeros(bits)
                bits &= bits - 1
                x = background[j, b]
                fresh = np.int64(((x <= cut) | (gap & (x != x))) != goes_left) & ~(failed[before] >> b)
                failing |= fresh << b
                fails[level, b] = fails[level - 1, b] + fresh
            newly_failed[level], failed[level] = failing, failing | failed[before]
            count, reachable = 0, 0
            for i in range(live_count[level - 1]):
                row = live[level - 1, i]
                x, earlier = rows[j, row], row_failed[before, row]
                now = earlier | (((x <= cut) | (gap & (x != x))) != goes_left)
                row_failed[level, row], row_newly_failed[level, row] = now, now != earlier
                row_fails[level, row] = row_fails[level - 1, row] + (now != earlier)
                bits = partners[level - 1, row] & ~(failed[level] * now)
                partners[level, row], live[level, count] = bits, row
                count += bits != 0
                reachable |= bits
            live_count[level], alive[level] = count, reachable
            node = left[split] if goes_left else right[split]
            if left[node] >= 0:
                for side in range(2 if count else 0):
                    stack[top, 0], stack[top, 1], stack[top, 2] = node, side, level + 1
                    top += 1
                continue
            for i in range(count):
                row = live[level, i]
                worth, own, bits, lost = (
                    value[node, outputs[row]],
                    row_fails[level, row],
                    partners[level, row],
                    0.0,
                )
                if worth == 0.0:
                    continue
                while bits:
                    b = trailing_zeros(bits)
                    bits &= bits - 1
                    part[b] = gain[own, fails[level, b]]
                    lost += loss[own, fails[level, b]]
                for up in range(1, level + 1):
                    bits, total = partners[level, row] & newly_failed[up], -lost * row_newly_failed[up, row]
                    while bits:
                        total += part[trailing_zeros(bits)]
                        bits &= bits - 1
                    values[row, tested[up]] += worth * total
    return values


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
