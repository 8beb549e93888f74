"""Does an explanation stay the same when it should?"""

from dataclasses import replace

import numpy as np

from xaikit.core.check import Check
from xaikit.core.interface import Case, Traits
from xaikit.core.runs import REPEAT_ROWS, Run, first_rows, other_seeds, run_explainer
from xaikit.models.groups import feature_of_columns

MOST_TURNS = 32
NUDGE = 0.05
"""How far a nearby row is, in standard deviations of each numeric feature."""


class SeedStability(Check):
    title = "Stability over seeds"
    bounds = (-1.0, 1.0)

    def score(self, run: Run) -> np.ndarray | None:
        if run.explanation.deterministic:
            return np.ones(len(run.case.rows))
        if not run.repeats:
            return None
        again = run.repeats[0]
        if Traits.check_rows <= len(again.values) < len(run.case.rows):
            # Every row gets its audit, unless the explainer has said that it is slow.
            again = run_explainer(run.explainer, replace(run.case, seed=other_seeds(run.case.seed, 1)[0]))
        return likeness(run.explanation.comparable, again.comparable)

    def is_exact(self, run: Run) -> bool:
        return run.explanation.deterministic


class NearbyStability(Check):
    title = "Stability nearby"
    bounds = (-1.0, 1.0)
    inputs = ("table",)

    def score(self, run: Run) -> np.ndarray | None:
        if not run.traits.check_rows:
            return None
        case = first_rows(run.case, REPEAT_ROWS) if run.is_repeat else run.case
        moved = run.explain(replace(case, rows=run.shared(nearby_rows)[: len(case.rows)]))
        return likeness(run.explanation.comparable, moved.comparable)


def nearby_rows(case: Case) -> np.ndarray:
    spread = np.ma.masked_invalid(case.background).std(axis=0).filled(0.0) * ~case.discrete
    spread *= np.bincount(feature_of_columns(case)) == 1  # the next code of a group is no small change
    moved = case.rows + NUDGE * spread * np.random.default_rng(case.seed).normal(size=case.rows.shape)
    # A model may be undefined past the values that it has met, such as below zero.
    met = np.vstack([case.background, case.rows])
    return moved.clip(np.fmin.reduce(met), np.fmax.reduce(met))


def likeness(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each row that both have: 1 if the values are equal, and on average 0 if they are unrelated.

    Their distance is set against what it would be if `b`'s values belonged to other features.
    """
    own, features = distance(a, b), a.shape[1]
    turns = np.unique(np.linspace(0, features, MOST_TURNS, endpoint=False).astype(int))
    chance = np.mean([distance(a, np.roll(b, turn, axis=1)) for turn in turns], axis=0) if features > 1 else 1
    return np.where(own > 0, 1 - own / np.maximum(chance, 1e-300), 1).clip(-1, 1)


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each row that both have: 0 if the values are equal, 1 if they have nothing in common."""
    rows = min(len(a), len(b))
    a, b = a[:rows], b[:rows]
    size = (np.abs(a) + np.abs(b)).sum(axis=1)
    return np.abs(a - b).sum(axis=1) / np.where(size > 0, size, 1)
