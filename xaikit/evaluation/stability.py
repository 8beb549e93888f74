"""Does an explanation stay the same when it should?"""

import numpy as np

from xaikit.core.interface import Case

NUDGE = 0.05
"""How far a nearby row is, in standard deviations of each numeric feature."""


def nearby_rows(case: Case) -> np.ndarray:
    spread = np.ma.masked_invalid(case.background).std(axis=0).filled(0.0) * ~case.discrete
    moved = case.rows + NUDGE * spread * np.random.default_rng(case.seed).normal(size=case.rows.shape)
    # A model may be undefined past the values that it has met, such as below zero.
    met = np.vstack([case.background, case.rows])
    return moved.clip(np.fmin.reduce(met), np.fmax.reduce(met))


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each row that both have: 0 if the values are equal, 1 if they have nothing in common."""
    rows = min(len(a), len(b))
    a, b = a[:rows], b[:rows]
    size = (np.abs(a) + np.abs(b)).sum(axis=1)
    return np.abs(a - b).sum(axis=1) / np.where(size > 0, size, 1)
