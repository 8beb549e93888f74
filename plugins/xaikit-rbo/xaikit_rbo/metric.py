"""Rank-biased overlap (Webber, Moffat and Zobel, 2010), which needs no choice of k."""

import numpy as np

from xaikit import AgreementMetric
from xaikit.metrics.agreement import Ranking

PERSISTENCE = 0.7
"""Each depth weighs this much of the one above it."""


def _score(a: Ranking, b: Ranking, features: int) -> np.ndarray:
    depths = np.arange(1, features + 1)
    overlaps = np.array([np.minimum(a.in_top(k), b.in_top(k)).sum(axis=1) / k for k in depths])
    weights = (1 - PERSISTENCE) * PERSISTENCE ** (depths - 1)
    # Past the last feature the lists overlap fully, which earns the rest of the weight.
    return weights @ overlaps + PERSISTENCE**features


rank_biased_overlap = AgreementMetric(_score, uses_k=False)
