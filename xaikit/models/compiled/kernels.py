"""Compiled walks, which recompute only what a switch of one feature can change.

`kept` is (rows, pairs or 1, inputs) and `removed` (pairs, inputs). `toggles` and `stops` are those of a
`Route`. Both walks give raw scores, as (rows, scores, pairs, stops).
"""

from typing import Any

import numpy as np

from xaikit.core.jit import njit

WORD = 64
TREES_AT_ONCE = 128


@njit(cache=True, nogil=True)
def kept_bits(toggles: np.ndarray, stops: np.ndarray, features: int) -> np.ndarray:
    """(rows, pairs, words, features): a bit for each stop, set where the feature holds its kept value."""
    rows, pairs, _ = toggles.shape
    bits = np.zeros((rows, pairs, -(-len(stops) // WORD), features), np.int64)
    for row in range(rows):
        for pair in range(pairs):
            own = bits[row, pair]
            for point in range(len(stops)):
                word, bit = divmod(point, WORD)
                for j in range(features if word and not bit else 0):
                    own[word, j] = own[word - 1, j] >> (WORD - 1)
                for step in range(stops[point - 1] if point else 0, stops[point]):
                    own[word, toggles[row, pair, step]] ^= -1 << bit
    return bits


@njit(cache=True, nogil=True, error_model="numpy")
def walk_trees(
    trees: Any,
    kept: np.ndarray,
    removed: np.ndarray,
    origins: np.ndarray,
    bits: np.ndarray,
    columns: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Up to 64 points go down a tree together, and part only where the walk's two ends do.

    `columns` gives each row's column of the leaf values. The result goes into `scores`.
    """
    root, score_of, left, right, feature, threshold, gap_goes_left, value, _ = trees
    (rows, _, pairs, points), words = scores.shape, bits.shape[2]
    totals = np.empty((scores.shape[1], WORD))
    # Three lists of nodes and of the points that reach each: two levels by turns, and the leaves.
    # Unsigned indices spare Numba its check for negative ones.
    nodes = np.empty((3, TREES_AT_ONCE * WORD + 2), np.uint32)
    reach = np.empty(nodes.shape, np.int64)
    for row in range(rows):
        for pair in range(pairs):
            here, there = kept[row, pair % kept.shape[1]], removed[pair]
            for word in range(words):
                is_kept = bits[row % bits.shape[0], pair % bits.shape[1], word]
                width = min(points - word * WORD, WORD)
                totals[:] = 0.0
                for first in range(0, len(root), TREES_AT_ONCE):
                    count, now, leaves = min(len(root) - first, TREES_AT_ONCE), 0, 0
                    for i in range(count):
                        nodes[0, i], reach[0, i] = root[first + i], ~(-2 << (width - 1))
                    # One level of all the trees at a time, without branches, so no load waits for another.
                    while count:
                        count, were, then = 0, count, 1 - now
                        for i in range(were):
                            node, arrived = nodes[now, i], reach[now, i]
                            low, high = left[node], right[node]
                            j, cut, gap = np.uint32(feature[node]), threshold[node], gap_goes_left[node]
                            nodes[2, np.uint32(leaves)], reach[2, np.uint32(leaves)] = node, arrived
                            leaves += low < 0
                            arrived *= low >= 0
                            if_kept = np.int64((here[j] <= cut) | (gap & (here[j] != here[j])))
                            if_not = np.int64((there[j] <= cut) | (gap & (there[j] != there[j])))
                            held = is_kept[np.uint32(origins[j])]
                            going = arrived & ((held & -if_kept) | (~held & -if_not))
                            nodes[then, np.uint32(count)], reach[then, np.uint32(count)] = low, going
                            count += going != 0
                            going ^= arrived
                            nodes[then, np.uint32(count)], reach[then, np.uint32(count)] = high, going
                            count += going != 0
                        now = then
                    for i in range(leaves):
                        leaf, arrived = nodes[2, i], reach[2, i]
                        worth, own = value[leaf, columns[row]], np.uint32(score_of[leaf])
                        for point in range(width):
                            totals[own, point] += worth if arrived & (1 << point) else 0.0
                for score in range(len(totals)):
                    for point in range(width):
                        scores[row, score, pair, word * WORD + point] = totals[score, point]


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nnan", "nsz"})
def walk_network(
    layers: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    kept: tuple[np.ndarray, np.ndarray],
    removed: tuple[np.ndarray, np.ndarray],
    starts: np.ndarray,
    toggles: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """Here each table comes as two: the unit that each cell sets, and the amount.

    The cells of feature j are those from `starts[j]` up to `starts[j + 1]`.
    """
    first, first_bias, last, last_bias = layers
    (kept_input, kept_amount), (removed_input, removed_amount) = kept, removed
    rows, (pairs, cells), units = len(kept_input), removed_input.shape, len(first_bias)
    scores = np.empty((rows, len(last) or units, pairs, len(stops)))
    start, hidden, direction = np.empty(units), np.empty(units), np.empty(cells)
    for pair in range(pairs):
        for unit in range(units):
            start[unit] = first_bias[unit]
        for cell in range(cells):
            for unit in range(units):
                start[unit] += removed_amount[pair, cell] * first[removed_input[pair, cell], unit]
        own = pair % kept_input.shape[1]
        for row in range(rows):
            order = toggles[row % toggles.shape[0], pair % toggles.shape[1]]
            for unit in range(units):
                hidden[unit] = start[unit]
            direction[:] = 1.0
            for point in range(len(stops)):
                for step in range(stops[point - 1] if point else 0, stops[point]):
                    for cell in range(starts[order[step]], starts[order[step] + 1]):
                        enters, leaves = kept_input[row, own, cell], removed_input[pair, cell]
                        gained = direction[cell] * kept_amount[row, own, cell]
                        lost = direction[cell] * removed_amount[pair, cell]
                        direction[cell] = -direction[cell]
                        for unit in range(units if enters != leaves or gained != lost else 0):
                            hidden[unit] += gained * first[enters, unit] - lost * first[leaves, unit]
                for score in range(scores.shape[1]):
                    total = last_bias[score] if len(last) else hidden[score]
                    for unit in range(last.shape[1]):
                        total += max(hidden[unit], 0.0) * last[score, unit]
                    scores[row, score, pair, point] = total
    return scores
