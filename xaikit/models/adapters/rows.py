"""The user's rows, kept in the container that they came in beside the DataFrame that xaikit shows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from xaikit.core.errors import XaikitError, listed
from xaikit.data.sources import Source
from xaikit.data.tables.schema import as_frame, cells_of

Pack = Callable[[Any], Any]


@dataclass(frozen=True)
class Rows:
    shown: pd.DataFrame
    """As they are encoded and displayed. From a file, they are cleaned."""
    given: Any
    """As the user gave them, or as pandas reads their file."""
    places: tuple[int, ...]
    """Where each column of `shown` is in `given`."""
    named: bool
    from_file: bool = False
    is_table: bool = True
    """If false, they came as one row, a list or a dict, which no model was fitted on."""

    @classmethod
    def of(cls, rows: Any) -> "Rows":
        """From any kind of table, or from the `Source` of a file."""
        if isinstance(rows, Source):
            given = rows.frame if rows.raw is None else rows.raw()
            return cls(rows.frame, given, tuple(range(given.shape[1])), rows.named, rows.raw is not None)
        shown = as_frame(rows)
        named = hasattr(rows, "columns") or isinstance(rows, pd.Series | dict)
        is_table = len(getattr(rows, "shape", ())) == 2 and _library(rows) in _CONTAINERS
        given = rows if is_table else shown if named else as_array(shown)
        return cls(shown, given, tuple(range(shown.shape[1])), named, is_table=is_table)

    def own(self) -> pd.DataFrame:
        """The cells of `given`, under the names of `shown`."""
        if not self.from_file and not _may_hold_objects(self.given):
            return self.shown.reset_index(drop=True)
        cells = cells_of(self.given).iloc[:, list(self.places)]
        return cells.set_axis(self.shown.columns, axis=1).reset_index(drop=True)

    def take(self, positions: np.ndarray) -> "Rows":
        return replace(self, shown=self.shown.iloc[positions], given=_part(self.given, positions, None))

    def select(self, names: Sequence[str]) -> "Rows":
        if list(names) == self.shown.columns.tolist():
            return self
        if missing := [name for name in names if name not in self.shown.columns]:
            raise XaikitError(f"the rows lack these columns: {listed(missing)}")
        places = tuple(self.places[j] for j in self.shown.columns.get_indexer(names))
        return replace(self, shown=self.shown[list(names)], places=places)

    def renamed(self, names: Sequence[str]) -> "Rows":
        if len(names) != self.shown.shape[1]:
            raise XaikitError(f"the rows have {self.shown.shape[1]} columns, but {len(names)} are needed")
        return replace(self, shown=self.shown.set_axis(list(names), axis=1))

    def in_columns(self, names: Sequence[str], *, named: bool) -> "Rows":
        """With those columns: by name where both sides have names, else by position."""
        return self.select(names) if named and self.named else self.renamed(names)

    def without_arrow_text(self) -> "Rows":
        """In pandas, if they came in a polars or Arrow table that holds more than numbers."""
        if _library(self.given) in ("polars", "pyarrow") and any(
            dtype.kind not in "iufb" for dtype in self.shown.dtypes
        ):
            return replace(self, given=cells_of(self.given))
        return self

    def untouched(self) -> Any:
        """The columns of `shown` from `given`. It is a copy, because some models work in place."""
        is_whole = self.places == tuple(range(self.given.shape[1]))
        return deepcopy(self.given if is_whole else _part(self.given, None, list(self.places)))

    def are_exactly(self, inputs: Any) -> bool:
        """Whether `inputs` is a DataFrame or an array with the same labels, dtypes and values."""
        if type(inputs) is not type(self.given) or not self.is_table or _may_hold_objects(inputs):
            return False
        given = self.untouched()
        if isinstance(inputs, np.ndarray):
            return (
                inputs.dtype == given.dtype
                and inputs.dtype.kind in "iuf"
                and np.array_equal(inputs, given, True)
            )
        # To pandas, unordered categories are equal in any order, but their codes are not.
        return not any(isinstance(dtype, pd.CategoricalDtype) for dtype in given.dtypes) and inputs.equals(
            given.reset_index(drop=True)
        )

    def packer(self) -> tuple[bool, Pack]:
        """How to put other rows in a container like this one, and whether that starts from an array."""
        library = _library(self.given)
        if library == "pandas":
            labels = self.given.columns[list(self.places)]
            return False, lambda frame: with_labels(frame, labels)
        example = self.take(np.arange(1)).untouched()
        if library in ("polars", "pyarrow"):
            return False, lambda frame: _like_arrow(frame, example)
        if library == "scipy":
            kind = type(self.given)
            return True, lambda array: kind(array.astype(float) if array.dtype == object else array)
        if library == "torch":
            return True, lambda array: _like_tensor(array, example)
        dtype = {"O": object, "U": str}.get(example.dtype.kind)
        return True, lambda array: np.asarray(array, dtype=dtype)


def with_labels(frame: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    return frame if frame.columns.identical(labels) else frame.set_axis(labels, axis=1)


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One below the other, in the first one's dtypes wherever those can hold the others' values."""
    first, *others = (frame.reset_index(drop=True) for frame in frames)
    for other in others:
        for name in first.columns[first.dtypes.to_numpy() != other.dtypes.to_numpy()]:
            first[name], other[name] = _alike(first[name], other[name])
    # A later frame may have added categories to the first one's.
    categorical = {name: kind for name, kind in first.dtypes.items() if isinstance(kind, pd.CategoricalDtype)}
    others = [one.astype(categorical) if categorical else one for one in others]
    return pd.concat([first, *others], ignore_index=True) if others else first


def as_array(frame: pd.DataFrame) -> np.ndarray:
    """A new array: of the columns' common type if they all hold numbers, and else of objects."""
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes):
        return frame.to_numpy(copy=True)
    if all(dtype == np.dtype(bool) for dtype in frame.dtypes):
        return frame.to_numpy(copy=True)
    if not text_columns(frame):
        return frame.to_numpy(float, copy=True, na_value=np.nan)
    return frame.to_numpy(object, copy=True)


def text_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that hold anything but numbers and flags."""
    kinds = {
        name: (dtype.categories.dtype if dtype == "category" else dtype).kind
        for name, dtype in frame.dtypes.items()
    }
    return [name for name, kind in kinds.items() if kind not in "iufb"]


def _alike(first: pd.Series, other: pd.Series) -> tuple[pd.Series, pd.Series]:
    if first.dtype == "category":
        values = other.cat.categories if other.dtype == "category" else other.dropna().unique()
        first = first.cat.add_categories([value for value in values if value not in first.cat.categories])
        return first, other.astype(object).astype(first.dtype)
    with suppress(TypeError, ValueError, OverflowError):
        cast = other.astype(first.dtype)
        if cast.isna().equals(other.isna()) and cast.dropna().tolist() == other.dropna().tolist():
            return first, cast
    return first, other


_CONTAINERS = ("numpy", "pandas", "polars", "pyarrow", "scipy", "torch")


def _may_hold_objects(container: Any) -> bool:
    """Only columns of Python objects are shown in another dtype than they were given in."""
    if isinstance(container, pd.DataFrame):
        return np.dtype(object) in container.dtypes.tolist()
    return not isinstance(container, np.ndarray) or container.dtype == object


def _library(container: Any) -> str:
    makers = [kind.__module__.partition(".")[0] for kind in type(container).__mro__]
    return next((maker for maker in makers if maker in _CONTAINERS), "")


def _part(container: Any, rows: np.ndarray | None, columns: list[int] | None) -> Any:
    """Some rows or some columns, in the same kind of container."""
    library = _library(container)
    if library == "pyarrow":
        return container.select(columns) if rows is None else container.take(rows)
    cells = container.iloc if library == "pandas" else container.tocsr() if library == "scipy" else container
    part = cells[:, columns] if rows is None else cells[rows]
    return part.asformat(container.format) if sparse.issparse(part) else part


def _like_arrow(frame: pd.DataFrame, example: Any) -> Any:
    """A polars or Arrow table with the example's types. Draws between whole numbers stay floats."""
    floats = frame.select_dtypes("floating")
    fractional = set(floats.columns[(floats % 1 > 0).any()])
    if _library(example) == "polars":
        import polars

        table = polars.from_pandas(frame.set_axis(example.columns, axis=1))
        kinds = zip(frame.columns, example.schema.items(), strict=True)
        return table.cast(
            {own: kind for name, (own, kind) in kinds if name not in fractional or kind.is_float()}
        )
    import pyarrow

    columns = [pyarrow.array(frame[name]) for name in frame.columns]
    for j, kind in enumerate(example.schema.types):
        if frame.columns[j] not in fractional or pyarrow.types.is_floating(kind):
            columns[j] = columns[j].cast(kind, safe=False)
    return type(example).from_arrays(columns, example.schema.names)


def _like_tensor(array: np.ndarray, example: Any) -> Any:
    import torch

    tensor = torch.tensor(array, device=example.device)
    return tensor.to(example.dtype) if example.is_floating_point() else tensor
