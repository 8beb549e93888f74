"""A DataFrame's columns as an expression sees them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.whitebox.expression.tree import Expression, evaluate

_TRUTH = {"true": ("true", "1"), "false": ("false", "0")}


def level_text(level: object) -> str:
    """A category as models write it, the same whether a file gave 3, 3.0 or "3", True or "TRUE"."""
    text = str(int(level)) if isinstance(level, float | np.floating) and level.is_integer() else str(level)
    return text.lower() if text.lower() in _TRUTH else text


class Columns:
    """Converts each column once, on first use. Gaps in numbers take their value from `fills`."""

    def __init__(self, table: pd.DataFrame, fills: Mapping[str, float]) -> None:
        self.rows = len(table)
        self._table = table
        self._fills = fills
        self._numbers: dict[str, np.ndarray] = {}
        self._levels: dict[str, tuple[np.ndarray, list[str]]] = {}

    def of(self, expression: Expression) -> np.ndarray:
        values = evaluate(expression, self)
        return values if values.ndim else np.full(self.rows, values)

    def define(self, name: str, values: np.ndarray) -> None:
        self._numbers[name] = values

    def numbers(self, name: str) -> np.ndarray:
        if name not in self._numbers:
            values = self._floats(name)
            if name in self._fills and not (known := np.isfinite(values)).all():
                values = np.where(known, values, self._fills[name])
            self._numbers[name] = values
        return self._numbers[name]

    def equals(self, name: str, label: str) -> np.ndarray:
        codes, levels = self.levels(name)
        spellings = _TRUTH.get(label, (label,))
        return np.array([*(level in spellings for level in levels), False])[codes]

    def missing(self, name: str) -> np.ndarray:
        if name not in self._table and name in self._numbers:
            return ~np.isfinite(self._numbers[name])
        column = self._column(name)
        return ~np.isfinite(self._floats(name)) if column.dtype.kind == "f" else column.isna().to_numpy()

    def levels(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Each row's code (-1 for a gap), and the text of each code."""
        if name not in self._levels:
            column = self._column(name)
            if isinstance(column.dtype, pd.CategoricalDtype):
                codes, levels = column.cat.codes.to_numpy(), column.cat.categories
            else:
                codes, levels = pd.factorize(column)
            self._levels[name] = codes, [level_text(level) for level in levels]
        return self._levels[name]

    def _column(self, name: str) -> pd.Series:
        if name not in self._table:
            hint = unknown_name("column", name, map(str, self._table.columns))
            raise XaikitError(f"the data lacks a column that the model reads: {hint}")
        return self._table[name]

    def _floats(self, name: str) -> np.ndarray:
        column = self._column(name)
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind in "Mm":
            column = column.astype(column.cat.categories.dtype)
        if column.dtype.kind in "Mm":
            since = column - pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else column
            column = since / pd.Timedelta(days=1)
        try:
            return column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise XaikitError(f"column {name!r} must hold numbers: {error}") from error
