"""Which coalitions of an image's regions to ask the model about."""

from functools import cache

import numpy as np
from scipy.special import comb

MOST_PLANNED_REGIONS, MOST_PLANNED = 12, 512
DECAY = 2.4
"""What the plan expects of a model; see `gaussian_process.DECAYS`."""
KERNEL_WIDTH = 0.25
"""LIME's usual one."""
NUGGET = 1e-6


def coalitions(regions: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, regions) flags, all distinct: none, all, the planned ones, and then random ones.

    With the same generator, a shorter list is the start of a longer one.
    """
    if count == 2**regions:
        return every_coalition(regions)
    first = np.array([[False] * regions, [True] * regions])
    if regions <= MOST_PLANNED_REGIONS:
        first = _planned(regions, min(count, MOST_PLANNED)).take(rng.permutation(regions), axis=1)
    distinct = dict.fromkeys(map(bytes, first))
    while len(distinct) < count:
        for chance in (0.5, rng.random()):  # as LIME draws them, and of any size
            distinct.setdefault((rng.random(regions) < chance).tobytes())
    return np.frombuffer(b"".join(list(distinct)[:count]), dtype=bool).reshape(count, regions)


def every_coalition(regions: int) -> np.ndarray:
    """In the order of `numbered`."""
    return (np.arange(2**regions)[:, None] >> np.arange(regions)) & 1 == 1


def numbered(shown: np.ndarray) -> np.ndarray:
    return (shown > 0.5) @ (1 << np.arange(shown.shape[1]))


def kernel(shown: np.ndarray, asked: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """The correlation of two coalitions' outputs. It falls by a region's decay where they differ in it."""
    return np.exp(((2.0 * shown - 1) * decays / 2) @ (2.0 * asked - 1).T - decays.sum() / 2)


def smoothed(table: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """The product of the kernel of all coalitions with a table that has an entry for each.

    The kernel is a product over regions, so it is applied to half of them at a time.
    """
    halves = [(every_coalition(len(half)), half) for half in np.split(decays, [len(decays) // 2])]
    first, second = (kernel(every, every, half) for every, half in halves)
    across = (second @ table.reshape(len(second), -1)).reshape(len(second), len(first), -1)
    return (first @ across).reshape(table.shape)


def lime_weights(shown: np.ndarray, kernel_width: float = KERNEL_WIDTH) -> np.ndarray:
    cosine_distance = 1 - np.sqrt(shown.mean(axis=1))
    return np.exp(-((cosine_distance / kernel_width) ** 2) / 2)


@cache
def value_weights(regions: int) -> np.ndarray:
    """(every coalition, 2 × regions): from the outputs to LIME's values without noise, and then SHAP's."""
    every = every_coalition(regions)
    closeness = lime_weights(every)[:, None]
    centred = every - (closeness * every).sum(axis=0) / closeness.sum()
    lime = closeness * centred @ np.linalg.inv(centred.T @ (closeness * centred))
    others = every.sum(axis=1, keepdims=True) - every
    return np.hstack([lime, (2 * every - 1) / (regions * comb(regions - 1, others))])


def most_telling(
    covariances: np.ndarray, explained: np.ndarray, decays: np.ndarray, taken: list[int], count: int
) -> list[int]:
    """The numbers of `count` more coalitions, each the one that leaves a Gaussian process surest.

    `covariances` holds those of each coalition's output with the values of interest. `explained` is what
    the coalitions that are `taken` have told; see `PlanningProcess`.
    """
    every, start = every_coalition(len(decays)), len(explained)
    factor = np.vstack([explained, np.zeros((len(taken) + count - start, len(every)))])
    variance, chosen = 1 - np.einsum("ij,ij->j", explained, explained), list(taken)
    # Symmetry makes ties, which rounding would settle in its own way on each machine.
    tie_noise = 1 + 1e-6 * np.random.default_rng(0).random(len(every))
    for step in range(start, len(factor)):
        if step == len(chosen):
            gain = tie_noise * np.einsum("ij,ij->i", covariances, covariances) / (variance.clip(0) + NUGGET)
            gain[chosen] = -1
            chosen.append(int(gain.argmax()))
        new = chosen[step]
        spread = (max(variance[new], 0) + NUGGET) ** 0.5
        likeness = np.exp(-((every != every[new]) @ decays))
        factor[step] = (likeness - factor[:step, new] @ factor[:step]) / spread
        covariances = covariances - np.outer(factor[step], covariances[new] / spread)
        variance -= factor[step] ** 2
    return chosen[len(taken) :]


@cache
def _planned(regions: int, count: int) -> np.ndarray:
    """For a model of which nothing is known yet."""
    decays, ends = np.full(regions, DECAY / regions), [0, 2**regions - 1]
    covariances = smoothed(value_weights(regions), decays)
    chosen = most_telling(covariances, np.empty((0, 2**regions)), decays, ends, count - 2)
    return every_coalition(regions)[ends + chosen]
