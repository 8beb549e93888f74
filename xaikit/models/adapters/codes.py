"""Finds columns of whole numbers that a model reads as codes, where nothing in the model says so."""

import numpy as np

from xaikit.core.errors import XaikitError
from xaikit.models.adapters.inputs import Feed
from xaikit.models.adapters.invariant import answers_for

NUDGE = 2.0**-20
"""As a share of the value: just enough to show in single precision."""
PROBED_ROWS = 64
STEEPER = 10
"""How many times the next nudge's effect the first one's must be, to count as a jump."""


def code_columns(feed: Feed, matrix: np.ndarray) -> list[str]:
    """The columns in which the model fails, or jumps, on both sides of a whole number.

    A threshold makes it jump on one side only. Values between codes would mean nothing to the model.
    """
    columns = feed.schema.columns
    whole = [
        j
        for j in feed.read
        if not feed.schema.discrete[j] and columns[j].dtype.kind in "iuf" and not (matrix[:, j] % 1 > 0).any()
    ]
    if not whole or feed.predictor.inputs.are_all_codes_known:
        return []
    low, high = np.fmin.reduce(matrix), np.fmax.reduce(matrix)
    rows = matrix[:PROBED_ROWS]
    unmoved = answers_for(feed, rows)

    def jumps(features: list[int], nudge: float) -> bool:
        moved, own = np.vstack([rows, rows]), rows[:, features]
        step = nudge * np.fmax(np.abs(own), 1)
        moved[:, features] = np.vstack([own + step, own + 2 * step]).clip(low[features], high[features])
        try:
            once, twice = np.split(answers_for(feed, moved), 2)
        except XaikitError:
            return True
        return has_jump(unmoved, once, twice, feed.predictor.tolerance)

    def among(features: list[int]) -> list[int]:
        if not (jumps(features, NUDGE) and jumps(features, -NUDGE)):
            return []
        half = len(features) // 2
        return among(features[:half]) + among(features[half:]) if half else features

    return [columns[j].name for j in among(whole)]


def has_jump(unmoved: np.ndarray, once: np.ndarray, twice: np.ndarray, tolerance: float) -> bool:
    """From the outputs for some rows, and for those rows nudged once and twice."""
    if unmoved.dtype.kind != "f":
        return bool((unmoved != once).any())
    rounding = STEEPER * tolerance * np.abs(unmoved).max()
    return not (np.abs(once - unmoved) <= STEEPER * np.abs(twice - once) + rounding).all()
