"""Filling in a model's output on the coalitions of regions that it was not asked about.

A call of an image model is dear, and LIME and SHAP would each make about a thousand. Here one small
set of calls serves them all: a Gaussian process through those answers gives the rest.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Literal

import numpy as np

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Remember
from xaikit.models.image.coalitions import MOST_PLANNED_REGIONS, coalitions, every_coalition, numbered
from xaikit.models.image.gaussian_process import GaussianProcess, PlanningProcess
from xaikit.models.image.image_model import ImageModel
from xaikit.models.image.region_game import RegionGame

FEWEST_CALLS, MOST_CALLS = 32, 4096
MOST_EXACT_REGIONS = 8
"""Up to here every coalition is called, however slow the model."""
CHEAP_WORK = 1e11
"""So is every coalition if they cost this much together, in the unit of `ImageModel.cost`."""
PLANNED_CALLS, CALLS_PER_REGION = 176, 20
ROUND, ROUGH_CALLS, MOST_ADAPTIVE_CALLS = 16, 48, 256
LEAST_GAIN = 1.4e-4
"""A slow model is called until one more call would lower the squared relative errors by less than this."""
MOST_REGRET = 0.003
"""The top is in doubt if another region is expected to beat it by this share of the values' length."""
RACE_WEIGHT = 3.0
MOST_DOUBT = 0.15
"""A check asks a slow model itself where an output's standard error is over this share of their range."""
MEASURED_ERROR = "measured error"

ValueFunction = Callable[[np.ndarray], np.ndarray]
"""From (coalitions, regions) flags to the output on each."""


@dataclass(frozen=True)
class Surrogate:
    """One image's game: the model's answers on some coalitions, and an estimate on the others."""

    game: RegionGame
    asked: np.ndarray
    answers: np.ndarray
    """(asked, columns of the game)"""

    @classmethod
    def of(cls, case: Case, row: int, calls: int | None = None, *, inpaints: bool = False) -> "Surrogate":
        """The calls are made once, for all the explainers and checks that ask for the same."""
        return _settled(_first_round(case, row, calls, inpaints), case, row, calls)

    @classmethod
    def each(cls, case: Case, calls: int | None = None, *, inpaints: bool = False) -> Iterator["Surrogate"]:
        """For each image in turn. While a GPU answers for one, a thread fits the one before."""
        assert isinstance(case.model, ImageModel)
        rows = range(len(case.rows))
        if case.model.module.weight.is_cpu:
            yield from (cls.of(case, row, calls, inpaints=inpaints) for row in rows)
            return
        with ThreadPoolExecutor(1) as pool:
            firsts = (_first_round(case, row, calls, inpaints) for row in rows)
            fitting = ((first, pool.submit(first.error, "shap")) for first in firsts)
            # Pairs look one image ahead, and so keep the GPU busy.
            for row, (current, _) in enumerate(pairwise(chain(fitting, [None]))):
                assert current is not None
                first, fitted = current
                fitted.result()
                yield _settled(first, case, row, calls)

    @property
    def is_exact(self) -> bool:
        return len(self.asked) == 2 ** self.asked.shape[1]

    @property
    def is_adaptive(self) -> bool:
        return _adapts(self.game.model, self.asked.shape[1], len(self.asked))

    @cached_property
    def process(self) -> GaussianProcess:
        kind = PlanningProcess if self.is_adaptive else GaussianProcess
        return kind(
            self.asked, self.answers[:, 0].copy(), probabilities=self.game.model.scale == "probability"
        )

    def __call__(self, shown: np.ndarray) -> np.ndarray:
        """The explained output."""
        return self.answers[numbered(shown), 0] if self.is_exact else self.process(shown)

    def of_columns(self, columns: list[int]) -> ValueFunction:
        """Other outputs of the game, such as a TENet's words."""
        if self.is_exact:
            return lambda shown: self.answers[:, columns][numbered(shown)]
        return GaussianProcess(self.asked, self.answers[:, columns], probabilities=True)

    def error(self, method: Literal["lime", "shap"]) -> float:
        """The measured relative error of that method's values; with many regions, of an output."""
        if self.is_exact:
            return 0.0
        if self.asked.shape[1] > MOST_PLANNED_REGIONS:
            return self.process.output_error
        return float(self.process.values.errors[int(method == "shap")])

    def including(self, more: np.ndarray, answers: np.ndarray) -> "Surrogate":
        asked, answers = np.vstack([self.asked, more]), np.vstack([self.answers, answers])
        return replace(self, asked=asked, answers=answers)


def rough_calls(regions: int) -> int:
    """For a slow model's game that only a check uses."""
    return ROUGH_CALLS * math.ceil(regions / MOST_PLANNED_REGIONS)


def describe_calls(surrogates: Sequence[tuple[int, float]], regions: int) -> str:
    """For an explanation's method, from each image's number of calls and error."""
    calls, errors = np.array(surrogates).T
    if calls.min() == 2**regions:
        return "every coalition of regions"
    subject = "the values" if regions <= MOST_PLANNED_REGIONS else "an output"
    return (
        f"{calls.mean():,.0f} model calls an image, interpolated;"
        f" {MEASURED_ERROR} of {subject} {errors.mean():.0%}, at most {errors.max():.0%}"
    )


class CheckedOutputs:
    """The explained output from the model itself, which is asked about no coalition twice.

    A slow model is asked only where the surrogate is unsure. Those answers are not fed back, so one
    explainer's score does not depend on which others are in the run. There is one of these for each
    image, so it keeps only what it needs of the surrogate.
    """

    def __init__(self, surrogate: Surrogate, remember: Remember, *, is_rough: bool = False) -> None:
        self._ask = partial(remember, surrogate.game.explained)
        self._known: dict[bytes, float] = {}
        self._unsure, regions = None, surrogate.asked.shape[1]
        self.approximate: ValueFunction
        if regions <= MOST_PLANNED_REGIONS:
            table = surrogate(every_coalition(regions))
            self.approximate = lambda shown: table[numbered(shown)]
        else:
            self.approximate = surrogate.process
        if surrogate.is_exact:
            self._unsure = np.zeros(2**regions, dtype=bool)
            return
        self._known = dict(zip(map(bytes, surrogate.asked), surrogate.answers[:, 0], strict=True))
        if isinstance(surrogate.process, PlanningProcess):
            # Past a rough game's own error in the best order, more calls gain nothing.
            self._unsure = (surrogate.process.doubts() > MOST_DOUBT) & (not is_rough)

    def __call__(self, shown: np.ndarray) -> np.ndarray:
        shown, outputs = np.ascontiguousarray(shown > 0.5), self.approximate(shown)
        places = (
            np.arange(len(shown)) if self._unsure is None else np.flatnonzero(self._unsure[numbered(shown)])
        )
        keys = [bytes(shown[place]) for place in places]
        if new := {key: place for key, place in zip(keys, places, strict=True) if key not in self._known}:
            self._known.update(zip(new, self._ask(shown[list(new.values())]), strict=True))
        outputs[places] = [self._known[key] for key in keys]
        return outputs


def _first_round(case: Case, row: int, calls: int | None, inpaints: bool) -> Surrogate:
    if calls is not None and not FEWEST_CALLS <= calls <= MOST_CALLS:
        raise XaikitError(f"calls must lie between {FEWEST_CALLS} and {MOST_CALLS}, not {calls}")
    game, regions = RegionGame.of(case, row, inpaints=inpaints), len(case.features)
    count = calls or _usual_calls(game.model, regions)
    # Every coalition is the same set under any seed.
    request = (regions, 2**regions, 0, 0) if (count or 0) >= 2**regions else (regions, count, case.seed, row)
    table = game.once(request, lambda: case.remember(_survey, game, *request))
    return Surrogate(game, table[:, :regions] > 0.5, table[:, regions:].astype(float))


def _usual_calls(model: ImageModel, regions: int) -> int | None:
    """None where a slow model's answers decide."""
    if model.is_slow and model.is_scrambled:
        return rough_calls(regions)
    if regions > MOST_PLANNED_REGIONS:
        return CALLS_PER_REGION * regions
    if regions <= MOST_EXACT_REGIONS or model.cost * 2**regions <= CHEAP_WORK:
        return 2**regions
    return None if model.is_slow else PLANNED_CALLS


def _survey(game: RegionGame, regions: int, calls: int | None, seed: int, row: int) -> np.ndarray:
    """The coalitions that were asked about, and beside each the model's answers."""
    adapts = calls is None or _adapts(game.model, regions, calls)
    asked = coalitions(regions, FEWEST_CALLS if adapts else calls or 0, np.random.default_rng([seed, row]))
    surrogate = Surrogate(game, asked, game(asked))
    surrogate = _adapted(surrogate, calls) if adapts else surrogate
    return np.hstack([surrogate.asked, surrogate.answers])


def _adapts(model: ImageModel, regions: int, calls: int) -> bool:
    return (
        model.is_slow
        and regions <= MOST_PLANNED_REGIONS
        and calls <= min(MOST_ADAPTIVE_CALLS, 2**regions - 1)
    )


def _settled(first: Surrogate, case: Case, row: int, calls: int | None) -> Surrogate:
    """A quick model gets twice its planned calls where the top region is in doubt."""
    game, regions = first.game, len(case.features)
    is_open = calls is None and _usual_calls(game.model, regions) == PLANNED_CALLS
    if not (is_open and _top_is_in_doubt(first)):
        return first
    more = coalitions(regions, 2 * PLANNED_CALLS, np.random.default_rng([case.seed, row]))[PLANNED_CALLS:]
    return first.including(more, game.once(("more", case.seed, row), lambda: case.remember(game, more)))


def _adapted(surrogate: Surrogate, calls: int | None) -> Surrogate:
    """Each round asks what the answers so far leave most open."""
    while (count := len(surrogate.asked)) < (calls or MOST_ADAPTIVE_CALLS):
        process, in_doubt = surrogate.process, _top_is_in_doubt(surrogate)
        assert isinstance(process, PlanningProcess)
        # The squared error falls about as 1 / calls.
        is_enough = count >= ROUGH_CALLS and (process.values.errors**2).sum() / count < LEAST_GAIN
        if calls is None and is_enough and not (in_doubt and count < PLANNED_CALLS):
            break
        size = min(ROUND, (calls or MOST_ADAPTIVE_CALLS) - count)
        more = process.next_coalitions(size, race_weight=RACE_WEIGHT * in_doubt)
        surrogate = surrogate.including(more, surrogate.game(more))
    return surrogate


def _top_is_in_doubt(surrogate: Surrogate) -> bool:
    return surrogate.process.values.closest_race()[0] > MOST_REGRET
