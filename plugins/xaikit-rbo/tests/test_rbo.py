import pytest
from xaikit_rbo.metric import rank_biased_overlap

import xaikit
from xaikit.testing import check_plugin


def test_the_plugin_keeps_xaikits_contract():
    check_plugin("rbo")


def test_swapping_the_top_two_loses_the_first_depths_weight():
    assert rank_biased_overlap([3, 2, 1], [3, 2, 1]) == pytest.approx([1])
    assert rank_biased_overlap([3, 2, 1], [2, 3, 1]) == pytest.approx([0.7])


def test_a_comparison_reports_it():
    result = xaikit.compare(dataset="iris", model="linear", explainers="lime,shap", rows=10)
    assert "rank_biased_overlap" in set(result.agreement["metric"])
