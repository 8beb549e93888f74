"""Trees at points that share no path, as the conditional imputer and local slopes ask for them."""

from typing import Any

import numpy as np

from xaikit.core.jit import njit

POINTS_AT_ONCE = 1024


@njit(cache=True, nogil=True, error_model="numpy")
def at_points(trees: Any, points: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> None:
    """Write each point's raw scores into `scores`. `columns` gives its column of the leaf values."""
    root, score_of, left, right, feature, threshold, gap_goes_left, value, _ = trees
    # Unsigned indices spare Numba its check for negative ones.
    nodes, waiting = np.empty(POINTS_AT_ONCE, np.uint32), np.empty(POINTS_AT_ONCE + 1, np.uint32)
    scores[:] = 0.0
    for first in range(0, len(points), POINTS_AT_ONCE):
        block = points[first : first + POINTS_AT_ONCE]
        for start in root:
            count = len(block) if left[start] >= 0 else 0
            for i in range(len(block)):
                nodes[i], waiting[i] = start, i
            # One level for all the points at a time, without branches, so no load waits for another.
            while count:
                count, were = 0, count
                for place in range(were):
                    point = waiting[place]
                    node = nodes[point]
                    x = block[point, np.uint32(feature[node])]
                    goes_left = np.int32((x <= threshold[node]) | (gap_goes_left[node] & (x != x)))
                    child = np.uint32(right[node] + goes_left * (left[node] - right[node]))
                    nodes[point], waiting[np.uint32(count)] = child, point
                    count += left[child] >= 0
            for i in range(len(block)):
                scores[first + i, score_of[start]] += value[nodes[i], columns[first + i]]
