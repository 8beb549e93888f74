"""Checks that need a white box, whose true inputs and Shapley values are known."""

from dataclasses import replace

import numpy as np

from xaikit.core.check import Check
from xaikit.core.interface import Case, Explanation
from xaikit.core.runs import Run
from xaikit.evaluation.checks.stability import distance


class Unread(Check):
    title = "Weight on unread inputs"
    higher_is_better = False

    def score(self, run: Run) -> np.ndarray | None:
        if run.reference is None or not run.reference.unread.any():
            return None
        return weight_on(run.explanation.comparable, run.reference.unread)


class ControlError(Check):
    title = "Control: error"
    higher_is_better = False
    scores_repeats = False

    def score(self, run: Run) -> np.ndarray | None:
        control = run.shared(_control, run)
        if run.reference is None or control is None or control.contributions is None:
            return None
        return distance(control.contributions, run.reference.values)

    def is_exact(self, run: Run) -> bool:
        """Shapley values are the reference's own, and give an unread input nothing."""
        return run.traits.shapley


class ControlUnread(ControlError):
    title = "Control: unread inputs"

    def score(self, run: Run) -> np.ndarray | None:
        if run.reference is None or not run.reference.unread.any():
            return None
        control = run.shared(_control, run)
        return None if control is None else weight_on(control.comparable, run.reference.unread)


def weight_on(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The share of each row's absolute values that falls on the chosen features."""
    total = np.abs(values).sum(axis=1)
    return np.abs(values[:, chosen]).sum(axis=1) / np.where(total > 0, total, 1)


def _control(case: Case, run: Run) -> Explanation | None:
    """The explainer's answer about the white box itself."""
    model = None if run.reference is None else run.reference.model
    if model is None or not (run.traits.model_agnostic and run.traits.check_rows):
        return None
    return run.explain(replace(case, model=model))
