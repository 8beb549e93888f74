"""A network along walks. A step recomputes only what the switch of one feature can change."""

import numpy as np

from xaikit.core.jit import njit


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nnan", "nsz"})
def walk_network(
    layers: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    kept: tuple[np.ndarray, np.ndarray],
    removed: tuple[np.ndarray, np.ndarray],
    starts: np.ndarray,
    toggles: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """Raw scores, as (rows, scores, pairs, stops). `toggles` and `stops` are those of a `Route`.

    `kept` and `removed` each come as two tables: the unit that each cell sets, and the amount.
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
