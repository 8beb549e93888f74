"""Sensitivity: read as slopes, does the explanation predict the output on nearby rows?"""

import numpy as np

from xaikit.core.check import Check
from xaikit.core.modality import LocalFit
from xaikit.core.runs import Run

LEAST_SIGNAL = 0.25
"""The most that the fit's own noise is allowed for: the true slopes keep this share of its square."""


class Sensitivity(Check):
    """The correlation of predicted and true changes, over the most that any slopes could reach."""

    title = "Sensitivity"
    bounds = (-1.0, 1.0)
    question = "sensitivity"
    best_answer = "local-slope"

    def fit(self, run: Run) -> LocalFit | None:
        if "local fit" not in run.memory:
            run.memory["local fit"] = None if run.subject is None else run.subject.local_fit()
        return run.memory["local fit"]

    def judges_answer(self, run: Run) -> np.ndarray | None:
        """(2, rows, features): the judge's own slopes, under two seeds."""
        return None if (fit := self.fit(run)) is None else fit.slopes

    def score(self, run: Run) -> np.ndarray | None:
        if (fit := self.fit(run)) is None:
            return None
        rows = len(run.explanation.values)
        halves, spreads = fit.slopes[:, :rows], fit.spreads[:rows]
        if run.explanation.unit == "importance":
            sizes = np.abs(run.explanation.values), *np.abs(halves * spreads)
            return agreement_with_slopes(*(size - size.mean(axis=1, keepdims=True) for size in sizes))
        return agreement_with_slopes(fit.read(run.explanation) * spreads, *(halves * spreads))


def agreement_with_slopes(claimed: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine between `claimed` and the true slopes, of which `first` and `second` are two estimates.

    Features move independently, so that is the ratio of the two correlations. The estimates' product
    gives the true slopes' length without their noise. NaN where the output does not move.
    """
    mean = (first + second) / 2
    square = np.maximum((first * second).sum(axis=1), LEAST_SIGNAL * (mean**2).sum(axis=1))
    length = np.sqrt(square) * np.linalg.norm(claimed, axis=1)
    cosine = np.divide((claimed * mean).sum(axis=1), length, out=np.zeros(len(mean)), where=length > 0)
    return np.where(square > 1e-20 * square.max(), cosine.clip(-1, 1), np.nan)
