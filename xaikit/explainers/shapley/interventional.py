"""Shapley values against background rows, by the best method that the model allows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from xaikit.core.progress import Progress, silent
from xaikit.core.threads import in_threads
from xaikit.explainers.shapley import trees
from xaikit.explainers.shapley.estimators import enumerated, permuted
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.pipelines import Encoded
from xaikit.models.walks import row_pieces, usable_jobs

Method = Literal["exact, from the trees", "exact, from every coalition", "sampled permutations"]

MOST_ENUMERATED = 10
PERMUTATIONS = 100
COMPILED_PERMUTATIONS = 400


@dataclass(frozen=True)
class ShapleyValues:
    values: np.ndarray
    method: Method


def shapley_values(
    model: BlackBox,
    rows: np.ndarray,
    outputs: np.ndarray,
    background: np.ndarray,
    *,
    seed: int = 0,
    permutations: int | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> ShapleyValues:
    """Every background row is used, and gets at least one of the `permutations` if they are sampled."""
    encoded = model.structure if isinstance(model.structure, Encoded) else None
    if (
        forest := trees.additive_forest(replace(model, structure=encoded.inner) if encoded else model)
    ) is not None:
        values = trees.against_rows(forest, rows, outputs, background, jobs, progress, encoded)
        return ShapleyValues(values, "exact, from the trees")
    players = list(model.reads or range(rows.shape[1]))
    narrowed, kept, removed = replace(model, reads=None), rows[:, None, players], background[:, players]
    exact = len(players) <= MOST_ENUMERATED
    if not exact:
        permutations = permutations or (PERMUTATIONS if model.structure is None else COMPILED_PERMUTATIONS)
        removed = np.tile(removed, (-(-permutations // len(removed)), 1))

    def estimate(piece: slice) -> np.ndarray:
        if exact:
            return enumerated(narrowed, kept[piece], removed, outputs[piece])
        rng = np.random.default_rng([seed, piece.start])
        return permuted(narrowed, kept[piece], removed, outputs[piece], rng)

    values = np.zeros(rows.shape)
    pieces = row_pieces(model, len(rows), len(removed) * (1 << len(players) if exact else 2 * len(players)))
    for piece, found in zip(pieces, in_threads(estimate, pieces, usable_jobs(model, jobs)), strict=True):
        values[piece, players] = found
        progress("Shapley values", piece.stop / len(rows))
    return ShapleyValues(values, "exact, from every coalition" if exact else "sampled permutations")
