"""A labelled table, checked once, and its split into training and held-out rows."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed, unknown_name
from xaikit.data.tables import suspects, timeline
from xaikit.data.tables.limits import MAX_CLASSES
from xaikit.data.tables.schema import Schema, as_frame

if TYPE_CHECKING:
    from xaikit.data.synthetic import Law

Task = Literal["classification", "regression"]

MIN_ROWS = 20
HELD_OUT_SHARE = 0.3
MOST_NUMERIC_CLASSES = 10
RARE_CLASS = 5


@dataclass(frozen=True)
class Table:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    target: str
    task: Task
    schema: Schema
    notes: tuple[str, ...] = ()
    """What was guessed or left out, for the summary."""
    labelled: bool = True
    """If false, `y` holds a model's predictions, and no true labels are known."""
    times: np.ndarray | None = None
    """If the rows are dated, each one's place in time."""
    law: "Law | None" = None
    """For generated rows, the law behind the target. Only the checks against the truth read it."""

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        target: str,
        *,
        name: str,
        task: Task | None = None,
        drop: Sequence[str] = (),
        keep: Sequence[str] = (),
        schema: Schema | None = None,
        own_index: pd.Index | None = None,
    ) -> "Table":
        """Check `frame`, and take the column `target` as what to predict.

        The columns in `drop` are left out, and so are identifiers unless they are in `keep`.
        A `schema` fixes the columns instead, for a model that is already fitted.
        Dates are sought in the columns and in the index, or in `own_index` if that is given.
        """
        frame = as_frame(frame)
        target = find_column(frame, target, "target")
        known = frame[frame[target].notna()] if frame[target].hasnans else frame
        if len(known) < MIN_ROWS:
            raise XaikitError(
                f"too few rows: {name} has {len(known)} with a target, and {MIN_ROWS} are needed"
            )
        notes = [f"Rows with no {target} were left out: {len(frame) - len(known):,}."] * (known is not frame)
        y, task, target_notes = _target(known[target], task)
        X = without(known.drop(columns=target), drop) if schema is None else known[list(schema.names)]
        kept = {find_column(X, column, "column") for column in keep}
        identifiers = [column for column in X if column not in kept and suspects.is_identifier(X[column])]
        if identifiers and schema is None:
            X = X.drop(columns=identifiers)
            notes.append(f"Left out as identifiers (--keep takes one in): {listed(identifiers)}.")
        elif identifiers:
            notes.append(f"The model is given what looks like an identifier: {listed(identifiers)}.")
        if X.shape[1] == 0:
            raise XaikitError(" ".join([f"{name} has no column to predict {target!r} from.", *notes]))
        table = cls(name, X, y, target, task, schema or Schema.of(X))
        # A date that is left out still makes neighbours of the rows.
        dated = known if own_index is None else known.set_axis(own_index[frame[target].notna().to_numpy()])
        if (times := timeline.row_times(dated, target, HELD_OUT_SHARE)) is not None:
            table = replace(table, times=times.to_numpy())
            notes.append(_time_note(table, str(times.name)))
        return replace(table, notes=(*notes, *target_notes, *_column_notes(table)))

    def take(self, positions: np.ndarray) -> "Table":
        times = None if self.times is None else self.times[positions]
        return replace(self, X=self.X.iloc[positions], y=self.y[positions], times=times)

    def split(self, seed: int) -> tuple["Table", "Table"]:
        """Training and held-out rows, each shuffled. Of dated rows, the latest are held out."""
        order = np.random.default_rng(seed).permutation(len(self.y))
        latest, _ = self._latest()
        held_out = latest[order] if latest.sum() >= 2 else self._drawn(order)
        if held_out.sum() < 2:
            raise XaikitError(f"too few rows of each class of {self.target!r} to hold any out")
        # Taking the first rows of each class leaves the classes in runs, so shuffle again.
        rng = np.random.default_rng([seed, 1])
        return self.take(rng.permutation(order[~held_out])), self.take(rng.permutation(order[held_out]))

    def _drawn(self, order: np.ndarray) -> np.ndarray:
        """Which of the rows in that order to hold out: the first of each class, in proportion.

        Copies of one row stay on one side, so that no held-out row has been seen. The exception is
        a table made mostly of copies, whose next rows would be copies too.
        """
        group, _ = pd.factorize(pd.util.hash_pandas_object(self.X, index=False).to_numpy()[order])
        if group.max() + 1 < len(order) / 2:
            group = np.arange(len(order))
        _, first_row = np.unique(group, return_index=True)
        strata = self.y[order][first_row] if self.task == "classification" else np.zeros(len(first_row))
        by_stratum = pd.Series(strata).groupby(strata, sort=False)
        quota = np.round(by_stratum.transform("size") * HELD_OUT_SHARE)
        return (by_stratum.cumcount() < quota).to_numpy()[group]

    def _latest(self) -> tuple[np.ndarray, list[object]]:
        """A mask of the latest rows, and the classes that needed a cut of their own to be on both sides."""
        if self.times is None:
            return np.zeros(len(self.y), dtype=bool), []
        latest = timeline.latest_rows(self.times, HELD_OUT_SHARE)
        if self.task != "classification" or not latest.any():
            return latest, []
        one_sided = np.setxor1d(pd.unique(self.y[latest]), pd.unique(self.y[~latest])).tolist()
        for label in one_sided:
            rows = np.flatnonzero(self.y == label)
            rows = rows[np.argsort(-self.times[rows], kind="stable")]
            latest[rows] = np.arange(len(rows)) < round(len(rows) * HELD_OUT_SHARE)
        return latest, one_sided


def _time_note(table: Table, dated_by: str) -> str:
    note = f"The latest rows by {dated_by} are held out, so that no score rests on neighbours in time."
    _, one_sided = table._latest()
    if one_sided:
        note += f" Of classes on one side of that cut, their own latest are: {listed(one_sided)}."
    return note


def find_column(columns: pd.DataFrame | Collection[str], name: str, role: str) -> str:
    """The column that the user means, whatever its letter case."""
    if (column := spelled_alike(str(name), columns)) is None:
        raise unknown_name(role, str(name), columns)
    return column


def spelled_alike(name: str, columns: Iterable[str]) -> str | None:
    """The one column that differs from `name` at most in letter case, and in spaces for underscores."""

    def loosely(text: str) -> str:
        return re.sub(r"[\s_]+", "_", text.strip().casefold())

    if name in columns:
        return name
    alike = [column for column in columns if loosely(column) == loosely(name)]
    return alike[0] if len(alike) == 1 else None


def without(frame: pd.DataFrame, drop: Sequence[str]) -> pd.DataFrame:
    return frame.drop(columns=[find_column(frame, name, "column") for name in drop])


def guess_task(y: pd.Series) -> Task:
    if y.dtype.kind not in "iuf":
        return "classification"
    few = y.nunique() <= MOST_NUMERIC_CLASSES
    return "classification" if few and (y.dropna() % 1 == 0).all() else "regression"


def plain_labels(y: pd.Series) -> np.ndarray:
    """Numbers and flags as they are, and labels of any other type as text."""
    codes, distinct = pd.factorize(y)
    labels = distinct.tolist()
    are_numbers = all(isinstance(label, int | float | np.number | np.bool_) for label in labels)
    return np.array(labels if are_numbers else [str(label) for label in labels])[codes]


def _target(column: pd.Series, asked: Task | None) -> tuple[np.ndarray, Task, list[str]]:
    if asked not in (None, *get_args(Task)):
        raise unknown_name("task", str(asked), get_args(Task))
    name, count, task = column.name, column.nunique(), asked or guess_task(column)
    if count == 1:
        raise XaikitError(f"the target {name!r} has a single class ({column.iloc[0]}); two are needed")
    if task == "classification" and count > MAX_CLASSES:
        raise XaikitError(f"the target {name!r} has {count:,} classes; the limit is {MAX_CLASSES}")
    y = column.to_numpy() if column.dtype == np.float64 else plain_labels(column)
    if task == "regression" and y.dtype.kind == "U":
        raise XaikitError(f"a regression needs numbers, but the target {name!r} holds {str(y[0])!r}")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise XaikitError(f"the target {name!r} is infinite in row {column.index[np.isinf(y).argmax()]}")
    notes = []
    if asked is None and y.dtype.kind in "iuf" and 3 < count <= MAX_CLASSES and (y % 1 == 0).all():
        notes.append(
            f"{name} holds {count} different whole numbers, taken as a {task}; --task overrides that."
        )
    if task == "regression":
        return y.astype(float) if y.dtype.kind == "b" else y, task, notes
    sizes = pd.Series(y).value_counts()
    if len(rare := sizes.index[sizes < RARE_CLASS]):
        notes.append(f"Classes with under {RARE_CLASS} rows, too few to learn or to score: {listed(rare)}.")
    return y, task, notes


def _column_notes(table: Table) -> list[str]:
    rows = len(table.y)
    sample = table.take(
        np.random.default_rng(0).choice(rows, min(rows, suspects.SAMPLED_ROWS), replace=False)
    )
    columns, matrix = table.schema.columns, table.schema.encode(sample.X)
    is_code = [column.categories is not None for column in columns]
    telling = suspects.give_aways(matrix, is_code, sample.y, classes=table.task == "classification")
    alike = [
        column.name for column, values in zip(columns, matrix.T, strict=True) if len(np.unique(values)) == 1
    ]
    found = {
        f"Enough alone to give {table.target} away (--drop leaves one out)": [
            columns[j].name for j in telling
        ],
        "The same in every row": [name for name in alike if table.X[name].nunique(dropna=False) == 1],
        "Dates, counted in days since 1970": [
            c.name for c in columns if c.dtype.kind == "M" and not c.categories
        ],
    }
    return [f"{finding}: {listed(names)}." for finding, names in found.items() if names]
