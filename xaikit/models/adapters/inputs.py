"""Gives a user's model the columns, names and dtypes that it was fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.data.tables.schema import Column, Schema
from xaikit.data.tables.table import spelled_alike
from xaikit.models.adapters.predictor import Predictor, respelled

Feed = Callable[[np.ndarray], Any]

# A model that was fitted on `pandas.read_csv` has met these labels only as gaps.
_GAPS_TO_PANDAS = {"None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan"}


def columns_read(predictor: Predictor, names: Sequence[str], *, by_name: bool) -> list[str]:
    """The table's columns in the model's order: by name where both have names, else by position."""
    if by_name and predictor.columns:
        known = dict.fromkeys(names)
        found = {wanted: spelled_alike(wanted, known) for wanted in predictor.columns}
        if missing := [wanted for wanted, name in found.items() if name is None]:
            raise XaikitError(
                f"the model {predictor.name} needs columns that the table lacks: {listed(missing)}"
            )
        return [name for name in found.values() if name is not None]
    if predictor.width not in (None, len(names)):
        raise XaikitError(
            f"the model {predictor.name} takes {predictor.width} columns, in the order it was fitted on, "
            f"but the table has {len(names)}: {listed(names)}"
        )
    return list(names)


def schema_for(predictor: Predictor, frame: pd.DataFrame, *, by_name: bool) -> Schema:
    """The frame's schema, in which numbers are categories if the model reads them so."""
    read = columns_read(predictor, list(frame.columns), by_name=by_name)
    return Schema.of(frame, categorical={read[j] for j in predictor.levels})


def feeds(predictor: Predictor, schema: Schema, *, given_frame: bool) -> list[Feed]:
    """Ways from the encoded matrix to the model's input, the likeliest first."""
    position = {name: j for j, name in enumerate(schema.names)}
    order = [position[name] for name in columns_read(predictor, schema.names, by_name=given_frame)]
    fed = Schema(tuple(_as_fitted(schema.columns[j], predictor, place) for place, j in enumerate(order)))
    chosen = slice(None) if order == list(position.values()) else order
    text = [column.name for column in fed.columns if not _holds_numbers(column)]
    if text and predictor.takes == "tensor":
        raise XaikitError(
            f"a torch module takes only numbers, but the table has text or dates in {listed(text)}; "
            "pass a function that encodes a DataFrame and calls the module"
        )
    plain = all(column.categories is None and column.dtype.kind in "iuf" for column in fed.columns)
    precision = np.float32 if all(column.dtype == np.float32 for column in fed.columns) else float

    def frame(matrix: np.ndarray) -> pd.DataFrame:
        return fed.restore(matrix[:, chosen])

    def frame_of_categories(matrix: np.ndarray) -> pd.DataFrame:
        kinds = {
            c.name: pd.CategoricalDtype(c.categories) for c in fed.columns if c.name in text and c.categories
        }
        return frame(matrix).astype(kinds)

    def array(matrix: np.ndarray) -> np.ndarray:
        if plain:
            # A copy, because some models work in place.
            return matrix[:, chosen].astype(precision)
        return frame(matrix).to_numpy(object) if text else frame(matrix).to_numpy(float, na_value=np.nan)

    if predictor.takes == "as given":
        return [frame, array] if given_frame else [array]
    return [frame, frame_of_categories] if predictor.takes == "frame" else [array]


def _holds_numbers(column: Column) -> bool:
    if column.categories is None:
        return column.dtype.kind in "iuf"
    return all(isinstance(value, int | float | np.number | np.bool_) for value in column.categories)


def _as_fitted(column: Column, predictor: Predictor, place: int) -> Column:
    if predictor.columns:
        column = replace(column, name=predictor.columns[place])
    if column.categories is None:
        # A library rounds to float32 by itself where it needs to.
        widen = column.dtype == np.float32 and predictor.takes != "as given"
        return replace(column, dtype=np.dtype(float)) if widen else column
    if known := predictor.levels.get(place):
        categories, met = respelled(column.categories, known), set(known)
        categories = [np.nan if value in _GAPS_TO_PANDAS - met else value for value in categories]
        if categories and met.isdisjoint(categories):
            raise XaikitError(
                f"the model {predictor.name} knows the values {listed(known)} in column {column.name!r}, "
                f"but the table has {listed(categories)}"
            )
        if predictor.pandas_categories:
            # XGBoost refuses a category that it has not met, even in a dtype; here that becomes a gap.
            categories = [value if value in met else np.nan for value in categories]
            return replace(column, categories=tuple(categories), dtype=pd.CategoricalDtype(known))
        if list(map(repr, categories)) != list(map(repr, column.categories)):
            return replace(column, categories=tuple(categories), dtype=np.dtype(object))
    if predictor.pandas_categories and not (_holds_numbers(column) or column.dtype == "category"):
        return replace(column, dtype=pd.CategoricalDtype(column.categories))
    if column.dtype.kind == "b" and not isinstance(column.dtype, np.dtype):
        # Few models take pandas' nullable flags.
        return replace(column, dtype=np.dtype(object), gap=np.nan)
    return column
