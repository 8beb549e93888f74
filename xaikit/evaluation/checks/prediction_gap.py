"""The prediction gap on important and unimportant features, as OpenXAI defines it.

Dai, Upadhyay, Aïvodji, Bach and Lakkaraju (2022), "Fairness via Explanation Quality".
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from xaikit.core.check import Check
from xaikit.core.interface import Case
from xaikit.core.runs import Run
from xaikit.evaluation.checks.perturbations import output_unit, perturbed, places_by_size
from xaikit.models.walks import explained_outputs

SAMPLES, NOISE, TOP_SHARE = 100, 0.1, 0.25


@dataclass(frozen=True)
class PredictionGap(Check):
    """The output's mean absolute change under normal noise on the top features, or on all the others."""

    title: str
    higher_is_better: bool
    """True moves the top features."""
    bounds = None
    unit_free = True
    inputs = ("table",)
    default = False
    question = "sensitivity"

    def score(self, run: Run) -> np.ndarray:
        case, count = run.case, len(run.case.rows)
        is_top = places_by_size(run.explanation.comparable, case.seed) < ceil(TOP_SHARE * len(case.features))
        points = np.where(is_top == self.higher_is_better, run.shared(noisy_rows)[:, :count], case.rows)
        points = np.concatenate([case.rows[None], points]).reshape(-1, len(case.features))
        outputs = explained_outputs(case.model, points, np.tile(case.outputs, SAMPLES + 1)).reshape(-1, count)
        return np.abs(outputs[1:] - outputs[0]).mean(axis=0) / output_unit(case)


important, unimportant = PredictionGap("PGI", True), PredictionGap("PGU", False)


def noisy_rows(case: Case) -> np.ndarray:
    rng = np.random.default_rng([case.seed, 3])
    return perturbed(case, rng.normal(0, NOISE, (SAMPLES, *case.rows.shape)), rng)
