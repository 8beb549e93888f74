"""Does an explanation describe what the model does when features are put in and taken out?"""

from dataclasses import dataclass, replace

import numpy as np

from xaikit.core.check import Check
from xaikit.core.game import Game
from xaikit.core.interface import Case
from xaikit.core.runs import Run, first_rows
from xaikit.imputers.marginal import game_of, lone_changes
from xaikit.imputers.walks import draws_of, in_pieces, walks
from xaikit.metrics.agreement import Ranking

BACKGROUND_ROWS = 32
RANDOM_ORDERS = 32


@dataclass(frozen=True)
class Faithfulness(Check):
    """The area gained over a random order, in the output's unit."""

    title: str = "Faithfulness"
    curves: tuple[int, ...] = (0, 1)
    """Which are averaged: 0 is insertion, and 1 deletion."""
    bounds = None

    def score(self, run: Run) -> np.ndarray:
        return run.shared(_gains, run)[list(self.curves)].mean(axis=0)


insertion = Faithfulness("Insertion", (0,))
deletion = Faithfulness("Deletion", (1,))


class Direction(Check):
    title = "Direction"
    inputs = ("table",)

    def score(self, run: Run) -> np.ndarray | None:
        if (contributions := run.explanation.contributions) is None:
            return None
        return direction(contributions, run.shared(_remembered_effects))


def areas(game: Game, case: Case, values: np.ndarray, orders: int | None = None) -> np.ndarray:
    """(2, rows): the mean output while features are put in, and while they are taken out.

    They go from the most supporting to the most opposing. Ties, and so all zeros, go at random.
    """
    features, relative, count = values.shape[1], Ranking(values).relative, orders or draws_of(game)

    def of_rows(rows: np.ndarray) -> np.ndarray:
        tie_noise = 1e-11 * np.random.default_rng([case.seed, rows[0]]).random((len(rows), count, features))
        mean = walks(game, rows, (tie_noise - relative[rows, None]).argsort(axis=2)).mean(axis=1)
        return np.column_stack([np.trapezoid(mean[:, : features + 1]), np.trapezoid(mean[:, features:])])

    return (
        in_pieces(of_rows, game, first_rows(case, len(values)), 2 * features * count, "curves").T / features
    )


def lone_effects(case: Case) -> np.ndarray:
    """(rows, features): how far the output falls when only that feature takes background values."""

    def of_rows(rows: np.ndarray) -> np.ndarray:
        origins = np.broadcast_to(case.rows[rows, None], (len(rows), *case.background.shape))
        pairs = zip(origins, case.outputs[rows], strict=True)
        return np.array([-lone_changes(case.model, case.background, *pair).mean(axis=0) for pair in pairs])

    return in_pieces(of_rows, game_of(case), case, case.background.size, "lone effects")


def direction(values: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """The share of the lone effects, by size, whose sign the explanation has right. A zero is half right."""
    effects = effects[: len(values)]
    size = np.abs(effects).sum(axis=1)
    right = (np.sign(Ranking(values).relative) * effects).sum(axis=1)
    return (1 + np.divide(right, size, out=np.zeros(len(size)), where=size > 1e-12 * size.max())) / 2


def _gains(case: Case, run: Run) -> np.ndarray:
    """How much faster than a random order the explanation builds the output up, and tears it down."""
    inserted, deleted = areas(run.shared(_game), case, run.explanation.comparable)
    chance = run.shared(_chance)[: len(inserted)]
    return np.array([inserted - chance, chance - deleted])


def _game(case: Case) -> Game:
    return game_of(replace(case, background=case.background[:BACKGROUND_ROWS]))


def _chance(case: Case) -> np.ndarray:
    """A random order's two curves mirror each other, so their mean serves for both."""
    game = getattr(usual := _game(case), "approximate", usual)
    orders = draws_of(game) * max(RANDOM_ORDERS // draws_of(game), 1)
    return areas(game, case, np.zeros((len(case.rows), len(case.features))), orders).mean(axis=0)


def _remembered_effects(case: Case) -> np.ndarray:
    return case.remember(lone_effects, case)
