"""The MD-XAI paper's experiment: hand the black box the white box's intermediate variables."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from xaikit.core.interface import Explanation
from xaikit.core.modality import ModelAndData
from xaikit.core.runs import Run, labelled, run_explainer
from xaikit.data.tables.schema import Schema
from xaikit.data.tables.table import Table
from xaikit.evaluation.checks.stability import distance
from xaikit.evaluation.checks.white_box import weight_on
from xaikit.metrics.agreement import feature_agreement, rank_correlation
from xaikit.metrics.intervals import Scores
from xaikit.whitebox import WhiteBox

LARGEST_INPUT = 1e30  # scikit-learn's trees refuse what float32 cannot hold

Retrain = Callable[[Callable[[Table], Table]], ModelAndData]
"""The same comparison, with the model trained again on changed tables."""


def enrichment_record(
    before: ModelAndData, runs: Mapping[str, Run], white_box: WhiteBox, retrain: Retrain
) -> dict[str, Any] | None:
    """The score, and the agreement of the ladder's two ends (LIME and SHAP), before and after."""
    lime = next((run for run in runs.values() if hasattr(run.explainer, "rungs")), None)
    shap = next((run for run in runs.values() if run.traits.shapley), None)
    if lime is None or shap is None or (training := before.case.training) is None:
        return None
    names = [name for name in white_box.miv_values(training.X[:1]) if name not in before.case.features]
    if not names:
        return None

    def added(table: Table) -> Any:
        return white_box.miv_values(table.X)[names].astype(float).clip(-LARGEST_INPUT, LARGEST_INPUT)

    def enriched(table: Table) -> Table:
        columns = {name: values.to_numpy() for name, values in added(table).items()}
        return replace(table, X=table.X.assign(**columns), schema=schema)

    schema = Schema(training.schema.columns + Schema.of(added(training)).columns)
    after = retrain(enriched)
    case = labelled(after.case, "with intermediate variables")
    new_lime, new_shap = run_explainer(lime.explainer, case), run_explainer(shap.explainer, case)
    return {
        "variables": names,
        "before": _figures(before, lime.explanation, shap.explanation),
        "after": _figures(after, new_lime, new_shap),
        "shap_weight": asdict(
            Scores(weight_on(new_shap.values, np.isin(case.features, names))).estimate((0, 1))
        ),
    }


def _figures(subject: ModelAndData, lime: Explanation, shap: Explanation) -> dict[str, Any]:
    low, high = subject.black_box.test_score_interval or (None, None)
    return {
        "test_score": {"mean": subject.black_box.test_score, "low": low, "high": high},
        "top_feature": asdict(Scores(feature_agreement(lime.values, shap.values, 1)).estimate((0, 1))),
        "rank_correlation": asdict(Scores(rank_correlation(lime.values, shap.values)).estimate((-1, 1))),
        "distance": asdict(Scores(distance(lime.comparable, shap.values)).estimate((0, 1))),
    }
