"""Does an explanation stay the same when it should?"""

from dataclasses import replace

import numpy as np

from xaikit.core.check import Check
from xaikit.core.interface import Case
from xaikit.core.runs import Run

NUDGE = 0.05
"""How far a nearby row is, in standard deviations of each numeric feature."""


class SeedStability(Check):
    title = "Stability over seeds"

    def score(self, run: Run) -> np.ndarray | None:
        if run.explanation.deterministic:
            return np.ones(len(run.case.rows))
        return 1 - distance(run.explanation.comparable, run.repeats[0].comparable) if run.repeats else None


class NearbyStability(Check):
    title = "Stability nearby"
    inputs = ("table",)
    scores_repeats = False

    def score(self, run: Run) -> np.ndarray | None:
        if not run.traits.check_rows:
            return None
        moved = run.explain(replace(run.case, rows=run.shared(nearby_rows)))
        return 1 - distance(run.explanation.comparable, moved.comparable)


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
