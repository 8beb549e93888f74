"""Attributions that were computed elsewhere, entered into a comparison like any explainer's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation, Traits
from xaikit.core.options import COMPRESSED, split_options
from xaikit.data.tables.table import find_column


@dataclass(frozen=True)
class Given:
    """A row of attributions for each row of the data, of which a comparison takes those that it explains.

    They may be an array, a DataFrame, a table file, an `Explanation` (to state a unit other than
    contributions) or the shap library's own. An array may have a third axis for the classes.
    """

    attributions: Any
    data_rows: pd.Index | None = None
    explained_rows: pd.Index | None = None

    # They cannot be computed again for another seed, other rows or another model.
    traits: ClassVar = Traits(shares_noise=False, model_agnostic=False, check_rows=0, strict=True)

    @staticmethod
    def takes(request: Any) -> bool:
        if isinstance(request, str | Path):
            suffixes = (".csv", ".tsv", ".xlsx", ".parquet", *COMPRESSED)
            return Path(request).suffix.lower() in suffixes and not split_options(str(request))[1]
        return not hasattr(request, "explain") and (
            hasattr(request, "shape") or isinstance(request, Explanation | list)
        )

    def explain(self, case: Case) -> Explanation:
        if self.data_rows is None:
            raise XaikitError("attributions that are already computed can only be passed to compare")
        given = self.attributions
        if isinstance(given, str | Path):
            from xaikit.data.tables.reader import read_table

            given = read_table(Path(given)).reset_index(drop=True)
        if not isinstance(given, Explanation):
            values = given if isinstance(given, pd.DataFrame) else getattr(given, "values", given)
            given = Explanation(values, base=getattr(given, "base_values", None))
        converted = None if given.converted is None else self._explained(given.converted, case)
        found = Explanation(
            self._explained(given.values, case), given.unit, converted, method="computed elsewhere"
        )
        if given.base is not None and np.shape(given.base)[:1] == np.shape(given.values)[:1]:
            base = np.asarray(given.base, dtype=float)[self.data_rows.get_indexer(self.explained_rows)]
            found = replace(found, base=base if base.ndim == 1 else base[np.arange(len(base)), case.outputs])
        _check_class(found, case)
        return found.about(case)

    def for_rows(self, data_rows: pd.Index, explained_rows: pd.Index) -> "Given":
        return replace(self, data_rows=data_rows, explained_rows=explained_rows)

    def _explained(self, values: Any, case: Case) -> np.ndarray:
        rows = pd.Index(self.data_rows)
        if len(values) != len(rows):
            raise XaikitError(
                f"the given attributions have {len(values):,} rows, but the data has {len(rows):,}"
            )
        if isinstance(values, pd.DataFrame):
            # A fresh DataFrame's 0, 1, 2... counts positions; any other index names rows.
            if not values.index.equals(pd.RangeIndex(len(rows))) and rows.isin(values.index).all():
                rows = values.index
            if not isinstance(values.columns, pd.RangeIndex):
                values = values.rename(columns=str)
                values = values[
                    [find_column(values, name, "column of attributions") for name in case.features]
                ]
        chosen = np.asarray(values, dtype=float)[rows.get_indexer(self.explained_rows)]
        expected = (len(case.features), max(len(case.model.classes), 1))
        if chosen.shape[1:] not in (expected, expected[:1]):
            raise XaikitError(
                f"the given attributions have the shape {np.shape(values)}, for {expected[0]} features"
            )
        return chosen if chosen.ndim == 2 else chosen[np.arange(len(chosen)), :, case.outputs]


def _check_class(found: Explanation, case: Case) -> None:
    """Attributions for the other of two classes have every sign reversed. Unsigned ones cannot be told."""
    if len(case.model.classes) != 2 or found.contributions is None or found.contributions.min() >= 0:
        return
    outputs = case.model(case.rows)
    above_usual = (outputs - case.model(case.background).mean(axis=0))[np.arange(len(outputs)), case.outputs]
    backwards = found.contributions.sum(axis=1) * above_usual < 0
    groups = [backwards[outputs.argmax(axis=1) == likeliest] for likeliest in (0, 1)]
    are_reversed = [len(group) >= 5 and group.mean() > 0.8 for group in groups]
    if not any(are_reversed):
        return
    if len(set(case.outputs)) > 1:
        meant = f"the class {case.model.classes[int(are_reversed[0])]} in every row; choose that class"
    elif all(flipped or len(group) < 5 for flipped, group in zip(are_reversed, groups, strict=True)):
        meant = f"the class {case.model.classes[1 - case.outputs[0]]} in every row; choose that class"
    else:
        meant = 'the predicted class of each row; choose "predicted"'
    raise XaikitError(f"the given attributions explain {meant} with explained_class or --class")
