"""Tree SHAP whose cost is rows plus background, after Woodelf (Nadel and Wettenstein, 2026).

Each feature on the path to a leaf has a slot. A row's pattern has a bit for each slot, set where the row
fails that feature's tests. A leaf treats all the rows of one pattern alike, so it counts the background's
patterns, and works out each of the rows' patterns once. Tables come with one feature to a line.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from xaikit.core.jit import njit
from xaikit.explainers.shapley.descent_kernels import trailing_zeros

SLOTS = 16
LANES = 8
"""Slots are added up this many at a time, so those of one row lie in two planes."""
BITS = ((np.arange(1 << LANES)[:, None] >> np.arange(LANES)) & 1).astype(float)
intrinsic: Any = extending.intrinsic


@intrinsic
def count_bits(context: Any, number: Any) -> Any:
    return number(number), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def add_line(context: Any, target: Any, to: Any, source: Any, line: Any, weight: Any) -> Any:
    """`target[to] += weight * source[line]` as one vector operation, which Numba would not make of it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)

        def address(place: int) -> Any:
            array = context.make_array(signature.args[place])(context, builder, arguments[place])
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [arguments[place + 1]])

        weights = ir.Constant(vector, None)
        for lane in range(LANES):
            weights = builder.insert_element(weights, arguments[4], ir.IntType(32)(lane))
        added = builder.fmul(builder.load(address(2), align=8), weights)
        builder.store(builder.fadd(builder.load(address(0), align=8), added), address(0), align=8)

    return types.void(target, types.int64, source, types.int64, types.float64), generate


@njit(cache=True, nogil=True)
def path_widths(trees: Any, origins: np.ndarray) -> np.ndarray:
    """For each tree, the largest number of features on one path."""
    root, _, left, right, feature, _, _, _, depth = trees
    widths, tested = np.zeros(len(root), np.int64), np.zeros(depth + 1, np.int64)
    stack = np.zeros((depth + 2, 2), np.int64)
    for tree in range(len(root)):
        stack[0, 0], stack[0, 1], top = root[tree], 0, 1
        while top:
            top -= 1
            node, width = stack[top, 0], stack[top, 1]
            if left[node] >= 0:
                tested[width], slot = origins[feature[node]], 0
                while tested[slot] != tested[width]:
                    slot += 1
                width = max(width, slot + 1)
                widths[tree] = max(widths[tree], width)
                for child in (left[node], right[node]):
                    stack[top, 0], stack[top, 1] = child, width
                    top += 1
    return widths


@njit(cache=True, nogil=True, inline="always")
def _answer(
    own: int,
    distinct: np.ndarray,
    counts: np.ndarray,
    kinds: int,
    gain: np.ndarray,
    loss: np.ndarray,
    answers: np.ndarray,
    line: int,
    is_wide: bool,
) -> None:
    """Two lines of `answers` become each slot's share of a leaf of value 1, for the pattern `own`."""
    for lane in range(LANES):
        answers[line, lane] = answers[line + 1, lane] = 0.0
    fails, lost = count_bits(own), 0.0
    for first in range(0, kinds, 64):
        partners = np.int64(0)
        for i in range(min(kinds - first, 64)):
            partners |= np.int64(distinct[np.uint64(first + i)] & own == 0) << i
        while partners:
            kind = np.uint64(first + trailing_zeros(partners))
            partners &= partners - 1
            other = distinct[kind]
            cell = np.uint64(fails), np.uint64(count_bits(other))
            lost += counts[kind] * loss[cell]
            add_line(answers, line, BITS, other & 255, counts[kind] * gain[cell])
            if is_wide:
                add_line(answers, line + 1, BITS, other >> LANES, counts[kind] * gain[cell])
    add_line(answers, line, BITS, own & 255, -lost)
    add_line(answers, line + 1, BITS, own >> LANES, -lost)


@njit(cache=True, nogil=True)
def _add_pairs(
    pairs: np.ndarray,
    weights: np.ndarray,
    owner: np.ndarray,
    asked: np.ndarray,
    places: np.ndarray,
    distinct: np.ndarray,
    counts: np.ndarray,
    worth: float,
) -> None:
    """Adds one leaf's interactions to `pairs` (features, features, rows), each on one side of the diagonal.

    `owner` has each slot's feature. `asked` has the rows' distinct patterns, and `places` points into it.
    """
    width = len(owner)
    shares = np.zeros((width, width, len(asked)))
    for place, own in enumerate(asked):
        for kind, other in enumerate(distinct):
            # The row's failed features must be removed, and the background row's kept.
            firsts, weight = (
                (own | other) * (own & other == 0),
                weights[count_bits(own), :, count_bits(other)],
            )
            while firsts:
                first = trailing_zeros(firsts)
                seconds = firsts = firsts & (firsts - 1)
                while seconds:
                    second, seconds = trailing_zeros(seconds), seconds & (seconds - 1)
                    removed = (own >> first & 1) + (own >> second & 1)
                    sign = -1.0 if removed == 1 else 1.0
                    shares[first, second, place] += sign * worth * counts[kind] * weight[removed]
    for first in range(width):
        for second in range(first + 1, width):
            line, share = pairs[owner[first], owner[second]], shares[first, second]
            for row in range(len(line)):
                line[row] += share[places[row]]


@njit(cache=True, nogil=True)
def _empty_slot(sums: np.ndarray, slot: int, values: np.ndarray, feature: int) -> None:
    if feature < 0:
        return
    own, lane = values[feature], np.uint64(slot % LANES)
    plane = sums[slot // LANES * len(own) :]
    for row in range(len(own)):
        own[row] += plane[row, lane]
        plane[row, lane] = 0.0


@njit(cache=True, nogil=True)
def add_by_patterns(
    trees: Any,
    roots: np.ndarray,
    table: np.ndarray,
    origins: np.ndarray,
    output: int,
    gain: np.ndarray,
    loss: np.ndarray,
    sums: np.ndarray,
    answers: np.ndarray,
    values: np.ndarray,
    pair_weights: Any,
    pairs: Any,
) -> None:
    """Adds the rows' Shapley values, summed over the background, to `values`; and to `pairs`, unless None.

    `table` holds the rows, then the background. `sums` and `answers` are zeros, two lines for each row.
    """
    _, _, left, right, feature, threshold, gap_goes_left, value, depth = trees
    n, size = values.shape[1], table.shape[1]
    patterns = np.zeros((2 * depth + 2, size), np.uint16)
    # A slot's sums stay where they are until another feature needs the slot.
    owner, stack = np.full(SLOTS, -1), np.zeros((depth + 2, 3), np.int64)
    # By pattern: first the count of background rows, and then where its answer is.
    tally, asked = np.zeros(1 << min(depth, SLOTS), np.int32), np.zeros(2 * n, np.int64)
    distinct, counts = np.zeros(size, np.int64), np.zeros(size, np.int64)
    places = np.zeros(n, np.uint32)
    for root in roots:
        stack[0, 0], stack[0, 1], stack[0, 2], top = root, 0, 0, np.int64(left[root] >= 0)
        while top:
            top -= 1
            node, width, line = stack[top, 0], stack[top, 1], stack[top, 2]
            if left[node] >= 0:
                j, cut, gap, slot = feature[node], threshold[node], gap_goes_left[node], 0
                while slot < width and owner[slot] != origins[j]:
                    slot += 1
                if owner[slot] != origins[j]:
                    _empty_slot(sums, slot, values, owner[slot])
                    owner[slot] = origins[j]
                below, bit = (line + 2) & ~1, np.uint16(1 << slot)
                for i in range(size):
                    x = table[j, i]
                    fails_left = np.uint16(0) if (x <= cut) | (gap & (x != x)) else bit
                    patterns[below, i] = patterns[line, i] | fails_left
                    patterns[below + 1, i] = patterns[line, i] | (fails_left ^ bit)
                for side in range(2):
                    stack[top, 0], stack[top, 1] = right[node] if side else left[node], max(width, slot + 1)
                    stack[top, 2] = below + side
                    top += 1
                continue
            worth, is_wide, kinds, met = value[node, output], width > LANES, 0, 0
            if worth == 0.0:
                continue
            for i in range(n, size):
                pattern = patterns[line, i]
                distinct[kinds] = pattern
                kinds += tally[pattern] == 0
                tally[pattern] += 1
            for kind in range(kinds):
                counts[kind], tally[distinct[kind]] = tally[distinct[kind]], 0
            for row in range(n):
                own = np.int64(patterns[line, row])
                if not tally[own]:
                    _answer(own, distinct, counts, kinds, gain, loss, answers, met, is_wide)
                    tally[own], asked[met] = met + 2, own
                    met += 2
                add_line(sums, row, answers, tally[own] - 2, worth)
                if is_wide:
                    add_line(sums, n + row, answers, tally[own] - 1, worth)
            if pairs is not None:
                for row in range(n):
                    places[row] = tally[patterns[line, row]] // 2 - 1
                met_patterns, others = asked[:met:2], (distinct[:kinds], counts)
                _add_pairs(pairs, pair_weights, owner[:width], met_patterns, places, *others, worth)
            for i in range(0, met, 2):
                tally[asked[i]] = 0
    for slot in range(SLOTS):
        _empty_slot(sums, slot, values, owner[slot])


@njit(cache=True, nogil=True)
def _distinct_splits(trees: Any, root: int) -> list[int]:
    """One node for each different test in a tree. It stops once there are more than `SLOTS`."""
    _, _, left, right, feature, threshold, gap_goes_left, _, _ = trees
    splits, waiting = [root][:0], [root]
    while waiting and len(splits) <= SLOTS:
        node = waiting.pop()
        if left[node] >= 0:
            waiting.append(left[node])
            waiting.append(right[node])
            for met in splits:
                is_same = feature[met] == feature[node] and threshold[met] == threshold[node]
                if is_same and gap_goes_left[met] == gap_goes_left[node]:
                    break
            else:
                splits.append(node)
    return splits


@njit(cache=True, nogil=True)
def add_by_groups(
    trees: Any,
    roots: np.ndarray,
    table: np.ndarray,
    origins: np.ndarray,
    output: int,
    gain: np.ndarray,
    loss: np.ndarray,
    sums: np.ndarray,
    answers: np.ndarray,
    values: np.ndarray,
) -> None:
    """As `add_by_patterns`, but a tree with few different tests explains one of each group of like rows.

    That holds for all of CatBoost's usual trees, and for any tree of depth 4.
    """
    _, _, _, _, feature, threshold, gap_goes_left, _, _ = trees
    (features, n), (inputs, size) = values.shape, table.shape
    group, example, number = np.empty(n, np.uint16), np.empty(n, np.int64), np.zeros(1 << SLOTS, np.int32)
    others, count = np.empty_like(roots), 0
    for tree in range(len(roots)):
        splits = _distinct_splits(trees, roots[tree])
        if len(splits) > SLOTS:
            others[count] = roots[tree]
            count += 1
            continue
        group[:] = 0
        for bit, node in enumerate(splits):
            j, cut, gap, flag = feature[node], threshold[node], gap_goes_left[node], np.uint16(1 << bit)
            for row in range(n):
                x = table[j, row]
                group[row] |= flag if (x <= cut) | (gap & (x != x)) else np.uint16(0)
        number[: 1 << len(splits)], groups = -1, 0
        for row in range(n):
            if number[group[row]] < 0:
                number[group[row]], example[groups] = groups, row
                groups += 1
            group[row] = number[group[row]]
        # Only the lines that this tree reads are filled.
        few, shares = np.empty((inputs, groups + size - n)), np.empty((features, groups))
        is_pending = np.zeros(features, np.bool_)
        for node in splits:
            j = feature[node]
            shares[origins[j]], is_pending[origins[j]] = 0.0, True
            for i in range(few.shape[1]):
                few[j, i] = table[j, example[i] if i < groups else i - groups + n]
        add_by_patterns(
            trees, roots[tree : tree + 1], few, origins, output, gain, loss, sums, answers, shares, None, None
        )
        for j in range(features):
            for row in range(n * is_pending[j]):
                values[j, row] += shares[j, group[row]]
    add_by_patterns(
        trees, others[:count], table, origins, output, gain, loss, sums, answers, values, None, None
    )
