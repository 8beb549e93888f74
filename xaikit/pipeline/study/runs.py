"""One share of a study: every model and explainer, on one data set under one seed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from xaikit.core.errors import XaikitError, describe
from xaikit.core.interface import Explainer
from xaikit.core.progress import Progress, silent
from xaikit.data.tables.table import Table
from xaikit.evaluation.ranking import shares_of_best
from xaikit.metrics.agreement import feature_agreement, rank_correlation
from xaikit.models.adapters.wrap import train_stock
from xaikit.pipeline.cache import remembering
from xaikit.pipeline.checks import run_checks
from xaikit.pipeline.reference import find_reference
from xaikit.pipeline.setting import Setting
from xaikit.pipeline.trials import Trial, trial_of
from xaikit.plugins.registry import Registry

Run = dict[str, Any]


@dataclass(frozen=True)
class Share:
    """Its models stay together, because they have the white-box search in common."""

    dataset: str
    seed: int
    training: Table
    held_out: Table
    models: tuple[str, ...]
    explainers: Mapping[str, Explainer]
    rows: int
    background: int
    cache: Path | None

    def run(self, jobs: int | None = 1, progress: Progress = silent) -> list[Run]:
        registry, runs = Registry.installed(), []
        # BLAS adds up in another order on more threads, and workers have only one each.
        with (
            threadpool_limits(1),
            TemporaryDirectory() as scratch,
            remembering(self.cache or scratch) as remember,
        ):
            for model in self.models:
                train = partial(train_stock, model, registry=registry, seed=self.seed, jobs=jobs)
                sizes = (self.rows, self.background, self.seed, jobs)
                setting = Setting(self.training, self.held_out, train, True, *sizes, progress, None, remember)
                run = {"dataset": self.dataset, "model": model, "seed": self.seed}
                try:
                    runs.append(run | _measured(setting, self.explainers))
                except XaikitError as error:
                    runs.append(run | {"scores": {}, "pairs": [], "failures": {model: describe(error)}})
        return runs


def _measured(setting: Setting, explainers: Mapping[str, Explainer]) -> Run:
    """The figures that `compare` gives for the same run."""
    case, trials, failures = setting.case(), {}, {}
    for name, explainer in explainers.items():
        try:
            trials[name] = trial_of(case, name, explainer, repeat_white_box=False)
        except Exception as error:
            failures[name] = describe(error)
    reference = find_reference(case, trials, setting.held_out)
    checks, failed_checks = run_checks(case, trials, reference)
    scores = {
        name: {check: float(found.rows.mean()) for check, found in checks.get(name, {}).items()}
        for name in trials
    }
    shares = shares_of_best(np.array([scores[name]["faithfulness"] for name in checks]))
    for name, share in zip(checks, shares.tolist(), strict=True):
        scores[name] = {"share_of_best": share, **scores[name]}
    for name, trial in trials.items():
        scores[name]["seconds"] = trial.seconds
    return {
        "test_score": setting.black_box_record(case)["test_score"],
        "white_box_score": reference and reference.score.mean,
        "white_box_fidelity": reference and reference.fidelity.mean,
        "scores": scores,
        "pairs": [_agreement(a, b, trials) for a, b in combinations(trials, 2)],
        "failures": failures | failed_checks,
    }


def _agreement(a: str, b: str, trials: Mapping[str, Trial]) -> dict[str, Any]:
    values = trials[a].explanation.comparable, trials[b].explanation.comparable
    return {
        "a": a,
        "b": b,
        "top_feature": float(feature_agreement(*values, 1).mean()),
        "rank_correlation": float(rank_correlation(*values).mean()),
    }
