"""Exact values for models whose explained output is a sum over trees."""

import numpy as np
from scipy.special import binom

from xaikit.core.progress import Progress, counted
from xaikit.core.threads import in_threads, slices
from xaikit.explainers.shapley import tree_kernels
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.forest import Forest
from xaikit.models.compiled.pipelines import Encoded

BACKGROUND_BLOCK = 64  # one bit for each background row
ROW_BLOCK = 256
TREE_BLOCK = 25


def additive_forest(model: BlackBox) -> Forest | None:
    structure = model.structure
    return structure if isinstance(structure, Forest) and structure.link == "identity" else None


def against_rows(
    forest: Forest,
    rows: np.ndarray,
    outputs: np.ndarray,
    background: np.ndarray,
    jobs: int | None,
    progress: Progress,
    encoded: Encoded | None = None,
) -> np.ndarray:
    """Shapley values where the removed features come together from one background row."""
    values, origins = np.zeros(rows.shape), np.arange(rows.shape[1])
    if encoded is not None:
        rows, background, origins = encoded.encode(rows), encoded.encode(background), encoded.origins
    sizes = np.arange(min(forest.trees.depth, rows.shape[1]) + 1)
    share = 1 / binom(sizes[:, None] + sizes, sizes)
    gain, loss = share / np.maximum(sizes, 1), share / np.maximum(sizes, 1)[:, None]

    def add_up(piece: tuple[slice, slice, slice]) -> np.ndarray:
        some, block, members = piece
        kept, removed = forest.rounded(rows[some].T), forest.rounded(background[block].T)
        roots = forest.trees.root[members]
        return tree_kernels.against_rows(
            forest.trees, roots, kept, removed, origins, outputs[some], gain, loss
        )

    pieces = [
        (some, block, members)
        for some in slices(len(rows), ROW_BLOCK)
        for block in slices(len(background), BACKGROUND_BLOCK)
        for members in slices(len(forest.trees.root), TREE_BLOCK)
    ]
    parts = counted(in_threads(add_up, pieces, jobs), len(pieces), progress, "Shapley values")
    for (some, _, _), found in zip(pieces, parts, strict=True):
        values[some, : found.shape[1]] += found
    return values / len(background)


def against_columns(
    forest: Forest,
    kept_pool: np.ndarray,
    spans: tuple[np.ndarray, np.ndarray],
    removed_pool: np.ndarray,
    outputs: np.ndarray,
    chance: np.ndarray | None,
    jobs: int | None,
) -> np.ndarray:
    """The values of an `IndependentGame`: see `independent.values_of`."""
    nodes = forest.trees
    most = min(nodes.depth, kept_pool.shape[1])
    # A Shapley value is the integral over t of the marginal gain when each other feature is kept with
    # chance t. At a leaf that is a polynomial, which Gauss-Legendre quadrature integrates exactly.
    points, weights = np.ones((most + 1, most // 2 + 1)), np.zeros((most + 1, most // 2 + 1))
    for features in range(1, most + 1):
        if chance is None:
            at, weight = np.polynomial.legendre.leggauss((features + 1) // 2)
            points[features, : len(at)], weights[features, : len(at)] = (at + 1) / 2, weight / 2
        else:
            weights[features, 0] = 1.0
    tilt = np.ones(spans[0].shape) if chance is None else chance
    start, stop, tilt = (np.ascontiguousarray(array.T, dtype=float) for array in (*spans, tilt))
    pools = forest.rounded(kept_pool.T), forest.rounded(removed_pool.T)
    inner, parent = np.flatnonzero(nodes.left >= 0), np.full(len(nodes.left), -1)
    parent[nodes.left[inner]] = parent[nodes.right[inner]] = inner
    bounds = np.append(nodes.root, len(nodes.left))

    def add_up(members: slice) -> np.ndarray:
        first, last = bounds[members.start], bounds[members.stop]
        return tree_kernels.against_columns(
            nodes, parent, first, last, *pools, start, stop, outputs, tilt, points, weights
        )

    return np.sum(list(in_threads(add_up, slices(len(nodes.root), TREE_BLOCK), jobs)), axis=0).T
