"""Which answers are good enough to trust on the question that was asked?"""

from collections.abc import Callable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from xaikit.core import records
from xaikit.core.modality import Reference
from xaikit.core.runs import Run
from xaikit.evaluation.checks.white_box import weight_on
from xaikit.evaluation.scoring import Scoreboard
from xaikit.metrics.grades import FAIR, grade
from xaikit.metrics.intervals import Estimate, Scores

CONFLICTS_NAMED = 5
SHORTCUT_SHARE = 0.25
NEEDLESS = 0.1
"""A better model does without an input if it gives it less than this much of the black box's share."""
NEAR_EQUAL = 0.9
"""Two columns with this much dependence say nearly the same."""
LEAST_SKILL = 0.2
LEAST_FIDELITY = 0.5


def verdict_of(
    runs: Mapping[str, Run],
    board: Scoreboard,
    question: str,
    shapley: Callable[[], Run],
    reference: Reference | None,
) -> records.Verdict:
    """The scale is absolute, so neither the others nor a white box play a part."""
    scores = {
        name: own[question].estimate(heavy_tails=True)
        for name, own in board.items()
        if question in own and name in runs
    }
    ranked = sorted(scores, key=lambda name: -scores[name].mean)
    good = [
        name for name in ranked if grade(scores[name].mean) == "good" and not runs[name].explanation.doubt
    ]
    trust = [name for name in good if scores[name].low >= FAIR]
    between, conflict = _row_conflict(runs)
    worst = np.argsort(-conflict, kind="stable")[: min(CONFLICTS_NAMED, np.count_nonzero(conflict))]
    return records.Verdict(
        question=question,
        trust=trust,
        cannot_tell=None
        if trust
        else "too few rows"
        if good
        else "no good answer"
        if scores
        else "not measured",
        leaders=ranked[:1],
        conflict=conflict,
        conflict_rows=worst.tolist(),
        conflict_between=between,
        shortcut=None if reference is None else _shortcut(shapley, reference),
    )


def _row_conflict(runs: Mapping[str, Run]) -> tuple[list[str], np.ndarray]:
    """The explainers that count, and each row's summed gap between their contributions, over the pairs."""
    case = next(iter(runs.values())).case
    usable = [
        name
        for name, run in runs.items()
        if run.explanation.contributions is not None and run.explanation.scale in (None, case.model.scale)
    ]
    of_black_box = [name for name in usable if runs[name].explanation.white_box is None]
    names = of_black_box if len(of_black_box) > 1 else usable
    values = [runs[name].explanation.comparable for name in names]
    gaps = [np.abs(a - b).sum(axis=1) for a, b in combinations(values, 2)]
    return (names, np.mean(gaps, axis=0)) if gaps else ([], np.zeros(len(case.rows)))


def _shortcut(shapley: Callable[[], Run], reference: Reference) -> records.Shortcut | None:
    """The black box leans on inputs that a better model of the data does without."""
    if reference.better_values is None:
        return None
    values, features = shapley().explanation.values, shapley().case.features
    own, better = (np.abs(one).mean(axis=0) for one in (values, reference.better_values))
    needless = better * own.sum() < NEEDLESS * own * better.sum()
    # Which of two near-equal columns a model reads is no shortcut, as long as they stay equal on new rows.
    alike = pd.DataFrame(shapley().case.rows).corr("spearman").abs().to_numpy() >= NEAR_EQUAL
    needless &= ~alike[:, ~needless].any(axis=1)
    share = Scores(weight_on(values, needless)).estimate((0, 1))
    if share.low <= SHORTCUT_SHARE:
        return None
    weight = own * needless
    heavy = [features[j] for j in np.argsort(-weight) if weight[j] >= weight.max() / 2]
    return records.Shortcut(**vars(share), features=heavy)


def why_no_reference(skill: Estimate, fidelity_skill: Estimate) -> str | None:
    """Both figures are corrected for chance, so that a common class cannot flatter them."""
    if skill.low <= 0 or skill.mean < LEAST_SKILL:
        return "it predicts the held-out rows little better than a blind guess"
    if fidelity_skill.mean < LEAST_FIDELITY:
        return "it predicts too differently from the black box"
    return None
