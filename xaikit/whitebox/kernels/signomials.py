"""Fitting a nested signomial by Levenberg-Marquardt, with geodesic acceleration (Transtrum and Sethna 2012).

A signomial is a sum of terms, each a coefficient times powers of the inputs. Here a term may also be
multiplied by functions of further signomials. Sum 0 is the whole formula, and a sum comes before those in it.
"""

import math
from typing import NamedTuple

import numpy as np

from xaikit.whitebox.kernels import layout
from xaikit.whitebox.kernels.compiling import entry, kernel
from xaikit.whitebox.kernels.running import add_scaled, apply_function, copy, dot, fill, multiply

MAX_PARTS = 24  # terms, and likewise sums
MAX_FREE = 96

_FLOOR = 1e-28  # mean squared residuals below this are rounding
_PROBE = 0.1  # of a step: how far along it the curvature is measured
_PATIENCE = 6  # steps between two looks at the rate of progress


class Structure(NamedTuple):
    first_term: np.ndarray  # by sum, with one more at the end
    op: np.ndarray  # by sum: the function that is applied to it
    user: np.ndarray  # by sum: the term that it multiplies
    owner: np.ndarray  # by term: its sum
    numbers: np.ndarray  # each term's coefficient and exponents; then each sum's power, or its column
    free: np.ndarray  # the places of the numbers to fit, in order


class Rows(NamedTuple):
    logs: np.ndarray  # (positive inputs, rows), centred
    columns: np.ndarray  # (other inputs, rows)
    target: np.ndarray
    weight: np.ndarray


class Work(NamedTuple):
    terms: np.ndarray  # (MAX_PARTS, rows): each term's value
    totals: np.ndarray  # each sum's value
    factors: np.ndarray  # the function of each sum
    slopes: np.ndarray  # of the weighted fit in each sum
    jacobian: np.ndarray  # (MAX_FREE, rows)
    residuals: np.ndarray  # (3, rows): the current ones, a trial's, and a spare row
    matrices: np.ndarray  # (2, MAX_FREE, MAX_FREE): the Gram matrix, and its damped Cholesky factor
    vectors: np.ndarray  # (4, MAX_FREE): the numbers before a step, their units, the step, its correction


@entry
def fit(structure: Structure, rows: Rows, work: Work, steps: int, bar: float) -> float:
    """Improve the free numbers in place, and return the log of the weighted residuals' root mean square.

    It gives up early where its rate of progress will not take it below `bar`. `work` then describes the fit.
    """
    count = len(structure.free)
    residuals, trial = work.residuals[0], work.residuals[1]
    loss = earlier = _evaluate(structure, rows, work, residuals)
    damping = 0.01
    for step in range(steps if loss < math.inf else 0):
        _differentiate(structure, rows, work)
        for row in range(count):
            for column in range(row + 1):
                work.matrices[0, row, column] = dot(work.jacobian[row], work.jacobian[column])
        reached = math.inf
        for _ in range(8):
            reached = _try_step(structure, rows, work, damping * len(residuals) * math.exp(2 * loss))
            if reached < loss:
                break
            _move(structure, work, 0.0, 0.0)
            damping *= 6
        if not reached < loss:
            break
        gain, loss, damping = loss - reached, reached, max(damping / 4, 1e-6)
        copy(trial, residuals)
        if gain < 1e-5 or loss < 0.5 * math.log(2 * _FLOOR):
            break
        if step % _PATIENCE == _PATIENCE - 1:
            if earlier - loss < 0.004 or loss - 8 * (earlier - loss) > bar:
                break
            earlier = loss
    loss = _evaluate(structure, rows, work, residuals)
    _differentiate(structure, rows, work)
    return loss


@kernel
def _try_step(structure: Structure, rows: Rows, work: Work, damping: float) -> float:
    """Move the numbers by one damped step, and return the loss there."""
    count, velocity, acceleration = len(structure.free), work.vectors[2], work.vectors[3]
    residuals, trial = work.residuals[0], work.residuals[1]
    _factorise(work.matrices[0], work.matrices[1], count, damping)
    _solve(work, count, residuals, velocity)
    fill(acceleration, 0.0)
    _move(structure, work, _PROBE, 0.0)
    if not _evaluate(structure, rows, work, trial) < math.inf:
        return math.inf
    add_scaled(trial, -1.0, residuals)
    for free in range(count):
        add_scaled(trial, _PROBE * velocity[free], work.jacobian[free])
    _solve(work, count, trial, acceleration)
    is_gentle = dot(acceleration[:count], acceleration[:count]) < _PROBE**4 * dot(velocity[:count], velocity)
    _move(structure, work, 1.0, is_gentle / _PROBE**2)
    return _evaluate(structure, rows, work, trial)


@kernel
def _move(structure: Structure, work: Work, speed: float, bend: float) -> None:
    start, unit, velocity, acceleration = work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    for free in range(len(structure.free)):
        shift = unit[free] * (speed * velocity[free] + bend * acceleration[free]) if speed else 0.0
        structure.numbers[structure.free[free]] = start[free] + shift


@kernel
def _factorise(gram: np.ndarray, lower: np.ndarray, count: int, damping: float) -> None:
    """Cholesky's factor, with the reciprocals on its diagonal."""
    for row in range(count):
        for column in range(row + 1):
            value = gram[row, column] - dot(lower[row, :column], lower[column])
            if column < row:
                lower[row, column] = value * lower[column, column]
            else:
                lower[row, row] = 1 / math.sqrt(max(value, 0.0) + damping + 1e-14 * gram[row, row])


@kernel
def _solve(work: Work, count: int, residuals: np.ndarray, step: np.ndarray) -> None:
    lower = work.matrices[1]
    for row in range(count):
        step[row] = (dot(work.jacobian[row], residuals) - dot(step[:row], lower[row])) * lower[row, row]
    for row in range(count - 1, -1, -1):
        step[row] *= lower[row, row]
        add_scaled(step[:row], -step[row], lower[row, :row])


@kernel
def _evaluate(structure: Structure, rows: Rows, work: Work, residuals: np.ndarray) -> float:
    numbers, width, term_count = structure.numbers, 1 + len(rows.logs), len(structure.owner)
    for term in range(term_count):
        values, is_constant = work.terms[term], True
        fill(values, 0.0)
        for column in range(1, width):
            if numbers[term * width + column]:
                add_scaled(values, numbers[term * width + column], rows.logs[column - 1])
                is_constant = False
        if is_constant:
            fill(values, numbers[term * width])
        else:
            apply_function(layout.EXP, values)
            _scale(values, numbers[term * width])
    for part in range(len(structure.op) - 1, -1, -1):
        total, factor, op = work.totals[part], work.factors[part], structure.op[part]
        fill(total, 0.0)
        for term in range(structure.first_term[part], structure.first_term[part + 1]):
            add_scaled(total, 1.0, work.terms[term])
        if part:
            number = numbers[term_count * width + part]
            copy(rows.columns[int(number)] if op == layout.COLUMN else total, factor)
            if op == layout.POW:
                _raise(factor, number)
            elif op != layout.COLUMN:
                apply_function(op, factor)
            multiply(work.terms[structure.user[part]], factor, work.terms[structure.user[part]])
    for i in range(len(residuals)):
        residuals[i] = (rows.target[i] - work.totals[0, i]) * rows.weight[i]
    squares = dot(residuals, residuals)
    return 0.5 * math.log(squares / len(residuals) + _FLOOR) if squares < 1e200 else math.inf


@kernel
def _scale(values: np.ndarray, factor: float) -> None:
    for i in range(len(values)):
        values[i] *= factor


@kernel
def _raise(x: np.ndarray, power: float) -> None:
    """The powers 1 and -1 keep the sign. Any other is taken of the absolute value."""
    if power == -1:
        for i in range(len(x)):
            x[i] = 1 / x[i]
    elif power != 1:
        apply_function(layout.ABS, x)
        if power == 2 or power == 0.5:
            apply_function(layout.SQUARE if power == 2 else layout.SQRT, x)
        else:
            apply_function(layout.LOG, x)
            _scale(x, power)
            apply_function(layout.EXP, x)


@kernel
def _differentiate(structure: Structure, rows: Rows, work: Work) -> None:
    """Write the Jacobian at the numbers last evaluated. A coefficient moves in units of its own size."""
    numbers, width, term_count = structure.numbers, 1 + len(rows.logs), len(structure.owner)
    copy(rows.weight, work.slopes[0])
    for part in range(1, len(structure.op)):
        user, slope = structure.user[part], work.slopes[part]
        _log_slope(structure.op[part], numbers[term_count * width + part], work, part)
        outer, term = work.slopes[structure.owner[user]], work.terms[user]
        for i in range(len(slope)):
            product = slope[i] * outer[i] * term[i]
            slope[i] = product if abs(product) < 1e100 else 0.0
    for free in range(len(structure.free)):
        place, row = structure.free[free], work.jacobian[free]
        is_power, column = place >= term_count * width, place % width
        term = structure.user[place - term_count * width] if is_power else place // width
        multiply(work.slopes[structure.owner[term]], work.terms[term], row)
        work.vectors[0, free] = numbers[place]
        work.vectors[1, free] = 1.0 if is_power or column else numbers[place]
        if is_power:
            logs = work.residuals[2]
            copy(work.totals[place - term_count * width], logs)
            apply_function(layout.ABS, logs)
            apply_function(layout.LOG, logs)
            multiply(row, logs, row)
        elif column:
            multiply(row, rows.logs[column - 1], row)


@kernel
def _log_slope(op: int, power: float, work: Work, part: int) -> None:
    """The slope of the function over its value."""
    x, value, slope = work.totals[part], work.factors[part], work.slopes[part]
    if op == layout.SIN or op == layout.COS:
        copy(x, slope)
        apply_function(layout.SIN + layout.COS - op, slope)
    for i in range(len(x)):
        if op == layout.POW:
            slope[i] = power / x[i]
        elif op == layout.EXP:
            slope[i] = 1.0
        elif op == layout.LOG:
            slope[i] = 1 / (x[i] * value[i])
        elif op == layout.SIN or op == layout.COS:
            slope[i] = (slope[i] if op == layout.SIN else -slope[i]) / value[i]
        elif op == layout.TANH:
            slope[i] = 1 / value[i] - value[i]
        elif op == layout.ATAN:
            slope[i] = 1 / ((1 + x[i] * x[i]) * value[i])
        else:
            slope[i] = (1 if op == layout.ASIN else -1) / (math.sqrt(1 - x[i] * x[i]) * value[i])
