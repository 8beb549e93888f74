"""SHAP on an image's regions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from xaikit.core.interface import Case, Explainer, Explanation, Traits
from xaikit.explainers.shapley.estimators import enumerated, permuted
from xaikit.imputers.fill import ImageGame
from xaikit.models.image.region_game import RegionGame, as_table
from xaikit.models.image.surrogate import Surrogate, ValueFunction, describe_calls

MOST_ENUMERATED = 13
PERMUTATIONS = 200


@dataclass(frozen=True)
class ImageShap:
    """Each value is a region's fair share of the gap between the image's output and the background's."""

    calls: int | None = None

    inpaints: ClassVar = False
    traits: ClassVar = Traits(
        ("image",), shares_noise=False, check_rows=2, cacheable=True, strict=True, shapley=True
    )

    def explain(self, case: Case) -> Explanation:
        count, calls = len(case.features), []

        def noted(surrogate: Surrogate) -> Surrogate:
            calls.append((len(surrogate.asked), surrogate.error("shap")))
            return surrogate

        values, base = shares_of(case, map(noted, Surrogate.each(case, self.calls, inpaints=self.inpaints)))
        exact = all(asked == 2**count for asked, _ in calls)
        return Explanation(values, base=base, method=describe_calls(calls, count), deterministic=exact)


@dataclass(frozen=True)
class InpaintedShap(ImageShap):
    """The same, with hidden regions painted in from the shown ones. It answers the question of evidence."""

    inpaints: ClassVar = True
    traits: ClassVar = replace(ImageShap.traits, shapley=False)


@dataclass(frozen=True)
class ByRegions:
    """Runs a table explainer on each image, as a row of flags that say which regions are shown."""

    explainer: Explainer

    traits: ClassVar = Traits(("image",), shares_noise=False, check_rows=1, cacheable=True, strict=True)

    def explain(self, case: Case) -> Explanation:
        answers = []
        for row in range(len(case.rows)):
            answers.append(self.explainer.explain(as_table(case, RegionGame.of(case, row).explained)))
            case.progress("images", (row + 1) / len(case.rows))
        base = case.model(case.background)[0, case.outputs]
        return replace(answers[0], values=np.vstack([one.values for one in answers]), base=base)


def shares_of(case: Case, functions: Iterable[ValueFunction]) -> tuple[np.ndarray, np.ndarray]:
    """Shapley values and bases, given for each image a quick function of which regions are shown."""
    values, base = np.empty((len(case.rows), len(case.features))), np.empty(len(case.rows))
    exact = len(case.features) <= MOST_ENUMERATED
    for row, function in enumerate(functions):
        only, count = np.array([row]), len(case.features)
        game, rng = ImageGame({row: function}.__getitem__), np.random.default_rng([case.seed, row])
        values[row] = (
            enumerated(game, only, count) if exact else permuted(game, only, count, PERMUTATIONS, rng)
        )
        base[row] = function(np.zeros((1, count), dtype=bool))[0]
        case.progress("images", (row + 1) / len(values))
    return values, base
