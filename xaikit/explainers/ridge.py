"""LIME's local model."""

import numpy as np


def weighted_ridge(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The coefficients of scikit-learn's `Ridge(alpha=1)`, for `inputs` of shape (features, samples)."""
    root = np.sqrt(weights)
    scaled = inputs * root
    totals = scaled @ root
    gram = scaled @ scaled.T - np.outer(totals, totals) / weights.sum() + np.eye(len(inputs))
    centred = targets - targets @ weights / weights.sum()
    return np.linalg.solve(gram, scaled @ (centred * root))
