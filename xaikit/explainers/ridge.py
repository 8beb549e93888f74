"""LIME's local model."""

from collections.abc import Callable

import numpy as np

Fit = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From inputs (features, samples), targets and weights to a coefficient for each feature."""


def weighted_ridge(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The coefficients of scikit-learn's `Ridge(alpha=1)`, for `inputs` of shape (features, samples)."""
    root = np.sqrt(weights)
    scaled = inputs * root
    totals = scaled @ root
    gram = scaled @ scaled.T - np.outer(totals, totals) / weights.sum() + np.eye(len(inputs))
    centred = targets - targets @ weights / weights.sum()
    return np.linalg.solve(gram, scaled @ (centred * root))


def ridge_of_flags(flags: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weighted_ridge`, for many inputs that are true or false, and weights of few distinct values."""
    from scipy.linalg import cho_factor, cho_solve

    from xaikit.explainers.ridge_kernels import centred_gram

    centred = targets - targets @ weights / weights.sum()
    gram, moments = centred_gram(flags.view(np.uint8), weights.argsort(), weights, centred * weights)
    gram.flat[:: len(gram) + 1] += 1
    return cho_solve(cho_factor(gram.T, overwrite_a=True, check_finite=False), moments, check_finite=False)
