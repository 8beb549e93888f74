"""The rows and the players with which a table's answers are judged."""

from dataclasses import replace

import numpy as np

from xaikit.core.interface import Case
from xaikit.core.modality import LocalFit
from xaikit.core.runs import first_rows
from xaikit.evaluation.checks.faithfulness import lone_effects
from xaikit.explainers.neighbourhood import Neighbourhood
from xaikit.imputers.copula import Copula

FEW_FEATURES = 6
DRAWS = {False: (100, 32), True: (64, 24)}
"""By whether the game is realistic: the background rows for few features, and for more."""
MOST_PLAYERS, BUNDLES = 32, 6
NEARBY_ROWS, NEARBY_ROWS_PER_FEATURE = 200, 4


def draws_for(case: Case, *, realistic: bool) -> int:
    return DRAWS[realistic][len(case.features) > FEW_FEATURES]


def representative(rows: np.ndarray, discrete: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Rows whose mean is near that of all: each random one is followed by one that balances it."""
    if len(rows) <= count:
        return rows
    rows = rows[np.random.default_rng(seed).permutation(len(rows))[: 40 * count]]
    latent = Copula.of(rows, discrete).latent(rows)
    latent -= latent.mean(axis=0)
    chosen: list[int] = []
    for turn in range(count):
        excess = (
            ((latent + latent[chosen].sum(axis=0)) ** 2).sum(axis=1)
            if turn % 2
            else np.arange(len(rows), dtype=float)
        )
        excess[chosen] = np.inf
        chosen.append(int(excess.argmin()))
    return rows[chosen]


def players_of(case: Case) -> np.ndarray:
    """In a wide table, the features that matter least to the model go into a few bundles."""
    features = len(case.features)
    if features <= MOST_PLAYERS:
        return np.arange(features)
    sample = replace(first_rows(case, 20), background=case.background[:16])
    order = np.argsort(-np.abs(lone_effects(sample)).mean(axis=0), kind="stable")
    places, single = np.arange(features), MOST_PLAYERS - BUNDLES
    return np.where(places < single, places, single + places % BUNDLES)[order.argsort()]


def local_fit(neighbourhood: Neighbourhood) -> LocalFit:
    case = neighbourhood.case
    return LocalFit(case.remember(_two_fits, case), neighbourhood.spreads, neighbourhood.as_slopes)


def _two_fits(case: Case) -> np.ndarray:
    """On nearby rows that no explainer has drawn."""
    samples = max(NEARBY_ROWS, NEARBY_ROWS_PER_FEATURE * len(case.features))
    return np.stack([Neighbourhood.of(case).fit(samples, [case.seed, 1 + half]) for half in range(2)])
