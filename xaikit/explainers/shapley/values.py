"""Shapley values of a case's game, by the best method that the game allows."""

from dataclasses import dataclass, replace

import numpy as np

from xaikit.core.game import Game
from xaikit.core.interface import Case
from xaikit.explainers.shapley.estimators import enumerated
from xaikit.explainers.shapley.sampling import STAGE, sampled
from xaikit.explainers.shapley.trees import TreeShap
from xaikit.imputers.marginal import MarginalGame
from xaikit.imputers.walks import draws_of, in_pieces

MOST_ENUMERATED = 10
PERMUTATIONS = 100
COMPILED_PERMUTATIONS = 400
SETTLED = 0.002
"""By default, sampling stops for a row whose standard errors are this share of its values."""


@dataclass(frozen=True)
class ShapleyValues:
    values: np.ndarray
    method: str
    error: np.ndarray | None = None
    """The standard errors of sampled values."""


def shapley_values(
    game: Game,
    case: Case,
    permutations: int | None = None,
    most_enumerated: int = MOST_ENUMERATED,
    *,
    surrogate: bool = True,
) -> ShapleyValues:
    """Every draw of the game is used, and gets at least one of the `permutations` if they are sampled."""
    players = list(range(len(case.features)))
    if isinstance(game, MarginalGame):
        if (trees := TreeShap.of(game.model, game.removed)) is not None:
            exact = trees.values(game.kept[:, 0], game.outputs, case.jobs, case.progress)
            return ShapleyValues(exact, "exact, from the trees")
        # A feature that the model never reads is worth nothing, and need not be played.
        players = list(game.model.reads or players)
        narrowed = replace(game.model, reads=None)
        game = MarginalGame(narrowed, game.kept[..., players], game.removed[:, players], game.outputs)
    values, draws, count = np.zeros((len(case.rows), len(case.features))), draws_of(game), len(players)
    if count <= most_enumerated:
        values[:, players] = in_pieces(
            lambda rows: enumerated(game, rows, count), game, case, draws << count, STAGE
        )
        return ShapleyValues(values, "exact, from every coalition")
    usual = PERMUTATIONS if case.model.structure is None else COMPILED_PERMUTATIONS
    estimate = sampled(game, case, count, permutations or usual, 0 if permutations else SETTLED, surrogate)
    error = np.zeros_like(values)
    values[:, players], error[:, players] = estimate.values, estimate.error
    share = error.sum() / (np.abs(values).sum() or 1)
    how = "sampled permutations with a surrogate" if estimate.has_surrogate else "sampled permutations"
    return ShapleyValues(values, f"{how}, standard error {share:.1%}", error)


def base_values(game: Game, case: Case) -> np.ndarray:
    """For each row, the output with every feature removed."""
    if isinstance(game, MarginalGame):
        return game.model(game.removed).mean(axis=0)[game.outputs]
    return game(np.arange(len(case.rows)), np.zeros((len(case.rows), 1, len(case.features)), bool))[:, 0]
