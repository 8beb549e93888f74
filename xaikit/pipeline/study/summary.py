"""From a study's runs to its ranking."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np

from xaikit.core.records import CheckDefinition
from xaikit.evaluation.ranking import holm, over_seeds, p_value, ranks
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

    by_question = {name: _ranking(runs, name) for name, check in checks.items() if check.question == name}
    return {
        "question": question,
        "ranking": _ranking(runs, question),
        "by_question": by_question,
        "paired_tests": [
            test for name, one in by_question.items() for test in _paired_tests(runs, name, one)
        ],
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


def _paired_tests(
    all_runs: Sequence[Figures], question: str, ranking: dict[str, Any]
) -> list[dict[str, Any]]:
    """Each explainer's lead over each one below it. Both met the same split, model and rows in a run."""
    runs, tests = _comparable(all_runs, question)[0], []
    for a, b in combinations([place["explainer"] for place in ranking["places"]], 2):
        leads = [(run, run["scores"][a][question] - run["scores"][b][question]) for run in runs]
        p = p_value(_by_seed(leads))
        figures = asdict(_pooled(leads, None)) | {"p": p, "p_holm": None, "pairs": len(runs)}
        tests.append({"question": question, "a": a, "b": b, **figures})
    tested = [test for test in tests if test["p"] is not None]
    for test, corrected in zip(tested, holm([test["p"] for test in tested]), strict=True):
        test["p_holm"] = corrected
    return tests


def _check_records(
    runs: Sequence[Figures], names: Sequence[str], checks: Mapping[str, CheckDefinition]
) -> list[dict[str, Any]]:
    """Without the checks in the model's own unit, which cannot be averaged over data sets."""
    ranges = {name: check.bounds for name, check in checks.items() if check.bounds or check.unit_free}
    ranges["seconds"] = (0, np.inf)
    scores = defaultdict(list)
    for run in runs:
        for name in names:
            for check, score in run["scores"][name].items():
                if check in ranges:
                    scores[name, check].append((run, score))
    return [
        {"explainer": name, "check": check, **asdict(_pooled(scored, ranges[check])), "runs": len(scored)}
        for (name, check), scored in scores.items()
    ]


def _agreement_records(runs: Sequence[Figures]) -> list[dict[str, Any]]:
    scores = defaultdict(list)
    for run in runs:
        for pair in run["pairs"]:
            for metric in _AGREEMENT_RANGES:
                scores[pair["a"], pair["b"], metric].append((run, pair[metric]))
    return [
        {"a": a, "b": b, "metric": metric, **asdict(_pooled(scored, _AGREEMENT_RANGES[metric]))}
        for (a, b, metric), scored in scores.items()
    ]


def _pooled(scored: Iterable[tuple[Figures, float]], bounds: tuple[float, float] | None) -> Estimate:
    estimate, (floor, ceiling) = over_seeds(_by_seed(scored)), bounds or (-np.inf, np.inf)
    return Estimate(estimate.mean, max(estimate.low, floor), min(estimate.high, ceiling))


def _by_seed(scored: Iterable[tuple[Figures, float]]) -> list[np.ndarray]:
    """For each data set, a score for each seed. Models on one split share its luck, so they are averaged."""
    groups: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run, score in scored:
        groups[run["dataset"]][run["seed"]].append(score)
    return [np.array([np.mean(own) for own in seeds.values()]) for seeds in groups.values()]


def _fewest_seeds(runs: Sequence[Figures]) -> int:
    datasets = {run["dataset"] for run in runs}
    return min(len({run["seed"] for run in runs if run["dataset"] == name}) for name in datasets)
