"""Gives a user's model the columns, values, dtypes and container that it was fitted on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.data.tables.schema import Column, Schema
from xaikit.data.tables.table import spelled_alike
from xaikit.models.adapters.predictor import Predictor
from xaikit.models.adapters.rows import Pack, Rows, as_array, text_columns, with_labels
from xaikit.models.adapters.spellings import Spelling

MOST_CODES = 50


@dataclass(frozen=True)
class Feed:
    """From the encoded matrix to the model's input."""

    predictor: Predictor
    schema: Schema
    """That of the matrix."""
    fed: Schema
    """The columns that the model reads, in its order, with the values that it is given for each code."""
    spelling: Spelling
    uncleaned: tuple[str, ...]
    """The columns of a file that are encoded as the model is given them, since cleaning would lose that."""
    from_array: bool
    pack: Pack

    def __call__(self, matrix: np.ndarray) -> Any:
        cells = matrix if self.read == list(range(matrix.shape[1])) else matrix[:, self.read]
        if self.from_array and (array := self.fed.restore_array(cells)) is not None:
            return self.pack(array)
        return self.packed(self.fed.restore(cells))

    @cached_property
    def read(self) -> list[int]:
        """The features that the model reads, in its order."""
        return pd.Index(self.schema.names).get_indexer(self.fed.names).tolist()

    def packed(self, frame: pd.DataFrame) -> Any:
        return self.pack(as_array(frame) if self.from_array else frame)

    def spelled(self, rows: Rows) -> pd.DataFrame:
        """The values that the model is to be given for these rows. They have not been through the matrix."""
        read = rows.select(self.fed.names)
        return self.predictor.inputs.prepare(self.spelling(read.own(), read.shown))

    def shown(self, rows: Rows) -> pd.DataFrame:
        """The rows as `schema` encodes them."""
        if not self.uncleaned:
            return rows.shown
        read = rows.select(self.fed.names)
        spelled = self.spelling(read.own(), read.shown).set_axis(rows.shown.index)
        return rows.shown.assign(**{name: spelled[name] for name in self.uncleaned})


def columns_read(predictor: Predictor, names: Sequence[str], *, by_name: bool) -> list[str]:
    """The table's columns in the model's order: by name where both have names, else by position."""
    inputs = predictor.inputs
    if by_name and inputs.columns:
        known = dict.fromkeys(names)
        found = {wanted: spelled_alike(str(wanted), known) for wanted in inputs.columns}
        if missing := [wanted for wanted, name in found.items() if name is None]:
            raise XaikitError(
                f"the model {predictor.name} needs columns that the table lacks: {listed(missing)}"
            )
        return [name for name in found.values() if name is not None]
    if inputs.width not in (None, len(names)):
        raise XaikitError(
            f"the model {predictor.name} takes {inputs.width} columns, in the order it was fitted on, "
            f"but the table has {len(names)}: {listed(names)}"
        )
    return list(names)


def feeds(
    predictor: Predictor,
    example: Rows,
    shown: pd.DataFrame,
    spelling: Spelling,
    spelled: pd.DataFrame,
    exact: Collection[str],
) -> Iterator[Feed]:
    """Ways to feed the model the values in `spelled`, the likeliest first.

    `shown` holds the same rows as xaikit shows them. The columns in `exact` may take no value between theirs.
    """
    read = list(spelled.columns)
    uncleaned = tuple(
        name for name in read if example.from_file and not _stands_for(shown[name], spelled[name])
    )
    if uncleaned:
        shown = shown.assign(**{name: spelled[name] for name in uncleaned})
    prepared = predictor.inputs.prepare(spelled)
    dtypes = dict(prepared.dtypes.items())
    objects = {
        name for name in read if dtypes[name] == np.dtype(object) and shown[name].dtype.kind in "iufMm"
    }
    if predictor.inputs.takes == "tensor" and (text := set(text_columns(prepared)) - objects):
        raise XaikitError(
            f"a torch module takes only numbers, but the table has text or dates in {listed(sorted(text))}; "
            "pass a function that encodes a DataFrame and calls the module"
        )
    codes = {read[place] for place in predictor.inputs.levels}
    codes |= {name for name in exact if shown[name].nunique() <= MOST_CODES}
    # Numbers that are held as objects are first tried as plain numbers.
    for categorical in [codes, codes | objects][: 1 + bool(objects - codes)]:
        schema = Schema.of(shown, categorical, gaps_apart=True)
        by_name = dict(zip(schema.names, schema.columns, strict=True))
        fed = Schema(
            tuple(_fed(by_name[name], shown, prepared, dtypes[name], name in exact) for name in read)
        )
        for from_array, pack in _packers(predictor, example.select(read)):
            yield Feed(predictor, schema, fed, spelling, uncleaned, from_array, pack)


def _packers(predictor: Predictor, example: Rows) -> list[tuple[bool, Pack]]:
    inputs, as_given = predictor.inputs, example.packer()
    array = True, lambda cells: cells
    frame = False, partial(with_labels, labels=pd.Index(inputs.columns or example.shown.columns))
    if inputs.takes == "tensor":
        return [(True, lambda cells: cells.astype(float) if cells.dtype == object else cells)]
    # A sparse matrix stays sparse: XGBoost, for one, reads what it leaves out as gaps.
    if hasattr(example.given, "nnz"):
        return [as_given, array]
    if inputs.takes == "as given":
        return [as_given, array] if example.named or as_given[0] else [array, as_given]
    usual = frame if inputs.takes == "frame" else array
    # Models tell containers apart in small ways, so each gets the user's, unless it was fitted on another.
    labels = example.given.columns if isinstance(example.given, pd.DataFrame) else ()
    has_names = example.named and all(isinstance(label, str) for label in labels)
    is_as_fitted = has_names == (inputs.takes == "frame") and not example.from_file
    return [as_given, usual] if is_as_fitted else [usual, as_given]


def _stands_for(cleaned: pd.Series, spelled: pd.Series) -> bool:
    """Whether cleaning has only renamed a column's categories."""
    if cleaned.dtype.kind in "iufMm" or spelled.dtype.kind in "iufMm":
        return False
    pairs = pd.DataFrame({"cleaned": cleaned, "spelled": spelled}).drop_duplicates()
    return pairs["cleaned"].is_unique and pairs["spelled"][pairs["cleaned"].isna()].isna().all()


def _fed(column: Column, shown: pd.DataFrame, prepared: pd.DataFrame, dtype: Any, whole: bool) -> Column:
    """The column, with the values and the dtype that the model is given."""
    if column.categories is None:
        return replace(column, whole=whole, dtype=dtype if dtype.kind in "iuf" else column.dtype)
    before, after = shown[column.name], prepared[column.name]
    if dtype == before.dtype and after.equals(before):
        return replace(column, dtype=dtype)
    codes, first = np.unique(np.nan_to_num(column.encode(before), nan=-1), return_index=True)
    values = dict(zip(codes.tolist(), after.iloc[first].tolist(), strict=True))
    categories = tuple(values.get(code, np.nan) for code in range(len(column.categories)))
    return replace(column, categories=categories, dtype=dtype, gap=values.get(-1, np.nan))
