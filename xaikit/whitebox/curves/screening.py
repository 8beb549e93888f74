"""Which shapes and pairs are worth an exact trial. The gains are rough: they come from sums at the knots."""

from collections.abc import Iterator

import numpy as np

from xaikit.whitebox.curves.inputs import FLAT, Input, Shape
from xaikit.whitebox.curves.objective import Fit
from xaikit.whitebox.curves.terms import Factor, Term

_BEND_DISCOUNT = 0.75  # of a shape's gain, for each inner knot
_PAIRED_INPUTS = 12
_OUTPUTS = 3  # the worst-fitted classes that pairs are screened on


def promising_shapes(term: Term, fit: Fit, count: int) -> list[tuple[float, Shape]]:
    """Shapes to add to a term, with their gains: the best few in turn, and a move for each of its knots."""
    source, factor = term.input, 1.0 if term.factor is None else term.factor.at_rows
    sums = source.shares @ np.vstack([fit.residuals * factor, fit.variances.mean(axis=0) * factor**2]).T
    root = np.sqrt(sums[:, -1] + 1e-9 * sums[:, -1].sum() + 1e-300)
    shapes, residuals = source.shape_values * root, sums[:, :-1] / root[:, None]
    known = np.linalg.qr((np.array([source.at_knots(shape) for shape in {FLAT, *term.shapes}]) * root).T)[0]
    floor = 1e-6 * np.einsum("sk,sk->s", shapes, shapes) + fit.ridge * 0.01
    shapes = shapes - shapes @ known @ known.T
    discount, best = _BEND_DISCOUNT**source.shape_bends, []
    for turn in range(count):
        sizes = np.einsum("sk,sk->s", shapes, shapes) + floor
        gains = ((shapes @ residuals) ** 2).sum(axis=1) / sizes * discount
        if not turn and term.shapes and not source.is_category:
            gain_of = dict(zip(source.shapes, gains.tolist(), strict=True))
            for shape in term.shapes:
                if moves := [
                    (gain_of[move], _like(move, shape)) for move in _moves(shape) if move in gain_of
                ]:
                    best.append(max(moves))
        top = int(gains.argmax())
        best.append((float(gains[top]), source.shapes[top]))
        shapes = shapes - np.outer(shapes @ shapes[top], shapes[top] / sizes[top])
    return best


def _moves(shape: Shape) -> list[Shape]:
    low, high = sorted(shape)
    return [(low - 1, high), (low + 1, high), (low, high - 1), (low, high + 1)] if shape != FLAT else []


def _like(rising: Shape, other: Shape) -> Shape:
    return rising if other[0] < other[1] else (rising[1], rising[0])


def promising_pairs(
    inputs: list[Input], mains: dict[Input, Factor], taken: set[frozenset[Input]], fit: Fit, count: int
) -> list[Term]:
    """The best pairs of inputs, each with its factor either way up. `mains` has the strongest first."""
    sources = list(dict.fromkeys([*mains, *inputs]))[:_PAIRED_INPUTS]
    factors = [factor for source in sources for factor in _factors(source, mains.get(source))]
    variances = fit.variances.mean(axis=0) + 1e-300
    values = np.array([factor.at_rows for factor in factors])
    values -= (values @ variances / variances.sum())[:, None]
    worst = np.argsort(-(fit.residuals**2).sum(axis=1), kind="stable")[:_OUTPUTS]
    stacked = np.vstack([values**2 * variances, *(values * own for own in fit.residuals[worst])]).T.copy()
    best: dict[frozenset[Input], tuple[float, Factor, Input, Shape]] = {}
    for source in inputs:
        masses, *residuals = np.hsplit(source.shares @ stacked, 1 + len(worst))
        simple = np.flatnonzero(source.shape_bends < 2)
        mass = source.shares @ variances
        shapes = source.shape_values[simple] - (source.shape_values[simple] @ mass / mass.sum())[:, None]
        gains = sum((shapes @ own) ** 2 for own in residuals) / (shapes**2 @ masses + 0.05 * fit.ridge)
        gains *= (_BEND_DISCOUNT ** source.shape_bends[simple])[:, None]
        for factor, gain, shape in zip(
            factors, gains.max(axis=0).tolist(), gains.argmax(axis=0), strict=True
        ):
            pair = frozenset((source, factor.input))
            if len(pair) == 2 and pair not in taken and (pair not in best or gain > best[pair][0]):
                best[pair] = gain, factor, source, source.shapes[simple[shape]]
    ranked = sorted(best.values(), key=lambda trial: -trial[0])[:count]
    return [
        Term(source, either, (FLAT, shape) if source.is_category else (FLAT, shape, (shape[1], shape[0])))
        for _, factor, source, shape in ranked
        for either in (factor, _upside_down(factor))
    ]


def _factors(source: Input, main: Factor | None) -> Iterator[Factor]:
    """The input's own curve, from 0 to 1, and some plain shapes."""
    last = len(source.knots) - 1
    if source.is_category:
        shapes = list(main.shapes if main and last > 2 else source.shapes)[:3]
    else:
        shapes = [(0, last), *([(0, last // 2), (last // 2, last)] if last > 1 else [])]
    yield from (Factor(source, (shape,), (1.0,)) for shape in shapes)
    if main and (len(main.shapes) > 1 or main.shapes[0] not in shapes) and (span := np.ptp(main.at_knots)):
        weights = np.array([-main.at_knots.min(), *main.weights]) / span
        count = int(weights[0] == 0)
        yield Factor(source, (FLAT, *main.shapes)[count:], tuple(weights[count:].tolist()))


def _upside_down(factor: Factor) -> Factor:
    """1 - factor."""
    if len(factor.shapes) == 1 and not factor.input.is_category and factor.weights == (1.0,):
        return Factor(factor.input, (factor.shapes[0][::-1],), (1.0,))
    weights = {FLAT: 0.0} | {
        shape: -weight for shape, weight in zip(factor.shapes, factor.weights, strict=True)
    }
    weights[FLAT] += 1
    return Factor(factor.input, tuple(weights), tuple(weights.values()))
