"""The steady-state loop of one island: breed a child, map it, score it, and keep it if it earns a place."""

import math

import numpy as np

from xaikit.whitebox.kernels import layout
from xaikit.whitebox.kernels.compiling import entry, kernel
from xaikit.whitebox.kernels.cutting import score_bands, score_split
from xaikit.whitebox.kernels.genome import (
    append,
    below,
    find_rule,
    fingerprint,
    grow,
    joining_choice,
    map_genome,
)
from xaikit.whitebox.kernels.layout import Population, Program, Sample, Scratch, Tables
from xaikit.whitebox.kernels.weighting import score_sum, score_term

_FOUNDERS = 300
_TOURNAMENT = 6
_CUT_DOWN, _SWAP, _JOIN, _WRAP = 11, 14, 26, 70  # cumulative percentages of evaluations; the rest regrow


@entry
def evolve(
    form: int,
    tables: Tables,
    start: int,
    sample: Sample,
    population: Population,
    program: Program,
    work: Scratch,
    evaluations: int,
    parsimony: float,
    goal: float,
) -> int:
    """Breed until `evaluations` are spent or a loss reaches `goal`. Returns the evaluations spent.

    With no evaluations, it scores the genome in the offspring instead, and returns its number of steps.
    Its program and fitted weights are then in `program` and `work`.
    """
    child = population.offspring[0]
    for evaluation in range(max(evaluations, 1)):
        if evaluations and not _breed(tables, start, population, program, parsimony):
            continue
        steps = map_genome(tables, start, child, program)
        size = _size(program, steps)
        if steps == 0 or size >= len(population.loss):
            continue
        rivals = population.loss[size]
        worst = 0
        for place in range(len(rivals)):
            worst = place if rivals[place] > rivals[worst] else worst
        if evaluations:
            mark = fingerprint(program, steps, child)
            slot = mark & np.uint64(len(population.seen) - 1)
            if population.seen[slot] == mark:
                continue
            population.seen[slot] = mark
        if form == layout.BANDS:
            loss = score_bands(program, steps, child, sample, work)
        elif form == layout.SPLIT:
            loss = score_split(program, steps, child, sample, work)
        elif form == layout.TERM:
            loss = score_term(program, steps, child, sample, work)
        else:
            loss = score_sum(
                form, program, steps, child, sample, work, rivals[worst] if evaluations else math.inf
            )
        if loss < rivals[worst] and _is_new(population.loss, size, loss):
            if rivals[worst] == math.inf:
                population.members[0] += 1
                population.members[population.members[0]] = size * len(rivals) + worst
            rivals[worst] = loss
            append(population.genomes[size, worst], 0, child, 0, program.end[0])
        if not evaluations:
            return steps
        if loss <= goal:
            return evaluation + 1
    return evaluations


@kernel
def _size(program: Program, steps: int) -> int:
    """Steps, with extra for those that can bend a formula to fit anything."""
    size = steps
    for step in range(steps):
        size += program.op[step] == layout.CONST or layout.EXP <= program.op[step] <= layout.TANH
    return size


@kernel
def _is_new(losses: np.ndarray, size: int, loss: float) -> bool:
    """A genome with the very loss of one no larger is taken to be the same formula in disguise."""
    twins = 0
    for smaller in range(size + 1):
        for place in range(losses.shape[1]):
            twins += abs(losses[smaller, place] - loss) < 1e-9
    return twins == 0


@kernel
def _select(population: Population, parsimony: float) -> tuple[int, int]:
    """A tournament. The parsimony varies, so neither short sketches nor long near-misses take over."""
    places = population.loss.shape[1]
    parsimony *= 1 << below(population.random, 3)
    best, winner = math.inf, 0
    for _ in range(_TOURNAMENT):
        member = population.members[1 + below(population.random, population.members[0])]
        cost = population.loss[member // places, member % places] + parsimony * (member // places)
        if cost < best:
            best, winner = cost, member
    return winner // places, winner % places


@kernel
def _breed(tables: Tables, start: int, population: Population, program: Program, parsimony: float) -> bool:
    """Write a child into the offspring: a parent with one subtree changed."""
    random, child, graft = population.random, population.offspring[0], population.offspring[1]
    random[1] += np.uint64(1)
    if random[1] <= _FOUNDERS or population.members[0] == 0:
        return grow(tables, start, below(random, 4), False, child, random, program.pending)[0] > 0
    parent = population.genomes[_select(population, parsimony)]
    map_genome(tables, start, parent, program)
    length = program.end[0]
    low = below(random, length)
    high, rule = program.end[low], program.rule[low]
    filled = append(child, 0, parent, 0, low)
    move = below(random, 100)
    inner = find_rule(program, rule, low + 1, high, random) if move < _CUT_DOWN else -1
    if inner >= 0:
        filled = append(child, filled, parent, inner, program.end[inner])
    elif move < _JOIN:
        donor = population.genomes[_select(population, parsimony)] if move & 1 else parent
        map_genome(tables, start, donor, program)
        taken = find_rule(program, rule, 0, program.end[0], random)
        if taken < 0:
            return False
        graft[0] = joining_choice(tables, rule, random) if move >= _SWAP else -1
        if graft[0] >= 0:
            filled = append(child, append(child, filled, graft, 0, 1), parent, low, high)
        filled = append(child, filled, donor, taken, program.end[taken])
    else:
        wrap = move < _WRAP
        depth = wrap + below(random, 7) // 4 + (below(random, 16) == 0)
        grown, hole = grow(tables, rule, depth, wrap, graft, random, program.pending)
        if grown == 0:
            return False
        if hole >= 0:
            filled = append(child, append(child, filled, graft, 0, hole), parent, low, high)
        filled = append(child, filled, graft, max(hole, 0), grown)
    return append(child, filled, parent, high, length) <= layout.MAX_CODONS
