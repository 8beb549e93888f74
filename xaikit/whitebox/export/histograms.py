"""Rows counted in round bins, so that a report can draw a table without holding any row's values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

_BINS = 30  # at most, between the 1st and 99th percentiles


def histogram(
    name: str,
    values: np.ndarray,
    thresholds: Sequence[float],
    actual: np.ndarray,
    is_exception: np.ndarray,
    *,
    has_classes: bool,
) -> dict[str, Any]:
    """The number of rows in each bin of one axis, for each actual class or bin of actual values.

    `actual` holds numbers, or the indices of classes. Rows on which the axis is undefined are left out.
    """
    defined = np.isfinite(values)
    values, actual = values[defined], actual[defined].astype(float)
    rows = pd.DataFrame(
        {
            "x": _bin_centres(values, thresholds, values if has_classes else actual),
            "actual": actual if has_classes else _bin_centres(actual, (), actual),
            "is_exception": is_exception[defined],
        }
    )
    counted = rows.value_counts(sort=False).sort_index().reset_index(name="rows")
    return {"name": name, "thresholds": list(thresholds), **counted.to_dict("list")}


def _bin_centres(values: np.ndarray, thresholds: Sequence[float], usual: np.ndarray) -> np.ndarray:
    """The bins span most of `usual`, and half as much again. No bin lies across a threshold."""
    if not len(values):
        return values
    low, high = np.quantile(usual, [0.01, 0.99])
    width = (high - low or abs(high) or 1.0) / _BINS
    unit = 10.0 ** math.floor(math.log10(max(width, 1e-12 * abs(high), 1e-300)))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= width)
    grid = np.arange(math.floor(low / step) - _BINS // 4, math.ceil(high / step) + _BINS // 4 + 1) * step
    beyond = [edge + side * step for edge in thresholds for side in (-1, 1) if not grid[0] < edge < grid[-1]]
    edges = np.unique([*grid, *thresholds, *beyond])
    centres = np.array([float(f"{centre:.13g}") for centre in edges[:-1] / 2 + edges[1:] / 2])
    binned = centres[np.searchsorted(edges[1:-1], values, side="right")]
    return np.where(np.isin(values, thresholds), values, binned)
