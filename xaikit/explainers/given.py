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
from xaikit.explainers.given_scale import with_scale_checked
from xaikit.explainers.summed import summed
from xaikit.models.groups import ungrouped


@dataclass(frozen=True)
class Given:
    """A row of attributions for each row of the data, of which a comparison takes those that it explains.

    They may be an array, a DataFrame, a table file, an `Explanation` (to state a unit other than
    contributions) or the shap library's own. An array may have a third axis for the classes.
    """

    attributions: Any
    data_rows: pd.Index | None = None
    explained_rows: pd.Index | None = None
    may_be_chosen: bool = False
    """The user has named the explained rows, and may give attributions for just those."""

    # They cannot be computed again for another seed, other rows or another model.
    traits: ClassVar = Traits(shares_noise=False, model_agnostic=False, check_rows=0, strict=True)
    takes_groups: ClassVar = True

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
        # They may have a value for each group, or for each of its columns.
        own = case if np.shape(given.values)[1:2] == (len(case.features),) else ungrouped(case)
        converted = None if given.converted is None else self._explained(given.converted, own)
        explanation = Explanation(
            self._explained(given.values, own), given.unit, converted, method="computed elsewhere"
        )
        explanation = explanation if own is case else summed(explanation, case)
        if given.base is not None and np.shape(given.base)[:1] == np.shape(given.values)[:1]:
            base = np.asarray(given.base, dtype=float)[self._positions(given.values)]
            explanation = replace(
                explanation, base=base if base.ndim == 1 else base[np.arange(len(base)), case.outputs]
            )
        if doubt := _other_class(explanation, case):
            return replace(explanation, doubt=doubt)
        return with_scale_checked(explanation, case)

    def for_rows(self, data_rows: pd.Index, explained_rows: pd.Index, are_chosen: bool) -> "Given":
        return replace(self, data_rows=data_rows, explained_rows=explained_rows, may_be_chosen=are_chosen)

    def _positions(self, values: Any) -> np.ndarray:
        """Where the explained rows are among the attributions."""
        data, explained = pd.Index(self.data_rows), pd.Index(self.explained_rows)
        if len(values) == len(explained) and self.may_be_chosen and len(values) != len(data):
            data = explained
        if len(values) != len(data):
            wanted = f"the data has {len(data):,}" if len(data) else f"{len(explained):,} are explained"
            raise XaikitError(f"the given attributions have {len(values):,} rows, but {wanted}")
        # A fresh DataFrame's 0, 1, 2... counts positions; any other index names rows.
        if (
            isinstance(values, pd.DataFrame)
            and not values.index.equals(pd.RangeIndex(len(data)))
            and values.index.is_unique
            and data.isin(values.index).all()
        ):
            data = values.index
        return np.arange(len(data)) if data is explained else data.get_indexer(explained)

    def _explained(self, values: Any, case: Case) -> np.ndarray:
        positions = self._positions(values)
        if isinstance(values, pd.DataFrame) and not isinstance(values.columns, pd.RangeIndex):
            values = values.rename(columns=str)
            values = values[[find_column(values, name, "column of attributions") for name in case.features]]
        chosen = np.asarray(values, dtype=float)[positions]
        expected = (len(case.features), max(len(case.model.classes), 1))
        if chosen.shape[1:] not in (expected, expected[:1]):
            raise XaikitError(
                f"the given attributions have the shape {np.shape(values)}, for {expected[0]} features"
            )
        return chosen if chosen.ndim == 2 else chosen[np.arange(len(chosen)), :, case.outputs]


def _other_class(explanation: Explanation, case: Case) -> str | None:
    """Attributions for the other of two classes have every sign reversed. Unsigned ones cannot be told."""
    if (
        len(case.model.classes) != 2
        or explanation.contributions is None
        or explanation.contributions.min() >= 0
    ):
        return None
    outputs = case.model(case.rows)
    above_usual = (outputs - case.model(case.background).mean(axis=0))[np.arange(len(outputs)), case.outputs]
    backwards = explanation.contributions.sum(axis=1) * above_usual < 0
    groups = [backwards[outputs.argmax(axis=1) == likeliest] for likeliest in (0, 1)]
    are_reversed = [len(group) >= 5 and group.mean() > 0.8 for group in groups]
    if not any(are_reversed):
        return None
    if len(set(case.outputs)) > 1:
        meant = f"the class {case.model.classes[int(are_reversed[0])]} in every row; choose that class"
    elif all(flipped or len(group) < 5 for flipped, group in zip(are_reversed, groups, strict=True)):
        meant = f"the class {case.model.classes[1 - case.outputs[0]]} in every row; choose that class"
    else:
        meant = 'the predicted class of each row; choose "predicted"'
    return f"its signs are reversed, as if it explained {meant} with explained_class or --class"
