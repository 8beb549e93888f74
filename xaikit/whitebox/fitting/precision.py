"""What the digits of a stored target say about how closely a law can fit it."""

import math

import numpy as np

TIGHT = 3e-9  # of the spread: no approximation comes this close


def _rounding_share(y: np.ndarray) -> float:
    """The residual, as a share of the spread, that the rounding of a stored target explains."""
    spread, magnitude = float(y.std()) or 1.0, 10 ** np.floor(np.log10(np.abs(y) + 1e-100))
    for digits in range(10):
        for unit in (np.full(len(y), 10.0**-digits), magnitude * 10.0**-digits):
            units = y / unit
            if np.abs(units - units.round()).max() < 1e-4 and np.abs(units).max() < 1e11:
                return 0.36 * math.sqrt(np.mean(unit**2)) / spread
    is_single = np.abs(y).max() < 1e38 and (y.astype(np.float32) == y).all()
    return 3e-7 * math.sqrt(np.mean(y**2)) / spread if is_single else 0.0


def precision(y: np.ndarray) -> float:
    """How closely a formula must fit to be exact. Coarse rounding, as to whole numbers, excuses nothing."""
    rounding = _rounding_share(y)
    return max(rounding if rounding < 0.002 else 0, TIGHT)


def has_few_ties(values: np.ndarray) -> bool:
    """Measurements have few digits, and so many ties, even after a logarithm is taken of them."""
    return len(np.unique(values)) > 0.9 * len(values)


def looks_computed(y: np.ndarray) -> bool:
    return _rounding_share(y) < 1e-4 and has_few_ties(y)
