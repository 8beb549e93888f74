"""Compiled walks: each step switches one feature, and recomputes only what that can change.

Both take `kept` (rows, pairs or 1, features), `removed` (pairs, features) and `toggles`
(rows or 1, pairs or 1, steps), and give raw scores (rows, scores, pairs, steps + 1).
"""

from typing import Any

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def walk_trees(
    trees: Any, bias: np.ndarray, kept: np.ndarray, removed: np.ndarray, toggles: np.ndarray
) -> np.ndarray:
    root, first_score, left, right, feature, threshold, gap_goes_left, value, _ = trees
    rows, pairs, steps = len(kept), len(removed), toggles.shape[2]
    scores = np.empty((rows, len(bias), pairs, steps + 1))
    point, other, total = np.empty(removed.shape[1]), np.empty(removed.shape[1]), np.empty(len(bias))
    # Unsigned indices spare Numba its check for negative ones.
    at, moved, moving = (
        np.empty(len(root), np.uint32),
        np.empty(len(root), np.uint32),
        np.empty(len(root), np.uint32),
    )
    # Bit (feature mod 64) is set where the path to a tree's leaf would turn if that feature switched.
    turns = np.empty(len(root), np.int64)
    for row in range(rows):
        for pair in range(pairs):
            order = toggles[row % toggles.shape[0], pair % toggles.shape[1]]
            for j in range(len(point)):
                point[j], other[j] = removed[pair, j], kept[row, pair % kept.shape[1], j]
            for score in range(len(bias)):
                total[score] = bias[score]
            turns[:] = -1
            for step in range(steps + 1):
                switched, count, descending = 1, 0, 0
                if step:
                    j = order[step - 1]
                    point[j], other[j], switched = other[j], point[j], 1 << (j & 63)
                for tree in range(len(root)):
                    moved[np.uint32(count)] = tree
                    count += (turns[tree] & switched) != 0
                for i in range(count):
                    tree = moved[i]
                    for k in range(value.shape[1] if step else 0):
                        total[np.uint32(first_score[tree] + k)] -= value[at[tree], k]
                    at[tree], turns[tree], moving[np.uint32(descending)] = root[tree], 0, tree
                    descending += left[at[tree]] >= 0
                # All the trees go down one level at a time, so that none waits on its own last load.
                while descending:
                    descending, were = 0, descending
                    for i in range(were):
                        tree = moving[i]
                        node = at[tree]
                        column, cut, gap = np.uint32(feature[node]), threshold[node], gap_goes_left[node]
                        here = (point[column] <= cut) | (gap & (point[column] != point[column]))
                        there = (other[column] <= cut) | (gap & (other[column] != other[column]))
                        turns[tree] |= np.int64(here != there) << (column & 63)
                        at[tree] = right[node] + here * (left[node] - right[node])
                        moving[np.uint32(descending)] = tree
                        descending += left[at[tree]] >= 0
                for i in range(count):
                    for k in range(value.shape[1]):
                        total[np.uint32(first_score[moved[i]] + k)] += value[at[moved[i]], k]
                for score in range(len(bias)):
                    scores[row, score, pair, step] = total[score]
    return scores


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nnan", "nsz"})
def walk_network(
    first: np.ndarray,
    first_bias: np.ndarray,
    last: np.ndarray,
    last_bias: np.ndarray,
    kept: tuple[np.ndarray, np.ndarray],
    removed: tuple[np.ndarray, np.ndarray],
    toggles: np.ndarray,
) -> np.ndarray:
    """Here each table comes as two: the input that each cell sets, and the amount."""
    (kept_input, kept_amount), (removed_input, removed_amount) = kept, removed
    rows, (pairs, features), steps = len(kept_input), removed_input.shape, toggles.shape[2]
    units = len(first_bias)
    scores = np.empty((rows, len(last) or units, pairs, steps + 1))
    start, hidden, direction = np.empty(units), np.empty(units), np.empty(features)
    for pair in range(pairs):
        for unit in range(units):
            start[unit] = first_bias[unit]
        for j in range(features):
            for unit in range(units):
                start[unit] += removed_amount[pair, j] * first[removed_input[pair, j], unit]
        own = pair % kept_input.shape[1]
        for row in range(rows):
            order = toggles[row % toggles.shape[0], pair % toggles.shape[1]]
            for unit in range(units):
                hidden[unit] = start[unit]
            direction[:] = 1.0
            for step in range(steps + 1):
                if step:
                    j = order[step - 1]
                    enters, gained = kept_input[row, own, j], direction[j] * kept_amount[row, own, j]
                    leaves, lost = removed_input[pair, j], direction[j] * removed_amount[pair, j]
                    direction[j] = -direction[j]
                    for unit in range(units):
                        hidden[unit] += gained * first[enters, unit] - lost * first[leaves, unit]
                for score in range(scores.shape[1]):
                    total = last_bias[score] if len(last) else hidden[score]
                    for unit in range(last.shape[1]):
                        total += max(hidden[unit], 0.0) * last[score, unit]
                    scores[row, score, pair, step] = total
    return scores
