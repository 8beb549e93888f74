"""One share of a study: every model and explainer, on one data set under one seed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from xaikit.core import records
from xaikit.core.errors import XaikitError, describe
from xaikit.core.interface import Explainer
from xaikit.core.modality import ModelAndData, RunConfig
from xaikit.core.progress import Progress, silent
from xaikit.data.sources import Source
from xaikit.data.tables.table import Table
from xaikit.metrics.agreement import feature_agreement, rank_correlation
from xaikit.modalities.table.comparison import TableComparison
from xaikit.modalities.table.modality import subject_for
from xaikit.modalities.table.selection import select
from xaikit.pipeline.cache import remembering
from xaikit.pipeline.flow import evaluate
from xaikit.pipeline.resolve import Plan, modality_for
from xaikit.pipeline.study.inputs import StudyData
from xaikit.plugins.registry import Registry
from xaikit.results.result import Result

Figures = dict[str, Any]
"""What a study keeps of one run."""


@dataclass(frozen=True)
class Share:
    """Its models stay together, because they have the white-box search in common."""

    dataset: StudyData
    split: tuple[Table, Table] | None
    """The training and held-out rows, if a stock model needs them."""
    models: Mapping[str, Any]
    explainers: Mapping[str, Explainer]
    checks: tuple[str, ...]
    question: str
    config: RunConfig
    cache: Path | None

    def run(self, jobs: int | None = 1, progress: Progress = silent) -> list[Figures]:
        plan = Plan.of(self.explainers, Registry.installed(), self.checks, question=self.question)
        plan, runs = replace(plan, brief=True), []
        # BLAS adds up in another order on more threads, and workers have only one each.
        with (
            threadpool_limits(1),
            TemporaryDirectory() as scratch,
            remembering(self.cache or scratch) as remember,
        ):
            config = replace(self.config, jobs=jobs, progress=progress, remember=remember)
            for label, model in self.models.items():
                run = {"dataset": self.dataset.name, "model": label, "seed": config.seed}
                try:
                    comparison = evaluate(self._prepared(model, config), plan)
                except XaikitError as error:
                    runs.append(run | {"scores": {}, "pairs": [], "failures": {label: describe(error)}})
                    continue
                named = structs.replace(comparison.dataset, name=self.dataset.name)
                result = Result.of(structs.replace(comparison, dataset=named))
                runs.append(run | _figures(comparison) | {"result": result})
        return runs

    def _prepared(self, model: Any, config: RunConfig) -> ModelAndData:
        dataset = self.dataset
        if self.split is None or not isinstance(model, str):
            modality = modality_for(dataset.data, Registry.installed(), {})
            config = replace(config, drop=dataset.drop, keep=dataset.keep)
            return modality.prepare(model, dataset.data, dataset.y, config)
        training, held_out = self.split
        source = Source(dataset.name, held_out.X, registered=training)
        subject = subject_for(model, source, None, config)[0]
        selection = select(subject, source, None, training, held_out, config)
        return TableComparison.of_split(subject, training, held_out, selection, config)


def _figures(comparison: records.Comparison) -> Figures:
    explanations, white_box = comparison.explanations, comparison.white_box
    scores: dict[str, dict[str, Any]] = {name: {} for name in explanations}
    for score in comparison.checks:
        if score.explainer in scores:  # and not a check's own baseline
            scores[score.explainer][score.check] = score.mean
    for name, one in explanations.items():
        scores[name]["seconds"] = one.seconds
    own = comparison.rows.features or [comparison.dataset.features] * len(comparison.rows.ids)
    widths = np.array(list(map(len, own)))
    return {
        "test_score": comparison.black_box.test_score,
        "white_box_score": white_box and white_box.test_score,
        "white_box_fidelity": white_box and white_box.fidelity,
        "scores": scores,
        "pairs": [
            _agreement(a, b, explanations, widths)
            for a, b in combinations(explanations, 2)
            if widths.max() > 1
        ],
        "failures": {
            name: why for name, why in comparison.failures.items() if not name.startswith("plugin ")
        },
    }


def _agreement(
    a: str, b: str, explanations: Mapping[str, records.Attributions], widths: np.ndarray
) -> dict[str, Any]:
    first, second = (
        one.values if one.converted is None else one.converted for one in (explanations[a], explanations[b])
    )
    return {
        "a": a,
        "b": b,
        "top_feature": float(np.nanmean(feature_agreement.on_own_features(first, second, 1, widths))),
        "rank_correlation": float(np.nanmean(rank_correlation.on_own_features(first, second, 0, widths))),
    }
