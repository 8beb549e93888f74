"""Removed regions of an image are painted over with the background."""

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

    def game(self, case: Case) -> "ImageGame":
        from xaikit.models.image.surrogate import stand_in, true_outputs

        interpolated = ImageGame(lambda row: stand_in(case, row, None))
        return ImageGame(cache(lambda row: true_outputs(case, row)), interpolated)


@dataclass(frozen=True)
class ImageGame:
    of_row: Callable[[int], OfImage]
    approximate: "ImageGame | None" = None

    def __call__(self, rows: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        return np.array(
            [self.of_row(row)(shown) for row, shown in zip(rows.tolist(), coalitions, strict=True)]
        )
