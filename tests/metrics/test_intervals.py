import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, r2_score

from xaikit.metrics import performance
from xaikit.metrics.intervals import Scores


def coverage(estimate, truth, runs=1500):
    rng = np.random.default_rng(0)
    return np.mean([found.low <= truth <= found.high for found in (estimate(rng) for _ in range(runs))])


def test_without_shared_noise_the_interval_is_students():
    rows = np.random.default_rng(0).normal(size=30)
    found = Scores(rows).estimate()
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_1samp(rows, 0).confidence_interval()))


@pytest.mark.parametrize(("share", "rows"), [(0.5, 100), (0.9, 45), (0.97, 100), (0.2, 20)])
def test_intervals_of_a_share_cover_the_truth(share, rows):
    assert (
        0.9 <= coverage(lambda rng: Scores(1.0 * (rng.random(rows) < share)).estimate((0, 1)), share) <= 0.98
    )


@pytest.mark.parametrize("shared", [0.0, 0.1, 0.5])
def test_intervals_cover_the_truth_when_rows_share_the_seeds_noise(shared):
    def estimate(rng):
        runs = rng.normal(size=100) + shared * rng.normal(size=(5, 1)) + 0.5 * rng.normal(size=(5, 100))
        return Scores(runs[0], runs[1:]).estimate()

    assert 0.9 <= coverage(estimate, 0.0) <= 0.98


def test_agreement_on_every_row_still_leaves_doubt():
    assert 0.8 < Scores(np.ones(20)).estimate((0, 1)).low < 0.9


def test_intervals_of_r2_cover_the_truth():
    def estimate(rng):
        signal = rng.normal(size=130)
        return performance.score(signal + rng.normal(size=130), signal, "regression")

    assert 0.9 <= coverage(estimate, 0.5) <= 0.98


def test_skill_is_scikit_learns_kappa_and_r2():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 200, p=[0.7, 0.2, 0.1])
    guess = np.where(rng.random(200) < 0.6, truth, rng.choice(3, 200))
    assert performance.skill(truth, guess, "classification").mean == pytest.approx(
        cohen_kappa_score(truth, guess)
    )
    assert performance.skill(truth, guess, "regression").mean == pytest.approx(r2_score(truth, guess))
