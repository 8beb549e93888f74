import numpy as np
import pytest
from scipy import stats

from xaikit.evaluation.ranking import over_seeds, ranks
from xaikit.metrics.intervals import Estimate


def test_two_data_sets_get_welchs_interval():
    a, b = np.array([0.9, 0.7, 0.95, 0.8]), np.array([0.2, 0.21, 0.25])
    found, expected = over_seeds([a, b]), stats.ttest_ind(a, -b, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx((expected.low / 2, expected.high / 2))


def test_intervals_cover_the_mean_of_unlike_data_sets():
    random, means, spreads = np.random.default_rng(0), (0.2, 0.9, 1.0), (0.1, 0.02, 0.001)
    found = [over_seeds(random.normal(means, spreads, (5, 3)).T) for _ in range(2000)]
    assert 0.93 < np.mean([one.low < 0.7 < one.high for one in found]) < 0.97


def test_only_a_clear_lead_that_matters_gives_a_better_rank():
    estimates = {
        "far behind": Estimate(0.5, 0.4, 0.6),
        "exact": Estimate(1.0, 1.0, 1.0),
        "a hair behind": Estimate(0.995, 0.994, 0.996),
        "overlapping": Estimate(0.9, 0.7, 1.0),
    }
    assert ranks(estimates) == {"exact": 1, "a hair behind": 1, "overlapping": 1, "far behind": 4}
