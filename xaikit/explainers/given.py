"""Attributions that were computed elsewhere, entered into a comparison like any explainer's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.core.interface import Case, Explanation, Traits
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
    traits: ClassVar = Traits(shares_noise=False, model_agnostic=False, check_rows=0)

    @staticmethod
    def takes(request: Any) -> bool:
        if isinstance(request, str | Path):
            return Path(request).suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet") and "=" not in str(
                request
            )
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
            given = Explanation(given if isinstance(given, pd.DataFrame) else getattr(given, "values", given))
        converted = None if given.converted is None else self._explained(given.converted, case)
        found = Explanation(
            self._explained(given.values, case), given.unit, converted, method="computed elsewhere"
        )
        _check_class(found, case)
        return found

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
    """Libraries often explain the second of two classes throughout, which would reverse many signs here."""
    if len(case.model.classes) != 2 or found.contributions is None:
        return
    above_usual = case.model(case.rows) - case.model(case.background).mean(axis=0)
    first = case.outputs == 0
    backwards = found.contributions[first].sum(axis=1) * above_usual[first, 0] < 0
    if len(backwards) >= 5 and backwards.mean() > 0.8:
        raise XaikitError(
            f"the given attributions explain the class {case.model.classes[1]} in every row; "
            "choose that class with explained_class or --class"
        )
