"""Features that differ from row to row, here the digits of a number."""

import numpy as np
import pandas as pd
import pytest

import xaikit
from xaikit.pipeline.flow import evaluate
from xaikit.pipeline.resolve import Plan, explainers_for
from xaikit.plugins.registry import Registry


class Omitted(xaikit.Imputer):
    title = "leaving digits out"

    def game(self, case):
        digits = np.array([list(map(int, row)) for row in case.rows])
        return lambda rows, kept: (digits[rows, None] * kept).sum(axis=2) ** 2.0


def compared(numbers, explainers):
    model = xaikit.BlackBox("square", lambda batch: [sum(map(int, row)) ** 2 for row in batch])
    width = max(map(len, numbers))
    case = xaikit.Case(
        model,
        np.array(numbers),
        np.zeros(len(numbers), int),
        np.array([""]),
        tuple(f"digit {place}" for place in range(width)),
        np.ones(width, bool),
        modality="number",
        imputer=Omitted(),
        row_features=list(map(list, numbers)),
    )
    registry = Registry.installed()
    plan = Plan.of(explainers_for(explainers, registry), registry)
    return xaikit.Result.of(evaluate(xaikit.ModelAndData.of(case, "numbers"), plan))


def test_each_row_is_explained_on_its_own_features():
    table = compared(["12", "", "345", "6"], "shap").explanations["shap"].to_frame()
    assert table.row.tolist() == [0, 0, 2, 2, 2, 3]
    assert table.feature.tolist() == list("123456")
    np.testing.assert_allclose(table.value, [3, 6, 36, 48, 60, 36])


def test_a_long_row_lends_the_short_ones_no_agreement_and_no_score():
    short = ["".join(np.random.default_rng(seed).choice(list("123456789"), 3, False)) for seed in range(60)]
    result = compared([*short, "1234567"], "shap,random")
    assert result.failures == {}
    pair = result.agreement.set_index(["metric", "k"])
    assert abs(pair.loc["rank_correlation", "mean"].item()) < 0.25
    assert pair.loc[("feature_agreement", 1), "chance"] == pytest.approx(1 / 3, abs=0.08)
    scores = [
        one.row_scores.query("explainer == 'random'").score[:60]
        for one in (result, compared(short, "shap,random"))
    ]
    np.testing.assert_allclose(*scores)


@pytest.mark.skipif("text" in Registry.installed().names("modality"), reason="the plugin is installed")
@pytest.mark.parametrize("kind", [list, tuple, pd.Series, np.array])
def test_sentences_get_a_message_that_names_the_plugin(kind):
    sentences = kind(["Wow... Loved this place.", "Not good."])
    for function in (xaikit.explain, xaikit.compare):
        with pytest.raises(xaikit.XaikitError, match="xaikit-text"):
            function(len, sentences)
