"""Between the user's columns and the float matrix that explainers perturb."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.data.tables.limits import check_size

_MILLISECONDS_A_DAY = 86_400_000


@dataclass(frozen=True)
class Column:
    name: str
    dtype: Any
    """The user's own dtype, which their model expects to get back."""
    categories: tuple[Any, ...] | None = None
    """For a categorical column, the value that each code stands for."""
    flag: bool = False
    """A numeric column with at most two values, such as 0 and 1."""
    gap: Any = np.nan
    """How a column of objects writes a gap. An encoder tells None from NaN."""

    @classmethod
    def of(cls, values: pd.Series, *, categorical: bool = False) -> "Column":
        name, dtype = str(values.name), values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return cls(name, dtype, tuple(dtype.categories))
        if dtype.kind in "iufMm" and not categorical:
            return cls(name, dtype, flag=values.head(100).nunique() <= 2 and values.nunique() <= 2)
        categories = tuple(sorted(values.dropna().unique().tolist(), key=str))
        return cls(name, dtype, categories, gap=next(iter(values[values.isna()]), np.nan))

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.categories is not None:
            codes = self._index.get_indexer(values)
            return np.where(codes < 0, np.nan, codes)
        if values.dtype.kind in "Mm":
            since = values - pd.Timestamp(0, tz=values.dt.tz) if values.dtype.kind == "M" else values
            values = since / pd.Timedelta(days=1)
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        if np.isinf(numbers).any():
            row = values.index[np.isinf(numbers).argmax()]
            raise XaikitError(f"column {self.name!r} holds an infinite value in row {row}")
        return numbers

    def decode(self, numbers: np.ndarray) -> Any:
        if self.categories is None:
            return numbers
        return pd.Categorical.from_codes(_codes(numbers), categories=self._index, validate=False)

    def restore(self, numbers: np.ndarray) -> Any:
        """The values in the user's dtype. Integers other than flags stay floats: LIME draws between them."""
        if self.categories is not None:
            if self.dtype == np.dtype(object):
                return pd.Series(self._objects[_codes(numbers)], dtype=object, copy=False)
            return self._typed.take(_codes(numbers), allow_fill=True)
        if self.dtype.kind in "Mm":
            # A float's count of days is exact to the millisecond, and no further.
            since = pd.Series(np.round(numbers * _MILLISECONDS_A_DAY).astype("timedelta64[ms]"))
            start = pd.Timestamp(0, tz=getattr(self.dtype, "tz", None))
            return (start + since if self.dtype.kind == "M" else since).astype(self.dtype)
        if self.dtype == np.float32 or (self.flag and not np.isnan(numbers).any()):
            return pd.Series(numbers).astype(self.dtype)
        return numbers

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.categories, tupleize_cols=False)

    @cached_property
    def _objects(self) -> np.ndarray:
        return pd.Series([*(self.categories or ()), self.gap], dtype=object).to_numpy()

    @cached_property
    def _typed(self) -> Any:
        return pd.Series(self.categories, dtype=self.dtype).array


def _codes(numbers: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(numbers), -1, numbers).astype(np.intp)


@dataclass(frozen=True)
class Schema:
    """In the matrix a number stays itself, a category is its code, a date is its days since 1970, and a
    gap is NaN."""

    columns: tuple[Column, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame, categorical: Collection[str] = ()) -> "Schema":
        """`categorical` names the columns whose numbers are codes, with nothing between them."""
        return cls(tuple(Column.of(frame[name], categorical=name in categorical) for name in frame.columns))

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
        """The rows as the user's own model knows them."""
        if all(column.dtype == np.float64 and column.categories is None for column in self.columns):
            return pd.DataFrame(matrix, columns=self.names)
        return pd.DataFrame(
            {column.name: column.restore(matrix[:, j]) for j, column in enumerate(self.columns)}
        )


def as_frame(rows: Any) -> pd.DataFrame:
    """A DataFrame with distinct string column names, from any kind of table, one row or an array."""
    if len(shape := getattr(rows, "shape", ())) == 2:
        check_size(*shape)
    if hasattr(rows, "to_pandas"):
        rows = rows.to_pandas()
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T
    if isinstance(rows, dict):
        rows = pd.DataFrame({name: pd.Series(values) for name, values in rows.items()})
    if not isinstance(rows, pd.DataFrame):
        rows = _from_array(rows.toarray() if hasattr(rows, "toarray") else rows)
    frame = rows.rename(columns=str)
    if frame.columns.has_duplicates:
        raise XaikitError(f"several columns are named {frame.columns[frame.columns.duplicated()][0]!r}")
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[name] = _without_wrappers(frame[name])
    return frame


def _without_wrappers(objects: pd.Series) -> pd.Series:
    """Numbers and dates that are held as Python objects, in a dtype of their own. Text stays as it is."""
    try:
        kinds = set(map(type, objects.dropna().unique()))
    except TypeError as error:
        raise XaikitError(f"column {objects.name!r} holds lists or records, not single values") from error
    if all(issubclass(kind, Number) and kind is not bool for kind in kinds):
        return pd.to_numeric(objects)
    inferred = objects.infer_objects()
    return inferred if inferred.dtype.kind in "Mm" else objects


def _from_array(rows: Any) -> pd.DataFrame:
    # NumPy would make text of the numbers in a list such as [[1.5, "red"]].
    array = np.atleast_2d(
        np.array(rows, dtype=object) if isinstance(rows, list | tuple) else np.asarray(rows)
    )
    if array.ndim != 2 or not np.iterable(rows) or isinstance(rows, str):
        raise XaikitError(
            f"expected a table of rows and columns, not {type(rows).__name__} of shape {array.shape}"
        )
    return pd.DataFrame(array, columns=[f"x{j}" for j in range(array.shape[1])])
