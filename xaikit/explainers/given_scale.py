"""Do attributions from elsewhere belong to this model's output, on this scale?"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from xaikit.core.interface import Case, Explanation

ADDS_UP = 0.05
"""Contributions add up if the usual row misses its output by less than this share of the output's spread."""
CLOSE = 0.9
FEWEST_FOR_AN_OFFSET = 3
FEWEST_UNSIGNED = 20


def with_scale_checked(explanation: Explanation, case: Case) -> Explanation:
    """Contributions must add up to the output. Those that never go below 0 are importances instead."""
    if explanation.unit != "contribution":
        return explanation
    each = np.arange(len(case.rows))
    outputs, usual = case.model(case.rows)[each, case.outputs], case.model(case.background)[:, case.outputs]
    sums, gaps = explanation.values.sum(axis=1), outputs - usual.mean(axis=0)
    if _adds_up(sums, gaps, case.outputs, max(outputs.std(), usual.std(axis=0).mean())):
        return explanation
    if explanation.values.min() >= 0 and explanation.values.size >= FEWEST_UNSIGNED:
        return Explanation(explanation.values, "importance", method="computed elsewhere, without signs")
    return replace(explanation, doubt=_cause(sums, outputs, gaps, case))


def _adds_up(sums: np.ndarray, gaps: np.ndarray, outputs: np.ndarray, spread: float) -> bool:
    """Another background moves every sum of a class alike, which is no fault."""
    misses = sums - gaps
    for output in np.unique(outputs):
        if (own := outputs == output).sum() >= FEWEST_FOR_AN_OFFSET:
            misses[own] -= np.median(misses[own])
    return bool(np.median(np.abs(misses)) <= ADDS_UP * spread)


def _cause(sums: np.ndarray, outputs: np.ndarray, gaps: np.ndarray, case: Case) -> str:
    scale = case.model.scale
    if scale in ("probability", "log-odds"):
        name = "log-odds" if scale == "probability" else "probability"
        other = logit(outputs.clip(1e-12, 1 - 1e-12)) if scale == "probability" else expit(outputs)
        if len(sums) >= FEWEST_FOR_AN_OFFSET and _adds_up(sums, other, case.outputs, other.std()):
            return f'its values add up to the {name}, but the {scale} is explained; pass output="{name}"'
    if sums.any() and gaps.any():
        centred = (
            (sums, gaps) if len(sums) < FEWEST_FOR_AN_OFFSET else (sums - sums.mean(), gaps - gaps.mean())
        )
        sizes = [np.linalg.norm(one) or np.inf for one in centred]
        likeness, ratio = centred[0] @ centred[1] / sizes[0] / sizes[1], sizes[0] / sizes[1]
        if likeness < -CLOSE:
            return "its values add up to the opposite of the model's output, as if their signs were reversed"
        if likeness > CLOSE and not 0.5 < ratio < 2:
            times = f"{float(f'{ratio:.2g}'):,g}"
            return f"its values are on another scale: they add up to {times} times the model's output"
    return "its values do not add up to this model's output, as contributions must; are they another model's?"
