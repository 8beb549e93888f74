"""Does an explanation describe what the model does?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xaikit.core.interface import Case
from xaikit.core.progress import counted
from xaikit.core.threads import in_threads
from xaikit.explainers.shapley.estimators import one_at_a_time
from xaikit.metrics.agreement import Ranking
from xaikit.models.routes import Route
from xaikit.models.walks import row_pieces, usable_jobs, walk

BACKGROUND_ROWS = 32


@dataclass(frozen=True)
class Curves:
    """For each row, the mean output while features are put in, and while they are taken out."""

    insertion: np.ndarray
    deletion: np.ndarray


def curves(case: Case, values: np.ndarray) -> Curves:
    """Features go from the most supporting to the most opposing. Ties, and so all zeros, go at random."""
    rows, features = values.shape
    removed = case.background[:BACKGROUND_ROWS]
    relative = Ranking(values).relative

    def areas(piece: slice) -> np.ndarray:
        shape = (piece.stop - piece.start, len(removed), features)
        lots = np.random.default_rng([case.seed, piece.start]).random(shape)
        order = (1e-11 * lots - relative[piece, None]).argsort(axis=2)
        route = Route.of(np.tile(order, 2))
        found = walk(case.model, case.rows[piece, None], removed, route, case.outputs[piece])
        mean = found.mean(axis=1)
        return np.column_stack([np.trapezoid(mean[:, : features + 1]), np.trapezoid(mean[:, features:])])

    pieces = row_pieces(case.model, rows, 2 * features * len(removed))
    return Curves(*np.vstack(_of_pieces(areas, pieces, case, "curves")).T / features)


def gains(own: Curves, random: Curves) -> tuple[np.ndarray, np.ndarray]:
    """How much faster than a random order an explanation builds the output up, and tears it down."""
    # A random order's two curves mirror each other, so their mean serves for both.
    chance = (random.insertion[: len(own.insertion)] + random.deletion[: len(own.deletion)]) / 2
    return own.insertion - chance, chance - own.deletion


def lone_effects(case: Case) -> np.ndarray:
    """(rows, features): how far the output falls when only that feature takes background values."""
    background = case.background[None]

    def effect(row: int) -> np.ndarray:
        origin = np.broadcast_to(case.rows[row], case.background.shape)
        return -one_at_a_time(case.model, background, origin, case.outputs[[row]])[0].mean(axis=0)

    return np.array(_of_pieces(effect, range(len(case.rows)), case, "lone effects"))


def direction(values: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """The share of the lone effects, by size, whose sign the explanation has right. A zero is half right."""
    effects = effects[: len(values)]
    size = np.abs(effects).sum(axis=1)
    right = (np.sign(Ranking(values).relative) * effects).sum(axis=1)
    return (1 + np.divide(right, size, out=np.zeros(len(size)), where=size > 1e-12 * size.max())) / 2


def weight_on(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The share of each row's absolute values that falls on the chosen features."""
    total = np.abs(values).sum(axis=1)
    return np.abs(values[:, chosen]).sum(axis=1) / np.where(total > 0, total, 1)


def _of_pieces(
    work: Callable[[Any], np.ndarray], pieces: Sequence[Any], case: Case, stage: str
) -> list[np.ndarray]:
    found = in_threads(work, pieces, usable_jobs(case.model, case.jobs))
    return list(counted(found, len(pieces), case.progress, stage))
