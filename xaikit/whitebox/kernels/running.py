"""Running a program on all rows of a sample at once."""

import math

import numpy as np

from xaikit.whitebox.kernels import elementary, layout
from xaikit.whitebox.kernels.compiling import kernel
from xaikit.whitebox.kernels.layout import Program


@kernel
def run(
    program: Program, low: int, high: int, genome: np.ndarray, columns: np.ndarray, stack: np.ndarray
) -> None:
    """Leave the value of the steps from `low` up to `high` in `stack[0]`."""
    rows = columns.shape[1]
    top = 0
    for step in range(low, high):
        op = program.op[step]
        if op == layout.COLUMN:
            copy(columns[int(program.argument[step])], stack[top])
            top += 1
        elif op <= layout.CUT:
            if op == layout.CUT and top:  # a cut is the value that its left neighbour has on one row
                program.argument[step] = stack[top - 1, genome[program.codon[step]] % rows]
            fill(stack[top], program.argument[step])
            top += 1
        elif op < layout.ADD:
            apply_function(op, stack[top - 1])
        else:
            top -= 1
            _binary(op, stack[top - 1], stack[top])


@kernel
def apply_function(op: int, x: np.ndarray) -> None:
    if op == layout.SQUARE:
        for i in range(len(x)):
            x[i] *= x[i]
    elif op == layout.SQRT:
        for i in range(len(x)):
            x[i] = math.sqrt(x[i])
    elif op == layout.EXP:
        elementary.exp(x)
    elif op == layout.LOG:
        elementary.log(x)
    elif op in (layout.SIN, layout.COS):
        elementary.sin(x, math.pi / 2 if op == layout.COS else 0.0)
    elif op in (layout.ASIN, layout.ACOS):
        for i in range(len(x)):
            x[i] = math.asin(x[i]) if op == layout.ASIN else math.acos(x[i])
    elif op == layout.ATAN:
        for i in range(len(x)):
            x[i] = math.atan(x[i])
    elif op == layout.TANH:
        for i in range(len(x)):
            x[i] = math.tanh(x[i])
    else:
        for i in range(len(x)):
            x[i] = -x[i] if op == layout.NEG else abs(x[i]) if op == layout.ABS else 1.0 * (x[i] == 0)


@kernel
def _binary(op: int, x: np.ndarray, y: np.ndarray) -> None:
    if op <= layout.SUB:
        add_scaled(x, 1.0 if op == layout.ADD else -1.0, y)
    elif op == layout.MUL:
        for i in range(len(x)):
            x[i] *= y[i]
    elif op == layout.DIV:
        for i in range(len(x)):
            x[i] /= y[i]
    elif op == layout.POW:
        for i in range(len(x)):
            x[i] = x[i] ** y[i]
    elif op <= layout.MAX:
        for i in range(len(x)):
            x[i] = y[i] if (y[i] < x[i]) == (op == layout.MIN) and x[i] == x[i] else x[i]
    elif op <= layout.NE:
        less = op in (layout.LT, layout.LE, layout.NE)
        equal = op in (layout.LE, layout.GE, layout.EQ)
        more = op in (layout.GT, layout.GE, layout.NE)
        for i in range(len(x)):
            x[i] = (less & (x[i] < y[i])) | (equal & (x[i] == y[i])) | (more & (x[i] > y[i]))
    else:
        needed = 2 if op == layout.AND else 1
        for i in range(len(x)):
            x[i] = (x[i] != 0) + (y[i] != 0) >= needed


@kernel
def subtree_start(program: Program, last: int) -> int:
    """The first step of the subtree whose last step is given."""
    step, wanted = last + 1, 1
    while wanted:
        step -= 1
        wanted += (program.op[step] > layout.CUT) + (program.op[step] >= layout.ADD) - 1
    return step


@kernel
def copy(source: np.ndarray, into: np.ndarray) -> None:
    for i in range(len(source)):
        into[i] = source[i]


@kernel
def fill(into: np.ndarray, value: float) -> None:
    for i in range(len(into)):
        into[i] = value


@kernel
def multiply(x: np.ndarray, y: np.ndarray, into: np.ndarray) -> None:
    for i in range(len(x)):
        into[i] = x[i] * y[i]


@kernel
def add_scaled(into: np.ndarray, scale: float, x: np.ndarray) -> None:
    for i in range(len(x)):
        into[i] += scale * x[i]


@kernel
def dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total
