"""Asking any game along orders of its features, in pieces of bounded size."""

from collections.abc import Callable

import numpy as np

from xaikit.core.game import Game
from xaikit.core.interface import Case
from xaikit.core.progress import counted
from xaikit.core.threads import in_threads, slices

PIECE_POINTS = 1 << 17
PIECE_ROWS = 25


def draws_of(game: Game) -> int:
    return getattr(game, "draws", 1)


def walks(game: Game, rows: np.ndarray, orders: np.ndarray, first: int = 0) -> np.ndarray:
    """The output while features are put in, and then taken out in the same order.

    From (rows, walks, features) orders to (rows, walks, 2 × features + 1). A game that offers `walks`
    spends one draw on each, in turn from the `first`, which is far cheaper than every draw on each.
    """
    if hasattr(game, "walks"):
        return game.walks(rows, orders, (first + np.arange(orders.shape[1])) % draws_of(game))
    coalitions = along(orders)
    values = game(rows, coalitions.reshape(len(rows), -1, orders.shape[2]))
    return np.reshape(values, coalitions.shape[:3])


def along(orders: np.ndarray) -> np.ndarray:
    """The coalitions that `walks` passes through, as (rows, walks, points, features)."""
    inserted = orders.argsort(axis=2)[:, :, None] < np.arange(orders.shape[2] + 1)[:, None]
    return np.concatenate([inserted, ~inserted[:, :, 1:]], axis=2)


def on_every_row(game: Game, rows: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
    """The values of the same (count, features) coalitions for each of the rows."""
    return game(rows, np.broadcast_to(coalitions, (len(rows), *coalitions.shape)))


def pieces_of(case: Case, points_per_row: int) -> list[np.ndarray]:
    size = min(PIECE_POINTS // (points_per_row * max(len(case.model.classes) - 1, 1)), PIECE_ROWS)
    return [np.arange(piece.start, piece.stop) for piece in slices(len(case.rows), size)]


def in_pieces(
    work: Callable[[np.ndarray], np.ndarray], game: Game, case: Case, points_per_row: int, stage: str
) -> np.ndarray:
    """`work` on runs of the case's rows, short enough to bound memory and to share among cores."""
    pieces = pieces_of(case, points_per_row)
    results = in_threads(work, pieces, case.jobs if getattr(game, "thread_safe", False) else 1)
    return np.concatenate(list(counted(results, len(pieces), case.progress, stage)))
