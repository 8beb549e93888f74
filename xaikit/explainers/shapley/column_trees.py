"""Exact values for a sum over trees, where every column is drawn on its own."""

import numpy as np

from xaikit.core.threads import in_threads, slices
from xaikit.explainers.shapley import column_kernels
from xaikit.models.compiled.forest import Forest

TREE_BLOCK = 25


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
        return column_kernels.against_columns(
            nodes, parent, first, last, *pools, start, stop, outputs, tilt, points, weights
        )

    return np.sum(list(in_threads(add_up, slices(len(nodes.root), TREE_BLOCK), jobs)), axis=0).T
