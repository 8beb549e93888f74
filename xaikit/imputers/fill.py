"""Removed regions of an image are painted over: with the background, or from the regions that are kept."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from xaikit.core.game import Imputer
from xaikit.core.interface import Case

OfImage = Callable[[np.ndarray], np.ndarray]
"""From (coalitions, regions) flags to one image's output on each."""


@dataclass(frozen=True)
class Fill(Imputer):
    title: str = "a plain colour"
    inputs: tuple[str, ...] | None = ("image",)
    realistic: bool = False
    """If true, what is hidden is painted in from the shown regions."""
    cacheable = True

    def game(self, case: Case) -> "ImageGame":
        from xaikit.models.image.surrogate import CheckedOutputs, Surrogate, rough_calls

        # No default explainer shares the calls of the inpainted game, so a slow model gets few.
        is_rough = self.realistic and getattr(case.model, "is_slow", False)
        calls = rough_calls(len(case.features)) if is_rough else None

        @cache
        def of_row(row: int) -> CheckedOutputs:
            surrogate = Surrogate.of(case, row, calls, inpaints=self.realistic)
            return CheckedOutputs(surrogate, case.remember, is_rough=is_rough)

        return ImageGame(of_row, ImageGame(lambda row: of_row(row).approximate))


inpainting = Fill("smooth inpainting", realistic=True)


@dataclass(frozen=True)
class ImageGame:
    of_row: Callable[[int], OfImage]
    approximate: "ImageGame | None" = None

    def __call__(self, rows: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        return np.array(
            [self.of_row(row)(shown) for row, shown in zip(rows.tolist(), coalitions, strict=True)]
        )
