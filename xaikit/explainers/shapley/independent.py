"""Games in which every column is drawn on its own, as LIME draws them."""

from dataclasses import dataclass

import numpy as np

from xaikit.core.threads import in_threads
from xaikit.explainers.shapley import trees
from xaikit.explainers.shapley.estimators import enumerated, one_at_a_time, permuted
from xaikit.models.black_box import BlackBox
from xaikit.models.walks import row_pieces, usable_jobs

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


def values_of(
    game: IndependentGame,
    model: BlackBox,
    outputs: np.ndarray,
    *,
    chance: np.ndarray | None = None,
    seed: int,
    jobs: int | None,
) -> np.ndarray:
    """Two independent estimates of the Shapley values, as (2, rows, features); equal where exact.

    With `chance` (rows, features) the values are instead each feature's mean gain when the others are
    kept with those chances. One seed draws the same points for every game, so their errors cancel.
    """
    forest = trees.additive_forest(model)
    if forest is not None and len(forest.trees.left) <= MOST_EXACT_NODES:
        found = trees.against_columns(
            forest, game.kept_pool, game.spans(), game.removed_pool, outputs, chance, jobs
        )
        return np.stack([found, found])
    return np.stack([_sampled(game, model, outputs, chance, [seed, half], jobs) for half in range(2)])


def _sampled(
    game: IndependentGame,
    model: BlackBox,
    outputs: np.ndarray,
    chance: np.ndarray | None,
    seed: list[int],
    jobs: int | None,
) -> np.ndarray:
    rows, features = game.low.shape
    exact = features <= MOST_ENUMERATED
    points = 1 << features if exact else 2 * features
    pairs = game.strata * max(round(POINTS_PER_ROW / points / game.strata), 1)
    at_removed, at_kept, at_chance = np.split(_even_draws(pairs, 3 * features, seed), 3, axis=1)
    each = np.arange(features)
    removed = game.removed_pool[(at_removed * len(game.removed_pool)).astype(int), each]
    start, stop = game.spans()

    def estimate(piece: slice) -> np.ndarray:
        kept = game.kept_pool[start[piece, None] + (at_kept * (stop - start)[piece, None]).astype(int), each]
        if chance is not None:
            cases = zip(kept, at_chance < chance[piece, None], outputs[piece], strict=True)
            return np.array([_mean_gain(model, own, removed, held, output) for own, held, output in cases])
        if exact:
            return enumerated(model, kept, removed, outputs[piece])
        return permuted(model, kept, removed, outputs[piece], np.random.default_rng([*seed, piece.start]))

    return np.vstack(
        list(in_threads(estimate, row_pieces(model, rows, pairs * points), usable_jobs(model, jobs)))
    )


def _mean_gain(
    model: BlackBox, kept: np.ndarray, removed: np.ndarray, held: np.ndarray, output: int
) -> np.ndarray:
    switched, origin = np.where(held, removed, kept), np.where(held, kept, removed)
    change = one_at_a_time(model, switched[None], origin, np.array([output]))[0]
    return np.where(held, -change, change).mean(axis=0)


def _even_draws(count: int, columns: int, seed: list[int]) -> np.ndarray:
    """Uniform draws, one in each of `count` strata of every column, and well spread across columns."""
    from scipy.stats import qmc

    sobol = qmc.Sobol(columns, rng=np.random.default_rng(seed)).random_base2(count.bit_length())[:count]
    return (sobol.argsort(axis=0).argsort(axis=0) + 0.5) / count
