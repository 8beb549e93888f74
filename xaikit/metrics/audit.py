"""The figures of one row's audit, besides its scores."""

import numpy as np

ROUNDING = 1e-5
"""A gap under this share of the largest output is rounding, as a model of single precision has."""


def additivity(
    base: np.ndarray, contributions: np.ndarray, output: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row: the base value plus the contributions, less the output; and whether that is nil."""
    gap = base + contributions.sum(axis=1) - output
    return gap, np.abs(gap) <= ROUNDING * np.abs(output).max()


def seed_error(stability: np.ndarray | float) -> np.ndarray:
    """0 if another seed gives the same values, and 1 if unrelated ones."""
    return 1 - np.clip(stability, 0, 1)
