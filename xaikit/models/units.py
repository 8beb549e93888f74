"""Lets scikit-learn's trees see numbers in any unit.

They round inputs to float32, and take inputs within 1e-7, or targets within 1e-8, of each other as equal.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

LEAST_STEP = 1e-7
STEPS_IN_THE_MIDDLE_HALF = 1000
"""A column is rescaled if the trees could tell fewer values apart between its quartiles."""
LARGEST = 1e30
SAMPLED_ROWS = 1000


@dataclass(frozen=True)
class Units:
    """For each column, `(value - shift) / scale`. Columns that the trees can see are left as they are."""

    shift: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Units":
        shift, scale = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
        largest = np.fmax(np.fmax.reduce(matrix), -np.fmin.reduce(matrix))
        for j, column in enumerate(matrix[:: len(matrix) // SAMPLED_ROWS + 1].T):
            distinct = np.unique(column[~np.isnan(column)])
            if len(distinct) < 2:
                distinct = np.unique(matrix[~np.isnan(matrix[:, j]), j])
            if len(distinct) < 2:
                continue
            low, middle, high = distinct[[len(distinct) // 4, len(distinct) // 2, len(distinct) * 3 // 4]]
            if (
                high - low < STEPS_IN_THE_MIDDLE_HALF * LEAST_STEP * max(abs(middle), 1)
                or largest[j] > LARGEST
            ):
                # Dividing by a power of two rounds nothing.
                shift[j], scale[j] = middle, 2.0 ** np.round(np.log2(high - low))
        return cls(shift, scale)

    @classmethod
    def same(cls, columns: int) -> "Units":
        return cls(np.zeros(columns), np.ones(columns))

    @property
    def change_nothing(self) -> bool:
        return not self.shift.any() and bool((self.scale == 1).all())

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        return ((matrix - self.shift) / self.scale).clip(-LARGEST, LARGEST)


@dataclass(frozen=True)
class Rescaled:
    """A fitted estimator that works in other units than the table's."""

    estimator: Any
    inputs: Units
    target: Units

    @property
    def n_features_in_(self) -> int:
        return len(self.inputs.shift)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.estimator.predict(self.inputs.apply(matrix)) * self.target.scale + self.target.shift

    def predict_proba(self, matrix: np.ndarray) -> np.ndarray:
        return self.estimator.predict_proba(self.inputs.apply(matrix))
