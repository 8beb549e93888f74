"""How well do one model's predictions match the labels, or another model's?"""

import numpy as np
import pandas as pd

from xaikit.data.tables.table import Task
from xaikit.metrics.intervals import Estimate, Scores


def row_errors(truth: np.ndarray, predicted: np.ndarray, task: Task) -> np.ndarray:
    if task == "classification":
        return (truth.astype(object) != predicted.astype(object)).astype(float)
    return (truth - predicted) ** 2


def score(truth: np.ndarray, predicted: np.ndarray, task: Task) -> Estimate:
    """Accuracy or R²."""
    if task == "classification":
        return Scores(1 - row_errors(truth, predicted, task)).estimate((0.0, 1.0))
    return skill(truth, predicted, task)


def skill(truth: np.ndarray, predicted: np.ndarray, task: Task) -> Estimate:
    """The share of a blind guess's error that is avoided: Cohen's kappa, or R². Guessing scores 0."""
    errors = row_errors(truth, predicted, task)
    if task == "classification":
        guessed = pd.Series(predicted).value_counts(normalize=True)
        blind = 1 - pd.Series(truth).map(guessed).fillna(0.0).to_numpy(dtype=float)
    else:
        blind = (truth - truth.mean()) ** 2
    if blind.mean() == 0:
        return Estimate(0.0, 0.0, 0.0)
    ratio = errors.mean() / blind.mean()
    # The delta method: the ratio varies as these scores do.
    found = Scores(1 - ratio - (errors - ratio * blind) / blind.mean()).estimate()
    return Estimate(float(1 - ratio), found.low, min(found.high, 1.0))
