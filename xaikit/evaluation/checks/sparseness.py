"""Chalasani et al. (2020), "Concise Explanations of Neural Networks using Adversarial Training"."""

import numpy as np

from xaikit.core.check import Check
from xaikit.core.runs import Run


class Sparseness(Check):
    """The Gini index of the absolute values: 0 if all are equal, and near 1 if one feature has it all.

    It says how short an answer is to read, and not whether it is right.
    """

    title = "Sparseness"
    default = False
    question = "reliance"

    def score(self, run: Run) -> np.ndarray:
        sizes = np.sort(np.abs(run.explanation.comparable), axis=1)
        count, total = sizes.shape[1], sizes.sum(axis=1)
        return sizes @ (2 * np.arange(count) - count + 1) / (count * np.where(total > 0, total, 1))
