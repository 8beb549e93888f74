"""Compiled walks, which share the work that their points have in common.

`kept` is (rows, pairs or 1, inputs) and `removed` (pairs, inputs). `toggles` and `stops` are those of a
`Route`. Both walks give raw scores, as (rows, scores, pairs, stops).
"""

from typing import Any

import numpy as np

from xaikit.core.jit import njit
from xaikit.models.compiled.lanes import LANES, add_where, at_most, put_where

WORD = 64
TREES_AT_ONCE = 128
_LIST = TREES_AT_ONCE * LANES + 16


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
    splits: np.ndarray,
    kept: np.ndarray,
    removed: np.ndarray,
    origins: np.ndarray,
    bits: np.ndarray,
    order: np.ndarray,
    columns: np.ndarray,
    points: np.ndarray,
    totals: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Lays the walks' points side by side in `points`, and sends them down the trees 64 at a time.

    `columns` gives each row's column of the leaf values, and `order` lists rows of one column together.
    `points` has a line of lanes for each input, and `totals` one for each score.
    """
    rows, _, pairs, stops = scores.shape
    nodes = np.empty(3 * _LIST, np.uint32)
    reach, gaps = np.empty(len(nodes), np.int64), np.zeros(len(points) + 1, np.int64)
    whose, lane = np.empty((LANES, 3), np.int64), 0
    for turn in range(rows):
        row = order[turn]
        ends_column = turn == rows - 1 or columns[order[turn + 1]] != columns[row]
        for pair in range(pairs):
            here, there, stop = kept[row, pair % kept.shape[1]], removed[pair], 0
            while stop < stops:
                word, bit = divmod(stop, WORD)
                is_kept = bits[row % bits.shape[0], pair % bits.shape[1], word]
                width = min(stops - stop, WORD - bit, LANES - lane)
                for j in range(len(points)):
                    held = is_kept[np.uint32(origins[j])] >> bit
                    if width == 1:
                        points[j, lane] = here[j] if held & 1 else there[j]
                    else:
                        put_where(points, j, there[j], -1 << lane)
                        put_where(points, j, here[j], held << lane)
                for i in range(width):
                    whose[lane + i, 0], whose[lane + i, 1], whose[lane + i, 2] = row, pair, stop + i
                lane, stop = lane + width, stop + width
                if lane == LANES or (ends_column and pair == pairs - 1 and stop == stops):
                    _add_leaves(trees, splits, points, lane, columns[row], nodes, reach, gaps, totals)
                    for score in range(len(totals)):
                        for i in range(lane):
                            scores[whose[i, 0], score, whose[i, 1], whose[i, 2]] = totals[score, i]
                    lane = 0


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _add_leaves(
    trees: Any,
    splits: np.ndarray,
    points: np.ndarray,
    width: int,
    column: int,
    nodes: np.ndarray,
    reach: np.ndarray,
    gaps: np.ndarray,
    totals: np.ndarray,
) -> None:
    """The first `width` points go down each tree together, and part only where they must.

    `nodes` and `reach` hold three lists of nodes and of the points that reach each: two levels by turns,
    and the leaves. Unsigned indices spare Numba its check for negative ones.
    """
    size, root = np.uint64(_LIST), trees.root
    for j in range(len(points)):
        gaps[j + 1] = ~at_most(points, j, np.inf)
    for score in range(len(totals)):
        put_where(totals, score, 0.0, -1)
    for first in range(0, len(root), TREES_AT_ONCE):
        start, end, leaves = np.uint64(0), np.uint64(min(len(root) - first, TREES_AT_ONCE)), size + size
        for i in range(end):
            nodes[i], reach[i] = root[first + np.int64(i)], ~(-2 << (width - 1))
        # One level of all the trees at a time, without branches, so no load waits for another.
        while end > start:
            below = size - start
            for i in range(start, end):
                node, arrived = nodes[i], reach[i]
                split = splits[node]
                low, high = split.left, split.right
                going = at_most(points, split.input, split.cut) | gaps[split.gap]
                nodes[leaves], reach[leaves] = node, arrived
                leaves += np.uint64(low < 0)
                arrived = 0 if low < 0 else arrived
                nodes[below], reach[below] = low, arrived & going
                below += np.uint64(arrived & going != 0)
                nodes[below], reach[below] = high, arrived & ~going
                below += np.uint64(arrived & ~going != 0)
            start, end = size - start, below
        for i in range(size + size, leaves):
            add_where(totals, trees.score_of[nodes[i]], trees.value[nodes[i], np.uint64(column)], reach[i])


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
