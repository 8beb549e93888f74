"""Between the user's columns and the float matrix that explainers perturb."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.data.tables.limits import check_size

_MILLISECONDS_A_DAY = 86_400_000
_LARGEST_EXACT_INTEGER = 2**53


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

    whole: bool = False
    """Its numbers are rounded when they are restored."""
    exact: pd.Series | None = field(default=None, compare=False)
    """Each value by its float, where a float cannot hold it, as with huge integers or nanoseconds."""

    @classmethod
    def of(cls, values: pd.Series, *, categorical: bool = False, gaps_apart: bool = False) -> "Column":
        """With `gaps_apart`, a second way of writing a gap, such as None beside NaN, is a category."""
        name, dtype = str(values.name), values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return cls(name, dtype, tuple(dtype.categories))
        if dtype.kind in "iufMm" and not categorical:
            column = cls(name, dtype, flag=_has_two_values_at_most(values))
            return (
                replace(column, exact=column._exact_values(values)) if _needs_more_digits(values) else column
            )
        categories = tuple(sorted(values.dropna().unique().tolist(), key=str))
        gaps = {type(gap): gap for gap in values[values.isna()]} if dtype == np.dtype(object) else {}
        gap, *others = gaps.values() or [np.nan]
        others = [other for other in others if gaps_apart and (other is None or other is pd.NA)]
        if gaps_apart and float in gaps and not isinstance(gap, float):
            gap, others = np.nan, [gap, *others]
        return cls(name, dtype, (*categories, *others), gap=gap)

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.categories is not None:
            codes = self._index.get_indexer(values.astype(float) if values.dtype == np.float16 else values)
            for code in range(len(self._index), len(self.categories)):
                codes[[value is self.categories[code] for value in values]] = code
            return np.where(codes < 0, np.nan, codes)
        numbers = _as_floats(values)
        if np.isinf(numbers).any():
            row = values.index[np.isinf(numbers).argmax()]
            raise XaikitError(f"column {self.name!r} holds an infinite value in row {row}")
        if self.exact is None:
            return numbers
        places = pd.Index(self.exact.array).get_indexer(values)
        return np.where(places < 0, numbers, self.exact.index.to_numpy()[places])

    def decode(self, numbers: np.ndarray) -> Any:
        if self.categories is None:
            return numbers
        codes = _codes(numbers)
        codes[codes >= len(self._index)] = -1
        return pd.Categorical.from_codes(codes, categories=self._index, validate=False)

    def restore(self, numbers: np.ndarray) -> Any:
        """The values in the user's dtype. Integers become floats only where LIME has drawn between them."""
        if self.categories is not None:
            if self.dtype == np.dtype(object):
                return pd.Series(self._objects[_codes(numbers)], dtype=object, copy=False)
            return self._typed.take(_codes(numbers), allow_fill=True)
        if self.exact is None:
            return self._dates(numbers) if self.dtype.kind in "Mm" else self._numbers(numbers)
        places = self.exact.index.get_indexer(numbers)
        between = np.where(places < 0, numbers, 0)
        others = self._dates(between) if self.dtype.kind in "Mm" else self._numbers(between.round())
        return pd.Series(self.exact.array.take(places)).where(places >= 0, others)

    def _numbers(self, numbers: np.ndarray) -> Any:
        numbers = numbers.round() if self.whole else numbers
        if isinstance(self.dtype, np.dtype):
            return _as_dtype(numbers, self.dtype)
        is_fractional = self.dtype.kind in "iu" and (numbers % 1 > 0).any()
        return pd.Series(numbers).astype("Float64" if is_fractional else self.dtype)

    def _dates(self, days: np.ndarray) -> pd.Series:
        # A float's count of days is exact to the millisecond, and no further.
        since = pd.Series(np.round(days * _MILLISECONDS_A_DAY).astype("timedelta64[ms]"))
        if self.dtype.kind == "m":
            return since.astype(self.dtype)
        zone = getattr(getattr(self.dtype, "pyarrow_dtype", self.dtype), "tz", None)
        return (pd.Timestamp(0, tz=zone).as_unit("ms") + since).astype(self.dtype)

    def _exact_values(self, values: pd.Series) -> pd.Series:
        """The distinct values by their floats, which are moved apart where they would be the same."""
        distinct = values.dropna().drop_duplicates().sort_values()
        # Read as integers in this way, neighbouring floats are neighbours, and keep their order.
        ranks, steps = _ordered(_as_floats(distinct).view(np.int64)), np.arange(len(distinct))
        floats = _ordered(np.maximum.accumulate(ranks - steps) + steps).view(float)
        return distinct.set_axis(floats)

    @cached_property
    def _index(self) -> pd.Index:
        known = [value for value in self.categories or () if value is not None and value is not pd.NA]
        return pd.Index(known, tupleize_cols=False)

    @cached_property
    def _objects(self) -> np.ndarray:
        return pd.Series([*(self.categories or ()), self.gap], dtype=object).to_numpy()

    @cached_property
    def _typed(self) -> Any:
        return pd.Series(self.categories, dtype=self.dtype).array


def _has_two_values_at_most(values: pd.Series) -> bool:
    # The first rows settle it for most columns. A gap may be among them.
    return len(values.array[:100].unique()) <= 3 and values.nunique() <= 2


def _as_floats(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "M":
        moments = _without_arrow(values)
        values = moments - pd.Timestamp(0, tz=moments.dt.tz).as_unit("s")
    if values.dtype.kind == "m":
        values = _without_arrow(values) / pd.Timedelta(days=1).as_unit("s")
    return values.to_numpy(dtype=float, na_value=np.nan)


def _without_arrow(times: pd.Series) -> pd.Series:
    if not isinstance(times.dtype, pd.ArrowDtype):
        return times
    import pyarrow

    return pyarrow.array(times).to_pandas(date_as_object=False).set_axis(times.index)


def _needs_more_digits(values: pd.Series) -> bool:
    if values.dtype.kind in "iu":
        return bool((np.abs(_as_floats(values)) >= _LARGEST_EXACT_INTEGER).any())
    if values.dtype.kind in "Mm":
        times = _without_arrow(values).dropna()
        # In UTC, because a local time may occur twice.
        times = times.dt.tz_convert(None) if getattr(times.dtype, "tz", None) else times
        return bool((times != times.dt.floor("ms")).any())
    return False


def _ordered(bits: np.ndarray) -> np.ndarray:
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def _as_dtype(numbers: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A copy in that dtype or, if it is for integers and cannot hold the numbers, in floats as wide."""
    with np.errstate(invalid="ignore", over="ignore"):
        cast = numbers.astype(dtype)
    if dtype.kind == "f" or np.array_equal(cast, numbers):
        return cast
    return numbers.astype(np.result_type(dtype, np.float32))


def _codes(numbers: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(numbers), -1, numbers).astype(np.intp)


@dataclass(frozen=True)
class Schema:
    """In the matrix a number stays itself, a category is its code, a date is its days since 1970, and a
    gap is NaN."""

    columns: tuple[Column, ...]

    @classmethod
    def of(
        cls, frame: pd.DataFrame, categorical: Collection[str] = (), *, gaps_apart: bool = False
    ) -> "Schema":
        """`categorical` names the columns whose numbers are codes, with nothing between them."""
        return cls(
            tuple(
                Column.of(values, categorical=name in categorical, gaps_apart=gaps_apart)
                for name, values in frame.items()
            )
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def discrete(self) -> np.ndarray:
        return np.array([column.categories is not None or column.flag for column in self.columns])

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        if missing := [name for name in self.names if name not in frame.columns]:
            raise XaikitError(f"the rows lack these columns: {listed(missing)}")
        if self._common_dtype is not None:
            # All at once, which is far quicker for a wide table.
            numbers = frame if frame.columns.tolist() == list(self.names) else frame[list(self.names)]
            if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in numbers.dtypes):
                matrix = np.array(numbers.to_numpy(float), order="C")
                if not np.isinf(matrix).any():
                    return matrix
        return np.column_stack([column.encode(frame[column.name]) for column in self.columns])

    def decode(self, matrix: np.ndarray) -> pd.DataFrame:
        """Floats and pandas categoricals, which are the cheapest to build."""
        columns = {column.name: column.decode(matrix[:, j]) for j, column in enumerate(self.columns)}
        return pd.DataFrame(columns, copy=False)

    def restore(self, matrix: np.ndarray) -> pd.DataFrame:
        """The rows as the user's own model knows them."""
        if self._common_dtype is not None and all(one.dtype == self._common_dtype for one in self.columns):
            array = _as_dtype(matrix, self._common_dtype)
            if array.dtype == self._common_dtype:
                return pd.DataFrame(array, columns=self.names, copy=False)
        return pd.DataFrame(
            {column.name: column.restore(matrix[:, j]) for j, column in enumerate(self.columns)}, copy=False
        )

    def restore_array(self, matrix: np.ndarray) -> np.ndarray | None:
        """The rows as a new array, if all the columns are plain numbers."""
        return None if self._common_dtype is None else _as_dtype(matrix, self._common_dtype)

    @cached_property
    def _common_dtype(self) -> np.dtype | None:
        for column in self.columns:
            is_number = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
            if not is_number or column.categories is not None or column.whole or column.exact is not None:
                return None
        return np.result_type(*{column.dtype for column in self.columns})


def as_frame(rows: Any) -> pd.DataFrame:
    """A DataFrame with distinct string column names, from any kind of table, one row or an array."""
    frame = cells_of(rows)
    for place in np.flatnonzero(frame.dtypes.to_numpy() == np.dtype(object)).tolist():
        frame.isetitem(place, _without_wrappers(frame.iloc[:, place]))
    return frame


def cells_of(rows: Any) -> pd.DataFrame:
    """As `as_frame`, but a column of Python objects stays one."""
    if len(shape := getattr(rows, "shape", ())) == 2:
        check_size(*shape)
    if hasattr(rows, "to_pandas"):
        rows = rows.to_pandas()
    if hasattr(rows, "detach"):
        # NumPy has no bfloat16.
        rows = (rows.float() if str(rows.dtype) == "torch.bfloat16" else rows).detach().cpu().numpy()
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T.infer_objects()
    if isinstance(rows, dict):
        rows = pd.DataFrame({name: pd.Series(values) for name, values in rows.items()})
    if not isinstance(rows, pd.DataFrame):
        rows = _from_array(rows.toarray() if hasattr(rows, "toarray") else rows)
    frame = rows.copy(deep=False)
    frame.columns = pd.Index([str(name) for name in rows.columns.tolist()], name=rows.columns.name)
    if frame.columns.has_duplicates:
        raise XaikitError(f"several columns are named {frame.columns[frame.columns.duplicated()][0]!r}")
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
    names = [f"x{j}" for j in range(array.shape[1])]
    return pd.DataFrame(array, columns=names, dtype=object if array.dtype == object else None)
