"""Games in which every column is drawn on its own, as LIME draws them."""

from dataclasses import dataclass

import numpy as np

from xaikit.core.interface import Case
from xaikit.explainers.shapley import trees
from xaikit.explainers.shapley.column_trees import against_columns
from xaikit.explainers.shapley.estimators import enumerated, permuted
from xaikit.imputers.marginal import MarginalGame, game_of, lone_changes
from xaikit.imputers.walks import in_pieces
from xaikit.models.black_box import BlackBox

MOST_ENUMERATED = 5
MOST_EXACT_NODES = 3_000_000
POINTS_PER_ROW = 4096


@dataclass(frozen=True)
class IndependentGame:
    """A kept feature is drawn from its pool between `low` and `high`, a removed one from all of its pool.

    A pool is (values, features), each column sorted. `low` and `high` are (rows, features).
    """

    kept_pool: np.ndarray
    low: np.ndarray
    high: np.ndarray
    removed_pool: np.ndarray
    strata: int
    """Samples come in multiples of this, so that they hold each bin in exactly its proportion."""

    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        columns = list(enumerate(self.kept_pool.T))
        start = np.column_stack([pool.searchsorted(self.low[:, j], "left") for j, pool in columns])
        return start, np.column_stack([pool.searchsorted(self.high[:, j], "right") for j, pool in columns])


def values_of(game: IndependentGame, case: Case, chance: np.ndarray | None = None) -> np.ndarray:
    """Two independent estimates of the Shapley values, as (2, rows, features); equal where exact.

    With `chance` (rows, features) the values are instead each feature's mean gain when the others are
    kept with those chances. One seed draws the same points for every game, so their errors cancel.
    """
    forest = trees.additive_forest(case.model)
    if forest is not None and len(forest.trees.left) <= MOST_EXACT_NODES:
        exact = against_columns(
            forest, game.kept_pool, game.spans(), game.removed_pool, case.outputs, chance, case.jobs
        )
        return np.stack([exact, exact])
    return np.stack([_sampled(game, case, chance, [case.seed, half]) for half in range(2)])


def _sampled(game: IndependentGame, case: Case, chance: np.ndarray | None, seed: list[int]) -> np.ndarray:
    features = game.low.shape[1]
    exact = features <= MOST_ENUMERATED
    points = 1 << features if exact else 2 * features
    pairs = game.strata * max(round(POINTS_PER_ROW / points / game.strata), 1)
    at_removed, at_kept, at_chance = np.split(_even_draws(pairs, 3 * features, seed), 3, axis=1)
    each = np.arange(features)
    removed = game.removed_pool[(at_removed * len(game.removed_pool)).astype(int), each]
    start, stop = game.spans()

    def estimate(rows: np.ndarray) -> np.ndarray:
        kept = game.kept_pool[start[rows, None] + (at_kept * (stop - start)[rows, None]).astype(int), each]
        if chance is not None:
            draws = zip(kept, at_chance < chance[rows, None], case.outputs[rows], strict=True)
            return np.array(
                [_mean_gain(case.model, own, removed, held, output) for own, held, output in draws]
            )
        drawn, every = MarginalGame(case.model, kept, removed, case.outputs[rows]), np.arange(len(rows))
        if exact:
            return enumerated(drawn, every, features)
        return permuted(drawn, every, features, pairs, np.random.default_rng([*seed, rows[0]]))

    return in_pieces(estimate, game_of(case), case, pairs * points, "ladder")


def _mean_gain(
    model: BlackBox, kept: np.ndarray, removed: np.ndarray, held: np.ndarray, output: int
) -> np.ndarray:
    switched, origin = np.where(held, removed, kept), np.where(held, kept, removed)
    change = lone_changes(model, switched, origin, output)
    return np.where(held, -change, change).mean(axis=0)


def _even_draws(count: int, columns: int, seed: list[int]) -> np.ndarray:
    """Uniform draws, one in each of `count` strata of every column, and well spread across columns."""
    from scipy.stats import qmc

    sobol = qmc.Sobol(columns, rng=np.random.default_rng(seed)).random_base2(count.bit_length())[:count]
    return (sobol.argsort(axis=0).argsort(axis=0) + 0.5) / count
