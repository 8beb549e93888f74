"""Between the user's columns and the float matrix that explainers perturb."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xaikit.errors import XaikitError, listed


@dataclass(frozen=True)
class Column:
    name: str
    dtype: Any
    """The user's own dtype, which their model expects to get back."""
    categories: tuple[Any, ...] | None = None
    """For a categorical column, the value that each code stands for."""
    flag: bool = False
    """A numeric column with at most two values, such as 0 and 1."""

    @classmethod
    def of(cls, values: pd.Series) -> "Column":
        name, dtype = str(values.name), values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return cls(name, dtype, tuple(dtype.categories))
        if dtype.kind in "iuf":
            return cls(name, dtype, flag=values.head(100).nunique() <= 2 and values.nunique() <= 2)
        return cls(name, dtype, tuple(sorted(values.dropna().unique().tolist(), key=str)))

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.categories is not None:
            codes = pd.Index(self.categories).get_indexer(values)
            return np.where(codes < 0, np.nan, codes)
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        if np.isinf(numbers).any():
            raise XaikitError(f"column {self.name!r} holds an infinite value")
        return numbers

    def decode(self, numbers: np.ndarray) -> Any:
        if self.categories is None:
            return numbers
        codes = np.nan_to_num(numbers, nan=-1).astype(np.intp)
        return pd.Categorical.from_codes(codes, categories=pd.Index(self.categories), validate=False)


@dataclass(frozen=True)
class Schema:
    """In the matrix a number stays itself, a category is its code, and a gap is NaN."""

    columns: tuple[Column, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Schema":
        return cls(tuple(Column.of(frame[name]) for name in frame.columns))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def discrete(self) -> np.ndarray:
        return np.array([column.categories is not None or column.flag for column in self.columns])

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        if missing := [name for name in self.names if name not in frame.columns]:
            raise XaikitError(f"the rows lack these columns: {listed(missing)}")
        return np.column_stack([column.encode(frame[column.name]) for column in self.columns])

    def decode(self, matrix: np.ndarray) -> pd.DataFrame:
        """Floats and pandas categoricals, which are the cheapest to build."""
        columns = {column.name: column.decode(matrix[:, j]) for j, column in enumerate(self.columns)}
        return pd.DataFrame(columns, copy=False)

    def restore(self, matrix: np.ndarray) -> pd.DataFrame:
        """As `decode`, with categories back in the user's own dtypes."""
        dtypes = {column.name: column.dtype for column in self.columns if column.categories is not None}
        return self.decode(matrix).astype(dtypes) if dtypes else self.decode(matrix)


def as_frame(rows: Any) -> pd.DataFrame:
    """A DataFrame with string column names, from a DataFrame, one row or an array."""
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T.infer_objects()
    if isinstance(rows, pd.DataFrame):
        return rows.rename(columns=str)
    array = np.atleast_2d(rows)
    if array.ndim != 2:
        raise XaikitError(f"expected a table of rows and columns, not an array of shape {array.shape}")
    return pd.DataFrame(array, columns=[f"x{j}" for j in range(array.shape[1])]).infer_objects()
