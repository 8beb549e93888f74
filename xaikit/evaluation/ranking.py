"""Ranking explainers over many runs."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import stdtrit

from xaikit.metrics.intervals import Estimate

LEAST_LEAD = 0.01


def over_seeds(groups: Sequence[np.ndarray]) -> Estimate:
    """The mean of the groups' means, with a 95% interval for what other seeds would give.

    A group holds one data set's score under each seed. Data sets are fixed, and count alike.
    """
    mean = float(np.mean([group.mean() for group in groups]))
    seeds = np.array([len(group) for group in groups])
    if seeds.min() < 2:
        return Estimate(mean, -np.inf, np.inf)
    variances = np.array([group.var(ddof=1) for group in groups]) / seeds
    if not variances.any():
        return Estimate(mean, mean, mean)
    freedom = 1 / ((variances / variances.sum()) ** 2 / (seeds - 1)).sum()  # Satterthwaite
    half = float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum())) / len(groups)
    return Estimate(mean, mean - half, mean + half)


def is_ahead(a: Estimate, b: Estimate) -> bool:
    """The intervals do not overlap, and the lead is large enough to matter."""
    return a.low > b.high and a.mean - b.mean > LEAST_LEAD


def ranks(estimates: Mapping[str, Estimate]) -> dict[str, int]:
    """1, plus the number of others that are clearly ahead. The best comes first."""
    order = sorted(estimates, key=lambda name: -estimates[name].mean)
    return {name: 1 + sum(is_ahead(other, estimates[name]) for other in estimates.values()) for name in order}
