"""How sure a mean over the explained rows is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float

    def named(self, name: str) -> dict[str, Any]:
        """As a result holds a model's score."""
        return {name: self.mean, f"{name}_interval": [self.low, self.high]}


@dataclass(frozen=True)
class Scores:
    """A score for each row and, where rows share their noise, the same under other seeds. NaN is no score."""

    rows: np.ndarray
    reruns: np.ndarray | None = None
    """(seeds, the first few rows)"""
    exact: bool = False
    """Any other row would by construction score as these do, so one value on all of them leaves no doubt."""

    def estimate(self, bounds: tuple[float, float] | None = None, *, heavy_tails: bool = False) -> Estimate:
        """The mean, with an interval for the mean over all rows and seeds.

        Scores with `bounds` get Wilson's interval at their effective sample size, which stays honest
        where nearly every row scores the same. With `heavy_tails`, a variance that rests on a few
        outlying rows counts as less well known, and the interval widens.
        """
        rows = self.rows[~np.isnan(self.rows)]
        mean, count = float(rows.mean()), len(rows)
        if self.exact and np.ptp(rows) < 1e-6:
            return Estimate(mean, mean, mean)
        if count < 2:
            return Estimate(mean, *(bounds or (-np.inf, np.inf)))
        from_rows, from_seed, seeds = rows.var(ddof=1) / count, 0.0, 2
        runs = None if self.reruns is None else self.reruns[:, ~np.isnan(self.reruns).any(axis=0)]
        if runs is not None and min(runs.shape) > 1:
            seeds, few = runs.shape
            residual = runs - runs.mean(axis=0) - runs.mean(axis=1, keepdims=True) + runs.mean()
            within = (residual**2).sum() / ((seeds - 1) * (few - 1))
            from_seed = max(runs.mean(axis=1).var(ddof=1) - within / few, 0.0)
        variance = from_rows + from_seed
        seed_share = from_seed / variance if variance else 0.0
        kurtosis = np.mean((rows - mean) ** 4) / rows.var() ** 2 if heavy_tails and rows.var() ** 2 else 3
        of_rows = (count - 1) * min(2 / max(kurtosis - 1, 2), 1)
        freedom = 1 / ((1 - seed_share) ** 2 / of_rows + seed_share**2 / (seeds - 1))  # Satterthwaite
        t = float(stdtrit(freedom, 0.975))
        if bounds is None:
            return Estimate(mean, mean - t * float(np.sqrt(variance)), mean + t * float(np.sqrt(variance)))
        floor, span = bounds[0], bounds[1] - bounds[0]
        share = min(max((mean - floor) / span, 0.0), 1.0)
        widest = share * (1 - share)
        pull = t**2 * (variance / span**2 / widest if widest > 1e-12 else 1 / count)
        centre, half = (share + pull / 2) / (1 + pull), np.sqrt(pull * widest + pull**2 / 4) / (1 + pull)
        low, high = (float(floor + span * np.clip(end, 0, 1)) for end in (centre - half, centre + half))
        return Estimate(mean, min(low, mean), max(high, mean))


def resamples(rows: int, seed: int, count: int = 1000) -> np.ndarray:
    """(count, rows): the weight of each row in each bootstrap sample."""
    return np.random.default_rng(seed).multinomial(rows, np.full(rows, 1 / rows), count) / rows
