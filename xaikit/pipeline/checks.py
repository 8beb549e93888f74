"""Scores each explainer of the black box on its own: faithfulness, stability and the control run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from xaikit.core.errors import describe
from xaikit.core.interface import Case, Explanation
from xaikit.evaluation import faithfulness, stability
from xaikit.metrics.intervals import Scores
from xaikit.pipeline.reference import Reference
from xaikit.pipeline.trials import Trial, first_rows, labelled, run

UNBOUNDED_CHECKS = ("faithfulness", "insertion", "deletion")
"""These are in the model's output unit; the other checks lie between 0 and 1."""


@dataclass(frozen=True)
class _Yardsticks:
    random_order: faithfulness.Curves
    lone_effects: np.ndarray
    nearby: Case


def run_checks(
    case: Case, trials: Mapping[str, Trial], reference: Reference | None
) -> tuple[dict[str, dict[str, Scores]], dict[str, str]]:
    """Each explainer's scores by check, and why any extra run failed."""
    shared = labelled(case, "faithfulness")
    yardsticks = _Yardsticks(
        case.remember(faithfulness.curves, shared, np.zeros(case.rows.shape)),
        case.remember(faithfulness.lone_effects, shared),
        replace(case, rows=stability.nearby_rows(case)),
    )
    checks, failures = {}, {}
    for name, trial in trials.items():
        if trial.explanation.white_box is None:
            checks[name] = _on_black_box(
                labelled(case, f"{name}: faithfulness"), trial, yardsticks, reference
            )
            try:
                checks[name] |= _from_extra_runs(name, trial, yardsticks.nearby, case, reference)
            except Exception as error:
                failures[f"{name} (in its extra runs)"] = describe(error)
    return checks, failures


def _on_black_box(
    case: Case, trial: Trial, yardsticks: _Yardsticks, reference: Reference | None
) -> dict[str, Scores]:
    def gains(explanation: Explanation) -> np.ndarray:
        explained = first_rows(case, len(explanation.values))
        curves = case.remember(faithfulness.curves, explained, explanation.comparable)
        insertion, deletion = faithfulness.gains(curves, yardsticks.random_order)
        return np.array([(insertion + deletion) / 2, insertion, deletion])

    all_gains = trial.scores(gains)
    checks = {
        check: Scores(all_gains.rows[i], None if all_gains.reruns is None else all_gains.reruns[:, i])
        for i, check in enumerate(UNBOUNDED_CHECKS)
    }
    shown = trial.explanation.comparable
    if trial.explanation.contributions is not None:
        checks["direction"] = trial.scores(
            lambda e: faithfulness.direction(e.comparable, yardsticks.lone_effects)
        )
    if trial.explanation.deterministic:
        checks["seed_stability"] = Scores(np.ones(len(shown)))
    elif trial.repeats:
        runs = [shown, *(repeat.comparable for repeat in trial.repeats)]
        alike = np.array([1 - stability.distance(*pair) for pair in pairwise(runs)])
        checks["seed_stability"] = Scores(alike[0], alike[1:] if len(alike) > 1 else None)
    if reference is not None and reference.unread.any():
        checks["unread"] = trial.scores(lambda e: faithfulness.weight_on(e.comparable, reference.unread))
    return checks


def _from_extra_runs(
    name: str, trial: Trial, nearby: Case, case: Case, reference: Reference | None
) -> dict[str, Scores]:
    rows = trial.traits.check_rows
    if not rows:
        return {}
    moved = run(trial.explainer, labelled(first_rows(nearby, rows), f"{name}: nearby rows"))
    checks = {
        "nearby_stability": Scores(1 - stability.distance(trial.explanation.comparable, moved.comparable))
    }
    if reference is None or not trial.traits.model_agnostic:
        return checks
    control = run(
        trial.explainer, labelled(first_rows(replace(case, model=reference.model), rows), f"{name}: control")
    )
    if control.contributions is not None:
        checks["control_error"] = Scores(stability.distance(control.contributions, reference.values))
    if reference.unread.any():
        checks["control_unread"] = Scores(faithfulness.weight_on(control.comparable, reference.unread))
    return checks
