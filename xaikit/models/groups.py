"""Several columns as one feature.

A group becomes one column of codes, each of which stands for a combination of values that some row has.
So every explainer keeps or removes the whole group without knowing of it. The codes are sorted along the
group's main direction, so that LIME's quartiles of them still mean "low" to "high".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.core.interface import Case
from xaikit.data.tables.table import spelled_alike
from xaikit.models.black_box import BlackBox
from xaikit.models.compiled.pipelines import Encoded


@dataclass(frozen=True)
class Grouping:
    features: tuple[str, ...]
    columns: tuple[str, ...]
    discrete: np.ndarray
    """For each column."""
    feature_of: np.ndarray
    """For each column, the feature that it belongs to."""
    signs: np.ndarray
    """For each column, whether it rises (1) or falls (-1) along its group's main direction."""
    combinations: Mapping[int, np.ndarray]
    """For each group, the values that each code stands for."""

    def decode(self, matrix: np.ndarray) -> np.ndarray:
        columns = matrix[:, self.feature_of]
        for feature, values in self.combinations.items():
            codes = np.nan_to_num(matrix[:, feature]).round().clip(0, len(values) - 1).astype(np.intp)
            columns[:, self.feature_of == feature] = values[codes]
        return columns

    def wrap(self, model: BlackBox) -> "GroupedModel":
        """The model of the columns as one of the features. It keeps its compiled form."""
        structure = inner = model.structure
        if isinstance(inner, Encoded):
            encode, origins = inner.encode, self.feature_of[inner.origins]
            structure = Encoded(inner.inner, lambda matrix: encode(self.decode(matrix)), origins)
        elif inner is not None:
            structure = Encoded(inner, self.decode, self.feature_of)  # type: ignore[arg-type]
        return GroupedModel(
            model.name,
            lambda matrix: model.evaluate(self.decode(matrix)),
            model.classes,
            structure=structure,
            notes=model.notes,
            scale=model.scale,
            of_columns=model,
            grouping=self,
        )


@dataclass(frozen=True, kw_only=True)
class GroupedModel(BlackBox):
    of_columns: BlackBox
    grouping: Grouping


def grouped(case: Case, groups: Mapping[str, Sequence[str]] | None) -> Case:
    """The case with each group as one feature, at the place of its first column."""
    if not groups:
        return case
    feature_of, features = pd.factorize(np.array(_names(groups, case.features), dtype=object))
    both, signs = np.vstack([case.rows, case.background]), np.ones(len(feature_of))
    first = np.unique(feature_of, return_index=True)[1]
    coded, discrete, combinations = both[:, first], case.discrete[first], {}
    for feature in np.flatnonzero(np.bincount(feature_of) > 1).tolist():
        members = feature_of == feature
        combinations[feature], coded[:, feature], signs[members] = _coded(both[:, members])
        discrete[feature] = case.discrete[members].all()
    grouping = Grouping(tuple(features), case.features, case.discrete, feature_of, signs, combinations)
    rows, background = np.split(coded, [len(case.rows)])
    model = grouping.wrap(case.model)
    return replace(
        case, model=model, rows=rows, background=background, features=grouping.features, discrete=discrete
    )


def grouping_of(case: Case) -> Grouping | None:
    return case.model.grouping if isinstance(case.model, GroupedModel) else None


def ungrouped(case: Case) -> Case:
    """The case in the table's own columns."""
    if not isinstance(model := case.model, GroupedModel):
        return case
    rows, background = (model.grouping.decode(part) for part in (case.rows, case.background))
    names, discrete = model.grouping.columns, model.grouping.discrete
    return replace(
        case, model=model.of_columns, rows=rows, background=background, features=names, discrete=discrete
    )


def feature_of_columns(case: Case) -> np.ndarray:
    grouping = grouping_of(case)
    return np.arange(len(case.features)) if grouping is None else grouping.feature_of


def _names(groups: Mapping[str, Sequence[str]], columns: Sequence[str]) -> list[str]:
    """For each column, the name of its feature."""
    if not isinstance(groups, Mapping):
        raise XaikitError('groups must map names to columns, as in {"size": ["length", "height"]}')
    owners: dict[str, str] = {}
    for name, members in groups.items():
        if not len(members := [members] if isinstance(members, str | int) else list(members)):
            raise XaikitError(f"the group {name!r} has no columns")
        for member in members:
            column = spelled_alike(str(member), columns) or spelled_alike(f"x{member}", columns)
            if column is None:
                raise unknown_name(f"column in the group {name!r},", str(member), columns)
            if owners.setdefault(column, str(name)) != str(name):
                raise XaikitError(f"the column {column!r} is in two groups: {owners[column]!r} and {name!r}")
    if taken := [name for name in owners.values() if name in columns and name not in owners]:
        raise XaikitError(f"the group {taken[0]!r} has the name of a column that is not in it")
    return [owners.get(column, column) for column in columns]


def _coded(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows along their first principal component, each row's code, and each column's sign."""
    _, first, codes = np.unique(
        np.nan_to_num(values, nan=np.inf), axis=0, return_index=True, return_inverse=True
    )
    ranks = pd.DataFrame(values).rank(pct=True)
    centred = (ranks - ranks.mean()).fillna(0).to_numpy()
    direction = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    direction *= np.sign(direction[0]) or 1
    order = np.argsort(centred[first] @ direction, kind="stable")
    return values[first[order]], order.argsort()[codes.ravel()], np.where(direction < 0, -1, 1)
