"""Which rows a comparison explains, against which background, and what it calls them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.core.modality import RunConfig
from xaikit.data.sources import Source
from xaikit.data.tables.suspects import SAMPLED_ROWS, is_identifier
from xaikit.data.tables.table import Table, find_column
from xaikit.modalities.table.subject import Subject

DEFAULT_ROWS = DEFAULT_BACKGROUND = 100


@dataclass(frozen=True)
class Selection:
    """Both frames are in the table's columns."""

    explained: pd.DataFrame
    background: pd.DataFrame
    ids: list[Any]
    actual: list[Any]
    labels: list[str] | None = None
    """Each row's value in a column that looks like an identifier, where that does not give the ids."""
    counts_lines: bool = False
    """The ids count a file's rows of data, from 1."""
    own_rows: Any = None
    own_background: Any = None
    """Each as the user gave it, if it is not from the table."""
    is_chosen: bool = False
    """The user has named the rows."""
    in_data: bool = True
    """The explained rows' index is the data's, so attributions for all of the data can be looked up."""


def is_count(value: Any) -> bool:
    return value is None or isinstance(value, int | np.integer)


def select(
    subject: Subject, source: Source, data: Any, training: Table, held_out: Table, config: RunConfig
) -> Selection:
    """The user's own rows, or else the first held-out ones against the first training ones."""
    if config.row_ids is not None and config.rows is not None:
        raise XaikitError("give either rows or row_ids")
    # A fitted model has seen all of these rows or none, so either side may fill up from the other.
    first, second = (
        [one.X] if subject.is_stock else [one.X, other.X]
        for one, other in ((held_out, training), (training, held_out))
    )
    if is_count(config.background):
        background, own_background = _first(second, config.background or DEFAULT_BACKGROUND), None
    else:
        background, own_background = _own(subject, config.background, "background"), config.background
    if not is_count(config.rows):
        return replace(_of_own_rows(subject, source, background, config), own_background=own_background)
    column = _id_column(source, config.id_column)
    if config.row_ids is None:
        explained = _first(first, config.rows or DEFAULT_ROWS)
    else:
        positions, column = _positions(source, column, config.row_ids)
        index = source.frame.index[positions]
        # A row without a target is not in the table, and may be the very one to ask about.
        rows = (
            subject.table.X
            if index.isin(subject.table.X.index).all()
            else subject.frame_of(data).set_axis(source.frame.index)
        )
        explained = rows.loc[index]
    positions = source.frame.index.get_indexer(explained.index)
    guessed = None if column else _identifier(source.frame)
    return Selection(
        explained,
        background,
        ids=_ids(source, column)[positions].tolist(),
        actual=_actual(subject.table, explained.index),
        labels=None if guessed is None else source.frame[guessed].iloc[positions].astype(str).tolist(),
        counts_lines=source.raw is not None and column is None,
        own_background=own_background,
        is_chosen=config.row_ids is not None,
    )


def _first(frames: Sequence[pd.DataFrame], count: int) -> pd.DataFrame:
    enough = len(frames) == 1 or len(frames[0]) >= count
    return (frames[0] if enough else pd.concat(frames)).iloc[:count]


def _own(subject: Subject, given: Any, role: str) -> pd.DataFrame:
    if (frame := subject.frame_of(given)).empty:
        raise XaikitError(f"{role} must hold at least one row")
    return frame


def _of_own_rows(subject: Subject, source: Source, background: pd.DataFrame, config: RunConfig) -> Selection:
    """A row that the table holds under the same index has its label there."""
    explained, table = _own(subject, config.rows, "rows"), subject.table
    whole = config.rows.frame if isinstance(config.rows, Source) else config.rows
    whole = whole.to_frame().T if isinstance(whole, pd.Series) else whole
    positions = table.X.index.get_indexer(explained.index)
    same = table.schema.encode(table.X.iloc[positions]), table.schema.encode(explained)
    in_data = bool((positions >= 0).all()) and np.array_equal(*same, equal_nan=True)
    ids, actual = (
        explained.index.tolist(),
        _actual(table, explained.index) if in_data else [None] * len(explained),
    )
    if isinstance(whole, pd.DataFrame) and source.target in whole.columns:
        actual = whole[source.target].tolist()
    if (column := _id_column(source, config.id_column)) is not None:
        if isinstance(whole, pd.DataFrame) and column in whole.columns:
            ids = whole[column].tolist()
        elif in_data:
            ids = source.frame.loc[explained.index, column].tolist()
    return Selection(
        explained,
        background,
        ids,
        actual,
        counts_lines=isinstance(config.rows, Source) and column is None,
        own_rows=config.rows,
        is_chosen=True,
        in_data=in_data,
    )


def _actual(table: Table, index: pd.Index) -> list[Any]:
    positions = table.X.index.get_indexer(index)
    return [
        label if position >= 0 else None
        for position, label in zip(positions, table.y[positions].tolist(), strict=True)
    ]


def _id_column(source: Source, name: str | None) -> str | None:
    return None if name is None else find_column(source.frame, name, "id column")


def _ids(source: Source, column: str | None) -> pd.Index:
    if column is not None:
        return pd.Index(source.frame[column])
    return source.frame.index if source.own_index is None else source.own_index


def _identifier(frame: pd.DataFrame) -> str | None:
    sample = frame.head(SAMPLED_ROWS)
    return next((name for name in sample if is_identifier(sample[name]) and sample[name].is_unique), None)


def _positions(source: Source, column: str | None, wanted: Sequence[Any]) -> tuple[np.ndarray, str | None]:
    """Where the named rows are, and the column that names them: an identifier, or None for the index."""
    keys = [str(key).strip() for key in wanted]
    if not keys:
        raise XaikitError("row_ids must name at least one row")
    missing: list[str] = []
    for candidate in [column] if column else dict.fromkeys([_identifier(source.frame), None]):
        ids = _ids(source, candidate).to_flat_index().map(str).str.strip()
        if absent := [key for key in keys if key not in ids]:
            missing = min(missing or absent, absent, key=len)
            continue
        if len(shared := ids[ids.duplicated() & ids.isin(keys)]):
            raise XaikitError(f"several rows have the identifier {shared[0]!r}")
        return ids.get_indexer_for(list(dict.fromkeys(keys))), candidate
    hint = f"in the column {column!r}" if column else "(--id-column names the column to look in)"
    raise XaikitError(f"no row has the identifier {listed(missing)} {hint}")
