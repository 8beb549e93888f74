"""Scoring a program as a classifier, with its thresholds solved by sorting."""

import math

import numpy as np

from xaikit.whitebox.kernels import layout
from xaikit.whitebox.kernels.compiling import entry, kernel
from xaikit.whitebox.kernels.layout import Program, Sample, Scratch
from xaikit.whitebox.kernels.running import copy, run, subtree_start

_ROW = (1 << 32) - 1
_BAND_PRICE = 5.0  # nats
_SLIP = 1 << 20  # band costs are counted in these parts of one wrong row


@kernel
def _key(value: float, row: int) -> int:
    """The row below the value's single-precision rank, so that rounding errors count as ties."""
    bits = np.int64(np.float32(value + 0.0).view(np.int32))
    return ((bits ^ ((bits >> 63) & 0x7FFFFFFF)) << 32) | row  # type: ignore[return-value]


@kernel
def _sort(keys: np.ndarray, length: int, counts: np.ndarray) -> None:
    """Radix sort of `keys[0]` by value, with `keys[1]` as spare room."""
    for digit in range(4):
        source, into, places = keys[digit & 1], keys[1 - (digit & 1)], counts[digit]
        shift, flip = 32 + 8 * digit, 128 if digit == 3 else 0
        for bucket in range(256):
            places[bucket] = 0
        for i in range(length):
            places[np.uint8(source[i] >> shift ^ flip)] += 1
        total = 0
        for bucket in range(256):
            places[bucket], total = total, total + places[bucket]
        for i in range(length):
            byte = np.uint8(source[i] >> shift ^ flip)
            into[np.uint32(places[byte])] = source[i]
            places[byte] += 1


@kernel
def score_bands(program: Program, steps: int, genome: np.ndarray, sample: Sample, work: Scratch) -> float:
    """Cut the program's range into bands of one class each, by dynamic programming."""
    run(program, 0, steps, genome, sample.columns, work.stack)
    values, keys = work.stack[0], work.keys[0]
    rows = len(values)
    length = 0
    for row in range(rows):
        keys[length] = _key(values[row], row)
        length += values[row] == values[row]
    if length < 0.8 * rows:
        return math.inf
    _sort(work.keys, length, work.counts)
    # right[k]: the most rows right so far, less the cost of the cuts, if the current band has class k.
    # Cuts are charged lazily, when a class is next met.
    right = work.counts[0]
    for k in range(sample.class_count):
        right[k] = 0
    cut = (2 + rows // 64) * _SLIP + 1
    best = floor = 0
    for i in range(length):
        if i and keys[i] >> 32 != keys[i - 1] >> 32:
            floor = best - cut
        k = sample.classes[keys[i] & _ROW]
        right[k] = max(right[k], floor) + _SLIP
        best = max(best, right[k])
    cuts = -best % _SLIP
    wrong = length - (best + cuts * cut) // _SLIP + (rows - length) // 2
    nats = sample.n_log_n[rows] - sample.n_log_n[wrong] - sample.n_log_n[rows - wrong]
    if 2 * wrong > rows:
        nats = rows * math.log(2) + wrong - rows / 2
    return (nats + wrong * math.log(sample.class_count - 1) + cuts * _BAND_PRICE) / rows


@kernel
def score_split(program: Program, steps: int, genome: np.ndarray, sample: Sample, work: Scratch) -> float:
    """The entropy of the classes on the two sides of a condition, after moving each cut to its best."""
    cuts = total = 0
    for step in range(steps - 1):
        if program.op[step] == layout.CUT and layout.LT <= program.op[step + 1] <= layout.GE:
            work.spans[cuts, 0] = step
            cuts += 1
            total += genome[program.codon[step]]
    for turn in range(cuts):
        _move_cut(program, steps, work.spans[(total + turn) % cuts, 0], genome, sample, work)
    run(program, 0, steps, genome, sample.columns, work.stack)
    return _count_sides(work.stack[0], sample, work.counts) / len(sample.classes)


@kernel
def _count_sides(holds: np.ndarray, sample: Sample, counts: np.ndarray) -> float:
    """Count the classes on each side into `counts[0]` and `[1]`, and the sides into `[2]`. Returns nats."""
    for k in range(sample.class_count):
        counts[0, k] = counts[1, k] = 0
    inside = 0
    for row in range(len(holds)):
        side = int(holds[row] != 0)
        counts[side, sample.classes[row]] += 1
        inside += side
    counts[2, 0], counts[2, 1] = len(holds) - inside, inside
    nats = sample.n_log_n[inside] + sample.n_log_n[len(holds) - inside]
    for k in range(sample.class_count):
        nats -= sample.n_log_n[counts[0, k]] + sample.n_log_n[counts[1, k]]
    return nats


@kernel
def _move_cut(
    program: Program, steps: int, cut: int, genome: np.ndarray, sample: Sample, work: Scratch
) -> None:
    under, over, values = work.vectors[0], work.vectors[1], work.stack[0]
    keys, counts, n_log_n = work.keys[0], work.counts, sample.n_log_n
    program.op[cut] = layout.LITERAL
    for side in range(2):
        program.argument[cut] = math.inf if side else -math.inf
        run(program, 0, steps, genome, sample.columns, work.stack)
        copy(values, work.vectors[side])
    program.op[cut] = layout.CUT
    run(program, subtree_start(program, cut - 1), cut, genome, sample.columns, work.stack)
    length = 0
    for row in range(len(values)):  # only the rows that this cut decides
        keys[length] = _key(values[row], row)
        length += under[row] != over[row]
    _sort(work.keys, length, counts)
    nats, best = _count_sides(under, sample, counts), math.inf
    equal_is_below = program.op[cut + 1] == layout.LE or program.op[cut + 1] == layout.GT
    for i in range(length - 1):
        row = keys[i] & _ROW
        old, k = int(under[row] != 0), sample.classes[row]
        for side in range(2):
            change = -1 if side == old else 1
            nats += n_log_n[counts[2, side] + change] - n_log_n[counts[2, side]]
            nats -= n_log_n[counts[side, k] + change] - n_log_n[counts[side, k]]
            counts[2, side] += change
            counts[side, k] += change
        if nats < best and keys[i] >> 32 != keys[i + 1] >> 32:
            best = nats
            genome[program.codon[cut]] = row if equal_is_below else keys[i + 1] & _ROW


@entry
def best_bands(counts: np.ndarray, cut_cost: float, right: np.ndarray, band: np.ndarray) -> None:
    """Give each distinct value the class of its band. `counts` and `right` are (values, classes)."""
    floor = 0.0
    for i in range(len(counts)):
        band[i] = 0
        for k in range(counts.shape[1]):
            right[i, k] = counts[i, k] + (max(right[i - 1, k], floor) if i else 0.0)
            if right[i, k] > right[i, band[i]]:
                band[i] = k
        floor = right[i, band[i]] - cut_cost
    for i in range(len(counts) - 2, -1, -1):
        if right[i, band[i + 1]] >= right[i, band[i]] - cut_cost:
            band[i] = band[i + 1]
