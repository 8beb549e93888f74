"""KernelSHAP, run by the shap library."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from xaikit.core.errors import XaikitError
from xaikit.core.game import Game
from xaikit.core.interface import Case, Explainer, Explanation, Traits
from xaikit.explainers.shapley.values import base_values
from xaikit.imputers.marginal import game_of


@dataclass(frozen=True)
class KernelShap:
    """Shapley values from a weighted regression on sampled coalitions.

    The library's default of zeroing all but ten features is turned off.
    """

    samples: int | None = None
    """The number of coalitions for each row; by default the library's 2 × features + 2048."""

    traits: ClassVar = Traits(shares_noise=False, check_rows=15, cacheable=True, strict=True)

    def __post_init__(self) -> None:
        if self.samples is not None and self.samples < 2:
            raise XaikitError("shap-kernel needs samples of at least 2")

    def for_images(self) -> Explainer:
        from xaikit.explainers.neural.shap import ByRegions

        return ByRegions(self)

    def explain(self, case: Case) -> Explanation:
        features = len(case.features)
        samples = self.samples or 2 * features + 2048
        values, game = np.empty(case.rows.shape), game_of(case)
        with _library_seeded(case.seed):
            from shap import KernelExplainer

            for place, row in enumerate(case.rows):
                # The library sees only flags for what is kept. That spares it a table of every mixed row,
                # and it would take values within 1e-8 of each other as equal.
                library = KernelExplainer(partial(_worth, game, place), np.zeros((1, features)))
                same = (case.background == row) | (np.isnan(case.background) & np.isnan(row))
                varies = 1.0 * ~same.all(axis=0)
                values[place] = library.shap_values(varies, nsamples=samples, l1_reg=False, silent=True)
                case.progress("coalitions", (place + 1) / len(values))
        complete = 2**features - 2 <= samples
        return Explanation(
            values,
            base=base_values(game, case),
            method="exact, from every coalition" if complete else f"{samples:,} sampled coalitions",
            deterministic=complete,
        )


def _worth(game: Game, row: int, coalitions: np.ndarray) -> np.ndarray:
    order = np.lexsort(coalitions.T)  # so that each differs little from the one before it
    worth = np.empty(len(coalitions))
    worth[order] = game(np.array([row]), coalitions[None, order] > 0)[0]
    return worth


@contextmanager
def _library_seeded(seed: int) -> Iterator[None]:
    """The library draws from NumPy's global generator, and logs advice that does not apply here."""
    logger = logging.getLogger("shap")
    state, level = np.random.get_state(), logger.level  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
        logger.setLevel(level)
