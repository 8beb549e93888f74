"""Which explainer should be trusted, and can the white box serve as a reference?"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np

from xaikit.core import records
from xaikit.core.modality import Reference
from xaikit.core.runs import Run
from xaikit.evaluation.checks.white_box import weight_on
from xaikit.evaluation.scoring import Scoreboard
from xaikit.metrics.intervals import Estimate, Scores

CONFLICTS_NAMED = 5
SHORTCUT_SHARE = 0.25
NEEDLESS = 0.1
"""A better model does without an input if it gives it less than this much of the black box's share."""
LEAST_SKILL = 0.2
LEAST_FIDELITY = 0.5
# Several checks are read for each pair, so each is held to more than 95%.
LEVEL = 0.995
FAITHFULNESS_MARGIN = 0.01
"""A lead counts only past this share of the better score."""
TIE_BREAKERS = {"direction": 1, "seed_stability": 1, "control_unread": -1}
"""The checks that decide where faithfulness cannot, and whether more is better."""
TIE_BREAKER_MARGIN = 0.02


@dataclass(frozen=True)
class Win:
    winner: str
    loser: str
    check: str
    lead: Estimate


def verdict_of(
    runs: Mapping[str, Run], board: Scoreboard, shapley: Callable[[], Run], reference: Reference | None
) -> records.Verdict:
    checks = {name: own for name, own in board.items() if "faithfulness" in own}
    won = wins(checks)
    ahead = leaders(list(checks), won)
    undecided: str | None
    if len(checks) < 2:
        undecided = "one explainer"
    elif reference is None or not reference.record.is_reference:
        undecided = "no reference"
    else:
        undecided = None if ahead else "overlap"
    conflict = _row_conflict(runs)
    worst = np.argsort(-conflict, kind="stable")[: min(CONFLICTS_NAMED, np.count_nonzero(conflict))]
    return records.Verdict(
        trust=[] if undecided else ahead,
        cannot_tell=undecided,
        leaders=ahead,
        wins=[asdict(win) for win in won],
        conflict=conflict,
        conflict_rows=worst.tolist(),
        shortcut=None if reference is None else _shortcut(shapley, reference),
    )


def _row_conflict(runs: Mapping[str, Run]) -> np.ndarray:
    """For each row, the summed gap between two explainers' contributions, averaged over the pairs."""
    explanations = [run.explanation for run in runs.values()]
    usable = [one for one in explanations if one.contributions is not None]
    of_black_box = [one for one in usable if one.white_box is None]
    values = [np.asarray(one.contributions) for one in (of_black_box if len(of_black_box) > 1 else usable)]
    gaps = [np.abs(a - b).sum(axis=1) for a, b in combinations(values, 2)]
    return np.mean(gaps, axis=0) if gaps else np.zeros(len(explanations[0].values))


def _shortcut(shapley: Callable[[], Run], reference: Reference) -> records.Shortcut | None:
    """The black box leans on inputs that a better model of the data does without."""
    if reference.better_values is None:
        return None
    values, features = shapley().explanation.values, shapley().case.features
    own, better = (np.abs(one).mean(axis=0) for one in (values, reference.better_values))
    needless = better * own.sum() < NEEDLESS * own * better.sum()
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


def wins(checks: Mapping[str, Mapping[str, Scores]]) -> list[Win]:
    """Every pair of explainers in which one is clearly the better, row for row."""
    found = []
    for a, b in combinations(checks, 2):
        best = max(abs(checks[name]["faithfulness"].rows.mean()) for name in (a, b))
        leads = [_lead(checks, a, b, "faithfulness", 1, FAITHFULNESS_MARGIN * best)]
        if leads[0] is None:
            shared = [check for check in TIE_BREAKERS if check in checks[a] and check in checks[b]]
            leads = [_lead(checks, a, b, check, TIE_BREAKERS[check], TIE_BREAKER_MARGIN) for check in shared]
        clear = [lead for lead in leads if lead is not None]
        if len({lead.winner for lead in clear}) == 1:
            found.append(clear[0])
    return found


def leaders(names: list[str], found: list[Win]) -> list[str]:
    """The explainers that beat another and lose to none."""
    winners, losers = {win.winner for win in found}, {win.loser for win in found}
    return [name for name in names if name in winners - losers]


def _lead(
    checks: Mapping[str, Mapping[str, Scores]], a: str, b: str, check: str, sign: int, margin: float
) -> Win | None:
    for winner, loser in ((a, b), (b, a)):
        more, less = (checks[name][check] for name in (winner, loser)[::sign])
        if (more - less).estimate(level=LEVEL).low > margin:
            return Win(winner, loser, check, (more - less).estimate())
    return None
