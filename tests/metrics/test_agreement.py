import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import spearmanr

from xaikit.metrics import agreement
from xaikit.plugins.registry import Registry

NAMES = [entry.name for plugin, entry in Registry.installed().offers["metric"] if plugin == "xaikit"]
# By size, A orders the features 0 1 2 3 4 and B orders them 0 2 1 4 3. Signs differ on 0 and 1.
A = [5.0, -4.0, 3.0, 2.0, -1.0]
B = [-9.0, 7.0, 8.0, 0.5, -6.0]
tied_pairs = arrays(float, (2, 3, 5), elements=st.integers(-2, 2))


@pytest.mark.parametrize(
    ("name", "k", "expected"),
    [
        ("feature_agreement", 2, 1 / 2),
        ("feature_agreement", 4, 3 / 4),
        ("rank_agreement", 3, 1 / 3),
        ("sign_agreement", 3, 1 / 3),
        ("sign_agreement", 5, 3 / 5),
        ("signed_rank_agreement", 3, 0),
        ("rank_correlation", None, 1 - 6 * 4 / (5 * 24)),
        ("pairwise_rank_agreement", None, 8 / 10),
    ],
)
def test_each_metric_equals_a_worked_example(name, k, expected):
    assert getattr(agreement, name)(A, B, k) == pytest.approx([expected])


def test_signed_rank_counts_places_with_the_same_feature_and_sign():
    assert agreement.signed_rank_agreement([3, -2, 1], [6, 5, 4], 3) == pytest.approx([2 / 3])


def test_tied_features_share_their_place():
    assert agreement.feature_agreement([1, 1, 0], [2, 1, 0], 1) == pytest.approx([0.5])
    assert agreement.feature_agreement([1, 1 + 1e-15, 0], [2, 1, 0], 1) == pytest.approx([0.5])


def test_an_all_zero_explanation_scores_chance_on_features_and_nothing_on_signs():
    zeros = np.zeros(5)
    assert agreement.feature_agreement(zeros, A, 2) == pytest.approx([2 / 5])
    assert agreement.rank_agreement(zeros, A, 2) == pytest.approx([1 / 5])
    assert agreement.sign_agreement(zeros, A, 2) == [0]
    assert agreement.rank_correlation(zeros, A) == [0]


@pytest.mark.parametrize("name", NAMES)
@given(tied_pairs, st.permutations(range(5)), st.integers(1, 5))
def test_metrics_are_symmetric_bounded_and_blind_to_column_order_and_scale(name, pair, order, k):
    metric, (a, b) = getattr(agreement, name), pair
    score = metric(a, b, k)
    assert score == pytest.approx(metric(b, a, k))
    assert score == pytest.approx(metric(a[:, order] * 1e-9, b[:, order] * 7, k))
    assert ((metric.bounds[0] - 1e-12 <= score) & (score <= 1 + 1e-12)).all()
    assert metric(a, a, k) == pytest.approx(1)


@given(tied_pairs)
def test_rank_correlation_is_scipys_with_ties(pair):
    for a, b in zip(*np.abs(pair), strict=True):
        if np.ptp(a) and np.ptp(b):
            assert agreement.rank_correlation(a, b) == pytest.approx([spearmanr(a, b).statistic])


@pytest.mark.parametrize("name", NAMES)
def test_chance_level_is_what_random_explanations_score(name):
    metric = getattr(agreement, name)
    a, b = np.random.default_rng(0).normal(size=(2, 20_000, 7))
    assert metric(a, b, 3).mean() == pytest.approx(metric.chance_level(3, 7), abs=0.01)
