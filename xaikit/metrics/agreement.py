"""Do two explanations agree? The six metrics of Krishna et al. (2022), defined for ties too.

Features are ranked by absolute value. Tied features share their places equally, so that the order of
the columns never matters and an explanation always agrees fully with itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

TIE_DECIMALS = 10


@dataclass(frozen=True)
class Ranking:
    """An explanation's values, as (rows, features), and the order that they put the features in."""

    values: np.ndarray

    @cached_property
    def relative(self) -> np.ndarray:
        """The values over each row's largest, with rounding error taken out so that it breaks no tie."""
        largest = np.abs(self.values).max(axis=1, keepdims=True)
        return (self.values / np.where(largest > 0, largest, 1)).round(TIE_DECIMALS)

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each feature holds the places from `first` up to but not including `last`; the top is 0."""
        size = -np.abs(self.relative)
        return rankdata(size, "min", axis=1) - 1, rankdata(size, "max", axis=1)

    def first(self, rows: int) -> "Ranking":
        return self if rows == len(self.values) else Ranking(self.values[:rows])

    def in_top(self, k: int) -> np.ndarray:
        first, last = self.places
        return ((k - first) / (last - first)).clip(0, 1)


@dataclass(frozen=True)
class AgreementMetric:
    score: Callable[[Ranking, Ranking, int], np.ndarray]
    """From two rankings and k to a score for each row."""
    chance: Callable[[int, int], float] | None = None
    """From k and the number of features to the score of random explanations; simulated if not given."""
    uses_k: bool = True
    signed: bool = False
    bounds: tuple[float, float] | None = (0.0, 1.0)

    def __call__(self, a: np.ndarray, b: np.ndarray, k: int | None = None) -> np.ndarray:
        a, b = np.atleast_2d(a), np.atleast_2d(b)
        return self.score(Ranking(a), Ranking(b), min(k or a.shape[1], a.shape[1]))

    def on_own_features(self, a: np.ndarray, b: np.ndarray, k: int, widths: np.ndarray) -> np.ndarray:
        """For rows that have only their first `widths` features. NaN where there are too few to order."""
        scores = np.full(len(a), np.nan)
        for width in np.unique(widths[widths > 1]):
            own = widths == width
            scores[own] = self(a[own, :width], b[own, :width], k)
        return scores

    def chance_level(self, k: int, features: int) -> float:
        if self.chance is not None:
            return self.chance(k, features)
        a, b = np.random.default_rng(0).normal(size=(2, 1000, features))
        return float(self(a, b, k).mean())


def _both_in_top(a: Ranking, b: Ranking, k: int) -> np.ndarray:
    return np.minimum(a.in_top(k), b.in_top(k))


def _in_same_place(a: Ranking, b: Ranking, k: int) -> np.ndarray:
    (first_a, last_a), (first_b, last_b) = a.places, b.places
    shared = np.minimum(np.minimum(last_a, last_b), k) - np.maximum(first_a, first_b)
    return shared.clip(0) / np.maximum(last_a - first_a, last_b - first_b)


def _same_sign(a: Ranking, b: Ranking) -> np.ndarray:
    return np.sign(a.relative) == np.sign(b.relative)


def _correlation(a: Ranking, b: Ranking, k: int) -> np.ndarray:
    """An explanation that ties every feature has no order: 1 against another such, else 0."""
    x, y = ((first + last - first.shape[1]) / 2 for first, last in (a.places, b.places))
    xx, yy = (x * x).sum(axis=1), (y * y).sum(axis=1)
    return np.divide((x * y).sum(axis=1), np.sqrt(xx * yy), out=1.0 * (xx == yy), where=xx * yy > 0)


def _pairs_in_same_order(a: Ranking, b: Ranking, k: int) -> np.ndarray:
    """A tie agrees only with a tie."""
    x, y = a.places[0].astype(np.int16), b.places[0].astype(np.int16)
    features = x.shape[1]
    if features == 1:
        return np.ones(len(x))
    same = np.zeros(len(x))
    for j in range(1, features):
        same += (np.sign(x[:, :j] - x[:, [j]]) == np.sign(y[:, :j] - y[:, [j]])).sum(axis=1)
    return same / (features * (features - 1) / 2)


feature_agreement = AgreementMetric(lambda a, b, k: _both_in_top(a, b, k).sum(axis=1) / k, lambda k, d: k / d)
rank_agreement = AgreementMetric(lambda a, b, k: _in_same_place(a, b, k).sum(axis=1) / k, lambda k, d: 1 / d)
sign_agreement = AgreementMetric(
    lambda a, b, k: (_both_in_top(a, b, k) * _same_sign(a, b)).sum(axis=1) / k,
    lambda k, d: k / d / 2,
    signed=True,
)
signed_rank_agreement = AgreementMetric(
    lambda a, b, k: (_in_same_place(a, b, k) * _same_sign(a, b)).sum(axis=1) / k,
    lambda k, d: 1 / d / 2,
    signed=True,
)
rank_correlation = AgreementMetric(_correlation, lambda k, d: float(d == 1), uses_k=False, bounds=(-1.0, 1.0))
pairwise_rank_agreement = AgreementMetric(
    _pairs_in_same_order, lambda k, d: 1.0 if d == 1 else 0.5, uses_k=False
)
