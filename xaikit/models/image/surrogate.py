"""Filling in a model's output on the coalitions of regions that it was not asked about.

A call of an image model is dear, and LIME and SHAP would each make about a thousand. Here one small
set of calls serves them all: a Gaussian process through those answers gives the rest.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, logit

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case
from xaikit.core.threads import slices
from xaikit.models.image.coalitions import MOST_PLANNED_REGIONS, coalitions, numbered, smoothed
from xaikit.models.image.image_model import RegionGame

FEWEST_CALLS, MOST_CALLS = 32, 4096
PLANNED_CALLS, CALLS_PER_REGION = 176, 20
MOST_EXACT_REGIONS = 8
"""Up to here, every coalition is called."""
DECAYS = (0.6, 1.2, 2.4, 4.8)
"""Candidates for how fast two coalitions' outputs part, as they come to differ in every region."""
LEAST_SHARE = 0.05
"""So much of the decay is spread evenly, since a region that seemed idle may not be."""
SUREST = 1e-4
PAIRS_AT_ONCE = 1 << 18

Worth = Callable[[np.ndarray], np.ndarray]
"""From (coalitions, regions) flags to the output on each."""


def call_count(calls: int | None, regions: int) -> int:
    if calls is not None and not FEWEST_CALLS <= calls <= MOST_CALLS:
        raise XaikitError(f"calls must lie between {FEWEST_CALLS} and {MOST_CALLS}, not {calls}")
    usual = PLANNED_CALLS if regions <= MOST_PLANNED_REGIONS else CALLS_PER_REGION * regions
    return min(calls or (usual if regions > MOST_EXACT_REGIONS else MOST_CALLS), 2**regions)


def describe_calls(calls: int | None, regions: int) -> str:
    count = call_count(calls, regions)
    return "every coalition of regions" if count == 2**regions else f"{count:,} model calls, interpolated"


def stand_in(case: Case, row: int, calls: int | None, columns: int | list[int] = 0) -> Worth:
    """A quick function for some of `RegionGame`'s outputs; by default the explained one."""
    asked, answers = _called(case, row, calls)
    if len(asked) == 2 ** len(case.features):
        return lambda shown: answers[:, columns][numbered(shown)]
    return interpolation(asked, answers[:, columns], probabilities=bool(case.model.classes))


def true_outputs(case: Case, row: int) -> Worth:
    """The explained output from the model itself, which is asked about no coalition twice."""
    game, (asked, answers) = RegionGame.of(case, row), _called(case, row, None)
    known = dict(zip(map(bytes, asked), answers[:, 0], strict=True))

    def function(shown: np.ndarray) -> np.ndarray:
        keys = list(map(bytes, np.ascontiguousarray(shown > 0.5)))
        if new := {key: place for place, key in enumerate(keys) if key not in known}:
            known.update(zip(new, case.remember(game.explained, shown[list(new.values())]), strict=True))
        return np.array([known[key] for key in keys])

    return function


def _called(case: Case, row: int, calls: int | None) -> tuple[np.ndarray, np.ndarray]:
    regions = len(case.features)
    asked = coalitions(regions, call_count(calls, regions), np.random.default_rng([case.seed, row]))
    return asked, RegionGame.of(case, row).shared(asked, case.remember)


def interpolation(asked: np.ndarray, answers: np.ndarray, *, probabilities: bool) -> Worth:
    """Probabilities are interpolated as logits, on which regions act far more nearly additively."""
    targets = logit(answers.clip(SUREST, 1 - SUREST)) if probabilities else answers
    mean, regions = targets.mean(axis=0), asked.shape[1]
    decays, weights = _best_fit(asked, targets - mean)

    def outputs(centred: np.ndarray) -> np.ndarray:
        return expit(centred + mean) if probabilities else centred + mean

    if regions <= MOST_PLANNED_REGIONS:
        table = np.zeros((2**regions, *answers.shape[1:]))
        table[numbered(asked)] = weights
        table = outputs(smoothed(table, decays))
        table[numbered(asked)] = answers
        return lambda shown: table[numbered(shown)]

    def function(shown: np.ndarray) -> np.ndarray:
        found = np.empty((len(shown), *answers.shape[1:]))
        for part in slices(len(shown), PAIRS_AT_ONCE // len(asked)):
            likeness = _likeness(shown[part], asked, decays)
            found[part] = outputs(likeness @ weights)
            here, there = np.nonzero(likeness > np.exp(-decays.min() / 2))
            found[part][here] = answers[there]
        return found

    return function


def _likeness(shown: np.ndarray, asked: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """The kernel: it falls by each region's decay where two coalitions differ in that region."""
    return np.exp(((2.0 * shown - 1) * decays / 2) @ (2.0 * asked - 1).T - decays.sum() / 2)


def _best_fit(asked: np.ndarray, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's decay and each answer's weight. The regions that move the output most decay fastest."""
    count, regions = asked.shape

    def fit(decays: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        factor = cho_factor(_likeness(asked, asked, decays) + 1e-6 * np.eye(count))
        weights = cho_solve(factor, centred)
        misfit = count / 2 * np.log((centred * weights).sum(axis=0) + 1e-300).mean()
        return misfit + np.log(factor[0].diagonal()).sum(), decays, weights

    _, decays, weights = even = fit(np.full(regions, DECAYS[1] / regions))
    # What that fit makes of switching each region in each asked coalition, in closed form.
    signs, columns = (2.0 * asked - 1)[:, :, None], weights.reshape(count, 1, -1)
    alike = signs * np.tensordot(_likeness(asked, asked, decays), signs * columns, axes=1)
    moves = (np.cosh(decays[0]) - 1) * centred.reshape(count, 1, -1) - np.sinh(decays[0]) * alike
    sizes = np.sqrt((moves**2).mean(axis=(0, 2))) + 1e-300
    shares = (sizes / sizes.sum() + LEAST_SHARE / regions) / (1 + LEAST_SHARE)
    return min([even, *(fit(decay * shares) for decay in DECAYS)], key=lambda fitted: fitted[0])[1:]
