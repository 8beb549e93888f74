"""Which coalitions of an image's regions to ask the model about."""

from functools import cache

import numpy as np
from scipy.special import comb

MOST_PLANNED_REGIONS, MOST_PLANNED = 12, 512
DECAY = 2.4
"""What the plan expects of a model; see `stand_in.DECAYS`."""
LIME_SHOWS, LIME_WEIGHT = 0.55, 1.4
"""LIME's weight is near a region's mean effect while each other one is shown with this chance."""


def coalitions(regions: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, regions) flags, all distinct: none, all, the planned ones, and then random ones."""
    if count == 2**regions:
        return every_coalition(regions)
    first = np.array([[False] * regions, [True] * regions])
    if regions <= MOST_PLANNED_REGIONS:
        first = _planned(regions, min(count, MOST_PLANNED)).take(rng.permutation(regions), axis=1)
    found = dict.fromkeys(map(bytes, first))
    while len(found) < count:
        for chance in (0.5, rng.random()):  # as LIME draws them, and of any size
            found.setdefault((rng.random(regions) < chance).tobytes())
    return np.frombuffer(b"".join(list(found)[:count]), dtype=bool).reshape(count, regions)


def every_coalition(regions: int) -> np.ndarray:
    """In the order of `numbered`."""
    return (np.arange(2**regions)[:, None] >> np.arange(regions)) & 1 == 1


def numbered(shown: np.ndarray) -> np.ndarray:
    return (shown > 0.5) @ (1 << np.arange(shown.shape[1]))


def smoothed(table: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """For each coalition, the sum of all coalitions' entries, each faded by the regions they differ in.

    The fading is a product over regions, so it is applied one region at a time.
    """
    for region, decay in enumerate(decays):
        halves = table.reshape(len(table) >> region + 1, 2, -1)
        table = (halves + np.exp(-decay) * halves[:, ::-1]).reshape(table.shape)
    return table


@cache
def _planned(regions: int, count: int) -> np.ndarray:
    """Each next coalition is the one that leaves a Gaussian process surest of SHAP's and LIME's values."""
    every, decays = every_coalition(regions), np.full(regions, DECAY / regions)
    others, signs = every.sum(axis=1, keepdims=True) - every, 2 * every - 1
    shapley = 1 / (regions * comb(regions - 1, others))
    lime = LIME_WEIGHT * LIME_SHOWS**others * (1 - LIME_SHOWS) ** (regions - 1 - others)
    with_values = smoothed(np.hstack([signs * shapley, signs * lime]), decays)
    # Symmetry makes ties, which rounding would settle in its own way on each machine.
    lots = 1 + 1e-6 * np.random.default_rng(0).random(len(every))
    variance, factor, chosen = np.ones(len(every)), np.zeros((count, len(every))), [0, len(every) - 1]
    for step in range(count):
        if step == len(chosen):
            gain = lots * np.einsum("ij,ij->i", with_values, with_values) / variance.clip(1e-12)
            gain[chosen] = -1
            chosen.append(int(gain.argmax()))
        new, spread = chosen[step], variance[chosen[step]] ** 0.5
        covariance = np.exp(-((every != every[new]) @ decays))
        factor[step] = (covariance - factor[:step, new] @ factor[:step]) / spread
        with_values -= np.outer(factor[step], with_values[new] / spread)
        variance -= factor[step] ** 2
    return every[chosen]
