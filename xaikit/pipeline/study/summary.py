"""From a study's runs to its ranking."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from xaikit.evaluation.ranking import over_seeds, ranks
from xaikit.metrics.intervals import Estimate
from xaikit.pipeline.checks import UNBOUNDED_CHECKS
from xaikit.pipeline.study.runs import Run

SCORE = "share_of_best"
_RANGES = {SCORE: (-1, 1), "rank_correlation": (-1, 1), "seconds": (0, np.inf)}


def summary_records(runs: Sequence[Run]) -> dict[str, Any]:
    def rankings_by(key: str) -> dict[str, Any]:
        names = dict.fromkeys(run[key] for run in runs)
        return {name: _ranking([run for run in runs if run[key] == name]) for name in names}

    return {
        "ranking": _ranking(runs),
        "by_dataset": rankings_by("dataset"),
        "by_model": rankings_by("model"),
        "checks": _check_records(*_comparable(runs)),
        "agreement": _agreement_records(runs),
    }


def _comparable(runs: Sequence[Run]) -> tuple[list[Run], list[str]]:
    """The runs that have every ranked explainer, so that none gains from failing on the hard ones."""
    scored = [[name for name, own in run["scores"].items() if SCORE in own] for run in runs]
    names = list(dict.fromkeys(name for own in scored for name in own))
    return [run for run, own in zip(runs, scored, strict=True) if len(own) == len(names)], names


def _ranking(all_runs: Sequence[Run]) -> dict[str, Any]:
    runs, names = _comparable(all_runs)
    estimates = {
        name: _pooled(SCORE, ((run, run["scores"][name][SCORE]) for run in runs)) for name in names if runs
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
        undecided = None
    return {
        "runs": len(runs),
        "places": [{"explainer": name, "rank": places[name], **asdict(estimates[name])} for name in places],
        "best": None if undecided else leaders[0],
        "cannot_tell": undecided,
    }


def _check_records(runs: Sequence[Run], names: Sequence[str]) -> list[dict[str, Any]]:
    """Without the checks in the model's own unit, which cannot be averaged over data sets."""
    found = defaultdict(list)
    for run in runs:
        for name in names:
            for check, score in run["scores"][name].items():
                if check not in (SCORE, *UNBOUNDED_CHECKS):
                    found[name, check].append((run, score))
    return [
        {"explainer": name, "check": check, **asdict(_pooled(check, scored))}
        for (name, check), scored in found.items()
    ]


def _agreement_records(runs: Sequence[Run]) -> list[dict[str, Any]]:
    found = defaultdict(list)
    for run in runs:
        for pair in run["pairs"]:
            for metric in ("top_feature", "rank_correlation"):
                found[pair["a"], pair["b"], metric].append((run, pair[metric]))
    return [
        {"a": a, "b": b, "metric": metric, **asdict(_pooled(metric, scored))}
        for (a, b, metric), scored in found.items()
    ]


def _pooled(figure: str, scored: Iterable[tuple[Run, float]]) -> Estimate:
    """Models on one split share its luck, so they are averaged before the seeds' spread is taken."""
    groups: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run, score in scored:
        groups[run["dataset"]][run["seed"]].append(score)
    found = over_seeds([np.array([np.mean(own) for own in seeds.values()]) for seeds in groups.values()])
    floor, ceiling = _RANGES.get(figure, (0, 1))
    return Estimate(found.mean, max(found.low, floor), min(found.high, ceiling))


def _fewest_seeds(runs: Sequence[Run]) -> int:
    datasets = {run["dataset"] for run in runs}
    return min(len({run["seed"] for run in runs if run["dataset"] == name}) for name in datasets)
