"""Filling in a model's output on the coalitions of regions that it was not asked about.

A call of an image model is dear, and LIME and SHAP would each make about a thousand. Here one small
set of calls serves them all: a Gaussian process through those answers gives the rest.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, logit

from xaikit.errors import XaikitError
from xaikit.interface import Case
from xaikit.models.image_model import RegionGame

FEWEST_CALLS, MOST_CALLS = 32, 4096
USUAL_CALLS, CALLS_PER_REGION = 256, 20
DECAYS = (0.25, 0.6, 1.2, 2.4)
"""Candidates for how fast two coalitions' outputs part, as they come to differ in every region."""
SUREST = 1e-4

Worth = Callable[[np.ndarray], np.ndarray]
"""From (coalitions, regions) flags to the output on each."""


def call_count(calls: int | None, regions: int) -> int:
    if calls is not None and not FEWEST_CALLS <= calls <= MOST_CALLS:
        raise XaikitError(f"calls must lie between {FEWEST_CALLS} and {MOST_CALLS}, not {calls}")
    return min(calls or max(USUAL_CALLS, CALLS_PER_REGION * regions), 2**regions)


def describe_calls(calls: int | None, regions: int) -> str:
    count = call_count(calls, regions)
    return "every coalition of regions" if count == 2**regions else f"{count:,} model calls, interpolated"


def stand_in(case: Case, row: int, calls: int | None, columns: int | list[int] = 0) -> Worth:
    """A quick function for some of `RegionGame`'s outputs; by default the explained one."""
    asked, answers = _called(case, row, calls)
    if len(asked) == 2 ** len(case.features):
        return _looked_up(answers[:, columns])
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


def _looked_up(table: np.ndarray) -> Worth:
    return lambda shown: table[shown.astype(int) @ (1 << np.arange(shown.shape[1]))]


def coalitions(regions: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct coalitions: none, all, and then by turns one as LIME draws them and one of any size."""
    if count == 2**regions:
        return (np.arange(count)[:, None] >> np.arange(regions)) & 1 == 1
    found = dict.fromkeys([bytes(regions), bytes([1] * regions)])
    while len(found) < count:
        for chance in (0.5, rng.random()):
            found.setdefault((rng.random(regions) < chance).tobytes())
    return np.frombuffer(b"".join(list(found)[:count]), dtype=bool).reshape(count, regions)


def interpolation(
    asked: np.ndarray, answers: np.ndarray, *, probabilities: bool
) -> Callable[[np.ndarray], np.ndarray]:
    """Probabilities are interpolated as logits, on which regions act far more nearly additively."""
    signs, regions = 2.0 * asked - 1, asked.shape[1]
    targets = logit(answers.clip(SUREST, 1 - SUREST)) if probabilities else answers
    centred = targets - targets.mean(axis=0)

    def distances(shown: np.ndarray) -> np.ndarray:
        return (regions - (2.0 * shown - 1) @ signs.T) / (2 * regions)

    def fit(decay: float) -> tuple[float, float, np.ndarray]:
        factor = cho_factor(np.exp(-decay * distances(asked)) + 1e-6 * np.eye(len(asked)))
        weights = cho_solve(factor, centred)
        misfit = len(asked) / 2 * np.log((centred * weights).sum(axis=0) + 1e-300).mean()
        return misfit + np.log(factor[0].diagonal()).sum(), decay, weights

    _, decay, weights = min(map(fit, DECAYS), key=lambda fitted: fitted[0])

    def function(shown: np.ndarray) -> np.ndarray:
        _, first, place = np.unique(_keys(shown), return_index=True, return_inverse=True)
        apart = distances(shown[first])
        found = np.exp(-decay * apart) @ weights + targets.mean(axis=0)
        found = expit(found) if probabilities else found
        here, there = np.nonzero(apart == 0)
        found[here] = answers[there]
        return found[place]

    return function


def _keys(shown: np.ndarray) -> np.ndarray:
    packed = np.ascontiguousarray(np.packbits(shown > 0.5, axis=1))
    return packed.view(f"V{packed.shape[1]}").ravel()
