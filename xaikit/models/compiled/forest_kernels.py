"""Trees along walks. Up to 64 points go down a tree together, and part only where they must.

`kept` is (rows, pairs or 1, inputs) and `removed` (pairs, inputs). `columns` gives each row's column of the
leaf values. Both walks add the same raw scores to `scores`, which is (rows, scores, pairs, stops).
`totals` is a line of lanes for each score. `trees` has at most `MOST_TREES` roots.
"""

from typing import Any

import numpy as np

from xaikit.core.jit import njit
from xaikit.models.compiled.lanes import LANES, add_where, at_most, put_where

MOST_TREES = 128
_LIST = MOST_TREES * LANES + 16


@njit(cache=True, nogil=True)
def kept_bits(toggles: np.ndarray, stops: np.ndarray, features: int) -> np.ndarray:
    """(rows, pairs, words, features): a bit for each stop, set where the feature holds its kept value."""
    rows, pairs, _ = toggles.shape
    bits = np.zeros((rows, pairs, -(-len(stops) // LANES), features), np.int64)
    for row in range(rows):
        for pair in range(pairs):
            own = bits[row, pair]
            for point in range(len(stops)):
                word, bit = divmod(point, LANES)
                for j in range(features if word and not bit else 0):
                    own[word, j] = own[word - 1, j] >> (LANES - 1)
                for step in range(stops[point - 1] if point else 0, stops[point]):
                    own[word, toggles[row, pair, step]] ^= -1 << bit
    return bits


@njit(cache=True, nogil=True, error_model="numpy")
def walk_one_by_one(
    trees: Any,
    splits: np.ndarray,
    kept: np.ndarray,
    removed: np.ndarray,
    origins: np.ndarray,
    bits: np.ndarray,
    columns: np.ndarray,
    totals: np.ndarray,
    scores: np.ndarray,
) -> None:
    """For long walks, which fill the lanes alone. A split then only has to test the walk's two ends."""
    rows, _, pairs, stops = scores.shape
    lists = np.empty(3 * _LIST, np.uint32), np.empty(3 * _LIST, np.int64)
    for row in range(rows):
        for pair in range(pairs):
            for word in range(bits.shape[2]):
                is_kept = bits[row % bits.shape[0], pair % bits.shape[1], word]
                ends = kept[row, pair % kept.shape[1]], removed[pair], is_kept, origins
                width = min(stops - word * LANES, LANES)
                _add_leaves(trees, splits, ends, None, width, columns[row], lists, totals)
                for score in range(len(totals)):
                    for i in range(width):
                        scores[row, score, pair, word * LANES + i] += totals[score, i]


@njit(cache=True, nogil=True, error_model="numpy")
def walk_side_by_side(
    trees: Any,
    splits: np.ndarray,
    kept: np.ndarray,
    removed: np.ndarray,
    origins: np.ndarray,
    bits: np.ndarray,
    columns: np.ndarray,
    totals: np.ndarray,
    scores: np.ndarray,
    order: np.ndarray,
    points: np.ndarray,
) -> None:
    """For short walks and lone points. Those of several are written into `points`, a line for each input.

    `order` lists the rows of each column together.
    """
    rows, _, pairs, stops = scores.shape
    lists = np.empty(3 * _LIST, np.uint32), np.empty(3 * _LIST, np.int64)
    gaps, whose, lane = np.zeros(len(points), np.int64), np.empty((LANES, 3), np.int64), 0
    for turn in range(rows):
        row = order[turn]
        ends_column = turn == rows - 1 or columns[order[turn + 1]] != columns[row]
        for pair in range(pairs):
            here, there, stop = kept[row, pair % kept.shape[1]], removed[pair], 0
            while stop < stops:
                word, bit = divmod(stop, LANES)
                is_kept = bits[row % bits.shape[0], pair % bits.shape[1], word]
                width = min(stops - stop, LANES - bit, LANES - lane)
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
                    for j in range(len(points)):
                        gaps[j] = ~at_most(points, j, np.inf)
                    _add_leaves(trees, splits, None, (points, gaps), lane, columns[row], lists, totals)
                    for score in range(len(totals)):
                        for i in range(lane):
                            scores[whose[i, 0], score, whose[i, 1], whose[i, 2]] += totals[score, i]
                    lane = 0


@njit(cache=True, nogil=True, error_model="numpy")
def _add_leaves(
    trees: Any,
    splits: np.ndarray,
    ends: Any,
    written: Any,
    width: int,
    column: int,
    lists: tuple[np.ndarray, np.ndarray],
    totals: np.ndarray,
) -> None:
    """The scores of `width` points, which are given either by a walk's `ends` or `written` out.

    `lists` holds three lists of nodes and of the points that reach each: two levels by turns, and the
    leaves. Unsigned indices spare Numba its check for negative ones.
    """
    (nodes, reach), size, root = lists, np.uint64(_LIST), trees.root
    if ends is not None:
        here, there, is_kept, origins = ends
    if written is not None:
        points, gaps = written
    for score in range(len(totals)):
        put_where(totals, score, 0.0, -1)
    start, end, leaves = np.uint64(0), np.uint64(len(root)), size + size
    for i in range(end):
        nodes[i], reach[i] = root[i], ~(-2 << (width - 1))
    # One level of all the trees at a time, without branches, so no load waits for another.
    while end > start:
        below = size - start
        for i in range(start, end):
            node, arrived = nodes[i], reach[i]
            split = splits[node]
            low, high, j, cut, gap = split.left, split.right, split.input, split.cut, split.gap_goes_left
            if ends is not None:
                if_kept = np.int64(here[j] <= cut) | (gap & np.int64(here[j] != here[j]))
                if_not = np.int64(there[j] <= cut) | (gap & np.int64(there[j] != there[j]))
                held = is_kept[np.uint32(origins[j])]
                going = (held & -if_kept) | (~held & -if_not)
            if written is not None:
                going = at_most(points, j, cut) | (gaps[j] & gap)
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
