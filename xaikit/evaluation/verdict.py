"""Which explainer should be trusted, and can the white box serve as a reference?"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from xaikit.metrics.intervals import Estimate, Scores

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
