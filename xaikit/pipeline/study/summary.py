"""From a study's runs to its ranking."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from xaikit.core.records import CheckDefinition
from xaikit.evaluation.ranking import over_seeds, ranks
from xaikit.metrics.grades import grade
from xaikit.metrics.intervals import Estimate
from xaikit.pipeline.study.runs import Figures

_AGREEMENT_RANGES = {"top_feature": (0, 1), "rank_correlation": (-1, 1)}


def summary_records(
    runs: Sequence[Figures], checks: Mapping[str, CheckDefinition], question: str
) -> dict[str, Any]:
    def rankings_by(key: str) -> dict[str, Any]:
        names = dict.fromkeys(run[key] for run in runs)
        return {name: _ranking([run for run in runs if run[key] == name], question) for name in names}

    return {
        "question": question,
        "ranking": _ranking(runs, question),
        "by_question": {
            name: _ranking(runs, name) for name, check in checks.items() if check.question == name
        },
        "by_dataset": rankings_by("dataset"),
        "by_model": rankings_by("model"),
        "checks": _check_records(*_comparable(runs, question), checks),
        "agreement": _agreement_records(runs),
    }


def _comparable(runs: Sequence[Figures], question: str) -> tuple[list[Figures], list[str]]:
    """The runs that have every ranked explainer, so that none gains from failing on the hard ones."""
    scored = [[name for name, own in run["scores"].items() if question in own] for run in runs]
    names = list(dict.fromkeys(name for own in scored for name in own))
    return [run for run, own in zip(runs, scored, strict=True) if len(own) == len(names)], names


def _ranking(all_runs: Sequence[Figures], question: str) -> dict[str, Any]:
    runs, names = _comparable(all_runs, question)
    estimates = {
        name: _pooled(((run, run["scores"][name][question]) for run in runs), (-1, 1))
        for name in names
        if runs
    }
    places = ranks(estimates)
    leaders = [name for name, place in places.items() if place == 1]
    undecided: str | None
    if not runs:
        undecided = "no complete run"
    elif len(names) < 2:
        undecided = "one explainer"
    elif len(leaders) > 1:
        undecided = "one seed" if _fewest_seeds(runs) < 2 else "overlap"
    else:
        undecided = "no good answer" if grade(estimates[leaders[0]].mean) == "poor" else None
    return {
        "runs": len(runs),
        "places": [
            {
                "explainer": name,
                "rank": places[name],
                **asdict(estimates[name]),
                "grade": grade(estimates[name].mean),
            }
            for name in places
        ],
        "best": None if undecided else leaders[0],
        "cannot_tell": undecided,
    }


def _check_records(
    runs: Sequence[Figures], names: Sequence[str], checks: Mapping[str, CheckDefinition]
) -> list[dict[str, Any]]:
    """Without the checks in the model's own unit, which cannot be averaged over data sets."""
    ranges = {name: check.bounds for name, check in checks.items()} | {"seconds": (0, np.inf)}
    found = defaultdict(list)
    for run in runs:
        for name in names:
            for check, score in run["scores"][name].items():
                if ranges.get(check):
                    found[name, check].append((run, score))
    return [
        {"explainer": name, "check": check, **asdict(_pooled(scored, ranges[check]))}
        for (name, check), scored in found.items()
    ]


def _agreement_records(runs: Sequence[Figures]) -> list[dict[str, Any]]:
    found = defaultdict(list)
    for run in runs:
        for pair in run["pairs"]:
            for metric in _AGREEMENT_RANGES:
                found[pair["a"], pair["b"], metric].append((run, pair[metric]))
    return [
        {"a": a, "b": b, "metric": metric, **asdict(_pooled(scored, _AGREEMENT_RANGES[metric]))}
        for (a, b, metric), scored in found.items()
    ]


def _pooled(scored: Iterable[tuple[Figures, float]], bounds: tuple[float, float] | None) -> Estimate:
    """Models on one split share its luck, so they are averaged before the seeds' spread is taken."""
    groups: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run, score in scored:
        groups[run["dataset"]][run["seed"]].append(score)
    found = over_seeds([np.array([np.mean(own) for own in seeds.values()]) for seeds in groups.values()])
    floor, ceiling = bounds or (-np.inf, np.inf)
    return Estimate(found.mean, max(found.low, floor), min(found.high, ceiling))


def _fewest_seeds(runs: Sequence[Figures]) -> int:
    datasets = {run["dataset"] for run in runs}
    return min(len({run["seed"] for run in runs if run["dataset"] == name}) for name in datasets)
