"""The largest change in an explanation when its row moves a little, as Quantus defines it.

The three checks read the same nearby rows, which each explainer explains in one call.
"""

from dataclasses import replace

import numpy as np

from xaikit.core.check import Check
from xaikit.core.interface import Case
from xaikit.core.runs import Run, run_explainer
from xaikit.evaluation.checks.perturbations import output_unit, perturbed

SAMPLES, RADIUS, MOST_ROWS = 20, 0.2, 100
EPS = 1e-6
"""Stands in for a divisor of 0."""


class MaxSensitivity(Check):
    """Yeh et al. (2019), "On the (In)fidelity and Sensitivity of Explanations"."""

    title = "Max-sensitivity"
    bounds = None
    unit_free = True
    higher_is_better = False
    inputs = ("table",)
    default = False
    scores_repeats = False
    question = "sensitivity"

    def score(self, run: Run) -> np.ndarray | None:
        if not run.traits.check_rows:
            return None
        moved = run.shared(_explained_nearby, run)
        count = moved.shape[1]
        return np.fmax.reduce(self.ratios(run, run.explanation.values[:count], moved, count))

    def ratios(self, run: Run, own: np.ndarray, moved: np.ndarray, count: int) -> np.ndarray:
        """(samples, rows), with NaN for a sample that does not count."""
        length = _length(own)
        return _length(own - moved) / np.where(length > 0, length, np.nan)


class RelativeInputStability(MaxSensitivity):
    """Agarwal et al. (2022), "Rethinking Stability for Attribution-based Explanations"."""

    title = "RIS"

    def ratios(self, run: Run, own: np.ndarray, moved: np.ndarray, count: int) -> np.ndarray:
        outputs, causes = _outputs_nearby(run)[:, :count], self.causes(run, count)
        ratios = _relative_change(own, moved) / np.where(causes > 0, causes, EPS)
        return np.where(outputs[1:].argmax(axis=2) == outputs[0].argmax(axis=1), ratios, np.nan)

    def causes(self, run: Run, count: int) -> np.ndarray:
        return _relative_change(run.case.rows[:count], run.shared(nearby_samples)[:, :count])


class RelativeOutputStability(RelativeInputStability):
    """Agarwal et al. (2022), "Rethinking Stability for Attribution-based Explanations"."""

    title = "ROS"

    def causes(self, run: Run, count: int) -> np.ndarray:
        outputs = _outputs_nearby(run)[:, :count]
        return _length(outputs[1:] - outputs[0]) / output_unit(run.case)


def nearby_samples(case: Case) -> np.ndarray:
    """(samples, rows, features), under uniform noise."""
    rng = np.random.default_rng([case.seed, 4])
    return perturbed(case, rng.uniform(-RADIUS, RADIUS, (SAMPLES, *case.rows[:MOST_ROWS].shape)), rng)


def _explained_nearby(case: Case, run: Run) -> np.ndarray:
    samples = run.shared(nearby_samples)[:, : run.traits.check_rows]
    outputs = np.tile(case.outputs[: samples.shape[1]], len(samples))
    nearby = replace(case, rows=samples.reshape(len(outputs), -1), outputs=outputs)
    return run_explainer(run.explainer, nearby).values.reshape(samples.shape)


def _outputs_nearby(run: Run) -> np.ndarray:
    """(1 + samples, rows, outputs), beginning with the rows' own. The model remembers the batch."""
    points = np.concatenate([run.case.rows[None, :MOST_ROWS], run.shared(nearby_samples)])
    return run.case.model(points.reshape(-1, points.shape[2])).reshape(*points.shape[:2], -1)


def _relative_change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return _length(np.nan_to_num((before - after) / np.where(before == 0, EPS, before)))


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...j,...j->...", vectors, vectors))
