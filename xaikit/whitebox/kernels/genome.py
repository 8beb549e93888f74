"""Genomes: lists of integers, each of which picks a production for the leftmost open rule.

The codons of a subtree lie side by side, so cutting and grafting slices always gives a valid genome.
"""

import numpy as np

from xaikit.whitebox.kernels import layout
from xaikit.whitebox.kernels.compiling import kernel
from xaikit.whitebox.kernels.layout import Program, Tables


@kernel
def mix(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def below(random: np.ndarray, limit: int) -> int:
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(((mix(random[0]) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def map_genome(tables: Tables, start: int, genome: np.ndarray, program: Program) -> int:
    """Write the genome's program and return its number of steps, or 0 if it is too long."""
    pending = program.pending
    steps = used = waiting = 0
    rule = start
    while rule >= 0:
        first = tables.first_production[rule]
        choices = tables.first_production[rule + 1] - first
        production = first + (genome[used] if 0 <= genome[used] < choices else genome[used] % choices)
        program.rule[used] = rule
        program.end[used] = tables.children[production]
        used += 1
        low, high = tables.first_symbol[production], tables.first_symbol[production + 1]
        if waiting + high - low > len(pending):
            return 0
        for symbol in range(high - 1, low - 1, -1):
            pending[waiting] = symbol
            waiting += 1
        rule = -1
        while waiting and rule < 0:
            waiting -= 1
            op, argument = tables.symbol[pending[waiting]], tables.argument[pending[waiting]]
            if steps == layout.MAX_STEPS or (op == layout.RULE and used == layout.MAX_CODONS):
                return 0
            if op == layout.RULE:
                rule = int(argument)
            else:
                program.op[steps] = op
                program.argument[steps] = (
                    genome[used - 1] * layout.CONST_UNIT if op == layout.CONST else argument
                )
                program.codon[steps] = used - 1
                steps += 1
    for codon in range(used - 1, -1, -1):
        end = codon + 1
        for _ in range(program.end[codon]):
            end = program.end[end]
        program.end[codon] = end
    return steps


@kernel
def grow(
    tables: Tables,
    start: int,
    depth: int,
    keep: bool,
    graft: np.ndarray,
    random: np.ndarray,
    stack: np.ndarray,
) -> tuple[int, int]:
    """Write a random subtree at most `depth` levels deeper than it must be.

    With `keep`, one of the root's children of the same rule is left out, for an old subtree to fill.
    Returns the length (0 on failure) and the place of that hole (-1 if there is none).
    """
    stack[0], stack[1] = start, depth
    waiting, length, hole = 2, 0, -1
    while waiting:
        waiting -= 2
        rule, spare = stack[waiting], stack[waiting + 1]
        if rule < 0:
            hole = length
            continue
        first = tables.first_production[rule]
        choices = tables.first_production[rule + 1] - first
        least = tables.depth[first]  # the shallowest production comes first
        choice = below(random, choices)
        for _ in range(3 if keep and length == 0 else 0):  # a leaf has no room for the old subtree
            choice = below(random, choices) if tables.depth[first + choice] == least else choice
        while tables.depth[first + choice] > least + max(spare, 0):
            choice = below(random, choices)
        low, high = tables.first_symbol[first + choice], tables.first_symbol[first + choice + 1]
        if length == layout.MAX_CODONS or waiting + 2 * (high - low) > len(stack):
            return 0, -1
        if tables.symbol[low] == layout.CONST:
            choice = int((below(random, 12) + 1) / (4.0 if below(random, 2) else 1.0) / layout.CONST_UNIT)
            choice = -choice if below(random, 3) == 0 else choice
        elif tables.symbol[low] == layout.CUT:
            choice = below(random, 1 << 30)
        graft[length] = choice
        length += 1
        candidates, chosen = 0, 0
        for symbol in range(high - 1, low - 1, -1):
            if tables.symbol[symbol] == layout.RULE:
                child = int(tables.argument[symbol])
                stack[waiting] = child
                stack[waiting + 1] = least + spare - 1 - tables.depth[tables.first_production[child]]
                if keep and length == 1 and child == start:
                    candidates += 1
                    chosen = waiting if below(random, candidates) == 0 else chosen
                waiting += 2
        if candidates:
            stack[chosen] = -1
    return length, hole


@kernel
def joining_choice(tables: Tables, rule: int, random: np.ndarray) -> int:
    """A random choice of the rule that joins two more of the same, as <e> + <e> does; or -1."""
    first = tables.first_production[rule]
    for _ in range(8):
        choice = below(random, tables.first_production[rule + 1] - first)
        own = 0
        for symbol in range(tables.first_symbol[first + choice], tables.first_symbol[first + choice + 1]):
            own += tables.symbol[symbol] == layout.RULE and tables.argument[symbol] == rule
        if own == 2 and tables.children[first + choice] == 2:
            return choice
    return -1


@kernel
def append(child: np.ndarray, length: int, source: np.ndarray, low: int, high: int) -> int:
    """Copy a slice to the child's end. A length past the limit stays past it."""
    if length + high - low <= layout.MAX_CODONS:
        for index in range(high - low):
            child[length + index] = source[low + index]
    return length + high - low


@kernel
def find_rule(program: Program, rule: int, low: int, high: int, random: np.ndarray) -> int:
    """A random codon of the slice that expands the rule, or -1."""
    matches, chosen = 0, -1
    for codon in range(low, high):
        if program.rule[codon] == rule:
            matches += 1
            if below(random, matches) == 0:
                chosen = codon
    return chosen


@kernel
def fingerprint(program: Program, steps: int, genome: np.ndarray) -> np.uint64:
    """A hash that is the same for sums and products in any order."""
    stack = program.pending
    top = 0
    for step in range(steps):
        op = program.op[step]
        if op <= layout.CUT:
            detail = (
                genome[program.codon[step]] if op == layout.CUT else np.int64(program.argument[step] * 4096)
            )
            stack[top] = mix(np.uint64(detail * 4 + op + 77))
            top += 1
        elif op < layout.ADD:
            stack[top - 1] = mix(np.uint64(stack[top - 1] + op))
        else:
            top -= 1
            left, right = stack[top - 1], stack[top]
            if op == layout.ADD:
                stack[top - 1] = left + right
            elif op == layout.MUL:
                stack[top - 1] = (left | 1) * (right | 1)
            else:
                stack[top - 1] = mix(np.uint64(left * 31 + right * 1021 + op))
    return mix(np.uint64(stack[0]))
