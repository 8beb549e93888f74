"""Removed features take their values together from one background row."""

from dataclasses import dataclass, replace

import numpy as np

from xaikit.core.game import Game, Imputer
from xaikit.core.interface import Case
from xaikit.core.threads import slices
from xaikit.models.black_box import BlackBox
from xaikit.models.routes import Route
from xaikit.models.walks import walk

POINTS_AT_ONCE = 1 << 21


def game_of(case: Case) -> Game:
    """The game in which features are removed in the usual way for this kind of input.

    Parameters
    ----------
    case
        On a table, removed features take the values of each background row in turn. On an image,
        removed regions take the background's pixels.

    Returns
    -------
    Game
        Call it with row positions and coalitions.

    Examples
    --------
    >>> nothing = np.zeros((1, 1, len(case.features)), dtype=bool)
    >>> xaikit.game_of(case)(np.array([0]), nothing)  # the first row's base value
    """
    return usual_imputer(case).game(case)


def usual_imputer(case: Case) -> Imputer:
    return case.imputer or Marginal()


@dataclass(frozen=True)
class Marginal(Imputer):
    title: str = "background rows"
    inputs: tuple[str, ...] | None = ("table",)
    cacheable: bool = True

    def game(self, case: Case) -> "MarginalGame":
        return MarginalGame(case.model, case.rows[:, None], case.background, case.outputs)


@dataclass(frozen=True)
class MarginalGame:
    """Each draw is one removed row. A compiled model answers along walks, which is its fast path."""

    model: BlackBox
    kept: np.ndarray
    """(rows, draws or 1, features)"""
    removed: np.ndarray
    """(draws, features)"""
    outputs: np.ndarray

    @property
    def draws(self) -> int:
        return len(self.removed)

    @property
    def thread_safe(self) -> bool:
        return self.model.walks_in_threads

    def __call__(self, rows: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
        route = Route.through(coalitions[0] if coalitions.strides[0] == 0 else coalitions)
        total = np.zeros(coalitions.shape[:2])
        for draws in slices(self.draws, POINTS_AT_ONCE // total.size):
            total += self._walk(rows, np.arange(draws.start, draws.stop), route).sum(axis=1)
        return total / self.draws

    def walks(self, rows: np.ndarray, orders: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return self._walk(rows, draws, Route.of(np.tile(orders, 2)))

    def on_draws(self, some: slice) -> "MarginalGame":
        return replace(
            self,
            kept=self.kept if self.kept.shape[1] == 1 else self.kept[:, some],
            removed=self.removed[some],
        )

    def _walk(self, rows: np.ndarray, draws: np.ndarray, route: Route) -> np.ndarray:
        kept = self.kept[rows] if self.kept.shape[1] == 1 else self.kept[np.ix_(rows, draws)]
        return walk(self.model, kept, self.removed[draws], route, self.outputs[rows])


def lone_changes(model: BlackBox, kept: np.ndarray, removed: np.ndarray, output: int) -> np.ndarray:
    """(pairs, features): the change in output when only that feature goes from `removed` to `kept`."""
    features = removed.shape[1]
    route = Route.through(np.eye(features + 1, features, -1, bool))
    outputs = walk(model, kept[None], removed, route, np.array([output]))[0]
    return outputs[:, 1:] - outputs[:, :1]
