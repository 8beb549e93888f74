"""Checks of an image's explanation: against the object's mask, and under scrambled weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xaikit.core.check import Check
from xaikit.core.interface import Case, Explanation
from xaikit.core.modality import ModelAndData
from xaikit.core.runs import Run, first_rows, run_explainer
from xaikit.metrics import localisation
from xaikit.metrics.agreement import rank_correlation

SCRAMBLED_SHARE, FEWEST_SCRAMBLED = 0.25, 2
SHUFFLES = 4


class Randomisation(Check):
    title = "Weight randomisation"
    inputs = ("image",)
    scores_repeats = False

    def score(self, run: Run) -> np.ndarray:
        """A blank answer shows nothing, so other weights are tried. One that stays blank scores 0."""
        for attempt in range(SHUFFLES):
            scrambled = run_explainer(run.explainer, run.shared(_scrambled, attempt))
            if not np.isnan(scores := change_when_scrambled(run.explanation, scrambled)).all():
                return scores
        return np.zeros(len(scores))


@dataclass(frozen=True)
class OnObject(Check):
    """Scores the images that do hold the explained class, beside a baseline that points at the centre."""

    title: str
    measure: Callable[[np.ndarray, np.ndarray], float]
    as_map: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """For an explanation that has only a value for each region."""
    inputs = ("image",)
    scores_white_box = True

    def score(self, run: Run) -> np.ndarray | None:
        assert run.subject is not None
        assert run.case.regions is not None
        maps: Any = run.explanation.maps
        if maps is None:
            maps = map(self.as_map, run.explanation.comparable, run.case.regions)
        return self._scores(maps, run.subject.masks)

    def baselines(self, subject: ModelAndData) -> dict[str, np.ndarray | None]:
        centres = (localisation.centre_map(mask.shape) for mask in subject.masks)
        return {"centre": self._scores(centres, subject.masks)}

    def _scores(self, maps: Any, masks: Sequence[np.ndarray]) -> np.ndarray | None:
        if not any(mask.any() for mask in masks):
            return None
        pairs = zip(maps, masks, strict=False)
        return np.array([self.measure(heat, mask) if mask.any() else np.nan for heat, mask in pairs])


pointing_game = OnObject("Pointing game", localisation.pointing_game, localisation.innermost)
mass_inside = OnObject("Mass on the object", localisation.mass_inside, localisation.painted)


def change_when_scrambled(trained: Explanation, scrambled: Explanation) -> np.ndarray:
    """1 less the rank correlation of their sizes, pixel by pixel where there are maps (Adebayo et al., 2018).

    NaN where either is blank.
    """
    count = len(scrambled.values)
    a, b = (
        (one.values if one.maps is None else one.maps)[:count].reshape(count, -1)
        for one in (trained, scrambled)
    )
    is_blank = (np.ptp(a, axis=1) == 0) | (np.ptp(b, axis=1) == 0)
    return np.where(is_blank, np.nan, 1 - rank_correlation(a, b).clip(0, 1))


def _scrambled(case: Case, attempt: int) -> Case:
    few = first_rows(case, max(int(SCRAMBLED_SHARE * len(case.rows)), FEWEST_SCRAMBLED))
    model: Any = case.model
    return replace(few, model=model.scrambled(SHUFFLES * case.seed + attempt, case.rows))
