"""Ranking explainers over many runs."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

from xaikit.metrics.intervals import Estimate

LEAST_LEAD = 0.01


def over_seeds(groups: Sequence[np.ndarray]) -> Estimate:
    """The mean of the groups' means, with a 95% interval for what other seeds would give.

    A group holds one data set's score under each seed. Data sets are fixed, and count alike.
    """
    mean, error, freedom = _welch(groups)
    half = float(stdtrit(freedom, 0.975) * error)
    return Estimate(mean, mean - half, mean + half)


def p_value(groups: Sequence[np.ndarray]) -> float | None:
    """The two-sided t-test that goes with `over_seeds`, for a mean of 0. None where there is one seed."""
    mean, error, freedom = _welch(groups)
    if np.isinf(error):
        return None
    return float(2 * stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) correction for making all of these tests."""
    order = np.argsort(p_values, kind="stable")
    raised = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return raised.clip(max=1)[order.argsort()].tolist()


def is_ahead(a: Estimate, b: Estimate) -> bool:
    """The intervals do not overlap, and the lead is large enough to matter."""
    return a.low > b.high and a.mean - b.mean > LEAST_LEAD


def ranks(estimates: Mapping[str, Estimate]) -> dict[str, int]:
    """1, plus the number of others that are clearly ahead. The best comes first."""
    order = sorted(estimates, key=lambda name: -estimates[name].mean)
    return {name: 1 + sum(is_ahead(other, estimates[name]) for other in estimates.values()) for name in order}


def _welch(groups: Sequence[np.ndarray]) -> tuple[float, float, float]:
    """The mean of the groups' means, its standard error, and Satterthwaite's degrees of freedom."""
    mean = float(np.mean([group.mean() for group in groups]))
    seeds = np.array([len(group) for group in groups])
    if seeds.min() < 2:
        return mean, np.inf, 1.0
    variances = np.array([group.var(ddof=1) for group in groups]) / seeds
    if not variances.any():
        return mean, 0.0, 1.0
    freedom = 1 / ((variances / variances.sum()) ** 2 / (seeds - 1)).sum()
    return mean, float(np.sqrt(variances.sum())) / len(groups), float(freedom)
