"""A network of one hidden layer, run and trained along walks.

Each feature adds a vector to the hidden layer: one for its value's bin, and one times its value. A step of
a walk changes one feature, so it costs one pass over the hidden units however many features there are.

`inputs` is (features, BINS + 1, UNITS), and its last line for each feature is the one times the value.
`head` is (3, UNITS): the units' biases, their weights in the score, and the floors that they are cut at.
`bins` and `values` describe the rows, and a `pair` is the positions of a kept and a removed row.
"""

import numpy as np

from xaikit.core.jit import njit

Array = np.ndarray

UNITS = 128
BINS = 24
ZERO, ONE = np.float32(0), np.float32(1)
LARGEST_SCORE = np.float32(30)
kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@kernel
def _embed(
    inputs: Array, head: Array, bins: Array, values: Array, pair: Array, steps: Array, ends: Array
) -> None:
    """Fill in each feature's step, and the hidden layer at the removed and at the kept row."""
    kept, removed = pair[0], pair[1]
    for unit in range(UNITS):
        ends[0, unit] = ends[1, unit] = head[0, unit]
    for j in range(len(inputs)):
        own_bin, other_bin, own, other = bins[kept, j], bins[removed, j], values[kept, j], values[removed, j]
        for unit in range(UNITS):
            start = inputs[j, other_bin, unit] + other * inputs[j, BINS, unit]
            stop = inputs[j, own_bin, unit] + own * inputs[j, BINS, unit]
            steps[j, unit] = stop - start
            ends[0, unit] += start
            ends[1, unit] += stop


@kernel
def _walk(head: Array, steps: Array, ends: Array, order: Array, squashed: bool, outputs: Array) -> None:
    """Fill in the outputs (2, features + 1) while features are put in, and while they are taken out."""
    moved = np.zeros(UNITS, np.float32)
    for k in range(len(order) + 1):
        j, share = (order[k - 1], ONE) if k else (order[0], ZERO)
        rising = falling = ZERO
        for unit in range(UNITS):
            moved[unit] += share * steps[j, unit]
            rising += head[1, unit] * max(ends[0, unit] + moved[unit], head[2, unit])
            falling += head[1, unit] * max(ends[1, unit] - moved[unit], head[2, unit])
        outputs[0, k], outputs[1, k] = rising, falling
    if squashed:
        for side in range(2):
            for k in range(len(order) + 1):
                # exp(-score) as (1 - score / 256) ** 256, which runs on vectors where `exp` does not.
                odds = ONE - min(max(outputs[side, k], -LARGEST_SCORE), LARGEST_SCORE) / np.float32(256)
                for _ in range(8):
                    odds *= odds
                outputs[side, k] = ONE / (ONE + odds)
    # With the same ends on every walk, rounding cannot change the sum of the gains.
    outputs[0, len(order)], outputs[1, len(order)] = outputs[1, 0], outputs[0, 0]


@kernel
def walks(
    inputs: Array, head: Array, squashed: bool, bins: Array, values: Array, pairs: Array, orders: Array
) -> Array:
    """(pairs, 2, features + 1): the outputs along one order for each pair."""
    steps, ends = np.empty((len(inputs), UNITS), np.float32), np.empty((2, UNITS), np.float32)
    outputs = np.empty((len(pairs), 2, len(inputs) + 1), np.float32)
    for i in range(len(pairs)):
        _embed(inputs, head, bins, values, pairs[i], steps, ends)
        _walk(head, steps, ends, orders[i], squashed, outputs[i])
    return outputs


@kernel
def mean_gains(
    inputs: Array,
    head: Array,
    squashed: bool,
    bins: Array,
    values: Array,
    pairs: Array,
    orders: Array,
    picks: Array,
) -> Array:
    """(pairs, groups, features): mean gains along the `orders` that `picks` (pairs, groups, count) name."""
    features = len(inputs)
    steps, ends = np.empty((features, UNITS), np.float32), np.empty((2, UNITS), np.float32)
    outputs, gains = np.empty((2, features + 1), np.float32), np.zeros((len(pairs), picks.shape[1], features))
    for i in range(len(pairs)):
        _embed(inputs, head, bins, values, pairs[i], steps, ends)
        for group in range(picks.shape[1]):
            for pick in picks[i, group]:
                order = orders[pick]
                _walk(head, steps, ends, order, squashed, outputs)
                for k in range(features):
                    gap, next_gap = (
                        np.float64(outputs[0, k]) - outputs[1, k],
                        np.float64(outputs[0, k + 1]) - outputs[1, k + 1],
                    )
                    gains[i, group, order[k]] += next_gap - gap
    return gains / (2 * picks.shape[2])


@kernel
def _add_gradient(
    inputs: Array,
    head: Array,
    squashed: bool,
    bins: Array,
    values: Array,
    pair: Array,
    order: Array,
    targets: Array,
    weights: Array,
    of_inputs: Array,
    of_head: Array,
) -> None:
    """The loss is the squared error of each feature's steps, and then of the points, times `weights`."""
    features = len(inputs)
    steps, ends = np.empty((features, UNITS), np.float32), np.empty((2, UNITS), np.float32)
    outputs, pull = np.empty((2, features + 1), np.float32), np.empty((2, features + 1), np.float32)
    _embed(inputs, head, bins, values, pair, steps, ends)
    _walk(head, steps, ends, order, squashed, outputs)
    for side in range(2):
        for k in range(features + 1):
            before, after, own = max(k - 1, 0), min(k + 1, features), outputs[side, k]
            miss = own - targets[side, k]
            behind = weights[order[before]] * (miss - outputs[side, before] + targets[side, before])
            ahead = weights[order[after - 1]] * (miss - outputs[side, after] + targets[side, after])
            slope = own * (ONE - own) if squashed else ONE
            pull[side, k] = slope * (behind + ahead + weights[features] * miss)
    sums, lead = np.zeros((4, UNITS), np.float32), np.empty((features + 1, UNITS), np.float32)
    for k in range(features + 1):
        j, share = (order[k - 1], ONE) if k else (order[0], ZERO)
        up, down = pull[0, k], pull[1, k]
        for unit in range(UNITS):
            sums[2, unit] += share * steps[j, unit]
            rising, falling, floor = (
                ends[0, unit] + sums[2, unit],
                ends[1, unit] - sums[2, unit],
                head[2, unit],
            )
            sums[3, unit] += up * max(rising, floor) + down * max(falling, floor)
            sums[0, unit] += up * head[1, unit] if rising > floor else ZERO
            sums[1, unit] += down * head[1, unit] if falling > floor else ZERO
            lead[k, unit] = sums[1, unit] - sums[0, unit]
    for unit in range(UNITS):
        of_head[0, unit] += sums[0, unit] + sums[1, unit]
        of_head[1, unit] += sums[3, unit]
    for k in range(features):
        j = order[k]
        own_bin, other_bin, own, other = (
            bins[pair[0], j],
            bins[pair[1], j],
            values[pair[0], j],
            values[pair[1], j],
        )
        for unit in range(UNITS):
            of_inputs[j, own_bin, unit] += sums[0, unit] + lead[k, unit]
        for unit in range(UNITS):
            of_inputs[j, other_bin, unit] += sums[1, unit] - lead[k, unit]
        for unit in range(UNITS):
            of_inputs[j, BINS, unit] += (
                own * sums[0, unit] + other * sums[1, unit] + (own - other) * lead[k, unit]
            )


@kernel
def add_gradients(
    inputs: Array,
    head: Array,
    squashed: bool,
    bins: Array,
    values: Array,
    pairs: Array,
    orders: Array,
    targets: Array,
    batch: Array,
    weights: Array,
    of_inputs: Array,
    of_head: Array,
) -> None:
    for i in batch:
        _add_gradient(
            inputs, head, squashed, bins, values, pairs[i], orders[i], targets[i], weights, of_inputs, of_head
        )


@kernel
def update_inputs(
    inputs: Array,
    jumps: Array,
    gradient: Array,
    squares: Array,
    rates: Array,
    shrinkages: Array,
    memory: np.float32,
) -> None:
    """One step of RMSprop, which also clears `gradient`.

    What is learned is the `jumps` from each bin to the next, so that neighbouring bins stay alike.
    `rates` and `shrinkages` each hold one number for those, and one for the weights of the values.
    """
    run, total = np.empty(UNITS, np.float32), np.empty(UNITS, np.float32)
    for j in range(len(inputs)):
        run[:] = 0
        total[:] = 0
        for b in range(BINS):
            for unit in range(UNITS):
                total[unit] += gradient[j, b, unit]
        for b in range(BINS):
            above = np.float32(1 - b / BINS)
            for unit in range(UNITS):
                own = gradient[j, b, unit]
                gradient[j, b, unit] = total[unit] * (ONE - above) - run[unit]
                run[unit] += own
        total[:] = 0
        for b in range(BINS + 1):
            step, shrink, above = rates[b // BINS], shrinkages[b // BINS], np.float32(1 - b / BINS)
            for unit in range(UNITS):
                own = gradient[j, b, unit]
                squares[j, b, unit] = (
                    memory * squares[j, b, unit] + (ONE - memory) * own * own + np.float32(1e-20)
                )
                moved = jumps[j, b, unit] - step * own / np.sqrt(squares[j, b, unit])
                jumps[j, b, unit] = moved - min(max(moved, -shrink * step), shrink * step)
                gradient[j, b, unit] = 0
                total[unit] -= above * jumps[j, b, unit]
        for b in range(BINS):
            for unit in range(UNITS):
                total[unit] += jumps[j, b, unit]
                inputs[j, b, unit] = total[unit]
        for unit in range(UNITS):
            inputs[j, BINS, unit] = jumps[j, BINS, unit]
