"""The MD-XAI paper's experiment: hand the black box the white box's intermediate variables."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from xaikit.core.interface import Case, Explanation
from xaikit.data.tables.schema import Schema
from xaikit.data.tables.table import Table
from xaikit.evaluation.faithfulness import weight_on
from xaikit.evaluation.stability import distance
from xaikit.explainers.lime import Lime
from xaikit.explainers.shap import Shap
from xaikit.metrics.agreement import feature_agreement, rank_correlation
from xaikit.metrics.intervals import Scores
from xaikit.pipeline.reference import Reference
from xaikit.pipeline.setting import Setting
from xaikit.pipeline.trials import Trial, labelled, run

LARGEST_INPUT = 1e30  # scikit-learn's trees refuse what float32 cannot hold


def enrichment_record(
    setting: Setting, case: Case, trials: Mapping[str, Trial], reference: Reference | None
) -> dict[str, Any] | None:
    """The score, and LIME against SHAP, before and after. A user's own model is never trained again."""
    pair = {
        kind: next((trial for trial in trials.values() if type(trial.explainer) is kind), None)
        for kind in (Lime, Shap)
    }
    lime, shap = pair[Lime], pair[Shap]
    if reference is None or not setting.is_stock or lime is None or shap is None:
        return None
    names = [
        name for name in reference.white_box.miv_values(setting.training.X[:1]) if name not in case.features
    ]
    if not names:
        return None

    def enriched(table: Table) -> Table:
        added = (
            reference.white_box.miv_values(table.X)[names].astype(float).clip(-LARGEST_INPUT, LARGEST_INPUT)
        )
        return replace(table, X=table.X.assign(**{name: added[name].to_numpy() for name in names}))

    training, held_out = enriched(setting.training), enriched(setting.held_out)
    schema = Schema(training.schema.columns + Schema.of(training.X[names]).columns)
    after = replace(
        setting, training=replace(training, schema=schema), held_out=replace(held_out, schema=schema)
    )
    new_case = labelled(after.case(), "with intermediate variables")
    new_lime, new_shap = run(lime.explainer, new_case), run(shap.explainer, new_case)
    is_added = np.arange(len(schema.columns)) >= len(case.features)
    return {
        "variables": names,
        "before": _figures(setting, case, lime.explanation, shap.explanation),
        "after": _figures(after, new_case, new_lime, new_shap),
        "shap_weight": asdict(Scores(weight_on(new_shap.values, is_added)).estimate((0, 1))),
    }


def _figures(setting: Setting, case: Case, lime: Explanation, shap: Explanation) -> dict[str, Any]:
    model = setting.black_box_record(case)
    low, high = model["test_score_interval"]
    return {
        "test_score": {"mean": model["test_score"], "low": low, "high": high},
        "top_feature": asdict(Scores(feature_agreement(lime.values, shap.values, 1)).estimate((0, 1))),
        "rank_correlation": asdict(Scores(rank_correlation(lime.values, shap.values)).estimate((-1, 1))),
        "distance": asdict(Scores(distance(np.asarray(lime.contributions), shap.values)).estimate((0, 1))),
    }
