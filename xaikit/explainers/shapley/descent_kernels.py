"""Tree SHAP at any depth: a row goes down each tree together with up to 128 background rows.

Those that can be mixed with it to reach a node are its partners there. Where some partners would take the
other side of a split, the row's side needs the feature kept for them, and the other side needs it removed.
A set of background rows is two words of bits, `low` and `high`. `trees.py` describes the weights.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from xaikit.core.jit import njit

trailing_zeros: Any = numbers.trailing_zeros

PARTNERS = 128
# What a fork on the stack does with its feature. In the second case an earlier fork has removed it.
KEEPS, INHERITS, REMOVES = 0, 1, 2


@njit(cache=True, nogil=True)
def going_left(trees: Any, first: int, background: np.ndarray, sides: np.ndarray) -> None:
    """Fills `sides`, a set for each node from `first` on. `background` has one input to a line."""
    _, _, left, _, feature, threshold, gap_goes_left, _, _ = trees
    for node in range(first, first + len(sides)):
        j, cut, gap = feature[node], threshold[node], gap_goes_left[node]
        for word in range(2 * (left[node] >= 0)):
            bits = np.int64(0)
            for b in range(min(background.shape[1] - 64 * word, 64)):
                x = background[j, np.uint64(64 * word + b)]
                bits |= np.int64((x <= cut) | (gap & (x != x))) << b
            sides[node - first, word] = bits


@njit(cache=True, nogil=True, inline="always")
def _take(low: int, high: int) -> tuple[Any, int, int]:
    """The first member of a set, and the rest."""
    b = trailing_zeros(low) if low else 64 + trailing_zeros(high)
    return np.uint64(b), low & (low - 1), high & (high - (low == 0))


@njit(cache=True, nogil=True)
def _recount(low: int, high: int, counts: np.ndarray, step: int, gained: np.ndarray) -> float:
    """Changes the members' counts of kept features, and gives the sum of their gains so far."""
    total = 0.0
    while low | high:
        b, low, high = _take(low, high)
        total += gained[b]
        counts[b] += step
    return total


@njit(cache=True, nogil=True)
def _add_pairs(
    pairs: np.ndarray,
    forks: np.ndarray,
    low: int,
    high: int,
    counts: np.ndarray,
    worth: float,
    weights: np.ndarray,
) -> None:
    """One leaf's interactions, each under one order of its two features. `weights` is (3, kept)."""
    both_removed, everyone = 0.0, (low, high)
    while low | high:
        b, low, high = _take(low, high)
        both_removed += worth * weights[2, counts[b]]
    for i in range(len(forks)):
        j, mixed = forks[i, 3], 0.0
        low, high = everyone[0] & forks[i, 1], everyone[1] & forks[i, 2]
        if forks[i, 4] == REMOVES:
            for k in range(i):
                pairs[j, forks[k, 3]] += both_removed * (forks[k, 4] == REMOVES)
        elif forks[i, 4] == KEEPS and low | high:
            for k in range(i):
                both_low, both_high, both_kept = low & forks[k, 1], high & forks[k, 2], 0.0
                while forks[k, 4] == KEEPS and both_low | both_high:
                    b, both_low, both_high = _take(both_low, both_high)
                    both_kept += worth * weights[0, counts[b]]
                pairs[j, forks[k, 3]] += both_kept
            while low | high:
                b, low, high = _take(low, high)
                mixed += worth * weights[1, counts[b]]
            for k in range(len(forks)):
                pairs[j, forks[k, 3]] -= mixed * (forks[k, 4] == REMOVES)


@njit(cache=True, nogil=True)
def add_by_descent(
    trees: Any,
    roots: np.ndarray,
    first: int,
    sides: np.ndarray,
    everyone: np.ndarray,
    rows: np.ndarray,
    origins: np.ndarray,
    outputs: np.ndarray,
    gain: np.ndarray,
    loss: np.ndarray,
    values: np.ndarray,
    pair_weights: np.ndarray,
    pairs: Any,
) -> None:
    """Adds Shapley values, summed over the background, to `values`; and to `pairs`, unless it is None.

    Gains and losses run up over a tree's leaves, and a fork's feature gets what they grow by below it.
    """
    _, _, left, right, feature, threshold, gap_goes_left, value, depth = trees
    kept, is_removed = np.zeros((values.shape[1], 2), np.int64), np.zeros(values.shape[1], np.int64)
    counts, gained = np.zeros(PARTNERS, np.int64), np.zeros(PARTNERS)
    # A fork is the other child, the set that would go there, the feature, and what is done with it.
    forks, before = np.zeros((depth + 1, 5), np.int64), np.zeros(depth + 1)
    # Unsigned indices spare Numba its check for negative ones.
    one = np.uint64(1)
    for row in range(len(rows)):
        output, removed = np.uint64(outputs[row]), np.uint64(0)
        for root in roots:
            top, node, low, high, lost = np.uint64(0), np.uint64(root), everyone[0], everyone[1], 0.0
            for b in range(PARTNERS):
                gained[b] = 0.0
            while True:
                while left[node] >= 0:
                    i, place = np.uint32(feature[node]), node - np.uint64(first)
                    j, x = np.uint64(origins[i]), rows[row, i]
                    goes_left = (x <= threshold[node]) | (gap_goes_left[node] & (x != x))
                    other_low = low & (sides[place, 0] ^ -np.int64(goes_left)) & ~kept[j, 0]
                    other_high = high & (sides[place, 1] ^ -np.int64(goes_left)) & ~kept[j, 1]
                    own, other = (left[node], right[node]) if goes_left else (right[node], left[node])
                    node = np.uint64(own)
                    if not other_low | other_high:
                        continue
                    if is_removed[j]:
                        low, high = low ^ other_low, high ^ other_high
                        if not low | high:
                            node, low, high = np.uint64(other), other_low, other_high
                            continue
                    else:
                        kept[j, 0] ^= other_low
                        kept[j, 1] ^= other_high
                        before[top] = _recount(other_low, other_high, counts, np.int64(1), gained)
                    forks[top, 0], forks[top, 1], forks[top, 2] = other, other_low, other_high
                    forks[top, 3], forks[top, 4] = j, INHERITS if is_removed[j] else KEEPS
                    top += one
                worth = value[node, output]
                if worth != 0.0:
                    if pairs is not None:
                        _add_pairs(pairs[row], forks[:top], low, high, counts, worth, pair_weights[removed])
                    total = 0.0
                    while low | high:
                        partner, low, high = _take(low, high)
                        gained[partner] += worth * gain[removed, np.uint64(counts[partner])]
                        total += loss[removed, np.uint64(counts[partner])]
                    lost += worth * total
                while top and forks[top - one, 4] == REMOVES:
                    top, removed = top - one, removed - one
                    j = np.uint64(forks[top, 3])
                    values[row, j] -= lost - before[top]
                    is_removed[j] = 0
                if not top:
                    break
                top -= one
                node, j = np.uint64(forks[top, 0]), np.uint64(forks[top, 3])
                low, high = forks[top, 1], forks[top, 2]
                if forks[top, 4] == KEEPS:
                    kept[j, 0] ^= low
                    kept[j, 1] ^= high
                    values[row, j] += _recount(low, high, counts, np.int64(-1), gained) - before[top]
                    is_removed[j], before[top], forks[top, 4] = 1, lost, REMOVES
                    top, removed = top + one, removed + one
