"""From a few of the user's rows to the matrix in microseconds, where that provably loses nothing."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.interface import Case

MOST_ROWS = 1000
LARGEST_NUMBER = 2.0**53


@dataclass(frozen=True)
class RowEncoder:
    """What one case's schema can hold."""

    names: pd.Index
    is_named: bool
    is_plain: bool
    """It has no dates, and no numbers that a float cannot hold."""
    codes: dict[int, dict[Hashable, float]]
    """For each column of categories, the code of each value's `_key`."""
    narrow: dict[np.dtype, list[int]]
    """The columns of numbers that the model is given in a dtype other than float64."""
    flags: dict[int, set[float]]
    """The background's values in each column of numbers that has two at most."""
    has_gaps: np.ndarray

    @classmethod
    def of(cls, case: Case) -> "RowEncoder":
        assert case.model.adapter is not None
        feed, is_plain, codes, flags = case.model.adapter.feed, True, {}, {}
        fed, narrow = dict(zip(feed.read, feed.fed.columns, strict=True)), dict[np.dtype, list[int]]()
        for j, column in enumerate(feed.schema.columns):
            if column.categories is not None:
                codes[j] = {_key(value): float(code) for code, value in enumerate(column.categories)}
                if np.isnan(case.background[:, j]).any():
                    codes[j][_key(column.gap)] = np.nan
                continue
            is_plain &= column.dtype.kind in "iuf" and column.exact is None
            own = fed.get(j, column)
            dtype = np.dtype(int) if own.whole else getattr(own.dtype, "numpy_dtype", own.dtype)
            if dtype != np.dtype(float):
                narrow.setdefault(dtype, []).append(j)
            if column.flag:
                flags[j] = {value for value in case.background[:, j].tolist() if value == value}
        named, gaps = case.model.adapter.example.named, np.isnan(case.background).any(axis=0)
        return cls(pd.Index(case.features), named, is_plain, codes, narrow, flags, gaps)

    def encode(self, rows: "QuickRows") -> np.ndarray | None:
        if list(self.codes) != list(rows.keys) or not self.is_plain or self.rounded_columns(rows.numbers):
            return None
        matrix = rows.numbers.copy()
        try:
            for j, keys in rows.keys.items():
                matrix[:, j] = [self.codes[j][key] for key in keys]
        except KeyError:
            return None
        return matrix

    def having_met(self, rows: "QuickRows", matrix: np.ndarray) -> "RowEncoder | None":
        """With these rows' gaps among its codes. None unless it then gives their `matrix`."""
        codes = {
            j: dict(zip(rows.keys.get(j, ()), matrix[:, j], strict=False)) | own
            for j, own in self.codes.items()
        }
        encoded = (encoder := replace(self, codes=codes)).encode(rows)
        return encoder if encoded is not None and np.array_equal(encoded, matrix, equal_nan=True) else None

    def rounded_columns(self, numbers: np.ndarray) -> list[int]:
        """The columns whose dtype cannot hold these numbers."""
        columns = []
        for dtype, places in self.narrow.items():
            own = numbers[:, places]
            with np.errstate(invalid="ignore", over="ignore"):
                columns += np.compress(
                    ((own.astype(dtype) != own) & (own == own)).any(axis=0), places
                ).tolist()
        return columns

    def news_in(self, numbers: np.ndarray, keys: dict[int, list[Hashable]]) -> frozenset[Hashable]:
        """What these rows hold that the background lacks."""
        news: list[Hashable] = [("rounded", j) for j in self.rounded_columns(numbers)]
        if (gaps := np.isnan(numbers)).any():
            news += [("gap", j) for j in np.flatnonzero(gaps.any(axis=0) & ~self.has_gaps).tolist()]
        news += [(j, key) for j, own in keys.items() for key in own if key not in self.codes[j]]
        for j, met in self.flags.items():
            if len(met.union(value for value in numbers[:, j].tolist() if value == value)) > 2:
                news.append(("no flag", j))
        return frozenset(news)


@dataclass(frozen=True)
class QuickRows:
    kind: Hashable
    numbers: np.ndarray
    """With zeros in the columns of categories."""
    keys: dict[int, list[Hashable]]
    cells: np.ndarray
    names: pd.Index
    given: Any

    @classmethod
    def of(cls, rows: Any, usual: RowEncoder) -> "QuickRows | None":
        """None for rows that need the ordinary route, which also names whatever is wrong with them."""
        try:
            cells, container = _cells(rows, usual)
            if cells.ndim != 2 or cells.shape[1] != len(usual.names) or not 0 < len(cells) <= MOST_ROWS:
                return None
            keys = {j: [_key(cell) for cell in cells[:, j].tolist()] for j in usual.codes}
            measured = cells.copy()
            measured[:, list(keys)] = 0
            if measured.dtype.kind not in "iuf":
                measured = np.array([_number(cell) for cell in measured.ravel()]).reshape(cells.shape)
            numbers = np.ascontiguousarray(measured, dtype=float)
            if not usual.is_plain or (np.abs(numbers) >= LARGEST_NUMBER).any():
                return None
            return cls((container, usual.news_in(numbers, keys)), numbers, keys, cells, usual.names, rows)
        except (KeyError, OverflowError, TypeError, ValueError):
            return None

    def frame(self) -> pd.DataFrame:
        if isinstance(self.given, pd.DataFrame) and self.given.columns.equals(self.names):
            return self.given.copy(deep=False)
        index = getattr(self.given, "index", None) if isinstance(self.given, pd.DataFrame) else None
        if isinstance(self.given, pd.Series) and self.given.name is not None:
            index = [self.given.name]
        cells = self.cells if self.keys else self.numbers
        return pd.DataFrame(cells, index, self.names, dtype=cells.dtype, copy=True)


def _cells(rows: Any, usual: RowEncoder) -> tuple[np.ndarray, Hashable]:
    """The cells in the background's columns, and all else about the container that a model could notice."""
    if isinstance(rows, pd.DataFrame):
        if usual.is_named and not rows.columns.equals(usual.names):
            rows = rows.rename(columns=str)[usual.names]
        # To pandas, unordered categories are equal in any order, but their codes are not.
        dtypes = tuple(
            tuple(one.categories) if isinstance(one, pd.CategoricalDtype) else one
            for one in rows.dtypes.values
        )
        return rows.to_numpy(object if usual.codes else None), (pd.DataFrame, dtypes)
    if isinstance(rows, pd.Series):
        if usual.is_named and not rows.index.equals(usual.names):
            rows = rows.rename(str)[usual.names]
        return rows.to_numpy()[None], (pd.Series, rows.dtype)
    if isinstance(rows, dict):
        cells = [rows[name] for name in usual.names.tolist()] if usual.is_named else list(rows.values())
        return np.fromiter(cells, object, len(cells))[None], dict
    if type(rows) is np.ndarray and rows.dtype.kind in "iufO":
        return np.atleast_2d(rows), (np.ndarray, rows.dtype, rows.ndim)
    if isinstance(rows, list | tuple):
        return np.atleast_2d(np.array(rows, dtype=object)), list
    raise TypeError


def _key(value: Any) -> Hashable:
    """Python takes True for 1, and no NaN for another."""
    if value is None or value is pd.NA:
        return repr(value)
    return float if value != value else (isinstance(value, bool | np.bool_), value)


def _number(cell: Any) -> float:
    if cell is None or cell is pd.NA:
        return np.nan
    if isinstance(cell, bool) or not isinstance(cell, int | float | np.integer | np.floating):
        raise TypeError
    return float(cell)
