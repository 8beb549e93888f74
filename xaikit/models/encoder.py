"""The inputs of the stock linear model and network."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from xaikit.data.tables.schema import Schema

MOST_CATEGORIES = 50


class Encoder(TransformerMixin, BaseEstimator):
    """Standardises numbers, with a gap at the mean, and makes the commonest categories one-hot."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def fit(self, matrix: np.ndarray, y: Any = None) -> "Encoder":
        known = np.ma.masked_invalid(matrix)
        self.mean_ = known.mean(axis=0).filled(0.0)
        spread = known.std(axis=0).filled(0.0)
        self.scale_ = np.where(spread > 0, spread, 1.0)
        self.slots_: dict[int, np.ndarray] = {}
        widths = np.ones(matrix.shape[1], dtype=np.intp)
        for j, column in enumerate(self.schema.columns):
            if column.categories is not None:
                counts = np.bincount(known[:, j].compressed().astype(int), minlength=len(column.categories))
                widths[j] = min(len(counts), MOST_CATEGORIES) + 1
                rank = np.argsort(np.argsort(-counts, kind="stable"))
                # The last slot takes gaps and the rare categories.
                self.slots_[j] = np.minimum(np.append(rank, len(rank)), widths[j] - 1)
        self.offsets_ = np.cumsum(widths) - widths
        self.width_ = int(widths.sum())
        return self

    def cells(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the one input that it sets, and the amount that it sets it to."""
        amount = np.nan_to_num((matrix - self.mean_) / self.scale_)
        index = np.broadcast_to(self.offsets_, matrix.shape).copy()
        for j, slots in self.slots_.items():
            index[..., j] += slots[np.nan_to_num(matrix[..., j], nan=-1).astype(np.intp)]
            amount[..., j] = 1.0
        return index, amount

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        index, amount = self.cells(matrix)
        inputs = np.zeros((len(matrix), self.width_))
        np.put_along_axis(inputs, index, amount, axis=1)
        return inputs
