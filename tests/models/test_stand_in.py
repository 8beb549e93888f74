import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("captum")

from xaikit.models.image.coalitions import coalitions, every_coalition, numbered, smoothed
from xaikit.models.image.surrogate import call_count, interpolation


@given(st.integers(5, 20), st.sampled_from([None, 32, 600]), st.integers(0, 9))
def test_coalitions_are_distinct_and_hold_none_and_all(regions, calls, seed):
    count = call_count(calls, regions)
    asked = numbered(coalitions(regions, count, np.random.default_rng(seed)))
    assert len(asked) == len(set(asked)) == count
    assert {0, 2**regions - 1} <= set(asked)


def test_another_seed_asks_mostly_other_coalitions():
    first, second = (set(numbered(coalitions(12, 160, np.random.default_rng(seed)))) for seed in (0, 1))
    assert len(first & second) < 50


def test_smoothing_equals_the_product_with_the_whole_kernel():
    rng, every = np.random.default_rng(0), every_coalition(5)
    table, decays = rng.normal(size=(32, 3)), rng.random(5)
    assert smoothed(table, decays) == pytest.approx(np.exp(-((every[:, None] != every) @ decays)) @ table)


@pytest.mark.parametrize("regions", [12, 30])
def test_the_stand_in_repeats_its_answers_and_learns_an_interaction(regions):
    def worth(shown):
        return np.column_stack([shown[:, :3].all(axis=1) + shown[:, 5] / 2, np.ones(len(shown))])

    rng = np.random.default_rng(0)
    asked, others = coalitions(regions, call_count(None, regions), rng), rng.random((500, regions)) < 0.5
    function = interpolation(asked, worth(asked), probabilities=False)
    assert np.array_equal(function(asked), worth(asked))
    assert np.abs(function(others) - worth(others)).mean() < 0.02
