"""Every agreement metric for every pair of explainers, with its interval, chance level and ceiling."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from xaikit.core.errors import describe
from xaikit.core.interface import Explanation
from xaikit.metrics.agreement import AgreementMetric, Ranking
from xaikit.metrics.intervals import Estimate, Scores
from xaikit.pipeline.trials import Trial
from xaikit.plugins.registry import Registry

TOP_KS = (1, 2, 3, 5, 10)
# A bin weight and a contribution have the same sign. A slope's sign means something else.
_SIGN_MEANS = {"contribution": "support", "bin weight": "support", "slope": "trend", "gradient": "trend"}


@dataclass(frozen=True)
class _Ranked:
    """One explainer's runs in one unit."""

    shown: Ranking
    head: Ranking
    """The rows that were repeated."""
    repeats: list[Ranking]
    shares_noise: bool
    deterministic: bool
    sign_means: str | None


def agreement_records(
    trials: Mapping[str, Trial], registry: Registry
) -> tuple[dict[str, Any], dict[str, str]]:
    """The agreement parts of a result, and why any metric failed."""
    features = next(iter(trials.values())).explanation.values.shape[1]
    views = {
        "agreement": {name: _ranked(trial, converted=False) for name, trial in trials.items()},
        "agreement_converted": {
            name: _ranked(trial, converted=True)
            for name, trial in trials.items()
            if trial.explanation.contributions is not None
        },
    }
    records: dict[str, Any] = {"metrics": {}} | {view: [] for view in views}
    failures = {}
    for name in registry.names("metric"):
        try:
            metric = registry.load("metric", name)
            ks = [k for k in TOP_KS if k <= features] if metric.uses_k else [features]
            found = {
                view: [record for k in ks for record in _pairs(ranked, name, metric, k, features)]
                for view, ranked in views.items()
            }
        except Exception as error:
            failures[f"metric {name}"] = describe(error)
            continue
        records["metrics"][name] = {
            "summary": registry.entry("metric", name).summary,
            "uses_k": metric.uses_k,
        }
        for view in views:
            records[view] += found[view]
    return records, failures


def _ranked(trial: Trial, *, converted: bool) -> _Ranked:
    def values(explanation: Explanation) -> np.ndarray:
        return np.asarray(explanation.contributions) if converted else explanation.values

    shown = values(trial.explanation)
    return _Ranked(
        Ranking(shown),
        Ranking(shown[: trial.traits.check_rows]),
        [Ranking(values(repeat)) for repeat in trial.repeats],
        bool(trial.reruns),
        trial.explanation.deterministic,
        "support" if converted else _SIGN_MEANS.get(trial.explanation.unit),
    )


def _pairs(
    ranked: Mapping[str, _Ranked], name: str, metric: AgreementMetric, k: int, features: int
) -> list[dict[str, Any]]:
    def score(a: Ranking, b: Ranking) -> np.ndarray:
        rows = min(len(a.values), len(b.values))
        found = np.asarray(metric.score(a.first(rows), b.first(rows), k), dtype=float)
        if found.shape != (rows,) or not np.isfinite(found).all():
            raise ValueError("it must give one finite score for each row")
        return found

    def ceiling(one: _Ranked) -> float | None:
        again = [one.head] if one.deterministic else one.repeats
        return float(np.mean([score(one.head, repeat) for repeat in again])) if again else None

    ceilings = {label: ceiling(one) for label, one in ranked.items()}
    chance = metric.chance_level(k, features)
    records = []
    for (label_a, a), (label_b, b) in combinations(ranked.items(), 2):
        if metric.signed and (a.sign_means is None or a.sign_means != b.sign_means):
            continue
        seeds = max(len(one.repeats) * one.shares_noise for one in (a, b))
        runs = ((one.repeats if one.shares_noise else [one.shown] * seeds) for one in (a, b))
        reruns = [score(*pair) for pair in zip(*runs, strict=True)]
        estimate = Scores(score(a.shown, b.shown), np.array(reruns) if reruns else None).estimate(
            metric.bounds
        )
        if metric.bounds is not None and chance == metric.bounds[1]:
            estimate = Estimate(estimate.mean, estimate.mean, estimate.mean)
        known = [level for level in (ceilings[label_a], ceilings[label_b]) if level is not None]
        levels = {"chance": chance, "ceiling": min(known, default=None)}
        records.append({"a": label_a, "b": label_b, "metric": name, "k": k, **asdict(estimate), **levels})
    return records
