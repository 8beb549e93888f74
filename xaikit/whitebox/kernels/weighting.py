"""Scoring a program as a weighted sum of its terms, with the weights and inner constants solved.

Under a link, such as y = 1/(weighted sum), the first solve works on the transformed target, which makes the
problem linear. Gauss-Newton steps on the true residual follow, for programs that come close to the `bar`.
"""

import math

import numpy as np

from xaikit.whitebox.kernels import elementary, layout
from xaikit.whitebox.kernels.compiling import kernel
from xaikit.whitebox.kernels.layout import Program, Sample, Scratch
from xaikit.whitebox.kernels.running import add_scaled, copy, dot, fill, multiply, run, subtree_start

FLOOR = 1e-22  # mean squared residuals below this are rounding; the weighted target has variance 1


@kernel
def score_sum(
    form: int, program: Program, steps: int, genome: np.ndarray, sample: Sample, work: Scratch, bar: float
) -> float:
    above, count = _find_terms(form, program, steps, work.spans)
    consts = 0
    for step in range(steps):
        consts += program.op[step] == layout.CONST
    if count > layout.MAX_TERMS or consts > layout.MAX_CONSTS:
        return math.inf
    best = math.inf
    for attempt in range(12):
        if attempt == 0:
            _run_terms(program, genome, sample, work, count)
            _linearise_at_target(form, sample, work, above)
        tuned = consts if attempt else 0
        _write_design(program, genome, sample, work, above, count, tuned)
        if not _least_squares(work.design, 1 + count + tuned, work.gram, work.solution):
            break
        if tuned:
            unknown = count + 1
            for step in range(steps):
                if program.op[step] == layout.CONST:
                    program.argument[step] += work.solution[unknown]
                    unknown += 1
            _run_terms(program, genome, sample, work, count)
        loss = _linearise_at_fit(form, sample, work, above, count)
        if not loss < best:
            break
        gain, best = best - loss, loss
        copy(work.solution, work.weights)
        for step in range(steps if tuned else 0):
            if program.op[step] == layout.CONST and abs(program.argument[step]) < 1e9:
                genome[program.codon[step]] = int(program.argument[step] / layout.CONST_UNIT)
        # The closer the rivals fit, the more a law with a wrong constant lags behind them at first.
        hope = (max(1.0, -1 - bar) if consts else 0.25) if attempt == 0 else 3 * gain
        if (form == layout.SUM and not consts) or gain < 2e-3 or loss - hope > bar:
            break
    return best


@kernel
def _find_terms(form: int, program: Program, steps: int, spans: np.ndarray) -> tuple[int, int]:
    """Split the program at its outer sums. Returns how many terms are above the line, and how many in all."""
    pending = program.pending
    pending[0], waiting = steps - 1, 1
    line = steps
    if form == layout.RATIO:
        line = subtree_start(program, steps - 2)
        pending[0], pending[1], waiting = steps - 2, line - 1, 2
    above = count = 0
    while waiting:
        waiting -= 1
        last = pending[waiting]
        if program.op[last] == layout.ADD or program.op[last] == layout.SUB:
            pending[waiting], pending[waiting + 1] = last - 1, subtree_start(program, last - 1) - 1
            waiting += 2
        else:
            spans[count, 0], spans[count, 1] = subtree_start(program, last), last + 1
            above += last < line
            count += 1
    return above, count


@kernel
def _run_terms(program: Program, genome: np.ndarray, sample: Sample, work: Scratch, count: int) -> None:
    for term in range(count):
        run(program, work.spans[term, 0], work.spans[term, 1], genome, sample.columns, work.stack)
        copy(work.stack[0], work.terms[term])


@kernel
def _linearise_at_target(form: int, sample: Sample, work: Scratch, above: int) -> None:
    """Set the slope of the weighted fit in each sum (`vectors[0]` and `[1]`), and the response (`[2]`)."""
    slope, slope_below, response = work.vectors[0], work.vectors[1], work.vectors[2]
    y, weight = sample.target, sample.weight
    if form == layout.RATIO:
        first_below = work.terms[above]
        for i in range(len(y)):
            slope[i] = weight[i] / first_below[i]
            slope_below[i] = -y[i] * slope[i]
            response[i] = y[i] * weight[i]
    else:  # the same for every program, so Python has worked it out
        copy(sample.basis[0, 0], slope)
        copy(sample.basis[0, 1], response)


@kernel
def _linearise_at_fit(form: int, sample: Sample, work: Scratch, above: int, count: int) -> float:
    """The same about the current fit, whose loss is returned."""
    slope, slope_below, response, total = work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    y, weight, fit = sample.target, sample.weight, work.stack[0]
    rows = len(y)
    fill(total, work.solution[0])
    for term in range(above):
        add_scaled(total, work.solution[term + 1], work.terms[term])
    if form == layout.LOGISTIC:
        loss = 0.0
        for i in range(rows):
            chance = 0.002 + 0.996 / (1 + math.exp(-total[i]))  # no wrong label may cost without limit
            loss -= math.log(chance if y[i] else 1 - chance)
            spread = math.sqrt(chance * (1 - chance))
            slope[i] = (chance - 0.002) * (0.998 - chance) / spread
            response[i] = slope[i] * total[i] + (y[i] - chance) / spread
        return loss / rows
    if form == layout.SUM:
        copy(total, fit)
    elif form == layout.EXP_SUM:
        copy(total, fit)
        elementary.exp(fit)
        multiply(weight, fit, slope)
    elif form == layout.INVERSE_SUM:
        for i in range(rows):
            fit[i] = 1 / total[i]
            slope[i] = -weight[i] * fit[i] * fit[i]
    elif form == layout.ROOT_SUM:
        for i in range(rows):
            fit[i] = math.sqrt(max(total[i], 1e-6 * y[i] * y[i]))
            slope[i] = 0.5 * weight[i] / max(fit[i], 0.3 * abs(y[i]) + 1e-100)
    elif form == layout.INVERSE_ROOT_SUM:
        for i in range(rows):
            fit[i] = 1 / math.sqrt(abs(total[i]))
            slope[i] = -0.5 * weight[i] * fit[i] / total[i]
    else:
        first_below = work.terms[above]
        copy(first_below, slope)
        for term in range(above + 1, count):
            add_scaled(slope, work.solution[term + 1], work.terms[term])
        for i in range(rows):
            inverse = 1 / slope[i]
            fit[i] = total[i] * inverse
            slope[i] = weight[i] * inverse
            slope_below[i] = -fit[i] * slope[i]
            total[i] = fit[i] * first_below[i]
    squares = 0.0
    for i in range(rows):
        residual = (y[i] - fit[i]) * weight[i]
        response[i] = residual + slope[i] * total[i]
        squares += residual * residual
    return 0.5 * math.log(squares / rows + FLOOR)


@kernel
def _write_design(
    program: Program, genome: np.ndarray, sample: Sample, work: Scratch, above: int, count: int, consts: int
) -> None:
    """One row for the intercept, each term and each constant to tune, and then the response."""
    design = work.design
    copy(work.vectors[0], design[0])
    unknown = count + 1
    for term in range(count):
        slope = work.vectors[0] if term < above else work.vectors[1]
        multiply(work.terms[term], slope, design[term + 1])
        low, high = work.spans[term, 0], work.spans[term, 1]
        for step in range(low, high if consts else low):
            if program.op[step] == layout.CONST:
                value = program.argument[step]
                nudge = 1e-7 * abs(value) + 1e-10
                program.argument[step] = value + nudge
                run(program, low, high, genome, sample.columns, work.stack)
                program.argument[step] = value
                scale = (1.0 if term == above else work.solution[term + 1]) / nudge
                nudged, plain, into = work.stack[0], work.terms[term], design[unknown]
                for i in range(len(into)):
                    into[i] = (nudged[i] - plain[i]) * scale * slope[i]
                unknown += 1
    if above < count:
        fill(design[above + 1], 0.0)  # the first term below the line keeps the weight 1
    copy(work.vectors[2], design[unknown])


@kernel
def _least_squares(design: np.ndarray, unknowns: int, gram: np.ndarray, solution: np.ndarray) -> bool:
    """Solve by Cholesky. An unknown that adds nothing to the earlier ones gets 0."""
    for row in range(unknowns + 1):
        for column in range(min(row + 1, unknowns)):
            product = value = dot(design[row], design[column])
            for k in range(column):
                value -= gram[row, k] * gram[column, k]
            if column < row:
                gram[row, column] = value * gram[column, column]
            elif not product < 1e250:
                return False
            else:
                gram[row, row] = 1 / math.sqrt(value) if value > 1e-11 * product else 0.0
    for row in range(unknowns - 1, -1, -1):
        value = gram[unknowns, row]
        for k in range(row + 1, unknowns):
            value -= gram[k, row] * solution[k]
        solution[row] = value * gram[row, row]
    return True


@kernel
def score_term(program: Program, steps: int, genome: np.ndarray, sample: Sample, work: Scratch) -> float:
    """Minus the log-likelihood a row that the program would add to a sum already fitted (a score test)."""
    run(program, 0, steps, genome, sample.columns, work.stack)
    term = work.stack[1]
    gain = 0.0
    for output in range(len(sample.basis)):
        basis = sample.basis[output]
        multiply(work.stack[0], basis[0], term)
        whole = novel = dot(term, term)
        for known in range(2, len(basis)):
            novel -= dot(term, basis[known]) ** 2
        if not whole < 1e250:
            return math.inf
        if novel > 1e-9 * whole:
            gain += dot(term, basis[1]) ** 2 / novel
    return -0.5 * gain / len(term)
