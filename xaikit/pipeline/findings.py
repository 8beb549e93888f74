"""Turns trials and checks into the parts of a result that say why explainers differ and which to trust."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from xaikit.core.interface import Case
from xaikit.evaluation import ladder, verdict
from xaikit.evaluation.faithfulness import weight_on
from xaikit.explainers.lime import Lime
from xaikit.explainers.shap import Shap
from xaikit.metrics.intervals import Estimate, Scores
from xaikit.pipeline.checks import UNBOUNDED_CHECKS
from xaikit.pipeline.reference import Reference
from xaikit.pipeline.trials import Trial, labelled, run

CONFLICTS_NAMED = 5
SHORTCUT_SHARE = 0.25

Shapley = Callable[[], np.ndarray]
"""SHAP's answer. The ladder and the verdict may need it where it was not asked for, so it runs on demand."""


def black_box_shapley(case: Case, trials: Mapping[str, Trial]) -> Shapley:
    found = (trial.explanation for trial in trials.values() if isinstance(trial.explainer, Shap))
    return cache(lambda: (next(found, None) or run(Shap(), labelled(case, "shap"))).values)


def ladder_records(
    case: Case, trials: Mapping[str, Trial], shapley: Shapley, reference: Reference | None
) -> dict[str, Any]:
    """Empty unless LIME ran with its bins and all features."""
    for name, trial in trials.items():
        lime = trial.explainer
        if not (isinstance(lime, Lime) and lime.discretize and lime.num_features is None):
            continue
        case.progress("ladder", 0.0)
        white = None if reference is None else reference.values
        climbed = case.remember(
            ladder.climb, case, lime.closeness(len(case.features)), trial.explanation.values, shapley(), white
        )
        unlimited = trial.explanation.values + climbed.steps["noise"]
        noise = [np.abs(unlimited[: len(again.values)] - again.values).mean(axis=1) for again in trial.reruns]
        shares = climbed.shares(case.seed, np.array(noise))
        return ladder_record(
            climbed, shares, shapley(), name, "shap" if reference is None else reference.name
        )
    return {"ladder": {}, "ladder_detail": None}


def ladder_record(
    climbed: ladder.Ladder, shares: Mapping[str, Estimate], shapley: np.ndarray, start: str, end: str
) -> dict[str, Any]:
    scale = np.abs(shapley).mean() or 1.0
    return {
        "ladder": {step: share.mean for step, share in shares.items()},
        "ladder_detail": {
            "start": start,
            "end": end,
            "exact": np.array_equal(*climbed.halves),
            "steps": {
                step: {**asdict(shares[step]), "size": np.abs(values).mean() / scale, "values": values}
                for step, values in climbed.steps.items()
            },
        },
    }


def check_records(checks: Mapping[str, Mapping[str, Scores]]) -> list[dict[str, Any]]:
    return [
        {
            "explainer": name,
            "check": check,
            **asdict(scores.estimate(None if check in UNBOUNDED_CHECKS else (0, 1))),
        }
        for name, own in checks.items()
        for check, scores in own.items()
    ]


def verdict_record(
    case: Case,
    trials: Mapping[str, Trial],
    checks: Mapping[str, Mapping[str, Scores]],
    shapley: Shapley,
    reference: Reference | None,
) -> dict[str, Any]:
    trust = trust_record(trials, checks, reference is not None and reference.why_not is None)
    return trust | {"shortcut": None if reference is None else _shortcut(case, shapley, reference)}


def trust_record(
    trials: Mapping[str, Trial], checks: Mapping[str, Mapping[str, Scores]], has_reference: bool
) -> dict[str, Any]:
    wins = verdict.wins(checks)
    leaders = verdict.leaders(list(checks), wins)
    undecided: str | None
    if len(checks) < 2:
        undecided = "one explainer"
    elif not has_reference:
        undecided = "no reference"
    else:
        undecided = None if leaders else "overlap"
    conflict = _row_conflict(trials)
    return {
        "trust": [] if undecided else leaders,
        "cannot_tell": undecided,
        "leaders": leaders,
        "wins": [asdict(win) for win in wins],
        "conflict": conflict,
        "conflict_rows": np.argsort(-conflict, kind="stable")[
            : min(CONFLICTS_NAMED, np.count_nonzero(conflict))
        ],
        "shortcut": None,
    }


def _row_conflict(trials: Mapping[str, Trial]) -> np.ndarray:
    """For each row, the summed gap between two explainers' contributions, averaged over the pairs."""
    explanations = [trial.explanation for trial in trials.values()]
    usable = [one for one in explanations if one.contributions is not None]
    of_black_box = [one for one in usable if one.white_box is None]
    values = [np.asarray(one.contributions) for one in (of_black_box if len(of_black_box) > 1 else usable)]
    gaps = [np.abs(a - b).sum(axis=1) for a, b in combinations(values, 2)]
    return np.mean(gaps, axis=0) if gaps else np.zeros(len(explanations[0].values))


def _shortcut(case: Case, shapley: Shapley, reference: Reference) -> dict[str, Any] | None:
    """The black box leans on inputs that a better model of the data does without."""
    if not (reference.beats_black_box and reference.white_box.inputs):
        return None
    share = Scores(weight_on(shapley(), reference.unread)).estimate((0, 1))
    if share.low <= SHORTCUT_SHARE:
        return None
    weight = np.abs(shapley()).mean(axis=0) * reference.unread
    heavy = [case.features[j] for j in np.argsort(-weight) if weight[j] >= weight.max() / 2]
    return {"features": heavy, **asdict(share)}
