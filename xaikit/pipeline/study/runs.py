"""One share of a study: every model and explainer, on one data set under one seed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from xaikit.core import records
from xaikit.core.errors import XaikitError, describe
from xaikit.core.interface import Explainer
from xaikit.core.modality import RunConfig
from xaikit.core.progress import Progress, silent
from xaikit.data.sources import Source
from xaikit.data.tables.table import Table
from xaikit.metrics.agreement import feature_agreement, rank_correlation
from xaikit.modalities.table.comparison import TableComparison
from xaikit.modalities.table.modality import subject_for
from xaikit.modalities.table.selection import select
from xaikit.pipeline.cache import remembering
from xaikit.pipeline.flow import evaluate
from xaikit.pipeline.resolve import Plan
from xaikit.plugins.registry import Registry

Figures = dict[str, Any]
"""What a study keeps of one run."""


@dataclass(frozen=True)
class Share:
    """Its models stay together, because they have the white-box search in common."""

    dataset: str
    training: Table
    held_out: Table
    models: tuple[str, ...]
    explainers: Mapping[str, Explainer]
    checks: tuple[str, ...]
    config: RunConfig
    cache: Path | None

    def run(self, jobs: int | None = 1, progress: Progress = silent) -> list[Figures]:
        plan, runs = replace(Plan.of(self.explainers, Registry.installed(), self.checks), brief=True), []
        source = Source(self.dataset, self.held_out.X, registered=self.training)
        # BLAS adds up in another order on more threads, and workers have only one each.
        with (
            threadpool_limits(1),
            TemporaryDirectory() as scratch,
            remembering(self.cache or scratch) as remember,
        ):
            config = replace(self.config, jobs=jobs, progress=progress, remember=remember)
            for model in self.models:
                run = {"dataset": self.dataset, "model": model, "seed": config.seed}
                try:
                    subject = subject_for(model, source, None, config)[0]
                    selection = select(subject, source, None, self.training, self.held_out, config)
                    comparison = TableComparison.of_split(
                        subject, self.training, self.held_out, selection, config
                    )
                    runs.append(run | _figures(evaluate(comparison, plan)))
                except XaikitError as error:
                    runs.append(run | {"scores": {}, "pairs": [], "failures": {model: describe(error)}})
        return runs


def _figures(comparison: records.Comparison) -> Figures:
    explanations, white_box = comparison.explanations, comparison.white_box
    scores: dict[str, dict[str, Any]] = {name: {} for name in explanations}
    for score in comparison.checks:
        scores[score.explainer][score.check] = score.mean
    for name, one in explanations.items():
        scores[name]["seconds"] = one.seconds
    return {
        "test_score": comparison.black_box.test_score,
        "white_box_score": white_box and white_box.test_score,
        "white_box_fidelity": white_box and white_box.fidelity,
        "scores": scores,
        "check_definitions": comparison.check_definitions,
        "pairs": [_agreement(a, b, explanations) for a, b in combinations(explanations, 2)],
        "failures": {
            name: why for name, why in comparison.failures.items() if not name.startswith("plugin ")
        },
    }


def _agreement(a: str, b: str, explanations: Mapping[str, records.Attributions]) -> dict[str, Any]:
    values = [
        one.values if one.converted is None else one.converted
        for one in map(explanations.__getitem__, (a, b))
    ]
    return {
        "a": a,
        "b": b,
        "top_feature": float(feature_agreement(values[0], values[1], 1).mean()),
        "rank_correlation": float(rank_correlation(values[0], values[1]).mean()),
    }
