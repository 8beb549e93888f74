"""Moves background rows so that they fit a row's kept features."""

from typing import Any, NamedTuple

import numpy as np

from xaikit.core.jit import njit
from xaikit.imputers.copula import CATEGORY, KNOTS, NUMBER, WIDEST_SCORE


class Layout(NamedTuple):
    """A copula as arrays. Its variables are listed block by block."""

    block_starts: np.ndarray
    column: np.ndarray
    kind: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    """A variable's latent inputs are those from `start` up to `stop`."""
    values: np.ndarray
    """(variables, KNOTS): a number's quantiles, or the categories."""
    limits: np.ndarray
    """(variables, 3): a number's least and greatest value, and whether it is whole."""
    mean: np.ndarray
    covariance: np.ndarray


class Donors(NamedTuple):
    """The background rows, whose values the removed features start from."""

    rows: np.ndarray
    centred: np.ndarray
    positions: np.ndarray
    """(donors, variables): a number's latent position, or the level of a category."""
    uniforms: np.ndarray
    """(donors, 2): all of a donor's categories draw on the same two, so that related ones change together."""


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def fill_in(
    layout: Any,
    donors: Any,
    row: np.ndarray,
    centred: np.ndarray,
    kept: np.ndarray,
    drawn: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each coalition in `kept`, and each of its donors in `drawn`, write a whole row into `out`.

    A number is shifted by the difference between what the row's and the donor's kept features predict
    for it. That is an exact draw where the latent inputs are Gaussian (Matheron's rule). A category is
    changed as seldom as the two predicted distributions allow.
    """
    count = drawn.shape[1]
    widest = 1
    for block in range(len(layout.block_starts) - 1):
        members = slice(layout.block_starts[block], layout.block_starts[block + 1])
        widest = max(widest, (layout.stop[members] - layout.start[members]).sum())
    inputs, factor = np.empty(widest, np.intp), np.empty((widest, widest))
    weights, predicted = np.empty((widest, count + 1)), np.empty((widest, count + 1))
    for place in range(len(kept)):
        for draw in range(count):
            for j in range(len(row)):
                out[place, draw, j] = row[j] if kept[place, j] else donors.rows[drawn[place, draw], j]
        for block in range(len(layout.block_starts) - 1):
            first, last, size, removed = layout.block_starts[block], layout.block_starts[block + 1], 0, 0
            for variable in range(first, last):
                removed += not kept[place, layout.column[variable]]
                for i in range(
                    layout.start[variable], layout.stop[variable] * kept[place, layout.column[variable]]
                ):
                    inputs[size], weights[size, count] = i, centred[i]
                    for draw in range(count):
                        weights[size, draw] = donors.centred[drawn[place, draw], i]
                    size += 1
            if size == 0 or removed == 0:
                continue
            _solve(layout.covariance, inputs, size, factor, weights)
            for variable in range(first, last):
                j, start = layout.column[variable], layout.start[variable]
                if kept[place, j]:
                    continue
                width = layout.stop[variable] - start
                for level in range(width):
                    predicted[level] = layout.mean[start + level]
                    for i in range(size):
                        slope = layout.covariance[start + level, inputs[i]]
                        for draw in range(count + 1):
                            predicted[level, draw] += slope * weights[i, draw]
                for draw in range(count):
                    donor = drawn[place, draw]
                    position, value = donors.positions[donor, variable], out[place, draw, j]
                    if layout.kind[variable] == NUMBER:
                        shift = predicted[0, count] - predicted[0, draw]
                        value = _shifted(layout.values, layout.limits, variable, value, position, shift)
                    else:
                        stay, choice = donors.uniforms[donor, 0], donors.uniforms[donor, 1]
                        level = _coupled(predicted, width, draw, int(position), stay, choice)
                        if layout.kind[variable] == CATEGORY:
                            value = value if level == int(position) else layout.values[variable, level]
                        elif level == 1:
                            value = np.nan
                        elif value != value:
                            value = layout.values[variable, 0]
                    out[place, draw, j] = value


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _solve(
    covariance: np.ndarray, inputs: np.ndarray, size: int, factor: np.ndarray, weights: np.ndarray
) -> None:
    """Replace `weights` by the inverse of the kept inputs' covariance times them, by Cholesky's method."""
    for i in range(size):
        for k in range(i + 1):
            rest = covariance[inputs[i], inputs[k]]
            for m in range(k):
                rest -= factor[i, m] * factor[k, m]
            factor[i, k] = rest / factor[k, k] if k < i else np.sqrt(max(rest, 1e-12))
        for k in range(i):
            for draw in range(weights.shape[1]):
                weights[i, draw] -= factor[i, k] * weights[k, draw]
        for draw in range(weights.shape[1]):
            weights[i, draw] /= factor[i, i]
    for i in range(size - 1, -1, -1):
        for draw in range(weights.shape[1]):
            weights[i, draw] /= factor[i, i]
        for k in range(i):
            for draw in range(weights.shape[1]):
                weights[k, draw] -= factor[i, k] * weights[i, draw]


@njit(cache=True, nogil=True, inline="always")
def _shifted(
    quantiles: np.ndarray, limits: np.ndarray, variable: int, value: float, position: float, shift: float
) -> float:
    moved = (
        value + _quantile(quantiles, variable, position + shift) - _quantile(quantiles, variable, position)
    )
    if moved != moved:
        return value
    moved = min(max(moved, limits[variable, 0]), limits[variable, 1])
    return np.rint(moved) if limits[variable, 2] else moved


@njit(cache=True, nogil=True, inline="always")
def _quantile(quantiles: np.ndarray, variable: int, score: float) -> float:
    place = min(max((score + WIDEST_SCORE) / (2 * WIDEST_SCORE), 0.0), 1.0) * (KNOTS - 1)
    below = min(int(place), KNOTS - 2)
    return quantiles[variable, below] + (place - below) * (
        quantiles[variable, below + 1] - quantiles[variable, below]
    )


@njit(cache=True, nogil=True, inline="always")
def _coupled(chances: np.ndarray, levels: int, draw: int, own: int, stay: float, choice: float) -> int:
    """The donor's level, or one that the row makes likelier. The row's chances are the last column."""
    wanted = chances.shape[1] - 1
    if stay * min(chances[own, draw], 1.0) <= max(chances[own, wanted], 0.0):
        return own
    total = 0.0
    for level in range(levels):
        total += max(min(chances[level, wanted], 1.0) - max(chances[level, draw], 0.0), 0.0)
    rest = choice * total
    for level in range(levels):
        rest -= max(min(chances[level, wanted], 1.0) - max(chances[level, draw], 0.0), 0.0)
        if rest < 0:
            return level
    return own
